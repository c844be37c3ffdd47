"""What a column's cells mean. Every cell has a say, so a reader first looks at them all and then reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice
from yanagi.data.frames.origin import Family, Spelling
from yanagi.data.spelling import spellings
from yanagi.data.spelling.offsets import in_zone, zones_written
from yanagi.data.spelling.spellings import COMMA, DAY_FIRST, MONTH_FIRST, OTHER_MARK, POINT, YEAR_FIRST, Readings
from yanagi.data.spelling.text import is_missing_word, tidy_cells, without
from yanagi.data.spelling.units import compare_units, is_bare_unit
from yanagi.data.zones import common_zone
from yanagi.io.grids import Grid
from yanagi.io.inference.conventions import Evidence, Witnesses, looks_year_first
from yanagi.io.inference.families import TIMES, are_codes, family_of, may_be_lists
from yanagi.io.inference.levels import few_levels, read_text, twin_levels
from yanagi.io.inference.standard import (
    SAMPLE,
    formatted_numbers,
    looks_grouped,
    standard_dates,
    standard_numbers,
)
from yanagi.io.options import ReadOptions, option

_ORDERS = {True: [DAY_FIRST], False: [MONTH_FIRST], None: [DAY_FIRST, MONTH_FIRST]}
_FEW_LEVELS = 13
_ANY = ""
"""The key of a reading that every convention agrees on."""


class Strays(NamedTuple):
    """The cells that do not fit a convention."""

    n_rows: int
    row: int
    cell: str
    counted: bool = True
    """False where `n_rows` is only a bound."""


@lru_cache(16)
def _as_numbers(words: tuple[str, ...], decimal: str) -> list[float]:
    """The numbers among the user's words for a missing value, so that `-1` also stands for `-1.0` and a typed -1."""
    cells = pl.Series(words, dtype=pl.String)
    readings = spellings.numbers(cells.filter(~cells.str.contains(spellings.CODE)))[0]
    return readings[decimal].fill_null(readings[OTHER_MARK[decimal]]).drop_nulls().to_list()


def _as_text(typed: pl.Series) -> pl.Series:
    text = typed.cast(pl.String)
    return text.str.strip_suffix(".0") if typed.dtype.is_float() else text


def _with_clocks(times: pl.Series, cells: pl.Series) -> pl.Series:
    """Durations or times of day, with those that were typed as text, such as 36:00."""
    seconds = spellings.clocks(without(cells, times.is_not_null()))
    if not seconds.count():
        return times
    return times.cast(pl.Duration("us")).fill_null((seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")))


class _Parts(NamedTuple):
    """A batch of a column. A cell is in one part and null in the other, and a part with no cells may be None."""

    text: pl.Series | None
    typed: pl.Series | None


@dataclass(kw_only=True)
class ColumnReader:
    """`look` at every batch, `settle` on one convention, and then `read` each batch.

    A batch's `cells` are text or have a type. Where a file mixes the two, they are text, and `typed` also has the
    values of the cells that have a type. Those are never parsed again.
    """

    name: str
    family: Family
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
    _n_cells: int = 0
    _zones: set[str] = field(default_factory=set)
    _strays: dict[str, Strays] = field(default_factory=dict)
    _disputes: dict[tuple[str, str], str] = field(default_factory=dict)
    _two_ways: bool = False
    _grouped: bool = False
    _year_first: bool | None = None
    """Whether the dates look as if the year came first, or None if none could."""
    _units: set[str] = field(default_factory=set)
    """Those of the numbers other than 0. A bare number's is empty."""
    _all_typed: bool = True
    _largest: float = 0.0
    _whole: bool = True
    _short_year: str | None = None
    _unproven: tuple[pl.Series, pl.Series] | None = None
    """Cells, with their rows, that were read with a decimal point although their sample did not prove it."""
    _last: tuple[pl.Series, _Parts, Readings] | None = None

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
            unit = max(self._units, default="") or (self._trained_unit or (None if self._all_typed else ""))
        convention = self.convention if self.family in ("number", "date") else None
        return Spelling(family=self.family, convention=convention, unit=unit, missing=tuple(self.missing))

    @property
    def _trained_unit(self) -> str | None:
        return self.trained.unit if self.trained else None

    def look(self, cells: pl.Series, rows: pl.Series, typed: pl.Series | None = None) -> None:
        if self.family == "text":
            return
        self.look_for_proof()
        parts = self._parts(cells, typed)
        readings: Readings = {}
        if parts.text is not None:
            self._all_typed = False
            readings = self._read_standard(parts.text, rows) or self._read_any(parts.text, rows)
        if parts.typed is not None and self.family == "number":
            self._look_at_typed_numbers(parts.typed)
        self._n_cells += sum(len(part) - part.null_count() for part in parts if part is not None)
        self._last = cells, parts, readings
        if self.family == "number" and (self._trained_unit or "%" in self._units):
            self._measure(self.read(cells, typed))

    def look_for_proof(self) -> None:
        """Go through all the cells for one that proves the decimal point. Most files never need this."""
        if self._unproven is None:
            return
        cells, rows = self._unproven
        self._unproven = None
        dotted = cells.str.contains(POINT, literal=True) & cells.cast(pl.Float64, strict=False).is_not_null()
        proving = (dotted & ~cells.str.contains(f"^[-+]?{spellings.unsigned(COMMA)}$")).arg_true()
        if len(proving):
            self._add_strays(COMMA, Strays(len(proving), rows[proving[0]], cells[proving[0]]))
        elif dotted.any():
            self._disputes.setdefault((POINT, COMMA), cells.filter(dotted)[0])

    def read(self, cells: pl.Series, typed: pl.Series | None = None) -> pl.Series:
        if self._last is not None and self._last[0] is cells and self.family != "text":
            _, parts, readings = self._last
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
        values = self._without_missing(readings.get(self.convention or _ANY, next(iter(readings.values()))))
        if parts.typed is not None:
            has_text = values.null_count() < len(values)
            values = pl.select(pl.coalesce(parts.typed, values)).to_series() if has_text else parts.typed
        return in_zone(values, cells, self.time_zone or common_zone(self._zones)) if self._zones else values

    def _parts(self, cells: pl.Series, typed: pl.Series | None) -> _Parts:
        if cells.dtype != pl.String or (self.grid.is_columnar and not self.demanded):
            if self.grid.source.format == "excel" and family_of(cells) != self.family and cells.dtype not in TIMES:
                return _Parts(self._trimmed(_as_text(cells)), None)  # such as a code, or a date's day number
            return _Parts(None, self._without_missing(cells))
        if self.family == "text":
            return _Parts(cells, None)
        has_times = typed is not None and typed.dtype in TIMES
        if typed is not None and family_of(typed) == self.family:
            typed = _with_clocks(typed, cells) if has_times else typed
            text = self._trimmed(without(cells, typed.is_not_null()))
            if not has_times or is_missing_word(tidy_cells(text)).all():
                return _Parts(text, self._without_missing(typed))
        text = self._trimmed(cells)
        if has_times or self._trained_unit == spellings.CLOCK:
            text = spellings.with_clocks_as_seconds(text)
        return _Parts(text, None)

    def _without_missing(self, values: pl.Series) -> pl.Series:
        is_opaque = values.dtype in (pl.Duration, pl.Binary, pl.Object) or isinstance(values.dtype, pl.BaseExtension)
        if not self.missing or values.dtype.is_nested() or is_opaque:
            return values
        if not values.dtype.is_numeric():
            return without(values, values.cast(pl.String).str.strip_suffix(" 00:00:00.000000").is_in(self.missing))
        numbers = _as_numbers(tuple(self.missing), COMMA if self.convention == COMMA else POINT)
        return without(values, values.cast(pl.Float64).is_in(numbers)) if numbers else values

    def _look_at_typed_numbers(self, values: pl.Series) -> None:
        if not values.dtype.is_numeric():
            if values.dtype in TIMES:
                self._units.add(spellings.CLOCK)
            return
        if (self._units or self._trained_unit) and (values.max() or values.min()):
            self._units.add("")
        if self.grid.separator is not None:  # Polars parsed them as it read the text, which proved the point
            self._all_typed = False
            self._add_strays(COMMA, Strays(len(values), 0, "", counted=False))

    def _measure(self, values: pl.Series) -> None:
        """Note the size of the numbers, which tells percentages from fractions, and yen from thousands of them."""
        if values.dtype.is_numeric():
            sizes = values.cast(pl.Float64).fill_nan(None).abs()
            self._largest = max(self._largest, sizes.fill_null(0).to_numpy().max(initial=0))
            self._whole = self._whole and (sizes == sizes.floor()).all()

    def _read_text(self, cells: pl.Series) -> pl.Series:
        levels = few_levels(cells)
        twins = twin_levels(levels.values()) if levels and not self.demanded else []
        if twins:
            self.grid.source.note(Notice("twin_levels", column=self.name, levels=Examples.of(twins)))
        return read_text(cells, levels, self.missing)

    def _trimmed(self, cells: pl.Series) -> pl.Series:
        """Without the user's words for a missing value, and any padding, which would bar the quick way."""
        if self.missing or any(cell and cell != cell.strip() for cell in cells.head(3).to_list()):
            cells = cells.str.strip_chars()
        return without(cells, cells.is_in(self.missing)) if self.missing else cells

    def _read_standard(self, cells: pl.Series, rows: pl.Series | None) -> Readings | None:
        if self.family != "number":
            found = standard_dates(cells) if self.family == "date" else None
            if found and rows is not None and zones_written(cells.head(SAMPLE)):  # every cell has the form of the first
                self._zones |= zones_written(cells)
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
                self._add_strays(OTHER_MARK[found.decimal], strays)
        if found.values.max() or found.values.min():
            self._units.add(found.unit or "")
        return {found.decimal or _ANY: found.values}

    def _add_strays(self, convention: str, strays: Strays) -> None:
        before = self._strays.get(convention)
        if before:
            strays = before._replace(n_rows=before.n_rows + strays.n_rows, counted=before.counted and strays.counted)
        self._strays[convention] = strays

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
                    self._add_strays(convention, Strays(int(unread.sum()), rows[at], cells[at]))
            for pair in combinations(readings, 2):
                first, second = (readings[convention] for convention in pair)
                for cell in tidy.filter(first != second).head(1):
                    self._disputes.setdefault(pair, cell)
                self._two_ways = self._two_ways or not first.equals(second)
            self._grouped = self._grouped or looks_grouped(tidy)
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
            self._zones |= zones_written(tidy)
            self._short_year = self._short_year or next(iter(tidy.filter(short)), None)
            if YEAR_FIRST in readings and self._year_first is None:
                names_months = tidy.str.contains(r"^\d+\W[A-Za-z]").any()
                self._year_first = not names_months and looks_year_first(readings[YEAR_FIRST], readings[DAY_FIRST])
            return readings, is_empty
        tidy = spellings.in_plain_characters(tidy)
        readings, marks, may_be_whole = spellings.numbers(tidy)
        values = readings[POINT].fill_null(readings[COMMA])
        has_unit = (values != 0) | (values.is_not_null() & marks.str.starts_with("°"))  # 0 is 0 in any other unit
        self._units |= set(marks.filter(has_unit).fill_null("").unique())
        if values.has_nulls():
            units = {*marks.filter(values.is_not_null()).drop_nulls().unique(), *self._units, self._trained_unit}
            is_empty = values.is_null() & is_bare_unit(tidy, [unit for unit in units if unit])
        if not tidy.str.contains("[.,]").any():
            self._look_for_codes(tidy)
        for decimal, reading in readings.items():
            has_decimals = tidy.filter(~is_empty).str.contains(decimal, literal=True).any()
            if may_be_whole and not has_decimals and (reading.abs() < 2**63).all():
                readings[decimal] = tidy.cast(pl.Int64, strict=False).fill_null(reading.cast(pl.Int64))
        return readings, is_empty

    @property
    def _allowed(self) -> list[str]:
        if self.family == "number":
            return [self.options.decimal] if self.options.decimal else [POINT, COMMA]
        if self.family != "date":
            return [_ANY] if self.family == "boolean" else []
        orders = _ORDERS[self.options.day_first]
        if self._year_first is None:
            return orders
        if self.options.year_first:
            return [YEAR_FIRST]
        return [*orders, YEAR_FIRST] if self.options.day_first is None else orders

    @property
    def fitting(self) -> list[str]:
        """The conventions that the options allow and that every cell so far fits."""
        return [convention for convention in self._allowed if convention not in self._strays]

    def evidence(self) -> Evidence:
        """What the cells that were looked at say about their convention."""
        return Evidence(
            name=self.name,
            fitting=self.fitting,
            disputes=self._disputes,
            trained=self.trained.convention if self.trained and self.trained.family == self.family else None,
            trained_range=self.trained_range,
            looks_grouped=self._grouped,
            looks_year_first=bool(self._year_first),
            is_beyond_doubt=lambda: self.demanded or not self._may_be_lists(),
        )

    @property
    def in_doubt(self) -> bool:
        """Whether the column's own cells leave its reading open."""
        self.look_for_proof()
        evidence = self.evidence()
        return evidence.disputed(evidence.likely) is not None

    def _may_be_lists(self) -> bool:
        text = self._last[1].text if self._last else None
        return text is not None and may_be_lists(text)

    def settle(self, evidence: Evidence, witnesses: Witnesses) -> None:
        """Choose the convention, or say why none fits."""
        if self.family == "text":
            return
        if not evidence.fitting:
            self._give_up(min(self._strays[convention] for convention in self._allowed))
            return
        self.convention = witnesses.choose(evidence)
        if self.family == "number":
            self._check_units()
            self._note_lists(evidence, witnesses)
        else:
            self._describe_dates()

    def _note_lists(self, evidence: Evidence, witnesses: Witnesses) -> None:
        is_odd_one = evidence.proof == COMMA and POINT in witnesses.proven and self.grid.separator != ";"
        if is_odd_one and not evidence.is_beyond_doubt() and POINT in self._strays:
            self.grid.source.note(
                Notice(
                    "decimal_comma",
                    column=self.name,
                    example=self._strays[POINT].cell,
                    option=option("categorical", [self.name]),
                )
            )

    def _check_units(self) -> None:
        units = sorted(unit for unit in self._units if unit)
        bare_is_same = units == [self._trained_unit] != ["%"] or all(map(spellings.is_currency, units))
        if len(units) > 1 or ("" in self._units and not bare_is_same):
            named = Examples.of(units)
            mixture = Notice("units_and_bare_numbers", units=named) if "" in self._units else named
            if self.demanded or units == ["%"] or all(map(spellings.is_currency, units)):
                remedy = f"Bring it to {self._trained_unit!r}" if self._trained_unit else "Bring it to one unit"
                raise YanagiError(f"Column {self.name!r} mixes {mixture}. {remedy}{self._or_as_text()}.")
            self._become_text("numbers in mixed units", Notice("mixed_units", column=self.name, units=mixture))
            return
        if self._units and (self.demanded or self.trained):
            notice = compare_units(
                name=self.name,
                unit=max(self._units),
                trained=self._trained_unit,
                trained_range=self.trained_range,
                largest=self._largest,
                whole=self._whole,
            )
            if notice:
                self.grid.source.note(notice)
        described = ["percentages, as fractions" if unit == "%" else f"in {unit}" for unit in units]
        self.how = ", ".join(["decimal comma", *described] if self.convention == COMMA and self._marked else described)

    @property
    def _marked(self) -> bool:
        """Whether the decimal mark makes a difference."""
        return bool(self._strays or self._disputes)

    def _describe_dates(self) -> None:
        self.how = self.convention if self.convention and self._two_ways else ""
        if not self._short_year:
            return
        readings = spellings.dates_in_any_order(pl.Series([self._short_year]))[0]
        moment = readings.get(self.convention or DAY_FIRST, readings[DAY_FIRST])[0]
        if self.convention != YEAR_FIRST and YEAR_FIRST in self.fitting:
            remedy = option("year_first", True)
            notice = Notice(
                "short_years_maybe_first", column=self.name, example=self._short_year, date=moment, option=remedy
            )
        else:
            notice = Notice("short_years", column=self.name, example=self._short_year, date=moment)
        self.grid.source.note(notice)

    def _or_as_text(self) -> str:
        return "" if self.demanded else f", or pass {option('categorical', [self.name])} to read the column as text"

    def _become_text(self, how: str, notice: Notice) -> None:
        self.grid.source.note(notice)
        self.family = "text"
        self.how = how

    def _give_up(self, strays: Strays) -> None:
        """A few strays are a mistake to correct. Codes, many strays, or a short list such as 1, 2, 3+ make it text."""
        if strays.counted:
            found = Notice("strays", count=strays.n_rows, row=strays.row, cell=strays.cell[:60])
        else:
            found = Notice("stray", row=strays.row, cell=strays.cell[:60])
        if not self.demanded and self._last:
            if self.family == "number" and are_codes(self._last[0], self.missing):
                self._become_text("codes", Notice("codes_as_text", column=self.name, stray=found))
                return
            if self.family == "number" and self.options.decimal and self._may_be_lists():
                self._become_text("lists or versions", Notice("lists_as_text", column=self.name, stray=found))
                return
            share = strays.n_rows / self._n_cells
            typed = self._last[1].typed
            has_fractions = self._two_ways or (typed is not None and typed.dtype.is_float())
            measured = self.family == "date" or has_fractions or not strays.counted
            n_levels = self.read(self._last[0]).n_unique()
            if self.family == "boolean" or not (measured or share < 0.01 or (share <= 0.1 and n_levels > _FEW_LEVELS)):
                notice = Notice("strays_as_text", column=self.name, family=self.family, stray=found)
                self._become_text(f"mostly {self.family}s", notice)
                return
        kind = f"{self.family}s in {self._trained_unit!r}" if self._trained_unit else f"{self.family}s"
        holds = f"held {kind} in training" if self.demanded else f"holds {kind}"
        raise YanagiError(
            f"Column {self.name!r} {holds}, but {found}. Correct the file, or pass "
            f"{option('missing', [strays.cell.strip()[:60]])} if that is a missing value{self._or_as_text()}."
        )


def settle_all(readers: list[ColumnReader], bystanders: Sequence[ColumnReader] = ()) -> None:
    """Settle each column with the evidence of the others, and of `bystanders` that will not be read."""
    columns = [*readers, *bystanders]
    has_commas = any(column.fitting == [COMMA] for column in columns)
    for column in columns:
        if has_commas or column.demanded or column.trained:
            column.look_for_proof()
    evidence = [column.evidence() for column in columns]
    witnesses = Witnesses(evidence, columns[0].grid.separator if columns else None)
    for reader, its_evidence in zip(readers, evidence, strict=False):
        reader.settle(its_evidence, witnesses)
