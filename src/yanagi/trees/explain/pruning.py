"""The top parts of trees, as an ensemble of their own."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET, Nodes


def pruned(ensemble: TreeEnsemble, is_kept: NDArray[np.bool_], value: Floats) -> TreeEnsemble:
    """Just the splits that are kept, whose parents must be, with these values. A tree with no split is left out."""
    nodes = ensemble.nodes
    roots = ensemble.tree_starts[:-1]
    stays = is_kept.copy()
    stays[nodes.left[is_kept]] = True
    stays[nodes.left[is_kept] + 1] = True
    places = np.cumsum(stays) - 1
    own = Nodes._make(array[stays] for array in nodes._replace(value=value))
    is_split = is_kept[stays]
    own.left[is_split] = places[own.left[is_split]]
    own.feature[~is_split] = LEAF
    own.level_set[~is_split] = NO_SET
    starts = np.append(places[roots[is_kept[roots]]], len(is_split))
    return replace(ensemble, nodes=own, tree_starts=starts, tree_outputs=ensemble.tree_outputs[is_kept[roots]])
