"""A model reads and shows times in the zone that it was trained in."""

import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import yanagi as yg
from tests.storage.make_fixtures import FIXTURES
from yanagi.data.zones import from_clock, to_clock
from yanagi.io.scoring import read_batches
from yanagi.models.foreign.adapter import adapted

HOURS = np.arange(48.0)


def hourly(zone="Asia/Tokyo", start="2024-01-01"):
    return pd.DataFrame({"at": pd.date_range(start, periods=48, freq="h", tz=zone), "y": HOURS})


def days_of(times):
    return ((times - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "America/Sao_Paulo", "Asia/Kolkata"])
def test_clock_times_agree_with_pandas_across_daylight_saving(zone):
    moments = pd.date_range("2017", "2019", freq="50min", tz="UTC")
    clock = moments.tz_convert(zone).tz_localize(None)
    assert_allclose(to_clock(days_of(moments.tz_localize(None)), zone), days_of(clock), rtol=0, atol=1e-9)
    earliest = clock.tz_localize(zone, ambiguous=np.ones(len(clock), bool)).tz_convert(None)
    assert_allclose(from_clock(days_of(clock), zone), days_of(earliest), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("zone", "start"),
    [("Asia/Tokyo", "2024-01-01"), ("America/New_York", "2024-03-09"), ("+05:30", "2024"), ("dateutil/CET", "2024")],
)
def test_every_spelling_of_a_moment_predicts_the_same(zone, start, tmp_path):
    if zone.startswith("dateutil") and pd.__version__ < "3.1":
        pytest.skip("this pandas cannot make such a table")
    table = hourly(zone, start)
    yg.LinearRegression("y ~ at").fit(table).save(tmp_path / "m")
    model = yg.load(tmp_path / "m")
    clock = table["at"].dt.tz_localize(None)
    abroad = table["at"].dt.tz_convert("Europe/Paris")
    mixed = abroad.astype(str).where(HOURS % 2 == 0, clock.astype(str))
    for times in (table["at"], clock, abroad, abroad.astype(object), clock.astype(str), abroad.astype(str), mixed):
        new = pd.DataFrame({"at": times})
        new.to_csv(tmp_path / "new.csv", index=False)
        from_file = yg.read_table(tmp_path / "new.csv", schema=model.schema_)
        (batch,) = read_batches(tmp_path / "new.csv", model.schema_)
        for data in (new, new.to_dict("list"), from_file, batch.data):
            assert_allclose(model.predict(data), HOURS, atol=1e-5)


def test_the_zone_is_learned_from_any_table(tmp_path):
    table = hourly()
    table.to_parquet(tmp_path / "t.parquet")
    tables = [pl.from_pandas(table), table.astype(object), table.to_dict("list"), yg.read_table(tmp_path / "t.parquet")]
    assert {yg.Schema.learn(data)["at"].time_zone for data in tables} == {"Asia/Tokyo"}
    table.to_csv(tmp_path / "t.csv", index=False)
    model = yg.LinearRegression("y ~ at").fit(yg.read_table(tmp_path / "t.csv"))
    assert_allclose(model.predict({"at": dt.date(2024, 1, 2)}), 24)


def test_a_repeated_or_skipped_hour_takes_the_offset_before_the_change():
    table = hourly("America/New_York", "2024-11-03")
    model = yg.LinearRegression("y ~ at").fit(table)
    assert_allclose(model.predict(table), HOURS, atol=1e-5)
    assert_allclose(model.predict({"at": ["2024-11-03 01:00", "2024-11-03 02:00"]}), [1, 3], atol=1e-5)
    skipped, after = model.predict({"at": ["2024-03-10 02:30", "2024-03-10 03:30"]})
    assert skipped == after
    assert len(yg.TreeRegressor(formula="y ~ factor(at)").fit(table).factors_.features[0].levels) == 48


def test_after_training_without_a_zone_times_are_taken_as_they_read():
    table = hourly()
    model = yg.LinearRegression("y ~ at").fit(hourly(None))
    for new in (table, table.astype(str)):
        with pytest.warns(yg.YanagiWarning, match="'at' had no time zone in training"):
            assert_allclose(model.predict(new), HOURS, atol=1e-5)


def test_recipes_work_in_the_zone(tmp_path):
    table = hourly()
    recipe = yg.Recipe("y ~ at").impute(value=dt.datetime(2024, 1, 1, 5)).date_parts(parts=["year", "hour"], keep=True)
    prepared = recipe.prep(table)
    new = pl.DataFrame({"at": [dt.datetime(2024, 1, 1), None]})
    assert prepared.bake(new).select("at_year", "at_hour").rows() == [(2024, 0), (2024, 5)]
    assert prepared.bake(table)["at"].tolist() == table["at"].tolist()
    assert "2024-01-01 05:00:00" in prepared.tidy()["level"]
    yg.Workflow(yg.Recipe("y ~ at").impute().date_parts(parts="hour"), yg.Ridge()).fit(table).save(tmp_path / "m")
    flow = yg.load(tmp_path / "m")
    assert_array_equal(flow.predict(hourly(None)), flow.predict(hourly().assign(at=table["at"].dt.tz_convert("UTC"))))


def test_a_date_in_a_formula_is_in_the_zone():
    model = yg.LinearRegression("y ~ I(at >= '2024-01-02')").fit(hourly())
    assert_allclose(model.predict(hourly()), np.repeat([11.5, 35.5], 24))


def test_times_are_shown_in_the_zone():
    table = hourly()
    model = yg.TreeRegressor(formula="y ~ at", max_depth=1).fit(table)
    assert model.schema_["at"].text(model.schema_["at"].low) == "2024-01-01"
    assert yg.shap_values(model, table).table["value"][0].startswith("2024-01-01 00:00:00")
    effect = yg.partial_dependence(model, table, "at", grid_resolution=48)
    assert effect.table["value"][0] == dt.datetime(2024, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
    without_zone = yg.TreeRegressor(formula="y ~ at", max_depth=1).fit(hourly(None))
    assert effect.plot().to_dict() == (
        yg.partial_dependence(without_zone, hourly(None), "at", grid_resolution=48).plot().to_dict()
    )


def test_another_librarys_estimator_gets_times_in_its_zone():
    hour = FunctionTransformer(lambda frame: frame["at"].dt.hour.to_frame())
    model = adapted(make_pipeline(hour, Ridge()), "y ~ at").fit(hourly())
    abroad = hourly().assign(at=lambda frame: frame["at"].dt.tz_convert("UTC"))
    assert_array_equal(model.predict(abroad), model.predict(hourly()))


def test_keys_of_many_fits_are_matched_in_the_zone():
    table = hourly().assign(at=lambda frame: frame["at"].dt.floor("D"))
    fits = yg.fit_many(yg.LinearRegression("y ~ 1"), table, by="at")
    assert_allclose(fits.predict({"at": [dt.datetime(2024, 1, 2)]}), 35.5)


def test_a_file_of_format_1_reads_times_in_utc_as_it_did():
    model = yg.load(FIXTURES / "format-1" / "Ridge.yanagi")
    assert {column.time_zone for column in model.schema_ if column.kind in ("date", "datetime")} == {"UTC"}
