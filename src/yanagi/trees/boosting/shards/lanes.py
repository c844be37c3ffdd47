"""The binned table row by row, as histograms are filled from it: a byte, or lane, for each narrow column.

Columns of very few bins share a lane, as the digits of one number, so that one addition serves them all.
That saves work for each row, but each leaf pays to take the lane's histogram apart. So few rows get small lanes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.parallel.threads import Threads, spans
from yanagi.trees.binning import Bins

LANES_A_GROUP = 4
_LANE_BINS = 256
_MOST_BINS_TO_SHARE = 16
_ROWS_A_SHARED_BIN = 32  # a leaf's histogram is filled from about one row in so many
_CELLS_A_BLOCK = 2**18


class Lanes(NamedTuple):
    """For each column. Both are 0 for a wide one."""

    lane: NDArray[np.int64]
    worth: NDArray[np.int64]  # of its digit


def deal_lanes(bins: Bins, n_rows: int) -> Lanes:
    """A column joins only a lane of the latest group, so the columns of a group lie together."""
    lanes = Lanes(*np.zeros((2, len(bins.edges)), np.int64))
    room = min(n_rows // _ROWS_A_SHARED_BIN, _LANE_BINS)
    taken = list[int]()
    for j, n_bins in zip(np.flatnonzero(bins.is_narrow).tolist(), bins.counts[bins.is_narrow].tolist(), strict=True):
        needed = n_bins if 1 < n_bins <= _MOST_BINS_TO_SHARE else _LANE_BINS
        latest_group = range(max(len(taken) - 1, 0) // LANES_A_GROUP * LANES_A_GROUP, len(taken))
        lane = next((k for k in latest_group if taken[k] * needed <= room), len(taken))
        if lane == len(taken):
            taken.append(1)
        lanes.lane[j] = lane
        lanes.worth[j] = taken[lane]
        taken[lane] *= needed
    return lanes


def lay_across(bins: Bins, narrow: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(row, lane), from the narrow columns as (column, row)."""
    n_rows = narrow.shape[1]
    lane, worth = (array[bins.is_narrow] for array in deal_lanes(bins, n_rows))
    firsts = np.flatnonzero(worth == 1)
    across = np.empty((n_rows, len(firsts)), np.uint8)

    def lay(span: tuple[int, int]) -> None:
        block = narrow[firsts, slice(*span)]
        for digit in np.unique(worth[worth > 1]):
            block[lane[worth == digit]] += narrow[worth == digit, slice(*span)] * np.uint8(digit)
        across[slice(*span)] = block.T

    Threads().map(lay, spans(n_rows, across.size // _CELLS_A_BLOCK))
    return across
