"""The time axis, which numbers the periods so that each is one more than the last."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi import storage
from yanagi.core.translation import Message
from yanagi.core.types import Indices
from yanagi.data.zones import MICROSECONDS_A_DAY, from_clock

DAY = MICROSECONDS_A_DAY
HOUR = DAY // 24
MINUTE = HOUR // 60
SECOND = MINUTE // 60
WEEK = 7 * DAY
MONDAY = 4 * DAY  # the first of 1970
MONTH_END = 31
LAST_WORKING_DAY = 32
DAYS_A_YEAR = 365.2425


def month_numbers(clock: NDArray[Any]) -> Indices:
    """Months since January 1970."""
    return clock.astype("M8[us]").astype("M8[M]").astype(np.int64)


def in_months(months: Indices, day: int) -> Indices:
    """The clock at one day of each month."""
    first = months.astype("M8[M]").astype("M8[D]")
    last = (months + 1).astype("M8[M]").astype("M8[D]") - 1
    days = np.busday_offset(last, 0, "backward") if day == LAST_WORKING_DAY else np.minimum(first + day - 1, last)
    return days.astype(np.int64) * DAY


@dataclass(frozen=True, kw_only=True)
class TimeAxis:
    unit: str
    """`microsecond`, `month`, or `number` for a column of plain numbers."""
    size: Any
    """Of a step, in that unit."""
    anchor: Any
    """Where a period begins, in that unit."""
    kind: str
    """As in `Times`."""
    zone: str | None = None
    day: int = 1
    """The day that stands for a month."""
    slots: tuple[int, ...] = ()
    """Where only some steps of a week are periods, as with working days or opening hours: which, from the anchor."""
    pools: bool = False
    """Whether a period takes all times up to the next. Otherwise a time belongs to the nearest period."""

    @property
    def is_dated(self) -> bool:
        return self.unit != "number"

    @property
    def days(self) -> float:
        """The length of a step. It is NaN for plain numbers."""
        return float(self.size * {"microsecond": 1 / DAY, "month": DAYS_A_YEAR / 12, "number": np.nan}[self.unit])

    @property
    def per_week(self) -> int:
        """The periods in a week, or 0 if they do not divide it."""
        if self.unit != "microsecond" or WEEK % self.size:
            return 0
        return len(self.slots) or int(WEEK // self.size)

    @property
    def per_day(self) -> int:
        if self.unit != "microsecond" or DAY % self.size:
            return 0
        whole_day = int(DAY // self.size)
        return len({slot % whole_day for slot in self.slots}) or whole_day

    @property
    def per_year(self) -> float:
        return self.per_week * DAYS_A_YEAR / 7 or DAYS_A_YEAR / self.days

    def steps(self, clock: NDArray[Any]) -> Indices:
        """Whole steps from the anchor, counting those that are no period."""
        if self.unit == "month":
            return (month_numbers(clock) - self.anchor) // self.size
        steps = (clock - (self.anchor - (0 if self.pools else self.size // 2))) // self.size
        if self.unit == "number":
            steps = np.rint((clock - self.anchor) / self.size)
        return steps.astype(np.int64, copy=False)

    def is_period(self, clock: NDArray[Any]) -> NDArray[np.bool_]:
        """False for a Sunday among working days."""
        if not self.slots:
            return np.ones(len(clock), bool)
        return np.isin(self.steps(clock) % (WEEK // self.size), self.slots)

    def positions(self, clock: NDArray[Any]) -> Indices:
        """The period of each time. One that is in none gets the next."""
        steps = self.steps(clock)
        if not self.slots:
            return steps
        weeks, slots = np.divmod(steps, WEEK // self.size)
        return weeks * len(self.slots) + np.searchsorted(self.slots, slots)

    def clock(self, positions: Indices) -> NDArray[Any]:
        """The reverse of `positions`."""
        if self.slots:
            weeks, slots = np.divmod(positions, len(self.slots))
            positions = weeks * (WEEK // self.size) + np.array(self.slots)[slots]
        ticks = self.anchor + positions * self.size
        return in_months(ticks, self.day) if self.unit == "month" else ticks

    def column(self, name: str, positions: Indices) -> pl.Series:
        """The periods in the type of the user's column."""
        clock = pl.Series(name, self.clock(positions))
        if not self.is_dated:
            return clock.cast(pl.Int64) if self.kind == "integer" else clock.round(9)
        if self.kind == "date":
            return clock.cast(pl.Datetime("us")).dt.date()
        if self.zone is None:
            return clock.cast(pl.Datetime("us"))
        moments = np.rint(from_clock(clock.to_numpy() / DAY, self.zone) * DAY / 1000).astype(np.int64) * 1000
        return pl.Series(name, moments).cast(pl.Datetime("us", self.zone))

    def coming(self, name: str, end: int, horizon: int, reach: int) -> tuple[Indices, pl.Series]:
        """The next periods' leads and times. Daylight saving skips one hour's leads, and repeats another's."""
        leads = np.arange(1, reach + 1)
        if reach == horizon:
            return leads, self.column(name, end + leads)
        clock = pl.Series("time", self.clock(end + leads)).cast(pl.Datetime("us")).dt
        readings = [
            pl.DataFrame(
                {"lead": leads, "time": clock.replace_time_zone(self.zone, ambiguous=side, non_existent="null")}
            )
            for side in ("earliest", "latest")
        ]
        periods = pl.concat(readings).drop_nulls().unique().sort("time").head(horizon)
        return periods["lead"].to_numpy(), periods["time"].alias(name)

    def text(self, position: int) -> str:
        """A period, for people."""
        clock = self.clock(np.array([position]))
        if not self.is_dated:
            return f"{clock[0]:.10g}"
        unit: Any = "D" if self.days >= 1 else "m" if self.size >= MINUTE else "s"
        return str(np.datetime_as_string(clock.astype("M8[us]")[0], unit)).replace("T", " ")

    @property
    def name(self) -> str:
        """The step, for people."""
        if self.unit == "number":
            return Message("{size:g}", size=self.size)
        if self.unit == "month":
            named = {1: Message("a month"), 3: Message("a quarter"), 12: Message("a year")}
            step: str = named.get(self.size) or Message("{n} months", n=self.size)
            return Message("{step}, at its end", step=step) if self.day >= MONTH_END else step
        if self.size == DAY and self.slots:
            return Message("a working day ({n} a week)", n=len(self.slots))
        step = self._length_name()
        return Message("{step}, in opening hours", step=step) if self.slots else step

    def _length_name(self) -> str:
        named = {WEEK: Message("a week"), DAY: Message("a day"), HOUR: Message("an hour"), MINUTE: Message("a minute")}
        if self.size in named:
            return named[self.size]
        if self.size % WEEK == 0:
            return Message("{n} weeks", n=self.size // WEEK)
        if self.size % DAY == 0:
            return Message("{n} days", n=self.size // DAY)
        if self.size % HOUR == 0:
            return Message("{n} hours", n=self.size // HOUR)
        if self.size % MINUTE == 0:
            return Message("{n} minutes", n=self.size // MINUTE)
        return Message("{n:g} seconds", n=self.size / SECOND)

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        axis = cls(**{**state, "slots": tuple(state["slots"])})
        whole = axis.unit != "number"
        storage.checked_number(axis.size, 1 if whole else 1e-300, 2**62, whole)
        storage.checked_number(axis.anchor, whole=whole)
        storage.checked_number(axis.day, 1, LAST_WORKING_DAY, whole=True)
        storage.require(axis.unit in ("microsecond", "month", "number"), "the step is not known")
        storage.require(all(0 <= slot < WEEK // axis.size for slot in axis.slots), "the week is not valid")
        return axis
