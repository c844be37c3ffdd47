"""Finding the step of a table's times."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Indices
from yanagi.forecasting.axis import (
    DAY,
    HOUR,
    LAST_WORKING_DAY,
    MINUTE,
    MONDAY,
    MONTH_END,
    SECOND,
    WEEK,
    TimeAxis,
    in_months,
    month_numbers,
)
from yanagi.forecasting.times import Times

_LENGTHS = {"minute": MINUTE, "hour": HOUR, "day": DAY, "week": WEEK}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_CUSTOMARY = np.array([SECOND, *(n * MINUTE for n in (1, 5, 10, 15, 30)), HOUR, DAY, WEEK])
_SERIES_LOOKED_AT = 300
_RARE_WEEKDAY = 0.07  # of the commonest
_SHORTEST_MONTH = 25 * DAY  # between two last working days, with a holiday


def find_axis(times: Times, series: Indices, name: str, step: str | None) -> TimeAxis:
    """`series` has each row's series, from 0. A `step` that the user gives pools the rows in it."""
    distinct = pl.Series(times.clock).unique().sort().to_numpy()
    if step is not None:
        return _given_axis(times, distinct, step)
    if len(distinct) < 2:
        raise YanagiError(f"All rows have the same {name!r}, so there is no series to continue.")
    gaps = _gaps_within_series(times.clock, series)
    gaps = gaps if len(gaps) else np.diff(distinct)
    if not times.is_dated:
        axis = _numbered_axis(times, distinct)
    elif gaps.min() >= _SHORTEST_MONTH and ((gaps % WEEK).any() or _is_monthly(distinct)):
        axis = _monthly_axis(times, distinct)
    elif _keeps_days_of_the_month(distinct):
        axis = None
    else:
        axis = _even_axis(times, distinct, gaps)
    if axis is None:
        raise YanagiError(
            f"The times in {name!r} are not evenly spaced. To forecast totals, give the period and how to pool its "
            "rows, as in --step day --aggregate sum."
        )
    return axis


def _gaps_within_series(clock: NDArray[Any], series: Indices) -> NDArray[Any]:
    rows = np.flatnonzero(series < _SERIES_LOOKED_AT)
    rows = rows[np.lexsort((clock[rows], series[rows]))]
    gaps = np.diff(clock[rows])
    return gaps[(np.diff(series[rows]) == 0) & (gaps > 0)]


def _commonest(values: NDArray[Any]) -> Any:
    distinct, counts = np.unique_counts(values)
    return distinct[counts.argmax()].item()


def _given_axis(times: Times, distinct: NDArray[Any], step: str) -> TimeAxis:
    found = re.fullmatch(r"\s*([1-9]\d{0,3})?\s*([a-z]+?)s?\s*", str(step).lower())
    if not found or found[2] not in _LENGTHS | _MONTHS:
        raise YanagiError(f"step must be a period such as '15 minutes', 'day', 'week' or 'month'; got {step!r}.")
    count = int(found[1] or 1)
    if not times.is_dated or (_LENGTHS.get(found[2], DAY) < DAY and not (distinct % DAY).any()):
        raise YanagiError(f"The time column is too coarse for a step of {step!r}, or holds no dates. Leave step out.")
    if found[2] in _MONTHS:
        return TimeAxis(unit="month", size=count * _MONTHS[found[2]], anchor=0, kind="date", pools=True)
    size = count * _LENGTHS[found[2]]
    kind = "datetime" if size % DAY else "date"
    axis = TimeAxis(unit="microsecond", size=size, anchor=MONDAY, kind=kind, zone=times.zone, pools=True)
    return _with_slots(axis, distinct)


def _numbered_axis(times: Times, distinct: NDArray[Any]) -> TimeAxis | None:
    gaps = np.diff(distinct)
    if times.kind == "integer":
        size = float(np.gcd.reduce(gaps.astype(np.int64)))
    else:  # the numbers may have been rounded, so the step is measured over the whole span
        size = float(gaps.sum() / np.rint(gaps / np.median(gaps)).sum())
    axis = TimeAxis(unit="number", size=size, anchor=float(distinct[0]), kind=times.kind)
    is_even = np.abs(axis.clock(axis.positions(distinct)) - distinct).max() < size / 4
    return axis if is_even else None


def _is_monthly(distinct: NDArray[Any]) -> bool:
    """Whether times that are all whole weeks apart still fall once in each month, as its first Monday does."""
    return bool(np.ptp(np.diff(month_numbers(distinct))) == 0) if len(distinct) > 14 else False


def _keeps_days_of_the_month(distinct: NDArray[Any]) -> bool:
    """As with the 1st and the 15th. Taken for days, nearly all periods would be missing."""
    dates = pl.Series(distinct).cast(pl.Datetime("us")).dt
    days = np.minimum(dates.day().to_numpy(), 28)  # any month's end
    return len(distinct) >= 8 and np.diff(distinct).min() > 7 * DAY and len(np.unique(days)) <= 3


def _monthly_axis(times: Times, distinct: NDArray[Any]) -> TimeAxis:
    months = month_numbers(distinct)
    midnights = distinct // DAY * DAY
    days = (_commonest((midnights - in_months(months, 1)) // DAY + 1), MONTH_END, LAST_WORKING_DAY)
    day = max(days, key=lambda each: (int((in_months(months, each) == midnights).sum()), each == MONTH_END))
    size = max(int(np.gcd.reduce(np.diff(months))), 1)
    return TimeAxis(unit="month", size=size, anchor=int(months[0] % size), kind=times.kind, zone=times.zone, day=day)


def _even_axis(times: Times, distinct: NDArray[Any], gaps: NDArray[Any]) -> TimeAxis | None:
    """The usual gap, if the times are at most a little off it. Otherwise what divides every gap."""

    def of_size(size: int, phase: int) -> TimeAxis:
        return TimeAxis(unit="microsecond", size=size, anchor=MONDAY + phase, kind=times.kind, zone=times.zone)

    usual = int(np.median(gaps))
    customary = int(_CUSTOMARY[np.abs(np.log(_CUSTOMARY / usual)).argmin()])
    usual = customary if abs(usual / customary - 1) < 0.1 else _commonest(gaps)
    axis = of_size(usual, _commonest((distinct - MONDAY) % usual))
    off = np.abs(axis.clock(axis.positions(distinct)) - distinct) / usual
    if gaps.min() > usual / 2 and np.quantile(off, 0.75) < 0.2:
        return _with_slots(axis, distinct)
    size = int(np.gcd.reduce(np.diff(distinct)))
    axis = _with_slots(of_size(size, int((distinct[0] - MONDAY) % size)), distinct) if size >= MINUTE else axis
    is_dense = size >= MINUTE and len(distinct) > 0.3 * np.ptp(axis.positions(distinct))
    return axis if size >= DAY or is_dense else None


def _with_slots(axis: TimeAxis, distinct: NDArray[Any]) -> TimeAxis:
    """Leave out the days of the week and the times of day that never occur, if the others mostly do."""
    if DAY % axis.size or axis.size < MINUTE or np.ptp(distinct) < 11 * DAY:
        return axis
    per_day = DAY // axis.size
    steps = np.unique(axis.steps(distinct))
    days, times_of_day = np.divmod(steps % (7 * per_day), per_day)
    weekdays, counts = np.unique_counts(days)
    if not axis.pools:  # one Saturday in a year does not make the week six days long, but the last few do
        of_late = np.unique(steps[steps > steps[-1] - 28 * per_day] // per_day) % 7
        is_new = np.bincount(of_late, minlength=7)[weekdays] > 1
        weekdays = weekdays[is_new | (counts > _RARE_WEEKDAY * counts.max())]
    slots = np.add.outer(weekdays * per_day, np.unique(times_of_day)).ravel()
    opened = replace(axis, slots=tuple(slots.tolist()))
    is_kept = len(steps) > 0.6 * np.ptp(opened.positions(distinct))
    return opened if len(slots) < 7 * per_day and is_kept else axis
