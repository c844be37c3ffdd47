"""Finds each new leaf's best split, from the shards' histograms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.across_lanes import running_sums
from yanagi.jit.decorators import kernel, subroutine
from yanagi.jit.short_loops import keep_rolled, picker
from yanagi.jit.simd import store as store_vector
from yanagi.jit.simd import vector_loader
from yanagi.trees.boosting.grower.cuts import try_column
from yanagi.trees.boosting.grower.state import GrowerState
from yanagi.trees.boosting.shards.messages import BINS_AT_ONCE, SPLIT, Message, Reply, share_of_columns

_load = vector_loader(BINS_AT_ONCE)
_last_in_all_lanes = picker(*[BINS_AT_ONCE - 1] * BINS_AT_ONCE)


@kernel
def search(grower: GrowerState, message: Message, reply: Reply, task: int) -> None:
    """Add up the replies, and find the best candidate for each new leaf, in one task's share of the columns."""
    order = message.order[0]
    rules = grower.rules[0]
    store = grower.store
    sums = grower.sums[task]
    first_column, last_column = share_of_columns(grower.columns, task, len(grower.candidates))
    ranks = grower.ranks[task]
    for s in range(order.count):
        small = grower.nodes[grower.searched[2 * s]]
        large = grower.nodes[grower.searched[2 * s + 1]]
        for side in range(2):
            grower.candidates[task, 2 * s + side].merit = 0.0
        if not (small.may_split or large.may_split):
            continue
        for j in range(first_column, last_column):
            if not grower.in_tree[j]:
                continue
            column = grower.columns[j]
            for word in range(order.words):
                own = store[word, small.slot, column.in_store :]
                sibling = store[word, large.slot, column.in_store :]  # it has taken over the parent's slot
                _store_sums(reply.histograms[word], s, column, own, sibling, order.kind == SPLIT and large.may_split)
            for index in range(2 * s, 2 * s + (2 if order.kind == SPLIT else 1)):
                node = grower.nodes[grower.searched[index]]
                if node.may_split and grower.tried[index, j]:
                    try_column(store, node, column, j, order, rules, sums, ranks, grower.candidates[task, index])


@subroutine(inline=True)
def _store_sums(
    histograms: NDArray[np.int64],
    s: int,
    column: Any,
    own: NDArray[np.int64],
    sibling: NDArray[np.int64],
    subtracts: bool,
) -> None:
    """Store the running sums of the parts' histograms of split `s` in `own`, and take them from `sibling`."""
    n_vectors = (column.n_bins + BINS_AT_ONCE - 1) // BINS_AT_ONCE
    total = histograms[0, s, column.in_reply :]
    for part in range(1, len(histograms)):
        more = histograms[part, s, column.in_reply :]
        for vector in range(n_vectors):
            keep_rolled()
            b = vector * BINS_AT_ONCE
            store_vector(own, b, _load(total, b) + _load(more, b))
        total = own
    before = _load(total, 0) * 0
    for vector in range(n_vectors):
        b = vector * BINS_AT_ONCE
        within = running_sums(_load(total, b))
        store_vector(own, b, before + within)
        if subtracts:
            store_vector(sibling, b, _load(sibling, b) - (before + within))
        before = before + _last_in_all_lanes(within)
