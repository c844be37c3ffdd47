"""Sums some rows' gradients and hessians by column and bin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, subroutine
from yanagi.jit.intrinsics import flat_element, prefetch
from yanagi.jit.short_loops import keep_rolled
from yanagi.trees.boosting.shards.messages import LANE_STRIDE

LOOK_AHEAD = 80
"""Rows. They pass in about 300 ns, which covers the wait for a row that is in no cache."""
_ROWS_A_PASS = 2048


@subroutine
def fill(
    columns: NDArray[Any],
    across: NDArray[np.uint32],
    wide: NDArray[np.uint16],
    packed: NDArray[np.int64],
    sample_indices: NDArray[np.uint32],
    begin: int,
    end: int,
    histogram: NDArray[np.int64],
) -> None:
    first_word = U(across.shape[1])
    last_word = U(0)
    for column in columns:
        own = histogram[column.lane * LANE_STRIDE if column.is_narrow else column.in_reply :]
        for b in range(U(column.n_bins * (column.worth if column.is_narrow else 1))):
            own[b] = 0
        if column.is_narrow:
            first_word = min(first_word, U(column.lane >> 2))
            last_word = U(column.lane >> 2) + U(1)
        else:
            bins = wide[column.place]
            for k in range(begin, end):
                ahead = sample_indices[k + U(LOOK_AHEAD)]
                prefetch(bins, ahead)
                prefetch(packed, ahead)
                own[bins[sample_indices[k]]] += packed[sample_indices[k]]
    width = U(across.shape[1])
    for start in range(begin, end, U(_ROWS_A_PASS)):
        for first in range(first_word, last_word, U(4)):  # the histograms of sixteen lanes fit the first-level cache
            # `words` runs on past the first row, which saves an addition for each word.
            own = histogram[first * U(4 * LANE_STRIDE) :]
            words = across[0, first:]
            n_words = last_word - first
            for k in range(start, min(start + U(_ROWS_A_PASS), end)):
                ahead = U(sample_indices[k + U(LOOK_AHEAD)])
                row = U(sample_indices[k])
                prefetch(words, ahead * width)
                prefetch(words, ahead * width + U(3))
                prefetch(packed, ahead)
                both = packed[row]
                for j in range(4):
                    if j == 0 or U(j) < n_words:
                        four = U(flat_element(words, row * width + U(j)))
                        for byte in range(4):
                            own[U((4 * j + byte) * LANE_STRIDE) + ((four >> U(8 * byte)) & U(255))] += both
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
