import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.outliers_influence import OLSInfluence

import yanagi as yg
from tests.contract import messages

FORMULAS = ["y ~ x + np.log(z)", "y ~ g * x", "y ~ g * h + z", "y ~ 0 + g + x", "y ~ g / x + h", "y ~ 0 + x + z"]


def in_our_order(oracle, model):
    names = [name.replace("[T.", "[").replace("np.", "") for name in oracle.params.index]
    return [names.index(term) for term in model.tidy()["term"]]


@pytest.mark.parametrize(("n_rows", "weighted"), [(60, False), (60, True), (9000, True)])
@pytest.mark.parametrize("formula", FORMULAS)
def test_tidy_and_glance_equal_statsmodels(make_table, formula, n_rows, weighted):
    data = make_table(n_rows).with_columns(pl.col("w") / 7).to_pandas()
    model = yg.LinearRegression(formula).fit(data, sample_weight="w" if weighted else None)
    oracle = smf.wls(formula, data, weights=data["w"] if weighted else 1).fit()
    expected = np.column_stack([oracle.params, oracle.bse, oracle.tvalues, oracle.pvalues, oracle.conf_int(0.2)])
    assert_allclose(model.tidy(conf_level=0.8).drop("term"), expected[in_our_order(oracle, model)], 1e-8, 1e-300)
    found = model.glance().row(0, named=True)
    expected = {
        "sigma": oracle.scale**0.5,
        "log_lik": oracle.llf,
        "aic": oracle.aic + 2,
        "bic": oracle.bic + np.log(n_rows),
    }
    expected |= {"deviance": oracle.ssr, "df_residual": oracle.df_resid, "nobs": n_rows}
    if formula != "y ~ 0 + g + x":  # statsmodels finds the hidden intercept, and R does not
        expected |= {"r_squared": oracle.rsquared, "adj_r_squared": oracle.rsquared_adj, "statistic": oracle.fvalue}
        expected |= {"p_value": oracle.f_pvalue, "df": oracle.df_model}
    assert {name: found[name] for name in expected} == pytest.approx(expected, 1e-8)


@pytest.mark.parametrize("n_rows", [80, 15_000])
@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3", "clustered"])
def test_robust_errors_equal_statsmodels(make_table, kind, n_rows, tmp_path):
    data = make_table(n_rows).to_pandas()
    yg.LinearRegression("y ~ g + x", std_errors=kind).fit(data, sample_weight="w", groups="firm").save(tmp_path / "m")
    model = yg.load(tmp_path / "m")
    options = (
        {"cov_type": "cluster", "cov_kwds": {"groups": data["firm"]}} if kind == "clustered" else {"cov_type": kind}
    )
    oracle = smf.wls("y ~ g + x", data, weights=data["w"]).fit(use_t=True, **options)
    assert_allclose(model.covariance(), oracle.cov_params(), 1e-7, 1e-14)
    assert_allclose(model.tidy()["p_value"], oracle.pvalues, 1e-6, 1e-300)
    assert model.glance()["statistic", "p_value"].row(0) == pytest.approx((oracle.fvalue, oracle.f_pvalue), 1e-6)
    reach = np.diff(model.predict_interval(data[:5], kind="confidence"))[:, 0]
    assert_allclose(
        reach / oracle.get_prediction(data[:5]).se_mean, reach[0] / oracle.get_prediction(data[:1]).se_mean[0]
    )


def test_random_designs_equal_statsmodels():
    rng = np.random.default_rng(0)
    for _ in range(20):
        width = rng.integers(1, 30)
        n_rows, scales = width + rng.integers(3, 3000), 10.0 ** rng.integers(-2, 3, width)
        X = rng.normal(size=(n_rows, width)) @ (np.eye(width) + rng.uniform(size=width)) * scales
        y = X @ (rng.normal(size=width) / scales) + rng.normal(size=n_rows)
        oracle = sm.OLS(y, sm.add_constant(X)).fit(method="qr")
        assert_allclose(
            yg.LinearRegression().fit(X, y).tidy()["estimate", "std_error"], np.c_[oracle.params, oracle.bse], 1e-7
        )


def test_intervals_and_influence_equal_statsmodels(table):
    data = table.to_pandas()
    model = yg.LinearRegression("y ~ g * x").fit(data, sample_weight="w")
    oracle = smf.wls("y ~ g * x", data, weights=data["w"]).fit()
    for new, weights in (data, data["w"]), (data.drop(columns="w"), 1):
        expected = oracle.get_prediction(data, weights=weights)
        assert_allclose(model.predict_interval(new), expected.conf_int(obs=True, alpha=0.1))
        assert_allclose(model.predict_interval(new, 0.5, kind="confidence"), expected.conf_int(alpha=0.5))
    influence, found = OLSInfluence(sm.OLS(oracle.model.wendog, oracle.model.wexog).fit()), model.augment(data)
    assert_allclose(found["residual"], oracle.resid)
    assert_allclose(found["leverage"], influence.hat_matrix_diag)
    assert_allclose(found["std_residual"], influence.resid_studentized_internal)
    assert_allclose(found["cooks_distance"], influence.cooks_distance[0])
    with pytest.warns(yg.YanagiWarning, match="need the weights"):
        assert "leverage" not in model.augment(data.drop(columns="w"))


def test_intervals_in_original_units_stay_in_order(table):
    model = yg.LinearRegression("I(1 / z) ~ log(w)").fit(table.with_columns(z=pl.col("z") + 20))
    assert_allclose(model.predict_interval(table, scale="original"), 1 / model.predict_interval(table)[:, ::-1])


def test_anova_equals_statsmodels(table):
    formulas = ["y ~ 1", "y ~ x", "y ~ x * g"]
    found = yg.anova(*(yg.LinearRegression(formula).fit(table) for formula in formulas[::-1]))
    expected = sm.stats.anova_lm(*(smf.ols(formula, table.to_pandas()).fit() for formula in formulas))
    assert found["model"].to_list() == formulas
    assert_allclose(found["df", "explained", "statistic"][1:], expected[["df_diff", "ss_diff", "F"]][1:])
    assert found["p_value"][-1] == pytest.approx(expected["Pr(>F)"].iloc[-1])


@pytest.mark.parametrize(
    ("formula", "rows", "cause"),
    [
        ("y ~ z", slice(150), "not nested"),
        ("y ~ w + h", slice(150), "not nested"),
        ("y ~ x + z", slice(50, None), "different rows"),
        ("w ~ x + z", slice(150), "different outcomes"),
    ],
)
def test_anova_refuses_models_that_do_not_compare(table, formula, rows, cause):
    with pytest.raises(yg.YanagiError, match=cause):
        yg.anova(yg.LinearRegression("y ~ x").fit(table[:150]), yg.LinearRegression(formula).fit(table[rows]))


@pytest.mark.parametrize("n_rows", [60, 9000])
def test_the_later_of_aliased_terms_is_null(make_table, n_rows):
    data = make_table(n_rows).filter((pl.col("g") != "b") | (pl.col("h") != "v")).with_columns(b=2 * pl.col("x"), c=0.1)
    model, said = messages(lambda: yg.LinearRegression("y ~ x + b + c + g * h").fit(data))
    assert model.tidy().filter(pl.col("estimate").is_null())["term"].to_list() == ["b", "c", "g[b]:h[v]"]
    assert len(said) == 1 and "'b', 'c', 'g[b]:h[v]'" in said[0]
    plain = yg.LinearRegression("y ~ x + g + h + I(g == 'c' & h == 'v')").fit(data)
    assert_allclose(model.tidy().drop_nulls().drop("term"), plain.tidy().drop("term"), 1e-8, 1e-300)
    assert_allclose(model.augment(data)["leverage"], plain.augment(data)["leverage"])


def test_incomplete_rows_are_left_out_and_predicted_as_gaps():
    data = pd.DataFrame({"x": [None, 2, 3, 4, 5], "y": [1, 2, 3, 5, None]}, index=[7, 7, 3, 1, 9])
    model, said = messages(lambda: yg.LinearRegression("y ~ x").fit(data))
    assert model.glance()["nobs"][0] == 3 and "fitted 3 rows" in said[-1]
    assert_allclose(model.predict(data), [np.nan, 11 / 6, 20 / 6, 29 / 6, 38 / 6])
    assert model.augment(data).index.tolist() == [7, 7, 3, 1, 9]
    assert np.isnan(model.predict_interval(data)).tolist() == [[True, True]] + [[False, False]] * 4


def test_a_level_without_rows_is_never_the_reference(table):
    data = table.cast({"g": pl.Enum(["none", "c", "a", "b"])})
    model = yg.LinearRegression("y ~ g").fit(data)
    assert model.terms_ == ["g[a]", "g[b]"]
    predictions, said = messages(lambda: model.predict(pl.DataFrame({"g": ["none", "new", "c", None]})))
    assert_allclose(predictions, [np.nan, np.nan, model.intercept_, np.nan])
    assert len(said) == 2 and "'new'" in said[0] and "'none' (1 row)" in said[1]


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::yanagi.YanagiWarning")
@pytest.mark.parametrize("kind", [yg.LinearRegression, yg.Ridge])
def test_degenerate_tables(kind, table):
    assert_allclose(kind(formula="y ~ x + g").fit(table.with_columns(y=4.5)).predict(table), 4.5)
    assert_allclose(kind(formula="y ~ x + z").fit(table[:1]).predict(table), table["y"][0])
    assert_allclose(kind(formula="y ~ 1").fit(table).predict(table), table["y"].mean())
    x = np.arange(1.0, 13)[:, None]
    model = kind().fit(x, 2 * x[:, 0])
    assert_allclose(model.predict([[20]]), 40, 1e-5)
    assert "R² 1.000" in str(model.summary())


@pytest.mark.parametrize("kind", [yg.LinearRegression, yg.Ridge, yg.LogisticRegression])
def test_infinite_and_huge_values_are_named(kind):
    good = pl.DataFrame({"x": [1.0, 2, 3, 4], "y": [0, 1, 0, 1]})
    for value in np.inf, -np.inf, 1.7e308:
        with pytest.raises(yg.YanagiError, match=r"'x'.*row 3"):
            kind(formula="y ~ x").fit(good.with_columns(x=pl.Series([1, None, value, 4], dtype=float)))
    with pytest.raises(yg.YanagiError, match="'x' are too small"):
        kind(formula="y ~ x").fit(good.with_columns(pl.col("x") * 1e-300))
    with pytest.raises(yg.YanagiError, match=r"'x'.*row 2"):
        kind(formula="y ~ x").fit(good).predict({"x": [1, np.inf]})


def test_mistakes_get_a_cause(table):
    ids = pl.DataFrame({"id": np.arange(6000).astype(str), "y": np.arange(6000.0)})
    for model, data, cause in [
        (yg.LinearRegression("y ~ x", std_errors="clustered"), table, "pass groups="),
        (yg.LinearRegression("y ~ x", std_errors="robust"), table, "HC3"),
        (yg.LinearRegression("y ~ 0"), table, "nothing to fit"),
        (yg.LinearRegression("y ~ x"), table.with_columns(x=None), "Every row has a missing value in one of 'x'"),
        (yg.LinearRegression("y ~ id"), ids, "Too many coefficients"),
        (yg.Ridge(-1, formula="y ~ x"), table, "alpha"),
        (yg.Ridge(formula="y ~ x", folds="five"), table, "folds must be"),
    ]:
        with pytest.raises(yg.YanagiError, match=cause):
            model.fit(data)


def test_summary_and_plots_keep_names_as_text(table):
    data = table.rename({"x": "</script><b>\x1b[2J|", "z": "a.b"}).drop("w", "firm")
    model = yg.LinearRegression("y ~ .").fit(data)
    summary = model.summary()
    assert "\x1b" not in str(summary) and "<b>" not in summary.to_html() and r"\<b\>" in summary.to_markdown()
    assert "200 rows" in str(summary) and "g[b]" in str(summary)
    assert model.plot_residuals(data).to_svg().count("<path") > 4 * 200
    assert ">a.b<" in yg.Ridge(formula="y ~ `a.b` + g").fit(data).plot_path().to_svg()


def test_robust_errors_survive_bad_conditioning(table):
    data = table.with_columns(year=pl.col("z") + 2000)
    raw, centred = (
        yg.LinearRegression(f"y ~ poly({x}, 3, raw=TRUE)", std_errors="HC3").fit(data) for x in ("year", "z")
    )
    assert raw.tidy()["estimate", "std_error"].row(-1) == pytest.approx(
        centred.tidy()["estimate", "std_error"].row(-1), 1e-6
    )


def test_a_new_row_may_lack_its_weight(table):
    model = yg.LinearRegression("y ~ x + g").fit(table, sample_weight="w")
    for weights in [None, 2.0], [None, None]:
        new = table[:2].with_columns(w=pl.Series(weights))
        with pytest.warns(yg.YanagiWarning, match="weight is missing"):
            assert_allclose(model.predict_interval(new)[0], model.predict_interval(new.drop("w"))[0])
        assert model.augment(new)["leverage"].fill_nan(None).is_null().to_list() == [w is None for w in weights]


def test_clusters_may_be_summed_a_few_at_a_time(table, monkeypatch):
    model = yg.LinearRegression("y ~ x * g + h", std_errors="clustered")
    expected = model.fit(table, groups="firm").covariance()
    monkeypatch.setattr("yanagi.linear.inference._CELLS_OF_CLUSTERS", 50)
    assert_allclose(model.fit(table, groups="firm").covariance(), expected, atol=1e-14)
