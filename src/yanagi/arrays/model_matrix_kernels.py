"""The loops behind `Matrix`."""

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import read_block
from yanagi.core.types import Floats
from yanagi.jit.decorators import kernel


@kernel
def read_shifted(layout: NDArray[np.int64], start: int, shift: Floats, out: Floats) -> None:
    """Fill each row of `out` with a column's cells from row `start`, less that column's shift."""
    for column in range(out.shape[0]):
        cells = out[column]
        amount = shift[column]
        read_block(layout, column, start, len(cells), cells)
        for row in range(len(cells)):
            cells[row] -= amount


@kernel
def add_dense_products(
    layout: NDArray[np.int64],
    start: int,
    stop: int,
    slopes: Floats,
    cells: Floats,
    out: Floats,
) -> None:
    """Add some rows of the columns, times `slopes`, to `out`, which has a row for each output. `cells` is scratch."""
    for first in range(start, stop, len(cells)):
        count = min(len(cells), stop - first)
        for column in range(slopes.shape[0]):
            read_block(layout, column, first, count, cells)
            for output in range(slopes.shape[1]):
                slope = slopes[column, output]
                for row in range(count):
                    out[output, np.uint64(first + row)] += slope * cells[row]


@kernel
def add_sparse_products(
    block: Floats,
    at: NDArray[np.int32],
    values: Floats,
    mixed: Floats,
    sparse: Floats,
) -> None:
    """Add the products of sparse columns with the dense rows of `block`, and with each other (one triangle).

    The first row of `block` is the square root of the weights, and the others are already multiplied by it.
    """
    for row in range(at.shape[0]):
        root_weight = block[0, row]
        for slot in range(at.shape[1]):
            column = np.uint64(at[row, slot])
            value = values[row, slot] * root_weight
            for dense in range(block.shape[0]):
                mixed[column, dense] += value * block[dense, row]
            for other in range(slot + 1):
                sparse[column, np.uint64(at[row, other])] += value * values[row, other] * root_weight
