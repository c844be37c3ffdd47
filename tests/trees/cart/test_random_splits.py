"""Forests with `splitter="random"`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor

import yanagi as yg

EXTRA = {"splitter": "random", "bootstrap": False}


def mixed(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.lognormal(size=n_rows)})
    X["few"] = rng.choice(list("pqrst"), n_rows)
    X["many"] = rng.integers(40, size=n_rows).astype(str)
    y = np.sin(2 * X.a) + np.log(X.b) + X.few.isin(["p", "s"]) + rng.normal(size=n_rows) / 4
    return X.mask(rng.random(X.shape) < 0.1), y.to_numpy(), rng.integers(1, 4, n_rows)


@pytest.mark.parametrize("max_bins", [None, 255])
def test_it_is_as_accurate_as_scikit_learns(max_bins):
    X = np.random.default_rng(0).uniform(size=(3000, 5))
    y = np.sin(np.pi * X[:, 0] * X[:, 1]) + 2 * (X[:, 2] - 0.5) ** 2 + X[:, 3]
    models = yg.ForestRegressor(40, max_bins=max_bins, **EXTRA), ExtraTreesRegressor(40, random_state=0)
    ours, peer = (np.std(model.fit(X[:1000], y[:1000]).predict(X[1000:]) - y[1000:]) for model in models)
    assert ours == pytest.approx(peer, rel=0.06)


def test_a_cut_is_even_in_the_values_and_not_in_their_ranks():
    x = np.linspace(0, 1, 500)[:, None] ** 3
    trees = yg.ForestRegressor(400, max_depth=1, max_bins=None, **EXTRA).fit(x, x[:, 0]).ensemble_
    cuts = trees.nodes.threshold[trees.tree_starts[:-1]]
    assert_allclose(np.quantile(cuts, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.07)


@pytest.mark.parametrize("max_bins", [None, 30])
@pytest.mark.parametrize("n_classes", [0, 4])
def test_each_leaf_holds_the_weighted_mean_of_the_rows_that_reach_it(max_bins, n_classes):
    X, y, weights = mixed(500)
    y = np.digitize(y, [-0.5, 0.5, 1.5]) if n_classes else y
    kind = yg.ForestClassifier if n_classes else yg.ForestRegressor
    model = kind(4, min_samples_leaf=6, max_features=2, max_bins=max_bins, **EXTRA).fit(X, y, weights)
    nodes = model.ensemble_.nodes
    assert len(model.ensemble_.level_sets.levels) > 10
    targets = np.eye(n_classes)[y] if n_classes else y[:, None]
    reached = model.ensemble_.leaves(model.features(X))
    assert_array_equal(np.unique(reached), np.flatnonzero(nodes.feature < 0))
    for leaf in np.unique(reached):
        inside = weights * (reached == leaf).any(axis=1)
        assert inside.sum() == nodes.weight[leaf] >= 6
        assert_allclose(4 * nodes.value[leaf], inside @ targets / inside.sum(), atol=1e-12)


def test_weights_are_repeats_and_threads_change_nothing(tmp_path):
    X, y, weights = mixed(300)
    X_new, y_new, _ = mixed(300, seed=1)
    model = yg.ForestRegressor(20, max_bins=None, n_jobs=3, **EXTRA).fit(X, y, weights)
    model.save(tmp_path / "forest.yanagi")
    repeated = np.repeat(np.arange(300), weights)
    twin = yg.ForestRegressor(20, max_bins=None, n_jobs=1, **EXTRA).fit(X.iloc[repeated], y[repeated])
    assert_allclose(yg.load(tmp_path / "forest.yanagi").predict(X_new), twin.predict(X_new), atol=1e-9)
    assert model.score(X_new, y_new) > 0.6


def test_a_criterion_that_pools_no_rows_scores_the_same_cuts():
    X, y, _ = mixed(60)
    built_in, own = (
        yg.ForestRegressor(2, criterion=c, max_depth=3, **EXTRA).fit(X, y)
        for c in ("squared_error", lambda y: np.var(y))
    )
    assert_allclose(own.predict(X), built_in.predict(X))


def test_infinite_and_missing_values_are_told_from_the_rest():
    x = np.array([-np.inf, 0, 1, 2, np.inf, np.nan])[:, None]
    model = yg.ForestRegressor(10, max_bins=None, **EXTRA).fit(x, np.arange(6.0))
    assert_allclose(model.predict(x), np.arange(6.0))


def test_rows_out_of_bag_are_routed_as_new_rows_are():
    X, y, _ = mixed(300)
    model = yg.ForestRegressor(1, splitter="random", max_bins=None).fit(X, y)
    left_out = ~np.isnan(model.oob_prediction_)
    assert_allclose(model.oob_prediction_[left_out], model.predict(X)[left_out])


def test_another_splitter_is_refused():
    with pytest.raises(yg.YanagiError, match="splitter"):
        yg.ForestRegressor(splitter="extra").fit([[0], [1]], [0, 1])
