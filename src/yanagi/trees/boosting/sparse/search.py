"""Finds each new leaf's best split in a sparse matrix: the very one that `search` finds in the dense table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import is_drawn
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.intrinsics import prefetch
from yanagi.trees.boosting.grower.cuts import try_column
from yanagi.trees.boosting.grower.state import GrowerState
from yanagi.trees.boosting.shards.messages import SPLIT, Message
from yanagi.trees.boosting.sparse.bounds import LOOK_AHEAD, bar_of, divide_bounds, may_beat, measure, open_bounds
from yanagi.trees.boosting.sparse.layout import SparseReply

_JUST_UNDER = 1 - 2.0**-48  # gains are rounded far more coarsely
_BLOCK = 64


@kernel
def search_sparse(grower: GrowerState, message: Message, reply: SparseReply, task: int) -> None:
    """Find the best candidate for each new leaf, in one task's shares of the columns."""
    order = message.order[0]
    layout = reply.layout
    n_leaves = 2 if order.kind == SPLIT else 1
    small = grower.nodes[grower.searched[0]]
    large = grower.nodes[grower.searched[1]]
    for index in range(2):
        grower.candidates[task, index].merit = 0.0
    if not (small.may_split or large.may_split):
        return
    n_shares = len(layout.rare_by_row.starts)
    n_tasks = len(grower.candidates)
    for share in range(task * n_shares // n_tasks, (task + 1) * n_shares // n_tasks):
        _search_common(grower, reply, order, share, task)
        first = U(layout.rare_by_row.shares[share])
        last = U(layout.rare_by_row.shares[share + 1])
        if order.kind == SPLIT:
            divide_bounds(grower, reply, order, grower.nodes[message.splits[0].node], share)
        else:
            open_bounds(grower.store, small, first, last)
        for index in range(n_leaves):
            if grower.nodes[grower.searched[index]].may_split:
                _search_rare(grower, reply, order, index, task, first, last)
    for index in range(n_leaves):  # to make a split, the grower reads its column's histogram
        best = grower.candidates[task, index]
        if best.merit > 0 and grower.columns[best.column].in_store >= layout.first_spare:
            _fill_rare(grower, reply, order, index, np.int64(best.column))


@subroutine
def _search_common(grower: GrowerState, reply: SparseReply, order: Any, share: int, task: int) -> None:
    """Fill the smaller child's histograms from its rows, and the larger's by subtraction."""
    layout = reply.layout
    store = grower.store
    small = grower.nodes[grower.searched[0]]
    large = grower.nodes[grower.searched[1]]
    common = layout.common[layout.common_by_row.shares[share] : layout.common_by_row.shares[share + 1]]
    if not len(common):
        return
    last = grower.columns[common[-1]]
    for word in range(order.words):
        histograms = store[word, small.slot]
        for b in range(U(grower.columns[common[0]].in_store), U(last.in_store + last.n_bins)):
            histograms[b] = 0
        _add_rows(reply, share, grower.searched[0], reply.rows.packed[word], histograms)
    for j in common:
        if not grower.in_tree[j]:
            continue
        column = grower.columns[j]
        for word in range(order.words):
            own = store[word, small.slot, column.in_store : column.in_store + column.n_bins]
            _accumulate(own, layout.cells.zero_codes[j], _total(small, order, word))
            sibling = store[word, large.slot, column.in_store :]
            for b in range(U(len(own) if order.kind == SPLIT and large.may_split else 0)):
                sibling[b] -= own[b]
        for index in range(2 if order.kind == SPLIT else 1):
            if grower.nodes[grower.searched[index]].may_split and _is_tried(grower, index, j):
                _try(grower, order, index, task, j)


@subroutine(inline=True)
def _is_tried(grower: GrowerState, index: int, j: int) -> bool:
    seed = grower.nodes[grower.searched[index]].seed
    return bool(grower.tried[index, j] & is_drawn(seed, j, grower.rules[0].chance_tried))


@subroutine
def _add_rows(
    reply: SparseReply, share: int, node: int, packed: NDArray[np.int64], histograms: NDArray[np.int64]
) -> None:
    members = reply.rows.sample_indices
    starts = reply.layout.common_by_row.starts[share]
    places = reply.layout.common_by_row.places
    for k in range(U(reply.rows.ranges[0, node, 0]), U(reply.rows.ranges[0, node, 1])):
        row = members[k]
        ahead = members[k + U(LOOK_AHEAD)]
        prefetch(starts, members[k + U(2 * LOOK_AHEAD)])
        prefetch(places, starts[ahead])
        prefetch(places, starts[ahead] + 16)
        prefetch(packed, ahead)
        both = packed[row]
        for cell in range(U(starts[row]), U(starts[U(row) + U(1)])):
            histograms[places[cell]] += both


@subroutine(inline=True)
def _total(node: Any, order: Any, word: int) -> int:
    """A leaf's sum of one word of its rows."""
    if order.words == 1:
        return int((node.sum_gradients << order.h_bits) + node.sum_hessians)
    return int(node.sum_hessians if word else node.sum_gradients)


@subroutine(inline=True)
def _accumulate(histogram: NDArray[np.int64], zero: Any, total: int) -> None:
    """Turn the sums of a column's cells into running sums. What they lack of the total belongs to its zeros."""
    running = np.int64(0)
    for b in range(U(zero)):
        running += histogram[b]
        histogram[b] = running
    for b in range(len(histogram) - 1, np.int64(zero) - 1, -1):
        own = histogram[U(b)]
        histogram[U(b)] = total
        total -= own


@subroutine
def _search_rare(
    grower: GrowerState, reply: SparseReply, order: Any, index: int, task: int, first: Any, last: Any
) -> None:
    node = grower.nodes[grower.searched[index]]
    label = reply.node_labels[grower.searched[index]]
    best = grower.candidates[task, index]
    bar = bar_of(grower, node, order)
    reaches = grower.store[0, node.slot]
    hessians = grower.store[1, node.slot]
    for start in range(first, last, U(_BLOCK)):
        stop = min(start + U(_BLOCK), last)
        merit = best.merit
        n_hopeful = 0
        for k in range(start, stop):  # without a branch, so that it vectorises
            n_hopeful += may_beat(bar, merit, reaches[k], hessians[k])
        for k in range(start, stop if n_hopeful else start):
            if not may_beat(bar, best.merit, reaches[k], hessians[k]):
                continue
            rare = reply.layout.rare[k]
            if _is_tried(grower, index, rare.column):
                reaches[k], hessians[k] = measure(reply, order, bar, label, rare)
                if may_beat(bar, best.merit, reaches[k], hessians[k]):
                    _fill_rare(grower, reply, order, index, rare.column)
                    _try(grower, order, index, task, rare.column)


@subroutine
def _fill_rare(grower: GrowerState, reply: SparseReply, order: Any, index: int, j: int) -> None:
    cells = reply.layout.cells
    node = grower.nodes[grower.searched[index]]
    label = reply.node_labels[grower.searched[index]]
    column = grower.columns[j]
    for word in range(order.words):
        histogram = grower.store[word, node.slot, column.in_store : column.in_store + column.n_bins]
        for b in range(U(len(histogram))):
            histogram[b] = 0
        for cell in range(U(cells.starts[j]), U(cells.starts[j + 1])):
            row = cells.rows[cell]
            histogram[cells.codes[cell]] += reply.rows.packed[word, row] & -np.int64(reply.row_labels[row] == label)
        _accumulate(histogram, cells.zero_codes[j], _total(node, order, word))


@subroutine
def _try(grower: GrowerState, order: Any, index: int, task: int, j: int) -> None:
    """Columns come out of order, but the first must still win a tie."""
    best = grower.candidates[task, index]
    merit = best.merit
    if j < best.column:
        best.merit = merit * _JUST_UNDER
    node = grower.nodes[grower.searched[index]]
    column = grower.columns[j]
    try_column(grower.store, node, column, j, order, grower.rules[0], grower.sums[task], grower.ranks[task], best)
    best.merit = max(best.merit, merit)
