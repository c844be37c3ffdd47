"""What differs on Windows. `make test-platforms` runs those tests here that other systems skip."""

import sys
import zipfile

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from tests.kinds import fitted
from yanagi.cli import main
from yanagi.gp import exact
from yanagi.io.workbook import workbook

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks a file that is open")


def test_a_path_is_shown_as_it_was_typed():
    for read in yg.read_table, yg.load, yg.Ridge(formula="y ~ .").fit:
        with pytest.raises(yg.YanagiError) as refusal:
            read(r"C:\no\such\file.csv")
        assert r"'C:\no\such\file.csv'" in str(refusal.value)


def test_a_model_file_does_not_say_which_system_wrote_it(tmp_path, monkeypatch):
    model = fitted("TreeRegressor")
    model.save(tmp_path / "here.yanagi")
    monkeypatch.setattr(zipfile, "sys", type("Windows", (), {"platform": "win32"}))
    model.save(tmp_path / "there.yanagi")
    assert (tmp_path / "here.yanagi").read_bytes() == (tmp_path / "there.yanagi").read_bytes()


def test_an_error_in_a_workbook_is_not_hidden_by_its_open_files(tmp_path):
    with pytest.raises(ZeroDivisionError), (tmp_path / "x.xlsx").open("wb") as file, workbook(file) as add_sheet:
        sheet = add_sheet("rows")
        sheet.write(pl.DataFrame({"x": [1, 2]}), {}, 0)
        raise ZeroDivisionError
    assert sheet._sheet.row_data_fh.closed


@pytest.mark.parametrize(("n_rows", "n_columns"), [(3, 3), (60, 100), (5, 1500)])
def test_the_start_of_a_file_is_not_read_twice(tmp_path, n_rows, n_columns):
    """Mapping a file rewinds it on Windows, behind the back of Python's buffer."""
    table = pl.DataFrame(np.arange(n_rows * n_columns).reshape(n_rows, n_columns))
    table.write_csv(tmp_path / "rows.csv", separator=";")
    assert yg.read_table(tmp_path / "rows.csv", separator=";").equals(table)


def test_the_machines_memory_is_measured():
    assert 2**28 < exact._memory_bytes() < 2**46


@on_windows
@pytest.mark.parametrize(
    ("command", "locked"),
    [
        ("fit absent.csv --target y --out out", "out/report.xlsx"),
        ("predict model.yanagi absent.csv --out out/scored.xlsx", "out/scored.xlsx"),
    ],
)
def test_a_file_that_is_open_in_excel_is_refused_before_the_work(tmp_path, monkeypatch, capsys, command, locked):
    import _winapi

    monkeypatch.chdir(tmp_path)
    fitted("TreeRegressor").save("model.yanagi")
    (tmp_path / "out").mkdir()
    (tmp_path / locked).write_text("earlier")
    others_may_only_read = 1
    handle = _winapi.CreateFile(locked, _winapi.GENERIC_WRITE, others_may_only_read, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        with pytest.raises(SystemExit, match="2"):
            main(command.split())
    finally:
        _winapi.CloseHandle(handle)
    assert "such as Excel" in capsys.readouterr().err and (tmp_path / locked).read_text() == "earlier"
