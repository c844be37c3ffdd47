"""Writes grown trees straight into one ensemble. Joining them afterwards would double the memory."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import bounds_of, joined_ranges
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.jit.decorators import U, kernel
from yanagi.jit.intrinsics import float_bits, float_from_bits
from yanagi.jit.short_loops import keep_rolled
from yanagi.losses.links import IDENTITY
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.records import MISSING_LEFT, TreeState
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET, LevelSets, Nodes, blank_nodes

_MOST_NODES = 2**31 - 1
_SLACK = 1.25  # room that is never written to takes no memory


class _Sets(NamedTuple):
    """One tree's splits of categories."""

    nodes: Indices
    sizes: NDArray[np.int32]
    levels: NDArray[np.int32]


class TreeStore:
    """Takes `n_trees` trees in order. The ensemble is their sum, with each value times `scale`."""

    def __init__(self, table: CodedTable, n_trees: int, width: int, scale: float = 1.0) -> None:
        self._table = table
        self._n_trees = n_trees
        self._width = width
        self._scale = scale
        self._starts = [0]
        self._blocks: dict[int, Nodes] = {}  # by their first node; one is enough unless later trees are much larger
        self._room = 0
        self._sets: dict[int, _Sets] = {}

    def reserve(self, state: TreeState) -> Callable[[], None]:
        """Give a tree the next place, and return the call that writes it there. Several may be written at once."""
        start = self._starts[-1]
        grown = state.nodes[: state.progress["n_nodes"][0]]
        self._starts.append(start + len(grown))
        if self._starts[-1] > self._room:
            self._blocks[start] = self._new_block(start)
        first, block = next(reversed(self._blocks.items()))

        def write() -> None:
            _write_nodes(grown, values=state.values, scale=self._scale, start=start, nodes=block, place=start - first)
            self._sets[start] = self._sets_of(grown if self._table.most_levels else grown[:0], state.levels, start)

        return write

    def ensemble(self) -> TreeEnsemble:
        lengths = np.diff([*self._blocks, self._starts[-1]])
        nodes = Nodes._make(_joined(parts, lengths) for parts in zip(*self._blocks.values(), strict=True))
        splits, sizes, levels = map(np.concatenate, zip(*map(self._sets.__getitem__, self._starts[:-1]), strict=True))
        nodes.threshold[splits] = 0
        nodes.level_set[splits] = np.arange(len(splits))
        return TreeEnsemble(
            nodes=nodes,
            level_sets=LevelSets(bounds_of(sizes), levels),
            tree_starts=np.array(self._starts),
            tree_outputs=np.zeros(self._n_trees, np.int32),
            baseline=np.zeros(self._width),
            link=IDENTITY,
            n_features=self._table.n_columns,
        )

    def _new_block(self, start: int) -> Nodes:
        needed = self._starts[-1]
        n_added = len(self._starts) - 1
        expected = needed + needed / n_added * (self._n_trees - n_added)
        if expected > _MOST_NODES:
            raise YanagiError(
                f"The forest would have about {expected:.2g} nodes, and {_MOST_NODES:,} is the most. "
                "Raise min_samples_leaf, or lower n_estimators or max_samples."
            )
        self._room = min(needed + int((expected - needed) * _SLACK), _MOST_NODES)
        return blank_nodes(self._room - start, self._width)

    def _sets_of(self, nodes: NDArray[Any], pool: NDArray[np.int32], start: int) -> _Sets:
        inner = np.flatnonzero(nodes["left"])
        columns = self._table.codes.columns
        marks = self._table.codes.marks
        splits = inner[nodes["by_set"][inner]]
        low = nodes["low"][splits]
        sizes = nodes["high"][splits] - low
        codes = pool[joined_ranges(low, sizes)]
        levels = marks[codes + np.repeat(columns["marks"][nodes["feature"][splits]], sizes)].astype(np.int64)
        by_set_then_level = np.sort(np.repeat(np.arange(len(splits)) << 32, sizes) | levels)
        return _Sets(start + splits, sizes, by_set_then_level.astype(np.int32))


def _joined(parts: Sequence[NDArray[Any]], lengths: NDArray[np.int64]) -> NDArray[Any]:
    filled = [part[:length] for part, length in zip(parts, lengths, strict=True)]
    return np.concatenate(filled) if len(filled) > 1 else filled[0]


@kernel
def _write_nodes(grown: NDArray[Any], values: Floats, scale: float, start: int, nodes: Nodes, place: int) -> None:
    """`start` is the tree's place in the ensemble, and `place` is its place in these `nodes`."""
    for index in range(U(len(grown))):
        node = grown[index]
        at = U(place) + index
        is_split = np.int64(node.left > 0)
        kept = -is_split  # a mask, since a branch on this would be mispredicted half the time
        nodes.feature[at] = node.feature & kept | LEAF & ~kept
        nodes.threshold[at] = float_from_bits(float_bits(node.threshold) & kept)
        nodes.left[at] = (start + node.left) & kept | LEAF & ~kept
        nodes.missing_left[at] = is_split & (node.missing_side == MISSING_LEFT)
        nodes.level_set[at] = NO_SET
        nodes.weight[at] = node.weight
        nodes.gain[at] = float_from_bits(float_bits(node.gain * scale) & kept)
        for k in range(U(values.shape[1])):
            keep_rolled()
            nodes.value[at, k] = values[index, k] * scale
