"""Generalised linear models against statsmodels."""

import numpy as np
import polars as pl
import pytest
import scipy
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import yanagi as yg
from tests.contract import messages

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")

FAMILIES = sm.families
LINKS = {
    "identity": FAMILIES.links.Identity,
    "log": FAMILIES.links.Log,
    "logit": FAMILIES.links.Logit,
    "probit": FAMILIES.links.Probit,
    "cloglog": FAMILIES.links.CLogLog,
    "inverse": FAMILIES.links.InversePower,
    "sqrt": FAMILIES.links.Sqrt,
}
CASES = [
    ("gaussian", "identity", "amount", FAMILIES.Gaussian, {}),
    ("gaussian", "log", "amount", FAMILIES.Gaussian, {}),
    ("binomial", "logit", "event", FAMILIES.Binomial, {}),
    ("binomial", "logit", "share", FAMILIES.Binomial, {}),
    ("binomial", "probit", "event", FAMILIES.Binomial, {}),
    ("binomial", "cloglog", "share", FAMILIES.Binomial, {}),
    ("poisson", "log", "claims", FAMILIES.Poisson, {}),
    ("poisson", "sqrt", "claims", FAMILIES.Poisson, {}),
    ("poisson", "identity", "claims", FAMILIES.Poisson, {}),
    ("negative_binomial", "log", "claims", lambda link: FAMILIES.NegativeBinomial(link, 1 / 2), {"theta": 2}),
    ("gamma", "log", "amount", FAMILIES.Gamma, {}),
    ("gamma", "inverse", "amount", FAMILIES.Gamma, {}),
    ("tweedie", "log", "cost", lambda link: FAMILIES.Tweedie(link, 1.3), {"tweedie_power": 1.3}),
]


def policies(n_rows=400, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, n_rows)
    region = random.integers(3, size=n_rows)
    years = random.uniform(0.9, 1.1, n_rows)
    mean = years * np.exp(0.4 * x + 0.2 * region)
    trials = random.integers(1, 9, n_rows)
    claims = random.poisson(mean * random.gamma(2, 1 / 2, n_rows))
    columns = {
        "x": x,
        "region": np.array(["a", "b", "c"])[region],
        "years": years,
        "known": np.log(years),
        "trials": trials,
        "firm": random.integers(25, size=n_rows),
        "claims": claims,
        "amount": random.gamma(5, mean / 5),
        "cost": claims * random.gamma(3, 1, n_rows),
        "event": (random.random(n_rows) < mean / (1 + mean)).astype(int),
        "share": random.binomial(trials, mean / (1 + mean)) / trials,
    }
    return pl.DataFrame(columns)


DATA = policies()
FRAME = DATA.to_pandas()


def theirs(formula, family, frame=FRAME, **options):
    """To full precision, which its own test of convergence stops short of."""
    fitting = {name: options.pop(name) for name in ("cov_type", "cov_kwds", "scale") if name in options}
    return smf.glm(formula, frame, family=family, **options).fit(tol=0, maxiter=30, **fitting)


def close(actual, expected):
    assert_allclose(np.asarray(actual, float), expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("family", "link", "outcome", "peer", "settings"), CASES)
def test_it_agrees_with_statsmodels(family, link, outcome, peer, settings, is_weighted):
    formula = f"{outcome} ~ region + x"
    roles = {"sample_weight": "trials", "offset": "known"} if is_weighted else {}
    options = {"var_weights": FRAME["trials"], "offset": FRAME["known"]} if is_weighted else {}
    model = yg.GLM(formula, family, link, **settings).fit(DATA, **roles)
    fit = theirs(formula, peer(LINKS[link]()), **options)
    tidy = model.tidy()
    facts = model.glance().row(0, named=True)
    close(tidy["estimate"], fit.params)
    close(tidy["std_error"], fit.bse)
    close(model.predict(DATA), fit.fittedvalues)
    close([facts["deviance"], facts["dispersion"], facts["pearson_chi2"]], [fit.deviance, fit.scale, fit.pearson_chi2])
    close(facts["null_deviance"], theirs(f"{outcome} ~ 1", peer(LINKS[link]()), **options).deviance)
    has_dispersion = family in ("gaussian", "gamma", "tweedie")
    close(tidy["p_value"], 2 * scipy.stats.t.sf(np.abs(fit.tvalues), fit.df_resid) if has_dispersion else fit.pvalues)
    if family in ("poisson", "negative_binomial") or outcome == "event":
        close([facts["log_lik"], facts["aic"]], [fit.llf, fit.aic])
    added = model.augment(DATA)
    influence = fit.get_influence(observed=False)
    close(added["deviance_residual"], fit.resid_deviance)
    close(added["pearson_residual"], fit.resid_pearson)
    close(added["leverage"], influence.hat_matrix_diag)
    close(added["cooks_distance"], influence.cooks_distance[0])


def test_likelihoods_are_those_of_r():
    def log_lik(outcome, family):
        model = yg.GLM(f"{outcome} ~ x", family).fit(DATA, sample_weight="trials")
        return model.glance().row(0, named=True), model.predict(DATA)

    trials = FRAME["trials"]
    facts, means = log_lik("share", "binomial")
    close(facts["log_lik"], scipy.stats.binom.logpmf(np.round(FRAME["share"] * trials), trials, means).sum())
    facts, means = log_lik("amount", "gamma")
    dispersion = facts["deviance"] / trials.sum()
    densities = scipy.stats.gamma.logpdf(FRAME["amount"], 1 / dispersion, scale=means * dispersion)
    close(facts["aic"], 6 - 2 * trials @ densities)
    linear = yg.LinearRegression("amount ~ x").fit(DATA, sample_weight="trials")
    close(log_lik("amount", "gaussian")[0]["aic"], linear.glance()["aic"])
    assert log_lik("cost", "tweedie")[0]["aic"] is None


def test_theta_is_that_of_highest_likelihood():
    model = yg.GLM("claims ~ region + x + offset(log(years))", "negative_binomial").fit(DATA)
    peer = smf.negativebinomial("claims ~ region + x", FRAME, exposure=FRAME["years"])
    fit = peer.fit(peer.fit(disp=False).params, method="newton", tol=1e-12, disp=False)
    close([*model.tidy()["estimate"], 1 / model.theta_], fit.params)
    close(model.glance()["aic"], fit.aic)
    _, said = messages(lambda: yg.GLM("event ~ x", "negative_binomial").fit(DATA))
    assert len(said) == 1 and "family='poisson'" in said[0]


def test_quasi_poisson_scales_the_errors():
    model = yg.GLM("claims ~ region + x", "quasipoisson").fit(DATA)
    close(model.tidy()["std_error"], theirs("claims ~ region + x", FAMILIES.Poisson(), scale="X2").bse)
    assert "quasipoisson" in str(yg.GLM("claims ~ x", "poisson").fit(DATA).summary())


@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3", "clustered"])
def test_robust_errors(kind):
    def sandwich(fit):
        scores = fit.model.score_obs(fit.params.to_numpy())
        spare = 1 - fit.get_influence().hat_matrix_diag[:, None]
        scores = {
            "HC0": scores,
            "HC1": scores * np.sqrt(400 / 396),
            "HC2": scores / np.sqrt(spare),
            "HC3": scores / spare,
            "clustered": np.array([scores[FRAME["firm"] == k].sum(axis=0) for k in range(25)]) * np.sqrt(25 / 24),
        }[kind]
        return np.linalg.norm(scores @ fit.cov_params().to_numpy(), axis=0)

    groups = {"groups": "firm"} if kind == "clustered" else {}
    model = yg.GLM("claims ~ region + x", "poisson", std_errors=kind).fit(DATA, **groups)
    close(model.tidy()["std_error"], sandwich(theirs("claims ~ region + x", FAMILIES.Poisson())))
    close(np.sqrt(np.diag(model.covariance())), model.tidy()["std_error"])
    expected = sandwich(theirs("event ~ region + x", FAMILIES.Binomial()))
    logistic = yg.LogisticRegression("event ~ region + x", std_errors=kind).fit(DATA, **groups)
    close(logistic.tidy()["std_error"], expected)
    assert model.error_kind_ == logistic.error_kind_ == kind


def test_robust_errors_of_many_classes():
    model = yg.LogisticRegression("region ~ x + amount", std_errors="HC0").fit(DATA)
    fit = sm.MNLogit(FRAME["region"], sm.add_constant(FRAME[["x", "amount"]])).fit(disp=False, cov_type="HC0")
    close(model.tidy()["std_error"], fit.bse.to_numpy().T.ravel())
    with pytest.raises(yg.YanagiError, match="two classes"):
        model.set_params(std_errors="HC3").fit(DATA)


def test_class_weights_are_row_weights_with_robust_errors():
    weights = np.where(DATA["event"] == 1, 5.0, 1.0)
    model = yg.LogisticRegression("event ~ x", class_weight={1: 5}).fit(DATA)
    twin = yg.LogisticRegression("event ~ x", std_errors="HC0").fit(DATA, sample_weight=weights)
    close(model.tidy().drop("term"), twin.tidy().drop("term"))
    close(yg.LogisticRegression("event ~ 1", class_weight="balanced").fit(DATA).predict_proba(DATA), 0.5)


def test_an_aliased_term_is_null_and_changes_nothing():
    model, said = messages(lambda: yg.GLM("claims ~ x + I(2 * x) + years", "poisson").fit(DATA))
    fit = theirs("claims ~ x + years", FAMILIES.Poisson())
    assert len(said) == 1 and "I(2 * x)" in said[0] and model.tidy()["std_error"][2] is None
    close(model.tidy().drop_nulls()["estimate", "std_error"], np.column_stack([fit.params, fit.bse]))
    close(model.augment(DATA)["leverage"], fit.get_influence().hat_matrix_diag)


@pytest.mark.parametrize(("family", "outcome"), [("poisson", "claims"), ("tweedie", "cost"), ("binomial", "share")])
@pytest.mark.parametrize("level", ["a", "c"])
def test_a_level_of_only_zeros_warns_and_spares_the_rest(family, outcome, level):
    data = DATA.with_columns(pl.when(region=level).then(0).otherwise(outcome).alias(outcome))
    model, said = messages(lambda: yg.GLM(f"{outcome} ~ region + x", family).fit(data))
    assert len(said) == 1 and "region[c]" in said[0] and "without bound" in said[0]
    others = data.filter(pl.col("region") != level)
    close(model.predict(others), yg.GLM(f"{outcome} ~ region + x", family).fit(others).predict(others))


def test_rate_ratios_and_confidence_intervals():
    model = yg.GLM("claims ~ region + x + offset(log(years))", "poisson").fit(DATA)
    fit = theirs("claims ~ region + x", FAMILIES.Poisson(), exposure=FRAME["years"])
    close(model.tidy(0.9, exponentiate=True)["conf_low", "conf_high"], np.exp(fit.conf_int(0.1)))
    expected = fit.get_prediction(FRAME, exposure=FRAME["years"]).conf_int(alpha=0.1)
    close(model.predict_interval(DATA, kind="confidence"), expected)
    close(model.predict(DATA.drop("years"), offset=0) * FRAME["years"], fit.fittedvalues)


def test_prediction_intervals_cover_new_rows():
    model = yg.GLM("amount ~ region + x + offset(known)", "gamma").fit(policies(2000))
    new = policies(4000, seed=1)
    low, high = model.predict_interval(new, 0.8).T
    assert low.min() >= 0 and abs(new["amount"].is_between(pl.Series(low), pl.Series(high)).mean() - 0.8) < 0.04


def test_anova():
    def tested(outcome, family):
        models = [yg.GLM(f"{outcome} ~ {terms}", family).fit(DATA) for terms in ("x + region", "x")]
        return yg.anova(*models).row(1, named=True), models

    large, small = (theirs(f"claims ~ {terms}", FAMILIES.Poisson()) for terms in ("x + region", "x"))
    close(tested("claims", "poisson")[0]["p_value"], scipy.stats.chi2.sf(small.deviance - large.deviance, 2))
    statistic = (small.deviance - large.deviance) / 2 / (large.pearson_chi2 / large.df_resid)
    close(tested("claims", "quasipoisson")[0]["p_value"], scipy.stats.f.sf(statistic, 2, large.df_resid))
    row, (large, small) = tested("claims", "negative_binomial")
    close(row["statistic"], 2 * (large.glance()["log_lik"] - small.glance()["log_lik"]))
    with pytest.raises(yg.YanagiError, match="family or link"):
        yg.anova(large, yg.GLM("claims ~ x", "poisson").fit(DATA))


def test_a_model_for_each_group():
    model = yg.GLM("claims ~ x + offset(known)", "poisson")
    fits = yg.fit_many(model, DATA, by="region", sample_weight="trials")
    rows = DATA.filter(region="b")
    alone = model.fit(rows, sample_weight="trials")
    close(fits.tidy().filter(region="b")["std_error"], alone.tidy()["std_error"])
    close(fits.augment().filter(region="b")["leverage"], alone.augment(rows)["leverage"])


@pytest.mark.parametrize(("family", "outcome"), [("poisson", "claims"), ("binomial", "event")])
def test_shap_values_add_up(family, outcome):
    model = yg.GLM(f"{outcome} ~ region + x + offset(log(years))", family).fit(DATA)
    shap = yg.shap_values(model, DATA[:20])
    total = shap.values.sum(axis=1) + shap.base_value
    close(np.exp(total) if family == "poisson" else total, model.predict(DATA[:20]))


@pytest.mark.parametrize(("family", "link", "outcome", "_", "settings"), CASES[5::2])
def test_a_saved_model_says_the_same(family, link, outcome, _, settings, tmp_path):
    model = yg.GLM(f"{outcome} ~ region + x + offset(known)", family, link, **settings).fit(DATA, groups="firm")
    model.save(tmp_path / "model.yanagi")
    loaded = yg.load(tmp_path / "model.yanagi")
    assert str(loaded.summary()) == str(model.summary()) and loaded.augment(DATA).equals(model.augment(DATA))


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("link", ["log", "inverse", "identity"])
def test_the_units_of_the_outcome_play_no_part(unit, link):
    model = yg.GLM("amount ~ region + x", "gamma", link)
    expected = model.fit(DATA).tidy()["statistic"][1:]
    close(model.fit(DATA.with_columns(pl.col("amount") * unit)).tidy()["statistic"][1:], expected)


@pytest.mark.parametrize(
    "model", [yg.GLM("claims ~ x", "poisson"), yg.Lasso(formula="claims ~ x")], ids=["GLM", "Lasso"]
)
def test_a_dask_frame_is_refused_by_name(model):
    frame = pytest.importorskip("dask.dataframe").from_pandas(FRAME, npartitions=2)
    with pytest.raises(yg.YanagiError, match=f"{type(model).__name__} cannot fit a Dask DataFrame"):
        model.fit(frame)


@pytest.mark.parametrize(
    ("words", "formula", "settings"),
    [
        ("family must", "claims ~ x", {"family": "Poisson"}),
        ("link must", "claims ~ x", {"family": "poisson", "link": "logit"}),
        ("0 or more", "x ~ years", {"family": "poisson"}),
        ("tweedie", "cost ~ x", {"family": "gamma"}),
        ("trials", "claims ~ x", {"family": "binomial"}),
        ("every row", "I(0 * claims) ~ x", {"family": "poisson"}),
        ("theta", "claims ~ x", {"family": "poisson", "theta": 1}),
        ("l1_ratio", "claims ~ x", {"l1_ratio": 1}),
        ("std_errors", "claims ~ x", {"alpha": 1, "std_errors": "HC1"}),
        ("one_standard_error", "claims ~ x", {"alpha": 1, "one_standard_error": True}),
    ],
)
def test_refusals(words, formula, settings):
    with pytest.raises(yg.YanagiError, match=words):
        yg.GLM(formula, **settings).fit(DATA)


@pytest.mark.parametrize(("order", "event"), [(None, "won't"), (["won't", "pays"], "pays")])
def test_of_two_labels_the_last_is_the_event(order, event, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    labels = pl.Series(np.where(x + rng.normal(size=200) > 0, "won't", "pays"))
    table = pl.DataFrame({"x": x, "the y": labels.cast(pl.Enum(order)) if order else labels})
    numbers = table.with_columns((labels == event).cast(float).alias("the y"))
    model, twin = (yg.GLM("`the y` ~ x", "binomial").fit(rows) for rows in (table, numbers))
    model.save(tmp_path / "glm.yanagi")
    assert yg.load(tmp_path / "glm.yanagi").score(table) == pytest.approx(twin.score(numbers))
    assert yg.GLM(family="binomial").fit(table[["x"]], table["the y"]).coef_ == pytest.approx(twin.coef_)
    found, expected = (yg.cross_validate(model, rows, folds=3).out_of_fold for rows in (table, numbers))
    assert found == pytest.approx(expected)
    assert len(yg.compare({"glm": model, "line": yg.LinearRegression("`the y` ~ x")}, numbers, folds=3).table) >= 2
    with pytest.raises(yg.YanagiError, match="two labels"):
        model.fit({"x": [1, 2, 3], "the y": ["a", "b", "c"]})
