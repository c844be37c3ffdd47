"""The quick way to read a column in the spellings that programs write. Each gives None for any other column."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.data.spelling import spellings
from yanagi.data.spelling.spellings import COMMA, EXPONENT, OTHER_MARK, POINT, SIGNS, WHOLE, ungrouped, unsigned
from yanagi.data.spelling.text import MISSING_WORDS, tidy_text, without

SAMPLE = 400
_PROVES = {  # that this mark does not group thousands
    mark: re.compile(f"[-+]?(?!{unsigned(other)}$){unsigned(mark)}") for mark, other in OTHER_MARK.items()
}
_MARKED = re.compile(r"[.,](?:\d|(?<=\d.))")
_DECIMAL = re.compile(f"-?{ungrouped(POINT)}(?:{EXPONENT})?")
_FORMATTED = re.compile(rf"-?(?P<before>[{SIGNS}]?)(?P<digits>[0-9.,]+(?:{EXPONENT})?)(?P<after>[ \xa0]?[%{SIGNS}]|)")
_ISO_MOMENT = r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?$"


class Standard(NamedTuple):
    values: pl.Series
    decimal: str | None = None
    proof: int | None = None
    """The position of a cell that no other decimal mark fits, if the sample has one."""
    unit: str | None = None


def _even_places(n_rows: int) -> NDArray[Any]:
    return np.arange(0, n_rows, n_rows // SAMPLE + 1)


def even_sample(cells: pl.Series) -> pl.Series:
    """At most `SAMPLE` cells. Python looks through so few sooner than Polars starts a query."""
    return cells if len(cells) < SAMPLE else cells[_even_places(len(cells))]


def plain_type(first_cells: Sequence[str]) -> Any:
    """The type that Polars may parse as it reads. Whole numbers wait, since a later one may be a code like 007."""
    cells = [cell for cell in first_cells if cell]
    if cells and all(cell.lower() in ("true", "false") for cell in cells):
        return pl.Boolean
    decimals = all(map(_DECIMAL.fullmatch, cells)) and any(map(_PROVES[POINT].fullmatch, cells))
    return pl.Float64 if decimals else None


def without_nan(values: pl.Series) -> pl.Series:
    return values.fill_nan(None) if values.dtype.is_float() and math.isnan(values.sum()) else values


def looks_grouped(cells: pl.Series) -> bool:
    """419 beside 1.200: whatever keeps the zeros of 1.200 as decimals would have written 419.000."""
    grouped = cells.str.contains(f"^-?(?:[1-9][0-9]{{0,2}}|{spellings.grouped(COMMA, '')})$").all()
    return grouped and cells.str.contains(r"\.\d\d0$").any() and cells.str.contains(r"^-?\d+$").any()


def standard_numbers(cells: pl.Series, decimal: str | None, point_is_usual: bool) -> Standard | None:
    """Plain numbers with either decimal mark, unless the mark may as well group thousands."""
    places = _even_places(len(cells))
    sample = even_sample(cells).to_list()
    if not _MARKED.search(" ".join(filter(None, sample))):
        whole = cells.cast(pl.Int64, strict=False)
        found = _if_complete(cells, Standard(whole))
        if found:
            return found
        places = (whole.is_null() & cells.str.contains(r"[.,]")).arg_true().head(SAMPLE).to_numpy()
        # so few decimals must prove their mark
        sample = cells[places].to_list()
        point_is_usual = False
    mark = decimal or (COMMA if COMMA in "".join(filter(None, sample)) else POINT)
    proof = next((int(places[k]) for k, cell in enumerate(sample) if cell and _PROVES[mark].fullmatch(cell)), None)
    if proof is None and not (mark == POINT and point_is_usual and not looks_grouped(cells[places])):
        return None
    if mark == COMMA and cells.str.contains(POINT, literal=True).any():
        return None
    dotted = cells if mark == POINT else cells.str.replace(COMMA, POINT, literal=True)
    return _if_complete(cells, Standard(dotted.cast(pl.Float64, strict=False), mark, proof))


def formatted_numbers(cells: pl.Series, decimal: str | None) -> Standard | None:
    """Numbers in one spreadsheet format, such as $1,234.50, 12% or 5e-3, that leave no doubt about their mark."""
    sample = zip(_even_places(len(cells)).tolist(), even_sample(cells).to_list(), strict=True)
    matches = ((place, _FORMATTED.fullmatch(cell or "")) for place, cell in sample)
    parts = {place: match for place, match in matches if match}
    if not parts:
        return None
    before, after = next(iter(parts.values())).group("before", "after")
    marks = [decimal] if decimal else [POINT, COMMA]
    proofs = ((mark, at) for mark in marks for at, match in parts.items() if _PROVES[mark].fullmatch(match["digits"]))
    mark, proof = next(proofs, (None, None))
    thousands = POINT if mark == COMMA else COMMA
    unit = after.strip() or before or None
    digits = unsigned(mark) if mark else f"{WHOLE}(?:{EXPONENT})?"
    fits = cells.str.contains(f"^-?{re.escape(before)}{digits}{after.replace('$', '[$]')}$")
    if not _are_missing(cells.filter(~fits)):
        return None
    changes = {before: "", after: "e-2" if unit == "%" else "", thousands: "", mark: POINT}
    bare = without(cells, ~fits).str.replace_many({old: new for old, new in changes.items() if old and old != new})
    for dtype in [pl.Float64] if mark else [pl.Int64, pl.Float64]:
        values = bare.cast(dtype, strict=False)
        if values.null_count() == bare.null_count():
            return Standard(values, mark, proof, unit)
    return None


def standard_dates(cells: pl.Series) -> Standard | None:
    """ISO dates, or ISO dates and times."""
    first = cells.head(SAMPLE).drop_nulls()
    if not len(first):
        return None
    example = first[0]
    if len(example) == 10:
        return _if_modern(cells, cells.str.to_date("%Y-%m-%d", strict=False, cache=False))
    if not re.match(_ISO_MOMENT, example):
        return None
    zone = "%#z" if any(mark in example[16:] for mark in "Z+-") else ""
    for clock in ["%H:%M:%S", "%H:%M:%S%.f"][POINT in example :] if example[16:17] == ":" else ["%H:%M"]:
        pattern = f"%Y-%m-%d{example[10]}{clock}{zone}"  # without the fraction it is three times as fast
        moments = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
        found = _if_modern(cells, moments.dt.replace_time_zone(None))
        if found:
            return found
    return None


def _if_modern(cells: pl.Series, moments: pl.Series) -> Standard | None:
    """Polars takes the 15 of 15-03-24 for a year."""
    return None if pl.select(pl.lit(moments).min().dt.year() < 1000).item() else _if_complete(cells, Standard(moments))


def _if_complete(cells: pl.Series, read: Standard) -> Standard | None:
    if read.values.null_count() > cells.null_count() and not _are_missing(cells.filter(read.values.is_null())):
        return None
    return read._replace(values=without_nan(read.values))


def _are_missing(cells: pl.Series) -> bool:
    def all_missing(words: pl.Series) -> bool:
        return len(words) <= len(MISSING_WORDS) and all(tidy_text(word).lower() in MISSING_WORDS for word in words)

    cells = cells.drop_nulls()
    return all_missing(cells.head(1)) and all_missing(cells.unique())
