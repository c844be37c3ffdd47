"""The one rule for a column that is constant but for rounding, as a total of shares is."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

_OF_FLOAT64 = 16 * float(np.finfo(np.float64).eps)  # a long sum, or 15 digits in a file
_OF_FLOAT32 = 2 * float(np.finfo(np.float32).eps)  # it has few digits to spare


def is_rounding(distance: Any, centre: Any, dtype: DTypeLike = np.float64) -> Any:
    """Whether values at this distance from their centre differ from it only by rounding.

    Units play no part: 1e-15 and 3e-15 differ, and so do 1.7e12 and 1.7e12 + 1.
    """
    return distance <= (_OF_FLOAT32 if dtype == np.float32 else _OF_FLOAT64) * abs(centre)


def is_constant(low: float, high: float, dtype: DTypeLike = np.float64) -> bool:
    """Whether all values between these finite ends are the same but for rounding."""
    return bool(is_rounding(float(high) / 2 - float(low) / 2, low, dtype)) and (low != 0 or high == 0)


def centred(values: Any, centre: float, dtype: DTypeLike = np.float64) -> Any:
    """`values - centre`, with 0 where only rounding is left. Beside 0, that would look like a real spread."""
    differences = np.subtract(values, centre, dtype=np.float64)
    differences[is_rounding(np.abs(differences) / 2, centre, dtype)] = 0
    return differences
