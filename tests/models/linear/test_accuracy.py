"""Certified and published results, and hard numbers."""

import functools
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import yanagi as yg
from examples.ridge_simulation import simulate
from yanagi.arrays.columns import Columns
from yanagi.arrays.model_matrix import Matrix
from yanagi.arrays.model_matrix_kernels import add_dense_products, add_sparse_products, read_shifted
from yanagi.core.notices import collected
from yanagi.linear.exact_sums import add_exact_gradient
from yanagi.linear.group_kernels import factor_groups, sort_by_group
from yanagi.linear.least_squares import solve
from yanagi.linear.qr import QRFactor, qr_factor
from yanagi.linear.spectrum import spectrum_of

NIST = Path(__file__).parents[3] / ".." / "shared" / "data" / "nist"
SETS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{k}" for k in range(1, 6))]


@pytest.mark.skipif(not NIST.exists(), reason="the NIST sets are in ../shared")
@pytest.mark.parametrize("copies", [1, 1000])
@pytest.mark.parametrize("name", SETS)
def test_nist_digits(name, copies):
    certified = json.loads((NIST / "certified.json").read_text())[name]
    terms = [f"I({term})" if "^" in term else term for term in certified["terms"]]
    formula = "y ~ " + " + ".join(terms if certified["intercept"] else ["0", *terms])
    model = yg.LinearRegression(formula).fit(pl.concat([yg.read_table(NIST / f"{name}.csv")] * copies))
    error = np.abs(model.tidy()["estimate"].to_numpy() / np.array(certified["coefficients"], float) - 1).max()
    assert error <= 10.0 ** -max(7 if name == "Filip" else 9, certified["digits_from_statsmodels_qr"] - 1)
    if copies == 1:
        assert_allclose(model.tidy()["std_error"], np.array(certified["standard_errors"], float), 1e-6, 1e-13)
        found = model.glance().row(0, named=True)
        assert found["r_squared"] == pytest.approx(float(certified["r_squared"]), 1e-7)
        assert found["sigma"] == pytest.approx(float(certified["residual_sd"]), 1e-7, 1e-13)
        assert found["r_squared_kind"] == ("centred" if certified["intercept"] else "uncentred")


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("clarity", (-0.62245675, 0.04317858, 0.05096164, -75907.3033, 151832.6066)),
        ("clarity + carat", (2.08084271, 0.00362633, 0.86642922, -23023.5498, 46067.0996)),
        ("clarity + log(carat)", (1.80642360, 0.00151390, 0.96536325, 13378.3009, -26736.6019)),
    ],
)
def test_diamonds(terms, expected):
    model = yg.LinearRegression(f"log(price) ~ {terms}").fit(yg.datasets.diamonds())
    assert model.terms_[:7] == [f"clarity[{level}]" for level in ("SI2", "SI1", "VS2", "VS1", "VVS2", "VVS1", "IF")]
    found = model.tidy().select("estimate", "std_error").row(-1) + model.glance()[
        "adj_r_squared", "log_lik", "aic"
    ].row(0)
    assert_allclose(found, expected, 5e-9, 1e-8)


def test_diamond_slopes_by_clarity():
    fits = yg.fit_many(yg.LinearRegression("log(price) ~ log(carat)"), yg.datasets.diamonds(), by="clarity")
    expected = [1.528106, 1.786901, 1.816320, 1.778292, 1.828413, 1.849771, 1.830061, 1.865222]
    assert_allclose(fits.tidy().filter(term="log(carat)")["estimate"], expected, atol=1e-6)


def test_ridge_simulation():
    truth, estimates = simulate(120)
    assert np.mean((estimates["OLS"] - truth) ** 2) == pytest.approx(0.49, rel=0.25)
    assert np.mean((estimates["ridge"] - truth) ** 2) == pytest.approx(0.083, rel=0.15)
    assert np.mean((estimates["ridge"].mean(axis=0) - truth) ** 2) == pytest.approx(0.022, rel=0.25)


def test_origin_and_units_do_not_matter(table):
    times = pl.DataFrame({"t": 1.7e12 + 1000 * np.arange(5), "y": [1, 3, 5, 7, 9]})
    for model in yg.LinearRegression("y ~ t"), yg.Ridge(1e-12, formula="y ~ t"):
        assert model.fit(times).coef_[0] == pytest.approx(0.002, 1e-11)
    moved = table.with_columns(x=pl.col("x") * 1e-8, z=pl.col("z") * 1e9 + 1e13)
    for model in yg.LinearRegression("y ~ x + z + g"), yg.LogisticRegression("I(y > 0) ~ x + z + g"):
        assert_allclose(model.fit(moved).tidy()["p_value"][1:], model.fit(table).tidy()["p_value"][1:], 1e-7)


@pytest.mark.parametrize("n_rows", [30, 30_000])
def test_rank_is_judged_near_rounding_error(make_table, n_rows):
    data = make_table(n_rows).with_columns(kelvin=pl.col("x") / 1000 + 273.15, nearly=pl.col("x") + pl.col("z") * 1e-9)
    with pytest.warns(yg.YanagiWarning, match="'kelvin' cannot"):
        model = yg.LinearRegression("y ~ x + kelvin + nearly").fit(data)
    assert_allclose(model.predict(data), yg.LinearRegression("y ~ x + z").fit(data).predict(data), atol=1e-4)


def test_qr_factors_of_uneven_blocks_merge():
    rng = np.random.default_rng(0)
    rows, weights = rng.normal([1e9, 0, 5, 0, 0, 0], size=(9000, 6)), rng.uniform(0.1, 2, 9000)
    matrix, blocks = (
        Matrix.of(Columns(rows)),
        [slice(0, 0), slice(0, 2), slice(2, 8000), slice(9000, None), slice(8000, None)],
    )
    merged = functools.reduce(QRFactor.merge, (qr_factor(matrix.take(block), weights[block]) for block in blocks))
    whole = qr_factor(matrix, weights)
    assert merged.n_rows == 9000
    for intercept in True, False:
        assert_allclose(solve(merged, intercept).coefficients, solve(whole, intercept).coefficients, 1e-9)
        paths = (spectrum_of(each, intercept, True).coefficients(np.array([50.0])) for each in (merged, whole))
        assert_allclose(*paths, 1e-8)


def test_the_number_of_threads_changes_nothing(make_table):
    data = make_table(60_000)
    for kind in yg.LinearRegression, yg.Ridge:
        one, three = (kind(formula="y ~ x * g + z", n_jobs=n).fit(data).tidy() for n in (1, 3))
        assert one.equals(three)


def test_each_kernel_is_compiled_once(table):
    model = yg.LinearRegression("y ~ x * g + firm")
    for data in table, table.to_pandas(), table.cast({"x": pl.Float32}), table[:1]:
        with collected():
            model.fit(data, sample_weight="w").augment(data)
            yg.fit_many(model, data, by="h").augment()
    yg.LogisticRegression().fit(np.asfortranarray(table["x", "z"]), table["g"]).predict([[1, 2]])
    kernels = read_shifted, add_dense_products, add_sparse_products, add_exact_gradient, factor_groups, sort_by_group
    assert [len(kernel.signatures) for kernel in kernels] == [1] * len(kernels)


def test_exact_aliases_need_no_qr(make_table, monkeypatch):
    data = make_table(9000).with_columns(region=pl.col("firm") // 4, total=pl.col("x") / 3 + pl.col("z"))
    expected = yg.LinearRegression("y ~ x + z + factor(firm) + g").fit(data, sample_weight="w")
    monkeypatch.setattr("yanagi.linear.qr.upper_factor", None)
    with pytest.warns(yg.YanagiWarning, match="5 terms"):
        model = yg.LinearRegression("y ~ 0 + x + z + total + factor(firm) + factor(region) + g").fit(
            data, sample_weight="w"
        )
    assert_allclose(model.predict_interval(data), expected.predict_interval(data), 1e-9)


def test_a_near_alias_is_not_rounded_to_an_exact_one(make_table):
    data = make_table(30_000).with_columns(nearly=pl.col("x") + pl.col("z") * 1e-9)
    for terms in "x + nearly", "x + nearly + z":
        with collected():
            assert yg.LinearRegression(f"y ~ {terms}").fit(data).tidy()["estimate"][:3].null_count() == 0


@pytest.mark.parametrize("gap", [1e-3, 1e-7])
def test_near_aliases_among_many_levels_equal_qr(make_table, monkeypatch, gap):
    data = make_table(9000).with_columns(nearly=pl.col("x") + pl.col("z") * gap, twice=2 * pl.col("x"))
    model = yg.LinearRegression("y ~ x + nearly + twice + factor(firm) + z + g")
    with collected():
        found = model.fit(data, sample_weight="w").tidy()
        monkeypatch.setattr("yanagi.linear.qr._CELLS_CHEAP_FOR_QR", np.inf)
        expected = model.fit(data, sample_weight="w").tidy()
    assert found.filter(pl.col("estimate").is_null())["term"].to_list() == ["twice", "z"]
    assert_allclose(found["estimate", "std_error"], expected["estimate", "std_error"], 1e-7)
