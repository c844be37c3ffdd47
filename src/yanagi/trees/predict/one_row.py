"""One row down all trees at once, a level at a time, so that the processor never waits for one tree's next node."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel
from yanagi.trees.nodes import NO_SET, Trees
from yanagi.trees.predict.walk import level_of

_MOST_BITS = 2**26
_LANES = 3
"""A cell is read as one of three: with a missing value going right, going left, or as a level."""


class RowLayout(NamedTuple):
    """Each node in 16 bytes, as two views of the same memory."""

    thresholds: Floats
    """In the first of two columns. That of a split on levels is the place of its first bit."""
    links: NDArray[np.int32]
    """In the last two of four columns: the lane that the node reads, or -1 at a leaf, and its left child."""
    goes_right: NDArray[np.uint8]
    """For each split on levels, a bit for each level, and a last one for a missing value or any other."""
    last_levels: NDArray[np.int64]
    """For each column, the position of that last bit."""
    roots: NDArray[np.int32]
    outputs: NDArray[np.int32]
    values: Floats


def row_layout(trees: Trees, n_features: int) -> RowLayout | None:
    """None where the sets of levels would take too much memory as bits."""
    nodes, sets, starts, outputs = trees
    splits = np.flatnonzero(nodes.level_set != NO_SET)
    of_split = nodes.level_set[splits]
    last_levels = np.zeros(n_features, np.int64)
    np.maximum.at(last_levels, nodes.feature[splits], sets.highest()[of_split] + 1)
    sizes = last_levels[nodes.feature[splits]] + 1
    if sizes.sum() > _MOST_BITS:
        return None
    firsts = np.cumsum(sizes) - sizes
    counts = np.diff(sets.starts)[of_split]
    members = np.arange(counts.sum()) + np.repeat(sets.starts[of_split] - (np.cumsum(counts) - counts), counts)
    goes_right = np.repeat(~nodes.missing_left[splits], sizes)  # a set's levels go the other way than the missing
    goes_right[np.repeat(firsts, counts) + sets.levels[members]] ^= True
    thresholds = np.empty((len(nodes.feature), 2))
    thresholds[:, 0] = nodes.threshold
    thresholds[splits, 0] = firsts
    links = thresholds.view(np.int32)
    ways = np.where(nodes.level_set != NO_SET, 2, nodes.missing_left)
    links[:, 2] = np.where(nodes.feature < 0, -1, ways * n_features + nodes.feature)
    links[:, 3] = nodes.left
    bits = np.packbits(np.append(goes_right, False), bitorder="little")
    return RowLayout(thresholds, links, bits, last_levels, starts[:-1].astype(np.int32), outputs, nodes.value)


@kernel(allocates=True)
def add_row(
    thresholds: Floats,
    links: NDArray[np.int32],
    goes_right: NDArray[np.uint8],
    last_levels: NDArray[np.int64],
    roots: NDArray[np.int32],
    outputs: NDArray[np.int32],
    values: Floats,
    cells: Floats,
    scores: Floats,
) -> None:
    """Add the trees to `scores` in their order, which gives the bits that a batch gets."""
    n_features = len(cells)
    lanes = np.empty(_LANES * n_features)
    for j in range(n_features):
        lanes[j] = cells[j]
        lanes[n_features + j] = cells[j] if cells[j] == cells[j] else -np.inf
        lanes[2 * n_features + j] = min(level_of(cells[j]), last_levels[j])
    at = np.empty(len(roots), np.int32)
    moving = np.empty(len(roots) + 1, np.int32)
    n_moving = 0
    for tree in range(len(roots)):
        at[tree] = roots[tree]
        moving[n_moving] = tree
        n_moving += links[U(roots[tree]), 2] >= 0
    while n_moving:
        n_still_moving = 0
        for k in range(n_moving):
            moved = U(moving[U(k)])
            node = U(at[moved])
            lane = links[node, 2]
            cell = lanes[U(lane)]
            # Both kinds of split are worked out, and masks choose: a branch would often be guessed wrong.
            is_level = np.int64(lane >= 2 * n_features)
            bit = np.int64(thresholds[node, 0] + cell if is_level else 0.0)
            by_level = np.int64(goes_right[U(bit >> 3)]) >> (bit & 7)
            by_number = np.int64(not cell <= thresholds[node, 0])
            child = links[node, 3] + (by_level & is_level | by_number & (1 - is_level))
            at[moved] = child
            moving[U(n_still_moving)] = moved
            n_still_moving += links[U(child), 2] >= 0
        n_moving = n_still_moving
    if len(scores) == 1:
        total = scores[0]
        for tree in range(len(roots)):
            total += values[U(at[tree]), 0]
        scores[0] = total
        return
    for tree in range(len(roots)):
        for k in range(values.shape[1]):
            scores[outputs[tree] + k] += values[U(at[tree]), k]
