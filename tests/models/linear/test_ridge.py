import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import yanagi as yg

ALPHAS = np.geomspace(0.01, 1000, 12)


def problem(n_rows, width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, width)) * rng.uniform(0.2, 5, width) + 3
    return X, X @ rng.normal(size=width) + 5 * rng.normal(size=n_rows), rng.uniform(1, 3, n_rows)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(50, 4), (30, 100), (5000, 20)])
def test_equals_scikit_learn(shape, intercept):
    X, y, weights = problem(*shape)
    model = yg.Ridge(2.5, standardize=False, fit_intercept=intercept).fit(X, y, weights)
    oracle = linear_model.Ridge(2.5, fit_intercept=intercept, solver="svd").fit(X, y, weights)
    assert_allclose([model.intercept_, *model.coef_], [oracle.intercept_, *oracle.coef_], 1e-8)
    assert model.glance()["deviance"][0] == pytest.approx(weights @ (y - model.predict(X)) ** 2, 1e-6)


@pytest.mark.parametrize("shape", [(50, 4), (30, 100)])
def test_standardised_penalty_is_reported_in_the_columns_units(shape):
    X, y, _ = problem(*shape)
    oracle = make_pipeline(StandardScaler(), linear_model.Ridge(7)).fit(X, y)
    assert_allclose(yg.Ridge(7).fit(X, y).coef_, oracle[1].coef_ / oracle[0].scale_)
    automatic = yg.Ridge().fit(X, y)
    assert_allclose(yg.Ridge(automatic.alpha_).fit(X, y).coef_, automatic.coef_, 1e-9)
    assert len(automatic.alphas_) == 100 and automatic.tidy().columns == ["term", "estimate"]


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(25, 4), (12, 30)])
def test_leave_one_out_equals_refitting(shape, intercept):
    X, y, weights = problem(*shape)
    levels = np.arange(len(y)) % 3
    data = pl.DataFrame(X).with_columns(g=pl.Series(levels).cast(pl.String))
    model = yg.Ridge(ALPHAS, standardize=False, fit_intercept=intercept).fit(data, y, weights)
    X, errors = np.c_[X, np.eye(3)[levels]], []
    for row in range(len(y)):
        rest = np.arange(len(y)) != row
        refit = linear_model.Ridge(ALPHAS, fit_intercept=intercept).fit(
            X[rest], np.tile(y[rest, None], 12), weights[rest]
        )
        errors.append((refit.predict(X[[row]])[0] - y[row]) ** 2)
    assert_allclose(model.cv_errors_, np.average(errors, axis=0, weights=weights), 1e-6)
    assert model.alpha_ == ALPHAS[model.cv_errors_.argmin()]


def test_given_folds_learn_their_own_scales():
    X, y, _ = problem(60, 8)
    folds, errors = list(KFold(4).split(X)), []
    for fitted, held in folds:
        refit = make_pipeline(StandardScaler(), linear_model.Ridge(ALPHAS)).fit(X[fitted], np.tile(y[fitted, None], 12))
        errors.append((refit.predict(X[held]) - y[held, None]) ** 2)
    for given in folds, KFold(4):
        assert_allclose(yg.Ridge(ALPHAS, folds=given).fit(X, y).cv_errors_, np.vstack(errors).mean(axis=0))


def test_folds_may_name_a_column_and_skip_rows_without_weight(table):
    weights, folds = (table["z"] > 2).cast(int), yg.group_vfold(4, "firm")
    model = yg.Ridge(ALPHAS, formula="y ~ x + g", folds=folds).fit(table, sample_weight=weights)
    spoiled = table.with_columns(y=pl.when(weights > 0).then("y").otherwise(1e9))
    assert_allclose(
        yg.Ridge(ALPHAS, formula="y ~ x + g", folds=folds).fit(spoiled, sample_weight=weights).cv_errors_,
        model.cv_errors_,
    )


def test_groups_keep_near_copies_of_a_row_from_choosing_no_penalty():
    rng = np.random.default_rng(0)
    X, y, groups = rng.normal(size=(30, 40)).repeat(3, axis=0), rng.normal(size=30).repeat(3), np.arange(30).repeat(3)
    y += 1e-6 * rng.normal(size=90)
    assert yg.Ridge().fit(X, y).alpha_ < 0.01 and yg.Ridge().fit(X, y, groups=groups).alpha_ > 10


def test_any_alpha_and_any_scales():
    X, y, _ = problem(40, 3)
    X *= [1e-6, 1e9, 1]
    for standardize in True, False:
        assert_allclose(yg.Ridge(0, standardize).fit(X, y).coef_, yg.LinearRegression().fit(X, y).coef_, 1e-7)
        assert_allclose(yg.Ridge(1e300, standardize).fit(X, y).predict(X), y.mean())
    twice = yg.Ridge(0).fit(X[:, [2, 2]], y).coef_
    assert_allclose(twice, yg.LinearRegression().fit(X[:, [2]], y).coef_[0] / 2)


def test_splines_bend_and_stay_flat_beyond_the_data():
    x = np.linspace(-3, 3, 300)[:, None]
    model = yg.Ridge(splines=True).fit(x, np.sin(x[:, 0]))
    assert model.score(x, np.sin(x[:, 0])) > 0.999
    assert model.predict([[1e6]]) == model.predict([[3]])


def test_one_alpha_without_a_path_is_the_same_fit(make_table, monkeypatch):
    data = make_table(300)
    whole = yg.Ridge(3.0, formula="y ~ x * g + z").fit(data, sample_weight="w")
    monkeypatch.setattr("yanagi.linear.spectrum._WIDEST_FREE_PATH", 2)
    quick = yg.Ridge(3.0, formula="y ~ x * g + z").fit(data, sample_weight="w")
    assert_allclose(quick.coef_, whole.coef_)
    assert_allclose(quick.glance()["r_squared", "df", "deviance"], whole.glance()["r_squared", "df", "deviance"])
    assert_allclose(quick._held_out_.errors, whole._held_out_.errors)
    with pytest.raises(yg.YanagiError, match="no path"):
        quick.plot_path()


@pytest.mark.parametrize("largest", [1, 1e9])
def test_a_wide_table_keeps_its_small_columns_beside_large_ones(largest):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 90)), rng.normal(size=20)
    X[1], X[:, 0] = X[2], X[:, 0] * largest
    padded = np.block([[np.ones((20, 1)), X], [np.zeros((90, 1)), np.eye(90)]])
    lengths = np.linalg.norm(padded, axis=0)
    expected = np.linalg.lstsq(padded / lengths, np.append(y, np.zeros(90)))[0] / lengths
    assert_allclose(yg.Ridge(1.0, standardize=False).fit(X, y).coef_, expected[1:], 1e-8)


@pytest.mark.parametrize("missing", [False, True])
def test_a_very_wide_array_is_fitted_as_its_frame_is(missing):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 2100)).astype(np.float32)
    X[:, 5] = 0.1
    X[3, 7] = np.nan if missing else 0
    weights = random.random(30) + 1
    new = np.where(random.random(X.shape) < 0.1, np.nan, X)
    model = yg.Ridge(3.0).fit(X, X[:, 0], weights)
    of_frame = yg.Ridge(3.0).fit(pl.DataFrame(X), X[:, 0], weights)
    np.testing.assert_allclose(model.predict(new), of_frame.predict(pl.DataFrame(new)), atol=1e-9)
    X[4, 9] = np.inf
    with pytest.raises(yg.YanagiError, match="'x9' is infinite in 1 row, first in row 5"):
        model.fit(X, X[:, 0])
