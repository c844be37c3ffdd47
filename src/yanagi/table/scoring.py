"""Reading a file of any size for a fitted model: by its schema, a batch at a time, with the cells kept as they were."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from numpy.typing import NDArray

from yanagi.errors import counted, warn
from yanagi.native.columns import Columns
from yanagi.table.column import Column, Mismatches
from yanagi.table.files.grids import grid_of
from yanagi.table.files.meaning import settle_all
from yanagi.table.files.options import ReadOptions
from yanagi.table.files.source import opened
from yanagi.table.names import match_names
from yanagi.table.reading import reader_for
from yanagi.table.schema import Schema
from yanagi.table.values import Values, values_of

_BATCH_BYTES = 2**23
_FAR = 0.5  # as a share of the training range

# The spellings that a typed file can hold without a change of meaning: no code, and no digit lost.
_PLAIN: dict[Any, str] = {
    pl.Int64: r"^(?:0|-?[1-9]\d{0,14})$",
    pl.Float64: r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]?\d{1,2})?$",
    pl.Boolean: r"^(?:true|false)$",
    pl.Date: r"^[12]\d{3}-\d\d-\d\d$",
    pl.Datetime: r"^[12]\d{3}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{1,6})?$",
}


@dataclass(frozen=True)
class Batch:
    """Some rows of a file."""

    cells: pl.DataFrame
    """As they were: text, unless the format has types."""
    data: Columns
    """The predictors, encoded. A model's `predict` takes them as it takes a table."""
    plain_types: dict[str, Any]
    """The columns of text that are plain numbers, booleans or dates throughout the file."""
    unnamed: list[str]
    """The columns whose names were made up."""
    plain_utf8: bool
    """False if the file had a BOM or another encoding, as a spreadsheet's export does."""

    def typed(self) -> pl.DataFrame:
        """The cells, for a format that has types."""
        return self.cells.with_columns(
            _as_type(self.cells[name].alias(""), dtype).alias(name) for name, dtype in self.plain_types.items()
        )


def _as_type(cells: pl.Series, dtype: Any) -> pl.Series:
    if dtype == pl.Datetime:
        return cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    if dtype == pl.Date:
        return cells.str.to_date("%Y-%m-%d", strict=False)
    return cells == "true" if dtype == pl.Boolean else cells.cast(dtype, strict=False)


def _is_plain(cells: pl.Series, dtype: Any) -> bool:
    fits = all(part.str.contains(_PLAIN[dtype]).all() for part in (cells.head(20), cells))
    return fits and (not dtype.is_temporal() or _as_type(cells, dtype).null_count() == cells.null_count())


@dataclass
class _Watch:
    """Encodes one column, and counts what training did not prepare the model for."""

    column: Column
    mismatches: Mismatches = field(default_factory=lambda: Mismatches(Counter(), Counter()))
    n_gaps: int = 0
    n_far: int = 0
    far_example: float = 0.0

    def encode(self, values: Values) -> NDArray[Any]:
        column = self.column
        encoded = column.encode(values, self.mismatches)
        self.n_gaps += 0 if column.has_gaps else int(values.gaps.sum())
        if column.kind in ("number", "date", "datetime") and column.low is not None and column.high is not None:
            margin = _FAR * column.high - _FAR * column.low
            far = encoded[(encoded < column.low - margin) | (encoded > column.high + margin)]
            self.far_example = far[0] if len(far) and not self.n_far else self.far_example
            self.n_far += len(far)
        return encoded

    def report(self) -> None:
        column, findings = self.column, self.mismatches.findings()
        if self.n_gaps:
            findings.append(f"a gap in {counted(self.n_gaps, 'row')}, where training had none")
        if self.n_far:
            low, high, example = (column.text(value or 0) for value in (column.low, column.high, self.far_example))
            findings.append(
                f"{counted(self.n_far, 'value')}, such as {example}, far outside the training range of {low} to {high}"
            )
        if findings:
            warn(f"Column {column.name!r}: {'; '.join(findings)}.")


def read_batches(source: Any, schema: Schema, *, batch_bytes: int = _BATCH_BYTES, **options: Any) -> Iterator[Batch]:
    """Yield one batch or more, then warn once for each column that held surprises. The options are `read_table`'s.

    A first pass looks at every cell, so a mistake stops the job before any batch is out, and a date or a number
    reads the same wherever in the file it stands.
    """
    settings = ReadOptions.of(options)
    with opened(source, settings) as file:
        grid = grid_of(file, settings)
        names = match_names(schema.names, grid.names)
        readers = {name: reader_for(column, name, grid, settings) for name, column in zip(names, schema, strict=True)}
        typeless = file.format in ("csv", "tsv", "excel")
        levelled = {name for name, column in zip(names, schema, strict=True) if column.has_levels}
        fitting = {name: list(_PLAIN) for name in grid.names if typeless and name not in levelled}
        empty, kept = set(grid.unnamed) - set(names), []
        for number, cells in enumerate(grid.batches(batch_bytes)):
            columns = cells.columns()
            for name, reader in readers.items():
                if columns[name].dtype == pl.String:
                    reader.look(columns[name], cells.rows)
            fitting = {name: [t for t in types if _is_plain(columns[name], t)] for name, types in fitting.items()}
            empty = {name for name in empty if columns[name].is_null().all()}
            kept = [] if number else [cells]
        settle_all(list(readers.values()))
        for message in file.notes:
            warn(message)
        plain_types = {name: types[0] for name, types in fitting.items() if types and name not in empty}
        watches = [_Watch(column) for column in schema]
        for cells in kept or grid.batches(batch_bytes):
            columns = columns if kept else cells.columns()
            parsed = (
                readers[name].read(columns[name]) if columns[name].dtype == pl.String else columns[name]
                for name in names
            )
            encoded = [
                watch.encode(values_of(series, watch.column.name))
                for watch, series in zip(watches, parsed, strict=True)
            ]
            frame = pl.DataFrame({name: series for name, series in columns.items() if name not in empty})
            yield Batch(
                frame,
                Columns(encoded, len(frame)),
                plain_types,
                grid.unnamed,
                file.facts.get("encoding", "UTF-8") == "UTF-8",
            )
    for watch in watches:
        watch.report()
