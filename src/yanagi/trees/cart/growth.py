"""The grower's main loop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.short_loops import keep_rolled, lane_of
from yanagi.jit.simd import store, where
from yanagi.trees.cart.criteria.absolute import AbsoluteError
from yanagi.trees.cart.criteria.classes import ClassImpurity
from yanagi.trees.cart.criteria.criterion import TIE, origin_at, summarise
from yanagi.trees.cart.criteria.custom import CalledBack
from yanagi.trees.cart.criteria.moments import Moments
from yanagi.trees.cart.records import MISSING_UNSEEN, Codes, Limits, SortedRows, Totals, TreeState, load_cell
from yanagi.trees.cart.routing import partition
from yanagi.trees.cart.splits.best_split import left_is_heavier
from yanagi.trees.cart.splits.sort_rows import place_of_column
from yanagi.trees.cart.splits.splitter import choose_split, first_on_right

Criterion = Moments | ClassImpurity | AbsoluteError | CalledBack
_IS_GRADIENT = np.array([1.0, 0.0, 0.0, 0.0])
_MOST_EFFORT = 20_000_000  # cells between two returns to Python, which looks for Ctrl-C


@kernel
def grow(criterion: Criterion, codes: Codes, limits: Limits, sorted_rows: SortedRows, state: TreeState) -> bool:
    """Grow for a while, or until the pool of levels needs more room. Returns whether the tree is complete."""
    nodes = state.nodes
    waiting = state.waiting
    progress = state.progress[0]
    effort = np.int64(0)
    while effort < _MOST_EFFORT and progress.n_pooled + len(sorted_rows.ranked) <= len(state.levels):
        if progress.n_unseen:
            progress.n_unseen -= 1
            index = state.unseen[U(progress.n_unseen)]
            node = nodes[U(index)]
            count = U(node.end) - U(node.begin)
            totals = _gather_members(criterion, state, U(node.begin), count, sorted_rows.members)
            summary = summarise(criterion, sorted_rows.members, count, totals, state.values, U(index))
            node.left = 0
            node.weight = summary.weight
            node.size = totals.size
            node.impurity = summary.impurity * summary.unit
            parent = nodes[U(progress.last_split)]
            if parent.left == index and parent.missing_side == MISSING_UNSEEN and index:
                parent.missing_side = left_is_heavier(node.weight, parent.weight - node.weight)
            if (
                count == U(1)
                or totals.squares == 0
                or totals.size < limits.min_split_size
                or node.depth >= limits.max_depth
            ):
                continue
            effort += np.int64(count) * limits.max_features
            score = choose_split(limits, criterion, codes, sorted_rows, state, U(index), totals, summary)
            node.gain = max(score - summary.base, 0.0) * summary.unit
            if score < 0 or node.gain - TIE * score <= limits.min_gain:
                continue
            if node.by_set:
                progress.n_pooled = node.high
            if limits.max_leaves:
                _queue_by_gain(nodes, waiting, progress, index, node.gain - TIE * score)
                continue
        elif progress.n_waiting and progress.n_nodes < 2 * limits.max_leaves - 1:
            progress.n_waiting -= 1
            index = waiting[U(progress.n_waiting)]
            node = nodes[U(index)]
        else:
            return True
        node.left = progress.n_nodes
        progress.last_split = index
        progress.n_nodes += 2
        address, stride = place_of_column(codes, node.feature, U(node.end) - U(node.begin))
        high = partition(address, stride, codes, state, node, node.low)
        if not node.by_set:
            _place_threshold(codes, node, first_on_right(limits, node.low, high))
        for side in range(1, -1, -1):
            child = nodes[U(node.left + side)]
            child.depth = node.depth + 1
            child.seed = node.seed + U(side)
            state.unseen[U(progress.n_unseen)] = node.left + side
            progress.n_unseen += 1
    return False


@subroutine(inline=True)
def _gather_members(criterion: Criterion, state: TreeState, begin: Any, count: Any, members: NDArray[Any]) -> Totals:
    rows = state.rows
    drawn = state.drawn
    is_gradient = load_cell(_IS_GRADIENT, 0)
    origin = origin_at(criterion, drawn[rows[begin]].target)
    sums = squares = zeros = is_gradient - is_gradient
    for k in range(count):
        keep_rolled()
        row = rows[begin + k]
        distance = where(zeros == 0, drawn[row].target, zeros) - origin
        member = load_cell(drawn, row) * where(is_gradient > 0, distance, 1.0)
        store(members, k, member)
        sums = sums + member
        squares = squares + member * distance
    return Totals(
        origin=origin,
        sum_gradients=lane_of(sums, 0),
        sum_hessians=lane_of(sums, 1),
        size=lane_of(sums, 2),
        squares=lane_of(squares, 0),
    )


@subroutine(inline=True)
def _place_threshold(codes: Codes, node: Any, high: int) -> None:
    column = codes.columns[U(node.feature)]
    node.high = high
    if node.high == column.missing_code:
        node.low = column.missing_code - 1
        node.threshold = np.inf
        return
    if not codes.exact:
        node.low = (node.low + node.high - 1) >> 1
        node.high = node.low + 1
    node.threshold = codes.marks[U(column.marks + node.low)]


@subroutine
def _queue_by_gain(nodes: NDArray[Any], waiting: NDArray[np.int32], progress: Any, index: int, gain: float) -> None:
    place = U(progress.n_waiting)
    while place and nodes[U(waiting[place - U(1)])].gain >= gain:
        waiting[place] = waiting[place - U(1)]
        place -= U(1)
    waiting[place] = index
    progress.n_waiting += 1
