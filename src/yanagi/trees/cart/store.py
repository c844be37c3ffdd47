"""Writes grown trees straight into one ensemble. Joining them afterwards would double the memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.errors import YanagiError
from yanagi.native.intrinsics import float_bits, float_from_bits
from yanagi.native.jit import U, kernel
from yanagi.native.lanes import keep_rolled
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.records import GAPS_LEFT, Sprout
from yanagi.trees.ensemble import LEAF, NO_SET, LevelSets, Nodes, TreeEnsemble

_MOST_NODES = 2**31 - 1
_SLACK = 1.25  # room that is never written to takes no memory


class TreeStore:
    """Takes `n_trees` trees in order. The ensemble is their sum, with each value times `scale`."""

    def __init__(self, table: CodedTable, n_trees: int, width: int, scale: float = 1.0) -> None:
        self._table, self._n_trees, self._width, self._scale = table, n_trees, width, scale
        kinds = np.int32, np.float64, np.int32, np.bool_, np.int32, np.float64, np.float64
        self._nodes = Nodes._make([*(np.empty(0, kind) for kind in kinds), np.empty((0, width))])
        self._starts = [0]
        self._set_sizes, self._set_levels = [np.zeros(1, np.int64)], [np.empty(0, np.int32)]
        self._n_sets = 0

    def add(self, sprout: Sprout) -> None:
        start, count = self._starts[-1], int(sprout.progress["n_nodes"][0])
        self._starts.append(start + count)
        if start + count > len(self._nodes.feature):
            self._make_room(start)
        _write_nodes(sprout.nodes[:count], sprout.values, self._scale, self._nodes, start)
        if self._table.most_levels:
            self._add_sets(sprout.nodes[:count], sprout.levels, start)

    def ensemble(self) -> TreeEnsemble:
        return TreeEnsemble(
            Nodes._make(array[: self._starts[-1]] for array in self._nodes),
            LevelSets(np.concatenate(self._set_sizes).cumsum(), np.concatenate(self._set_levels)),
            np.array(self._starts),
            np.zeros(self._n_trees, np.int32),
            np.zeros(self._width),
            "identity",
            self._table.n_columns,
        )

    def _make_room(self, n_filled: int) -> None:
        needed, n_added = self._starts[-1], len(self._starts) - 1
        expected = needed + needed / n_added * (self._n_trees - n_added)
        if expected > _MOST_NODES:
            raise YanagiError(
                f"The forest would have about {expected:.2g} nodes, and {_MOST_NODES:,} is the most. "
                "Raise min_samples_leaf, or lower n_estimators or max_samples."
            )
        room = min(needed + int((expected - needed) * _SLACK), _MOST_NODES)
        larger = [np.empty((room, *array.shape[1:]), array.dtype) for array in self._nodes]
        for target, source in zip(larger, map(np.asarray, self._nodes), strict=True):
            target[:n_filled] = source[:n_filled]
        self._nodes = Nodes._make(larger)

    def _add_sets(self, nodes: NDArray[Any], pool: NDArray[np.int32], start: int) -> None:
        inner, (columns, marks, *_) = np.flatnonzero(nodes["left"]), self._table.codes
        splits = inner[columns["is_category"][nodes["feature"][inner]]]
        low = nodes["low"][splits]
        sizes = nodes["high"][splits] - low
        codes = pool[np.arange(sizes.sum()) + np.repeat(low - (sizes.cumsum() - sizes), sizes)]
        levels = marks[codes + np.repeat(columns["marks"][nodes["feature"][splits]], sizes)].astype(np.int64)
        by_set_then_level = np.sort(np.repeat(np.arange(len(splits)) << 32, sizes) | levels)
        self._set_sizes.append(sizes)
        self._set_levels.append(by_set_then_level.astype(np.int32))
        self._nodes.threshold[start + splits] = 0
        self._nodes.level_set[start + splits] = self._n_sets + np.arange(len(splits))
        self._n_sets += len(splits)


@kernel
def _write_nodes(grown: NDArray[Any], values: NDArray[np.float64], scale: float, nodes: Nodes, start: int) -> None:
    for index in range(U(len(grown))):
        node, at = grown[index], U(start) + index
        is_split = np.int64(node.left > 0)
        kept = -is_split  # a mask, since a branch on this would be mispredicted half the time
        nodes.feature[at] = node.feature & kept | LEAF & ~kept
        nodes.threshold[at] = float_from_bits(float_bits(node.threshold) & kept)
        nodes.left[at] = (start + node.left) & kept | LEAF & ~kept
        nodes.gaps_left[at] = is_split & (node.gaps == GAPS_LEFT)
        nodes.level_set[at] = NO_SET
        nodes.weight[at] = node.weight
        nodes.gain[at] = float_from_bits(float_bits(node.gain * scale) & kept)
        for k in range(U(values.shape[1])):
            keep_rolled()
            nodes.value[at, k] = values[index, k] * scale
