"""Sends rows down a split, and down a grown tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.jit import U, kernel, subroutine
from yanagi.trees.cart.lineup import read_code
from yanagi.trees.cart.records import GAPS_LEFT, Codes, Sprout


@subroutine(inline=True)
def partition(codes: Codes, sprout: Sprout, node: Any, cut: int) -> None:
    """Share a node's span of the rows between its children, keeping their order. Codes up to `cut` go left."""
    rows, spare, in_set = sprout.rows, sprout.spare_rows, sprout.in_set
    column = codes.columns[U(node.feature)]
    address, is_category, gaps_left = column.address, column.is_category, node.gaps == GAPS_LEFT
    left_gap = column.gap if gaps_left else -1
    if is_category:
        _mark_set(sprout.levels, node, in_set, np.uint8(1))
    middle, moved = U(node.begin), U(0)
    for k in range(U(node.begin), U(node.end)):
        row = rows[k]
        code = read_code(address, codes.width, row)
        goes_left = U(in_set[U(code)] != gaps_left if is_category else (code <= cut) | (code == left_gap))
        rows[middle] = spare[moved] = row
        middle += goes_left
        moved += U(1) - goes_left
    for k in range(moved):
        rows[middle + k] = spare[k]
    if is_category:
        _mark_set(sprout.levels, node, in_set, np.uint8(0))
    left, right = sprout.nodes[U(node.left)], sprout.nodes[U(node.left + 1)]
    left.begin, left.end, right.begin, right.end = node.begin, middle, middle, node.end


@subroutine
def _mark_set(levels: NDArray[np.int32], node: Any, in_set: NDArray[np.uint8], mark: np.uint8) -> None:
    for k in range(U(node.low), U(node.high)):
        in_set[U(levels[k])] = mark


@kernel
def route(codes: Codes, sprout: Sprout, rows: NDArray[np.uint32], leaves: NDArray[np.int32]) -> None:
    """Write the leaf that each of `rows` reaches to `leaves[row]`."""
    nodes = sprout.nodes
    for k in range(U(len(rows))):
        sprout.rows[k] = rows[k]
    nodes[0].begin, nodes[0].end = 0, len(rows)
    for index in range(U(sprout.progress[0].n_nodes)):
        node = nodes[index]
        if node.left == 0:
            for k in range(U(node.begin), U(node.end)):
                leaves[sprout.rows[k]] = index
            continue
        column, cut, high = codes.columns[U(node.feature)], node.low, node.high
        while high - cut > 1 and not column.is_category:  # values that the node never saw lie between its two
            middle = (cut + high) >> 1
            cut, high = (middle, high) if codes.marks[U(column.marks + middle)] <= node.threshold else (cut, middle)
        partition(codes, sprout, node, cut)
