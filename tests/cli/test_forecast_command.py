import pandas as pd
import polars as pl
import pytest

import yanagi as yg
from tests.forecasting.tables import of_shops, shops, split

FORECAST = "forecast sales.csv --target units --time day --series shop --horizon 7"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """The plans' dates could be read either way, and the shops' codes as numbers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("yanagi.forecasting.page.forecast_html", lambda *_: "")
    history, plans, _ = split(shops(n_days=66).with_columns(pl.col("shop").str.replace("S", "0")))
    history.write_csv("sales.csv", date_format="%d/%m/%Y")
    plans.write_csv("plans.csv", date_format="%d/%m/%Y")
    return history, plans


def test_the_command_equals_python_and_forecasts_again(run, files):
    assert run(f"{FORECAST} --future plans.csv --out first").status == 0
    written = pl.read_csv("first/forecast.csv", infer_schema=False)
    expected = of_shops(*files).table
    assert written["shop", "day"].equals(expected["shop", "day"].cast(pl.String))
    assert written["forecast"].cast(float).to_list() == pytest.approx(expected["forecast"].to_list())
    assert run("forecast sales.csv --model first --future plans.csv --out -").table.equals(written)
    assert "forecaster" in run("inspect first").out
    for command in ("predict first sales.csv", "explain first sales.csv", "check first sales.csv"):
        assert "yanagi forecast DATA --model first" in run(command).err
    assert "--horizon is for a new fit" in run("forecast sales.csv --model first --horizon 3").err


def test_an_input_is_never_overwritten(run, files):
    files[1].write_csv("forecast.csv")
    assert "would overwrite" in run(f"{FORECAST} --future forecast.csv --out .").err
    assert "needs --time, --horizon" in run("forecast sales.csv --target units").err


def test_fit_points_a_table_of_series_here(files):
    history = files[0]
    analysis = yg.analyze(history, "units", time="day", model="linear")
    (caution,) = [each for each in analysis.findings.cautions if "seasonal copy" in each]
    assert "yanagi forecast DATA --target units --time day --series shop" in caution

    tested = analysis.findings.rows
    last_week = history.filter(pl.col("day") < tested["day"].min()).group_by("shop").tail(7)
    pairs = tested.join(last_week, on=["shop", pl.col("day").dt.weekday()])
    assert f"error is {(pairs['units'] - pairs['units_right']).abs().mean():.4g}" in caution

    unrelated = history.drop("shop", "region")
    assert "seasonal copy" not in str(yg.analyze(unrelated, "units", time="day", model="linear"))


def test_a_key_stays_text_in_a_spreadsheet(run, files):
    files[0].with_columns(pl.col("shop").replace("00", "=cmd()")).write_parquet("sales.parquet")
    assert "apostrophe" in run(f"{FORECAST.replace('.csv', '.parquet')} --out first").err
    assert "'=cmd()" in pl.read_csv("first/forecast.csv")["shop"]
    assert run("forecast sales.parquet --model first --out next.xlsx").status == 0
    assert "=cmd()" in yg.read_table("next.xlsx")["shop"]


def test_offsets_that_change_with_daylight_saving_keep_the_local_clock(run):
    times = pd.date_range("2024-03-20", "2024-04-01 23:00", freq="h", tz="Europe/Berlin")
    pd.DataFrame({"t": times, "y": times.hour}).to_csv("hours.csv", index=False)
    assert run("forecast hours.csv --target y --time t --horizon 24 --out first").status == 0
    written = pl.read_csv("first/forecast.csv", try_parse_dates=True)
    assert written["t"].dt.hour().to_list() == list(range(24))
    assert written["forecast"].to_list() == pytest.approx(range(24), abs=0.5)
    assert run("forecast hours.csv --model first --out next.csv").status == 0
    assert pl.read_csv("next.csv", try_parse_dates=True).equals(written)
