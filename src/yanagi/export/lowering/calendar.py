"""The parts of a date, by arithmetic on its days since 1970, so that every target agrees on them."""

from functools import cache, cached_property
from typing import Any

import numpy as np

from yanagi.core.types import Floats
from yanagi.data.zones import SECONDS_A_DAY, UTC, to_clock
from yanagi.export.form import Node, lookup, rank, where

_FIRST_DAY = -25_567  # a zone's rules are written out from the year 1900
_LAST_DAY = 47_482  # to 2100
_DAYS_BETWEEN_PROBES = 4
_DAYS_SINCE_MARCH_OF_YEAR_0 = 719_468
_DAYS_IN_400_YEARS = 146_097


def floor(x: Any) -> Any:
    return np.floor(x)


@cache
def _clock_changes(zone: str) -> tuple[Floats, Floats]:
    """The seconds since 1970 at which the zone's clocks change, and their lead on UTC before, between and after."""

    def lead(seconds: Floats) -> Floats:
        return np.rint(to_clock(seconds / SECONDS_A_DAY, zone) * SECONDS_A_DAY - seconds)

    probes = np.arange(_FIRST_DAY, _LAST_DAY, _DAYS_BETWEEN_PROBES, dtype=np.float64) * SECONDS_A_DAY
    leads = lead(probes)
    changing = np.flatnonzero(np.diff(leads))
    before = probes[changing]
    after = probes[changing + 1]
    while (after - before > 1).any():
        middle = (before + after) // 2
        has_changed = lead(middle) != leads[changing]
        before = np.where(has_changed, before, middle)
        after = np.where(has_changed, middle, after)
    return after, leads[[0, *(changing + 1)]]


class Day:
    """A whole number of days since 1970. Its years are counted from March, so that a leap day comes last."""

    def __init__(self, days: Any) -> None:
        self.days = days
        shifted = days + _DAYS_SINCE_MARCH_OF_YEAR_0
        era = floor(shifted / _DAYS_IN_400_YEARS)
        in_era = shifted - era * _DAYS_IN_400_YEARS
        leap_days = floor(in_era / 1460) - floor(in_era / 36_524) + floor(in_era / (_DAYS_IN_400_YEARS - 1))
        year_in_era = floor((in_era - leap_days) / 365)
        since_march = in_era - (365 * year_in_era + floor(year_in_era / 4) - floor(year_in_era / 100))
        months = floor((5 * since_march + 2) / 153)
        is_early = months >= 10
        self.day = since_march - floor((153 * months + 2) / 5) + 1
        self.month = months + where(is_early, -9, 3)
        self.year = year_in_era + era * 400 + where(is_early, 1, 0)

    @property
    def weekday(self) -> Any:
        """From Monday's 1."""
        return self.days + 4 - 7 * floor((self.days + 3) / 7)

    @property
    def ordinal_day(self) -> Any:
        past = self.year - 1
        days_before_year = 365 * past + floor(past / 4) - floor(past / 100) + floor(past / 400)
        return self.days + 719_163 - days_before_year

    @property
    def quarter(self) -> Any:
        return floor((self.month + 2) / 3)

    @property
    def week(self) -> Any:
        """ISO's, which belongs to the year of its Thursday."""
        return floor((Day(self.days + 4 - self.weekday).ordinal_day + 6) / 7)


class Clock:
    """A moment as a zone's clocks show it, in whole seconds."""

    def __init__(self, moment: Node, zone: str | None, *, rounds: bool) -> None:
        """It `rounds` to the nearest second, or else down."""
        exact = moment * SECONDS_A_DAY
        whole = floor(exact + 1e-6)  # a count of days holds a time to about a microsecond
        seconds = floor(exact + 0.5) if rounds else whole
        if zone not in (None, UTC):
            changes, leads = _clock_changes(zone)
            seconds = seconds + lookup(rank(whole, changes), leads)
        self._days = floor(seconds / SECONDS_A_DAY)
        self.seconds = seconds - self._days * SECONDS_A_DAY
        """Into the day."""

    @cached_property
    def date(self) -> Day:
        return Day(self._days)

    def part(self, name: str) -> Node:
        """By its name in Polars."""
        if name == "hour":
            return floor(self.seconds / 3600)
        if name == "minute":
            return floor(self.seconds / 60) - 60 * floor(self.seconds / 3600)
        return getattr(self.date, name)
