"""A batch of a column in two parts: text to parse, and typed cells, which are never parsed again."""

from functools import lru_cache
from typing import NamedTuple

import polars as pl

from yanagi.data.frames.origin import CellFamily
from yanagi.data.spelling import spellings
from yanagi.data.spelling.spellings import OTHER_MARK
from yanagi.data.spelling.text import is_missing_word, tidy_cells, without
from yanagi.io.grids import Grid
from yanagi.io.inference.families import TIMES, family_of


@lru_cache(16)
def _as_numbers(words: tuple[str, ...], decimal: str) -> list[float]:
    """The numbers among the user's words for a missing value, so that `-1` also stands for `-1.0` and a typed -1."""
    cells = pl.Series(words, dtype=pl.String)
    readings = spellings.numbers(cells.filter(~cells.str.contains(spellings.CODE)))[0]
    return readings[decimal].fill_null(readings[OTHER_MARK[decimal]]).drop_nulls().to_list()


def _as_text(typed: pl.Series) -> pl.Series:
    text = typed.cast(pl.String)
    return text.str.strip_suffix(".0") if typed.dtype.is_float() else text


def _with_clocks(times: pl.Series, cells: pl.Series) -> pl.Series:
    """Durations or times of day, with those that were typed as text, such as 36:00."""
    seconds = spellings.clocks(without(cells, times.is_not_null()))
    if not seconds.count():
        return times
    return times.cast(pl.Duration("us")).fill_null((seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us")))


class CellParts(NamedTuple):
    """A batch of a column. A cell is in one part and null in the other, and a part with no cells may be None."""

    text: pl.Series | None
    typed: pl.Series | None


def split(
    cells: pl.Series,
    typed: pl.Series | None,
    *,
    family: CellFamily,
    missing: list[str],
    grid: Grid,
    decimal: str,
    trained_unit: str | None,
    demanded: bool,
) -> CellParts:
    """Part a batch of a column that is to be read as `family`."""
    if cells.dtype != pl.String or (grid.is_columnar and not demanded):
        if grid.source.format == "excel" and family_of(cells) != family and cells.dtype not in TIMES:
            return CellParts(_trimmed(_as_text(cells), missing), None)  # such as a code, or a date's day number
        return CellParts(None, without_missing(cells, missing, decimal))
    if family == "text":
        return CellParts(cells, None)
    has_times = typed is not None and typed.dtype in TIMES
    if typed is not None and family_of(typed) == family:
        typed = _with_clocks(typed, cells) if has_times else typed
        text = _trimmed(without(cells, typed.is_not_null()), missing)
        if not has_times or is_missing_word(tidy_cells(text)).all():
            return CellParts(text, without_missing(typed, missing, decimal))
    text = _trimmed(cells, missing)
    if has_times or trained_unit == spellings.CLOCK:
        text = spellings.with_clocks_as_seconds(text)
    return CellParts(text, None)


def without_missing(values: pl.Series, missing: list[str], decimal: str) -> pl.Series:
    """Typed values, with null for those that the user calls missing."""
    is_opaque = values.dtype in (pl.Duration, pl.Binary, pl.Object) or isinstance(values.dtype, pl.BaseExtension)
    if not missing or values.dtype.is_nested() or is_opaque:
        return values
    if not values.dtype.is_numeric():
        return without(values, values.cast(pl.String).str.strip_suffix(" 00:00:00.000000").is_in(missing))
    numbers = _as_numbers(tuple(missing), decimal)
    return without(values, values.cast(pl.Float64).is_in(numbers)) if numbers else values


def _trimmed(cells: pl.Series, missing: list[str]) -> pl.Series:
    """Without the user's words for a missing value, and any padding, which would bar the quick way."""
    if missing or any(cell and cell != cell.strip() for cell in cells.head(3).to_list()):
        cells = cells.str.strip_chars()
    return without(cells, cells.is_in(missing)) if missing else cells
