"""The parts of a date or a time that repeat, which a count of days hides from a model."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.data.frames.values import DATED
from yanagi.data.schema import Schema
from yanagi.data.zones import SECONDS_A_DAY, to_clock
from yanagi.derive.base import Derived, Proposal
from yanagi.derive.lesson import Lesson
from yanagi.storage.checks import require

_FARTHEST_DAY = 1e8
_EPOCH_ORDINAL = datetime.date(1970, 1, 1).toordinal()
_FARTHEST_PYTHON_DAY = _EPOCH_ORDINAL - 1
_FEWEST_PERIODS = 1.25  # a part that never comes round again says no more than the date does


def _days_into(days: Any, unit: str) -> Any:
    dates = days.astype("datetime64[D]")
    return (dates - dates.astype(f"datetime64[{unit}]")).astype(np.int64)


# For each part, its period in days, and its value from the whole days since 1970 and the seconds into the day.
_PARTS: dict[str, tuple[float, Callable[[Any, Any], Any]]] = {
    "hour": (1, lambda days, seconds: seconds / 3600),
    "weekday": (7, lambda days, seconds: (days + 3) % 7 + 1),
    "day_of_month": (31, lambda days, seconds: _days_into(days, "M") + 1),
    "month": (365, lambda days, seconds: days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12 + 1),
    "day_of_year": (365, lambda days, seconds: _days_into(days, "Y") + 1),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class CalendarPart(Derived):
    """On the clock of the column's zone, to the nearest second.

    The hour has a fraction, and runs from 0. The others count from 1, and the week starts on Monday.
    """

    kind = "calendar"

    part: str
    time_zone: str | None

    @classmethod
    def propose(cls, lesson: Lesson) -> list[Proposal]:
        proposals = []
        for j in lesson.usable:
            column = lesson.schema[j]
            if column.kind not in DATED or column.low is None or column.high is None:
                continue
            for part, (period, _) in _PARTS.items():
                if column.high - column.low < _FEWEST_PERIODS * period:
                    continue
                proposal = Proposal.without_outcomes(cls(sources=(j,), part=part, time_zone=column.time_zone), lesson)
                values = proposal.held_out(None)[0]
                if np.fmin.reduce(values) < np.fmax.reduce(values):
                    proposals.append(proposal)
        return proposals

    @property
    def width(self) -> int:
        return 1

    def apply(self, features: Columns) -> list[Floats]:
        moments = np.asarray(features.column(self.sources[0]), np.float64)
        is_known = np.abs(moments) < _FARTHEST_DAY
        clock_times = to_clock(np.where(is_known, moments, 0.0), self.time_zone)
        days, seconds = np.divmod(np.rint(clock_times * SECONDS_A_DAY).astype(np.int64), SECONDS_A_DAY)
        return [np.where(is_known, _PARTS[self.part][1](days, seconds), np.nan)]

    def apply_to_row(self, features: list[float]) -> Sequence[float]:
        moment = features[self.sources[0]]
        if self.time_zone is not None or not abs(moment) < _FARTHEST_PYTHON_DAY:
            return super().apply_to_row(features)
        days, seconds = divmod(round(moment * SECONDS_A_DAY), SECONDS_A_DAY)
        if self.part in ("hour", "weekday"):
            return [_PARTS[self.part][1](days, seconds)]
        date = datetime.date.fromordinal(days + _EPOCH_ORDINAL)
        if self.part == "day_of_year":
            return [date.timetuple().tm_yday]
        return [date.month if self.part == "month" else date.day]

    def to_state(self) -> dict[str, Any]:
        return {"part": self.part}

    @classmethod
    def from_state(cls, sources: tuple[int, ...], state: dict[str, Any], schema: Schema) -> Self:
        column = schema[sources[0]]
        require(len(sources) == 1 and column.kind in DATED and state["part"] in _PARTS, "a calendar part is not valid")
        return cls(sources=sources, part=state["part"], time_zone=column.time_zone)
