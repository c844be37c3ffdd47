"""Divides a run of row numbers into two sides, each in its old order, without a branch.

The left side is gathered in place. The right side waits at the start of a spare array, and is then copied behind it.
Once the rows up to `k` are dealt, the left side ends at `middle`, and the right side is `spare[: k - middle]`.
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

RowNumbers = NDArray[np.uint32]

ROWS_TO_SPARE = 256
"""Kernels look this far ahead in the row numbers, so these must run on past the last row."""

_LOOK_AHEAD = 128
_CLOSE_ROWS = 12  # with one row in so many, several lie in each cache line of a column
_LANE_BITS = 1 << np.arange(COMPRESSED, dtype=np.int32)
_load = vector_loader(COMPRESSED)


@subroutine
def partition(
    bins: NDArray[Any], goes_left: NDArray[np.uint8], rows: RowNumbers, spare: RowNumbers, begin: int, end: int
) -> int:
    """Divide `rows[begin:end]`, which ascend, by their bins. Returns where the right side starts."""
    middle = begin
    rest = begin + _in_vectors(end - begin)
    are_close = rest > begin and rows[end - U(1)] - rows[begin] < U(_CLOSE_ROWS) * (end - begin)
    for first in range(begin, rest, U(COMPRESSED)):
        keep_rolled()  # one load at a time is faster than the processor's gather
        if are_close:
            prefetch(bins, rows[first + U(ROWS_TO_SPARE)])
            prefetch(bins, rows[first + U(ROWS_TO_SPARE + COMPRESSED // 2)])
        else:
            for k in range(COMPRESSED):
                prefetch(bins, rows[first + U(_LOOK_AHEAD + k)])
        lefts = np.uint32(0)  # a bit for each row
        for k in range(COMPRESSED - 1, -1, -1):
            lefts = np.uint32(lefts + lefts + goes_left[bins[rows[first + U(k)]]])
        middle = _deal_vector(_load(_LANE_BITS, 0) & lefts, rows, spare, middle, first)
    for k in range(rest, end):
        prefetch(bins, rows[k + U(_LOOK_AHEAD)])
        middle = _deal_one(goes_left[bins[rows[k]]], rows, spare, middle, k)
    join_sides(rows, spare, middle, end)
    return int(np.int64(middle))


@subroutine(inline=True)
def deal_rows(
    is_left: NDArray[np.uint8], rows: RowNumbers, spare: RowNumbers, middle: int, first: int, count: int
) -> int:
    """Deal `count` more rows, from `first` on, and return the new `middle`."""
    for k in range(U(0), _in_vectors(count), U(COMPRESSED)):
        middle = _deal_vector(_load(is_left, k), rows, spare, middle, first + k)
    for k in range(_in_vectors(count), count):
        middle = _deal_one(is_left[k], rows, spare, middle, first + k)
    return middle


@subroutine
def join_sides(rows: RowNumbers, spare: RowNumbers, middle: int, end: int) -> None:
    """Copy the right side behind the left, once all rows are dealt."""
    for k in range(end - middle):
        rows[middle + k] = spare[k]


@subroutine(inline=True)
def _in_vectors(count: int) -> int:
    """How many of so many rows are dealt a vector at a time."""
    return count - count % U(COMPRESSED) if compiled_for_avx512() else U(0)


@subroutine(inline=True)
def _deal_vector(is_left: Any, rows: RowNumbers, spare: RowNumbers, middle: int, k: int) -> int:
    """Each side gets a whole vector, whose unused lanes are written over later."""
    block = _load(rows, k)
    store(rows, middle, compress(is_left != 0, block))
    store(spare, k - middle, compress(is_left == 0, block))
    return middle + count_true(is_left != 0)


@subroutine(inline=True)
def _deal_one(is_left: Any, rows: RowNumbers, spare: RowNumbers, middle: int, k: int) -> int:
    """The row is written to both sides, and one of them advances."""
    row = rows[k]
    rows[middle] = row
    spare[k - middle] = row
    return middle + U(is_left)
