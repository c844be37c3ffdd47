"""Whether a new file's numbers are in the unit that a model was trained on."""

from collections.abc import Collection

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice
from yanagi.data.spelling import spellings
from yanagi.data.spelling.text import MISSING_WORDS

_MARGIN = 2  # as a multiple of the largest training value
_TINY = 100  # times smaller than the smallest training value
_LARGEST_USUAL_FRACTION = 10  # 1,000%


def is_bare_unit(cells: pl.Series, units: Collection[str]) -> pl.Series:
    """The cells that hold a column's unit and no number, such as `bhp` or `null bhp`.

    `$ -` is not among them, for it is how accountants write 0.
    """
    names = spellings.unit_names(cells)
    found = names.is_in(list(units))
    for unit in units:
        rest = names.str.strip_suffix(unit).str.strip_chars().str.to_lowercase()
        if not spellings.is_currency(unit):
            found |= names.str.ends_with(unit) & rest.is_in(list(MISSING_WORDS))
    return found


def compare_units(
    *,
    name: str,
    unit: str,
    trained: str | None,
    trained_range: tuple[float, float] | None,
    largest: float,
    whole: bool,
) -> Notice | None:
    """Refuse another unit than the trained one, or give a notice where only the new file names one.

    `unit` is empty for bare numbers, and `trained` is None where it is not known. `largest` is the size of the largest
    value as it was read, and `whole` says whether all were whole numbers.
    """
    if unit == trained:
        return None
    low, high = trained_range or (0.0, 1.0)
    trained_largest = max(high, -low)
    if not unit:
        is_fraction = largest <= _MARGIN * trained_largest and not (whole and largest > 1)
        if trained == "%" and not is_fraction:
            raise _mismatch(name, trained, unit, "Write them with %, or as fractions: 22% is 0.22.")
        if trained and 0 < largest < low / _TINY:  # such as 150 after 150万円
            raise _mismatch(name, trained, unit, "They are far smaller, so write each with its unit.")
        return None
    if trained:
        raise _mismatch(name, trained, unit, f"Convert them to {trained!r}.")
    if unit == "%":
        written = 100 * largest
        if trained is None:  # they may have been percentages then too, so only plain evidence counts
            were_no_fractions = trained_largest > _LARGEST_USUAL_FRACTION or largest < low
            is_mistaken = were_no_fractions and written <= _MARGIN * trained_largest
        else:
            is_mistaken = trained_range is None or trained_largest > 1 or written <= trained_largest
        if is_mistaken:
            raise _mismatch(name, "", unit, "22% is read as 0.22, so write the numbers as they were in training.")
        return None
    if trained is None:
        return None
    if not spellings.is_currency(unit):
        raise _mismatch(name, trained, unit, "If that was their unit in training too, remove it from the cells.")
    return Notice("currency_assumed", column=name, unit=unit)


def _mismatch(name: str, trained: str, unit: str, remedy: str) -> YanagiError:
    before, now = (f"numbers in {each!r}" if each else "bare numbers" for each in (trained, unit))
    return YanagiError(f"Column {name!r} held {before} in training, but now holds {now}. {remedy}")
