"""Time zones: between moments, which are days since 1970 in UTC, and the clock times that they show in a zone.

A zone is named as in the IANA database, such as "Asia/Tokyo". None stands for times that have no zone.
"""

import datetime as dt
import math
from collections.abc import Iterable
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

SECONDS_A_DAY = 86_400
MILLISECONDS_A_DAY = 1_000 * SECONDS_A_DAY
MICROSECONDS_A_DAY = 1_000_000 * SECONDS_A_DAY
UTC = "UTC"

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_FIRST_DAY = -719_000  # Python's dates run from the year 1 to 9999
_LAST_DAY = 2_932_000

# Polars takes only named zones. Offsets of whole hours have names of their own; these are the others, in minutes.
_ZONES_BY_OFFSET = {
    -570: "Pacific/Marquesas",
    210: "Asia/Tehran",
    270: "Asia/Kabul",
    330: "Asia/Kolkata",
    345: "Asia/Kathmandu",
    390: "Asia/Yangon",
    525: "Australia/Eucla",
    570: "Australia/Darwin",
}


def is_zone(name: Any) -> bool:
    """Whether `name` is in the database of zones."""
    try:
        ZoneInfo(name)
    except (LookupError, OSError, TypeError, ValueError):
        return False
    return True


def zone_of_offset(minutes: int) -> str:
    """The zone whose clocks are always this far ahead of UTC, or UTC if there is none."""
    hours, rest = divmod(minutes, 60)
    if rest == 0 and hours != 0 and -12 <= hours <= 14:
        return f"Etc/GMT{-hours:+d}"  # these names have the opposite sign
    return _ZONES_BY_OFFSET.get(minutes, UTC)


def zone_name(zone: dt.tzinfo) -> str:
    """The name of a zone from zoneinfo, pytz, dateutil or `datetime.timezone`."""
    file_name = getattr(zone, "_filename", "").rpartition("zoneinfo/")[2]
    for name in (str(zone), file_name):
        if is_zone(name):
            return name
    offset = zone.utcoffset(None)
    return UTC if offset is None else zone_of_offset(offset // dt.timedelta(minutes=1))


def common_zone(names: Iterable[str]) -> str | None:
    """A column's zone, from those of its cells: the one that they share, or else UTC."""
    distinct = set(names)
    return UTC if len(distinct) > 1 else next(iter(distinct), None)


def to_clock(moments: NDArray[Any], zone: str | None) -> NDArray[Any]:
    """What the zone's clocks show at these moments."""
    return _shifted(moments, zone, from_utc=True)


def from_clock(clock_times: NDArray[Any], zone: str | None) -> NDArray[Any]:
    """The moments at which the zone's clocks show these times.

    A time that daylight saving repeats or skips takes the offset that held before the change.
    """
    return _shifted(clock_times, zone, from_utc=False)


def zone_of(series: pl.Series) -> str | None:
    """The zone of a column's times. Any other kind of column has none."""
    return series.dtype.time_zone if isinstance(series.dtype, pl.Datetime) else None


def clock_series(series: pl.Series) -> pl.Series:
    """Dates or times as a clock in their zone shows them. A plain cast would give UTC."""
    return series.dt.replace_time_zone(None) if zone_of(series) else series


def _shifted(days: NDArray[Any], zone: str | None, from_utc: bool) -> NDArray[Any]:
    if zone is None or zone == UTC:
        return days
    rules = ZoneInfo(zone)

    def shift_at(day: float) -> int:
        time = _EPOCH + dt.timedelta(milliseconds=round(day * MILLISECONDS_A_DAY))
        if from_utc:
            return (rules.fromutc(time.replace(tzinfo=rules)).replace(tzinfo=None) - time) // _MICROSECOND
        return -((rules.utcoffset(time) or dt.timedelta()) // _MICROSECOND)

    # The rules are asked twice for each distinct day, and row by row only on the days when the clocks change.
    known = np.clip(np.nan_to_num(days), _FIRST_DAY, _LAST_DAY)
    dates, date_of_row = np.unique_inverse(np.floor(known))
    at_start = np.array([shift_at(date) for date in dates.tolist()], np.float64)
    at_end = np.array([shift_at(date + 1) for date in dates.tolist()], np.float64)
    shifts = at_start[date_of_row]
    changing = np.flatnonzero((at_start != at_end)[date_of_row])
    shifts[changing] = [shift_at(day) for day in known[changing].tolist()]
    # In whole microseconds, so that a moment gets the same bits by either route.
    return (np.rint(days * MICROSECONDS_A_DAY) + shifts) / MICROSECONDS_A_DAY


def date_text(days: float, zone: str | None = None) -> str:
    """A moment in ISO form, as the zone's clocks show it, with a time only if it has one."""
    if not abs(days) < 1e8:
        return str(days)
    clock_time = to_clock(np.array([days]), zone)
    moment = np.datetime64(round(clock_time[0] * MICROSECONDS_A_DAY / 1000), "ms")
    text = str(np.datetime_as_string(moment)).removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")
    is_first = math.isclose(from_clock(clock_time, zone)[0], days, rel_tol=0, abs_tol=1e-6)
    return text if is_first else f"{text} (repeated hour)"
