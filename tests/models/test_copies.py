"""Copies of a row do not vouch for each other, and rows that are equal by chance are left alone."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yanagi as yg
from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import find_copies


def noise(n_rows, seed=0, n_columns=5):
    random = np.random.default_rng(seed)
    return pl.DataFrame(random.normal(size=(n_rows, n_columns + 1)), [*(f"x{j}" for j in range(n_columns)), "y"])


def thrice(data):
    return pl.concat([data] * 3).sample(fraction=1, shuffle=True, seed=0)


def coverage(model, data):
    low, high = model.predict_interval(data).T
    return np.mean((low <= data["y"].to_numpy()) & (data["y"].to_numpy() <= high))


@pytest.mark.parametrize("n_rows", [100, 300, 20_000])
@pytest.mark.parametrize("levels", [None, 30])
def test_copies_are_found(n_rows, levels):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 7)) if levels is None else random.integers(levels, size=(n_rows, 7))
    for y in random.normal(size=n_rows), random.integers(2, size=n_rows):
        assert find_copies(Columns(X), y) is None
        for rows in np.arange(n_rows).repeat(3), np.sort(random.integers(n_rows, size=n_rows)):
            expected = np.unique(rows, return_inverse=True)[1]
            found = find_copies(Columns(X[rows]), y[rows])
            assert found is not None and np.array_equal(found, expected)


@pytest.mark.parametrize("n_rows", [300, 2000, 30_000])
@pytest.mark.parametrize(("n_columns", "levels"), [(1, 30), (2, 10), (4, 6), (5, 2), (8, 2)])
def test_rows_that_are_equal_by_chance_are_no_copies(n_rows, n_columns, levels):
    random = np.random.default_rng(0)
    X = random.integers(levels, size=(n_rows, n_columns))
    total = X.sum(axis=1)
    noisy = total + random.normal(size=n_rows) > total.mean()
    for y in total % 2, X @ random.normal(size=n_columns), noisy, random.poisson(1 + total):
        assert find_copies(Columns(X), y) is None


def test_a_rule_of_a_few_flags_is_still_scored_as_learned():
    X = np.random.default_rng(0).integers(2, size=(600, 5))
    y = X.sum(axis=1) % 2
    assert yg.ForestClassifier(20).fit(X, y).oob_score_ == 1
    assert yg.cross_validate(yg.TreeClassifier(), X, y, metrics=["accuracy"]).per_fold["estimate"].min() == 1


def test_a_forest_is_judged_without_copies():
    data = thrice(noise(300))
    forest = yg.ForestRegressor(50, formula="y ~ .").fit(data)
    assert forest.oob_score_ < 0.05
    assert 0.85 < coverage(forest, noise(2000, 1)) < 0.95
    assert yg.ForestClassifier(50, formula="I(y > 0) ~ .").fit(data).oob_score_ < 0.6


@pytest.mark.parametrize("folds", [5, yg.vfold(4), yg.bootstraps(3)])
def test_folds_keep_copies_together_whatever_their_ids(folds):
    data = thrice(noise(200)).with_row_index("id")
    scores = yg.cross_validate(yg.TreeRegressor(formula="y ~ . - id"), data, folds=folds, metrics=["r_squared"])
    assert scores.per_fold["estimate"].max() < 0


def test_splits_keep_copies_on_one_side():
    data = thrice(noise(100).with_columns(text=pl.lit("a"), odd=pl.lit([1])))
    for table in data, data.drop("odd").to_pandas():
        train, test = yg.initial_split(table, strata="y")
        assert len(train) == 240 and not set(train["y"]) & set(test["y"])
    y = data["y"].to_numpy()
    for folds in yg.vfold(5).split(data), yg.vfold(300).split(data.select("x0").to_numpy(), y):
        assert not any(set(y[fitted]) & set(y[held]) for fitted, held in folds)
    train, test = yg.initial_split(data, groups=np.arange(300))
    assert set(train["y"]) & set(test["y"])


def test_ridge_leaves_a_row_out_with_its_copies():
    data = noise(60, n_columns=40)
    copied = yg.Ridge(formula="y ~ .").fit(thrice(data))
    weighted = yg.Ridge(formula="y ~ .").fit(data, sample_weight=np.full(60, 3.0))
    assert_allclose(copied.cv_errors_, weighted.cv_errors_, 1e-6)
    assert coverage(yg.Ridge(0.1, formula="y ~ .").fit(thrice(data)), noise(1000, 1, 40)) > 0.8


@pytest.mark.parametrize("times", [1, 3])
def test_a_ridge_that_explains_nothing_has_honest_intervals(times):
    model = yg.Ridge(1e6, formula="y ~ .").fit(pl.concat([noise(300)] * times))
    assert 0.85 < coverage(model, noise(2000, 1)) < 0.95


def test_logistic_folds_keep_copies_together():
    model = yg.LogisticRegression("I(y > 0) ~ .", alpha="auto").fit(thrice(noise(60, n_columns=40)))
    assert model.alpha_ > 20


def test_a_gaussian_process_learns_the_noise_from_distinct_rows():
    data = noise(60, n_columns=1).with_columns(y=pl.col("x0").sin() + 0.3 * pl.col("y"))
    with pytest.warns(yg.YanagiWarning, match="120 exact repeats"):
        copied = yg.GaussianProcess(formula="y ~ .").fit(pl.concat([data] * 3))
    assert_array_equal(
        copied.predict_interval(data), yg.GaussianProcess(formula="y ~ .").fit(data).predict_interval(data)
    )


def test_a_fixed_gaussian_process_is_not_judged_by_copies():
    data = noise(150).with_columns(pl.col("y").exp())
    model = yg.GaussianProcess(yg.kernels.RBF(0.1), 1e-4, False, formula="log(y) ~ .").fit(thrice(data))
    assert np.mean(model.predict(data, scale="mean") / model.predict(data, scale="original")) > 1.3


def test_target_encoding_hides_a_rows_outcome_from_its_copies():
    data = thrice(noise(200).with_columns(id=pl.int_range(200).cast(pl.String)))
    model = yg.Workflow(yg.Recipe("y ~ id + x0").target_encode("id"), yg.Ridge(1.0)).fit(data)
    assert model.glance()["r_squared"][0] < 0.05
