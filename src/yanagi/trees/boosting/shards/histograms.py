"""Sums some rows' gradients and hessians by column and bin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, subroutine
from yanagi.jit.intrinsics import prefetch
from yanagi.jit.scatter import scatter_adder
from yanagi.jit.short_loops import keep_rolled
from yanagi.trees.boosting.shards.messages import LANE_STRIDE

LOOK_AHEAD = 64
"""Rows. They pass in about 400 ns, which covers the wait for a row that is in no cache."""
_ROWS_A_PASS = 2048
_LANES_A_PASS = 32  # their histograms roughly fit the first-level cache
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
    for start in range(begin, end, U(_ROWS_A_PASS)):
        stop = min(start + U(_ROWS_A_PASS), end)
        for first in range(first_lane, last_lane, U(_LANES_A_PASS)):
            n_lanes = min(last_lane - first, U(_LANES_A_PASS))
            _fill_lanes(across, first, n_lanes, packed, sample_indices, start, stop, histogram)
    for j in range(len(columns) - 1, -1, -1):
        if columns[j].worth > 1:
            _take_top_digit(histogram, columns[j])


@subroutine(inline=True)
def _fill_lanes(
    across: NDArray[np.uint8],
    first: int,
    n_lanes: int,
    packed: NDArray[np.int64],
    sample_indices: NDArray[np.uint32],
    begin: int,
    end: int,
    histogram: NDArray[np.int64],
) -> None:
    """The limit on speed is that a processor writes to one cache line a cycle.

    So rows go in pairs: in a skewed column both often write to the same line, which counts once.
    """
    own = histogram[first * U(LANE_STRIDE) :]
    width = U(across.shape[1])
    for k in range(begin, end, U(2)):
        for turn in range(2):
            ahead = U(sample_indices[k + U(LOOK_AHEAD + turn)])
            prefetch(across, ahead * width + first)
            prefetch(across, ahead * width + first + n_lanes - U(1))
            prefetch(packed, ahead)
        has_partner = k + U(1) < end
        row = U(sample_indices[k])
        partner = U(sample_indices[k + U(has_partner)])
        values = packed[row], packed[partner] * has_partner
        _add_to_lanes(across, (row * width + first, partner * width + first), n_lanes, own, values)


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
