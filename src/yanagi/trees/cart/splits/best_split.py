"""Finds the best split of one node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, subroutine
from yanagi.jit.short_loops import keep_rolled
from yanagi.trees.cart.criteria.criterion import TIE, Summary, pooled_kinds, score_cuts, tie_margin
from yanagi.trees.cart.records import GAPS_LEFT, GAPS_RIGHT, GAPS_UNSEEN, Codes, Limits, Lineup, Sprout, Totals
from yanagi.trees.cart.splits.draws import drawn_column, put_columns_back, start_drawing
from yanagi.trees.cart.splits.levels import MOST_ORDERS, chance_share, common_class, rank_levels
from yanagi.trees.cart.splits.sort_rows import (
    FEWEST_POOLED,
    MOST_POOLS,
    gather_keys,
    line_up,
    move_gaps_first,
    place_of_column,
    pool_codes,
    read_code,
)
from yanagi.trees.cart.splits.split_simd import keep_found, search_abreast
from yanagi.trees.levels import levels_charged

_LEAST_SHARE = 2.0**-44  # of a node's mass; a lighter side would be lost in the rounding of the sums
_ROUNDING = 1e-9
# The attempts on a column: thresholds with the gaps on either side, then sets, from each order of the levels.
_GAPS_LAST = 0
_GAPS_FIRST = 1
_BY_SETS = 2


@subroutine(inline=True)
def find_split(
    criterion: Any,
    codes: Codes,
    limits: Limits,
    lineup: Lineup,
    sprout: Sprout,
    index: Any,
    totals: Totals,
    summary: Summary,
) -> float:
    """Record the best cut in the node and return its score, or -1 if no cut is allowed.

    A column that is constant in the node uses up a draw, but drawing goes on until one column varies.
    A set of levels competes with its gain less what luck would give it.
    """
    node = sprout.nodes[index]
    keys = lineup.keys
    cell_keys = lineup.cell_keys
    count = U(node.end) - U(node.begin)
    width = sprout.values.shape[1]
    n_kinds = pooled_kinds(criterion)
    least_mass = max(limits.min_leaf_mass, _LEAST_SHARE * totals.mass, 1e-300)
    most_pools = min(np.int64(count), MOST_POOLS) if np.int64(count) >= FEWEST_POOLED else 0
    start_drawing(sprout, node)
    if count == U(2) and summary.ceiling < np.inf and _parts_pair(codes, limits, lineup, sprout, node, least_mass):
        put_columns_back(sprout)
        return summary.ceiling
    found, is_complete = search_abreast(criterion, codes, limits, lineup, sprout, node, totals, summary, least_mass)
    best = -1.0
    to_beat = -1.0
    varied = found.score >= 0
    if varied and is_complete:
        keep_found(codes, sprout, node, found)
        put_columns_back(sprout)
        return found.score
    for draw in range(len(sprout.column_order)):
        if (draw >= limits.max_features and varied) or to_beat >= summary.ceiling:
            break
        feature = drawn_column(limits, sprout, draw)
        column = codes.columns[U(feature)]
        following = _GAPS_LAST if column.has_thresholds else _BY_SETS
        if found.score >= 0 and np.int64(count) <= column.most_abreast:
            if draw == found.draw and found.score > to_beat:
                best = found.score
                to_beat = found.score + tie_margin(found.score, summary)
                keep_found(codes, sprout, node, found)
            following = _BY_SETS
        address, stride = place_of_column(codes, feature, count)
        n_attempts = _BY_SETS + (min(width, MOST_ORDERS) if column.is_category else 0)
        while following < n_attempts:
            attempt = following
            following = max(attempt + 1, _BY_SETS)
            by_set = attempt >= _BY_SETS
            low = 0
            high = np.int64(column.gap)
            pooled = 0 < (high + 1) * n_kinds <= most_pools and attempt == _GAPS_LAST
            if pooled:
                pool_codes(address, stride, codes.width, sprout.rows, U(node.begin), count, lineup, n_kinds)
            else:
                low, high = gather_keys(address, stride, codes.width, sprout.rows, U(node.begin), count, keys)
                if low == high:
                    break
            gaps = GAPS_UNSEEN
            lucky_share = 0.0  # of the gain
            if by_set:
                kind = common_class(sprout.values, index, attempt - _BY_SETS) if width > 1 else -1
                if column.has_many_levels:
                    share = sprout.values[index, max(kind, 0)]
                    n_levels, chance = chance_share(lineup, count, kind, share, totals, limits.as_copies)
                    lucky_share = chance * levels_charged(n_levels, limits.level_penalty, node.depth, totals.size)
                    if not lucky_share < 1 - _ROUNDING:
                        continue
                n_levels = rank_levels(lineup.members, keys, count, kind, lineup.pools, lineup.words, lineup.ranked)
                low = 0
                high = n_levels - 1
                if n_levels == 2:
                    n_attempts = following
            elif attempt == _GAPS_FIRST:
                gaps = GAPS_LEFT
                low = low - 1
                move_gaps_first(keys, count, column.gap, low)
            n_cells = line_up(lineup, count, low, high, low if gaps == GAPS_LEFT else column.gap, n_kinds, pooled)
            if pooled and cell_keys[0] == cell_keys[n_cells - U(1)]:
                break
            varied = True
            if high == column.gap and not by_set and cell_keys[n_cells - U(1)] == column.gap:
                gaps = GAPS_RIGHT
                following = _GAPS_FIRST
            first, stop = _allowed_cuts(lineup.cells, n_cells, limits.min_leaf_size, least_mass)
            if gaps == GAPS_LEFT:  # the cut that sets the gaps apart was tried from the other side
                while first < stop and cell_keys[first] == low:
                    first += U(1)
            score = score_cuts(criterion, lineup, n_cells, first, stop, totals, summary)
            merit = score - lucky_share * (score - summary.base)
            if not merit > to_beat:
                continue
            margin = tie_margin(score, summary)
            cut = first
            while lineup.scores[cut] < score - margin or cell_keys[cut] == cell_keys[cut + U(1)]:
                cut += U(1)
            best = score
            to_beat = merit + margin
            node.feature = feature
            node.gaps = gaps
            node.by_set = by_set
            node.low = cell_keys[cut]
            node.high = cell_keys[cut + U(1)]
            if by_set:
                ranked = lineup.ranked[: high + 1]
                start = sprout.progress[0].n_pooled
                _keep_set(node, lineup.cells, cut, totals.mass, ranked, column.gap, sprout.levels, start)
    put_columns_back(sprout)
    return best


@subroutine(inline=True)
def _parts_pair(codes: Codes, limits: Limits, lineup: Lineup, sprout: Sprout, node: Any, least_mass: float) -> bool:
    """A third of a deep tree's splits are of two rows, where the first column that tells them apart is perfect."""
    first = lineup.members[0]
    second = lineup.members[1]
    if min(first.size, second.size) < limits.min_leaf_size or min(first.mass, second.mass) < least_mass:
        return False
    for draw in range(len(sprout.column_order)):
        keep_rolled()
        feature = drawn_column(limits, sprout, draw)
        address, stride = place_of_column(codes, feature, 2)
        one = read_code(address, stride, codes.width, sprout.rows[node.begin])
        other = read_code(address, stride, codes.width, sprout.rows[node.begin + U(1)])
        if one != other:
            node.feature = feature
            node.low = min(one, other)
            node.by_set = False
            node.gaps = GAPS_RIGHT if max(one, other) == codes.columns[U(feature)].gap else GAPS_UNSEEN
            return bool(codes.columns[U(feature)].most_abreast)
    return False


@subroutine(inline=True)
def _allowed_cuts(cells: NDArray[Any], count: Any, least_size: float, least_mass: float) -> tuple[Any, Any]:
    """The span of cells after which a cut leaves enough on both sides."""
    first = U(0)
    size = cells[0].size
    mass = cells[0].mass
    stop = count - U(1)
    while (size < least_size or mass < least_mass) and first < stop:
        first += U(1)
        size = size + cells[first].size
        mass = mass + cells[first].mass
    size = cells[stop].size
    mass = cells[stop].mass
    while (size < least_size or mass < least_mass) and first < stop:
        stop -= U(1)
        size = size + cells[stop].size
        mass = mass + cells[stop].mass
    return first, stop


@subroutine
def _keep_set(
    node: Any,
    cells: NDArray[Any],
    cut: Any,
    mass: float,
    ranked: NDArray[np.int32],
    gap: int,
    levels: NDArray[np.int32],
    start: int,
) -> None:
    """Store the levels on the side without the gaps. Where there are no gaps, they would join the heavier side."""
    left_mass = 0.0
    n_left = node.high
    n_levels = len(ranked)
    for k in range(cut + U(1)):
        left_mass += cells[k].mass
    gaps_left = left_is_heavier(left_mass, mass - left_mass)
    for place in range(n_levels):
        if ranked[U(place)] == gap:
            gaps_left = place < n_left
    first = n_left if gaps_left else 0
    stop = n_levels if gaps_left else n_left
    node.gaps = gaps_left
    node.low = start
    node.high = start + stop - first
    for k in range(U(stop - first)):
        levels[U(start) + k] = ranked[U(first) + k]


@subroutine(inline=True)
def left_is_heavier(left: float, right: float) -> bool:
    """Whether a gap goes left at a node that saw none."""
    return left >= right * (1 - TIE)
