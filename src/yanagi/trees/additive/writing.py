"""Terms as the trees of a `TreeEnsemble`, with thresholds and points that are short to read."""

import math
from functools import cache
from typing import Any

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.runs import bounds_of
from yanagi.core.types import Floats, Indices
from yanagi.losses.links import Link
from yanagi.trees.additive.condensing import Region
from yanagi.trees.additive.terms import Axis, Term
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET, LevelSets, Nodes, blank_nodes


def rounded(values: Floats, decimals: int) -> Floats:
    """Python's own rounding gives the float that prints shortest, at any size."""
    return np.array([round(value, decimals) + 0.0 for value in values.ravel().tolist()]).reshape(values.shape)


class TreeWriter:
    """Collects a tree for each term."""

    def __init__(self, features: Columns) -> None:
        self._n_features = features.n_columns
        self._sorted = cache(lambda column: np.sort(features.column(column)).astype(np.float64))
        self._trees: list[Nodes] = []
        self._sets: list[Floats] = []
        self._n_nodes = 0

    def add(self, term: Term, regions: list[Region], values: Floats, weights: Floats) -> None:
        """The regions are breadth first, and each has a row of `values` and a weight."""
        nodes = blank_nodes(*values.shape)
        nodes.value[:] = values
        nodes.weight[:] = weights
        left = self._n_nodes + 1
        for k, region in enumerate(regions):
            self._write_split(nodes, k, term, region, left)
            left += len(region.children)
        self._trees.append(nodes)
        self._n_nodes += len(regions)

    def _write_split(self, nodes: Nodes, k: int, term: Term, region: Region, left: int) -> None:
        nodes.feature[k] = LEAF
        nodes.threshold[k] = 0
        nodes.left[k] = LEAF
        nodes.missing_left[k] = False
        nodes.level_set[k] = NO_SET
        nodes.gain[k] = 0
        if region.cut is None or not region.children:
            return
        cut = region.cut
        axis = term.axes[cut.axis]
        missing = axis.n_bins - 1
        nodes.feature[k] = axis.column
        nodes.left[k] = left
        nodes.gain[k] = cut.gain
        nodes.missing_left[k] = cut.left[-1] == missing
        if axis.is_category:
            nodes.level_set[k] = len(self._sets)
            self._sets.append(np.sort(axis.edges[cut.right if cut.left[-1] == missing else cut.left]))
        else:
            nodes.threshold[k] = self._threshold(axis, cut.left[cut.left != missing])

    def _threshold(self, axis: Axis, left: Indices) -> float:
        """The shortest number that divides the training rows as the bins do."""
        edge = float(axis.edges[left[-1]])
        values = self._sorted(axis.column)
        place = int(values.searchsorted(edge, "right"))
        if not 0 < place < len(values) or values[place - 1] == edge:  # an ordered level is its own edge
            return edge
        return short_number_between(float(values[place - 1]), float(values[place]), edge)

    def ensemble(self, baseline: Floats, link: Link) -> TreeEnsemble:
        no_nodes: Any = blank_nodes(0, len(baseline))
        return TreeEnsemble(
            nodes=Nodes._make(np.concatenate(arrays) for arrays in zip(no_nodes, *self._trees, strict=True)),
            level_sets=LevelSets(
                bounds_of(np.array([len(levels) for levels in self._sets], np.int64)),
                np.concatenate([np.empty(0), *self._sets]).astype(np.int32),
            ),
            tree_starts=bounds_of(np.array([len(tree.feature) for tree in self._trees], np.int64)),
            tree_outputs=np.zeros(len(self._trees), np.int32),
            baseline=baseline,
            link=link,
            n_features=self._n_features,
        )


def short_number_between(low: float, high: float, otherwise: float) -> float:
    """One with few digits near the middle, whole between whole ones. It is at least `low` and under `high`."""
    gap = high - low
    if not 0 < gap < math.inf:
        return otherwise
    middle = low + gap / 2
    is_whole = low.is_integer() and high.is_integer()
    first = -math.ceil(math.log10(max(abs(low), abs(high))))
    for decimals in range(max(first, -300), 1 if is_whole else first + 17):
        number = round(middle, decimals)
        if abs(number - middle) <= gap / 4 and low <= number < high:
            return number + 0.0
    return float(math.floor(middle)) if is_whole and math.floor(middle) < high else otherwise
