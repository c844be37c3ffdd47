"""Models that earlier versions saved must open and predict as they did."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest
from numpy.testing import assert_allclose

import yanagi as yg
from tests.storage.make_fixtures import CURRENT, FIXTURES, forecasts, predictions, rows_file
from yanagi.models.registry import SAVED_KINDS


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/*.yanagi")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_a_saved_model_predicts_as_it_did(path):
    model, expected = yg.load(path), json.loads(path.with_name("predictions.json").read_text())[path.stem]
    if path.stem == "Forecaster":
        assert_allclose(forecasts(model), expected, rtol=1e-4)  # its features are float32
        return
    found = predictions(model, pl.read_parquet(rows_file(path)))
    assert type(model).__name__ == path.stem.partition("-")[0] and len(model.tidy()) and len(model.glance())
    rtol = 1e-5 if path.stem == "Workflow-text" else 1e-7  # words are weighed in float32, which ARM rounds otherwise
    for name, values in expected.items():
        assert_allclose(found[name], values, rtol=rtol, atol=1e-10)


def test_every_kind_has_a_fixture():
    kinds = {path.stem.partition("-")[0] for path in CURRENT.glob("*.yanagi")}
    assert kinds == set(SAVED_KINDS) - {"Recipe"}  # that is in the Workflow


def test_another_locale_and_time_zone_predict_the_same():
    script = (
        "import sys, polars, yanagi; print(yanagi.load(sys.argv[1]).predict(polars.read_parquet(sys.argv[2])).tolist())"
    )
    model, rows = CURRENT / "TreeRegressor.yanagi", CURRENT / "rows.parquet"
    elsewhere = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TZ": "Pacific/Auckland"}
    printed = subprocess.check_output([sys.executable, "-c", script, model, rows], env={**os.environ, **elsewhere})
    assert json.loads(printed) == yg.load(model).predict(pl.read_parquet(rows)).tolist()


def test_another_librarys_file_is_pointed_to_from_model(tmp_path):
    (tmp_path / "model.json").write_text('{"learner": {}}')
    with pytest.raises(yg.YanagiError, match="from_model"):
        yg.load(tmp_path / "model.json")
