"""Residuals and their products with the columns, in twice the working precision."""

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import kernel, subroutine

_SPLITTER = 2.0**27 + 1


@subroutine
def _add_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    """(high + low) + a * b, with the rounding errors of the product (Dekker) and the sum (Knuth) added to low."""
    a_top = _SPLITTER * a
    b_top = _SPLITTER * b
    a_top = a_top - (a_top - a)
    b_top = b_top - (b_top - b)
    a_rest = a - a_top
    b_rest = b - b_top
    product = a * b
    lost = a_top * b_top - product + a_top * b_rest + a_rest * b_top + a_rest * b_rest
    total = high + product
    taken = total - high
    return total, low + (lost + ((high - (total - taken)) + (product - taken)))


@kernel
def add_exact_gradient(
    values: Floats,
    at: NDArray[np.int32],
    weights: Floats,
    coefficients: Floats,
    gradient: Floats,
) -> float:
    """Add A'WAb to the (high, low) pairs in `gradient`, and return b'A'WAb.

    Row i of A holds `values[i, slot]` in the column `at[i, slot]`.
    """
    squares = 0.0
    for row in range(values.shape[0]):
        high = 0.0
        low = 0.0
        for slot in range(values.shape[1]):
            high, low = _add_product(high, low, values[row, slot], coefficients[at[row, slot]])
        residual = high + low
        rest = low - (residual - high)
        squares += weights[row] * residual * residual
        residual, rest = _add_product(0.0, weights[row] * rest, weights[row], residual)
        for slot in range(values.shape[1]):
            column = at[row, slot]
            value = values[row, slot]
            high, low = _add_product(gradient[column, 0], gradient[column, 1] + value * rest, value, residual)
            gradient[column, 0] = high
            gradient[column, 1] = low
    return squares
