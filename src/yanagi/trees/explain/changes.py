"""Kernels that walk again only beneath the splits that a group of changed columns can turn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.intrinsics import trailing_zeros
from yanagi.native.jit import U, kernel
from yanagi.native.vectors import as_bits, count_ones, store, vector_loader, where
from yanagi.trees.predict.sweep import BLOCK, HERE, load_block, take_step

_load_word = vector_loader(64)
_MOST_MOVED_ONE_BY_ONE = 36  # of 64 rows; past that, a loop over all of them is quicker


@kernel
def add_block_changes(
    sweep: Any,
    tops: NDArray[np.int64],
    group_of: NDArray[np.int64],
    codes: NDArray[np.int8],
    changed_codes: NDArray[np.int8],
    positions: NDArray[np.int8],
    changes: NDArray[np.float64],
) -> None:
    """Add to `changes`, (groups, outputs, BLOCK). `positions` is room for two blocks.

    Each row of `tops` is the tree, group and step of a split with no other on its group above it, in that order.
    The last row is of no tree. `group_of` is by step.
    """
    for k in range(len(tops) - 1):
        tree, group, top = U(tops[k, 0]), tops[k, 1], U(tops[k, 2])
        new_tree, first_leaf = tops[k - 1, 0] != tops[k, 0], U(sweep.starts[tree]) + tree
        if new_tree:
            position = load_block(positions, 0) & 0
            for step in range(U(sweep.starts[tree]), U(sweep.starts[tree + U(1)])):
                position = take_step(sweep.steps, step, load_block(codes, sweep.lane[step] * BLOCK), position)
            store(positions, 0, position)
        position, leftmost = (
            load_block(positions, 0 if new_tree or tops[k - 1, 1] != group else BLOCK),
            sweep.steps[top, HERE],
        )
        position = where(position - (leftmost + 128) <= sweep.extent[top] - 128, leftmost, position)
        for step in range(top, top + U(sweep.extent[top])):
            source = changed_codes if group_of[step] == group else codes
            position = take_step(sweep.steps, step, load_block(source, sweep.lane[step] * BLOCK), position)
        store(positions, BLOCK, position)
        if tops[k + 1, 0] == tops[k, 0] and tops[k + 1, 1] == group:
            continue
        for column in range(U(len(sweep.values))):
            values, moves = sweep.values[column, first_leaf:], changes[U(group), U(sweep.outputs[tree]) + column]
            for start in range(0, BLOCK, 64):
                moved = as_bits(_load_word(positions, start) != _load_word(positions, BLOCK + start))
                if count_ones(moved) > _MOST_MOVED_ONE_BY_ONE:
                    for r in range(U(start), U(start + 64)):
                        moves[r] += values[np.uint8(positions[U(BLOCK) + r])] - values[np.uint8(positions[r])]
                    continue
                while moved:
                    r, moved = U(start) + trailing_zeros(moved), moved & moved - U(1)
                    moves[r] += values[np.uint8(positions[U(BLOCK) + r])] - values[np.uint8(positions[r])]


@kernel
def find_restarts(
    nodes: Any,
    root: int,
    end: int,
    group_of: NDArray[np.int64],
    leaves: NDArray[np.uint32],
    parents: NDArray[np.int64],
    restarts: NDArray[np.uint32],
) -> None:
    """Where a row's path has a split on a group, set `restarts[group, row]` to the highest, as `leaves` counts."""
    for k in range(U(end - root)):
        if nodes.feature[U(root) + k] >= 0:
            child, group = U(nodes.left[U(root) + k] - root), group_of[U(nodes.feature[U(root) + k])]
            parents[child] = parents[child + U(1)] = group << 32 | np.int64(k)
    for row in range(U(len(leaves))):
        node = leaves[row]
        while node:
            group, node = parents[node] >> 32, np.uint32(parents[node])
            if group >= 0:
                restarts[U(group), row] = node
