"""Turns the grower's finished nodes, which speak of bins, into a `TreeEnsemble`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import bounds_of, joined_ranges
from yanagi.trees.boosting.problem import BoostingProblem
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET, LevelSets, Nodes


def tree_starts(nodes: NDArray[Any]) -> NDArray[np.intp]:
    """Each tree's root, then the number of nodes."""
    return np.append(np.flatnonzero(nodes["source"] == 0), len(nodes))


def collect(problem: BoostingProblem, nodes: NDArray[Any], levels: NDArray[np.int32], n_rounds: int) -> TreeEnsemble:
    """The trees of the first rounds."""
    bins = problem.bins
    loss = problem.loss
    assert bins is not None
    starts = tree_starts(nodes)[: n_rounds * loss.n_outputs + 1]
    nodes = nodes[: starts[-1]]
    feature = nodes["column"]
    edges = np.append(bins.all_edges, 0.0)
    first_edge = bounds_of(bins.counts - 1)[feature]
    has_set = np.append(bins.is_category, False)[feature]
    set_sizes = nodes["n_levels"][has_set]
    in_sets = joined_ranges(nodes["first_level"][has_set], set_sizes)
    return TreeEnsemble(
        nodes=Nodes(
            feature,
            threshold=edges[np.where((feature != LEAF) & ~has_set, first_edge + nodes["cut"], -1)],
            left=nodes["left"],
            missing_left=nodes["missing_left"],
            level_set=np.where(has_set, np.cumsum(has_set) - 1, NO_SET),
            weight=nodes["weight"],
            gain=nodes["gain"],
            value=nodes["value"][:, None],
        ),
        level_sets=LevelSets(
            bounds_of(set_sizes),
            edges[np.repeat(first_edge[has_set], set_sizes) + levels[in_sets]],
        ),
        tree_starts=starts,
        tree_outputs=np.tile(np.arange(loss.n_outputs), n_rounds),
        baseline=problem.baseline,
        link=loss.link,
        n_features=len(bins.edges),
    )
