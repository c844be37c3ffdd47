"""A model from an older format becomes a whole model of today's."""

import json
import zipfile

import polars as pl
import pytest
from numpy.testing import assert_equal

import yanagi as yg
from tests.storage.make_fixtures import FIXTURES, predictions
from yanagi.storage.migrations import FORMAT_VERSION


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format-1/*.yanagi")), ids=lambda path: path.stem)
def test_a_migrated_model_is_saved_in_todays_format_and_predicts_the_same(path, tmp_path):
    rows = pl.read_parquet(path.with_name("rows.parquet"))
    model = yg.load(path)
    model.save(tmp_path / "again.yanagi")
    with zipfile.ZipFile(tmp_path / "again.yanagi") as archive:
        assert json.loads(archive.read("model.json"))["version"] == FORMAT_VERSION
    assert_equal(predictions(yg.load(tmp_path / "again.yanagi"), rows), predictions(model, rows))
