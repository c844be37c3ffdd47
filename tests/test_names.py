"""What docs/names.md and docs/switching.md call the same is the same, and the rest differs as they say."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import compose, ensemble, gaussian_process, inspection, linear_model, metrics, model_selection, tree

import yanagi as yg

RNG = np.random.default_rng(0)
X = RNG.integers(0, 30, (240, 3)).astype(float)
Y = np.sin(X[:, 0] / 5) + X[:, 1] / 20 + RNG.normal(size=240) / 2
TWO = (np.median(Y) < Y).astype(int)
THREE = np.digitize(Y, np.quantile(Y, [1 / 3, 2 / 3]))
FOLDS = model_selection.KFold(3)

REGRESSORS = {
    "tree": (
        yg.TreeRegressor(max_depth=4, min_samples_leaf=5, min_samples_split=20, ccp_alpha=0.002),
        tree.DecisionTreeRegressor(max_depth=4, min_samples_leaf=5, min_samples_split=20, ccp_alpha=0.002),
    ),
    "forest": (
        yg.ForestRegressor(2, bootstrap=False, max_depth=3, max_bins=None),
        ensemble.RandomForestRegressor(2, bootstrap=False, max_depth=3),
    ),
    "histogram boosting": (
        yg.BoostingRegressor(n_estimators=5, min_samples_leaf=20, l2_regularization=0),
        ensemble.HistGradientBoostingRegressor(max_iter=5),
    ),
    "exact boosting": (
        yg.BoostingRegressor(n_estimators=5, max_depth=3, l2_regularization=0, max_bins=None),
        ensemble.GradientBoostingRegressor(n_estimators=5),
    ),
    "lightgbm": (
        yg.BoostingRegressor(n_estimators=5, min_samples_leaf=20, l2_regularization=0),
        lightgbm.LGBMRegressor(n_estimators=5, min_data_in_bin=1, verbose=-1, n_jobs=1),
    ),
    "least squares": (yg.LinearRegression(), linear_model.LinearRegression()),
    "ridge": (yg.Ridge(3000, standardize=False), linear_model.Ridge(3000)),
    "tuned ridge": (yg.Ridge([1, 300, 1e5], standardize=False), linear_model.RidgeCV([1, 300, 1e5])),
    "xgboost's defaults": (
        yg.BoostingRegressor(n_estimators=5, learning_rate=0.3, max_depth=6, min_child_weight=1),
        xgboost.XGBRegressor(n_estimators=5, n_jobs=1),
    ),
    "xgboost's penalties": (
        yg.BoostingRegressor(n_estimators=5, max_depth=3, l2_regularization=4, leaf_penalty=0.5, max_bins=None),
        xgboost.XGBRegressor(
            n_estimators=5, learning_rate=0.1, max_depth=3, reg_lambda=4, gamma=1, tree_method="exact", n_jobs=1
        ),
    ),
    "xgboost's leaves": (
        yg.BoostingRegressor(n_estimators=5, max_leaf_nodes=5, min_child_weight=15),
        xgboost.XGBRegressor(
            n_estimators=5, learning_rate=0.1, max_leaves=5, grow_policy="lossguide", min_child_weight=15, n_jobs=1
        ),
    ),
    "xgboost's constraints": (
        yg.BoostingRegressor(n_estimators=5, max_depth=1, monotonic_cst=[1, 1, 0]),
        xgboost.XGBRegressor(n_estimators=5, learning_rate=0.1, max_depth=1, monotone_constraints=(1, 1, 0), n_jobs=1),
    ),
}


@pytest.mark.parametrize("name", REGRESSORS)
def test_regressors_equal_their_peers(name):
    ours, theirs = REGRESSORS[name]
    assert_allclose(ours.fit(X, Y).predict(X), theirs.fit(X, Y).predict(X), atol=1e-5)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_classifiers_equal_scikit_learns(y):
    pairs = [
        (yg.TreeClassifier(max_depth=2), tree.DecisionTreeClassifier(max_depth=2)),
        (
            yg.LogisticRegression(alpha=1 / 0.01, standardize=False),
            linear_model.LogisticRegression(C=0.01, solver="newton-cholesky", tol=1e-10),
        ),
    ]
    for ours, theirs in pairs:
        assert_allclose(ours.fit(X, y).predict_proba(X), theirs.fit(X, y).predict_proba(X), atol=1e-6)


def test_standard_errors_equal_statsmodels():
    theirs = sm.OLS(Y, sm.add_constant(X)).fit()
    assert_allclose(yg.LinearRegression().fit(X, Y).tidy()["std_error"], theirs.bse)


def test_the_least_leaf_counts_weight_where_scikit_learn_counts_rows():
    ours = yg.TreeRegressor(min_samples_leaf=20).fit(X, Y, np.full(240, 2))
    assert_allclose(ours.predict(X), tree.DecisionTreeRegressor(min_samples_leaf=10).fit(X, Y).predict(X))


def test_the_noise_of_a_gaussian_process_is_alpha():
    ours = yg.GaussianProcess(yg.kernels.RBF(8.0), noise=0.3, optimize=False, normalize=False).fit(X, Y)
    theirs = gaussian_process.GaussianProcessRegressor(gaussian_process.kernels.RBF(8.0), alpha=0.3, optimizer=None)
    expected = theirs.fit(X, Y).predict(X + 1, return_std=True)
    assert_allclose(ours.predict(X + 1, return_std=True, include_noise=False), expected, atol=1e-8)


def test_a_logged_outcome_is_a_transformed_target():
    table = pd.DataFrame(X, columns=list("abc"))
    ours = yg.LinearRegression("log(y) ~ .").fit(table.assign(y=np.exp(Y)))
    theirs = compose.TransformedTargetRegressor(linear_model.LinearRegression(), func=np.log, inverse_func=np.exp)
    assert_allclose(ours.predict(table, scale="original"), theirs.fit(table, np.exp(Y)).predict(table))


def test_resampling_and_searches_equal_scikit_learns():
    model = linear_model.LogisticRegression()
    expected = model_selection.cross_val_predict(model, X, TWO, cv=FOLDS, method="predict_proba")
    assert_allclose(yg.cross_validate(model, X, TWO, folds=FOLDS).out_of_fold, expected)
    grid = {"alpha": [1.0, 1e3, 1e5]}
    search = model_selection.GridSearchCV(linear_model.Ridge(), grid, cv=FOLDS, scoring="neg_root_mean_squared_error")
    ours = yg.tune(yg.Ridge(standardize=False), X, Y, grid=grid, folds=FOLDS).table.sort("candidate")
    assert_allclose(ours["mean"], -search.fit(X, Y).cv_results_["mean_test_score"])


def test_folds_of_time_equal_scikit_learns():
    for ours, theirs in zip(yg.time_folds(3).split(X), model_selection.TimeSeriesSplit(3).split(X), strict=True):
        assert_array_equal(ours.analysis, theirs[0])
        assert_array_equal(ours.assessment, theirs[1])


def test_explanations_equal_scikit_learns():
    model = yg.TreeRegressor(max_depth=3).fit(X, Y)
    theirs = inspection.partial_dependence(model, X, [0])
    ours = yg.partial_dependence(model, X, 0, grid=theirs["grid_values"][0])
    assert_allclose(ours.table["estimate"], theirs["average"][0])
    expected = inspection.permutation_importance(model, X, Y, n_repeats=30, random_state=0).importances_mean
    found = yg.permutation_importance(model, X, Y, metric="r_squared", n_repeats=30).table.sort("feature")
    assert_allclose(found["importance"], expected, atol=0.05)


def test_mape_is_a_fraction_and_forests_have_their_own_bins():
    model = yg.LinearRegression().fit(X, Y + 9)
    expected = metrics.mean_absolute_percentage_error(Y + 9, model.predict(X))
    assert yg.evaluate(model, X, Y + 9, metrics="mape")["estimate"].item() == pytest.approx(expected)
    assert (yg.ForestRegressor().max_bins, yg.ForestClassifier().max_bins) == (255, 511)


def xgboost_from(ours, y, **settings):
    """XGBoost's predictions of the training rows, from the same starting scores."""
    matrix = xgboost.DMatrix(X, y, base_margin=np.tile(ours.ensemble_.baseline, (len(X), 1)))
    return xgboost.train({"max_depth": 3, "nthread": 1, **settings}, matrix, 5).predict(matrix)


def test_with_many_classes_our_step_is_twice_xgboosts():
    ours = yg.BoostingClassifier(
        n_estimators=5, max_depth=3, learning_rate=0.15, l2_regularization=1, min_child_weight=2, leaf_penalty=0.4
    ).fit(X, THREE)
    settings = {"eta": 0.3, "lambda": 2, "min_child_weight": 4, "gamma": 0.4}
    theirs = xgboost_from(ours, THREE, objective="multi:softprob", num_class=3, **settings)
    assert_allclose(ours.predict_proba(X), theirs, atol=1e-5)


def test_a_class_weight_is_scale_pos_weight():
    ours = yg.BoostingClassifier(n_estimators=5, max_depth=3, min_child_weight=1, class_weight={1: 3}).fit(X, TWO)
    theirs = xgboost_from(ours, TWO, objective="binary:logistic", eta=0.1, scale_pos_weight=3)
    assert_allclose(ours.predict_proba(X)[:, 1], theirs, atol=1e-5)


def test_the_tweedie_power_is_xgboosts():
    y = np.maximum(Y, 0)
    ours = yg.BoostingRegressor(n_estimators=5, max_depth=3, min_child_weight=1, loss="tweedie", tweedie_power=1.3)
    theirs = xgboost_from(ours.fit(X, y), y, objective="reg:tweedie", eta=0.1, tweedie_variance_power=1.3)
    assert_allclose(ours.predict(X), theirs, atol=1e-5)


def test_stopping_leaves_and_contributions_equal_xgboosts():
    shared = {"n_estimators": 2000, "learning_rate": 0.3, "max_depth": 2, "min_child_weight": 10}
    y_val = Y + np.random.default_rng(1).normal(size=240) / 4
    y = Y + np.random.default_rng(2).normal(size=240)
    ours = yg.BoostingRegressor(n_iter_no_change=5, **shared).fit(X, y, X_val=X, y_val=y_val)
    theirs = xgboost.XGBRegressor(early_stopping_rounds=5, n_jobs=1, **shared)
    theirs.fit(X, y, eval_set=[(X, y_val)], verbose=False)
    assert ours.n_estimators_ == theirs.best_iteration + 1 < 100
    booster = theirs.get_booster()[: ours.n_estimators_]
    matrix = xgboost.DMatrix(X)
    assert_allclose(yg.shap_values(ours, X).values, booster.predict(matrix, pred_contribs=True)[:, :-1], atol=1e-5)
    for own, peers in zip(ours.apply(X).T, booster.predict(matrix, pred_leaf=True).T, strict=True):
        assert len(set(zip(own, peers, strict=True))) == len(set(own)) == len(set(peers))
