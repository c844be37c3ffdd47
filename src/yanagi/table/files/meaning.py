"""What a column of text cells means. Every cell has a say, so a reader first looks at them all and then reads."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

from yanagi.errors import YanagiError, counted, listing
from yanagi.table.files import spellings
from yanagi.table.files.grids import Grid
from yanagi.table.files.options import ReadOptions, option
from yanagi.table.files.spellings import COMMA, DAY_FIRST, MONTH_FIRST, POINT, Readings
from yanagi.table.files.text import GAP_WORDS, TEXT_GAPS, is_gap_word, tidy_cells, without

Family = Literal["number", "date", "boolean", "text"]
_SAMPLE = 400
_CODE = r"^\s*(?:0\d+|\d{19,})\s*$"
_PROVES_POINT = r"^-?(?:0?|\d{4,})\.|\.(?:\d{0,2}|\d{4,})$"


class Strays(NamedTuple):
    """The cells that do not fit a convention."""

    n_rows: int
    row: int
    cell: str


def guess_family(cells: pl.Series, missing: list[str]) -> Family:
    """What most of an even sample of the cells are."""
    cells = cells.drop_nulls()
    sample = cells.gather_every(len(cells) // _SAMPLE + 1)
    if len(sample) and not sample.cast(pl.Float64, strict=False).has_nulls():
        return "number"
    for candidates in (sample, cells):
        sample = tidy_cells(candidates)
        sample = sample.filter(~is_gap_word(sample) & ~sample.is_in(missing))
        if len(sample := sample.gather_every(len(sample) // _SAMPLE + 1)):
            break
    else:
        return "number" if tidy_cells(cells).n_unique() < 2 else "text"
    if sample.str.contains(r"(?i)^(?:true|false|t|f)$").all():
        return "boolean" if set(sample.str.to_lowercase()) not in ({"t"}, {"f"}) else "text"

    def mostly(readings: Readings) -> bool:
        return any(2 * reading.null_count() < len(sample) for reading in readings.values())

    if 2 * sample.str.contains(r"(?i)\d|^[-+]?inf(inity)?$").sum() <= len(sample):
        return "text"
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
    _n_cells: int = 0
    _strays: dict[str, Strays] = field(default_factory=dict)
    _disputed: str | None = None
    _proofs: set[str] = field(default_factory=set)
    _marks: set[str | None] = field(default_factory=set)
    _short_year: str | None = None
    _last: tuple[pl.Series, Readings] | None = None

    @property
    def proofs(self) -> set[str]:
        """The conventions that this column alone fits, which speak for the file's other columns."""
        return self._proofs if len(self._proofs) == 1 and self._proofs.isdisjoint(self._strays) else set()

    def look(self, cells: pl.Series, rows: pl.Series) -> None:
        if self.family != "text":
            given = self._without_missing(cells)
            readings = self._read_standard(given) or self._read_any(given, rows)
            self._n_cells += len(given) - given.null_count()
            self._last = cells, readings

    def read(self, cells: pl.Series) -> pl.Series:
        if self.family == "text":
            distinct = cells.unique() if cells.head(_SAMPLE).n_unique() < _SAMPLE // 2 else cells
            gaps = [*TEXT_GAPS, *self.options.missing]
            if tidy_cells(distinct).equals(distinct) and not distinct.is_in(gaps).any():
                return cells
            return without(tidy := tidy_cells(cells), tidy.is_in(gaps))
        if self._last is not None and self._last[0] is cells:
            readings = self._last[1]
        else:
            readings = self._read_standard(given := self._without_missing(cells)) or self._read_any(given, None)
        return readings.get(self.convention, next(iter(readings.values())))

    def _without_missing(self, cells: pl.Series) -> pl.Series:
        return without(cells, cells.str.strip_chars().is_in(self.options.missing)) if self.options.missing else cells

    def _read_standard(self, cells: pl.Series) -> Readings | None:
        """The quick way, for the spellings that programs write."""
        sample = cells.gather_every(len(cells) // _SAMPLE + 1).drop_nulls()
        if self.family == "number":
            whole = not sample.str.contains(".", literal=True).any()
            if not whole and (self.options.decimal == COMMA or not sample.str.contains(_PROVES_POINT).any()):
                return None
            parsed = cells.cast(pl.Int64 if whole else pl.Float64, strict=False)
        elif self.family == "date" and len(sample) and (cells.str.find("-", literal=True).fill_null(4) == 4).all():
            whole = len(sample[0]) == 10
            if not whole and not sample.head(1).str.contains(spellings.ISO_MOMENT).all():
                return None
            parsed = cells.str.to_date("%Y-%m-%d", strict=False) if whole else _iso_moments(cells, sample[0])
        else:
            return None
        if parsed.null_count() > cells.null_count():
            unread = cells.filter(parsed.is_null()).drop_nulls().unique()
            if len(unread) > len(GAP_WORDS) or not is_gap_word(tidy_cells(unread)).all():
                return None
        if self.family == "number":
            self._look_for_codes(cells.filter(cells.str.starts_with("0")) if whole else cells.clear())
            self._proofs |= set() if whole else {POINT}
            self._marks |= {None} if parsed.abs().max() else set()
            parsed = parsed if whole else parsed.fill_nan(None)
        return {"": parsed}

    def _look_for_codes(self, cells: pl.Series) -> None:
        if not self.demanded and (cells.str.len_bytes() > 1).any() and cells.str.contains(_CODE).any():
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
                    at, count = int(unread.arg_true()[0]), int(unread.sum())
                    before = self._strays.get(convention, Strays(0, rows[at], cells[at]))
                    self._strays[convention] = before._replace(n_rows=before.n_rows + count)
            if len(readings) == 2:
                (one, first), (other, second) = readings.items()
                self._disputed = self._disputed or next(iter(tidy.filter(first != second)), None)
                for name, mine, theirs in ((one, first, second), (other, second, first)):
                    self._proofs |= {name} if (mine.is_not_null() & theirs.is_null()).any() else set()
        return {convention: reading.gather(positions) for convention, reading in readings.items()}

    def _spell_out(self, tidy: pl.Series) -> Readings:
        if self.family == "boolean":
            return spellings.booleans(tidy, spellings.TRUE_AND_FALSE | (spellings.YES_AND_NO if self.demanded else {}))
        if self.family == "date":
            readings, short = spellings.dates(tidy)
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
        if self.family == "text":
            return None
        order = {True: DAY_FIRST, False: MONTH_FIRST, None: None}[self.options.day_first]
        chosen = {"number": self.options.decimal, "date": order, "boolean": ""}[self.family]
        allowed = (
            [chosen] if chosen is not None else [POINT, COMMA] if self.family == "number" else [DAY_FIRST, MONTH_FIRST]
        )
        fitting = [convention for convention in allowed if convention not in self._strays]
        if len(self._proofs) > 1:  # each convention is needed by some cell, though perhaps in another batch
            fitting = [convention for convention in fitting if convention != COMMA]
        if not fitting:
            default = Strays(0, 0, "")
            return self._give_up(
                min((self._strays.get(name, default) for name in allowed), key=lambda s: s.n_rows or 2**62)
            )
        disputed = len(fitting) > 1 and self._disputed and not self._proofs
        self.convention = (
            self._arbitrate(proofs & set(fitting)) if disputed else next(iter(self._proofs & set(fitting) or fitting))
        )
        return self._check_marks() if self.family == "number" else self._describe_dates()

    def _arbitrate(self, proofs: set[str]) -> str:
        dotted = POINT in (self._disputed or "")
        usual = self.family == "number" and self.grid.separator in (",", None)
        if len(proofs) == 1 and not (usual and dotted):
            return proofs.pop()
        if usual or (self.family == "number" and dotted and self.grid.separator != ";"):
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
        money = all(pl.Series(marks, dtype=pl.String).str.contains(f"^{spellings.CURRENCY}$"))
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
        self.how = self.convention if self._disputed or self._proofs else ""
        if self._short_year:
            moment = spellings.dates(pl.Series([self._short_year]))[0][self.convention][0]
            self.grid.source.note(
                f"Column {self.name!r} has two-digit years: {self._short_year!r} is read as {moment:%Y-%m-%d}."
            )

    def _or_as_text(self) -> str:
        return "" if self.demanded else f", or pass {option('categorical', [self.name])} to read the column as text"

    def _give_up(self, strays: Strays) -> None:
        """A few strays are a mistake to correct. Many, or a short list of levels such as 1, 2, 3+, make it text."""
        found = f"row {strays.row:,} holds {strays.cell[:60]!r} ({counted(strays.n_rows, 'such row')})"
        if not self.demanded and self._last:
            values, share = next(iter(self._last[1].values())), strays.n_rows / self._n_cells
            measured = self.family == "date" or bool(self._proofs or self._disputed)
            mistaken = (
                share < 0.01
                or (measured and (share < 0.5 or self._proofs))
                or (share <= 0.1 and values.n_unique() > 13)
            )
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


def _iso_moments(cells: pl.Series, example: str) -> pl.Series:
    clock = "%H:%M:%S%.f" if example[16:17] == ":" else "%H:%M"
    zone = "%#z" if any(mark in example[16:] for mark in "Z+-") else ""
    return cells.str.to_datetime(
        f"%Y-%m-%d{example[10]}{clock}{zone}", time_unit="us", strict=False
    ).dt.replace_time_zone(None)


def settle_all(readers: list[ColumnReader]) -> None:
    """Settle each column with the evidence of the others."""
    proofs = {proof for reader in readers if reader.family != "text" for proof in reader.proofs}
    for reader in readers:
        reader.settle(proofs)
