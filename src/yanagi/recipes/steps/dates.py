"""The step that takes dates apart."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.data.frames.table import to_series
from yanagi.data.frames.values import Values
from yanagi.data.zones import clock_series
from yanagi.recipes.batches import IN_CACHE, batches, cut_up, end_to_end
from yanagi.recipes.selectors import dates
from yanagi.recipes.steps.base import ColumnStep, Context, Fact, Replacements
from yanagi.recipes.variables import InPolars, Variable, Variables, n_rows_of

DATE_PARTS = ("year", "quarter", "month", "week", "day", "weekday", "ordinal_day", "hour", "minute")
_PARTS_OF_THE_CLOCK = ("hour", "minute")


def _parts_of(times: pl.Series, parts: tuple[str, ...]) -> list[pl.Series]:
    """Where the times outnumber the days that they span, each day is worked out once and looked up."""
    days = times.dt.date().to_physical()
    ends: list[Any] = [days.min(), days.max()]
    if None in ends or ends[1] - ends[0] >= len(days):
        return [getattr(times.dt, part)() for part in parts]
    calendar = pl.int_range(ends[0], ends[1] + 1, dtype=pl.Int32, eager=True).cast(pl.Date)
    places = (days - ends[0]).cast(pl.UInt32)
    return [
        getattr(times.dt, part)() if part in _PARTS_OF_THE_CLOCK else getattr(calendar.dt, part)().gather(places)
        for part in parts
    ]


@dataclass(frozen=True, repr=False)
class DateParts(ColumnStep):
    name = "date_parts"
    parts: tuple[str, ...] = ("year", "month", "weekday")
    keep: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", (self.parts,) if isinstance(self.parts, str) else tuple(self.parts))
        for part in self.parts:
            check_choice("Each of parts", part, DATE_PARTS)

    def learn_column(self, variable: Variable, context: Context) -> Any:
        if not dates().holds(variable.name, variable.dtype):
            raise YanagiError(f"date_parts needs dates, but column {variable.name!r} holds {variable.dtype}.")

    def convert_columns(self, variables: Variables, states: dict[str, Any], context: Context) -> Replacements:
        made: Replacements = {name: [variables[name]] if self.keep else [] for name in states}
        given = {name: variables[name].values for name in states}
        zones = {name: values.time_zone for name, values in given.items()}
        for names in batches(zones, n_rows_of(variables), IN_CACHE):
            days = end_to_end([given[name].array for name in names])
            times = clock_series(to_series(Values("datetime", days, time_zone=zones[names[0]]), ""))
            for part, numbers in zip(self.parts, _parts_of(times, self.parts), strict=True):
                for name, series in zip(names, cut_up(numbers, [f"{name}_{part}" for name in names]), strict=True):
                    made[name].append(InPolars(series))
        return made

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "part", part) for part in self.parts]
