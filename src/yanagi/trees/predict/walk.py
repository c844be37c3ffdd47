"""The plain walk from root to leaf. It needs no preparation, and defines what every faster way must give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import read_value
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine

NO_LEVEL = 2**31  # of a missing value, and past every level


@subroutine(inline=True)
def level_of(x: float) -> Any:
    """A new level lies between two codes, and like a missing value is in no set."""
    return np.int64(x if (x >= 0) & (x < NO_LEVEL) & (np.floor(x) == x) else np.float64(NO_LEVEL))


@subroutine(inline=True)
def in_set(levels: NDArray[np.int32], first: int, count: int, level: int) -> bool:
    """A binary search of `levels[first:first + count]`, by masks: a branch would be guessed wrong half the time."""
    while count > 1:
        half = count >> 1
        first += half & (levels[U(first + half)] - level - 1) >> 63
        count -= half
    return count == 1 and levels[U(first)] == level


@subroutine(inline=True)
def past_threshold(x: float, threshold: float, missing_left: bool) -> bool:
    return (x > threshold) | ((x != x) & (not missing_left))


@subroutine(inline=True)
def goes_right(nodes: Any, sets: Any, node: Any, x: float) -> bool:
    """Which way a value goes at a split."""
    index = nodes.level_set[node]
    if index < 0:
        return past_threshold(x, nodes.threshold[node], nodes.missing_left[node])
    first = sets.starts[U(index)]
    return in_set(sets.levels, first, sets.starts[U(index + 1)] - first, level_of(x)) == nodes.missing_left[node]


@kernel
def walk_rows(
    nodes: Any,
    sets: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    layout: NDArray[np.int64],
    first_row: int,
    scores: Floats,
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
