import datetime

import numpy as np
import polars as pl
import pytest

import yanagi as yg


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 40)
    return pl.DataFrame(
        {
            "mass [kg]": x,
            "shop": rng.choice(["a", "</script><b>"], 40),
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(int(9 * each)) for each in x],
            "y": np.sin(x) + 0.1 * rng.standard_normal(40),
        }
    )


def drawn(chart, field):
    rows = next(rows for rows in chart.to_dict()["datasets"].values() if field in rows[0] and "high" in rows[0])
    return pl.DataFrame(rows)


@pytest.mark.parametrize("column", ["`mass [kg]`", "day"])
def test_one_input_gives_a_band_over_the_training_rows(table, column, tmp_path):
    yg.GaussianProcess(formula=f"y ~ {column}").fit(table).save(tmp_path / "model.yanagi")
    svg = yg.load(tmp_path / "model.yanagi").plot().to_svg()
    assert "mark-area" in svg and column.strip("`") in svg and "40 rows" in svg


def test_the_band_is_the_models_interval(table):
    model = yg.GaussianProcess(formula="y ~ `mass [kg]`").fit(table)
    curve = drawn(model.plot(level=0.5, include_noise=False), "mean")
    expected = model.predict_interval(curve.select(pl.col("x").alias("mass [kg]")), 0.5, include_noise=False)
    np.testing.assert_allclose(curve.select("low", "high"), expected)


@pytest.mark.parametrize("column", ["mass [kg]", "shop", "day"])
def test_several_inputs_give_each_rows_interval(table, column):
    model = yg.GaussianProcess(formula="y ~ .").fit(table[:30])
    chart = model.plot(table[30:], column=column)
    np.testing.assert_allclose(np.sort(drawn(chart, "truth")["mean"]), np.sort(model.predict(table[30:])))
    assert column in chart.to_svg() and "<b>" not in chart.to_svg()
    with pytest.raises(yg.YanagiError, match="no input 'z'"):
        model.plot(column="z")
