import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy import stats

import yanagi as yg
from yanagi.explain.exploration.association import association


@pytest.fixture(scope="module")
def diamonds():
    return yg.datasets.diamonds()


def test_size_leads_and_price_is_shown_logged_too(diamonds):
    seen = yg.explore(diamonds, "price")
    assert set(seen.table["column"][:4]) == {"carat", "x", "y", "z"}
    assert seen.skewed and not yg.explore(diamonds, "log(price)").skewed and not yg.explore(diamonds, "depth").skewed
    assert "Distribution of log(price)" in seen.plot().to_svg()


def test_boxes_are_in_level_order_with_the_true_medians(diamonds):
    spec = yg.explore(diamonds, "price").plot("clarity").to_dict()
    (boxes,) = spec["datasets"].values()
    medians = dict(diamonds.group_by("clarity").agg(pl.col("price").median()).rows())
    assert spec["layer"][0]["encoding"]["y"]["scale"]["domain"] == diamonds["clarity"].dtype.categories.to_list()
    assert {box["x"]: box["median"] for box in boxes} == medians


def test_association_is_the_adjusted_r_squared_of_a_one_way_anova():
    random = np.random.default_rng(0)
    codes = random.integers(0, 5, 200)
    y = codes * 0.3 + random.normal(size=200)
    f = stats.f_oneway(*(y[codes == k] for k in range(5))).statistic
    assert association(codes, y, 0) == pytest.approx((f - 1) / (f + 195 / 4))
    assert association(codes, (y > 1).astype(int), 2) == pytest.approx(association(codes, (y > 1) * 1.0, 0))


@pytest.mark.parametrize("target", ["mass [kg]", "kind"])
def test_every_kind_of_column_is_drawn(target):
    random = np.random.default_rng(1)
    x = random.normal(size=90)
    table = pl.DataFrame(
        {
            "a.b": np.r_[np.nan, np.inf, x[2:]],
            "day": [dt.date(2024, 1, 1) + dt.timedelta(k) for k in range(90)],
            "flag": [None, *map(bool, x[1:] > 0)],
            "id": [f"n{k}" for k in range(90)],
            "empty": [None] * 90,
            "constant": 1.0,
            "kind": np.where(np.abs(x) > 1, "</script><b>", "気温"),
            "mass [kg]": x**2,
        }
    )
    seen = yg.explore(table, target)
    strength = dict(seen.table.select("column", "association").rows())
    assert strength["a.b"] > 0.3 and strength["id"] == strength["constant"] == strength["empty"] == 0
    svg = seen.plot(n_columns=7).to_svg()
    assert "(missing)" in svg and "&lt;/script&gt;" in svg and "NaN" not in svg


def test_a_misspelt_target_is_named(diamonds):
    with pytest.raises(yg.YanagiError, match="Did you mean 'price'"):
        yg.explore(diamonds, "prices")
