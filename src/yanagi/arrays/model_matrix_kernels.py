"""The loops behind `Matrix`."""

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import read_block
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.short_loops import add_into, keep_rolled
from yanagi.jit.simd import vector_loader

LANES = 8
_load = vector_loader(LANES)


@kernel
def read_shifted(layout: NDArray[np.int64], start: int, shift: Floats, out: Floats) -> None:
    """Fill each row of `out` with a column's cells from row `start`, less that column's shift."""
    for column in range(out.shape[0]):
        cells = out[column]
        amount = shift[column]
        read_block(layout, column, start, len(cells), cells)
        for row in range(len(cells)):
            cells[row] -= amount


@subroutine(inline=True, reorder=True)
def _dot(cells: Floats, weights: Floats) -> float:
    total = 0.0
    for row in range(U(len(weights))):
        total += cells[row] * weights[row]
    return total


@kernel
def add_dense_sums(
    layout: NDArray[np.int64], start: int, stop: int, shift: Floats, weights: Floats, cells: Floats, sums: Floats
) -> None:
    """Add some rows of each column, less its shift and times their weights, to `sums`. `cells` is scratch."""
    for first in range(start, stop, len(cells)):
        count = min(len(cells), stop - first)
        for column in range(len(sums)):
            read_block(layout, column, first, count, cells)
            amount = shift[column]
            for row in range(U(count)):
                cells[row] -= amount
            sums[column] += _dot(cells, weights[first : first + count])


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
    dense_rows: Floats,
    at: NDArray[np.int32],
    values: Floats,
    mixed: Floats,
    sparse: Floats,
) -> None:
    """Add the products of sparse columns with the dense ones, and with each other (one triangle).

    Each of the `dense_rows` starts with the square root of its weight, by which the rest is already multiplied. They
    and the rows of `mixed` are padded to a multiple of `LANES`.
    """
    n_dense = dense_rows.shape[1]
    for row in range(at.shape[0]):
        root_weight = dense_rows[row, 0]
        for slot in range(at.shape[1]):
            column = at[row, slot]
            value = values[row, slot] * root_weight
            for first in range(0, n_dense, LANES):
                keep_rolled()
                add_into(mixed, column * n_dense + first, _load(dense_rows, row * n_dense + first) * value)
            value *= root_weight
            for other in range(U(slot + 1)):
                keep_rolled()
                sparse[U(column), U(at[row, other])] += value * values[row, other]
