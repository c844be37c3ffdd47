"""Numbers as their positions among the distinct ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SAMPLE_ROWS = 2_000


def ranked(numbers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct numbers in order, and each row's position among them. A missing value's is -1."""
    counted = _ranked_by_counting(numbers) if len(numbers) > _SAMPLE_ROWS else None
    if counted is not None:
        return counted
    missing = np.isnan(numbers)
    distinct = np.unique(numbers[~missing])
    codes = distinct.searchsorted(numbers) if len(distinct) < _SAMPLE_ROWS else np.unique_inverse(numbers)[1]
    return distinct, np.where(missing, -1, codes)


def _ranked_by_counting(numbers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Far quicker than sorting, for whole numbers in a narrow range such as class labels or ids. None for others."""
    low = float(numbers.min())
    high = float(numbers.max())
    if not (high - low < 2 * len(numbers) and abs(low) < 2**52):
        return None
    whole = numbers.astype(np.intp)
    if not (whole == numbers).all():
        return None
    whole -= int(low)
    present = np.bincount(whole) > 0
    return np.flatnonzero(present) + int(low), (np.cumsum(present, dtype=np.int32) - 1).take(whole)
