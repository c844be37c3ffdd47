"""The zone of times that are written with an offset from UTC, such as `2024-01-01T00:00+09:00`."""

import numpy as np
import polars as pl

from yanagi.data.zones import MICROSECONDS_A_DAY, UTC, common_zone, from_clock, zone_of_offset

_OFFSET = r"(?i)\d:\d\d(?:\.\d+)? ?(?:[ap]m)? ?(z|utc|gmt|[-+]\d\d(?::?\d\d)?)\s*$"


def zones_written(cells: pl.Series) -> set[str]:
    """A zone for each offset in these cells."""
    return {zone_of_offset(_minutes(offset)) for offset in cells.str.extract(_OFFSET).drop_nulls().unique()}


def zone_written(cells: pl.Series) -> str | None:
    """The zone of these cells as a column, or None if none has an offset."""
    return common_zone(zones_written(cells))


def _minutes(offset: str) -> int:
    if offset[0] not in "+-":
        return 0
    digits = offset[1:].replace(":", "")
    size = 60 * int(digits[:2]) + int(digits[2:] or 0)
    return -size if offset[0] == "-" else size


def in_zone(times: pl.Series, cells: pl.Series, zone: str | None) -> pl.Series:
    """Give a zone to the `times` parsed from `cells`, which are in UTC where a cell has an offset.

    A cell without an offset is a clock time in that zone.
    """
    if zone is None:
        return times
    microseconds = times.cast(pl.Datetime("us")).cast(pl.Int64)
    bare = (~cells.str.contains(_OFFSET) & times.is_not_null()).arg_true()
    moments = from_clock(microseconds.gather(bare).to_numpy() / MICROSECONDS_A_DAY, zone)
    microseconds = microseconds.scatter(bare, np.rint(moments * MICROSECONDS_A_DAY).astype(np.int64))
    return microseconds.cast(pl.Datetime("us", UTC)).dt.convert_time_zone(zone)
