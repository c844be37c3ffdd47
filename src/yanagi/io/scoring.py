"""Reading a file of any size for a fitted model: by its schema, a batch at a time, with the cells kept as they were."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.notices import Notice, warn
from yanagi.data.column import Column, Mismatches, warn_of_findings
from yanagi.data.frames.series import values_of
from yanagi.data.frames.values import Values
from yanagi.data.names import match_names, names_found
from yanagi.data.schema import Schema
from yanagi.data.text.texts import Texts, with_texts
from yanagi.io.cells import Cells
from yanagi.io.grids import Grid, grid_of
from yanagi.io.inference.column_reader import ColumnReader
from yanagi.io.inference.settling import settle_all
from yanagi.io.options import ReadOptions
from yanagi.io.plain_types import SPELLINGS, as_type, is_plain
from yanagi.io.reading import guessing_reader, outcome_spellings, reader_for, threads_for
from yanagi.io.source import opened
from yanagi.io.workbook import FORMATTABLE

# of a batch
_FEWEST_BYTES = 2**24
_MOST_BYTES = 2**28
_BYTES_A_COLUMN = 2**17  # each column of each batch has a fixed cost
_FAR = 0.5  # as a share of the training range


@dataclass(frozen=True, kw_only=True)
class ScoringBatch:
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
    from_text: bool
    """Whether the file was delimited text, which cannot tell a formula from text that looks like one."""
    mixed: dict[str, pl.Series]
    """The numbers and dates of the columns that mix those with text."""
    others: dict[str, pl.Series] = field(default_factory=dict)
    """Those of the columns that were `also` asked for that the file has, read as `read_table` would."""

    def typed(self) -> pl.DataFrame:
        """The cells, for a format that has types."""
        return self.cells.with_columns(
            as_type(self.cells[name].alias(""), dtype).alias(name) for name, dtype in self.plain_types.items()
        )

    def take(self, rows: NDArray[Any]) -> "ScoringBatch":
        """Some of the rows, to be written. They no longer carry their `data`."""
        mixed = {name: series.gather(rows) for name, series in self.mixed.items()}
        return replace(self, cells=self.cells[rows], data=Columns([], len(rows)), mixed=mixed)

    def followed_by(self, other: "ScoringBatch") -> "ScoringBatch":
        """The rows of both, likewise. All batches of a file have the same `mixed` columns."""
        cells = pl.concat([self.cells, other.cells], how="vertical_relaxed")
        mixed = {name: pl.concat([series, other.mixed[name]]) for name, series in self.mixed.items()}
        return replace(self, cells=cells, data=Columns([], len(cells)), mixed=mixed)


@dataclass(kw_only=True)
class _Watch:
    """Reads and encodes one predictor, and counts what training did not prepare the model for."""

    column: Column
    reader: ColumnReader
    mismatches: Mismatches = field(default_factory=lambda: Mismatches(Counter(), Counter()))
    n_missing: int = 0
    n_far: int = 0
    far_example: float = 0.0

    def look(self, columns: dict[str, pl.Series], cells: Cells) -> None:
        self.reader.look(columns[self.reader.name], cells.rows, cells.typed.get(self.reader.name))

    def encode(self, columns: dict[str, pl.Series], cells: Cells) -> tuple[NDArray[Any], Values]:
        column = self.column
        values = values_of(self.reader.read(columns[self.reader.name], cells.typed.get(self.reader.name)), column.name)
        encoded = column.encode(values, self.mismatches)
        self.n_missing += 0 if column.has_missing else int(values.missing.sum())
        if column.kind in ("number", "date", "datetime") and column.low is not None and column.high is not None:
            margin = _FAR * column.high - _FAR * column.low
            far = encoded[(encoded < column.low - margin) | (encoded > column.high + margin)]
            self.far_example = far[0] if len(far) and not self.n_far else self.far_example
            self.n_far += len(far)
        return encoded, values

    def report(self) -> None:
        column = self.column
        findings = self.mismatches.findings()
        if self.n_missing:
            findings.append(Notice("new_missing_values", count=self.n_missing))
        if self.n_far:
            low, high, example = (column.text(value or 0) for value in (column.low, column.high, self.far_example))
            findings.append(Notice("far_values", count=self.n_far, example=example, low=low, high=high))
        warn_of_findings(column.name, findings)


class _Others:
    """Reads columns that a job wants beside the predictors, such as the outcome, where the file has them."""

    def __init__(
        self,
        schema: Schema,
        wanted: Sequence[str],
        grid: Grid,
        options: ReadOptions,
        predictors: dict[str, ColumnReader],
    ) -> None:
        self._names = names_found(wanted, grid.names)
        self._guess = partial(guessing_reader, grid=grid, options=options)
        self._spellings = outcome_spellings(schema, grid.names)
        self._predictors = predictors
        self.own: dict[str, ColumnReader] = {}

    def look(self, columns: dict[str, pl.Series], cells: Cells) -> None:
        """A column's kind is guessed from the first batch in which it has a cell."""
        for name in set(self._names.values()) - set(self._predictors):
            typed = cells.typed.get(name)
            if name not in self.own and columns[name].null_count() < len(columns[name]):
                self.own[name] = self._guess(name, columns[name], typed, trained=self._spellings.get(name))
            if name in self.own:
                self.own[name].look(columns[name], cells.rows, typed)

    def read(self, columns: dict[str, pl.Series], cells: Cells) -> dict[str, pl.Series]:
        readers = self._predictors | self.own
        return {
            wanted: readers[name].read(columns[name], cells.typed.get(name)).alias(wanted)
            for wanted, name in self._names.items()
            if name in readers
        }


def column_names(source: Any, **options: Any) -> list[str]:
    """A file's header. The options are `read_table`'s."""
    settings = ReadOptions.of(options)
    with opened(source, settings) as file:
        return grid_of(file, settings).names


def read_batches(
    source: Any,
    schema: Schema,
    *,
    typed: bool = True,
    also: Sequence[str] = (),
    batch_bytes: int | None = None,
    **options: Any,
) -> Iterator[ScoringBatch]:
    """Yield one batch or more, then warn once for each column that held surprises. The options are `read_table`'s.

    A first pass looks at every cell, so a mistake stops the job before any batch is out, and a date or a number
    reads the same wherever in the file it stands. Only if `typed` does it look for `plain_types`.
    """
    settings = ReadOptions.of(options)
    with opened(source, settings, schema.origin.encoding) as file:
        file.schema = schema
        file.missing = schema.origin.missing
        grid = grid_of(file, settings)
        watches = [
            _Watch(column=column, reader=reader_for(schema, column, name, grid, settings))
            for name, column in zip(match_names(schema.names, grid.names), schema, strict=True)
        ]
        n_bytes = batch_bytes or min(max(_BYTES_A_COLUMN * len(grid.names), _FEWEST_BYTES), _MOST_BYTES)
        others = _Others(schema, also, grid, settings, {watch.reader.name: watch.reader for watch in watches})
        survey = _Survey.of(grid, watches, others, typed, n_bytes)
        _settle([*(watch.reader for watch in watches), *others.own.values()], schema, survey, n_bytes)
        for notice in file.notices:
            warn(notice)
        plain_utf8 = file.facts.get("encoding", "UTF-8") == "UTF-8"
        from_text = grid.separator is not None
        for cells, columns in survey.kept or ((cells, cells.columns()) for cells in grid.batches(n_bytes)):
            n_rows = len(cells.rows)
            read = threads_for(n_rows, len(watches)).map(partial(_Watch.encode, columns=columns, cells=cells), watches)
            frame = pl.DataFrame({name: series for name, series in columns.items() if name not in survey.empty})
            texts = {j: Texts.of(read[j][1]) for j in schema.open_positions}
            data = with_texts(Columns([encoded for encoded, _ in read], n_rows), texts)
            mixed = cells.typed
            if typed and from_text:
                mixed = {
                    watch.reader.name: _workbook_numbers(columns[watch.reader.name], encoded)
                    for watch, (encoded, _) in zip(watches, read, strict=True)
                    if watch.column.kind == "number" and watch.reader.name not in survey.plain_types
                }
            yield ScoringBatch(
                cells=frame,
                data=data,
                plain_types=survey.plain_types,
                unnamed=grid.unnamed,
                plain_utf8=plain_utf8,
                from_text=from_text,
                mixed=mixed,
                others=others.read(columns, cells),
            )
    for watch in watches:
        watch.report()


def _workbook_numbers(cells: pl.Series, values: NDArray[Any]) -> pl.Series:
    """The numbers of cells such as `1,200`, `0,5` and `22%`, so that a workbook can sort and sum them."""
    is_number = cells.str.contains(FORMATTABLE.pattern).fill_null(False).to_numpy()
    return pl.Series(np.where(is_number, values, np.nan), nan_to_null=True)


class _Survey(NamedTuple):
    """What the first pass finds."""

    empty: set[str]
    """The columns with neither a name nor a cell."""
    plain_types: dict[str, Any]
    kept: list[tuple[Cells, dict[str, pl.Series]]]
    """The file's only batch, which need not be read again."""

    @classmethod
    def of(cls, grid: Grid, watches: list[_Watch], others: _Others, typed: bool, n_bytes: int) -> "_Survey":
        typeless = typed and grid.separator is not None
        levelled = {watch.reader.name for watch in watches if watch.column.has_levels or watch.column.is_open}
        fitting = {name: list(SPELLINGS) for name in grid.names if typeless and name not in levelled}
        empty = set(grid.unnamed) - {watch.reader.name for watch in watches}
        kept = []
        for number, cells in enumerate(grid.batches(n_bytes)):
            columns = cells.columns()
            threads_for(*cells.frame.shape).map(partial(_Watch.look, columns=columns, cells=cells), watches)
            others.look(columns, cells)
            fitting = {name: [t for t in types if is_plain(columns[name], t)] for name, types in fitting.items()}
            empty = {name for name in empty if columns[name].is_null().all()}
            kept = [] if number else [(cells, columns)]
        return cls(empty, {name: types[0] for name, types in fitting.items() if types and name not in empty}, kept)


def _settle(readers: list[ColumnReader], schema: Schema, survey: _Survey, n_bytes: int) -> None:
    """The columns that the model does not use are looked at only if a predictor's own cells leave a doubt."""
    others: dict[str, ColumnReader] = {}
    doubtful = next((reader for reader in readers if reader.in_doubt), None)
    if doubtful is not None:
        grid = doubtful.grid
        outcomes = outcome_spellings(schema, grid.names)
        unused = set(grid.names) - {reader.name for reader in readers}
        for cells in [cells for cells, _ in survey.kept] or grid.batches(n_bytes):
            columns = cells.columns()
            for name in unused:
                typed = cells.typed.get(name)
                if name not in others:
                    others[name] = guessing_reader(
                        name, columns[name], typed, grid, doubtful.options, outcomes.get(name)
                    )
                others[name].look(columns[name], cells.rows, typed)
    settle_all(readers, list(others.values()))
