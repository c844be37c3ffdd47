"""A column of many levels helps as far as it is informative, and does no harm where it is not."""

import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

import yanagi as yg
from tests.trees.random_trees import naive_scores
from yanagi.data.new_levels import SortedLevels, placed
from yanagi.trees.packing import pack

pytestmark = pytest.mark.filterwarnings("ignore:Column .* never seen in training")

MODELS = {
    "forest": lambda **more: yg.ForestRegressor(20, **more),
    "tree": lambda **more: yg.TreeRegressor(min_samples_leaf=30, **more),
    "boosting": lambda **more: yg.BoostingRegressor(n_estimators=20, learning_rate=0.3, max_bins=None, **more),
}


def names(codes):
    return pl.Series([f"name {code:05}" for code in codes])


@functools.cache
def friedman():
    X, y = make_friedman1(8000, noise=1, random_state=0)
    return pl.DataFrame(X), y


def with_noise(n_levels):
    return friedman()[0].with_columns(noise=names(np.random.default_rng(0).integers(n_levels, size=8000)))


def held_out_score(model, data, y, weights=None):
    half = len(y) // 2
    return model.fit(data[:half], y[:half], weights).score(data[half:], y[half:])


def catalogue(n_rows=2000):
    """Names that sort by their make, which sets the price. Many occur once, and a few are missing."""
    random = np.random.default_rng(0)
    codes = random.integers(n_rows, size=n_rows)
    x = random.normal(size=n_rows)
    y = 3 * random.normal(size=20)[codes * 20 // n_rows] + x + random.normal(size=n_rows)
    return pl.DataFrame({"name": names(codes).scatter(np.arange(0, n_rows, 50), None), "x": x}), y


@pytest.mark.parametrize("n_levels", [30, 100, 1000])
@pytest.mark.parametrize("name", MODELS)
def test_a_noise_column_costs_under_a_point_of_r_squared(name, n_levels):
    data, y = friedman()
    assert held_out_score(MODELS[name](), with_noise(n_levels), y) > held_out_score(MODELS[name](), data, y) - 0.01


def test_heavy_weights_do_not_pass_noise_off_as_evidence():
    data, y = friedman()
    weights = np.random.default_rng(0).integers(50, 100, 4000)
    clean, noisy = (held_out_score(MODELS["forest"](), own, y, weights) for own in (data, with_noise(300)))
    assert noisy > clean - 0.01


@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("entropy", 2), ("gini", 4), ("absolute_error", 0)])
def test_every_criterion_passes_over_noise(criterion, n_classes):
    y = friedman()[1]
    y = y.argsort().argsort() * n_classes // len(y) if n_classes else y
    tree = (yg.TreeClassifier if n_classes else yg.TreeRegressor)(criterion=criterion, min_samples_leaf=50)
    assert tree.fit(with_noise(500), y).feature_importances_[-1] < 0.01


@pytest.mark.parametrize("name", MODELS)
def test_real_effects_of_many_levels_are_found_in_one_split(name):
    random = np.random.default_rng(0)
    codes = random.integers(300, size=6000)
    y = random.choice([-2, 2], 300)[codes] + random.normal(size=6000)
    data = pl.DataFrame({"shop": names(codes), "x": random.normal(size=6000)})
    assert held_out_score(MODELS[name](max_depth=1), data, y) > 0.75  # of 0.8


def test_a_forest_keeps_up_with_integer_codes_and_knows_its_own_score():
    data, y = catalogue(4000)
    coded = data.with_columns(pl.col("name").rank("dense")).to_numpy()
    forest = yg.ForestRegressor()
    score = held_out_score(forest, data, y)
    assert score > held_out_score(RandomForestRegressor(30, random_state=0), coded, y) - 0.02
    assert forest.oob_score_ == pytest.approx(score, abs=0.03)


def test_out_of_bag_figures_see_nothing_in_noise():
    y = np.random.default_rng(1).normal(size=2000)
    assert yg.ForestRegressor(30).fit(with_noise(500)[:2000, -2:], y).oob_score_ < 0


@pytest.mark.parametrize("n_classes", [0, 3])
def test_weight_2_is_the_row_twice(n_classes):
    data, y = catalogue(600)
    y = np.digitize(y, [-1, 1]) if n_classes else y
    weights = np.random.default_rng(0).integers(1, 5, len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    kind = yg.TreeClassifier if n_classes else yg.TreeRegressor
    assert_array_equal(
        kind(max_depth=4).fit(data, y, weights).apply(data), kind(max_depth=4).fit(data[rows], y[rows]).apply(data)
    )


def test_any_number_of_threads_gives_one_forest():
    data, y = catalogue()
    first, second = (yg.ForestRegressor(6, n_jobs=n_jobs).fit(data, y) for n_jobs in (1, 3))
    assert_equal(pack(first.ensemble_), pack(second.ensemble_))


@pytest.mark.parametrize("name", MODELS)
def test_new_levels_go_the_same_way_in_every_call(name, tmp_path):
    data, y = catalogue()
    model = MODELS[name]().fit(data[:1000], y[:1000])
    new = data[1000:]
    predictions = model.predict(new)
    assert_allclose(predictions, naive_scores(model.ensemble_, model.features(new).to_matrix())[:, 0])
    assert_allclose([model.predict(new[row : row + 1])[0] for row in range(20)], predictions[:20])
    assert_array_equal(model.predict(pd.DataFrame(new.to_dict(as_series=False))), predictions)
    model.save(tmp_path / "model.yanagi")
    assert_array_equal(yg.load(tmp_path / "model.yanagi").predict(new), predictions)
    for background in (None, data[990:1010]):
        found = yg.shap_values(model, new[:50], background=background)
        assert_allclose(found.base_value + found.values.sum(axis=1), predictions[:50], atol=1e-6)


def test_a_recipe_keeps_a_new_level_in_its_place():
    data, y = catalogue()
    data = data.with_columns(y=y)
    bare = yg.TreeRegressor(formula="y ~ name + x", max_depth=5).fit(data[:1000])
    flow = yg.Workflow(yg.Recipe("y ~ name + x").normalize("x"), yg.TreeRegressor(max_depth=5)).fit(data[:1000])
    assert_allclose(flow.predict(data[1000:]), bare.predict(data[1000:]))


def test_rules_name_the_level_at_a_threshold():
    codes = np.arange(40)
    tree = yg.TreeRegressor().fit({"name": names(codes)}, 1.0 * (codes > 25))
    assert tree.tidy()["condition"].to_list() == [None, "name <= name 00025", "name > name 00025"]
    assert_array_equal(tree.predict({"name": ["a", "name 00025b", "name 00026b", "z"]}), [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("known", "new", "expected"),
    [
        (("b", "d"), ("a", "c", "e"), [-0.5, 0.5, 1.5]),
        (("d", "b"), ("c", "e"), [1.5, 0.5]),
        ((9, 100), (10, "10", "ten"), [0.5, 0.5, np.nan]),
    ],
)
def test_a_new_level_lies_just_after_the_known_one_before_it(known, new, expected):
    codes = SortedLevels(known).codes_of_new(new)
    assert (np.isnan(codes) & np.signbit(codes)).all()
    assert_array_equal(placed(codes), expected)
    assert_array_equal(placed(codes.astype(np.float64)), expected)
