"""The standard deviations by which a penalty weighs the columns."""

import numpy as np

from yanagi.native.matrix import Floats


def column_scales(squares: Floats, total_weight: float) -> Floats:
    """Standard deviations from centred sums of squares, with 1 for a constant."""
    return np.where(squares > 0, np.sqrt(np.maximum(squares, 0) / total_weight), 1.0)


def centred_squares(sums: Floats, squares: Floats) -> Floats:
    """Sums of squares about the means, from `Matrix.moments`. A constant column gives exactly 0."""
    centred = squares[1:] - sums[1:] * (sums[1:] / sums[0])
    return np.where(centred > 1e-12 * squares[1:], centred, 0)


def standard_deviations(sums: Floats, squares: Floats) -> Floats:
    """`column_scales` from `Matrix.moments`."""
    return column_scales(centred_squares(sums, squares), sums[0])
