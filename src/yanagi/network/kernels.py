"""The loops around a network's matrix products. Each works in the type of its arrays, float32 or float64.

The activation is `z * gate(z)`, a smooth rectifier whose gate needs a square root and no exponential.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import is_drawn
from yanagi.jit.decorators import U, kernel, subroutine

Array = NDArray[Any]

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
def activate_along_paths(sums: Array, biases: Array, secants: Array) -> None:
    """As `activate`, for (points, paths, units). `secants` gets the mean slope from each point to the next."""
    for point in range(sums.shape[0]):
        here = sums[point]
        for path in range(U(sums.shape[1])):
            if point < len(secants):
                for unit in range(U(sums.shape[2])):
                    start = here[path, unit] + biases[unit]
                    end = sums[point + 1, path, unit] + biases[unit]
                    gate, slope = _gate_and_slope(start, 0.5)
                    secant = (end * _gate_and_slope(end, 0.5)[0] - start * gate) / (end - start)
                    secants[point, path, unit] = secant if abs(end - start) > _SHORTEST_SECANT else slope
                    here[path, unit] = start * gate
            else:
                for unit in range(U(sums.shape[2])):
                    end = here[path, unit] + biases[unit]
                    here[path, unit] = end * _gate_and_slope(end, 0.5)[0]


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
