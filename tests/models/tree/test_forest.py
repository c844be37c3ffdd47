from functools import partial

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import yanagi as yg
from benchmarks.tables import held_out_loss, synthetic
from tests.contract import ModelContract, assert_passes_sklearn_checks, raw


class TestForestRegressor(ModelContract):
    make = partial(yg.ForestRegressor, n_estimators=8)
    samples_rows = True


class TestForestClassifier(ModelContract):
    make = partial(yg.ForestClassifier, n_estimators=8)
    samples_rows = True


@pytest.mark.parametrize("model", [yg.ForestRegressor, yg.ForestClassifier])
def test_without_the_bootstrap_no_check_is_excused(model):
    assert_passes_sklearn_checks(model(3, bootstrap=False))


@pytest.fixture(scope="module")
def mixed():
    X, y, *_ = synthetic(800, 6, n_test=0)
    X[::7, 0] = np.nan
    shops = np.random.default_rng(0).integers(40, size=800)
    return pl.DataFrame(X).with_columns(copy="column_1", shop=shops.astype(str)), y + shops % 3


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_test_loss_and_tree_size_are_scikit_learns(n_classes):
    split, settings = synthetic(2000, 8, n_classes, 5000), {"max_features": 3, "min_samples_leaf": 5, "n_jobs": 1}
    kinds = (yg.ForestClassifier, RandomForestClassifier) if n_classes else (yg.ForestRegressor, RandomForestRegressor)
    ours, theirs = (kind(60, oob_score=True, random_state=0, **settings).fit(split.X, split.y) for kind in kinds)
    assert held_out_loss(split, ours) == pytest.approx(held_out_loss(split, theirs), rel=0.015)
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.025)
    n_nodes = sum(tree.tree_.node_count for tree in theirs.estimators_)
    assert len(ours.ensemble_.nodes.feature) == pytest.approx(n_nodes, rel=0.04)


def test_any_number_of_threads_gives_the_same_bits(mixed):
    settings = {"n_estimators": 13, "max_features": 3, "max_samples": 0.7, "oob_importance": True}
    first, *others = (yg.ForestRegressor(n_jobs=n_jobs, **settings).fit(*mixed) for n_jobs in (1, 2, 3, 8))
    for other in others:
        for ours, theirs in zip(first.ensemble_.nodes, other.ensemble_.nodes, strict=True):
            assert_array_equal(ours, theirs)
        assert_array_equal(first.oob_prediction_, other.oob_prediction_)
        assert first.oob_importances_.equals(other.oob_importances_)
    assert (first.ensemble_.nodes.weight[first.ensemble_.tree_starts[:-1]] == 560).all()
    assert (
        yg.ForestRegressor(random_state=1, **settings).fit(*mixed).predict(mixed[0]) != first.predict(mixed[0])
    ).all()


@pytest.mark.parametrize("settings", [{}, {"max_bins": None}, {"max_bins": 16, "ccp_alpha": 0.01}])
def test_one_trees_out_of_bag_predictions_are_its_predictions(mixed, settings):
    forest = yg.ForestRegressor(1, **settings).fit(*mixed)
    left_out = ~np.isnan(forest.oob_prediction_)
    assert left_out.mean() == pytest.approx(np.exp(-1), abs=0.05)
    assert_array_equal(forest.oob_prediction_[left_out], forest.predict(mixed[0])[left_out])


def test_rows_never_out_of_bag_are_missing_and_not_scored():
    X, y = np.arange(10.0)[:, None], np.arange(10.0) ** 2
    forest = yg.ForestRegressor(2).fit(X, y)
    voted = ~np.isnan(forest.oob_prediction_)
    assert 1 < voted.sum() < 10
    assert forest.oob_score_ == pytest.approx(1 - np.mean((y - forest.oob_prediction_)[voted] ** 2) / y[voted].var())


def test_coin_flips_score_a_half_out_of_bag():
    random = np.random.default_rng(0)
    forest = yg.ForestClassifier().fit(random.normal(size=(500, 5)), random.integers(2, size=500))
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.07)
    assert_allclose(forest.oob_prediction_.sum(axis=1), 1)


def test_a_forest_that_draws_nothing_is_the_exact_tree(mixed):
    settings = {"criterion": "absolute_error", "min_weight_fraction_leaf": 0.1}
    weights = np.random.default_rng(0).uniform(1, 2, 800)
    forest = yg.ForestRegressor(2, bootstrap=False, max_bins=None, **settings).fit(*mixed, weights)
    assert_allclose(forest.predict(mixed[0]), yg.TreeRegressor(**settings).fit(*mixed, weights).predict(mixed[0]))


def test_a_users_criterion_works_on_threads(mixed):
    X, y = mixed[0][:60], mixed[1][:60]
    own, twin = (yg.ForestRegressor(4, criterion=c, max_depth=3, n_jobs=2).fit(X, y) for c in (np.var, "squared_error"))
    assert_allclose(own.predict(X), twin.predict(X))


def test_defaults_learn_a_trend_from_twelve_rows():
    X = np.arange(1.0, 13)[:, None]
    assert yg.ForestRegressor().fit(X, 2 * X[:, 0]).score(X, 2 * X[:, 0]) > 0.97


def test_out_of_bag_importance_is_the_rise_in_error():
    X = np.random.default_rng(0).normal(size=(1500, 3))
    table = yg.ForestRegressor(30, oob_importance=True).fit(X, X @ [1, 3, 0]).oob_importances_
    assert table["feature"].to_list() == ["x1", "x0", "x2"]
    assert_allclose(table["importance"], [18, 2, 0], rtol=0.15, atol=0.01)  # twice each term's variance
    table = yg.ForestClassifier(30, max_features=3, oob_importance=True).fit(X, X[:, 2] > 0).oob_importances_
    assert_allclose(table["importance"], [0.5, 0, 0], atol=0.03)
    with pytest.raises(AttributeError, match="oob_importance=True"):
        _ = yg.ForestRegressor(2).fit(X, X[:, 0]).oob_importances_


def test_quantiles_equal_their_definition_and_survive_saving(mixed, tmp_path):
    (X, y), wanted = mixed, [0, 0.1, 0.5, 0.9, 1]
    weights = np.random.default_rng(0).uniform(1, 3, 700)
    forest = yg.ForestRegressor(15, min_samples_leaf=8, quantiles=True, oob_importance=True).fit(
        X[100:], y[100:], weights
    )
    forest.save(tmp_path / "forest.yanagi")
    loaded, training_leaves = yg.load(tmp_path / "forest.yanagi"), forest.apply(X[100:])
    for leaves, found in zip(forest.apply(X[:100]), loaded.predict_quantiles(X[:100], wanted), strict=True):
        mates = (training_leaves == leaves) * weights[:, None]
        shares = (mates / mates.sum(axis=0)).mean(axis=1)
        assert_array_equal(
            found, np.quantile(y[100:][shares > 0], wanted, weights=shares[shares > 0], method="inverted_cdf")
        )
    assert loaded.predict_quantiles(X[:3], 0.5).shape == (3,) and loaded.predict_quantiles(X[:0]).shape == (0, 3)
    assert_array_equal(loaded.oob_prediction_, forest.oob_prediction_)
    assert loaded.oob_importances_.equals(forest.oob_importances_)
    with pytest.raises(yg.YanagiError, match="quantiles=True"):
        yg.ForestRegressor(2).fit(X, y).predict_quantiles(X)


def test_probabilities_follow_the_classes(mixed):
    X, y = mixed[0], np.array(["low", "middle", "high"])[np.digitize(mixed[1], [0, 2])]
    forest = yg.ForestClassifier(30, criterion="entropy", class_weight="balanced").fit(X, y)
    assert_allclose(raw(forest, X).sum(axis=1), 1)
    assert forest.score(X, y) > 0.99 > forest.oob_score_ == forest.glance()["oob_accuracy"][0]


@pytest.mark.parametrize(
    "setting", [{"n_estimators": 0}, {"max_samples": 1.5}, {"max_samples": 0}, {"max_bins": 1}, {"bootstrap": "no"}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(yg.YanagiError, match=next(iter(setting))):
        yg.ForestRegressor(**setting).fit([[1], [2]], [1, 2])


def test_reference_diamonds():
    """The published figures came from other random numbers, so they hold to a few percent."""
    train, test = yg.initial_split(yg.datasets.diamonds(), prop=0.8, strata="price", random_state=42)
    forest = yg.ForestRegressor(50, formula="log(price) ~ .", max_features=3, min_samples_split=10).fit(train)
    errors = forest.truth(test) - forest.predict(test)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(0.0910, rel=0.05)
    assert forest.glance()["oob_mse"][0] == pytest.approx(0.00911, rel=0.05)
    assert forest.oob_score_ == pytest.approx(0.9912, abs=0.0005)

    train, _ = yg.initial_split(yg.datasets.diamonds(), prop=0.9, random_state=42)
    settings = {"max_features": 2, "min_samples_split": 5, "oob_importance": True}
    forest = yg.ForestRegressor(formula="log(price) ~ carat + clarity + color + cut", **settings).fit(train)
    assert forest.oob_loss_ == pytest.approx(0.01085, rel=0.05)
    (first, largest), (_, second) = forest.oob_importances_[:2, :2].rows()
    assert first == "carat" and largest > 10 * second


def test_out_of_bag_predictions_line_up_with_the_table():
    X, y = np.arange(40.0)[:, None], np.arange(40.0)
    predictions = yg.ForestRegressor().fit(X, y, np.arange(40) != 3).oob_prediction_
    assert np.flatnonzero(np.isnan(predictions)).tolist() == [3] and np.nanmax(abs(predictions - y)) < 2.5


def test_out_of_bag_rows_have_no_relatives_in_the_bag():
    random, patient = np.random.default_rng(0), np.repeat(np.arange(80), 5)
    X, y = random.normal(size=(80, 2))[patient], random.normal(size=80)[patient]
    y += 1e-3 * random.normal(size=400)
    assert yg.ForestRegressor(30).fit(X, y).oob_score_ > 0.9
    forest = yg.ForestRegressor(30).fit(X, y, groups=patient)
    assert forest.oob_score_ < 0.1 and np.diff(forest.predict_interval(X)).mean() > 2
    assert_allclose(forest.oob_prediction_[::5], forest.oob_prediction_[1::5])


def test_a_regression_forests_bins_set_a_columns_few_extreme_values_apart():
    x = np.random.default_rng(0).permutation(20_000)[:, None] * 1.0
    y = 100.0 * (x[:, 0] < 10)
    predicted = yg.ForestRegressor(5).fit(x, y).predict([[0.0], [30.0]])
    assert_allclose(predicted, [100, 0], atol=1e-9)


def test_a_table_with_fewer_rows_than_max_samples_draws_as_many_as_it_has():
    X = np.random.default_rng(0).normal(size=(30, 2))
    with pytest.warns(yg.YanagiWarning, match="only 30 rows"):
        capped = yg.ForestRegressor(n_estimators=20, max_samples=100).fit(X, X[:, 0])
    assert np.array_equal(capped.predict(X), yg.ForestRegressor(n_estimators=20).fit(X, X[:, 0]).predict(X))
