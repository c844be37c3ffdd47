from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import yanagi as yg
from tests.forecasting.tables import WEEK, codes, days, of_one, of_shops, shops, split


def opening_hours():
    times = pd.date_range("2024-01-01", "2024-01-26 23:00", freq="h")
    return times[(times.day_of_week < 5) & (times.hour >= 9) & (times.hour < 17)]


@pytest.mark.parametrize(
    "frequency", ["min", "15min", "h", "6h", "D", "B", "W", "2W", "4W", "MS", "ME", "BME", "QS", "QE", "YS", "YE"]
)
def test_the_times_go_on_as_pandas_continues_them(frequency):
    times = pd.date_range("1990-01-01", periods=24, freq=frequency)
    assert of_one(times[:18], horizon=6).table["t"].to_list() == list(times[18:])


@pytest.mark.parametrize(
    ("times", "following"),
    [
        ([2001, 2002, 2003, 2005], 2006),
        ([0.5, 1.0, 1.5, 2.0], 2.5),
        ([202310, 202311, 202312], date(2024, 1, 1)),
        ([20240227, 20240228, 20240229], date(2024, 3, 1)),
        ([2023.75, 2023.833, 2023.917], date(2024, 1, 1)),
        (["2023-10", "2023-11", "2023-12"], date(2024, 1, 1)),
        (["2023 Oct", "2023 Nov", "2023 Dec"], date(2024, 1, 1)),
        (["2023年10月", "2023年11月", "2023年12月"], date(2024, 1, 1)),
        (["2023 Q2", "2023 Q3", "2023 Q4"], date(2024, 1, 1)),
        (["2023 W50", "2023 W51", "2023 W52"], date(2024, 1, 1)),
        (pd.Series(["2024-01-01", "2024-01-02", "2024-01-03"]), date(2024, 1, 4)),
        (["Oct-23", "Nov-23", "Dec-23"], date(2024, 1, 1)),
        ([2023.09, 2023.1, 2023.11, 2023.12], date(2024, 1, 1)),
        ([202350, 202351, 202352], date(2024, 1, 1)),
        (["2021", "2022", "2023"], 2024),
        (["2024-03-30 00:00+01:00", "2024-03-31 00:00+01:00", "2024-04-01 00:00+02:00"], datetime(2024, 4, 2)),
        (opening_hours(), datetime(2024, 1, 29, 9)),
    ],
)
def test_periods_as_people_write_them(times, following):
    assert of_one(times).table["t"][0] == following


def test_pandas_periods_in_the_index():
    table = pd.DataFrame({"y": np.arange(9.0)}, pd.period_range("2020-01", periods=9, freq="M", name="month"))
    assert yg.forecast(table, "y", time="month", horizon=1).table["month"][0] == datetime(2020, 10, 1)


@pytest.mark.parametrize("end", ["2024-04-01", "2024-04-04", "2024-10-28", "2024-10-31"])
def test_daylight_saving_keeps_the_hours_of_the_clock(end):
    times = pd.date_range(end=end, periods=24 * 12, freq="h", tz="Europe/Berlin")
    table = of_one(times[:-48], times.hour[:-48] * 1.0, horizon=48).table
    assert table["t"].dt.epoch("s").to_list() == [time.timestamp() for time in times[-48:]]
    assert_allclose(table["forecast"], times.hour[-48:], atol=0.5)


def test_a_repeated_hour_without_a_zone_needs_no_option():
    times = pd.date_range("2024-10-22", periods=200, freq="h", tz="Europe/Berlin").tz_localize(None)
    assert "repeated_hour" in codes(of_one(times))


def test_the_seasons_that_show_are_named():
    rng = np.random.default_rng(0)
    hours = pd.date_range("2024-01-01", periods=24 * 28, freq="h")
    two = (2 + np.sin(hours.hour / 24 * 2 * np.pi)) * WEEK[hours.day_of_week] + rng.normal(0, 0.1, len(hours))
    assert of_one(hours, two).seasons == [24, 168]
    assert of_one(np.arange(120), np.arange(120) % 9 + rng.normal(size=120)).seasons == [9]
    assert of_one(days(120), rng.normal(size=120).cumsum()).seasons == []


def test_repeated_times_name_both_remedies():
    table = shops(n_days=30)
    with pytest.raises(yg.YanagiError, match=r"--series, such as 'shop'.*--aggregate sum"):
        yg.forecast(table, "units", time="day", horizon=3)
    totals = table.group_by("day").agg(pl.sum("units"))
    pooled = yg.forecast(table["day", "units"], "units", time="day", horizon=3, aggregate="sum")
    assert_allclose(pooled.table["forecast"], yg.forecast(totals, "units", time="day", horizon=3).table["forecast"])


def test_transactions_are_pooled_into_whole_periods():
    rng = np.random.default_rng(0)
    moments = np.datetime64("2024-01-01") + np.sort(rng.integers(0, 59 * 86_400, 3000)).astype("m8[s]")
    moments = moments.astype("M8[us]")
    with pytest.raises(yg.YanagiError, match="--step day --aggregate sum"):
        of_one(moments)
    result = of_one(moments, np.ones(3000), horizon=1, step="week", aggregate="sum")
    assert "partial_periods" in codes(result)
    assert result.table["t"][0] == date(2024, 2, 26)
    assert result.table["forecast"][0] == pytest.approx(3000 * 7 / 59, rel=0.1)


def test_sales_that_list_no_zeros_equal_those_that_do():
    values = np.random.default_rng(0).poisson(0.4, 200).astype(float)
    values[[0, -1]] = 1
    listed = of_one(days(200)[values > 0], values[values > 0])
    assert "absent_periods_zero" in codes(listed)
    assert listed.table.equals(of_one(days(200), values).table)
    assert listed.table["forecast"].mean() == pytest.approx(0.4, abs=0.3)  # not the median, which is 0


def test_series_that_start_late_stop_or_have_gaps():
    history, plans, later = split(shops())
    age = pl.int_range(pl.len()).over("shop")
    shop = pl.col("shop")
    dropped = ((shop == "S0") & (age < 211)) | ((shop == "S1") & (age > 100)) | ((shop == "S2") & (age % 5 == 1))
    plans = pl.concat([plans.filter(shop != "S1")[:-2], plans[:1].with_columns(shop=pl.lit("new"))])
    result = of_shops(history.filter(~dropped), plans)
    assert sorted(codes(result)) == ["absent_periods", "future_lacks", "series_without_history", "stopped_series"]
    assert result.table["shop"].unique().sort().to_list() == ["S0", "S2", "S3"]
    both = result.table.join(later, ["shop", "day"]).filter(shop == "S2")
    assert_allclose(both["forecast"], both["units"], rtol=0.2)
    assert result.table.null_count().sum_horizontal()[0] == 0


@pytest.mark.parametrize("n", [2, 3, 5, 8, 15])
def test_a_very_short_series(n):
    result = of_one(days(n), 10.0 + np.arange(n) % 2, horizon=7)
    assert result.table["forecast"].is_between(5, 16).all()
    assert codes(result) == ["no_backtests" if n == 2 else "short_backtests"]
    assert "Forecasting y" in str(result)


@pytest.mark.parametrize("value", [0.0, -4.0, 1e12])
def test_a_constant(value):
    assert_allclose(of_one(days(60), np.full(60, value)).table[:, 1:], value)


def test_the_order_and_the_kind_of_table_do_not_matter():
    history, plans, _ = split(shops(n_days=60))
    expected = of_shops(history, plans).table
    shuffled = of_shops(history.sample(fraction=1, shuffle=True, seed=0).to_pandas(), plans.reverse().to_pandas())
    assert_allclose(shuffled.table[:, 2:], expected[:, 2:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "horizon"),
        ({"level": 90}, "level"),
        ({"holidays": "Narnia"}, "country's code"),
        ({"step": "fortnight"}, "step must be"),
        ({"step": "hour"}, "too coarse"),
        ({"series": "t"}, "different columns"),
        ({"future": {"x": [1]}}, "needs the time column"),
        ({"values": ["a", "b"] * 5}, "of numbers"),
        ({"values": [np.inf] * 10}, "infinite"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(yg.YanagiError, match=message):
        of_one(days(10), **options)


def test_a_stray_date_is_refused():
    times = np.r_[np.datetime64("1900-01-01T00:00", "us"), np.datetime64("2024-01-01") + np.arange(99).astype("m8[m]")]
    with pytest.raises(yg.YanagiError, match=r"stray date|evenly spaced"):
        of_one(times)


def test_a_stray_space_in_a_key_makes_no_new_series():
    history = split(shops(n_days=40))[0]
    typed = history.with_columns(
        shop=pl.when(pl.col("day") > days(20)[-1]).then(pl.col("shop") + " ").otherwise("shop")
    )
    assert of_shops(typed).table.equals(of_shops(history).table)


def test_one_saturday_does_not_lengthen_the_working_week():
    result = of_one(pd.date_range("2024-01-01", periods=100, freq="B").union(pd.DatetimeIndex(["2024-02-03"])))
    assert result.table["t"][0] == datetime(2024, 5, 20)
    assert codes(result) == ["outside_the_week"]


def test_a_weekday_that_was_lately_added_is_kept():
    saturdays = pd.DatetimeIndex(["2024-05-04", "2024-05-11"])
    result = of_one(pd.date_range(end="2024-05-17", periods=300, freq="B").union(saturdays))
    assert result.table["t"][0] == datetime(2024, 5, 18)


def test_the_hour_that_daylight_saving_skips_is_not_called_missing():
    times = pd.date_range("2024-03-26", periods=200, freq="h", tz="Europe/Berlin")
    assert codes(of_one(times)) == []
    assert codes(of_one(times.delete(30))) == ["absent_periods"]


@pytest.mark.parametrize("frequency", ["SMS", "SME"])
def test_half_months_are_not_taken_for_days(frequency):
    with pytest.raises(yg.YanagiError, match="not evenly spaced"):
        of_one(pd.date_range("2020-01-01", periods=40, freq=frequency))


def test_days_without_their_year_are_not_taken_for_months():
    with pytest.raises(yg.YanagiError, match="must hold dates"):
        of_one(list(pd.date_range("2023-01-01", periods=59).strftime("%b-%d")))
