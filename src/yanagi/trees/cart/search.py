"""Finds the best split of one node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.jit import U, subroutine
from yanagi.native.random import random_below
from yanagi.trees.cart.criterion import Summary, pooled_kinds, score_cuts
from yanagi.trees.cart.levels import MOST_ORDERS, common_class, rank_levels
from yanagi.trees.cart.lineup import gather_keys, line_up, move_gaps_first
from yanagi.trees.cart.records import GAPS_LEFT, GAPS_RIGHT, GAPS_UNSEEN, Codes, Limits, Lineup, Sprout, Totals

TIE = 2.0**-42
"""Scores this close are equal and the earlier cut wins, so the order in which rows were summed decides nothing."""
_LEAST_SHARE = 2.0**-44  # of a node's mass; a lighter side would be lost in the rounding of the sums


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
    seed: int,
) -> float:
    """Record the best cut in the node and return its score, or -1 if no cut is allowed.

    A column that is constant in the node uses up a draw, but drawing goes on until one column varies.
    """
    node, order, keys, cell_keys = sprout.nodes[index], sprout.column_order, lineup.keys, lineup.cell_keys
    count, width = U(node.end) - U(node.begin), sprout.values.shape[1]
    least_mass = max(limits.min_leaf_mass, _LEAST_SHARE * totals.mass, 1e-300)
    best, to_beat, varied = -1.0, -1.0, False
    for draw in range(len(order)):
        if (draw >= limits.max_features and varied) or to_beat >= summary.ceiling:
            break
        if limits.shuffles:
            other = U(draw + random_below(seed, np.int64(index) * len(order) + draw, len(order) - draw))
            order[U(draw)], order[other] = order[other], order[U(draw)]
        column = codes.columns[U(order[U(draw)])]
        attempt, n_attempts = 0, 1
        while attempt < n_attempts:
            low, high = gather_keys(column.address, codes.width, sprout.rows, U(node.begin), count, keys)
            if low == high:
                break
            varied, gaps = True, GAPS_UNSEEN
            if column.is_category:
                kind = common_class(sprout.values, index, attempt) if width > 1 else -1
                low, high = 0, rank_levels(lineup.members, keys, count, kind, lineup.pools, lineup.ranked) - 1
                n_attempts = min(width, MOST_ORDERS) if high > 1 else 1
            elif high == column.gap:
                gaps, n_attempts = GAPS_LEFT if attempt else GAPS_RIGHT, 2
                if attempt:
                    low -= 1
                    move_gaps_first(keys, count, column.gap, low)
            attempt += 1
            n_cells = line_up(lineup, count, low, high, pooled_kinds(criterion))
            first, stop = _allowed_cuts(lineup.cells, n_cells, limits.min_leaf_size, least_mass)
            if gaps == GAPS_LEFT:  # the cut that sets the gaps apart was tried from the other side
                while first < stop and cell_keys[first] == low:
                    first += U(1)
            score = score_cuts(criterion, lineup, n_cells, first, stop, totals, summary)
            if not score > to_beat:
                continue
            margin = TIE * (score + abs(summary.impurity))
            cut = first
            while lineup.scores[cut] < score - margin or cell_keys[cut] == cell_keys[cut + U(1)]:
                cut += U(1)
            best, to_beat = score, score + margin
            node.feature, node.gaps = order[U(draw)], gaps
            node.low, node.high = cell_keys[cut], cell_keys[cut + U(1)]
            if column.is_category:
                ranked, start = lineup.ranked[: high + 1], sprout.progress[0].n_pooled
                _keep_set(node, lineup.cells, cut, totals.mass, ranked, column.gap, sprout.levels, start)
    return best


@subroutine(inline=True)
def _allowed_cuts(cells: NDArray[Any], count: Any, least_size: float, least_mass: float) -> tuple[Any, Any]:
    """The span of cells after which a cut leaves enough on both sides."""
    first, size, mass = U(0), cells[0].size, cells[0].mass
    stop = count - U(1)
    while (size < least_size or mass < least_mass) and first < stop:
        first += U(1)
        size, mass = size + cells[first].size, mass + cells[first].mass
    size, mass = cells[stop].size, cells[stop].mass
    while (size < least_size or mass < least_mass) and first < stop:
        stop -= U(1)
        size, mass = size + cells[stop].size, mass + cells[stop].mass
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
    left_mass, n_left, n_levels = 0.0, node.high, len(ranked)
    for k in range(cut + U(1)):
        left_mass += cells[k].mass
    gaps_left = left_is_heavier(left_mass, mass - left_mass)
    for place in range(n_levels):
        if ranked[U(place)] == gap:
            gaps_left = place < n_left
    first, stop = (n_left, n_levels) if gaps_left else (0, n_left)
    node.gaps, node.low, node.high = gaps_left, start, start + stop - first
    for k in range(U(stop - first)):
        levels[U(start) + k] = ranked[U(first) + k]


@subroutine
def left_is_heavier(left: float, right: float) -> bool:
    """Whether a gap goes left at a node that saw none."""
    return left >= right * (1 - TIE)
