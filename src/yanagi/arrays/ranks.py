"""Numbers as their positions among the distinct ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_SAMPLE_ROWS = 2_000


def ranked(numbers: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct numbers in order, and each row's position among them. A gap's is -1."""
    low, high = (float(numbers.min()), float(numbers.max())) if len(numbers) > _SAMPLE_ROWS else (0, np.inf)
    if high - low < 2 * len(numbers) and abs(low) < 2**52 and ((whole := numbers.astype(np.intp)) == numbers).all():
        whole -= int(low)  # class labels or ids, most often: counting is far quicker than sorting
        present = np.bincount(whole) > 0
        return np.flatnonzero(present) + int(low), (np.cumsum(present, dtype=np.int32) - 1).take(whole)
    gaps = np.isnan(numbers)
    distinct = np.unique(numbers[~gaps])
    codes = distinct.searchsorted(numbers) if len(distinct) < _SAMPLE_ROWS else np.unique_inverse(numbers)[1]
    return distinct, np.where(gaps, -1, codes)
