"""An offset reaches every step from the fit to the explanation, and is never left out in silence."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

import yanagi as yg

rng = np.random.default_rng(0)
N_ROWS = 300
POLICIES = pl.DataFrame(
    {
        "age": rng.integers(18, 60, N_ROWS),
        "region": rng.choice(["north", "south"], N_ROWS),
        "years": rng.uniform(0.1, 5, N_ROWS),
    }
)
POLICIES = POLICIES.with_columns(claims=rng.poisson(POLICIES["years"] * 40 / POLICIES["age"]))
LOG_YEARS = np.log(POLICIES["years"].to_numpy())
LOGGED = POLICIES.drop("years").with_columns(known=LOG_YEARS)
BARE = POLICIES.drop("years")
FORMULA = "claims ~ . + offset(log(years))"


def counts(formula=None, **settings):
    return yg.BoostingRegressor(formula, **{"loss": "poisson", "n_estimators": 8, "max_depth": 2, **settings})


@pytest.fixture(scope="module")
def model():
    return counts(FORMULA).fit(POLICIES)


def test_a_formula_a_column_and_an_array_give_one_model(model):
    expected = model.predict(POLICIES)
    named = counts().fit(LOGGED.to_pandas(), "claims", offset="known")
    given = counts().fit(BARE, "claims", offset=LOG_YEARS)
    assert_array_equal(named.predict(LOGGED), expected)
    assert_array_equal(given.predict(BARE, offset=LOG_YEARS), expected)
    assert_allclose(model.predict(BARE, offset=0) * POLICIES["years"], expected)
    assert named.feature_names_in_.tolist() == model.feature_names_in_.tolist() == ["age", "region"]
    assert_array_equal(named.feature_importances_, given.feature_importances_)
    assert given.score(BARE, offset=LOG_YEARS) == model.score(POLICIES)
    assert yg.evaluate(given, BARE, offset=LOG_YEARS).equals(yg.evaluate(model, POLICIES))
    assert_array_equal(given.augment(BARE, offset=LOG_YEARS)["fitted"], expected)


def test_it_equals_xgboost_with_a_base_margin():
    xgboost = pytest.importorskip("xgboost")
    X = POLICIES.select("age").to_numpy()
    y = POLICIES["claims"].to_numpy()
    ours = counts(loss="squared_error").fit(X, y, offset=LOG_YEARS)
    margin = LOG_YEARS + np.mean(y - LOG_YEARS)
    theirs = xgboost.XGBRegressor(n_estimators=8, max_depth=2, learning_rate=0.1, n_jobs=1).fit(
        X, y, base_margin=margin
    )
    assert_allclose(ours.predict(X, offset=LOG_YEARS), theirs.predict(X, base_margin=margin), atol=1e-4)


def test_the_offset_is_never_left_out(model, tmp_path):
    counts().fit(BARE, "claims", offset=LOG_YEARS).save(tmp_path / "given.yanagi")
    given = yg.load(tmp_path / "given.yanagi")
    for use in (given.predict, given.score, given.augment, given.calibrate, lambda data: yg.shap_values(given, data)):
        with pytest.raises(yg.YanagiError, match="an array as its offset"):
            use(BARE)
    with pytest.raises(yg.YanagiError, match="years"):
        model.predict(BARE)
    with pytest.raises(yg.YanagiError, match="offset_val"):
        counts().fit(BARE, "claims", offset=LOG_YEARS, X_val=BARE)
    with pytest.raises(yg.YanagiError, match="fitted without an offset"):
        counts().fit(BARE, "claims").predict(BARE, offset=LOG_YEARS)
    with pytest.warns(yg.YanagiWarning, match="offset is missing"):
        assert np.isnan(model.predict({"age": [30], "region": ["north"], "years": [None]})).all()
    model.save(tmp_path / "model.yanagi")
    assert_array_equal(yg.load(tmp_path / "model.yanagi").predict(POLICIES), model.predict(POLICIES))


@pytest.mark.parametrize(
    ("formula", "offset", "message"),
    [
        (FORMULA, LOG_YEARS, "given twice"),
        ("claims ~ age * offset(years)", None, "stands alone"),
        ("claims ~ age + offset(region)", None, "must be numbers"),
        ("claims ~ age + offset(claims)", None, "is the outcome"),
        ("claims ~ age", np.where(np.arange(N_ROWS) == 4, -np.inf, 0), "row 5"),
        ("claims ~ age", np.zeros((N_ROWS, 2)), "one number a row"),
    ],
)
def test_an_unusable_offset_is_refused(formula, offset, message):
    with pytest.raises(yg.YanagiError, match=message):
        counts(formula).fit(POLICIES, offset=offset)


def test_classes_take_log_odds():
    table = LOGGED.with_columns(claims=pl.when(pl.col("claims") > 2).then(pl.lit("many")).otherwise(pl.lit("few")))
    idle = {"n_estimators": 1, "learning_rate": 1e-12}
    for positive, column in (("many", 1), ("few", 0)):
        model = yg.BoostingClassifier(positive=positive, **idle).fit(table, "claims", offset="known")
        without = model.predict_proba(table, offset=0)[:, column]
        expected = expit(np.log(without / (1 - without)) + LOG_YEARS)
        assert_allclose(model.predict_proba(table)[:, column], expected)
        assert_allclose(expected.mean(), (table["claims"] == positive).mean(), rtol=1e-5)
        workflow = yg.Workflow(yg.Recipe(), model).fit(table, "claims", offset="known")
        assert_allclose(workflow.predict_proba(table)[:, column], expected)
        assert_array_equal(workflow.predict(table), model.predict(table))
    by_class = rng.normal(size=(N_ROWS, 3))
    model = yg.BoostingClassifier(**idle).fit(BARE, np.arange(N_ROWS) % 3, offset=by_class)
    expected = softmax(np.log(model.predict_proba(BARE, offset=0)) + by_class, axis=1)
    assert_allclose(model.predict_proba(BARE, offset=by_class), expected)


def test_validation_rows_have_their_own_offset():
    model = counts(FORMULA, early_stopping=False).fit(POLICIES[:200], X_val=POLICIES[200:])
    given = counts(early_stopping=False).fit(
        BARE[:200], "claims", offset=LOG_YEARS[:200], X_val=BARE[200:], offset_val=LOG_YEARS[200:]
    )
    assert_array_equal(model.validation_loss_, given.validation_loss_)
    for workflow in (
        yg.Workflow(yg.Recipe(FORMULA), counts(early_stopping=False)),
        yg.Workflow(yg.Recipe("claims ~ ."), counts(FORMULA, early_stopping=False)),
    ):
        workflow.fit(POLICIES[:200], X_val=POLICIES[200:])
        assert_array_equal(workflow.model_.validation_loss_, model.validation_loss_)
        assert_array_equal(workflow.predict(POLICIES), model.predict(POLICIES))
        assert_allclose(yg.shap_values(workflow, POLICIES[:5]).values, yg.shap_values(model, POLICIES[:5]).values)


def test_resampling_scores_with_the_offset():
    pairs = [(np.arange(200), np.arange(200, 300)), (np.arange(100, 300), np.arange(100))]
    expected = [
        yg.evaluate(counts(FORMULA).fit(POLICIES[fit]), POLICIES[held], metrics="rmse")["estimate"].item()
        for fit, held in pairs
    ]
    options = {"folds": pairs, "metrics": "rmse"}
    assert_allclose(yg.cross_validate(counts(FORMULA), POLICIES, **options).scores[:, 0], expected)
    assert_allclose(yg.cross_validate(counts(), LOGGED, "claims", offset="known", **options).scores[:, 0], expected)
    search = yg.tune(counts(), BARE, "claims", offset=LOG_YEARS, grid={"n_estimators": [1, 8]}, **options)
    assert_allclose(search[max(search.results)].scores[:, 0], expected)
    assert search.fit_best().factors_.has_offset


def test_intervals_follow_the_offset():
    model = counts(FORMULA, n_estimators="auto").fit(POLICIES)
    low, high = model.predict_interval(POLICIES, 0.8).T
    assert 0.7 < np.mean((low <= POLICIES["claims"].to_numpy()) & (POLICIES["claims"].to_numpy() <= high)) < 0.97
    assert_array_equal(model.predict_interval(BARE, 0.8, offset=LOG_YEARS)[:, 1], high)


@pytest.mark.parametrize("is_blend", [False, True])
def test_explanations_equal_those_of_the_bare_function(model, is_blend):
    if is_blend:
        model = yg.Blend({"deep": counts(), "flat": counts(max_depth=1)}, formula=FORMULA).fit(POLICIES)
    rows = POLICIES.drop("claims")[:20]
    for name in ("age", "years"):
        found = yg.partial_dependence(model, rows, name).table
        expected = yg.partial_dependence(model.predict, rows, name).table
        assert_allclose(found[found.columns[-1]], expected[expected.columns[-1]])
    found = yg.permutation_importance(model, POLICIES[:50], "claims").table
    expected = yg.permutation_importance(model.predict, POLICIES[:50], "claims").table
    assert_allclose(found["importance"], expected["importance"])
    shap = yg.shap_values(model, rows)
    totals = shap.base_value + shap.values.sum(axis=1)
    assert_allclose(totals if is_blend else np.exp(totals), model.predict(rows))
