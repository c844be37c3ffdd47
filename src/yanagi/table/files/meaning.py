"""What a column of text cells means. Every cell has a say, so a reader first looks at them all and then reads."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

from yanagi.errors import YanagiError, counted, listing
from yanagi.table.files import spellings
from yanagi.table.files.grids import Grid
from yanagi.table.files.offsets import in_zone, zones_written
from yanagi.table.files.options import ReadOptions, option
from yanagi.table.files.spellings import COMMA, DAY_FIRST, MONTH_FIRST, POINT, Readings
from yanagi.table.files.standard import (
    SAMPLE,
    even_sample,
    formatted_numbers,
    looks_grouped,
    standard_dates,
    standard_numbers,
)
from yanagi.table.files.text import GAP_WORDS, TEXT_GAPS, is_gap_word, tidy_cells, tidy_text, without
from yanagi.table.zones import common_zone

Family = Literal["number", "date", "boolean", "text"]
_CONVENTIONS = {"number": [POINT, COMMA], "date": [DAY_FIRST, MONTH_FIRST], "boolean": [""], "text": []}
_ORDERS = {True: DAY_FIRST, False: MONTH_FIRST, None: None}
_FEW_LEVELS = 13
_CODE = r"^\s*(?:0\d+|\d{19,})\s*$"


class Strays(NamedTuple):
    """The cells that do not fit a convention."""

    n_rows: int
    row: int
    cell: str
    counted: bool = True
    """False where `n_rows` is only a bound."""


def _words(cells: pl.Series, missing: list[str]) -> Counter[str]:
    """The tidy cells that are no gaps, with their counts."""
    words = Counter[str]()
    for cell, count in Counter(cells.to_list()).items():
        if (word := tidy_text(cell)).lower() not in GAP_WORDS and word not in missing:
            words[word] += count
    return words


def guess_family(cells: pl.Series, missing: list[str]) -> Family:
    """What most of an even sample of the cells are."""
    cells = cells.drop_nulls() if cells.has_nulls() else cells
    sample = even_sample(cells)
    if len(sample) and not sample.cast(pl.Float64, strict=False).has_nulls():
        return "number"
    words = _words(sample, missing) or _words(cells.unique(maintain_order=True).head(SAMPLE), missing)
    if not words:
        return "number" if tidy_cells(cells).n_unique() < 2 else "text"
    if (spelled := {word.lower() for word in words}) <= spellings.TRUE_AND_FALSE.keys():
        return "text" if spelled in ({"t"}, {"f"}) else "boolean"
    if 2 * sum(count for word, count in words.items() if spellings.may_be_figure(word)) <= words.total():
        return "text"
    sample = pl.Series(list(words.elements()))

    def mostly(readings: Readings) -> bool:
        return any(2 * reading.null_count() < len(sample) for reading in readings.values())

    if sample.str.contains(r"^\d+-$").all():
        return "text"  # bands, such as ages from 50 on
    if 2 * sample.cast(pl.Float64, strict=False).null_count() < len(sample):
        return "number"
    if sample.str.contains(r"^\d{4}-(?:0\d|1[012])-[0-3]\d").all() or mostly(spellings.dates(sample)[0]):
        return "date"
    return "number" if mostly(spellings.numbers(sample)[0]) else "text"


@dataclass
class ColumnReader:
    """`look` at every batch, `settle` on one convention, and then `read` each batch."""

    name: str
    family: Family
    grid: Grid
    options: ReadOptions
    demanded: bool = False
    """Whether a model's schema gave the family. A family that was guessed may give way to text."""
    convention: str = ""
    how: str = ""
    """For people: anything that was not plain about the column."""
    time_zone: str | None = None
    """The zone that a model knows for these times."""
    _zones: set[str] = field(default_factory=set)
    _n_cells: int = 0
    _strays: dict[str, Strays] = field(default_factory=dict)
    _disputed: str | None = None
    _two_ways: bool = False
    _grouped: bool = False
    _marks: set[str | None] = field(default_factory=set)
    _short_year: str | None = None
    _last: tuple[pl.Series, Readings] | None = None

    @property
    def proof(self) -> str | None:
        """The one convention that fits the column, which also speaks for the file's other columns."""
        fitting = [convention for convention in _CONVENTIONS[self.family] if convention not in self._strays]
        return fitting[0] if len(fitting) == 1 else None

    def look(self, cells: pl.Series, rows: pl.Series) -> None:
        if self.family != "text":
            given = self._trimmed(cells)
            readings = self._read_standard(given, rows) or self._read_any(given, rows)
            self._n_cells += len(given) - given.null_count()
            self._last = cells, readings
            if self.family == "date" and next(iter(readings.values())).dtype == pl.Datetime:
                self._zones |= zones_written(given)

    def read(self, cells: pl.Series) -> pl.Series:
        if self.family == "text":
            return self._read_text(cells)
        if self._last is not None and self._last[0] is cells:
            readings = self._last[1]
        else:
            readings = self._read_standard(given := self._trimmed(cells), None) or self._read_any(given, None)
        reading = readings.get(self.convention, next(iter(readings.values())))
        return in_zone(reading, cells, self.time_zone or common_zone(self._zones)) if self._zones else reading

    def _read_text(self, cells: pl.Series) -> pl.Series:
        gaps, repeats = [*TEXT_GAPS, *self.options.missing], cells.head(SAMPLE).n_unique() < SAMPLE // 2
        if repeats and len(distinct := cells.unique()) < SAMPLE:  # checking the levels is quicker than tidying all
            levels = {level: tidy_text(level) for level in distinct.to_list() if level is not None}
            if not self.demanded:
                self._note_twins(set(levels.values()))
            if all(level == tidy and level not in gaps for level, tidy in levels.items()):
                return cells
        return without(tidied := tidy_cells(cells), tidied.is_in(gaps))

    def _note_twins(self, levels: set[str]) -> None:
        """Levels such as `Male` and `male.` are kept apart, since some do differ, but the user should know."""
        alike = defaultdict(list)
        for level in sorted(levels):
            alike[unicodedata.normalize("NFKC", level).lower().rstrip(".")].append(level)
        if twins := next((found for key, found in alike.items() if found[1:] and len(key) > 2), None):
            self.grid.source.note(
                f"Column {self.name!r} has {listing(twins)} as separate levels. If they are one, spell it one way."
            )

    def _trimmed(self, cells: pl.Series) -> pl.Series:
        """Without the user's words for a gap, and any padding, which would keep a column from the quick way."""
        if self.options.missing or any(cell and cell != cell.strip() for cell in cells.head(3).to_list()):
            cells = cells.str.strip_chars()
        return without(cells, cells.is_in(self.options.missing)) if self.options.missing else cells

    def _read_standard(self, cells: pl.Series, rows: pl.Series | None) -> Readings | None:
        if self.family != "number":
            found = standard_dates(cells) if self.family == "date" else None
            return found and {"": found.values}
        decimal = self.options.decimal
        if not (found := standard_numbers(cells, decimal, self._point_is_usual) or formatted_numbers(cells, decimal)):
            return None
        if found.decimal is None and not self.demanded and (padded := (cells >= "00") & (cells < "0:")).any():
            self._look_for_codes(cells.filter(padded))  # a zero and then a digit, since a colon follows the digits
        if found.proof is not None and rows is not None:
            other = COMMA if found.decimal == POINT else POINT
            self._add_strays(other, Strays(len(cells), rows[found.proof], cells[found.proof], counted=False))
        self._marks |= {found.unit} if found.values.max() or found.values.min() else set()
        return {"": found.values}

    @property
    def _point_is_usual(self) -> bool:
        return self.grid.separator in (",", None)

    def _add_strays(self, convention: str, strays: Strays) -> None:
        if before := self._strays.get(convention):
            strays = before._replace(n_rows=before.n_rows + strays.n_rows, counted=before.counted and strays.counted)
        self._strays[convention] = strays

    def _look_for_codes(self, cells: pl.Series) -> None:
        if not self.demanded and cells.str.contains(_CODE).any():
            self.family, self.how = "text", "codes, with their leading zeros or many digits"

    def _read_any(self, cells: pl.Series, rows: pl.Series | None) -> Readings:
        distinct = cells.unique(maintain_order=True).drop_nulls()
        tidy = tidy_cells(distinct)
        distinct, tidy = distinct.filter(present := ~is_gap_word(tidy)), tidy.filter(present)
        readings = self._spell_out(tidy)
        positions = cells.cast(pl.Enum(distinct), strict=False).to_physical()
        if rows is not None:
            for convention, reading in readings.items():
                if reading.has_nulls():
                    unread = positions.is_not_null() & reading.is_null().gather(positions)
                    at = int(unread.arg_true()[0])
                    self._add_strays(convention, Strays(int(unread.sum()), rows[at], cells[at]))
            first, second = (list(readings.values())[end] for end in (0, -1))
            self._disputed = self._disputed or next(iter(tidy.filter(first != second)), None)
            self._two_ways = self._two_ways or not first.equals(second)
            self._grouped = self._grouped or looks_grouped(tidy)
        return {convention: reading.gather(positions) for convention, reading in readings.items()}

    def _spell_out(self, tidy: pl.Series) -> Readings:
        if self.family == "boolean":
            return spellings.booleans(tidy, spellings.TRUE_AND_FALSE | (spellings.YES_AND_NO if self.demanded else {}))
        if self.family == "date":
            readings, short = spellings.dates(spellings.without_day_numbers(tidy) if self.demanded else tidy)
            self._short_year = self._short_year or next(iter(tidy.filter(short)), None)
            return readings
        readings, marks, may_be_whole = spellings.numbers(tidy)
        self._marks |= set(marks.filter(readings[POINT].fill_null(readings[COMMA]).fill_null(0) != 0).unique())
        if not tidy.str.contains("[.,]").any():
            self._look_for_codes(tidy)
        for decimal, reading in readings.items():
            if may_be_whole and not tidy.str.contains(decimal, literal=True).any() and (reading.abs() < 2**63).all():
                readings[decimal] = tidy.cast(pl.Int64, strict=False).fill_null(reading.cast(pl.Int64))
        return readings

    def settle(self, proofs: set[str]) -> None:
        """Choose the convention, given those that the file's columns prove, or say why none fits."""
        given = {"number": self.options.decimal, "date": _ORDERS[self.options.day_first]}.get(self.family)
        allowed = [given] if given else _CONVENTIONS[self.family]
        fitting = [convention for convention in allowed if convention not in self._strays]
        if self.family == "text":
            return
        if not fitting:
            self._give_up(min(self._strays[convention] for convention in allowed))
            return
        self.convention = self._arbitrate(proofs & set(fitting)) if fitting[1:] and self._disputed else fitting[0]
        if self.family == "number":
            self._check_marks()
        else:
            self._describe_dates()

    def _arbitrate(self, proofs: set[str]) -> str:
        """Both conventions fit, and they disagree."""
        number, dotted = self.family == "number", POINT in (self._disputed or "")
        if len(proofs) == 1 and not (number and dotted and self._point_is_usual):
            return proofs.pop()
        if number and not self._grouped and (self._point_is_usual or (dotted and self.grid.separator != ";")):
            return POINT
        if self.family == "number":
            raise YanagiError(
                f"In column {self.name!r}, the mark in {self._disputed!r} could start the decimals or group the "
                f"thousands. Pass {option('decimal', '.')} or {option('decimal', ',')}."
            )
        raise YanagiError(
            f"Every date in column {self.name!r}, such as {self._disputed!r}, could have the day or the month first. "
            f"Pass {option('day_first', True)} or day_first=False (--month-first)."
        )

    def _check_marks(self) -> None:
        marks = sorted(mark for mark in self._marks if mark)
        money = not marks or all(pl.Series(marks).str.contains(f"^{spellings.CURRENCY}$"))
        if len(marks) > 1 or (marks and None in self._marks and not money):
            mixture = listing(marks) + " and bare numbers" * (None in self._marks)
            if self.demanded or money or marks == ["%"]:
                raise YanagiError(f"Column {self.name!r} mixes {mixture}. Bring it to one unit{self._or_as_text()}.")
            self.family, self.how = "text", "numbers in mixed units"
            self.grid.source.note(f"Column {self.name!r} mixes {mixture}, so it is read as text.")
            return
        unit = [] if not marks else ["percentages, as fractions"] if marks == ["%"] else [f"in {marks[0]}"]
        self.how = ", ".join(["decimal comma"] * (self.convention == COMMA) + unit)

    def _describe_dates(self) -> None:
        self.how = self.convention if self._two_ways else ""
        if self._short_year:
            moment = spellings.dates(pl.Series([self._short_year]))[0][self.convention][0]
            self.grid.source.note(
                f"Column {self.name!r} has two-digit years: {self._short_year!r} is read as {moment:%Y-%m-%d}."
            )

    def _or_as_text(self) -> str:
        return "" if self.demanded else f", or pass {option('categorical', [self.name])} to read the column as text"

    def _give_up(self, strays: Strays) -> None:
        """A few strays are a mistake to correct. Many, or a short list of levels such as 1, 2, 3+, make it text."""
        found = f"row {strays.row:,} holds {strays.cell[:60]!r}"
        found += f" ({counted(strays.n_rows, 'such row')})" if strays.counted else ""
        if not self.demanded and self._last:
            values, share = next(iter(self._last[1].values())), strays.n_rows / self._n_cells
            measured = self.family == "date" or self._two_ways or not strays.counted
            mistaken = measured or share < 0.01 or (share <= 0.1 and values.n_unique() > _FEW_LEVELS)
            if self.family == "boolean" or not mistaken:
                self.grid.source.note(
                    f"Column {self.name!r} is mostly {self.family}s, but {found}, so it is read as text."
                )
                self.family, self.how = "text", f"mostly {self.family}s"
                return
        holds = f"held {self.family}s in training" if self.demanded else f"holds {self.family}s"
        raise YanagiError(
            f"Column {self.name!r} {holds}, but {found}. Correct the file, or pass "
            f"{option('missing', [strays.cell.strip()[:60]])} if that is a gap{self._or_as_text()}."
        )


def settle_all(readers: list[ColumnReader]) -> None:
    """Settle each column with the evidence of the others."""
    proofs = {reader.proof for reader in readers if reader.proof}
    for reader in readers:
        reader.settle(proofs)
