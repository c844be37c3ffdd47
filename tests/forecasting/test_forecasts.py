import json

import holidays
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import yanagi as yg
from tests.forecasting.tables import WEEK, days, of_one, of_shops, shops, split
from yanagi.forecasting.candidates import SINGLE
from yanagi.forecasting.learners import boost


@pytest.fixture(scope="module")
def tables():
    return split(shops())


@pytest.fixture(scope="module")
def result(tables):
    return of_shops(*tables[:2])


@pytest.mark.parametrize("which", [0, 5, -30, -1])
def test_nothing_after_an_origin_changes_a_forecast_from_it(tables, result, which):
    history, plans, _ = tables
    origins = result.backtest["origin"].unique().sort()
    origin = origins[which]
    noise = pl.Series(np.random.default_rng(1).normal(0, 500, len(history)))
    is_later = pl.col("day") > origin
    changed = history.with_columns(
        units=pl.when(is_later).then(noise).otherwise("units"),
        visits=pl.when(is_later).then(noise.reverse()).otherwise("visits"),
        region=pl.when(is_later).then(pl.lit("moved")).otherwise("region"),
    )
    before, after = (each.backtest.filter(pl.col("origin") <= origin) for each in (result, of_shops(changed, plans)))
    assert not before["actual"].equals(after["actual"])
    assert before[SINGLE].equals(after[SINGLE])


def test_the_test_origins_have_no_say_in_the_choice(tables, result):
    history, plans, _ = tables
    first_tested = result.backtest.filter(part="test")["origin"].min()
    assert result.backtest.filter(part="choice")["day"].max() <= first_tested
    changed = history.with_columns(units=pl.when(pl.col("day") > first_tested).then(7.0).otherwise("units"))
    assert of_shops(changed, plans).model.weights == result.model.weights


def test_the_scores_and_the_baselines_against_a_naive_twin(tables, result):
    units = {(shop, day): value for shop, day, value in tables[0]["shop", "day", "units"].rows()}
    tested = result.backtest.filter(part="test")
    assert tested["last value"].to_list() == [units[key] for key in tested["shop", "origin"].rows()]
    week_before = tested.select("shop", pl.col("day").dt.offset_by("-7d"))
    assert tested["seasonal copy"].to_list() == [units[key] for key in week_before.rows()]
    errors = (tested["forecast"] - tested["actual"]).abs()
    assert result.model.scores["mae"] == pytest.approx(errors.mean())
    assert result.by_series["mae"][0] == pytest.approx(errors.filter(tested["shop"] == "S0").mean())
    assert result.by_horizon["mae"][2] == pytest.approx(errors.filter(tested["lead"] == 3).mean())


def test_each_column_finds_its_use(tables, result):
    found = result.to_dict()
    assert (found["known"], found["static"], found["lagged"]) == (["promotion"], ["region"], ["visits"])
    assert result.model.setup.lagged[0].lag == 3
    assert result.table.columns == ["shop", "day", "forecast", "low", "high"]
    assert (result.table["forecast"] / tables[2]["units"] - 1).abs().mean() < 0.06


def test_the_parts_add_up_and_find_the_promotion(tables, result):
    parts = result.contributions
    assert_allclose(parts["level", "trend", "season", "promotion"].sum_horizontal(), result.table["forecast"])
    lift = parts["promotion"] / (result.table["forecast"] - parts["promotion"])
    assert lift.filter(tables[1]["promotion"]).mean() == pytest.approx(0.5, abs=0.1)
    assert_allclose(lift.filter(~tables[1]["promotion"]), 0, atol=0.03)


def test_one_calendar_serves_every_series():
    table = shops(n_days=80).with_columns(promotion=pl.col("promotion").first().over("day"))
    history, plans, _ = split(table)
    calendar = table["day", "promotion"].unique()
    assert of_shops(history.drop("promotion"), calendar).table.equals(of_shops(history, plans).table)


def test_plans_that_contradict_each_other_are_refused(tables):
    with pytest.raises(yg.YanagiError, match="two values for one series"):
        of_shops(tables[0], tables[1].drop("shop"))


def test_a_growing_series_goes_on_growing():
    rng = np.random.default_rng(0)
    months = np.arange("2012-01", "2022-01", dtype="M8[M]").astype("M8[D]")
    truth = 100 * 1.015 ** np.arange(120) * (1 + 0.2 * np.sin(np.arange(120) * np.pi / 6))
    result = of_one(months[:-12], truth[:-12] * rng.normal(1, 0.01, 108), horizon=12)
    assert_allclose(result.table["forecast"], truth[-12:], rtol=0.05)
    line = of_one(days(150), 10 + 2.0 * np.arange(150) + rng.normal(size=150), horizon=28)
    assert line.table["forecast"][-1] == pytest.approx(10 + 2 * 177, abs=5)


def test_a_series_that_repeats_exactly_is_copied(tmp_path):
    result = of_one(days(84), np.tile(WEEK, 12), horizon=10)
    assert result.table["forecast"].to_list() == np.tile(WEEK, 2)[:10].tolist()
    result.save_report(tmp_path / "report.html")
    assert "Nothing beat the seasonal copy" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("times", "has_other"), [(days(200), True), (np.arange(200), False)])
def test_the_page_draws_no_season_where_it_says_that_none_shows(tmp_path, times, has_other):
    of_one(times, np.random.default_rng(0).normal(50, 5, 200), horizon=14).save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "No season shows clearly" in page
    assert ">Trend<" in page and ">Season<" not in page
    assert (">Other movement<" in page) == has_other


def test_many_rows_get_as_many_trees_as_few():
    x = np.random.default_rng(0).normal(size=120_000)
    sizes = [
        boost([x[:n].astype(np.float32)], [0], x[:n], np.ones(n), n_cases=n, robust=False, seed=0, pace=1.0).n_trees
        for n in (6000, len(x))
    ]
    assert sizes[0] == sizes[1]


def test_ranges_widen_and_hold_on_random_walks():
    walks = 500 + np.random.default_rng(0).normal(size=(150, 90)).cumsum(axis=1)
    table = pl.DataFrame({"shop": np.repeat(range(150), 90), "day": np.tile(days(90), 150), "units": walks.ravel()})
    history, _, later = split(table.with_columns(promotion=0), 9)
    found = of_shops(history, horizon=9).table
    widths = (found["high"] - found["low"]).to_numpy().reshape(150, 9).mean(axis=0)
    assert widths[8] / widths[0] == pytest.approx(3, rel=0.2)  # the square root of the lead
    assert 0.85 < ((found["low"] <= later["units"]) & (later["units"] <= found["high"])).mean() < 0.95


def test_holidays_are_learned():
    times = days(850, "2022-01-03")  # the forecast covers Golden Week
    calendar = holidays.country_holidays("JP", years=range(2022, 2025))
    truth = np.array([40.0 if day in calendar else 100 for day in times.tolist()])
    values = truth + np.random.default_rng(0).normal(0, 2, 850)
    result = of_one(times[:-7], values[:-7], horizon=7, holidays="JP")
    assert truth[-7:].min() == 40
    assert_allclose(result.table["forecast"], truth[-7:], atol=10)
    assert result.contributions["holidays"].min() < -45


def test_a_saved_model_forecasts_from_newer_history(tables, result, tmp_path):
    written = result.save(tmp_path, language="ja", title="<b>Sales</b>")
    assert [path.name for path in written] == ["forecast.csv", "model.yanagi", "metrics.json", "report.html"]
    assert json.loads(written[2].read_text())["test"] == result.model.scores
    page = written[3].read_text("utf-8")
    assert "&lt;b&gt;Sales" in page and "予測" in page and page.count("<svg") == 6
    model = yg.load(written[1])
    assert model.forecast(*tables[:2]).table.equals(result.table)

    history, plans, later = split(shops(n_shops=5, n_days=260, seed=1))
    with pytest.warns(yg.YanagiWarning, match="'promotion' missing"):
        model.forecast(history)
    assert (model.forecast(history, plans).table["forecast"] / later["units"] - 1).abs().mean() < 0.07


def test_the_number_of_threads_changes_nothing(tables, result):
    assert of_shops(*tables[:2], n_jobs=1).table.equals(result.table)


@pytest.mark.parametrize(("method", "message"), [("predict", "model.forecast"), ("export", "ONNX or SQL")])
def test_what_only_a_model_of_rows_does_is_refused(result, method, message):
    with pytest.raises(yg.YanagiError, match=message):
        getattr(result.model, method)("anything")


def test_a_column_that_future_leaves_blank_is_not_known(tables, result):
    history, plans, _ = tables
    assert of_shops(history, plans.with_columns(visits=pl.lit(None, pl.Float64))).table.equals(result.table)


def test_blank_cells_of_future_are_warned_of(tables, result):
    history, plans, _ = tables
    with pytest.warns(yg.YanagiWarning, match="lacks 21 of the periods"):
        result.model.forecast(history, plans.with_columns(promotion=pl.when(pl.col("shop") == "S0").then("promotion")))


def test_ranges_hold_after_few_backtests():
    walks = 500 + np.random.default_rng(0).normal(size=(60, 36)).cumsum(axis=1)
    held = []
    for walk in walks:
        table = of_one(np.arange(30), walk[:30], horizon=6).table
        held.append(pl.Series(walk[30:]).is_between(table["low"], table["high"]).mean())
    assert 0.85 < np.mean(held) < 0.96


def test_the_totals_of_rare_sales():
    rng = np.random.default_rng(0)
    units = rng.poisson(rng.uniform(0.01, 0.1, (60, 1)), (60, 300))
    table = pl.DataFrame({"shop": np.repeat(range(60), 300), "day": np.tile(days(300), 60), "units": units.ravel()})
    assert of_shops(table, horizon=28).table["forecast"].mean() == pytest.approx(units.mean(), rel=0.15)
