"""Smaller ensembles that lie within a larger one."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET, Nodes


def first_trees(ensemble: TreeEnsemble, count: int) -> TreeEnsemble:
    """The sum of only the first trees."""
    nodes = Nodes._make(array[: ensemble.tree_starts[count]] for array in ensemble.nodes)
    starts = ensemble.tree_starts[: count + 1]
    outputs = ensemble.tree_outputs[:count]
    return replace(ensemble, nodes=nodes, tree_starts=starts, tree_outputs=outputs)


def trees_between(ensemble: TreeEnsemble, first: int, last: int) -> TreeEnsemble:
    """The sum of the trees from `first` up to but not including `last`, with a baseline of 0."""
    starts = ensemble.tree_starts[first : last + 1]
    nodes = Nodes._make(array[starts[0] : starts[-1]] for array in ensemble.nodes)
    nodes = nodes._replace(left=np.where(nodes.feature == LEAF, LEAF, nodes.left - starts[0]))
    return replace(
        ensemble,
        nodes=nodes,
        tree_starts=starts - starts[0],
        tree_outputs=ensemble.tree_outputs[first:last],
        baseline=np.zeros(ensemble.n_outputs),
    )


def cut_back(ensemble: TreeEnsemble, may_split: NDArray[np.bool_] | bool, max_depth: int | None) -> TreeEnsemble:
    """Make a leaf of every node that may not split or lies at `max_depth`, and drop what hung beneath."""
    nodes = ensemble.nodes
    level = ensemble.tree_starts[:-1]
    depth = 0
    allowed = (nodes.feature != LEAF) & may_split
    kept, splits = np.zeros((2, len(allowed)), np.bool_)
    kept[level] = True
    while len(level) and depth != max_depth:
        parents = level[allowed[level]]
        level = (nodes.left[parents, None] + np.arange(2)).ravel()
        splits[parents] = True
        kept[level] = True
        depth = depth + 1
    return _only(ensemble, kept, splits)


def pruned(ensemble: TreeEnsemble, splits: NDArray[np.bool_], value: Floats) -> TreeEnsemble:
    """Just these splits, whose parents must be among them, with these values. A tree with none is left out."""
    nodes = ensemble.nodes
    kept = splits.copy()
    kept[nodes.left[splits]] = True
    kept[nodes.left[splits] + 1] = True
    return _only(replace(ensemble, nodes=nodes._replace(value=value)), kept, splits)


def _only(ensemble: TreeEnsemble, kept: NDArray[np.bool_], splits: NDArray[np.bool_]) -> TreeEnsemble:
    """The nodes that are kept. Those that are not among the `splits` become leaves."""
    places = np.flatnonzero(kept)
    ends = np.flatnonzero(~splits[kept])
    renumbered = np.cumsum(kept, dtype=np.int32) - 1
    cut = Nodes._make(array.take(places, axis=0) for array in ensemble.nodes)
    cut.left[:] = renumbered.take(cut.left)
    cut.feature[ends] = LEAF
    cut.left[ends] = LEAF
    cut.level_set[ends] = NO_SET
    cut.threshold[ends] = 0
    cut.missing_left[ends] = False
    cut.gain[ends] = 0
    roots = ensemble.tree_starts[:-1]
    starts = np.append(renumbered[roots[kept[roots]]], len(places))
    return replace(ensemble, nodes=cut, tree_starts=starts, tree_outputs=ensemble.tree_outputs[kept[roots]])
