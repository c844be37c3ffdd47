"""Files in, Polars frames out, with a record of how they were read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import IO, TYPE_CHECKING, Any, cast

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.wording import counted, listing
from yanagi.data.frames.origin import CellFamily, Origin, Spelling, with_origin
from yanagi.data.names import match_names, names_found
from yanagi.data.spelling.text import tidy_cells
from yanagi.io.cells import Cells
from yanagi.io.flat_types import as_text
from yanagi.io.grids import Grid, grid_of
from yanagi.io.inference.column_reader import ColumnReader
from yanagi.io.inference.families import guess_family
from yanagi.io.inference.settling import settle_all
from yanagi.io.inference.standard import without_nan
from yanagi.io.joining import joined_tables
from yanagi.io.options import ReadOptions
from yanagi.io.source import opened
from yanagi.parallel.threads import Threads

if TYPE_CHECKING:  # they would bring Numba, which reading does not need
    from yanagi.data.column import Column
    from yanagi.data.schema import Schema

_BLOCK_BYTES = 2**31
_ROWS_WORTH_THREADS = 3_000
_CELLS_WORTH_THREADS = 500_000
_FAMILIES: dict[str, CellFamily] = {"number": "number", "boolean": "boolean", "date": "date", "datetime": "date"}


@dataclass(frozen=True)
class Reading:
    """How a file was read."""

    facts: dict[str, str]
    """The format, and where they apply the encoding, separator, sheet, header and what was left out."""
    columns: pl.DataFrame
    """`column, kind, read_as, missing, distinct, example`."""


def read_table(
    source: str | PathLike[str] | IO[Any] | Sequence[str | PathLike[str]],
    *,
    format: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header_row: int | Sequence[int] | None = None,
    rows: int | None = None,
    quoting: bool | None = None,
    day_first: bool | None = None,
    year_first: bool | None = None,
    missing: Sequence[str] = (),
    categorical: Sequence[str] = (),
    text: Sequence[str] = (),
    order: Mapping[str, Sequence[Any]] | None = None,
    rename_duplicates: bool = False,
    schema: "Schema | None" = None,
) -> pl.DataFrame:
    """Read CSV, TSV, Excel, Parquet, Arrow or JSON, compressed or not, as people save them.

    A column's type comes from all of its cells. Where a file is ambiguous, the error names the option that settles it.

    Parameters
    ----------
    source : str, Path, open file or list
        A file, a folder of Parquet files, or `"-"` for standard input. A list of files with the same columns, in any
        order, gives one table with the rows of each in turn.
    format : {"csv", "tsv", "excel", "parquet", "arrow", "jsonl", "json"}, optional
        By default the content tells the format, whatever the file is called.
    sheet : str or int, optional
        A sheet's name, or its number from 1. By default it is the first visible sheet that holds a table.
    encoding : str, optional
        Any encoding that Python knows. By default it is UTF-8, UTF-16 or the likeliest of the common code pages.
    separator : str, optional
        The character between cells. A comma, semicolon, tab or bar is found without it.
    decimal : {".", ","}, optional
        The decimal mark. By default the cells tell.
    header_row : int or list of int, optional
        The header's row, from 1, a list of all its rows, or 0 if there is none. By default it is found below any
        titles.
    rows : int, optional
        How many rows of data to read. By default the table ends above any totals and notes.
    quoting : bool, optional
        It is False if quotes are plain text, and True if they always enclose a cell.
    day_first : bool, optional
        Whether 01/02/2024 is in February. By default the cells tell.
    year_first : bool, optional
        Whether 24/01/15 is in 2024.
    missing : list of str, default=()
        More spellings of a missing value, such as `"-999"`.
    categorical : list of str, default=()
        Columns to keep as written, each value a level.
    text : list of str, default=()
        Columns of free text or names, whose words a model may read. By default the cells tell.
    order : dict of lists, optional
        The levels of each ordered column, lowest first.
    rename_duplicates : bool, default=False
        Whether a header `x, x` is read as `x, x_2` with no warning.
    schema : Schema, optional
        A model's `schema_`, to read its columns as they were in training. The training file's decimal marks, date
        orders, words for a missing value and encoding apply, and another unit is an error.

    Returns
    -------
    polars.DataFrame
        The table. A model that is fitted to this frame remembers how its columns were written.

    Examples
    --------
    >>> import io
    >>> import yanagi as yg
    >>> export = io.StringIO("shop;revenue\\n007;1.234,50\\n120;98,00\\n")
    >>> yg.read_table(export).rows()
    [('007', 1234.5), ('120', 98.0)]
    """
    options = dict(locals())
    del options["source"], options["schema"]
    settings = ReadOptions.of(options)
    if type(source) not in (list, tuple):  # a part of a Parquet folder is a named tuple
        return _read(source, schema, settings)[0]

    def read(file: Any, as_written: list[str]) -> pl.DataFrame:
        return _read(file, schema, replace(settings, categorical=(*settings.categorical, *as_written)))[0]

    return joined_tables(cast(Sequence[Any], source), read)


def read_with_record(source: Any, *, schema: "Schema | None" = None, **options: Any) -> tuple[pl.DataFrame, Reading]:
    """`read_table`, and how the file and each column were read."""
    frame, facts, how = _read(source, schema, ReadOptions.of(options))

    def describe(series: pl.Series) -> tuple[Any, ...]:
        present = series.alias("").drop_nulls() if series.has_nulls() else series
        example = str(present[0])[:40] if len(present) else ""
        return series.name, _kind(series), how.get(series.name, ""), series.null_count(), present.n_unique(), example

    rows = threads_for(*frame.shape).map(describe, frame)
    columns = pl.DataFrame(rows, ["column", "kind", "read_as", "missing", "distinct", "example"], orient="row")
    return frame, Reading({**facts, "size": f"{counted(len(frame), 'row')}, {counted(frame.width, 'column')}"}, columns)


def _kind(series: pl.Series) -> str:
    kinds = {pl.Boolean: "boolean", pl.Enum: "ordered", pl.Date: "date", pl.Datetime: "datetime", pl.String: "text"}
    return "number" if series.dtype.is_numeric() else kinds.get(series.dtype.base_type(), str(series.dtype).lower())


def threads_for(n_rows: int, n_columns: int) -> Threads:
    """For work on each column. On short ones it is mostly Python's, which threads only slow."""
    return Threads(None if n_rows > _ROWS_WORTH_THREADS and n_rows * n_columns > _CELLS_WORTH_THREADS else 1)


def reader_for(schema: "Schema", column: "Column", name: str, grid: Grid, options: ReadOptions) -> ColumnReader:
    """The reader of the file's column `name`, which a model knows as `column`."""
    return ColumnReader(
        name=name,
        family="text" if column.low is None else _FAMILIES.get(column.kind, "text"),
        grid=grid,
        options=options,
        demanded=True,
        trained=schema.origin.spellings.get(column.name),
        trained_range=None if column.low is None or column.high is None else (column.low, column.high),
        time_zone=column.time_zone,
    )


def outcome_spellings(schema: "Schema", names: Sequence[str]) -> dict[str, Spelling]:
    """How the outcome's columns were spelled in training, by what they are called among `names`."""
    predictors = set(schema.names)
    spellings = {name: found for name, found in schema.origin.spellings.items() if name not in predictors}
    return {found: spellings[name] for name, found in names_found(spellings, names).items()}


def guessing_reader(
    name: str, cells: pl.Series, typed: pl.Series | None, grid: Grid, options: ReadOptions, trained: Spelling | None
) -> ColumnReader:
    """The reader of a column that is no predictor. It may be the outcome, which a new file need not fill in."""
    is_text = grid.is_columnar and cells.dtype == pl.String
    if is_text or (trained and trained.family == "text"):
        return ColumnReader(name=name, family="text", grid=grid, options=options, trained=trained)
    family = guess_family(cells, [*options.missing, *(trained.missing if trained else ())], typed)
    return ColumnReader(name=name, family=family, grid=grid, options=options, trained=trained)


def _read(
    given: Any, schema: "Schema | None", options: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str], dict[str, str]]:
    with opened(given, options, schema.origin.encoding if schema else None) as source:
        source.schema = schema
        source.missing = schema.origin.missing if schema is not None else ()
        grid = grid_of(source, options, keep_text=schema is not None)
        cells = Cells.joined(list(grid.batches(_BLOCK_BYTES)))
    known = dict(zip(match_names(schema.names, grid.names), schema, strict=True)) if schema else {}
    text_names = {
        name: match_names([name], grid.names)[0] for name in (*options.categorical, *options.text, *options.order)
    }
    columns = cells.columns()
    if not grid.is_columnar:
        columns = {name: without_nan(series) for name, series in columns.items()}
    for name in grid.unnamed:
        if name not in known and name not in text_names.values() and _is_no_data(name, columns[name], grid):
            del columns[name]

    outcomes = outcome_spellings(schema, grid.names) if schema is not None else {}

    def look(name: str) -> ColumnReader:
        if schema and name in known:
            reader = reader_for(schema, known[name], name, grid, options)
        elif name in text_names.values():
            reader = ColumnReader(name=name, family="text", grid=grid, options=options)
        else:
            reader = guessing_reader(name, columns[name], cells.typed.get(name), grid, options, outcomes.get(name))
        reader.look(columns[name], cells.rows, cells.typed.get(name))
        return reader

    def read(reader: ColumnReader) -> pl.Series:
        values = reader.read(columns[reader.name], cells.typed.get(reader.name))
        return values if values.dtype == columns[reader.name].dtype else _dates_if_no_times(values)

    threads = threads_for(*cells.frame.shape)
    speakers = {name: name for name in columns}
    if not (schema or options.missing or text_names):  # typed columns then stay as they are, so one speaks for its type
        firsts: dict[Any, str] = {}
        speakers |= {
            name: firsts.setdefault(series.dtype, name) for name, series in columns.items() if series.dtype != pl.String
        }
    readers = threads.map(look, list(dict.fromkeys(speakers.values())))
    settle_all(readers)
    columns.update(zip((reader.name for reader in readers), threads.map(read, readers), strict=True))
    spellings = {reader.name: reader.spelling for reader in readers}
    hows = {reader.name: reader.how for reader in readers}
    for name, found in text_names.items():
        text = as_text(columns[found])
        columns[found] = _ordered(found, text, options.order[name]) if name in options.order else text
        if found in spellings:
            spellings[found] = replace(spellings[found], is_free_text=name in options.text)
    for notice in sorted(source.notices, key=str):  # threads found them in any order
        warn(notice)
    names = {name: known[name].name if name in known else name for name in columns}
    frame = pl.DataFrame({names[name]: series for name, series in columns.items()})
    origin = Origin(encoding=source.encoding, spellings={names[name]: spellings[speakers[name]] for name in columns})
    return with_origin(frame, origin), source.facts, {name: hows[speakers[name]] for name in columns}


def _is_no_data(name: str, series: pl.Series, grid: Grid) -> bool:
    """Whether a column without a name is empty, or is the index that pandas and R write."""
    text = tidy_cells(as_text(series)).fill_null("")
    if (text == "").all():
        return True
    if name != grid.names[0] and not grid.is_columnar:
        return False
    if text.cast(pl.Int64, strict=False).has_nulls():
        if guess_family(text, []) != "text" or not text.is_unique().all():
            return False
        grid.source.note(Notice("row_names", file=grid.source.name, example=text[0]))
    grid.source.facts["left out"] = "an unnamed index column"
    return True


def _dates_if_no_times(series: pl.Series) -> pl.Series:
    if not isinstance(series.dtype, pl.Datetime) or series.dtype.time_zone:
        return series
    return series.dt.date() if (series.dt.truncate("1d") == series).all() else series


def _ordered(name: str, text: pl.Series, order: Sequence[Any]) -> pl.Series:
    levels = [str(level).strip() for level in order]
    if isinstance(order, str) or len(set(levels)) < len(levels):
        raise YanagiError(f"The order of {name!r} must be a list that names each level once; got {order!r}.")
    ordered = text.cast(pl.Enum(levels), strict=False)
    others = text.filter(ordered.is_null()).drop_nulls().unique(maintain_order=True)
    if len(others):
        raise YanagiError(f"Column {name!r} also holds {listing(others)}. Add each level to its order.")
    return ordered
