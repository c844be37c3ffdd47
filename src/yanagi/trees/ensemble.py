"""The one format for a tree, a forest and a boosted model."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Link = Literal["identity", "logistic", "softmax", "exp"]
LEAF = -1
NO_SET = -1


class Nodes(NamedTuple):
    """The nodes of all trees. A tree's nodes lie together, root first, and children follow their parent.

    At a numeric split, `x <= threshold` goes left. At a category split, the levels in the node's set go
    the way that gaps do not, and every other level goes with the gaps.
    """

    feature: NDArray[np.int32]  # LEAF for a leaf
    threshold: NDArray[np.float64]  # in the column's own units
    left: NDArray[np.int32]  # an index into these arrays; the right child is left + 1
    gaps_left: NDArray[np.bool_]
    level_set: NDArray[np.int32]  # an index into LevelSets, or NO_SET
    weight: NDArray[np.float64]  # of the training rows that reached the node
    gain: NDArray[np.float64]  # the fall in the training objective; 0 for a leaf
    value: NDArray[np.float64]  # (nodes, width): what the node adds to the score, or would add as a leaf


class LevelSets(NamedTuple):
    """Set `s` is `levels[starts[s]:starts[s + 1]]`, in ascending order."""

    starts: NDArray[np.int64]
    levels: NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
    """`link(baseline + sum of leaves)`. An average of trees has its values divided beforehand."""

    nodes: Nodes
    level_sets: LevelSets
    tree_starts: NDArray[np.int64]  # each tree's root, then the number of nodes
    tree_outputs: NDArray[np.int32]  # a tree adds its values to the outputs from this one on
    baseline: NDArray[np.float64]  # one for each output
    link: Link
    n_features: int

    @property
    def n_trees(self) -> int:
        return len(self.tree_outputs)

    @property
    def n_outputs(self) -> int:
        return len(self.baseline)
