"""The lasso and the elastic net, by the objective that scikit-learn and glum reach."""

import glum
import numpy as np
import polars as pl
import pytest
import scipy
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.metrics import log_loss, mean_tweedie_deviance
from sklearn.model_selection import KFold

import yanagi as yg

SHAPES = [(300, 12), (50, 400)]


def problem(n_rows, n_columns, density=1.0):
    """Correlated columns of unlike scales, their scores, and weights."""
    random = np.random.default_rng(n_rows)
    X = (random.normal(size=(n_rows, n_columns)) + random.normal(size=(n_rows, 1))) * random.uniform(0.5, 2, n_columns)
    X *= random.random(X.shape) < density
    scores = X[:, :5] @ [0.5, -0.4, 0.3, -0.2, 0.1]
    return X, scores + random.normal(size=n_rows) / 2, random.uniform(0.5, 3, n_rows)


def penalty(slopes, l1_ratio):
    return l1_ratio * np.abs(slopes).sum() + (1 - l1_ratio) * np.square(slopes).sum() / 2


def assert_same_optimum(ours, theirs):
    assert theirs * (1 - 1e-5) <= ours <= theirs * (1 + 1e-9)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("density", [1, 0.1])
def test_it_reaches_the_objective_of_scikit_learn(shape, l1_ratio, intercept, density):
    X, y, weights = problem(*shape, density)
    X[:, -1] = 3
    X[:, -2] = X[:, 0]

    def objective(model):
        return np.average(np.square(y - model.predict(X)), weights=weights) / 2 + 0.02 * penalty(model.coef_, l1_ratio)

    ours = yg.ElasticNet(0.02, l1_ratio, fit_intercept=intercept)
    ours.fit(X if density == 1 else scipy.sparse.csr_array(X), y, weights)
    theirs = linear_model.ElasticNet(0.02, l1_ratio=l1_ratio, fit_intercept=intercept, tol=1e-10, max_iter=10**5)
    assert_same_optimum(objective(ours), objective(theirs.fit(X, y, weights)))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_whole_path_and_its_errors_are_those_of_scikit_learn(shape):
    X, y, _ = problem(*shape)
    alphas = np.geomspace(1, 0.02, 25)
    ours = yg.Lasso(alphas, folds=KFold(5)).fit(X, y)
    theirs = linear_model.LassoCV(alphas=alphas, cv=KFold(5), tol=1e-10, max_iter=10**5).fit(X, y)
    path = linear_model.lasso_path(X - X.mean(axis=0), y - y.mean(), alphas=alphas, tol=1e-10, max_iter=10**5)[1]
    assert_allclose(ours.coef_path_, path, atol=1e-4)
    assert_allclose(ours.intercept_path_, y.mean() - X.mean(axis=0) @ ours.coef_path_, atol=1e-9)
    assert_allclose(ours.cv_errors_, theirs.mse_path_.mean(axis=1), rtol=2e-3)
    assert_allclose(ours.cv_std_errors_, scipy.stats.sem(theirs.mse_path_, axis=1), rtol=2e-2)
    assert ours.alpha_ == theirs.alpha_
    simpler = yg.Lasso(alphas, folds=KFold(5), one_standard_error=True).fit(X, y)
    best = ours.cv_errors_.argmin()
    assert simpler.alpha_ == alphas[ours.cv_errors_ <= ours.cv_errors_[best] + ours.cv_std_errors_[best]].max()
    assert yg.Lasso(alphas, folds=False).fit(X, y).alpha_ == alphas[-1]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@pytest.mark.parametrize(("family", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_a_glm_reaches_the_objective_of_glum(shape, l1_ratio, family, power):
    X, scores, weights = problem(*shape)
    y = np.random.default_rng(0).poisson(np.exp(scores)) + (power == 2) / 2
    offset = np.sin(np.arange(len(y))) / 3

    def objective(model):
        means = np.exp(X @ model.coef_ + model.intercept_ + offset)
        deviance = mean_tweedie_deviance(y, means, sample_weight=weights, power=power)
        return deviance / 2 + 0.1 * penalty(model.coef_, l1_ratio)

    theirs = glum.GeneralizedLinearRegressor(
        family=glum.TweedieDistribution(power), link="log", alpha=0.1, l1_ratio=l1_ratio, gradient_tol=1e-6
    )
    expected = objective(theirs.fit(X, y, weights, offset=offset))
    for given in (X, scipy.sparse.csc_array(X)):
        ours = yg.GLM(family=family, alpha=0.1, l1_ratio=l1_ratio).fit(given, y, weights, offset=offset)
        assert_same_optimum(objective(ours), expected)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_logistic_regression_keeps_its_scale(n_classes, l1_ratio):
    pytest.importorskip("sklearn", "1.8")  # an older one ignores l1_ratio by default
    X, scores, weights = problem(200, 8)
    y = np.digitize(scores, [-0.3, 0.5][: n_classes - 1])
    weights /= 10

    def objective(model):
        loss = log_loss(y, model.predict_proba(X), sample_weight=weights, normalize=False)
        return loss + 0.5 * penalty(model.coef_, l1_ratio)

    theirs = linear_model.LogisticRegression(
        C=2, l1_ratio=l1_ratio, solver="saga", tol=1e-9, max_iter=10**4, random_state=0
    )
    expected = objective(theirs.fit(X, y, weights))
    for given in (X, scipy.sparse.csr_array(X)):
        ours = yg.LogisticRegression(alpha=0.5, l1_ratio=l1_ratio, standardize=False).fit(given, y, weights)
        assert_same_optimum(objective(ours), expected)
        assert_allclose(ours.coef_path_[..., -1], ours.coef_)


@pytest.mark.parametrize("density", [1, 0.01])
def test_many_classes_of_a_wide_table_meet_the_conditions_for_an_optimum(density):
    X, _, _ = problem(120, 600, density)
    y = np.arange(120) % 4
    model = yg.LogisticRegression(alpha=0.3, l1_ratio=1, standardize=False)
    model.fit(X if density == 1 else scipy.sparse.csr_array(X), y)
    residuals = np.eye(4)[y] - model.predict_proba(X)
    pulls = residuals.T @ X / 0.3
    is_active = model.coef_ != 0
    assert is_active.any() and np.abs(pulls).max() < 1 + 1e-5 and np.abs(residuals.sum(axis=0)).max() < 1e-5
    assert_allclose(pulls[is_active], np.sign(model.coef_[is_active]), atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("intercept", [True, False])
def test_without_an_l1_part_it_is_ridge(shape, intercept):
    X, y, weights = problem(*shape)
    net = yg.ElasticNet(0.5, 0, standardize=True, fit_intercept=intercept).fit(X, y, weights)
    ridge = yg.Ridge(0.5 * weights.sum(), fit_intercept=intercept).fit(X, y, weights)
    assert_allclose(net.tidy()["estimate"], ridge.tidy()["estimate"], atol=1e-7)


def test_an_automatic_alpha_ignores_units_and_can_be_repeated():
    X, y, _ = problem(200, 12)
    model = yg.Lasso().fit(X, y)
    moved = X * np.geomspace(1e-6, 1e6, 12) + np.geomspace(1e-2, 1e10, 12)
    assert not model.coef_path_[:, 0].any() and model.coef_path_[:, 1].any()
    assert_allclose(yg.Lasso().fit(moved, y).predict(moved), model.predict(X), atol=1e-7)
    assert_allclose(yg.Lasso().fit(scipy.sparse.csr_array(moved), y).predict(moved), model.predict(X), atol=1e-6)
    assert_allclose(yg.Lasso(model.alpha_, standardize=True).fit(X, y).coef_, model.coef_, atol=1e-7)


def test_a_factor_with_many_levels_is_its_dummies():
    random = np.random.default_rng(0)
    codes = random.integers(400, size=300)
    data = pl.DataFrame({"id": [f"{code:03}" for code in codes], "x": random.normal(size=300)})
    y = random.poisson(np.exp(codes % 3 + data["x"].to_numpy() / 2))
    dummies = data.to_dummies("id")
    for model in (yg.ElasticNet(0.01), yg.GLM(family="poisson", alpha=0.01, l1_ratio=0.5)):
        assert_allclose(model.fit(data, y).predict(data), model.fit(dummies, y).predict(dummies), rtol=1e-5, atol=1e-6)


def test_a_slight_penalty_leaves_theta_as_it_is():
    X, scores, _ = problem(300, 6)
    y = np.random.default_rng(0).poisson(np.exp(scores * 1.5))
    plain = yg.GLM(family="negative_binomial").fit(X, y)
    penalised = yg.GLM(family="negative_binomial", alpha=1e-9, l1_ratio=1).fit(X, y)
    assert_allclose([penalised.theta_, *penalised.coef_], [plain.theta_, *plain.coef_], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [yg.Lasso(), yg.GLM(family="poisson", alpha="auto", l1_ratio=1), yg.LogisticRegression(alpha="auto", l1_ratio=1)],
    ids=lambda model: type(model).__name__,
)
def test_the_path_is_saved_and_drawn(model, tmp_path):
    X, scores, _ = problem(150, 6)
    model.fit(X, (scores > 0).astype(int)).save(tmp_path / "model.yanagi")
    loaded = yg.load(tmp_path / "model.yanagi")
    assert np.array_equal(loaded.coef_path_, model.coef_path_) and str(loaded.summary()) == str(model.summary())
    assert "Lasso path" in loaded.plot_path().to_json()


@pytest.mark.parametrize("name", ["glm", "lasso", "elastic_net"])
@pytest.mark.parametrize("has_classes", [False, True])
def test_analyze_takes_them_by_name(name, has_classes):
    X, y, _ = problem(150, 6)
    data = pl.DataFrame(X).with_columns(y=y > 0 if has_classes else y)
    assert yg.analyze(data, "y", model=name).leaderboard["model"][0] == name


@pytest.mark.parametrize(
    ("words", "model"),
    [
        ("LinearRegression", yg.Lasso(0)),
        ("l1_ratio", yg.ElasticNet(l1_ratio=2)),
        ("folds", yg.Lasso(1, folds=3)),
        ("one_standard_error", yg.Lasso(folds=False, one_standard_error=True)),
        ("l1_ratio", yg.LogisticRegression(l1_ratio=1)),
        ("one_standard_error", yg.LogisticRegression(alpha="auto", one_standard_error=True)),
    ],
)
def test_refusals(words, model):
    X, y, _ = problem(30, 6)
    with pytest.raises(yg.YanagiError, match=words):
        model.fit(X, (y > 0).astype(int))
