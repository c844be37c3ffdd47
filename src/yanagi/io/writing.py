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
from yanagi.core.limits import check_limit
from yanagi.core.notices import Examples, Notice, warn
from yanagi.data.frames.conversion import with_columns
from yanagi.io.flat_types import as_shown, flat, spelled, without_bytes
from yanagi.io.scoring import ScoringBatch

_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_EXCEL_ROWS = 1_048_575
_EXCEL_COLUMNS = 16_384
_EXCEL_CHARACTERS = 32_767
_EXCEL_DIGITS = 15
_EXCEL_FIRST_YEAR = 1900
_FORMULA = r"(?s)^\s*(?:[=@].|[-+].*[(|!])"  # a sign alone, as in -1 or +ve, can call nothing

Sink = Callable[[pl.DataFrame, dict[str, pl.Series]], object]
"""It takes the rows, and `ScoringBatch.mixed`, which only a workbook can keep."""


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
        sink(with_columns(rows.typed(), added or {}), rows.mixed)
    else:
        sink(with_columns(rows, added or {}), {})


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
    def sink(frame: pl.DataFrame, _: object) -> None:
        file.write(pl.DataFrame([_for_json(series) for series in frame]).write_ndjson().encode())

    yield sink


@contextmanager
def _parquet(file: IO[bytes]) -> Iterator[Sink]:
    """Polars cannot append to Parquet, so the batches wait on disk."""
    with tempfile.TemporaryDirectory() as folder:
        parts: list[Path] = []

        def sink(frame: pl.DataFrame, _: object) -> None:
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


def _has_long_numbers(series: pl.Series) -> bool:
    cells = series.alias("")
    if cells.dtype.is_decimal():
        digits = cells.cast(pl.String).str.replace_all(r"\D", "").str.strip_chars("0")
        return (digits.str.len_bytes() > _EXCEL_DIGITS).any()
    return cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 10.0**_EXCEL_DIGITS).any()


def _for_excel(series: pl.Series, typed: pl.Series | None) -> list[Any]:
    if _has_long_numbers(series):
        return series.alias("").cast(pl.String).to_list()
    if series.dtype == pl.Duration:  # in days, which is how Excel holds one
        return [None if cell is None else cell.total_seconds() / 86_400 for cell in series]
    cells = flat(series).to_list()
    if series.dtype in (pl.Date, pl.Datetime):
        return [str(cell) if cell and cell.year < _EXCEL_FIRST_YEAR else cell for cell in cells]
    if typed is None:
        return cells
    return [cell if value is None else value for cell, value in zip(cells, _for_excel(typed, None), strict=True)]


@contextmanager
def _excel(file: IO[bytes]) -> Iterator[Sink]:
    import xlsxwriter

    with tempfile.TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(
            file, {"constant_memory": True, "tmpdir": folder, "nan_inf_to_errors": True, "remove_timezone": True}
        )
        sheet = book.add_worksheet()
        n_rows = 0
        remedy = "Write a .csv or .parquet file instead."
        patterns = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        patterns[pl.Duration] = "[h]:mm:ss"
        styles = {dtype: book.add_format({"num_format": pattern}) for dtype, pattern in patterns.items()}

        def write_text(_: Any, row: int, column: int, text: str, *__: Any) -> int:
            """The default would make formulas and links of some text."""
            check_limit(len(text), _EXCEL_CHARACTERS, "characters in one Excel cell", remedy)
            if text.startswith("<r>") and text.endswith("</r>"):  # it would pass for the writer's own markup
                return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
            return sheet.write_string(row, column, text)

        sheet.add_write_handler(str, write_text)

        def sink(frame: pl.DataFrame, mixed: dict[str, pl.Series]) -> None:
            nonlocal n_rows
            check_limit(n_rows + len(frame), _EXCEL_ROWS, "rows for Excel", remedy)
            check_limit(frame.width, _EXCEL_COLUMNS, "columns for Excel", remedy)
            if not n_rows:
                sheet.write_row(0, 0, frame.columns)
                sheet.freeze_panes(1, 0)
                for j, (name, dtype) in enumerate(frame.schema.items()):
                    sheet.set_column(j, j, min(40, max(19 if dtype == pl.Datetime else 12, len(name) + 2)))
            formats = [styles.get(mixed.get(series.name, series).dtype.base_type()) for series in frame]
            columns = [_for_excel(series, mixed.get(series.name)) for series in frame]
            for row in zip(*columns, strict=True):
                n_rows += 1
                for j, cell in enumerate(row):
                    if cell is not None:
                        sheet.write(n_rows, j, cell, formats[j])

        try:
            yield sink
            book.close()
        except xlsxwriter.exceptions.FileCreateError as problem:
            raise problem.args[0] from None


_TYPED = {".parquet": _parquet, ".xlsx": _excel, ".jsonl": _json_lines, ".ndjson": _json_lines}
