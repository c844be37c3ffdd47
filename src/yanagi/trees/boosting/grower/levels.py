"""Turns a category's subsets into cuts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, subroutine
from yanagi.trees.boosting.grower.histogram_store import unpack
from yanagi.trees.levels import FEW_LEVELS, level_key, sort_keys

_BIN_BITS = 0xFFFF


@subroutine
def sort_levels(
    store: NDArray[np.int64],
    node: Any,
    column: Any,
    order: Any,
    sums: Floats,
    ranks: NDArray[np.int64],
) -> int:
    """Sort a category's bins, the missing one too, by mean gradient: the best of all subsets is a cut in that order.

    Leaves the bins in `ranks[0]` and the sums left of each cut in `sums`, and returns the number of cuts.
    """
    n_bins = U(column.n_bins)
    g = sums[0]
    h = sums[1]
    unpack(store, node.slot, column.in_store, U(0), n_bins, order, sums)
    keys = ranks[0]
    own_g = sums[2]
    own_h = sums[3]
    n_present = U(0)
    g_before = 0.0
    h_before = 0.0
    for b in range(n_bins):
        own_g[b] = g[b] - g_before
        own_h[b] = h[b] - h_before
        g_before = g[b]
        h_before = h[b]
        n_present += U(own_h[b] > 0)
    # Among many levels, the rare ones are pooled with the missing values, and so show where a new level should go.
    least = order.rare_weight * node.sum_hessians / node.weight if n_present > U(FEW_LEVELS) else 0.0
    missing_bin = n_bins - U(1)
    n_present = U(0)
    for b in range(n_bins):
        if b < missing_bin and 0 < own_h[b] < least:
            own_g[missing_bin] += own_g[b]
            own_h[missing_bin] += own_h[b]
            continue
        keys[n_present] = level_key(own_g[b] / own_h[b], np.int64(b), 32)
        n_present += U(own_h[b] > 0)
    sort_keys(keys, n_present, 32, ranks[1], ranks[2])
    g_before = h_before = 0.0
    for k in range(n_present):
        b = U(keys[k] & _BIN_BITS)
        g_before = g_before + own_g[b]
        h_before = h_before + own_h[b]
        keys[k] = b
        g[k] = g_before
        h[k] = h_before
    return int(np.int64(n_present) - 1)
