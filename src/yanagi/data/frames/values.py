"""The one form of a column, whichever library it came from."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.ranks import ranked
from yanagi.core.errors import YanagiError
from yanagi.data.zones import date_text

Kind = Literal["number", "boolean", "category", "ordered", "text", "date", "datetime"]
"""Only a `Column` is ever of the kind `text`. Its `Values` are a category."""
Level = str | int | float | bool
LEVELLED = ("category", "ordered")
DATED = ("date", "datetime")
LONG_INTEGER = 2**53
"""From this size on, a float64 cannot tell neighbouring integers apart."""


class Values(NamedTuple):
    """For levels, `array` holds integer codes, with -1 for missing. Otherwise it holds floats, with NaN for missing.

    Dates and times are days since 1970, in UTC where they have a zone.
    """

    kind: Kind
    array: NDArray[Any]
    levels: tuple[Level, ...] = ()
    declared: bool = False  # the user chose the order of the levels
    whole: bool = False  # the numbers came as integers
    exact: NDArray[Any] | None = None  # those integers, if some are too long for `array`; 0 where missing
    time_zone: str | None = None

    @property
    def missing(self) -> NDArray[np.bool_]:
        return self.array < 0 if self.kind in LEVELLED else np.isnan(self.array)

    def take(self, rows: NDArray[Any] | None) -> "Values":
        """Some rows, or all of them for None."""
        if rows is None:
            return self
        return self._replace(array=self.array[rows], exact=None if self.exact is None else self.exact[rows])

    def as_labels(self) -> "Values":
        """The same column, safe to compare or group by: integers that a float would merge become levels."""
        return self if self.exact is None else self.as_levels()

    def as_levels(self) -> "Values":
        """The same column with each distinct value as a level."""
        if self.kind in LEVELLED:
            return self
        if self.exact is not None:
            missing = self.missing
            distinct = np.unique(self.exact[~missing])
            codes = np.where(missing, -1, distinct.searchsorted(self.exact))
            return Values("category", codes, tuple(distinct.tolist()))
        distinct, codes = ranked(self.array)
        if self.kind in DATED:
            return Values("category", codes, tuple(date_text(days, self.time_zone) for days in distinct.tolist()))
        to_level = bool if self.kind == "boolean" else int if self.whole else float
        return Values("category", codes, tuple(map(to_level, distinct.tolist())))


def level_text(level: Level) -> str:
    """A level as text, with 2.0 as `2`."""
    return str(int(level) if isinstance(level, float) and level.is_integer() and abs(level) < 1e16 else level)


def has_long_integers(numbers: NDArray[Any]) -> bool:
    """Whether some of these numbers are so large that a float64 might round an integer."""
    if numbers.dtype.kind == "f":
        return bool((np.abs(numbers[np.isfinite(numbers)]) >= LONG_INTEGER).any())
    is_wide = numbers.dtype.kind in "iu" and numbers.itemsize == 8
    return is_wide and bool(numbers.max(initial=0) >= LONG_INTEGER or numbers.min(initial=0) <= -LONG_INTEGER)


def integer_array(integers: Sequence[Any]) -> NDArray[Any]:
    """In the first type that holds them all. Left to itself, NumPy makes floats of 1 and 2**63."""
    for dtype in (np.int64, np.uint64):
        with suppress(OverflowError):
            return np.array(integers, dtype)
    return np.array(integers, object)


def missing_value_for(labels: NDArray[Any]) -> NDArray[Any]:
    """What stands for a missing value among these: NaN, unless floats would change them."""
    is_float = labels.dtype.kind == "f"
    return np.array(np.nan if is_float or (labels.dtype.kind in "iu" and not has_long_integers(labels)) else None)


def is_pandas(data: Any, *classes: str) -> bool:
    """Whether `data` is one of these pandas classes. It never imports pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, tuple(getattr(pandas, name) for name in classes))


def as_array(data: Any) -> NDArray[Any]:
    """An array in which numbers stay numbers beside text, and masked cells are missing values."""
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), missing_value_for(data.data), data.data)
    try:
        array = np.asarray(data)
    except ValueError as problem:
        raise YanagiError("The rows differ in length. Give every row the same number of values.") from problem
    if isinstance(data, list | tuple) and (array.dtype.kind == "U" or _may_be_rounded(array)):
        return np.array(data, object)
    return array


def _may_be_rounded(array: NDArray[Any]) -> bool:
    """NumPy makes floats of a list's integers if a float, such as NaN, stands among them."""
    return array.dtype.kind == "f" and has_long_integers(array)
