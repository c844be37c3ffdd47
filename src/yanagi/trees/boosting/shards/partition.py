"""Divides a run of row numbers into two sides, each in its old order, without a branch.

The left side is gathered in place. The right side waits in a spare array, and is then copied behind it. So once the
rows from `begin` up to `k` are dealt, the sides are `rows[begin:middle]` and `spare[begin : begin + k - middle]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.across_lanes import COMPRESSED, compress
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.intrinsics import prefetch
from yanagi.jit.processor import compiled_for_avx512
from yanagi.jit.short_loops import count_true, keep_rolled
from yanagi.jit.simd import store, vector_loader
from yanagi.trees.boosting.shards.histograms import LOOK_AHEAD

_load = vector_loader(COMPRESSED)

RowNumbers = NDArray[np.uint32]


@subroutine
def partition(
    bins: NDArray[Any],
    goes_left: NDArray[np.uint8],
    rows: RowNumbers,
    spare: RowNumbers,
    is_left: NDArray[np.uint8],
    begin: int,
    end: int,
) -> int:
    """Divide `rows[begin:end]` by their bins, and return where the right side starts. `is_left` is scratch."""
    middle = begin
    rest = begin + _in_vectors(end - begin)
    for first in range(begin, rest, U(len(is_left))):
        count = min(U(len(is_left)), rest - first)
        for start in range(U(0), count, U(COMPRESSED)):
            keep_rolled()  # one load at a time is faster than the processor's gather
            for k in range(COMPRESSED):
                is_left[start + U(k)] = goes_left[bins[rows[first + start + U(k)]]]
        middle = divide(is_left, rows, spare, begin, middle, first, count)
    for k in range(rest, end):
        prefetch(bins, rows[k + U(2 * LOOK_AHEAD)])
        middle = _deal_one(goes_left[bins[rows[k]]], rows, spare, begin, middle, k)
    join_sides(rows, spare, begin, middle, end)
    return int(np.int64(middle))


@subroutine(inline=True)
def divide(
    is_left: NDArray[np.uint8], rows: RowNumbers, spare: RowNumbers, begin: int, middle: int, first: int, count: int
) -> int:
    """Deal `count` more rows, from `first` on, and return the new `middle`."""
    for k in range(U(0), _in_vectors(count), U(COMPRESSED)):
        sides = _load(is_left, k)
        block = _load(rows, first + k)
        store(rows, middle, compress(sides != 0, block))
        store(spare, begin + first + k - middle, compress(sides == 0, block))
        middle = middle + count_true(sides != 0)
    for k in range(_in_vectors(count), count):
        middle = _deal_one(is_left[k], rows, spare, begin, middle, first + k)
    return middle


@subroutine(inline=True)
def _in_vectors(count: int) -> int:
    """How many of so many rows are dealt a vector at a time."""
    return count - count % U(COMPRESSED) if compiled_for_avx512() else U(0)


@subroutine(inline=True)
def _deal_one(is_left: Any, rows: RowNumbers, spare: RowNumbers, begin: int, middle: int, k: int) -> int:
    """The row is written to both sides, and one of them advances."""
    row = rows[k]
    rows[middle] = row
    spare[begin + k - middle] = row
    return middle + U(is_left)


@subroutine
def join_sides(rows: RowNumbers, spare: RowNumbers, begin: int, middle: int, end: int) -> None:
    """Copy the right side behind the left, once all rows are dealt."""
    for k in range(end - middle):
        rows[middle + k] = spare[begin + k]
