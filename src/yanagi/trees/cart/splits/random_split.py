"""Finds the split of one node in an extremely randomised tree (Geurts, Ernst and Wehenkel 2006).

Each column that is drawn offers one random cut, and the best of those is made.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import random_below, random_bits
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.short_loops import add_into, keep_rolled
from yanagi.jit.simd import store, vector_loader, where
from yanagi.trees.cart.criteria.criterion import NodeSummary, pooled_kinds, score_cuts, tie_margin
from yanagi.trees.cart.records import (
    MISSING_LEFT,
    MISSING_RIGHT,
    MISSING_UNSEEN,
    Codes,
    Limits,
    SortedRows,
    Totals,
    TreeState,
    load_cell,
)
from yanagi.trees.cart.splits.best_split import allowed_cuts, least_hessians, left_is_heavier
from yanagi.trees.cart.splits.draws import drawn_column, put_columns_back, start_drawing
from yanagi.trees.cart.splits.sort_rows import BLOCK, read_code, sort_rows
from yanagi.trees.cart.splits.sparse_columns import enter_node, gather_column, leave_node

_LEFT, _RIGHT, _NO_SIDE = range(3)  # a member's key once the cut is drawn
_load_block = vector_loader(BLOCK)


@subroutine(inline=True)
def find_random_split(
    criterion: Any,
    codes: Codes,
    limits: Limits,
    sorted_rows: SortedRows,
    state: TreeState,
    index: Any,
    totals: Totals,
    summary: NodeSummary,
) -> float:
    """Record the best of the random cuts in the node and return its score, or -1 if none is allowed."""
    node = state.nodes[index]
    keys = sorted_rows.keys
    n_kinds = pooled_kinds(criterion)
    best = -1.0
    to_beat = -1.0
    best_seed = U(0)
    varied = False
    start_drawing(state, node)
    enter_node(codes, limits, sorted_rows, state, node, n_kinds)
    for draw in range(len(state.column_order)):
        if (draw >= limits.max_features and varied) or to_beat >= summary.ceiling:
            break
        feature = drawn_column(limits, state, draw)
        column = codes.columns[U(feature)]
        low, high, count = gather_column(codes, sorted_rows, state, node, feature, n_kinds)
        if low == high:
            continue
        varied = True
        seed = random_bits(~node.seed, feature)
        by_set = column.is_category and not (column.has_thresholds and seed & U(1))
        cut = 0
        missing_side = MISSING_UNSEEN
        if by_set:
            seed = _deal_levels(keys, count, low, seed)
        else:
            cut, missing_side = _cut_codes(codes, column, keys, count, low, high, seed)
        score = _score_sides(criterion, limits, sorted_rows, count, totals, summary)
        if score > to_beat:
            best = score
            best_seed = seed
            to_beat = score + tie_margin(score, summary)
            node.feature = feature
            node.by_set = by_set
            node.low = cut
            node.missing_side = missing_side
    leave_node(codes, state, node)
    put_columns_back(state)
    if best >= 0 and node.by_set:
        _keep_set(codes, sorted_rows.members, state, node, best_seed, totals.sum_hessians)
    return best


@subroutine(inline=True)
def _cut_codes(
    codes: Codes, column: Any, keys: NDArray[np.int32], count: Any, low: int, high: int, seed: Any
) -> tuple[int, int]:
    """Draw a cut, and turn the keys into sides. Returns the last code on the left, and the missing values' side."""
    missing_code = np.int64(column.missing_code)
    missing_side = MISSING_UNSEEN
    stands_alone = False
    if high == missing_code:
        high = low
        for k in range(count):
            high = max(high, keys[k] if keys[k] < missing_code else low)
        stands_alone = random_below(seed, 1, high - low + 1) == 0
        missing_side = MISSING_LEFT if seed & U(2) and not stands_alone else MISSING_RIGHT
    cut = missing_code - 1 if stands_alone else _last_on_left(codes, U(column.marks), low, high, seed)
    last_right = missing_code - (missing_side == MISSING_LEFT)
    for start in range(0, np.int64(count), BLOCK):  # the keys have room to spare for a last whole block
        keep_rolled()
        block = _load_block(keys, start)
        store(keys, start, where((block > cut) & (block <= last_right), _RIGHT, block - block))
    return int(cut), missing_side


@subroutine(inline=True)
def _last_on_left(codes: Codes, first_mark: Any, low: int, high: int, seed: Any) -> int:
    """The code left of a point drawn evenly between the values of two codes. Among bins, it is the nearest edge."""
    marks = codes.marks[first_mark:]
    lowest = marks[U(low)]
    span = marks[U(high if codes.exact else high - 1)] - lowest
    if not span < np.inf:
        return int(low + random_below(seed, 0, high - low))
    point = lowest + span * np.float64(np.int64(seed >> U(11))) * 2.0**-53
    n_candidates = high - low
    while n_candidates > 1:
        keep_rolled()
        half = n_candidates >> 1
        low += half * (marks[U(low + half)] <= point)
        n_candidates -= half
    if not codes.exact and low + 1 < high:
        low += point - marks[U(low)] > marks[U(low + 1)] - point
    return low


@subroutine(inline=True)
def _side_of_level(seed: Any, code: int) -> int:
    return int(np.int64(random_bits(seed, code) >> U(63)))


@subroutine
def _deal_levels(keys: NDArray[np.int32], count: Any, low: int, seed: Any) -> Any:
    """Send each level to a random side, and turn the keys into sides. Returns the seed that left no side empty."""
    is_parted = False
    while not is_parted:
        seed = random_bits(seed, -1)
        for k in range(count):
            if _side_of_level(seed, keys[k]) != _side_of_level(seed, low):
                is_parted = True
                break
    for k in range(count):
        keys[k] = _side_of_level(seed, keys[k])
    return seed


@subroutine(inline=True)
def _score_sides(
    criterion: Any, limits: Limits, sorted_rows: SortedRows, count: Any, totals: Totals, summary: NodeSummary
) -> float:
    """The score of the cut between the members' sides, or NaN if it is not allowed."""
    members = sorted_rows.members
    n_kinds = pooled_kinds(criterion)
    pooled = 0 < 2 * n_kinds <= np.int64(count)
    if n_kinds == 1:  # in memory, each row would wait for the last one of its side
        left = right = zeros = load_cell(sorted_rows.pools, 0)
        for k in range(count):
            keep_rolled()
            on_right = zeros + sorted_rows.keys[k] > 0
            left = left + where(on_right, zeros, load_cell(members, k))
            right = right + where(on_right, load_cell(members, k), zeros)
        store(sorted_rows.pools, _LEFT, left)
        store(sorted_rows.pools, _RIGHT, right)
    elif pooled:
        for k in range(count):
            keep_rolled()
            add_into(
                sorted_rows.pools, sorted_rows.keys[k] * n_kinds + np.int64(members[k].target), load_cell(members, k)
            )
    n_cells = sort_rows(sorted_rows, count, np.int64(_LEFT), np.int64(_RIGHT), np.int64(_NO_SIDE), n_kinds, pooled)
    first, stop = allowed_cuts(sorted_rows.cells, n_cells, limits.min_leaf_size, least_hessians(limits, totals))
    return float(score_cuts(criterion, sorted_rows, n_cells, first, stop, totals, summary))


@subroutine
def _keep_set(codes: Codes, members: NDArray[Any], state: TreeState, node: Any, seed: Any, sum_hessians: float) -> None:
    """Store the levels on the side without the missing values. If there are none, they would join the heavier side."""
    column = codes.columns[U(node.feature)]
    rows = state.rows[node.begin : node.end]
    left_hessians = 0.0
    has_missing = False
    for k in range(len(rows)):
        code = read_code(column.address, codes.width, codes.width, rows[k])
        left_hessians += members[k].sum_hessians * (_side_of_level(seed, code) == _LEFT)
        has_missing |= code == column.missing_code
    missing_left = left_is_heavier(left_hessians, sum_hessians - left_hessians)
    if has_missing:
        missing_left = _side_of_level(seed, column.missing_code) == _LEFT
    node.missing_side = missing_left
    node.low = node.high = state.progress[0].n_pooled
    for row in rows:
        code = read_code(column.address, codes.width, codes.width, row)
        if not state.in_set[code] and (_side_of_level(seed, code) == _LEFT) != missing_left:
            state.in_set[code] = 1
            state.levels[node.high] = code
            node.high += 1
    for code in state.levels[node.low : node.high]:
        state.in_set[code] = 0
