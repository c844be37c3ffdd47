"""Finds the best split of one node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, subroutine
from yanagi.jit.short_loops import keep_rolled
from yanagi.trees.cart.criteria.criterion import TIE, NodeSummary, pooled_kinds, score_cuts, tie_margin
from yanagi.trees.cart.records import (
    MISSING_LEFT,
    MISSING_RIGHT,
    MISSING_UNSEEN,
    Codes,
    Limits,
    SortedRows,
    Totals,
    TreeState,
)
from yanagi.trees.cart.splits.draws import drawn_column, put_columns_back, start_drawing
from yanagi.trees.cart.splits.levels import MOST_ORDERS, chance_share, common_class, rank_levels
from yanagi.trees.cart.splits.sort_rows import (
    FEWEST_POOLED,
    MOST_POOLS,
    move_missing_first,
    place_of_column,
    pool_codes,
    read_code,
    sort_rows,
)
from yanagi.trees.cart.splits.sparse_columns import enter_node, gather_column, is_dense, leave_node
from yanagi.trees.cart.splits.split_simd import keep_found, search_simd
from yanagi.trees.levels import levels_charged

_LEAST_SHARE = 2.0**-44  # of a node's hessians; a lighter side would be lost in the rounding of the sums
_ROUNDING = 1e-9
# The attempts on a column: thresholds with the missing values on either side, then sets, from each order of the levels.
_MISSING_LAST = 0
_MISSING_FIRST = 1
_BY_SETS = 2


@subroutine(inline=True)
def find_split(
    criterion: Any,
    codes: Codes,
    limits: Limits,
    sorted_rows: SortedRows,
    state: TreeState,
    index: Any,
    totals: Totals,
    summary: NodeSummary,
) -> float:
    """Record the best cut in the node and return its score, or -1 if no cut is allowed.

    A column that is constant in the node uses up a draw, but drawing goes on until one column varies.
    A set of levels competes with its gain less what luck would give it.
    """
    node = state.nodes[index]
    keys = sorted_rows.keys
    cell_keys = sorted_rows.cell_keys
    count = U(node.end) - U(node.begin)
    width = state.values.shape[1]
    n_kinds = pooled_kinds(criterion)
    min_hessians = least_hessians(limits, totals)
    most_pools = min(np.int64(count), MOST_POOLS) if np.int64(count) >= FEWEST_POOLED and is_dense(codes) else 0
    start_drawing(state, node)
    if (
        count == U(2)
        and is_dense(codes)
        and summary.ceiling < np.inf
        and _parts_pair(codes, limits, sorted_rows, state, node, min_hessians)
    ):
        put_columns_back(state)
        return summary.ceiling
    found, is_complete = search_simd(criterion, codes, limits, sorted_rows, state, node, totals, summary, min_hessians)
    best = -1.0
    to_beat = -1.0
    varied = found.score >= 0
    if varied and is_complete:
        keep_found(codes, state, node, found)
        put_columns_back(state)
        return found.score
    enter_node(codes, limits, sorted_rows, state, node, n_kinds)
    for draw in range(len(state.column_order)):
        if (draw >= limits.max_features and varied) or to_beat >= summary.ceiling:
            break
        feature = drawn_column(limits, state, draw)
        column = codes.columns[U(feature)]
        following = _MISSING_LAST if column.has_thresholds else _BY_SETS
        if found.score >= 0 and np.int64(count) <= column.most_simd_rows:
            if draw == found.draw and found.score > to_beat:
                best = found.score
                to_beat = found.score + tie_margin(found.score, summary)
                keep_found(codes, state, node, found)
            following = _BY_SETS
        address, stride = place_of_column(codes, feature, count)
        n_attempts = _BY_SETS + (min(width, MOST_ORDERS) if column.is_category else 0)
        while following < n_attempts:
            attempt = following
            following = max(attempt + 1, _BY_SETS)
            by_set = attempt >= _BY_SETS
            low = 0
            high = np.int64(column.missing_code)
            pooled = 0 < (high + 1) * n_kinds <= most_pools and attempt == _MISSING_LAST
            n_members = count
            if pooled:
                pool_codes(address, stride, codes.width, state.rows, U(node.begin), count, sorted_rows, n_kinds)
            else:
                low, high, n_members = gather_column(codes, sorted_rows, state, node, feature, n_kinds)
                if low == high:
                    break
            missing_side = MISSING_UNSEEN
            lucky_share = 0.0  # of the gain
            if by_set:
                kind = common_class(state.values, index, attempt - _BY_SETS) if width > 1 else -1
                if column.has_many_levels:
                    share = state.values[index, max(kind, 0)]
                    n_levels, chance = chance_share(sorted_rows, count, kind, share, totals, limits.as_copies)
                    lucky_share = chance * levels_charged(n_levels, limits.level_penalty, node.depth, totals.size)
                    if not lucky_share < 1 - _ROUNDING:
                        continue
                n_levels = rank_levels(
                    sorted_rows.members, keys, count, kind, sorted_rows.pools, sorted_rows.words, sorted_rows.ranked
                )
                low = 0
                high = n_levels - 1
                if n_levels == 2:
                    n_attempts = following
            elif attempt == _MISSING_FIRST:
                missing_side = MISSING_LEFT
                low = low - 1
                move_missing_first(keys, n_members, column.missing_code, low)
            n_cells = sort_rows(
                sorted_rows,
                n_members,
                low,
                high,
                low if missing_side == MISSING_LEFT else column.missing_code,
                n_kinds,
                pooled,
            )
            if pooled and cell_keys[0] == cell_keys[n_cells - U(1)]:
                break
            varied = True
            if high == column.missing_code and not by_set and cell_keys[n_cells - U(1)] == column.missing_code:
                missing_side = MISSING_RIGHT
                following = _MISSING_FIRST
            first, stop = allowed_cuts(sorted_rows.cells, n_cells, limits.min_leaf_size, min_hessians)
            if missing_side == MISSING_LEFT:  # the cut that sets the missing values apart was tried from the other side
                while first < stop and cell_keys[first] == low:
                    first += U(1)
            score = score_cuts(criterion, sorted_rows, n_cells, first, stop, totals, summary)
            merit = score - lucky_share * (score - summary.base)
            if not merit > to_beat:
                continue
            margin = tie_margin(score, summary)
            cut = first
            while sorted_rows.scores[cut] < score - margin or cell_keys[cut] == cell_keys[cut + U(1)]:
                cut += U(1)
            best = score
            to_beat = merit + margin
            node.feature = feature
            node.missing_side = missing_side
            node.by_set = by_set
            node.low = cell_keys[cut]
            node.high = cell_keys[cut + U(1)]
            if by_set:
                ranked = sorted_rows.ranked[: high + 1]
                start = state.progress[0].n_pooled
                _keep_set(
                    node, sorted_rows.cells, cut, totals.sum_hessians, ranked, column.missing_code, state.levels, start
                )
    leave_node(codes, state, node)
    put_columns_back(state)
    return best


@subroutine(inline=True)
def _parts_pair(
    codes: Codes, limits: Limits, sorted_rows: SortedRows, state: TreeState, node: Any, min_hessians: float
) -> bool:
    """A third of a deep tree's splits are of two rows, where the first column that tells them apart is perfect."""
    first = sorted_rows.members[0]
    second = sorted_rows.members[1]
    if (
        min(first.size, second.size) < limits.min_leaf_size
        or min(first.sum_hessians, second.sum_hessians) < min_hessians
    ):
        return False
    for draw in range(len(state.column_order)):
        keep_rolled()
        feature = drawn_column(limits, state, draw)
        address, stride = place_of_column(codes, feature, 2)
        one = read_code(address, stride, codes.width, state.rows[node.begin])
        other = read_code(address, stride, codes.width, state.rows[node.begin + U(1)])
        if one != other:
            node.feature = feature
            node.low = min(one, other)
            node.by_set = False
            node.missing_side = (
                MISSING_RIGHT if max(one, other) == codes.columns[U(feature)].missing_code else MISSING_UNSEEN
            )
            return bool(codes.columns[U(feature)].most_simd_rows)
    return False


@subroutine(inline=True)
def least_hessians(limits: Limits, totals: Totals) -> float:
    """What each side of a cut must hold."""
    return max(limits.min_leaf_hessians, _LEAST_SHARE * totals.sum_hessians, 1e-300)


@subroutine(inline=True)
def allowed_cuts(cells: NDArray[Any], count: Any, least_size: float, min_hessians: float) -> tuple[Any, Any]:
    """The span of cells after which a cut leaves enough on both sides."""
    first = U(0)
    size = cells[0].size
    sum_hessians = cells[0].sum_hessians
    stop = count - U(1)
    while (size < least_size or sum_hessians < min_hessians) and first < stop:
        first += U(1)
        size = size + cells[first].size
        sum_hessians = sum_hessians + cells[first].sum_hessians
    size = cells[stop].size
    sum_hessians = cells[stop].sum_hessians
    while (size < least_size or sum_hessians < min_hessians) and first < stop:
        stop -= U(1)
        size = size + cells[stop].size
        sum_hessians = sum_hessians + cells[stop].sum_hessians
    return first, stop


@subroutine
def _keep_set(
    node: Any,
    cells: NDArray[Any],
    cut: Any,
    sum_hessians: float,
    ranked: NDArray[np.int32],
    missing_code: int,
    levels: NDArray[np.int32],
    start: int,
) -> None:
    """Store the levels on the side without the missing values. If there are none, they would join the heavier side."""
    left_hessians = 0.0
    n_left = node.high
    n_levels = len(ranked)
    for k in range(cut + U(1)):
        left_hessians += cells[k].sum_hessians
    missing_left = left_is_heavier(left_hessians, sum_hessians - left_hessians)
    for place in range(n_levels):
        if ranked[U(place)] == missing_code:
            missing_left = place < n_left
    first = n_left if missing_left else 0
    stop = n_levels if missing_left else n_left
    node.missing_side = missing_left
    node.low = start
    node.high = start + stop - first
    for k in range(U(stop - first)):
        levels[U(start) + k] = ranked[U(first) + k]


@subroutine(inline=True)
def left_is_heavier(left: float, right: float) -> bool:
    """Whether a missing value goes left at a node that saw none."""
    return left >= right * (1 - TIE)
