"""Sends rows down a split, and down a grown tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.jit import U, kernel, subroutine
from yanagi.native.lanes import keep_rolled
from yanagi.native.vectors import store, vector_loader, where
from yanagi.trees.cart.lineup import read_code
from yanagi.trees.cart.records import GAPS_LEFT, Codes, Sprout

_BLOCK = 8
_NUMBERS = np.arange(_BLOCK, dtype=np.int32)
_load_block = vector_loader(_BLOCK)


@subroutine(inline=True)
def partition(address: int, stride: int, codes: Codes, sprout: Sprout, node: Any, cut: int) -> None:
    """Share a node's span of the rows between its children, keeping their order. Codes up to `cut` go left."""
    rows, spare, column = sprout.rows, sprout.spare_rows, codes.columns[U(node.feature)]
    if column.is_category:
        moved = _part_by_set(address, stride, codes.width, node, sprout.levels, sprout.in_set, rows, spare)
    else:
        moved, n_on_right = U(0), U(column.gap - cut - (node.gaps == GAPS_LEFT))
        for k in range(U(node.begin), U(node.end)):
            keep_rolled()
            row = rows[k]
            goes_right = U(U(read_code(address, stride, codes.width, row) - cut - 1) < n_on_right)
            rows[k - moved] = spare[moved] = row
            moved += goes_right
    middle = U(node.end) - moved
    if moved <= _BLOCK:
        store(
            rows,
            middle,
            where(_load_block(_NUMBERS, 0) > np.int64(moved) - 1, _load_block(rows, middle), _load_block(spare, 0)),
        )
    else:
        for k in range(moved):
            rows[middle + k] = spare[k]
    left, right = sprout.nodes[U(node.left)], sprout.nodes[U(node.left + 1)]
    left.begin, left.end, right.begin, right.end = node.begin, middle, middle, node.end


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
    moved, set_goes_right = U(0), node.gaps == GAPS_LEFT
    for k in range(U(node.begin), U(node.end)):
        keep_rolled()
        rows[k - moved] = spare[moved] = row = rows[k]
        moved += U(in_set[U(read_code(address, stride, width, row))] == set_goes_right)
    for k in range(U(node.low), U(node.high)):
        in_set[U(levels[k])] = 0
    return moved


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
                keep_rolled()
                leaves[sprout.rows[k]] = index
            continue
        column, cut, high = codes.columns[U(node.feature)], node.low, node.high
        while high - cut > 1 and not column.is_category:  # values that the node never saw lie between its two
            middle = (cut + high) >> 1
            cut, high = (middle, high) if codes.marks[U(column.marks + middle)] <= node.threshold else (cut, middle)
        partition(column.address, codes.width, codes, sprout, node, cut)
