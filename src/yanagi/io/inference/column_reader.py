"""What a column's cells mean. Every cell has a say, so a reader first looks at them all and then reads."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import polars as pl

from yanagi.core.notices import Examples, Notice
from yanagi.data.frames.origin import CellFamily, Spelling
from yanagi.data.spelling import spellings
from yanagi.data.spelling.offsets import in_zone, zones_written
from yanagi.data.spelling.spellings import COMMA, DAY_FIRST, MONTH_FIRST, OTHER_MARK, POINT, YEAR_FIRST, Readings
from yanagi.data.spelling.text import is_missing_word, tidy_cells
from yanagi.data.spelling.units import is_bare_unit
from yanagi.data.zones import common_zone
from yanagi.io.grids import Grid
from yanagi.io.inference.conventions import ColumnEvidence, looks_year_first
from yanagi.io.inference.families import TIMES, may_be_lists
from yanagi.io.inference.findings import ColumnFindings, Strays
from yanagi.io.inference.levels import few_levels, read_text, twin_levels
from yanagi.io.inference.parts import CellParts, split, without_missing
from yanagi.io.inference.standard import (
    SAMPLE,
    formatted_numbers,
    looks_grouped,
    standard_dates,
    standard_numbers,
)
from yanagi.io.options import ReadOptions

_ORDERS = {True: [DAY_FIRST], False: [MONTH_FIRST], None: [DAY_FIRST, MONTH_FIRST]}
_ANY = ""
"""The key of a reading that every convention agrees on."""


class _Looked(NamedTuple):
    """A batch that was looked at, which need not be parsed again."""

    cells: pl.Series
    parts: CellParts
    readings: Readings


@dataclass(kw_only=True)
class ColumnReader:
    """`look` at every batch, have `settle_all` choose one convention, and then `read` each batch.

    A batch's `cells` are text or have a type. Where a file mixes the two, they are text, and `typed` also has the
    values of the cells that have a type. Those are never parsed again.
    """

    name: str
    family: CellFamily
    grid: Grid
    options: ReadOptions
    demanded: bool = False
    """Whether a model's schema gave the family. A family that was guessed may give way to text."""
    trained: Spelling | None = None
    trained_range: tuple[float, float] | None = None
    time_zone: str | None = None
    """The zone that a model knows for these times."""
    convention: str | None = None
    how: str = ""
    """For people: anything that was not plain about the column."""
    findings: ColumnFindings = field(default_factory=ColumnFindings)
    _unproven: tuple[pl.Series, pl.Series] | None = None
    """Cells, with their rows, that were read with a decimal point although their sample did not prove it."""
    last: _Looked | None = None

    @property
    def missing(self) -> list[str]:
        """The words for a missing value that the user gives now, or gave in training."""
        trained = self.trained.missing if self.trained else ()
        return [*trained, *(word for word in self.options.missing if word not in trained)]

    @property
    def spelling(self) -> Spelling:
        """What a model should remember, once the column is settled."""
        unit = None
        if self.family == "number":
            unit = max(self.findings.units, default="") or (
                self.trained_unit or (None if self.findings.all_typed else "")
            )
        convention = self.convention if self.family in ("number", "date") else None
        return Spelling(family=self.family, convention=convention, unit=unit, missing=tuple(self.missing))

    @property
    def trained_unit(self) -> str | None:
        return self.trained.unit if self.trained else None

    def look(self, cells: pl.Series, rows: pl.Series, typed: pl.Series | None = None) -> None:
        if self.family == "text":
            return
        self.look_for_proof()
        parts = self._parts(cells, typed)
        readings: Readings = {}
        if parts.text is not None:
            self.findings.all_typed = False
            readings = self._read_standard(parts.text, rows) or self._read_any(parts.text, rows)
        if parts.typed is not None and self.family == "number":
            self._look_at_typed_numbers(parts.typed)
        self.findings.n_cells += sum(len(part) - part.null_count() for part in parts if part is not None)
        self.last = _Looked(cells, parts, readings)
        if self.family == "number" and (self.trained_unit or "%" in self.findings.units):
            self.findings.measure(self.read(cells, typed))

    def look_for_proof(self) -> None:
        """Go through all the cells for one that proves the decimal point. Most files never need this."""
        if self._unproven is None:
            return
        cells, rows = self._unproven
        self._unproven = None
        dotted = cells.str.contains(POINT, literal=True) & cells.cast(pl.Float64, strict=False).is_not_null()
        proving = (dotted & ~cells.str.contains(f"^[-+]?{spellings.unsigned(COMMA)}$")).arg_true()
        if len(proving):
            self.findings.add_strays(COMMA, Strays(len(proving), rows[proving[0]], cells[proving[0]]))
        elif dotted.any():
            self.findings.disputes.setdefault((POINT, COMMA), cells.filter(dotted)[0])

    def read(self, cells: pl.Series, typed: pl.Series | None = None) -> pl.Series:
        if self.last is not None and self.last.cells is cells and self.family != "text":
            _, parts, readings = self.last
        else:
            parts = self._parts(cells, typed)
            readings = {}
        if parts.text is None:
            assert parts.typed is not None
            return parts.typed
        if self.family == "text":
            return self._read_text(parts.text)
        readings = readings or self._read_standard(parts.text, None) or {}
        if not readings or (self.convention == COMMA and list(readings) == [POINT]):
            readings = self._read_any(parts.text, None)
        values = without_missing(
            readings.get(self.convention or _ANY, next(iter(readings.values()))), self.missing, self._decimal
        )
        if parts.typed is not None:
            has_text = values.null_count() < len(values)
            values = pl.select(pl.coalesce(parts.typed, values)).to_series() if has_text else parts.typed
        return (
            in_zone(values, cells, self.time_zone or common_zone(self.findings.zones))
            if self.findings.zones
            else values
        )

    @property
    def _decimal(self) -> str:
        return COMMA if self.convention == COMMA else POINT

    def _parts(self, cells: pl.Series, typed: pl.Series | None) -> CellParts:
        return split(
            cells,
            typed,
            family=self.family,
            missing=self.missing,
            grid=self.grid,
            decimal=self._decimal,
            trained_unit=self.trained_unit,
            demanded=self.demanded,
        )

    def _look_at_typed_numbers(self, values: pl.Series) -> None:
        if not values.dtype.is_numeric():
            if values.dtype in TIMES:
                self.findings.units.add(spellings.CLOCK)
            return
        if (self.findings.units or self.trained_unit) and (values.max() or values.min()):
            self.findings.units.add("")
        if self.grid.separator is not None:  # Polars parsed them as it read the text, which proved the point
            self.findings.all_typed = False
            self.findings.add_strays(COMMA, Strays(len(values), 0, "", counted=False))

    def _read_text(self, cells: pl.Series) -> pl.Series:
        levels = few_levels(cells)
        twins = twin_levels(levels.values()) if levels and not self.demanded else []
        if twins:
            self.grid.source.note(Notice("twin_levels", column=self.name, levels=Examples.of(twins)))
        return read_text(cells, levels, self.missing)

    def _read_standard(self, cells: pl.Series, rows: pl.Series | None) -> Readings | None:
        if self.family != "number":
            found = standard_dates(cells) if self.family == "date" else None
            if found and rows is not None and zones_written(cells.head(SAMPLE)):  # every cell has the form of the first
                self.findings.zones |= zones_written(cells)
            return found and {_ANY: found.values}
        decimal = self.options.decimal
        point_is_usual = self.grid.separator in (",", None)
        found = standard_numbers(cells, decimal, point_is_usual) or formatted_numbers(cells, decimal)
        if not found:
            return None
        if found.decimal is None and not self.demanded:
            padded = (cells >= "00") & (cells < "0:")  # a zero and then a digit, since a colon follows the digits
            if padded.any():
                self._look_for_codes(cells.filter(padded))
        if found.decimal is not None and rows is not None:
            if found.proof is None:
                self._unproven = cells, rows
            else:
                strays = Strays(len(cells), rows[found.proof], cells[found.proof], counted=False)
                self.findings.add_strays(OTHER_MARK[found.decimal], strays)
        if found.values.max() or found.values.min():
            self.findings.units.add(found.unit or "")
        return {found.decimal or _ANY: found.values}

    def _look_for_codes(self, cells: pl.Series) -> None:
        if not self.demanded and cells.str.contains(spellings.CODE).any():
            self.family = "text"
            self.how = "codes, with their leading zeros or many digits"

    def _read_any(self, cells: pl.Series, rows: pl.Series | None) -> Readings:
        distinct = cells.unique(maintain_order=True).drop_nulls()
        tidy = tidy_cells(distinct)
        present = ~is_missing_word(tidy)
        distinct = distinct.filter(present)
        tidy = tidy.filter(present)
        readings, is_empty = self._spell_out(tidy)
        positions = cells.cast(pl.Enum(distinct), strict=False).to_physical()
        if rows is not None:
            for convention, reading in readings.items():
                is_stray = reading.is_null() & ~is_empty
                if is_stray.any():
                    unread = is_stray.gather(positions)
                    at = int(unread.arg_true()[0])
                    self.findings.add_strays(convention, Strays(int(unread.sum()), rows[at], cells[at]))
            for pair in combinations(readings, 2):
                first, second = (readings[convention] for convention in pair)
                for cell in tidy.filter(first != second).head(1):
                    self.findings.disputes.setdefault(pair, cell)
                self.findings.two_ways = self.findings.two_ways or not first.equals(second)
            self.findings.grouped = self.findings.grouped or looks_grouped(tidy)
        return {convention: reading.gather(positions) for convention, reading in readings.items()}

    def _spell_out(self, tidy: pl.Series) -> tuple[Readings, pl.Series]:
        """The readings, and which cells hold only a unit."""
        is_empty = tidy.is_null()
        if self.family == "boolean":
            words = spellings.TRUE_AND_FALSE | (spellings.YES_AND_NO if self.demanded else {})
            return spellings.booleans(tidy, words), is_empty
        if self.family == "date":
            readings, short = spellings.dates_in_any_order(
                spellings.without_day_numbers(tidy) if self.demanded else tidy
            )
            self.findings.zones |= zones_written(tidy)
            self.findings.short_year = self.findings.short_year or next(iter(tidy.filter(short)), None)
            if YEAR_FIRST in readings and self.findings.year_first is None:
                names_months = tidy.str.contains(r"^\d+\W[A-Za-z]").any()
                self.findings.year_first = not names_months and looks_year_first(
                    readings[YEAR_FIRST], readings[DAY_FIRST]
                )
            return readings, is_empty
        tidy = spellings.in_plain_characters(tidy)
        readings, marks, may_be_whole = spellings.numbers(tidy)
        values = readings[POINT].fill_null(readings[COMMA])
        has_unit = (values != 0) | (values.is_not_null() & marks.str.starts_with("°"))  # 0 is 0 in any other unit
        self.findings.units |= set(marks.filter(has_unit).fill_null("").unique())
        if values.has_nulls():
            units = {*marks.filter(values.is_not_null()).drop_nulls().unique(), *self.findings.units, self.trained_unit}
            is_empty = values.is_null() & is_bare_unit(tidy, [unit for unit in units if unit])
        if not tidy.str.contains("[.,]").any():
            self._look_for_codes(tidy)
        for decimal, reading in readings.items():
            has_decimals = tidy.filter(~is_empty).str.contains(decimal, literal=True).any()
            if may_be_whole and not has_decimals and (reading.abs() < 2**63).all():
                readings[decimal] = tidy.cast(pl.Int64, strict=False).fill_null(reading.cast(pl.Int64))
        return readings, is_empty

    @property
    def allowed(self) -> list[str]:
        if self.family == "number":
            return [self.options.decimal] if self.options.decimal else [POINT, COMMA]
        if self.family != "date":
            return [_ANY] if self.family == "boolean" else []
        orders = _ORDERS[self.options.day_first]
        if self.findings.year_first is None:
            return orders
        if self.options.year_first:
            return [YEAR_FIRST]
        return [*orders, YEAR_FIRST] if self.options.day_first is None else orders

    @property
    def fitting(self) -> list[str]:
        """The conventions that the options allow and that every cell so far fits."""
        return [convention for convention in self.allowed if convention not in self.findings.strays]

    def evidence(self) -> ColumnEvidence:
        """What the cells that were looked at say about their convention."""
        return ColumnEvidence(
            name=self.name,
            fitting=self.fitting,
            disputes=self.findings.disputes,
            trained=self.trained.convention if self.trained and self.trained.family == self.family else None,
            trained_range=self.trained_range,
            looks_grouped=self.findings.grouped,
            looks_year_first=bool(self.findings.year_first),
            is_beyond_doubt=lambda: self.demanded or not self.may_be_lists(),
        )

    @property
    def in_doubt(self) -> bool:
        """Whether the column's own cells leave its reading open."""
        self.look_for_proof()
        evidence = self.evidence()
        return evidence.disputed(evidence.likely) is not None

    def may_be_lists(self) -> bool:
        text = self.last.parts.text if self.last else None
        return text is not None and may_be_lists(text)
