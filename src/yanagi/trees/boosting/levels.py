"""Turns a category's subsets into cuts, and says what to charge for choosing among them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.arithmetic import sortable_bits
from yanagi.native.jit import U, subroutine
from yanagi.trees.boosting.stored import unpack

_FEW_LEVELS = 12
_BIN_BITS = 0xFFFF


@subroutine
def sort_levels(
    store: NDArray[np.int64],
    node: Any,
    column: Any,
    order: Any,
    sums: NDArray[np.float64],
    ranks: NDArray[np.int64],
) -> int:
    """Sort a category's bins, gaps among them, by mean gradient: the best of all subsets is a cut in that order.

    Leaves the bins in `ranks[0]` and the sums left of each cut in `sums`, and returns the number of cuts.
    """
    n_bins, g, h = U(column.n_bins), sums[0], sums[1]
    unpack(store, node.slot, column.in_store, U(0), n_bins, order, sums)
    keys, own_g, own_h = ranks[0], sums[2], sums[3]
    n_present, g_before, h_before = U(0), 0.0, 0.0
    for b in range(n_bins):
        own_g[b], own_h[b], g_before, h_before = g[b] - g_before, h[b] - h_before, g[b], h[b]
        keys[n_present] = (sortable_bits(own_g[b] / own_h[b]) >> 32 << 32) | np.int64(b)
        n_present += U(own_h[b] > 0)
    _sort_by_high_half(keys, n_present, ranks[1], ranks[2])
    g_before = h_before = 0.0
    for k in range(n_present):
        b = U(keys[k] & _BIN_BITS)
        g_before, h_before = g_before + own_g[b], h_before + own_h[b]
        keys[k], g[k], h[k] = b, g_before, h_before
    return int(np.int64(n_present) - 1)


@subroutine
def _sort_by_high_half(keys: NDArray[np.int64], count: int, spare: NDArray[np.int64], starts: NDArray[Any]) -> None:
    """For distinct keys whose low halves already ascend. Neither method has a branch to mispredict."""
    if count <= 96:
        for k in range(count):
            spare[k] = keys[k]
        for k in range(count):
            key, rank = spare[k], U(0)
            for other in range(count):
                rank += U(spare[other] < key)
            keys[rank] = key
        return
    for shift in range(32, 64, 8):
        flip, running = 128 if shift == 56 else 0, 0
        for digit in range(U(256)):
            starts[digit] = 0
        for k in range(count):
            starts[U(((keys[k] >> shift) & 255) ^ flip)] += 1
        for digit in range(U(256)):
            starts[digit], running = running, running + starts[digit]
        for k in range(count):
            digit = U(((keys[k] >> shift) & 255) ^ flip)
            spare[U(starts[digit])] = keys[k]
            starts[digit] += 1
        keys, spare = spare, keys


@subroutine
def levels_charged(n_levels: int, node: Any, rules: Any) -> float:
    """Among many levels, some subset always looks good by chance, so each level past a few is charged a chance gain.

    A root pays less the more rows its levels have: all roots see the same rows, and can fit their noise only once.
    """
    least, rate = rules.level_penalty, 1.0
    if node.depth == 0 and 2 * n_levels < node.weight:
        rate = np.sqrt(2 * n_levels / node.weight)
    extra = (rate - least) * (n_levels - _FEW_LEVELS) if n_levels > _FEW_LEVELS and rate > least else 0.0
    return float(least * (n_levels - 2) + extra)
