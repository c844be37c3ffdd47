"""An option of the command takes effect or is refused, and a failed report costs nothing else."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import yanagi as yg

FIT = "fit rows.csv --target y --out m"


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    a = random.uniform(0, 6, 200)
    table = pl.DataFrame({"a=b": a, "zone": np.arange(200) % 8, "y": random.normal(-a - 2 * np.sin(2 * a))})
    table.write_csv("rows.csv")


def files():
    return {path.name: path.read_bytes() for path in Path("m").iterdir()}


def test_a_constraint_and_a_metric_reach_the_saved_files(run, brief_report):
    fit = run(f"{FIT} --monotone a=b=down --metric mae --set n_estimators=30")
    assert fit.status == 0 and "never rises as a=b rises" in " ".join(fit.out.split())
    predictions = yg.load("m/model.yanagi").predict({"a=b": np.linspace(0, 6, 99), "zone": np.zeros(99)})
    assert np.diff(predictions).max() <= 1e-12
    saved = json.loads(files()["metrics.json"])
    assert saved["metric"] == saved["leaderboard"][0]["metric"] == "mae" and saved["monotone"] == {"a=b": "down"}


def test_a_quantile_is_not_passed_off_as_a_mean(run, brief_report):
    run(f"{FIT} --set loss=quantile --set quantile=0.9 --set n_estimators=5")
    assert "the 0.9 quantile of y" in run("predict m rows.csv").err
    assert "no mean to give" in run("predict m rows.csv --mean").err
    assert "is for reading a table" in run("inspect m --sheet 2").err


@pytest.mark.parametrize("other", ["--group zone", "--drop zone", ""])
def test_a_categorical_column_may_have_any_role(run, brief_report, other):
    assert run(f"{FIT} --model tree --categorical zone {other}").status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--monotone zone", "as in --monotone income=down"),
        ("--monotone zone=up --monotone zone=down", "both 'up' and 'down'"),
        ("--set max_depth=2 --set max_depth=3", "both '2' and '3'"),
        ("--sheet 2", "(--sheet 2) does not apply"),
        ("--metric auc", "not a metric for a numeric outcome"),
        ("--monotone zone=up --model ridge", "cannot obey"),
    ],
)
def test_an_option_that_cannot_hold_is_refused(run, options, message):
    fit = run(f"{FIT} {options}")
    assert fit.status == 2 and message in fit.err and not Path("m").exists()


@pytest.mark.parametrize("failure", [MemoryError(), RuntimeError("two\nlines"), KeyboardInterrupt()])
def test_a_failed_report_leaves_the_new_model_and_a_stop_the_earlier_files(run, brief_report, monkeypatch, failure):
    run(f"{FIT} --model tree")
    earlier = files()

    def fail(analysis):
        assert yg.load("m/model.yanagi").__class__ is yg.Ridge  # on the disk already, should the process be killed
        raise failure

    monkeypatch.setattr("yanagi.report.building.build_report", lambda findings, **_: fail(findings))
    fit = run(f"{FIT} --model ridge")
    if isinstance(failure, KeyboardInterrupt):
        assert fit.status == 130 and files() == earlier
        return
    assert fit.status == 0 and set(files()) == {"model.yanagi", "metrics.json"} and "<- chosen" in fit.out
    why, wrote = fit.err.splitlines()
    assert type(failure).__name__ in why and "report.html" not in wrote


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a limit on the address space.")
def test_the_model_is_saved_where_the_renderer_cannot_reserve_its_memory():
    command = ["sh", "-c", f'ulimit -c 0; ulimit -v 6000000; exec "$0" -m yanagi {FIT} --model tree', sys.executable]
    fit = subprocess.run(command, capture_output=True, text=True, check=False)
    assert fit.returncode == 0 and yg.load("m/model.yanagi").n_rows_ == 200
    assert json.loads(files()["metrics.json"])["model"] == "tree"
    assert ("report.html" in files()) != ("chart renderer" in fit.stderr)
