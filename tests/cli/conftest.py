import io
from types import SimpleNamespace
from typing import NamedTuple

import polars as pl
import pytest

from tests.commands import words_of
from yanagi.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def table(self):
        return pl.read_csv(io.StringIO(self.out), infer_schema=False)


@pytest.fixture
def run(capsys):
    def running(command):
        with pytest.raises(SystemExit) as stop:
            main(words_of(command))
        return Ran(stop.value.code, *capsys.readouterr())

    return running


@pytest.fixture
def brief_report(monkeypatch):
    """The report has tests of its own, and is most of a small job's time."""

    def brief(findings, **_):
        return SimpleNamespace(html=findings.command, content_for=lambda path: findings.command.encode())

    monkeypatch.setattr("yanagi.report.building.build_report", brief)
