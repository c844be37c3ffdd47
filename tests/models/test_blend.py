import itertools
from functools import partial

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from tests.contract import ModelContract
from yanagi.analysis.blending import blend_weights, cross_blended


def curved(n=400, seed=0):
    """Half a plane and half a step, so that a linear model and a tree each get what the other misses."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n, 12))
    y = 0.4 * x[:, 2:].sum(axis=1) + 2.5 * ((x[:, 0] > 0) == (x[:, 1] > -0.5)) + 0.2 * random.normal(size=n)
    return pl.DataFrame(x).with_columns(y=y)


class TestBlendOfRegressors(ModelContract):
    make = partial(yg.Blend, {"ridge": yg.Ridge(0.0), "tree": yg.TreeRegressor()})


class TestBlendOfClassifiers(ModelContract):
    make = partial(yg.Blend, {"deep": yg.TreeClassifier(), "shallow": yg.TreeClassifier(max_depth=3)})


def test_it_is_the_weighted_average_and_explains_itself():
    table, members = curved(), {"ridge": yg.Ridge(), "tree": yg.TreeRegressor(max_depth=4)}
    blend = yg.Blend(members, {"ridge": 3, "tree": 1}, formula="y ~ .").fit(table)
    ridge, tree = (member.fit(table, "y").predict(table) for member in members.values())
    np.testing.assert_allclose(blend.predict(table), 0.75 * ridge + 0.25 * tree)
    values = yg.shap_values(blend, table[:5], table)
    np.testing.assert_allclose(values.values.sum(axis=1) + values.base_value, blend.predict(table[:5]))
    assert blend.tidy().rows() == [("ridge", 0.75), ("tree", 0.25)]


@pytest.mark.parametrize(
    ("models", "weights", "message"),
    [
        ({}, None, "dict of yanagi's models"),
        ({"a": yg.Ridge(), "b": yg.TreeClassifier()}, None, "only regressors or only classifiers"),
        ({"a": yg.Ridge(formula="log(y) ~ .")}, None, "share its formula"),
        ({"a": yg.Ridge()}, {"b": 1}, "a number for each"),
        ({"a": yg.Ridge()}, {"a": -1}, "above 0"),
    ],
)
def test_a_blend_that_makes_no_sense_is_refused(models, weights, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.Blend(models, weights, formula="y ~ .").fit(curved(30))


@pytest.mark.parametrize("seed", range(5))
def test_the_weights_are_as_good_as_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    truth = random.normal(size=300)
    predictions = {name: truth + random.normal(size=300) * random.uniform(0.3, 2) for name in "abc"}

    def loss(shares):
        return np.mean((sum(share * predictions[name] for name, share in shares.items()) - truth) ** 2)

    grid = ({"a": a / 20, "b": b / 20, "c": (20 - a - b) / 20} for a, b in itertools.product(range(21), repeat=2))
    best = min(loss(shares) for shares in grid if shares["c"] >= 0)
    assert loss(blend_weights(predictions, truth, None, np.arange(300))) == pytest.approx(best, rel=1e-3)


def test_a_folds_own_truth_does_not_choose_its_weights():
    random = np.random.default_rng(0)
    truth, folds = random.normal(size=90), np.split(np.arange(90), 3)
    predictions = {name: truth + random.normal(size=90) for name in "ab"}
    changed = np.r_[predictions["a"][:30], truth[30:]]
    before, after = (cross_blended(predictions, each, None, folds)[:30] for each in (truth, changed))
    np.testing.assert_array_equal(before, after)


def test_the_main_job_blends_only_where_it_gains(tmp_path):
    table = curved(2000)
    analysis = yg.analyze(table, "y", settings={"n_estimators": 30, "max_steps": 2})  # or the network wins alone
    assert analysis.chosen == "blend" and isinstance(analysis.model, yg.Blend)
    analysis.model.save(tmp_path / "blend.yanagi")
    np.testing.assert_array_equal(yg.load(tmp_path / "blend.yanagi").predict(table), analysis.model.predict(table))
    plane = table.with_columns(y=pl.col("column_0") + np.random.default_rng(1).normal(size=2000))
    assert yg.analyze(plane, "y", settings={"n_estimators": 30}).chosen in ("linear", "splines")
