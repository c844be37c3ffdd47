"""Sends rows down a split, and down a grown tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.intrinsics import prefetch
from yanagi.jit.short_loops import keep_rolled
from yanagi.jit.simd import store, vector_loader
from yanagi.trees.cart.records import MISSING_LEFT, Codes, TreeState
from yanagi.trees.cart.splits.sort_rows import read_code
from yanagi.trees.cart.splits.sparse_columns import write_column

_BLOCK = 8
_load_block = vector_loader(_BLOCK)


@subroutine(inline=True)
def partition(address: int, stride: int, codes: Codes, state: TreeState, node: Any, cut: int) -> int:
    """Share a node's span of the rows between its children, keeping their order.

    At a threshold, the codes up to `cut` go left, and the lowest beyond that is returned.
    """
    rows = state.rows
    spare = state.spare_rows
    column = codes.columns[U(node.feature)]
    least_beyond = U(column.missing_code)
    write_column(codes, state, node)
    if node.by_set:
        moved = _part_by_set(address, stride, codes.width, node, state.levels, state.in_set, rows, spare)
    else:
        moved = U(0)
        n_on_right = U(column.missing_code - cut - (node.missing_side == MISSING_LEFT))
        for k in range(U(node.begin), U(node.end)):
            keep_rolled()
            row = rows[k]
            beyond = U(read_code(address, stride, codes.width, row) - cut - 1)  # a code on the left wraps around
            rows[k - moved] = spare[moved] = row
            moved += U(beyond < n_on_right)
            least_beyond = min(least_beyond, beyond)
    middle = U(node.end) - moved
    if moved <= U(_BLOCK):  # the rows beyond are put back afterwards, since a masked store is slow
        beyond_end = _load_block(rows, node.end)
        store(rows, middle, _load_block(spare, 0))
        store(rows, node.end, beyond_end)
    else:
        for k in range(moved):
            rows[middle + k] = spare[k]
    left = state.nodes[U(node.left)]
    right = state.nodes[U(node.left + 1)]
    left.begin = node.begin
    left.end = middle
    right.begin = middle
    right.end = node.end
    return int(cut + 1 + np.int64(least_beyond))


@subroutine
def _part_by_set(
    address: int,
    stride: int,
    width: int,
    node: Any,
    levels: NDArray[np.int32],
    in_set: NDArray[np.uint8],
    rows: NDArray[np.uint32],
    spare: NDArray[np.uint32],
) -> Any:
    for k in range(U(node.low), U(node.high)):
        in_set[U(levels[k])] = 1
    moved = U(0)
    set_goes_right = node.missing_side == MISSING_LEFT
    for k in range(U(node.begin), U(node.end)):
        keep_rolled()
        rows[k - moved] = spare[moved] = row = rows[k]
        moved += U(in_set[U(read_code(address, stride, width, row))] == set_goes_right)
    for k in range(U(node.low), U(node.high)):
        in_set[U(levels[k])] = 0
    return moved


@kernel
def route(codes: Codes, state: TreeState, rows: NDArray[np.uint32], leaves: NDArray[np.int32]) -> None:
    """Write the leaf that each of `rows` reaches to `leaves[row]`.

    Only nodes that some row reaches are visited, level by level, so that one need not wait for the last.
    """
    nodes = state.nodes
    splits = state.unseen
    ends = state.waiting
    for k in range(U(len(rows))):
        state.rows[k] = rows[k]
    nodes[0].begin = 0
    nodes[0].end = len(rows)
    splits[0] = 0
    ends[0] = 0
    n_visited = U(0)
    n_splits = U(nodes[0].left > 0)
    n_ends = U(nodes[0].left == 0)
    while n_visited < n_splits:
        node = nodes[U(splits[n_visited])]
        n_visited += U(1)
        prefetch(nodes, nodes[U(splits[min(n_visited + U(4), n_splits - U(1))])].left + 1)
        column = codes.columns[U(node.feature)]
        cut = node.low
        high = node.high
        while high - cut > 1 and not node.by_set:  # values that the node never saw lie between its two
            middle = (cut + high) >> 1
            if codes.marks[U(column.marks + middle)] <= node.threshold:
                cut = middle
            else:
                high = middle
        partition(column.address, codes.width, codes, state, node, cut)
        for side in range(2):
            child = nodes[U(node.left + side)]
            splits[n_splits] = ends[n_ends] = node.left + side
            n_splits += U((child.end > child.begin) & (child.left > 0))
            n_ends += U((child.end > child.begin) & (child.left == 0))
    for leaf in ends[:n_ends]:
        for k in range(U(nodes[U(leaf)].begin), U(nodes[U(leaf)].end)):
            keep_rolled()
            leaves[state.rows[k]] = leaf
