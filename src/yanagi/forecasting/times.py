"""A time column as numbers on a clock: microseconds since 1970 for dates, or the column's own numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.data.zones import clock_series, zone_of

_YEARS = (1700, 2200)
ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:[\d.]+)?"
OFFSET = r"(Z| ?[+-]\d\d(:?\d\d)?)"
# Periods as people write them, each with the way to complete it to a date
_PERIODS = (
    (r"^(\d{4})\s*[-/.年]\s*(\d{1,2})月?$", "$1-$2-1", "%Y-%m-%d"),
    (r"^(\d{1,2})[-/.](\d{4})$", "$2-$1-1", "%Y-%m-%d"),
    (r"^(\d{4})[-\s]?M?(\d{2})$", "$1-$2-1", "%Y-%m-%d"),
    (r"^(\d{4})[-\s]([A-Za-z]{3})[A-Za-z]*$", "$1 $2 1", "%Y %b %d"),
    (r"^([A-Za-z]{3})[A-Za-z]*[-\s](\d{4})$", "$2 $1 1", "%Y %b %d"),
    (r"^(\d{4})[-\s]?W(\d{1,2})$", "$1 $2 1", "%G %V %u"),
    (r"^(\d{4})-?(\d{2})$", "$1 $2 1", "%G %V %u"),
    (r"^(\d{4})[-/]?(\d{2})[-/]?(\d{2})$", "$1-$2-$3", "%Y-%m-%d"),
)
_QUARTERS = (r"^(?<year>\d{4})[-\s]?Q(?<quarter>[1-4])$", r"^Q(?<quarter>[1-4])[-\s]?(?<year>\d{4})$")


@dataclass(frozen=True, eq=False, kw_only=True)
class Times:
    clock: NDArray[Any]
    """What the wall clock showed, since people keep their hours by it."""
    kind: str
    """`date`, `datetime`, `integer` or `float`."""
    zone: str | None

    @property
    def is_dated(self) -> bool:
        return self.kind in ("date", "datetime")


def read_times(column: pl.Series) -> Times:
    """Of a column with no missing value."""
    if not column.dtype.is_temporal():
        column = _as_dates(column)
    if column.dtype.is_numeric():
        numbers = column.cast(pl.Float64).to_numpy()
        if not np.isfinite(numbers).all():
            raise YanagiError(f"The time column {column.name!r} holds a number that is not finite.")
        return Times(clock=numbers, kind="integer" if (numbers % 1 == 0).all() else "float", zone=None)
    if column.dtype not in (pl.Date, pl.Datetime):
        raise YanagiError(
            f"The time column {column.name!r} must hold dates, times with their dates, periods such as 2024-03 or "
            f"2024 Q1, or numbers; it holds {str(column[0])[:40]!r}."
        )
    clock = clock_series(column).cast(pl.Datetime("us")).to_physical().to_numpy()
    return Times(clock=clock, kind="date" if column.dtype == pl.Date else "datetime", zone=zone_of(column))


def _as_dates(column: pl.Series) -> pl.Series:
    """Text, numbers such as 202403, and years in twelfths. Anything else stays as it is."""
    distinct = column.unique()
    if column.dtype.is_float() and not (distinct % 1 == 0).all():
        dates = _from_decimal_years(distinct.to_numpy())
    elif column.dtype.is_numeric():
        dates = _from_text(distinct.cast(pl.Int64, strict=False).cast(pl.String))
    else:
        text = distinct.cast(pl.String, strict=False).str.strip_chars()
        if text.str.contains(r"^\d{1,4}$").all():  # years, or counted periods
            return column.cast(pl.String).str.strip_chars().cast(pl.Int64)
        dates = _from_text(text)
    if dates is None or not dates.dt.year().is_between(*_YEARS).all():
        return column
    return (
        distinct.to_frame("given")
        .with_columns(date=dates)
        .join(column.to_frame("given"), "given", "right", maintain_order="right")["date"]
        .alias(column.name)
    )


def _from_decimal_years(years: NDArray[Any]) -> pl.Series | None:
    """March 2024 is 2024.167, or else 2024.03."""
    if not _YEARS[0] < years.min() <= years.max() < _YEARS[1]:
        return None
    months = np.rint(years * 12)
    if not (np.abs(years * 12 - months) < 0.07).all():
        hundredths = np.round(years % 1 * 100, 6)
        if not np.isin(hundredths, np.arange(1, 13)).all():
            return None
        months = years // 1 * 12 + hundredths - 1
    return pl.Series((months.astype(np.int64) - 1970 * 12).astype("M8[M]").astype("M8[D]"))


def _from_short_months(text: pl.Series) -> pl.Series | None:
    """`Jan-24`, as a spreadsheet writes it. Days without their year look the same, so the months must follow evenly."""
    dates = ("1-" + text).str.to_date("%d-%b-%y", strict=False)
    if dates.has_nulls():
        return None
    steps = (dates.dt.year() * 12 + dates.dt.month()).sort().diff().drop_nulls().unique().to_list()
    return dates if steps in ([1], [3]) else None


def _from_text(text: pl.Series) -> pl.Series | None:
    for pattern, completed, form in _PERIODS:
        if text.str.contains(pattern).all():
            dates = text.str.replace(pattern, completed).str.to_date(form, strict=False)
            if not dates.has_nulls():
                return dates
    if text.str.contains(r"^[A-Za-z]{3}-\d\d$").all():
        return _from_short_months(text)
    for pattern in _QUARTERS:
        if text.str.contains(pattern).all():
            parts = text.str.extract_groups(pattern).struct.unnest().cast(pl.Int32)
            return parts.select(pl.date("year", pl.col("quarter") * 3 - 2, 1)).to_series()
    if text.str.contains(f"^{ISO_TIME}{OFFSET}?$").all():  # the clock counts, and not its offset
        times = text.str.replace(f"{OFFSET}$", "").str.to_datetime(strict=False)
        return None if times.has_nulls() else times
    return None
