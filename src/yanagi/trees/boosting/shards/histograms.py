"""Sums some rows' gradients and hessians by column and bin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, subroutine
from yanagi.jit.intrinsics import prefetch
from yanagi.jit.scatter import scatter_adder
from yanagi.jit.short_loops import keep_rolled
from yanagi.trees.boosting.shards.messages import LANE_STRIDE

LOOK_AHEAD = 80
"""Rows. They pass in about 300 ns, which covers the wait for a row that is in no cache."""
_ROWS_A_PASS = 2048
_LANES_A_PASS = 32
_add_to_lanes = scatter_adder(_LANES_A_PASS, LANE_STRIDE)


@subroutine
def fill(
    columns: NDArray[Any],
    across: NDArray[np.uint8],
    wide: NDArray[np.uint16],
    packed: NDArray[np.int64],
    sample_indices: NDArray[np.uint32],
    begin: int,
    end: int,
    histogram: NDArray[np.int64],
) -> None:
    first_lane = U(across.shape[1])
    last_lane = U(0)
    for column in columns:
        own = histogram[column.lane * LANE_STRIDE if column.is_narrow else column.in_reply :]
        for b in range(U(column.n_bins * (column.worth if column.is_narrow else 1))):
            own[b] = 0
        if column.is_narrow:
            first_lane = min(first_lane, U(column.lane))
            last_lane = max(last_lane, U(column.lane + 1))
        else:
            bins = wide[column.place]
            for k in range(begin, end):
                ahead = sample_indices[k + U(LOOK_AHEAD)]
                prefetch(bins, ahead)
                prefetch(packed, ahead)
                own[bins[sample_indices[k]]] += packed[sample_indices[k]]
    width = U(across.shape[1])
    for start in range(begin, end, U(_ROWS_A_PASS)):
        for first in range(first_lane, last_lane, U(_LANES_A_PASS)):
            own = histogram[first * U(LANE_STRIDE) :]
            n_lanes = min(last_lane - first, U(_LANES_A_PASS))
            for k in range(start, min(start + U(_ROWS_A_PASS), end)):
                ahead = U(sample_indices[k + U(LOOK_AHEAD)])
                row = U(sample_indices[k])
                prefetch(across, ahead * width + first)
                prefetch(across, ahead * width + first + n_lanes - U(1))
                prefetch(packed, ahead)
                _add_to_lanes(across, row * width + first, n_lanes, own, packed[row])
    for j in range(len(columns) - 1, -1, -1):
        if columns[j].worth > 1:
            _take_top_digit(histogram, columns[j])


@subroutine(inline=True)
def _take_top_digit(histogram: NDArray[np.int64], column: Any) -> None:
    """Split a shared lane's histogram into this column's, and that of the columns beneath it."""
    beneath = U(column.lane * LANE_STRIDE)
    worth = U(column.worth)
    for b in range(U(column.n_bins)):
        total = np.int64(0)
        kept = np.int64(-1 if b else 0)
        for k in range(beneath, beneath + worth):
            keep_rolled()
            cell = histogram[k + b * worth]
            total += cell
            histogram[k] += cell & kept
        histogram[U(column.in_reply) + b] = total
