"""The spellings that a typed file can hold without a change of meaning: no code, and no digit lost."""

import re
from typing import Any

import polars as pl

from yanagi.data.spelling.spellings import WHOLE

SPELLINGS: dict[Any, str] = {
    pl.Int64: f"^-?{WHOLE}$",
    pl.Float64: rf"^-?{WHOLE}(?:\.\d+)?(?:[eE][-+]?\d{{1,2}})?$",  # a longer exponent could overflow
    pl.Boolean: r"^(?:true|false)$",
    pl.Date: r"^[12]\d{3}-\d\d-\d\d$",
    pl.Datetime: r"^[12]\d{3}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{1,6})?$",
}


def as_type(cells: pl.Series, dtype: Any) -> pl.Series:
    """Text that `is_plain`, parsed."""
    if dtype == pl.Datetime:
        return cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    if dtype == pl.Date:
        return cells.str.to_date("%Y-%m-%d", strict=False)
    return cells == "true" if dtype == pl.Boolean else cells.cast(dtype, strict=False)


def is_plain(cells: pl.Series, dtype: Any) -> bool:
    """Whether every cell spells this type. The first few rule out most types, at no cost."""
    first = [cell for cell in cells.head(5).to_list() if cell is not None]
    fits = all(re.match(SPELLINGS[dtype], cell) for cell in first) and cells.str.contains(SPELLINGS[dtype]).all()
    return fits and (not dtype.is_temporal() or as_type(cells, dtype).null_count() == cells.null_count())
