"""Writing a table a batch at a time, in the format that its suffix names. An earlier file lasts until the end."""

import errno
import gzip
import io
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from yanagi.core.atomic import writing
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.data.frames.conversion import with_columns
from yanagi.io.flat_types import as_shown, spelled, without_bytes
from yanagi.io.scoring import ScoringBatch
from yanagi.io.workbook import workbook

_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_FORMULA = r"(?s)^\s*(?:[=@].|[-+].*[(|!])"  # a sign alone, as in -1 or +ve, can call nothing

Sink = Callable[[pl.DataFrame, dict[str, pl.Series], int], object]
"""It takes the rows and, for a workbook, `ScoringBatch.mixed` and how many of the columns are the user's own."""


def _suffix(path: str | os.PathLike[str] | None) -> str:
    name = Path(path or "").name.lower()
    suffix = next((suffix for suffix in _SUFFIXES if name.endswith(suffix)), None if "." in name else ".csv")
    if suffix is None:
        raise YanagiError(f"Cannot tell the format of {name!r}. End its name with one of {', '.join(_SUFFIXES)}.")
    return suffix


def has_types(path: str | os.PathLike[str] | None) -> bool:
    """Whether this file's format tells numbers and dates from text."""
    return _suffix(path) in _TYPED


@contextmanager
def table_writer(path: str | os.PathLike[str] | None) -> Iterator[Callable[..., None]]:
    """Yield `write(rows, added=None)`, which takes a ScoringBatch or a frame, and columns to put after its own.

    With no path, or "-", it writes CSV to standard output.
    """
    to_stdout = path is None or os.fspath(path) == "-"
    suffix = _suffix(path)
    with ExitStack() as stack:
        file: Any = sys.stdout.buffer if to_stdout else stack.enter_context(writing(path or ""))
        if suffix.endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 3, file, mtime=0))
        if suffix in _TYPED:
            yield partial(_write_typed, stack.enter_context(_TYPED[suffix](file)))
        else:
            yield stack.enter_context(_delimited(file, "\t" if suffix.startswith(".tsv") else ",", not to_stdout))
        file.flush()


def _write_typed(sink: Sink, rows: ScoringBatch | pl.DataFrame, added: Mapping[str, Any] | None = None) -> None:
    if isinstance(rows, ScoringBatch):
        sink(with_columns(rows.typed(), added or {}), rows.mixed, rows.cells.width)
    else:
        sink(with_columns(rows, added or {}), {}, rows.width)


@contextmanager
def _delimited(file: IO[bytes], separator: str, may_have_bom: bool) -> Iterator[Callable[..., None]]:
    started = False
    marked = Counter[str]()

    def write_lines(frame: pl.DataFrame, bom: bool = False) -> None:
        content = io.BytesIO()
        frame.write_csv(content, include_header=False, include_bom=bom, separator=separator)
        file.write(content.getbuffer())

    def write(rows: ScoringBatch | pl.DataFrame, added: Mapping[str, Any] | None = None) -> None:
        nonlocal started
        given = rows.cells if isinstance(rows, ScoringBatch) else rows
        frame = pl.DataFrame([as_shown(series) for series in with_columns(given, added or {})])
        n_as_given = 0 if isinstance(rows, ScoringBatch) and not rows.from_text else given.width
        if not started:
            unnamed, plain_utf8 = (rows.unnamed, rows.plain_utf8) if isinstance(rows, ScoringBatch) else ([], True)
            names = [None if name in unnamed and name.startswith("column_") else name for name in frame.columns]
            names[n_as_given:] = _as_text(pl.Series(names[n_as_given:], dtype=pl.String), marked).to_list()
            write_lines(pl.DataFrame([names], orient="row"), may_have_bom and not plain_utf8)  # or Excel garbles it
            started = True
        write_lines(frame.with_columns(_as_text(series, marked) for series in frame.get_columns()[n_as_given:]))

    yield write
    if marked:
        warn(Notice("formulas_escaped", cells=Examples.of(marked), n_cells=marked.total()))


def _as_text(series: pl.Series, marked: Counter[str]) -> pl.Series:
    """What was text in a workbook or in the model's file must not become a formula."""
    cells = series.alias("")
    if cells.dtype in (pl.Categorical, pl.Enum):
        cells = cells.cast(pl.String)
    if cells.dtype != pl.String:
        return series
    risky = cells.str.contains(_FORMULA).fill_null(False)
    if not risky.any():
        return series
    marked.update(cells.filter(risky))
    return ("'" + cells).zip_with(risky, cells).alias(series.name)


def _for_json(series: pl.Series) -> pl.Series:
    holds_bytes = series.dtype.is_nested() and any(kind in str(series.dtype) for kind in ("Binary", "Extension"))
    return spelled(series) if holds_bytes or series.dtype == pl.Duration else without_bytes(series)


@contextmanager
def _json_lines(file: IO[bytes]) -> Iterator[Sink]:
    def sink(frame: pl.DataFrame, *_: object) -> None:
        file.write(pl.DataFrame([_for_json(series) for series in frame]).write_ndjson().encode())

    yield sink


@contextmanager
def _parquet(file: IO[bytes]) -> Iterator[Sink]:
    """Polars cannot append to Parquet, so the batches wait on disk."""
    with tempfile.TemporaryDirectory() as folder:
        parts: list[Path] = []

        def sink(frame: pl.DataFrame, *_: object) -> None:
            parts.append(Path(folder, str(len(parts))))
            with _as_os_error():
                frame.write_ipc(parts[-1], compression="lz4")

        yield sink
        with _as_os_error():
            pl.concat([pl.scan_ipc(part, glob=False) for part in parts], how="vertical_relaxed").sink_parquet(file)


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError as problem:
        raise OSError(errno.EIO, str(problem).partition("\n")[0]) from problem


@contextmanager
def _excel(file: IO[bytes]) -> Iterator[Sink]:
    with workbook(file) as add_sheet:
        yield add_sheet(None).write


_TYPED = {".parquet": _parquet, ".xlsx": _excel, ".jsonl": _json_lines, ".ndjson": _json_lines}
