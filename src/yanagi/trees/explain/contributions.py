"""Kernels for path contributions: each split that a row meets credits its player with the change in the mean score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel
from yanagi.trees.explain.lookups import LINE, Groups, Integers, Outline
from yanagi.trees.predict.walk import goes_right


@kernel
def weigh_splits(nodes: Any, outline: Outline, means: Floats, reach: Floats, stakes: Floats) -> None:
    """Fill in each node's mean score, and the most that is at stake in any split from it down.

    What is at stake is the variance that a split adds to the scores. `reach` starts at 1, and `stakes` at 0.
    """
    for node in range(len(means)):
        if nodes.feature[node] >= 0:
            left = nodes.left[node]
            both = nodes.weight[left] + nodes.weight[left + 1]
            for child in range(left, left + 2):
                reach[child] = reach[node] * (nodes.weight[child] / both if both > 0 else 0.5)
    for node in range(len(means) - 1, -1, -1):
        if nodes.feature[node] < 0:
            for output in range(U(means.shape[1])):
                means[node, output] = nodes.value[node, output]
            continue
        left = nodes.left[node]
        both = nodes.weight[left] + nodes.weight[left + 1]
        share = nodes.weight[left] / both if both > 0 else 0.5
        squares = 0.0
        for output in range(U(means.shape[1])):
            gap = means[left, output] - means[left + 1, output]
            means[node, output] = means[left + 1, output] + share * gap
            squares += gap * gap
        stake = reach[node] * share * (1 - share) * squares
        for child in range(left, left + 2):
            stake = stakes[child] if stakes[child] > stake else stake
        stakes[node] = stake


@kernel
def add_contribution_lines(
    outline: Outline,
    groups: Groups,
    first: int,
    last: int,
    means: Floats,
    is_exact: NDArray[np.bool_],
    slot_of: Integers,
    tables: Floats,
) -> None:
    """Fill the tables of some groups of whole trees, from the splits that are not exact."""
    for group in range(first, last):
        low = groups.starts[group]
        high = groups.starts[group + 1]
        n_slots = groups.player_starts[group + 1] - groups.player_starts[group]
        panel_size = LINE * (groups.offsets[high] - groups.offsets[low])
        for slot in range(n_slots):
            player = groups.players[groups.player_starts[group] + slot]
            slot_of[player] = slot // LINE * panel_size + slot % LINE
        of_output = U(n_slots // LINE * panel_size)
        line = groups.table_starts[group] - groups.table_starts[first]
        for chunk in range(low, high):
            root = groups.chunks[chunk]
            for k in range(outline.n_leaves[root]):
                node = outline.leaves[outline.first_leaf[root] + k]
                while node != root and not is_exact[outline.parent[node]]:
                    above = outline.parent[node]
                    at = U(line + slot_of[outline.player[above]])
                    for output in range(U(means.shape[1])):
                        tables[at + output * of_output] += means[U(node), output] - means[U(above), output]
                    node = above
                line += LINE


@kernel
def add_contributions(
    nodes: Any,
    sets: Any,
    root: int,
    first_output: int,
    player_of: Integers,
    means: Floats,
    is_exact: NDArray[np.bool_],
    x: Floats,
    values: Floats,
) -> None:
    """Take the rows of `x` down one tree, and add its splits that are not exact to `values[row, player, output]`."""
    for row in range(U(len(x))):
        node = U(root)
        while nodes.feature[node] >= 0:
            feature = U(nodes.feature[node])
            child = U(nodes.left[node]) + U(goes_right(nodes, sets, node, x[row, feature]))
            for output in range(U(0 if is_exact[node] else means.shape[1])):
                values[row, U(player_of[feature]), U(first_output) + output] += (
                    means[child, output] - means[node, output]
                )
            node = child
