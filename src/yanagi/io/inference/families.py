"""Whether a column holds numbers, dates, booleans or text."""

import re
from collections import Counter

import polars as pl

from yanagi.data.frames.origin import CellFamily
from yanagi.data.spelling import spellings
from yanagi.data.spelling.spellings import COMMA, POINT, SIGNS, Readings, unsigned
from yanagi.data.spelling.text import MISSING_WORDS, is_missing_word, tidy_cells, tidy_text
from yanagi.io.inference.standard import SAMPLE, even_sample

TIMES = (pl.Duration, pl.Time)
"""The types that a model takes as seconds."""
_PLAIN_NUMBER = f"^-?[{SIGNS}]?(?:{unsigned(POINT)}|{unsigned(COMMA)})$"
_ISO_DATE = r"^\d{4}-(?:0\d|1[012])-[0-3]\d"


def _words(cells: pl.Series, missing: list[str]) -> Counter[str]:
    """The tidy cells that are not missing, with their counts."""
    words = Counter[str]()
    for cell, count in Counter(cells.to_list()).items():
        word = tidy_text(cell)
        if word.lower() not in MISSING_WORDS and word not in missing:
            words[word] += count
    return words


def family_of(typed: pl.Series) -> CellFamily:
    if typed.dtype.is_numeric() or typed.dtype in TIMES:
        return "number"
    return "date" if typed.dtype.is_temporal() else "boolean" if typed.dtype == pl.Boolean else "text"


def _is_mostly_plain(sample: pl.Series) -> bool:
    is_standard = not sample.cast(pl.Float64, strict=False).has_nulls()
    return is_standard or 2 * sample.str.contains(_PLAIN_NUMBER).sum() > len(sample)


def guess_family(cells: pl.Series, missing: list[str], typed: pl.Series | None = None) -> CellFamily:
    """What most of an even sample of the cells are."""
    if cells.dtype != pl.String:
        return family_of(cells)
    if typed is not None:
        cells = cells.filter(typed.is_null()).drop_nulls()
        if typed.dtype in TIMES:
            cells = cells.filter(spellings.clocks(cells).is_null())
        words = _words(cells, missing)
        lacks_unit = typed.dtype in TIMES and any(map(spellings.may_be_figure, words))  # 8 may be hours or minutes
        if lacks_unit:
            return "text"
        if words.total() <= typed.count():
            return family_of(typed)
    cells = cells.drop_nulls() if cells.has_nulls() else cells
    sample = even_sample(cells)
    first = sample[0] if len(sample) else ""  # it spares most columns the tests that they would fail
    if re.match(_PLAIN_NUMBER, first) and _is_mostly_plain(sample):
        return "number"
    if re.match(_ISO_DATE, first) and sample.str.contains(_ISO_DATE).all():
        return "date"
    words = _words(sample, missing) or _words(cells.unique(maintain_order=True).head(SAMPLE), missing)
    if not words:
        return "number" if tidy_cells(cells).n_unique() < 2 else "text"
    spelled = {word.lower() for word in words}
    if spelled <= spellings.TRUE_AND_FALSE.keys():
        return "text" if spelled in ({"t"}, {"f"}) else "boolean"
    if 2 * sum(count for word, count in words.items() if spellings.may_be_figure(word)) <= words.total():
        return "text"
    if any(map(spellings.precedes_its_era, words)):
        return "text"
    sample = pl.Series(list(words.elements()))

    def mostly(readings: Readings) -> bool:
        return any(2 * reading.null_count() < len(sample) for reading in readings.values())

    if sample.str.contains(r"^\d+-$").all():
        return "text"  # bands, such as ages from 50 on
    if 2 * sample.cast(pl.Float64, strict=False).null_count() < len(sample):
        return "number"
    if sample.str.contains(_ISO_DATE).all() or mostly(spellings.dates_in_any_order(sample)[0]):
        return "date"
    return "number" if mostly(spellings.numbers(sample)[0]) else "text"


def are_codes(cells: pl.Series, missing: list[str]) -> bool:
    """Whether whole numbers stand beside only such cells as `0A` or `C12`.

    A flag after a number (`135P` beside `134`), a multiple (`5K`) and a mistyped zero (`1O`) make no code.
    """
    words = tidy_cells(cells.unique().drop_nulls())
    words = words.filter(~is_missing_word(words) & ~words.is_in(missing))
    is_whole = words.str.contains("^[0-9]+$")
    others = words.filter(~is_whole)
    is_short = others.str.len_chars() <= (words.filter(is_whole).str.len_chars().max() or 0)
    is_code = others.str.contains("^[A-Z]+[0-9][0-9A-Z]*$") | (others.str.contains("^[0-9][0-9A-NP-Z]+$") & is_short)
    return bool((is_code & ~others.str.contains("^[1-9][0-9]*[KM]$")).all())


def may_be_lists(cells: pl.Series) -> bool:
    """Whether the cells are all like `1,3`, which could be two answers, or `1.3`, which could be a version."""
    return is_missing_word(cells.filter(~cells.str.contains(r"^\s*\d+(?:[.,][1-9]\d*)?\s*$"))).all()
