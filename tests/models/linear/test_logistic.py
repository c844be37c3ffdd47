import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn import linear_model
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

import yanagi as yg
from tests.contract import messages


def problem(n_rows, width, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width))
    y = np.argmax(X @ rng.normal(size=(width, n_classes)) / width**0.5 + rng.gumbel(size=(n_rows, n_classes)), axis=1)
    return X * rng.uniform(0.3, 4, width) + 2, y


@pytest.mark.parametrize("terms", ["g + x + z", "0 + g + x"])
@pytest.mark.parametrize("n_rows", [150, 9000])
def test_two_classes_equal_glm(make_table, n_rows, terms):
    data = make_table(n_rows).with_columns(y=(pl.col("y") > 0).cast(int), w=pl.col("w") / 4).to_pandas()
    model = yg.LogisticRegression(f"y ~ {terms}").fit(data, sample_weight="w")
    oracle = smf.glm(f"y ~ {terms}", data, family=sm.families.Binomial(), var_weights=data["w"]).fit(tol=1e-13)
    expected = np.column_stack([oracle.params, oracle.bse, oracle.tvalues, oracle.pvalues, oracle.conf_int()])
    assert_allclose(model.tidy().drop("term"), expected, 1e-5, 1e-300)
    assert_allclose(model.tidy(exponentiate=True)["estimate", "conf_low"], np.exp(expected[:, [0, 4]]), 1e-6)
    assert_allclose(model.predict_proba(data)[:, 1], oracle.fittedvalues)
    assert model.glance()["deviance", "df_residual"].row(0) == pytest.approx((oracle.deviance, oracle.df_resid))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classes_equal_mnlogit(n_classes):
    X, y = problem(400, 4, n_classes)
    model, oracle = yg.LogisticRegression().fit(X, y), sm.MNLogit(y, sm.add_constant(X)).fit(disp=False)
    assert_allclose(model.tidy()["estimate", "std_error"], np.c_[oracle.params.T.ravel(), oracle.bse.T.ravel()], 1e-6)
    assert_allclose(model.predict_proba(X), oracle.predict(), 1e-6)
    found = model.glance()["log_lik", "aic", "bic", "null_deviance"].row(0)
    assert found == pytest.approx((oracle.llf, oracle.aic, oracle.bic, -2 * oracle.llnull))
    test = yg.anova(yg.LogisticRegression("~ 1").fit(X, y), model)
    assert test["statistic", "p_value"].row(1) == pytest.approx((oracle.llr, oracle.llr_pvalue), 1e-4)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(200, 5, 2), (300, 40, 2), (200, 5, 3), (20, 60, 3)])
def test_the_penalty_equals_scikit_learn(shape, intercept):
    X, y = problem(*shape)
    oracle = linear_model.LogisticRegression(C=0.5, tol=1e-12, solver="newton-cholesky", fit_intercept=intercept)
    model = yg.LogisticRegression(alpha=2, standardize=False, fit_intercept=intercept).fit(X, y)
    assert_allclose(model.coef_, oracle.fit(X, y).coef_, atol=1e-6)
    scaled = StandardScaler(with_mean=False).fit_transform(X)
    model.set_params(standardize=True).fit(X, y)
    assert_allclose(model.predict_proba(X), oracle.fit(scaled, y).predict_proba(scaled), atol=1e-6)
    assert "p_value" not in model.tidy()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_chosen_alpha_is_near_the_best(n_classes):
    X, y = problem(3300, 30, n_classes)
    fits = [yg.LogisticRegression(alpha=alpha).fit(X[:300], y[:300]) for alpha in ("auto", 0.1, 3, 10, 30, 100, 1000)]
    automatic, *others = (log_loss(y[300:], fit.predict_proba(X[300:])) for fit in fits)
    assert automatic < 1.02 * min(others)
    assert_allclose(yg.LogisticRegression(alpha=fits[0].alpha_).fit(X[:300], y[:300]).coef_, fits[0].coef_)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separation_names_the_terms_and_still_predicts(n_classes):
    X, y = problem(300, 2, n_classes)
    data = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "rare": (y == 1) & (np.arange(300) < 30), "y": y})
    model, said = messages(lambda: yg.LogisticRegression("y ~ .").fit(data))
    assert len(said) == 1 and "separated by 'rare[True]', so" in said[0]
    assert model.predict_proba(data.filter("rare"))[:, 1].min() > 0.9999
    ordered = data.with_columns(y=pl.col("a").rank().cast(int) * n_classes // 301)
    model, said = messages(lambda: yg.LogisticRegression("y ~ a").fit(ordered))
    assert "separated by 'a'" in said[0] and model.score(ordered) == 1
    assert messages(lambda: yg.LogisticRegression("y ~ a + b").fit(data))[1] == []


def test_the_positive_class_turns_the_coefficients(table):
    data = table.with_columns(y=pl.when(pl.col("y") > 0).then(pl.lit("yes")).otherwise(pl.lit("no")))
    yes, no = (yg.LogisticRegression("y ~ x + g", positive=label).fit(data) for label in (None, "no"))
    assert_allclose(no.tidy()["estimate"], -yes.tidy()["estimate"])
    assert_allclose(no.predict_proba(data), yes.predict_proba(data))
    assert "log odds of 'no'" in str(no.summary())


@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
def test_aliases_gaps_and_unseen_levels(table):
    data = table.with_columns(y=pl.col("y") > 0, b=2 * pl.col("x"), copy="g")
    model = yg.LogisticRegression("y ~ x + b + copy + g + h").fit(data)
    assert_allclose(
        model.tidy().drop_nulls().drop("term"), yg.LogisticRegression("y ~ x + g + h").fit(data).tidy().drop("term")
    )
    new = data[:3].with_columns(x=pl.Series([None, 1.0, 1.0]), h=pl.Series(["u", "new", "u"]))
    assert model.predict(new)[:2].tolist() == [None, None]
    assert np.isfinite(model.set_params(alpha="auto", impute=True).fit(data).predict_proba(new)).all()


def test_many_rows_give_one_model_on_any_number_of_threads():
    X, y = problem(40_000, 12, 3)
    one, three = (yg.LogisticRegression(n_jobs=n).fit(X, y) for n in (1, 3))
    assert one.tidy().equals(three.tidy())
    residuals = np.eye(3)[y] - one.predict_proba(X)
    assert np.abs(X.T @ residuals).max() < 1e-5


def test_a_weak_penalty_settles_a_flat_direction():
    X, y = problem(500, 200, 2)
    X[:, 2:] /= 1e6
    X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    oracle = linear_model.LogisticRegression(C=1e6, tol=1e-13, solver="newton-cholesky").fit(X, y)
    assert_allclose(yg.LogisticRegression(alpha=1e-6, standardize=False).fit(X, y).coef_, oracle.coef_, 1e-4, 1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("distance", [1e9, 1e11])
def test_a_far_row_that_is_certain_changes_nothing(n_classes, distance):
    X, y = problem(2000, 3, n_classes)
    model = yg.LogisticRegression().fit(X, y)
    far = [[distance, 0, 0]]
    joined, said = messages(lambda: yg.LogisticRegression().fit(np.vstack([X, far]), np.append(y, model.predict(far))))
    assert not said
    assert_allclose(joined.tidy()["estimate", "std_error"], model.tidy()["estimate", "std_error"], 1e-5)


@pytest.mark.parametrize(("n_classes", "seed"), [(2, 0), (4, 34), (9, 8), (9, 14), (9, 15), (9, 30)])
def test_very_uneven_weights_reach_the_optimum(n_classes, seed):
    rng = np.random.default_rng(seed)
    X = pl.DataFrame({"a": rng.normal(size=24), "g": rng.integers(10, size=24).astype(str)})
    y, weights = X["a"].to_numpy().argsort().argsort() * n_classes // 24, 10 ** rng.uniform(-6, 6, 24)
    model = yg.LogisticRegression(alpha=1.0).fit(X, y, weights)
    errors = model.predict_proba(X) - (y[:, None] == model.classes_)
    assert_allclose(weights @ errors, 0, atol=1e-3)


@pytest.mark.parametrize("positive", [0, 1])
def test_an_offset_equals_that_of_glm(positive):
    X, y = problem(300, 3, 2)
    known = np.random.default_rng(1).normal(1, 1, 300)
    model = yg.LogisticRegression(positive=positive).fit(X, y, offset=known)
    oracle = sm.GLM(y == positive, sm.add_constant(X), sm.families.Binomial(), offset=known).fit(tol=1e-13)
    assert_allclose(model.tidy()["estimate", "std_error"], np.column_stack([oracle.params, oracle.bse]), 1e-6)
    assert_allclose(model.glance()["deviance", "null_deviance"].row(0), [oracle.deviance, oracle.null_deviance], 1e-6)
    assert_allclose(model.predict_proba(X, offset=known)[:, positive], oracle.fittedvalues, 1e-6)
    assert_allclose(special.expit(model.decision_function(X, offset=known)), model.predict_proba(X, offset=known)[:, 1])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("settings", [{}, {"alpha": 2}, {"alpha": "auto"}, {"alpha": 2, "l1_ratio": 0.5}])
def test_with_an_offset_the_expected_classes_add_up_to_the_actual(n_classes, kind, settings):
    X, y = problem(200, 3, n_classes)
    known = np.random.default_rng(1).normal(1, 1, (200, 3) if n_classes == 3 else 200)
    model = yg.LogisticRegression(**settings).fit(kind(X), y, offset=known)
    probabilities = model.predict_proba(X, offset=known)
    assert_allclose(probabilities.sum(axis=0), np.bincount(y), 1e-4)
    assert_allclose(model.glance()["deviance"], 400 * log_loss(y, probabilities), 1e-6)
