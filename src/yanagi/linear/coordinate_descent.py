"""Coordinate descent on a quadratic with the penalty `l1 * |b| + l2 * b² / 2` for each slope b.

Each kernel sweeps over all slopes, then over those that are not 0 until they settle, and so on. It returns whether a
sweep over all gained no more than `tolerance` on any one, within `most_sweeps`.
"""

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine


@subroutine(inline=True)
def _best_slope(slope: float, gradient: float, curvature: float, l1: float, l2: float) -> float:
    """Soft thresholding. The gradient points downhill."""
    pull = gradient + curvature * slope
    if abs(pull) <= l1 or curvature <= 0:
        return 0.0
    return (pull - l1 if pull > 0 else pull + l1) / (curvature + l2)


@kernel
def descend_on_gram(
    gram: Floats, gradient: Floats, slopes: Floats, l1: Floats, l2: Floats, tolerance: float, most_sweeps: int
) -> bool:
    """`gradient` is minus the quadratic's at `slopes`, and both are updated in place."""
    visits_all = True
    for _ in range(most_sweeps):
        largest = 0.0
        for j in range(U(len(slopes))):
            if not visits_all and slopes[j] == 0:
                continue
            best = _best_slope(slopes[j], gradient[j], gram[j, j], l1[j], l2[j])
            move = best - slopes[j]
            if move != 0:
                slopes[j] = best
                largest = max(largest, (gram[j, j] + l2[j]) * move * move)
                for k in range(U(len(slopes))):
                    gradient[k] -= move * gram[j, k]
        if largest <= tolerance and visits_all:
            return True
        visits_all = largest <= tolerance
    return False


@kernel(reorder=True)
def descend_on_columns(
    starts: NDArray[np.int64],
    rows: NDArray[np.uint32],
    values: Floats,
    centres: Floats,
    curvatures: Floats,
    gradient: Floats,
    moved: Floats,
    along_ones: float,
    slopes: Floats,
    l1: Floats,
    l2: Floats,
    tolerance: float,
    most_sweeps: int,
) -> bool:
    """On compressed sparse columns, which are already multiplied by the roots of the rows' weights.

    `gradient` stays that of the quadratic's origin. `moved` is the columns times the slopes' change since then, and
    `along_ones` is `centres` times that change. The intercept's part of the cross products is `centres` squared.
    """
    visits_all = True
    for _ in range(most_sweeps):
        largest = 0.0
        for j in range(len(slopes)):
            if not visits_all and slopes[j] == 0:
                continue
            product = 0.0
            for cell in range(U(starts[j]), U(starts[j + 1])):
                product += values[cell] * moved[rows[cell]]
            best = _best_slope(slopes[j], gradient[j] - product + centres[j] * along_ones, curvatures[j], l1[j], l2[j])
            move = best - slopes[j]
            if move != 0:
                slopes[j] = best
                largest = max(largest, (curvatures[j] + l2[j]) * move * move)
                along_ones += move * centres[j]
                for cell in range(U(starts[j]), U(starts[j + 1])):
                    moved[rows[cell]] += move * values[cell]
        if largest <= tolerance and visits_all:
            return True
        visits_all = largest <= tolerance
    return False
