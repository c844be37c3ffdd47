"""Which decimal mark or date order holds, where a column's cells fit more than one.

In order: the user's option, the column's own cells, the file's other columns, the training file, and what is usual.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.data.spelling import spellings
from yanagi.data.spelling.spellings import COMMA, DAY_FIRST, MONTH_FIRST, OTHER_MARK, POINT, YEAR_FIRST
from yanagi.io.options import option

_ADVICE = {
    POINT: option("decimal", POINT),
    COMMA: option("decimal", COMMA),
    DAY_FIRST: option("day_first", True),
    MONTH_FIRST: "day_first=False (--month-first)",
    YEAR_FIRST: option("year_first", True),
}
_FAR = 2  # as a multiple of the training values' size


@dataclass(frozen=True, kw_only=True)
class ColumnEvidence:
    """What one column's cells say."""

    name: str
    fitting: list[str]
    """The conventions that the options allow and that every cell fits."""
    disputes: dict[tuple[str, str], str] = field(default_factory=dict)
    """For each pair of conventions, a cell that they read differently."""
    trained: str | None
    """The column's convention in training."""
    trained_range: tuple[float, float] | None
    looks_grouped: bool
    looks_year_first: bool
    is_beyond_doubt: Callable[[], bool]
    """Whether the cells are surely numbers. `1,3` could be a list, and `1.3` a version."""

    @property
    def proof(self) -> str | None:
        return self.fitting[0] if len(self.fitting) == 1 else None

    @property
    def likely(self) -> list[str]:
        """Most dates with a short year also fit with the year first, so that needs a reason of its own."""
        return [name for name in self.fitting if name != YEAR_FIRST or self.looks_year_first] or self.fitting

    def disputed(self, conventions: list[str]) -> str | None:
        """A cell that these conventions do not all read alike."""
        return next((self.disputes[pair] for pair in combinations(conventions, 2) if pair in self.disputes), None)


class Witnesses:
    """What a file's columns prove, taken together."""

    def __init__(self, columns: Iterable[ColumnEvidence], separator: str | None) -> None:
        self._columns = list(columns)
        self._separator = separator
        self._proving = [column for column in self._columns if column.proof]
        self.proven = {column.proof for column in self._proving if column.proof}

    @cached_property
    def _trusted(self) -> set[str]:
        """A column that may hold no numbers at all is believed only if it has the mark that the separator suggests."""
        unexpected = POINT if self._separator == ";" else COMMA
        is_sure = any(column.proof == unexpected and column.is_beyond_doubt() for column in self._proving)
        return self.proven if is_sure else self.proven - {unexpected}

    @cached_property
    def _changed(self) -> set[str | None]:
        return {column.proof for column in self._proving if column.trained not in (None, column.proof)}

    @cached_property
    def _new(self) -> set[str]:
        return self._trusted & {column.proof for column in self._proving if column.trained is None}

    @cached_property
    def _leanings(self) -> set[str]:
        return {column.likely[0] for column in self._columns if len(column.likely) == 1}

    def choose(self, column: ColumnEvidence) -> str | None:
        """The column's convention, or None if it makes no difference and nothing tells."""
        if column.proof:
            return column.proof
        proven = self.proven.intersection(column.fitting)
        proof = next(iter(proven)) if len(proven) == 1 else None
        cell = column.disputed(column.fitting)
        if cell is None:
            return column.trained or (proof if proof in self._trusted else None)
        if column.trained in column.fitting:
            return self._as_in_training(column, cell, proof)
        if POINT in column.fitting:
            return self._decimal_mark(column, cell, proof)
        return proof or self._date_order(column)

    def _as_in_training(self, column: ColumnEvidence, cell: str, proof: str | None) -> str:
        """A column that had the other convention in training too says nothing new."""
        assert column.trained
        if proof and proof != column.trained:
            if proof in self._changed:
                return proof
            if proof in self._new:
                raise _doubt(column, cell, column.fitting)
        return _if_in_range(column, cell, column.trained)

    def _decimal_mark(self, column: ColumnEvidence, cell: str, proof: str | None) -> str:
        point_is_usual = self._separator in (",", None)
        is_plain = POINT in cell and point_is_usual  # as any program would write it, whatever stands beside it
        if proof and proof in self._trusted and not is_plain:
            return proof
        is_usual = point_is_usual or (POINT in cell and self._separator != ";")
        if is_usual and proof != COMMA and not column.looks_grouped:
            return _if_in_range(column, cell, POINT)
        raise _doubt(column, cell, column.fitting)

    def _date_order(self, column: ColumnEvidence) -> str | None:
        likely = column.likely
        cell = column.disputed(likely)
        if cell is None:
            return likely[0] if len(likely) == 1 else None
        leanings = self._leanings.intersection(likely)
        if len(leanings) == 1 and YEAR_FIRST not in likely:
            return leanings.pop()
        raise _doubt(column, cell, column.fitting)


def _if_in_range(column: ColumnEvidence, cell: str, convention: str) -> str:
    """A mark that the file does not prove is refused if only the other one gives a value like those in training."""
    if convention not in OTHER_MARK or column.trained_range is None:
        return convention
    low, high = column.trained_range
    readings = spellings.numbers(pl.Series([cell]))[0]
    size = abs(readings[convention].item())
    is_far = size > _FAR * max(high, -low) or _FAR * size < max(low, -high)
    if is_far and low <= readings[OTHER_MARK[convention]].item() <= high:
        raise _doubt(column, cell, column.fitting)
    return convention


def _doubt(column: ColumnEvidence, cell: str, conventions: list[str]) -> YanagiError:
    advice = " or ".join(_ADVICE[convention] for convention in conventions)
    if POINT in conventions:
        cause = f"In column {column.name!r}, the mark in {cell!r} could start the decimals or group the thousands"
    else:
        parts = " or the ".join(convention.split()[0] for convention in conventions)
        cause = f"Every date in column {column.name!r}, such as {cell!r}, could have the {parts} first"
    return YanagiError(f"{cause}. Pass {advice}.")


def looks_year_first(year_first: pl.Series, other: pl.Series) -> bool:
    """Whether the dates lie as close together with the year first: 24/01/15 to 24/02/01 span 17 days, or else 14 years.

    A reading that gives only the first or last days of months counts for more than that.
    """
    if other.has_nulls() or year_first.has_nulls() or _are_monthly(other):
        return False
    return _are_monthly(year_first) or 0 < _days_spanned(other) >= _days_spanned(year_first) - 1


def _are_monthly(moments: pl.Series) -> bool:
    return (moments.dt.day() == 1).all() or (moments == moments.dt.month_end()).all()


def _days_spanned(moments: pl.Series) -> int:
    days = moments.dt.epoch("d").to_numpy()
    return int(days.max() - days.min())
