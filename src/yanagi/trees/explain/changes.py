"""Kernels that walk again only beneath the splits that a group of changed columns can turn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.intrinsics import trailing_zeros
from yanagi.native.jit import U, kernel
from yanagi.native.vectors import as_bits, store, vector_loader, where
from yanagi.trees.predict.sweep import BLOCK, HERE, load_block, take_step

_load_word = vector_loader(64)


@kernel
def add_block_changes(
    sweep: Any,
    group_of: NDArray[np.int64],
    codes: NDArray[np.int8],
    changed_codes: NDArray[np.int8],
    positions: NDArray[np.int8],
    swept_until: NDArray[np.int64],
    changes: NDArray[np.float64],
) -> None:
    """Add to `changes`, (groups, outputs, BLOCK). `positions` is room for two blocks."""
    for group in range(len(swept_until)):
        swept_until[group] = 0
    for tree in range(U(len(sweep.outputs))):
        first, last = U(sweep.starts[tree]), U(sweep.starts[tree + U(1)])
        position = load_block(positions, 0) & 0
        for step in range(first, last):
            position = take_step(sweep.steps, step, load_block(codes, sweep.lane[step] * BLOCK), position)
        store(positions, 0, position)
        for top in range(first, last):
            group = group_of[U(sweep.feature[top])]
            if group < 0 or np.int64(top) < swept_until[U(group)]:
                continue
            swept_until[U(group)] = np.int64(top) + sweep.extent[top]
            position, leftmost = load_block(positions, 0), sweep.steps[top, HERE]
            position = where(position - (leftmost + 128) <= sweep.extent[top] - 128, leftmost, position)
            for step in range(top, top + U(sweep.extent[top])):
                source = changed_codes if group_of[U(sweep.feature[step])] == group else codes
                position = take_step(sweep.steps, step, load_block(source, sweep.lane[step] * BLOCK), position)
            store(positions, BLOCK, position)
            for k in range(U(len(sweep.values))):
                output = U(sweep.outputs[tree]) + k
                for start in range(0, BLOCK, 64):
                    moved = as_bits(_load_word(positions, start) != _load_word(positions, BLOCK + start))
                    while moved:
                        r = U(start) + trailing_zeros(moved)
                        moved &= moved - U(1)
                        old, new = U(np.uint8(positions[r])), U(np.uint8(positions[U(BLOCK) + r]))
                        change = sweep.values[k, first + tree + new] - sweep.values[k, first + tree + old]
                        changes[U(group), output, r] += change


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
