"""Kernels that walk again only beneath the splits that a group of changed columns can turn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.intrinsics import trailing_zeros
from yanagi.jit.simd import as_bits, count_ones, store, vector_loader, where
from yanagi.trees.predict.sweep import BLOCK, HERE, load_block, take_step

_load_word = vector_loader(64)
_MOST_MOVED_ONE_BY_ONE = 36  # of 64 rows; past that, a loop over all of them is quicker


@subroutine(inline=True)
def _add_moves(values: Floats, positions: NDArray[np.int8], moves: Floats) -> None:
    """For each row, the value of its leaf in the second block of `positions` less that in the first."""
    for start in range(0, BLOCK, 64):
        moved = as_bits(_load_word(positions, start) != _load_word(positions, BLOCK + start))
        if count_ones(moved) > _MOST_MOVED_ONE_BY_ONE:
            for r in range(U(start), U(start + 64)):
                moves[r] += values[np.uint8(positions[U(BLOCK) + r])] - values[np.uint8(positions[r])]
            continue
        while moved:
            r = U(start) + trailing_zeros(moved)
            moved = moved & moved - U(1)
            moves[r] += values[np.uint8(positions[U(BLOCK) + r])] - values[np.uint8(positions[r])]


@kernel
def add_block_changes(
    sweep: Any,
    tops: NDArray[np.int64],
    group_of: NDArray[np.int64],
    codes: NDArray[np.int8],
    shuffled_codes: NDArray[np.int8],
    positions: NDArray[np.int8],
    first_row: int,
    changes: Floats,
) -> None:
    """Add a block to `changes`, (groups, orders, outputs, rows). `positions` is room for two blocks.

    Each row of `tops` is the tree, group and step of a split with no other on its group above it, in that order.
    The last row is of no tree. `group_of` is by step, and `shuffled_codes` has the block for each order.
    """
    first = 0
    for last in range(len(tops) - 1):
        tree = U(tops[last, 0])
        group = tops[last, 1]
        if tops[last - 1, 0] != tops[last, 0]:
            position = load_block(positions, 0) & 0
            for step in range(U(sweep.starts[tree]), U(sweep.starts[tree + U(1)])):
                position = take_step(sweep.steps, step, load_block(codes, sweep.lane[step] * BLOCK), position)
            store(positions, 0, position)
        if tops[last + 1, 0] == tops[last, 0] and tops[last + 1, 1] == group:
            continue
        for order in range(U(len(shuffled_codes))):
            position = load_block(positions, 0)
            shuffled = shuffled_codes[order]
            for k in range(U(first), U(last + 1)):
                top = U(tops[k, 2])
                leftmost = sweep.steps[top, HERE]
                position = where(position - (leftmost + 128) <= sweep.extent[top] - 128, leftmost, position)
                for step in range(top, top + U(sweep.extent[top])):
                    source = shuffled if group_of[step] == group else codes
                    position = take_step(sweep.steps, step, load_block(source, sweep.lane[step] * BLOCK), position)
            store(positions, BLOCK, position)
            for column in range(U(len(sweep.values))):
                moves = changes[U(group), order, U(sweep.outputs[tree]) + column, U(first_row) :]
                _add_moves(sweep.values[column, U(sweep.starts[tree]) + tree :], positions, moves)
        first = last + 1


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
            child = U(nodes.left[U(root) + k] - root)
            group = group_of[U(nodes.feature[U(root) + k])]
            parents[child] = parents[child + U(1)] = group << 32 | np.int64(k)
    for row in range(U(len(leaves))):
        node = leaves[row]
        while node:
            group = parents[node] >> 32
            node = np.uint32(parents[node])
            if group >= 0:
                restarts[U(group), row] = node
