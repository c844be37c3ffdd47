"""Turns a leaf's best candidate into a split and two children."""

from typing import Any

import numpy as np

from yanagi.arrays.random import random_bits
from yanagi.jit.decorators import U, subroutine
from yanagi.trees.boosting.grower.histogram_store import sums_up_to
from yanagi.trees.boosting.grower.levels import sort_levels
from yanagi.trees.boosting.grower.state import NO_SPLIT, GrowerState, shrunk


@subroutine
def split_leaf(grower: GrowerState, order: Any, split: Any, goes_left: Any) -> None:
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
    goes_left[column.n_bins - 1] = node.missing_left
    node.n_levels = progress.n_levels - node.first_level

    node.left = split.left = progress.n_nodes
    progress.n_nodes += 2
    left = grower.nodes[node.left]
    right = grower.nodes[node.left + 1]
    make_leaf(left, g_left, h_left, node.depth + 1, node.lowest, node.highest, order, rules)
    g_right = node.sum_gradients - g_left
    h_right = node.sum_hessians - h_left
    make_leaf(right, g_right, h_right, node.depth + 1, node.lowest, node.highest, order, rules)
    if column.direction:
        lower, upper = (left, right) if column.direction > 0 else (right, left)
        lower.highest = upper.lowest = (left.value + right.value) / 2
    left.parent = right.parent = split.node
    split.column = node.column
    split.small = node.left + (left.sum_hessians > right.sum_hessians)
    left.seed = random_bits(node.seed, np.int64(-1))
    right.seed = random_bits(node.seed, np.int64(-2))


@subroutine
def _route_numbers(store: Any, node: Any, column: Any, order: Any, goes_left: Any) -> tuple[int, int]:
    """Fill in `goes_left`, and return the left child's sums. Unforeseen missing values follow the heavier side."""
    missing_bin = column.n_bins - 1
    start = column.in_store
    next_bin = node.cut + 1
    g_left, h_left = sums_up_to(store, node.slot, start + node.cut, order)
    g_present, h_present = sums_up_to(store, node.slot, start + missing_bin - 1, order)
    while next_bin < missing_bin and sums_up_to(store, node.slot, start + next_bin, order) == (g_left, h_left):
        next_bin += 1
    # Cut halfway through a run of empty bins. A split of missing from present keeps all present values together.
    node.cut = (node.cut + next_bin - 1) // 2 if next_bin < missing_bin else missing_bin - 1
    for b in range(U(missing_bin)):
        goes_left[b] = 0
    for b in range(U(node.cut + 1)):
        goes_left[b] = 1
    if h_present == node.sum_hessians:
        node.missing_left = 2 * h_left >= node.sum_hessians
    if node.missing_left:
        return g_left + node.sum_gradients - g_present, h_left + node.sum_hessians - h_present
    return g_left, h_left


@subroutine
def _route_levels(grower: GrowerState, node: Any, column: Any, order: Any, goes_left: Any) -> tuple[int, int]:
    """The same for a category, whose set it adds to the pool. Levels new to the node go with the missing values."""
    progress = grower.progress[0]
    ranked = grower.ranks[0, 0]
    missing_bin = column.n_bins - 1
    unseen = 2
    n_cuts = sort_levels(grower.store, node, column, order, grower.sums[0], grower.ranks[0])
    for b in range(U(column.n_bins)):
        goes_left[b] = unseen
    for k in range(n_cuts + 1):
        goes_left[ranked[k]] = k <= node.cut
    if goes_left[missing_bin] == unseen:
        node.missing_left = 2 * grower.sums[0, 1, node.cut] >= node.sum_hessians
    else:
        node.missing_left = goes_left[missing_bin]
    g_left = h_left = g_before = h_before = 0
    for b in range(column.n_bins):
        goes_left[b] = node.missing_left if goes_left[b] == unseen else goes_left[b]
        grower.levels[progress.n_levels] = b
        progress.n_levels += goes_left[b] != node.missing_left
        g, h = sums_up_to(grower.store, node.slot, column.in_store + b, order)
        g_left = g_left + goes_left[b] * (g - g_before)
        h_left = h_left + goes_left[b] * (h - h_before)
        g_before = g
        h_before = h
    return g_left, h_left


@subroutine
def make_leaf(node: Any, g: int, h: int, depth: int, lowest: float, highest: float, order: Any, rules: Any) -> None:
    node.sum_gradients = g
    node.sum_hessians = h
    node.depth = depth
    node.lowest = lowest
    node.highest = highest
    node.left = 0
    node.column = NO_SPLIT
    node.is_kept = False
    curvature = h / order.h_scale + rules.l2
    value = -rules.learning_rate * shrunk(g / order.g_scale, rules.l1) / curvature if curvature > 0 else 0.0
    node.value = min(max(value, lowest), highest)
