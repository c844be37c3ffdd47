"""`analyze` and the command, with a cluster and with a folder of Parquet files."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.base import clone

import yanagi as yg
from tests.commands import words_of
from yanagi.analysis import large
from yanagi.cli import main
from yanagi.distributed import jobs


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "yanagi.report.building.build_report", lambda *_, **__: SimpleNamespace(content_for=lambda _: b"")
    )

    def running(command):
        with pytest.raises(SystemExit) as stop:
            main(words_of(command))
        return stop.value.code, *capsys.readouterr()

    return running


@pytest.fixture
def folder(table, tmp_path):
    """Twelve files, so that part.10 must come after part.9; one is empty."""
    rows = pl.from_pandas(table[["a", "gappy", "count", "shop", "y"]]).with_columns(
        size=pl.Series(table["size"].astype(str).tolist(), dtype=pl.Enum(["S", "M", "L"])),
        flag=pl.when(pl.col("a") < 2).then(pl.Series(table["flag"].to_numpy())),
        day=pl.from_pandas(table["day"]).dt.date(),
    )
    (path := tmp_path / "rows").mkdir()
    for number in range(12):
        rows.slice(300 * number, 300).write_parquet(path / f"part.{number}.parquet")
    (path / "_SUCCESS").touch()
    return rows


def test_a_folder_reads_as_one_table(folder, tmp_path):
    assert_frame_equal(yg.read_table(tmp_path / "rows"), folder)
    folder.write_parquet(tmp_path / "by_count", partition_by="count")
    assert_frame_equal(yg.read_table(tmp_path / "by_count"), folder, check_row_order=False)
    for year in (2023, 2024):
        (tmp_path / f"years/year={year}").mkdir(parents=True)
        folder[:1].write_parquet(tmp_path / f"years/year={year}/0.parquet")
    assert yg.read_table(tmp_path / "years")["year"].to_list() == [2023, 2024]


def test_the_index_that_dask_writes_is_no_column(table, partitioned, tmp_path):
    partitioned(table[["a", "y"]]).to_parquet(tmp_path)
    assert_frame_equal(yg.read_table(tmp_path), pl.from_pandas(table[["a", "y"]]))


def test_a_folder_of_anything_else_is_refused(folder, tmp_path):
    folder.drop("a").write_parquet(tmp_path / "rows/z.parquet")
    with pytest.raises(yg.YanagiError, match=r"'z\.parquet' has other columns"):
        yg.read_table(tmp_path / "rows")
    (tmp_path / "rows/more.csv").write_text("a\n1\n")
    with pytest.raises(yg.YanagiError, match=r"'more\.csv' in it is no Parquet file"):
        yg.read_table(tmp_path / "rows")
    (tmp_path / "empty").mkdir()
    with pytest.raises(yg.YanagiError, match="a folder with no Parquet files"):
        yg.read_table(tmp_path / "empty")


def test_analyze_gives_the_local_result(client, table, monkeypatch):
    maps, mapping = [], jobs.Workers.map
    monkeypatch.setattr(jobs.Workers, "map", lambda *args: (maps.append(1), mapping(*args))[1])
    options = {"formula": "y ~ a + b + shop", "model": "tree", "tune": 2, "progress": False}
    here, there = (yg.analyze(table[:400], client=c, **options) for c in (None, client))
    assert there.to_dict() == here.to_dict()
    assert len(maps) > 1


def test_a_long_folder_is_sampled_then_fitted_whole_and_predicted(
    cluster, folder, run, monkeypatch, large_from_1000_rows
):
    monkeypatch.setattr(large, "_MOST_ROWS", 500)
    address = cluster.scheduler_address
    status, _, said = run(f"fit rows --target y --model boosting --set n_estimators=3 --cluster {address} --out fitted")
    assert status == 0, said
    assert "500 random rows of the 3,000" in Path("fitted/metrics.json").read_text()
    model = yg.load("fitted/model.yanagi")
    assert model.n_rows_ == 3000
    np.testing.assert_equal(model._state(), clone(model).fit(folder)._state())
    assert run(f"predict fitted rows --interval 0.5 --cluster {address}") == run("predict fitted rows --interval 0.5")
    assert "inside 'rows'" in run("predict fitted rows --out rows/more.parquet")[2]
    assert "Cannot fit 'gp' to these 3,000 rows" in run(f"fit rows --target y --model gp --cluster {address}")[2]


def test_cluster_local_starts_and_stops_its_own_workers(folder, run, monkeypatch):
    from distributed.deploy import local

    monkeypatch.setattr(local, "nprocesses_nthreads", lambda *_: (1, 1))
    yg.LinearRegression("y ~ a").fit(folder).save("model.yanagi")
    assert run("predict model.yanagi rows --cluster local") == run("predict model.yanagi rows")
