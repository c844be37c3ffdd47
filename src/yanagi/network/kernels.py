"""The loops around a network's matrix products. Each works in the type of its arrays, float32 or float64.

The activation is `z * gate(z)`, a smooth rectifier whose gate needs a square root and no exponential.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import is_drawn
from yanagi.jit.decorators import U, kernel, subroutine

Array = NDArray[Any]

CURVE_WIDTH = 4
"""The learned curves of each number."""
MOMENTUM = 0.9
SECOND_MOMENTUM = 0.99
_SHORTEST_SECANT = 1e-7  # below this, rounding would spoil a difference of activations more than curvature a slope


@subroutine(inline=True)
def _gate_and_slope(z: Any, half: Any) -> tuple[Any, Any]:
    """The gate, which rises from 0 to 1, and the activation's derivative. `half` is 0.5 in the type of `z`."""
    one = half + half
    inverse = one / np.sqrt(one + z * z)
    rise = half * z * inverse
    return half + rise, half + rise + rise * inverse * inverse


@kernel
def activate(sums: Array, biases: Array) -> None:
    """Add the biases to a layer's (rows, units) and activate them, in place."""
    half = sums.dtype.type(0.5)
    for row in range(U(sums.shape[0])):
        for unit in range(U(sums.shape[1])):
            z = sums[row, unit] + biases[unit]
            sums[row, unit] = z * _gate_and_slope(z, half)[0]


@kernel
def activate_with_dropout(sums: Array, biases: Array, kept_share: float, seed: np.uint64, slopes: Array) -> None:
    """As `activate`, but keep a random share of the units, scaled up, and leave each one's derivative in `slopes`."""
    half = sums.dtype.type(0.5)
    zero = sums.dtype.type(0)
    enlarged = sums.dtype.type(1 / kept_share)
    n_units = U(sums.shape[1])
    for row in range(U(sums.shape[0])):
        for unit in range(n_units):
            z = sums[row, unit] + biases[unit]
            gate, slope = _gate_and_slope(z, half)
            factor = enlarged if is_drawn(seed, row * n_units + unit, kept_share) else zero
            sums[row, unit] = z * gate * factor
            slopes[row, unit] = slope * factor


@kernel
def secants_from(
    start: Array, activated_start: Array, ends: Array, activated_ends: Array, biases: Array, secants: Array
) -> None:
    """Fill in the activation's mean slope from one row of a layer's sums to each of (rows, units) others."""
    for row in range(U(ends.shape[0])):
        is_too_short = False
        for unit in range(U(ends.shape[1])):
            run = ends[row, unit] - start[unit]
            secants[row, unit] = (activated_ends[row, unit] - activated_start[unit]) / run
            is_too_short |= abs(run) < _SHORTEST_SECANT
        if is_too_short:  # seldom, which keeps the square root out of the loop above
            for unit in range(U(ends.shape[1])):
                if abs(ends[row, unit] - start[unit]) < _SHORTEST_SECANT:
                    secants[row, unit] = _gate_and_slope(start[unit] + biases[unit], 0.5)[1]


@subroutine(inline=True)
def _knot_below(rank: Any, heights: Array) -> tuple[Any, Any]:
    """The knot at which a rank's piece of a curve starts, and how far along that piece the rank is."""
    knot = min(np.int32(rank), np.int32(heights.shape[1] - 2))
    return U(knot), rank - heights.dtype.type(knot)


@kernel
def read_curves(ranks: Array, heights: Array, values: Array) -> None:
    """Fill the first columns of `values` from curves that have these (numbers, knots, curves) heights."""
    for row in range(U(ranks.shape[0])):
        for number in range(U(ranks.shape[1])):
            knot, along = _knot_below(ranks[row, number], heights)
            for curve in range(U(CURVE_WIDTH)):
                low = heights[number, knot, curve]
                rise = heights[number, knot + U(1), curve] - low
                values[row, number * U(CURVE_WIDTH) + curve] = low + along * rise


@kernel
def add_to_curves(ranks: Array, by_value: Array, by_height: Array) -> None:
    """The reverse of `read_curves`: add the derivatives by its values to those by the heights."""
    for row in range(U(ranks.shape[0])):
        for number in range(U(ranks.shape[1])):
            knot, along = _knot_below(ranks[row, number], by_height)
            for curve in range(U(CURVE_WIDTH)):
                whole = by_value[row, number * U(CURVE_WIDTH) + curve]
                by_height[number, knot, curve] += whole - along * whole
                by_height[number, knot + U(1), curve] += along * whole


@kernel
def add_rows(table: Array, places: NDArray[np.int32], rows: Array) -> None:
    """`table[places] += rows`, where a place may come more than once."""
    for k in range(len(places)):
        for column in range(table.shape[1]):
            table[places[k], column] += rows[k, column]


@kernel
def adam_step(values: Array, gradients: Array, means: Array, squares: Array, rate: float, decay: float) -> None:
    """One step of AdamW in float32. The tiny terms keep idle means from becoming subnormal, which is very slow."""
    single = np.float32
    for k in range(U(len(values))):
        gradient = gradients[k]
        mean = single(MOMENTUM) * means[k] + single(1 - MOMENTUM) * gradient + single(1e-25)
        square = single(SECOND_MOMENTUM) * squares[k] + single(1 - SECOND_MOMENTUM) * gradient**2 + single(1e-30)
        means[k] = mean
        squares[k] = square
        values[k] -= single(decay) * values[k] + single(rate) * mean / (np.sqrt(square) + single(1e-8))
