"""The command as a process: code pages, signals, and streams that are closed or broken."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.core.terminal import STAND_IN
from yanagi.parallel.other_process import other_process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these signals and redirections are POSIX's")

COMMAND = [sys.executable, "-m", "yanagi"]
PREDICT = ["predict", "model.yanagi", "rows.csv"]


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """A table and a model of it, in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    table = pl.DataFrame({"größe 柳": x, "y": x + noise})
    table.write_csv("rows.csv")
    yg.LinearRegression("y ~ .").fit(table).save("model.yanagi")
    return table


def redirected(redirection, *arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.run(["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *arguments], **streams)


@pytest.fixture
def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_fit_under_a_japanese_code_page_with_a_name_in_another(rows, monkeypatch):
    name = os.fsdecode(b"gr\xf6\xdfe.csv") if sys.platform == "linux" else "größe.csv"
    Path("rows.csv").rename(name)
    monkeypatch.setenv("PYTHONIOENCODING", "cp932")
    ran = redirected("", "fit", name, "--target", "y", "--model", "linear")
    assert ran.returncode == 0, ran.stderr
    assert "R2" in ran.stdout.decode("cp932") and Path("yanagi-out/report.html").exists()


@pytest.mark.parametrize(
    ("code_page", "shown"),
    [("ascii", r"R2 \xf6 \u67f3"), ("cp932", r"R2 \xf6 柳"), ("cp1252", r"R² ö \u67f3"), ("utf-16", "R² ö 柳")],
)
def test_what_a_code_page_lacks_has_a_stand_in(code_page, shown):
    assert "R² ö 柳".encode(code_page, STAND_IN).decode(code_page) == shown


def test_predictions_keep_their_text_under_any_code_page(rows, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert pl.read_csv(redirected("", *PREDICT).stdout).columns == [*rows.columns, "pred_y"]
    assert b"Error: " in redirected("", "inspect", "柳.csv").stderr
    assert redirected("", "fit", "--help").returncode == 0


def test_a_closed_or_broken_stderr_changes_no_result(rows, broken_pipe):
    for ran in redirected("2>&-", *PREDICT), redirected("", *PREDICT, stderr=broken_pipe):
        assert ran.returncode == 0 and len(ran.stdout.splitlines()) == len(rows) + 1
    for ran in redirected("2>&-", "no-such-command"), redirected("", "no-such-command", stderr=broken_pipe):
        assert (ran.returncode, ran.stdout) == (2, b"")


def test_a_closed_stdout_is_refused_only_where_the_result_would_be_lost(rows):
    refused = redirected(">&-", *PREDICT)
    assert refused.returncode == 2 and refused.stderr.startswith(b"Error: Standard output is closed")
    assert redirected("<&- >&- 2>&-", *PREDICT, "--out", "scored.csv").returncode == 0
    assert len(pl.read_csv("scored.csv")) == len(rows)


def test_a_closed_stdin_is_an_empty_table():
    ran = redirected("<&-", "inspect", "-")
    assert ran.returncode == 2 and ran.stderr.startswith(b"Error: ")


@pytest.mark.parametrize("arguments", [PREDICT, ["--help"], ["--version"]])
def test_a_reader_that_has_gone_ends_the_run_in_silence(rows, broken_pipe, arguments):
    ran = redirected("", *arguments, stdout=broken_pipe)
    assert (ran.returncode, ran.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a device that is always full")
def test_a_full_stdout_is_one_error(rows):
    ran = redirected(">/dev/full", "--version")
    assert ran.returncode == 2 and len(ran.stderr.splitlines()) == 1


@pytest.mark.parametrize(("name", "out"), [("SIGTERM", "scored.parquet"), ("SIGHUP", "scored.xlsx")])
def test_a_signal_leaves_no_rows_behind(rows, tmp_path, monkeypatch, name, out):
    number = getattr(signal, name)
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    before = set(tmp_path.iterdir())
    command = [*COMMAND, "predict", "model.yanagi", "-", "--out", out]
    usual = signal.signal(number, signal.SIG_DFL)  # the tests themselves may run under nohup
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        signal.signal(number, usual)
        job.stdin.write(b"x\n" * 1_000_000)  # more than a pipe holds, so this returns once the command is reading
        assert any(temporary.iterdir()) and set(tmp_path.iterdir()) != before
        job.send_signal(number)
        job.send_signal(number)
        complaints = job.communicate()[1]
    assert (job.returncode, complaints) == (128 + number, b"")
    assert not any(temporary.iterdir()) and set(tmp_path.iterdir()) == before


def run_stoppable(body, before=""):
    script = f"import ctypes, signal, time\nfrom yanagi.cli.signals import stopping_cleanly\n{before}\n"
    return subprocess.run([sys.executable, "-c", f"{script}with stopping_cleanly(): {body}"], capture_output=True)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_signal_that_lands_in_a_callback_is_not_lost(name):
    callback = f"ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.{name}))"
    ran = run_stoppable(
        f"{callback}(); [time.sleep(0.01) for _ in iter(int, 1)]",
        before="signal.signal(signal.SIGINT, signal.default_int_handler)",
    )
    assert (ran.returncode, ran.stderr) == (128 + getattr(signal, name), b"")


def test_nohup_holds():
    ran = run_stoppable("signal.raise_signal(signal.SIGHUP)", before="signal.signal(signal.SIGHUP, signal.SIG_IGN)")
    assert ran.returncode == 0


def test_the_compiling_process_ends_with_its_parent():
    with other_process(time.sleep, 10**6) as other:
        other.stdin.close()  # as the system does when the parent is killed
        assert other.wait() == 1
