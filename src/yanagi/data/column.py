"""What is learned about one column, and how new values are brought to its terms."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_LEVELS, check_limit
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.number_format import number_text
from yanagi.core.wording import counted
from yanagi.data.frames.series import values_of
from yanagi.data.frames.table import to_series
from yanagi.data.frames.values import DATED, LEVELLED, Kind, Level, Values, level_text
from yanagi.data.matching import UNMATCHED, Matcher
from yanagi.data.new_levels import SortedLevels
from yanagi.data.spelling import spellings
from yanagi.data.spelling.offsets import in_zone, zone_written
from yanagi.data.spelling.text import is_missing_word, without
from yanagi.data.text.detection import looks_like_text
from yanagi.data.text.texts import Strings, missing_but_distinct
from yanagi.data.zones import date_text, from_clock, is_zone, to_clock

UNSEEN = np.copysign(np.nan, -1)
"""The code of a level never seen: a missing value, which `np.signbit` tells from the others in a column of levels."""

_WORDS = {"number": "numbers", "boolean": "booleans", "date": "dates", "datetime": "dates"}
_MOST_TALLIED = 100_000


class Mismatches(NamedTuple):
    """The rows of each level that is not exactly a known one."""

    loose: Counter[Level]
    unseen: Counter[Level]

    def findings(self) -> list[Notice]:
        findings = []
        if self.loose:
            findings.append(Notice("loose_levels", count=self.loose.total(), levels=_commonest(self.loose)))
        if self.unseen:
            findings.append(Notice("unseen_levels", count=self.unseen.total(), levels=_commonest(self.unseen)))
        return findings


def _commonest(rows: Counter[Level]) -> Examples:
    """Polars finds a column's levels in another order on each run, so ties go by their text."""
    return Examples.of(sorted(rows, key=lambda level: (-rows[level], level_text(level))))


def warn_of_findings(name: str, findings: list[Notice]) -> None:
    """One warning for all the ways in which a column's new values are unlike those of training."""
    if findings:
        n_rows = sum(finding.count or 0 for finding in findings)
        warn(Notice("unlike_training", column=name, count=n_rows, findings=tuple(findings)))


@dataclass(frozen=True, kw_only=True)
class Column:
    """A column as it was in training. Encoded, a level is its code, a date is days since 1970, and NaN is missing."""

    name: str
    kind: Kind = "number"
    levels: tuple[Level, ...] = ()
    """For a category, those that occurred. For an ordered one, all that were declared."""
    whole: bool = False
    """Whether the numbers came as integers."""
    low: float | None = None
    high: float | None = None
    """The range of the finite encoded values, or None if there were none."""
    has_missing: bool = False
    time_zone: str | None = None
    """The zone of its times, if they had one. They are encoded in UTC, and read and shown in this zone."""
    is_open: bool = False
    """Of text: its levels are only the strings that several rows shared, and any other string is read by its words."""
    n_known: int | None = None
    """Of an open column that an explanation has widened: how many of its levels, the first ones, the model has."""

    @property
    def has_levels(self) -> bool:
        """An open column has none if no string was shared."""
        return self.kind in LEVELLED or bool(self.levels)

    @property
    def takes_any_string(self) -> bool:
        """Whether it is open, or was before an explanation widened it."""
        return self.is_open or self.n_known is not None

    @property
    def is_nominal(self) -> bool:
        """Whether its values have no order, as those of a category and of text."""
        return self.kind in ("category", "text")

    @property
    def n_levels(self) -> int:
        """What the trees take: 0 for whatever splits as a number, as an ordered category does."""
        return len(self.levels) if self.is_nominal else 0

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.levels)

    @cached_property
    def level_texts(self) -> tuple[str, ...]:
        return tuple(map(level_text, self.levels))

    @cached_property
    def strings(self) -> Strings:
        return Strings(self.level_texts)

    @cached_property
    def _sorted_levels(self) -> SortedLevels:
        return SortedLevels(self.levels)

    def encode(self, values: Values, tally: Mismatches | None = None) -> NDArray[Any]:
        """New values as this column's numbers. An unseen level becomes missing, with a warning or a `tally`."""
        if self.takes_any_string:
            return self._match_strings(values.as_levels())
        if self.has_levels:
            return self._match_levels(values.as_levels(), tally)
        if values.kind in DATED and self.kind in DATED:
            return self._in_own_zone(values)
        if values.kind not in LEVELLED + DATED and self.kind not in DATED:
            return values.array
        if self.low is None or values.missing.all():  # an empty column has whatever type its reader gave it
            return np.full(len(values.array), np.nan)
        if values.kind not in LEVELLED:
            raise YanagiError(
                f"Column {self.name!r} held {_WORDS[self.kind]} in training, but now holds {_WORDS[values.kind]}."
            )
        return self._parse_text(values)

    def encode_level(self, level: Level) -> float:
        """`encode` for one cell of a column with levels, without the cost of arrays."""
        (position,), loose = self.matcher.match([level])
        if loose or position == UNMATCHED:
            code = "loose_levels" if loose else "unseen_levels"
            warn_of_findings(self.name, [Notice(code, count=1, levels=Examples.of([level]))])
        if position != UNMATCHED:
            return float(position)
        return self._sorted_levels.codes_of_new([level]).item() if self.is_nominal else float(UNSEEN)

    def _in_own_zone(self, values: Values) -> NDArray[Any]:
        if values.time_zone is None:
            return from_clock(values.array, self.time_zone)
        if self.time_zone is not None:
            return values.array
        warn(Notice("no_time_zone", column=self.name, zone=values.time_zone))
        return to_clock(values.array, values.time_zone)

    @cached_property
    def _codes_of_strings(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.levels)}

    def _match_strings(self, values: Values) -> NDArray[np.float32]:
        """A new string is no surprise in text. It is missing as a level, as the rare ones were in training."""
        positions = np.array([self._codes_of_strings.get(level_text(level), UNMATCHED) for level in values.levels])
        lookup = np.where(positions == UNMATCHED, missing_but_distinct(len(positions)), positions.astype(np.float32))
        return np.append(lookup, np.float32(np.nan)).take(values.array)

    def _match_levels(self, values: Values, tally: Mismatches | None) -> NDArray[np.float32]:
        positions, loose = self.matcher.match(values.levels)
        if loose or UNMATCHED in positions:
            found = tally or Mismatches(Counter(), Counter())
            counts = np.bincount(values.array.astype(np.intp) + 1, minlength=len(positions) + 1)[1:]
            unseen = np.flatnonzero(np.array(positions) == UNMATCHED)
            for counter, codes in zip(found, (np.array(loose, np.intp), unseen), strict=True):
                _tally(counter, values.levels, codes[counts[codes] > 0], counts)
            if tally is None:
                warn_of_findings(self.name, found.findings())
            if len(unseen) and self.is_nominal:
                lookup = np.array([*positions, np.nan], np.float32)
                lookup[unseen] = self._sorted_levels.codes_of_new([values.levels[code] for code in unseen.tolist()])
                return lookup.take(values.array)
        return _looked_up(positions, values.array)

    def _parse_text(self, values: Values) -> NDArray[Any]:
        text = pl.Series([level_text(level).strip() for level in values.levels], dtype=pl.String)
        if self.kind == "boolean":
            parsed = spellings.booleans(text, spellings.TRUE_AND_FALSE | spellings.YES_AND_NO)[""]
        elif self.kind == "number":
            parsed = text.cast(pl.Float64, strict=False)
        else:
            parsed, other_way = spellings.dates(text)[0].values()
            parsed = without(parsed, parsed.ne_missing(other_way))  # only a whole file can settle the day's place
        failed = np.append((parsed.is_null() & ~is_missing_word(text)).to_numpy(), False)[values.array]
        if failed.any():
            row = int(failed.argmax())
            raise YanagiError(
                f"Column {self.name!r} held {_WORDS[self.kind]} in training, but row {row + 1:,} holds "
                f"{values.levels[values.array[row]]!r} ({counted(int(failed.sum()), 'such row')}). Correct or clear it."
            )
        if self.kind in DATED:
            moments = values_of(in_zone(parsed, text, self.time_zone or zone_written(text)), self.name)
            return np.append(self._in_own_zone(moments), np.nan)[values.array]
        return np.append(values_of(parsed, self.name).array, np.nan)[values.array]

    def to_values(self, encoded: NDArray[Any]) -> Values:
        """The reverse of `encode`."""
        if self.has_levels or self.is_nominal:
            level_kind: Kind = "category" if self.is_nominal else self.kind
            codes = np.fmax(encoded, -1, out=np.empty(encoded.shape, np.int32), casting="unsafe")
            return Values(level_kind, codes, self.levels, True)
        exact = (self.whole or self.kind == "date") and not (np.isinf(encoded) | (np.floor(encoded) < encoded)).any()
        kind = "datetime" if self.kind == "date" and not exact else self.kind
        return Values(kind, encoded, whole=self.whole and exact, time_zone=self.time_zone)

    def decode(self, encoded: NDArray[Any]) -> pl.Series:
        """Encoded values as the user would hold them."""
        return to_series(self.to_values(encoded), self.name)

    def text(self, value: float, digits: int | None = 6) -> str:
        """One encoded value in the user's terms. With `digits=None` a number reads back exactly."""
        value = float(value)
        if value != value:
            return "missing"
        if self.has_levels:
            return level_text(self.levels[int(value)])
        if self.kind in DATED:
            return date_text(value, self.time_zone)
        if self.kind == "boolean" and value in (0, 1):
            return str(bool(value))
        return level_text(value) if digits is None else number_text(value, digits, compact=True)

    def to_json(self) -> dict[str, Any]:
        saved = {
            "name": self.name,
            "kind": self.kind,
            "levels": self.levels,
            "whole": self.whole,
            "low": self.low,
            "high": self.high,
            "has_gaps": self.has_missing,
            "time_zone": self.time_zone,
        }
        return {**saved, "is_open": True} if self.is_open else saved

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Column":
        """Rebuild a column, or raise ValueError."""
        column = cls(
            name=saved["name"],
            kind=saved["kind"],
            levels=tuple(saved["levels"]),
            whole=saved["whole"],
            low=saved["low"],
            high=saved["high"],
            has_missing=saved["has_gaps"],
            time_zone=saved["time_zone"],
            is_open=saved.get("is_open", False),
        )
        if not (
            isinstance(column.name, str)
            and column.kind in get_args(Kind)
            and set(map(type, column.levels)) <= {str, int, float, bool}
            and len(set(map(level_text, column.levels))) == len(column.levels)
            and (column.is_open or bool(column.levels) == (column.kind in (*LEVELLED, "text")))
            and (column.is_open is False or (column.is_open is True and column.kind == "text"))
            and type(column.low) is type(column.high) in (float, type(None))
            and type(column.whole) is type(column.has_missing) is bool
            and (column.time_zone is None or (column.kind in DATED and is_zone(column.time_zone)))
        ):
            raise ValueError("a column's description is not valid")
        return column


def _tally(counter: Counter[Level], levels: tuple[Level, ...], codes: NDArray[Any], counts: NDArray[Any]) -> None:
    """An id column must not fill the memory, so past a limit its rows count for the first level."""
    named, others = np.split(codes, [max(0, _MOST_TALLIED - len(counter))])
    counter.update(dict(zip(map(levels.__getitem__, named.tolist()), counts[named].tolist(), strict=True)))
    if len(others):
        counter[next(iter(counter))] += int(counts[others].sum())


def _looked_up(positions: list[int], codes: NDArray[Any]) -> NDArray[np.float32]:
    if positions == list(range(len(positions))) and codes.min(initial=0) >= 0:  # as a declared order mostly is
        return codes.astype(np.float32)
    lookup = np.array([*positions, np.nan], np.float32)
    lookup[lookup < 0] = UNSEEN
    return lookup.take(codes)


def learn_levels(values: Values, name: str, sort: bool) -> tuple[tuple[Level, ...], list[int]]:
    """The levels that occur, and each old code's position among them."""
    used = np.zeros(len(values.levels) + 1, np.bool_)
    used[values.array[:10_000]] = True
    if not used[:-1].all():
        used[values.array] = True
    order = np.flatnonzero(used[:-1]).tolist()
    check_limit(len(order), MOST_LEVELS, f"levels in column {name!r}", "Leave it out.")
    if sort:
        order.sort(key=values.levels.__getitem__)
    positions = np.full(len(values.levels), UNMATCHED)
    positions[order] = np.arange(len(order))
    return tuple(values.levels[code] for code in order), positions.tolist()


def learn_coding(
    values: Values, name: str, is_text: bool | None = False
) -> tuple[Kind, tuple[Level, ...], NDArray[Any]]:
    """A column's kind and levels, and its encoded values. With `is_text=None`, a category's strings tell that."""
    if values.kind in DATED:
        has_times = values.time_zone is not None or (np.floor(values.array) < values.array).any()
        return ("datetime" if has_times else "date"), (), values.array
    if values.kind not in LEVELLED:
        return values.kind, (), values.array
    if values.kind == "ordered":
        levels = values.levels
        positions = list(range(len(values.levels)))
    else:
        levels, positions = learn_levels(values, name, sort=not values.declared)
    kind = values.kind
    if is_text is None and kind == "category" and not values.declared:
        is_text = looks_like_text(levels, int(np.count_nonzero(values.array >= 0)))
    if is_text and kind == "category":
        kind = "text"
    return (kind if levels else "number"), levels, _looked_up(positions, values.array)
