"""A column that is constant but for rounding is constant."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import yanagi as yg

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")

MODELS = {
    "ridge": lambda terms: yg.Ridge(formula=f"y ~ {terms}"),
    "splines": lambda terms: yg.Ridge(formula=f"y ~ {terms}", splines=True, folds=3),
    "least squares": lambda terms: yg.LinearRegression(f"y ~ {terms}"),
    "logistic": lambda terms: yg.LogisticRegression(f"I(y > 0) ~ {terms}"),
    "penalised": lambda terms: yg.LogisticRegression(f"I(y > 0) ~ {terms}", alpha=1.0),
    "process": lambda terms: yg.GaussianProcess(yg.kernels.RBF(), optimize=False, formula=f"y ~ {terms}"),
    "normalize": lambda terms: yg.Workflow(yg.Recipe(f"y ~ {terms}").normalize(), yg.Ridge()),
}


def shares(dtype):
    random = np.random.default_rng(0)
    a = random.random(100).astype(dtype)
    x = random.normal(size=100)
    total = a + 0.3 * (1 - a) + 0.7 * (1 - a)
    assert np.ptp(total) > 0
    return pl.DataFrame({"x": x, "total": total, "y": x + random.normal(size=100)})


def scores(model, data):
    return model.predict_proba(data) if hasattr(model, "classes_") else model.predict(data)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("terms", ["x + total", "x + scale(total)"])
@pytest.mark.parametrize("name", MODELS)
def test_it_gives_the_model_of_an_exact_constant(name, terms, dtype):
    data = shares(dtype)
    new = data.with_columns(total=pl.lit(1.000001))
    exact = MODELS[name](terms).fit(data.with_columns(total=pl.lit(1.0)))
    assert_allclose(scores(MODELS[name](terms).fit(data), new), scores(exact, new), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "model",
    [
        yg.Ridge(formula="y ~ x + log(total)"),
        yg.LinearRegression("y ~ x + I(total - 1)"),
        yg.Workflow(yg.Recipe("y ~ .").log("total").normalize(), yg.Ridge()),
    ],
)
def test_a_transform_that_takes_it_to_zero_leaves_a_constant(model, dtype):
    data = shares(dtype)
    new = data.with_columns(total=pl.lit(1.000001))
    exact = model.fit(data.with_columns(total=pl.lit(1.0))).predict(new)
    assert_allclose(model.fit(data).predict(new), exact, atol=1e-6)


def test_a_column_may_be_constant_in_the_complete_rows_alone():
    data = pl.concat(
        [shares(np.float64), pl.DataFrame({"x": [None], "total": [5.0], "y": [0.0]})], how="vertical_relaxed"
    )
    assert np.isnan(yg.LinearRegression("y ~ .").fit(data).coef_[1])
    assert abs(yg.LogisticRegression("I(y > 0) ~ .", alpha=1.0).fit(data).coef_[0, 1]) < 1e-6


def test_formulas_and_steps_see_a_constant():
    data = shares(np.float64)
    assert yg.Ridge(formula="y ~ x + center(total)").fit(data).coef_[1] == 0
    for term in "poly(total, 1)", "ns(total, 3)":
        with pytest.raises(yg.YanagiError, match="distinct values"):
            yg.LinearRegression(f"y ~ {term}").fit(data)
    assert yg.Workflow(yg.Recipe("y ~ .").drop_constant(), yg.Ridge()).fit(data).model_.terms_ == ["x"]


@pytest.mark.parametrize("values", [1e-15 * np.arange(1, 4), 1.7e12 + 1000 * np.arange(3)])
@pytest.mark.parametrize("terms", ["v", "scale(v)"])
@pytest.mark.parametrize("name", MODELS)
def test_small_values_and_far_ones_still_vary(name, terms, values):
    steps = np.arange(90) % 3
    data = pl.DataFrame({"v": values[steps], "y": steps - 1 + np.random.default_rng(0).normal(size=90)})
    expected = scores(MODELS[name](terms).fit(data.with_columns(v=steps)), data.with_columns(v=steps))
    assert_allclose(scores(MODELS[name](terms).fit(data), data), expected, atol=1e-4)
