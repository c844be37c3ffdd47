"""A Gaussian process keeps one of each set of copies, and its errors still belong to the right rows."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import yanagi as yg

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")


def rising_prices():
    random = np.random.default_rng(0)
    x = np.linspace(0, 4, 120)
    return pl.DataFrame({"x": x, "price": np.exp(x + random.normal(0, 0.5, len(x)))})


def test_copies_do_not_move_the_mean_in_original_units():
    data = rising_prices()
    twice = data[np.repeat(np.arange(len(data)), 2)]
    expected = yg.GaussianProcess(formula="log(price) ~ x").fit(data).predict(data, scale="mean")
    found = yg.GaussianProcess(formula="log(price) ~ x").fit(twice).predict(data, scale="mean")
    assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("method", ["exact", "centres"])
def test_nor_that_of_a_blend(method):
    data = rising_prices()
    twice = data[np.repeat(np.arange(len(data)), 2)]
    members = {"gp": yg.GaussianProcess(method=method), "line": yg.LinearRegression()}
    expected = yg.Blend(members, formula="log(price) ~ x").fit(data).predict(data, scale="mean")
    found = yg.Blend(members, formula="log(price) ~ x").fit(twice).predict(data, scale="mean")
    assert_allclose(found, expected, rtol=1e-6)
