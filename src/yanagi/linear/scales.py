"""The standard deviations by which a penalty weighs the columns."""

import numpy as np

from yanagi.arrays.rounding import is_rounding
from yanagi.core.types import Floats


def column_scales(squares: Floats, total_weight: float) -> Floats:
    """Standard deviations from centred sums of squares, with 1 for a constant."""
    return np.where(squares > 0, np.sqrt(np.maximum(squares, 0) / total_weight), 1.0)


def centred_squares(sums: Floats, squares: Floats, shift: Floats) -> Floats:
    """Sums of squares about the means, from `Matrix.moments`. A column that is constant but for rounding gives 0."""
    centred = squares[1:] - sums[1:] * (sums[1:] / sums[0])
    is_flat = is_rounding(np.sqrt(np.maximum(centred, 0) / sums[0]), shift + sums[1:] / sums[0])
    return np.where((centred > 1e-12 * squares[1:]) & ~is_flat, centred, 0)


def standard_deviations(sums: Floats, squares: Floats, shift: Floats) -> Floats:
    """`column_scales` from `Matrix.moments`."""
    return column_scales(centred_squares(sums, squares, shift), sums[0])
