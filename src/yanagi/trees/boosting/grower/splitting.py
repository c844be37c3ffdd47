"""Turns a leaf's best candidate into a split and two children."""

from typing import Any

import numpy as np

from yanagi.arrays.random import random_bits
from yanagi.jit.decorators import U, subroutine
from yanagi.trees.boosting.grower.histogram_store import sums_up_to
from yanagi.trees.boosting.grower.levels import sort_levels
from yanagi.trees.boosting.grower.state import NO_SPLIT, Grower


@subroutine
def split_leaf(grower: Grower, order: Any, split: Any, goes_left: Any) -> None:
    """Turn a leaf's candidate into a split: say where each bin goes, and make the children."""
    progress = grower.progress[0]
    rules = grower.rules[0]
    store = grower.store
    node = grower.nodes[split.node]
    column = grower.columns[node.column]
    node.first_level = progress.n_levels
    if column.is_category:
        g_left, h_left = _route_levels(grower, node, column, order, goes_left)
    else:
        g_left, h_left = _route_numbers(store, node, column, order, goes_left)
    goes_left[column.n_bins - 1] = node.gaps_left
    node.n_levels = progress.n_levels - node.first_level

    node.left = split.left = progress.n_nodes
    progress.n_nodes += 2
    left = grower.nodes[node.left]
    right = grower.nodes[node.left + 1]
    make_leaf(left, g_left, h_left, node.depth + 1, node.lowest, node.highest, order, rules)
    make_leaf(right, node.g - g_left, node.h - h_left, node.depth + 1, node.lowest, node.highest, order, rules)
    if column.direction:
        lower, upper = (left, right) if column.direction > 0 else (right, left)
        lower.highest = upper.lowest = (left.value + right.value) / 2
    split.column = node.column
    split.small = node.left + (left.h > right.h)
    left.seed, right.seed = random_bits(node.seed, np.int64(-1)), random_bits(node.seed, np.int64(-2))


@subroutine
def _route_numbers(store: Any, node: Any, column: Any, order: Any, goes_left: Any) -> tuple[int, int]:
    """Fill in `goes_left`, and return the left child's sums. Unforeseen gaps follow the heavier side."""
    gap = column.n_bins - 1
    start = column.in_store
    next_bin = node.cut + 1
    g_left, h_left = sums_up_to(store, node.slot, start + node.cut, order)
    g_present, h_present = sums_up_to(store, node.slot, start + gap - 1, order)
    while next_bin < gap and sums_up_to(store, node.slot, start + next_bin, order) == (g_left, h_left):
        next_bin += 1
    # Cut halfway through a run of empty bins. A split of gaps from values keeps all values together.
    node.cut = (node.cut + next_bin - 1) // 2 if next_bin < gap else gap - 1
    for b in range(U(gap)):
        goes_left[b] = 0
    for b in range(U(node.cut + 1)):
        goes_left[b] = 1
    if h_present == node.h:
        node.gaps_left = 2 * h_left >= node.h
    if node.gaps_left:
        return g_left + node.g - g_present, h_left + node.h - h_present
    return g_left, h_left


@subroutine
def _route_levels(grower: Grower, node: Any, column: Any, order: Any, goes_left: Any) -> tuple[int, int]:
    """The same for a category, whose set it adds to the pool. Levels that the node has not seen go with the gaps."""
    progress = grower.progress[0]
    ranked = grower.ranks[0, 0]
    gap = column.n_bins - 1
    unseen = 2
    n_cuts = sort_levels(grower.store, node, column, order, grower.sums[0], grower.ranks[0])
    for b in range(U(column.n_bins)):
        goes_left[b] = unseen
    for k in range(n_cuts + 1):
        goes_left[ranked[k]] = k <= node.cut
    node.gaps_left = 2 * grower.sums[0, 1, node.cut] >= node.h if goes_left[gap] == unseen else goes_left[gap]
    g_left = h_left = g_before = h_before = 0
    for b in range(column.n_bins):
        goes_left[b] = node.gaps_left if goes_left[b] == unseen else goes_left[b]
        grower.levels[progress.n_levels] = b
        progress.n_levels += goes_left[b] != node.gaps_left
        g, h = sums_up_to(grower.store, node.slot, column.in_store + b, order)
        g_left = g_left + goes_left[b] * (g - g_before)
        h_left = h_left + goes_left[b] * (h - h_before)
        g_before = g
        h_before = h
    return g_left, h_left


@subroutine
def make_leaf(node: Any, g: int, h: int, depth: int, lowest: float, highest: float, order: Any, rules: Any) -> None:
    node.g = g
    node.h = h
    node.depth = depth
    node.lowest = lowest
    node.highest = highest
    node.left = 0
    node.column = NO_SPLIT
    node.is_kept = False
    curvature = h / order.h_scale + rules.l2
    value = -rules.learning_rate * (g / order.g_scale) / curvature if curvature > 0 else 0.0
    node.value = min(max(value, lowest), highest)
