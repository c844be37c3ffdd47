"""The plain walk from root to leaf. It needs no preparation, and defines what every faster way must give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.columns import read_value
from yanagi.native.jit import U, kernel, subroutine


@subroutine(inline=True)
def in_set(sets: Any, index: int, level: float) -> bool:
    """Whether a set holds a level. It never holds a gap."""
    low, count = sets.starts[U(index)], sets.starts[U(index + 1)] - sets.starts[U(index)]
    while count > 1:
        half = count >> 1
        low += half * (sets.levels[U(low + half)] <= level)
        count -= half
    return count == 1 and sets.levels[U(low)] == level


@subroutine(inline=True)
def goes_right(nodes: Any, sets: Any, node: Any, x: float) -> bool:
    """Which way a value goes at a split."""
    if nodes.level_set[node] >= 0:
        return in_set(sets, nodes.level_set[node], x) == nodes.gaps_left[node]
    return x > nodes.threshold[node] if x == x else not nodes.gaps_left[node]


@kernel
def walk_rows(
    nodes: Any,
    sets: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    layout: NDArray[np.int64],
    first_row: int,
    scores: NDArray[np.float64],
    leaves: NDArray[np.int32],
) -> None:
    """Add the trees to `scores`, or where that has no columns, note the `leaves` that the rows reach."""
    for tree in range(U(len(tree_outputs))):
        for row in range(U(len(scores))):
            node = U(tree_starts[tree])
            while nodes.feature[node] >= 0:
                x = read_value(layout, U(nodes.feature[node]), first_row + np.int64(row))
                node = U(nodes.left[node]) + U(goes_right(nodes, sets, node, x))
            if scores.shape[1] == 0:
                leaves[row, tree] = node
                continue
            for k in range(U(nodes.value.shape[1])):
                scores[row, U(tree_outputs[tree]) + k] += nodes.value[node, k]
