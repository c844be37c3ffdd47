"""The arrays that hold the nodes of trees, as kernels read and write them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats

LEAF = -1
NO_SET = -1


class Nodes(NamedTuple):
    """The nodes of all trees. A tree's nodes lie together, root first, and children follow their parent.

    At a numeric split, `x <= threshold` goes left. At a category split, the levels in the node's set go
    the way that missing values do not, and every other level goes with the missing values.
    """

    feature: NDArray[np.int32]  # LEAF for a leaf
    threshold: Floats  # in the column's own units
    left: NDArray[np.int32]  # an index into these arrays; the right child is left + 1
    missing_left: NDArray[np.bool_]
    level_set: NDArray[np.int32]  # an index into LevelSets, or NO_SET
    weight: Floats  # of the training rows that reached the node
    gain: Floats  # the fall in the training objective; 0 for a leaf
    value: Floats  # (nodes, width): what the node adds to the score, or would add as a leaf


class LevelSets(NamedTuple):
    """Set `s` is `levels[starts[s]:starts[s + 1]]`, in ascending order."""

    starts: NDArray[np.int64]
    levels: NDArray[np.int32]

    def highest(self) -> NDArray[np.int32]:
        """Each set's last level, or -1 if it is empty."""
        return np.where(np.diff(self.starts) > 0, np.append(self.levels, 0)[self.starts[1:] - 1], -1)


NODE_TYPES = (np.int32, np.float64, np.int32, np.bool_, np.int32, np.float64, np.float64, np.float64)


def blank_nodes(count: int, width: int) -> Nodes:
    """Room for nodes, which takes no memory until it is written to."""
    return Nodes._make([*(np.empty(count, dtype) for dtype in NODE_TYPES[:-1]), np.empty((count, width))])


class Trees(NamedTuple):
    """All that is needed to take a row down each tree. The fields are those of `TreeEnsemble`."""

    nodes: Nodes
    level_sets: LevelSets
    tree_starts: NDArray[np.int64]
    tree_outputs: NDArray[np.int32]
