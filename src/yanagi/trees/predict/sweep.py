"""Shallow trees: visit every split once for a whole block of rows, with no branch and no pointer to chase.

Leaves are numbered left to right, and a row's position is the leftmost leaf that it can still reach. A block's
values are first turned into lanes of bytes, so that every kind of split is the test `(byte & mask) > cut`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import read_block
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.simd import vector_loader, where

BLOCK = 256
MOST_LEAVES = 256  # a position is a byte
CUTS_IN_A_LANE = 255
BUCKETS = 1024
FEATURE, LANE_START, TABLE_START, TABLE_SIZE, CROWD = range(5)  # of `ByteLanes.sources`; CROWD is the fullest bucket
MASK, CUT, HERE, RIGHT = range(4)  # the columns of `Sweep.steps`

load_block = vector_loader(BLOCK)


@kernel
def number_nodes(
    feature: NDArray[np.int32],
    left: NDArray[np.int32],
    roots: NDArray[np.int64],
    n_leaves: NDArray[np.int64],
    first_leaf: NDArray[np.int64],
    order: NDArray[np.int64],
) -> None:
    """For each node: the leaves beneath it, the first one's number in its tree, and its place among all splits."""
    for node in range(len(feature) - 1, -1, -1):
        n_leaves[node] = 1 if feature[node] < 0 else n_leaves[left[node]] + n_leaves[left[node] + 1]
    for tree in range(len(roots)):
        first_leaf[roots[tree]] = 0
        order[roots[tree]] = (roots[tree] - tree) // 2
    for node in range(len(feature)):
        if feature[node] >= 0:
            child = left[node]
            first_leaf[child] = first_leaf[node]
            order[child] = order[node] + 1
            first_leaf[child + 1] = first_leaf[node] + n_leaves[child]
            order[child + 1] = order[node] + n_leaves[child]


@kernel
def encode_rows(
    lanes: Any,
    wanted: NDArray[np.int64],
    layout: NDArray[np.int64],
    first_row: int,
    end: int,
    x: Floats,
    rank: NDArray[np.int32],
    codes: NDArray[np.int8],
) -> None:
    """Fill the `wanted` sources' lanes in `codes`, (blocks, lanes, BLOCK). `x` and `rank` are room for a block."""
    n_sources = U(len(wanted))
    for job in range(U(len(codes)) * n_sources):
        block = job // n_sources
        source = U(wanted[job % n_sources])
        row = first_row + np.int64(block) * BLOCK
        read_block(layout, U(lanes.sources[source, FEATURE]), row, end - row if end - row < BLOCK else BLOCK, x)
        start = U(lanes.sources[source, TABLE_START])
        size = lanes.sources[source, TABLE_SIZE]
        first_lane = U(lanes.sources[source, LANE_START])
        last_lane = U(lanes.sources[source + U(1), LANE_START])
        if source >= U(len(lanes.grids)):
            for r in range(U(BLOCK)):
                is_known = (x[r] >= 0) & (x[r] < size - 1) & (np.floor(x[r]) == x[r])
                rank[r] = np.int32(x[r]) if is_known else size - 1
            for lane in range(first_lane, last_lane):
                for r in range(U(BLOCK)):
                    codes[block, lane, r] = lanes.level_codes[start + (lane - first_lane) * U(size) + U(rank[r])]
            continue
        low = lanes.grids[source, 0]
        density = lanes.grids[source, 1]
        for r in range(U(BLOCK)):
            bucket = (x[r] - low) * density
            bucket = bucket if bucket > 0 else 0.0
            rank[r] = np.int32(bucket if bucket < BUCKETS - 1 else BUCKETS - 1.0)
        for r in range(U(BLOCK)):
            rank[r] = lanes.bucket_ranks[source, U(rank[r])]
        unsure = lanes.sources[source, CROWD]
        while unsure > 0:  # a binary search of the bucket, one step for all rows at a time
            half = (unsure + 1) >> 1
            for r in range(U(BLOCK)):
                probe = rank[r] + half
                below = lanes.thresholds[start + U(probe if probe < size else size) - U(1)] < x[r]
                rank[r] += half * below
            unsure -= half
        for lane in range(first_lane, last_lane):
            lowest = lanes.lowest_rank[lane]
            missing_code = lanes.missing_code[lane]
            for r in range(U(BLOCK)):
                code = np.int32(rank[r] - lowest)
                code = code if code > 0 else np.int32(0)
                code = code if code < CUTS_IN_A_LANE else np.int32(CUTS_IN_A_LANE)
                codes[block, lane, r] = np.int8(code - 128) if x[r] == x[r] else missing_code


@subroutine(inline=True)
def take_step(steps: NDArray[np.int8], step: Any, lane: Any, position: Any) -> Any:
    """Move right the rows that are at this split and pass its test."""
    moves = (position == steps[step, HERE]) & ((lane & steps[step, MASK]) > steps[step, CUT])
    return where(moves, steps[step, RIGHT], position)
