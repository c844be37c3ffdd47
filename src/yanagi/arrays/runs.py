"""Runs of unequal length that lie end to end in one array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def bounds_of(sizes: Any) -> NDArray[np.int64]:
    """Where each run starts, then where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def starts_of(sizes: Any) -> NDArray[np.int64]:
    return bounds_of(sizes)[:-1]


def joined_ranges(starts: Any, sizes: NDArray[Any]) -> NDArray[np.int64]:
    """`range(start, start + size)` for each, end to end."""
    return np.arange(sizes.sum()) + np.repeat(starts - starts_of(sizes), sizes)
