"""Trees as ONNX's `TreeEnsemble`, which unlike the older operators is in double precision throughout.

It has two gaps. Its leaves hold one number, so for vector leaves it finds the leaf, whose values are then gathered.
And onnxruntime may copy a subtree for each level of a set, so a split by levels reads a column of 0 and 1 instead.
The trees go in batches, which keeps those columns few.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from yanagi.core.types import Indices
from yanagi.export.targets.onnx_graph import INT64, ML, Graph
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET

_MOST_SETS = 256
_MOST_GATHERED = 512  # values for each row


def tree_sums(graph: Graph, ensemble: TreeEnsemble, columns: Sequence[str]) -> str:
    """(rows, outputs), from columns of shape (rows, 1)."""
    features = graph.side_by_side(columns)
    sums = None
    for trees in _batches(ensemble):
        own = _batch_sums(graph, ensemble, trees, columns, features)
        sums = own if sums is None else graph.add("Add", sums, own)
    return sums or graph.constant(np.zeros((1, ensemble.n_outputs)))


def _batches(ensemble: TreeEnsemble) -> Iterator[range]:
    width = ensemble.nodes.value.shape[1]
    most_trees = ensemble.n_trees if width == 1 else max(_MOST_GATHERED // width, 1)
    sets_before = np.append(0, np.cumsum(ensemble.nodes.level_set != NO_SET))[ensemble.tree_starts]
    start = 0
    for stop in range(1, ensemble.n_trees + 1):
        is_full = stop - start == most_trees or sets_before[stop] - sets_before[start] >= _MOST_SETS
        if is_full or stop == ensemble.n_trees:
            yield range(start, stop)
            start = stop


def _batch_sums(graph: Graph, ensemble: TreeEnsemble, trees: range, columns: Sequence[str], features: str) -> str:
    nodes = ensemble.nodes
    starts = ensemble.tree_starts[trees.start : trees.stop + 1]
    own = np.arange(starts[0], starts[-1])
    tree_of = np.repeat(np.arange(len(trees)), np.diff(starts))
    is_leaf = nodes.feature[own] == LEAF
    is_listed = ~is_leaf | np.isin(own, starts)  # a tree of one leaf is a split whose branches both lead to it
    splits = own[is_listed]
    numbers = np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(is_listed)) - 1
    is_lone = is_leaf[is_listed]
    left = np.where(is_lone, splits, nodes.left[splits]) - starts[0]
    right = left + ~is_lone

    reads = np.maximum(nodes.feature[splits], 0).astype(np.int64)
    thresholds = np.where(is_lone, 0, nodes.threshold[splits])
    by_set = np.flatnonzero(~is_lone & (nodes.level_set[splits] != NO_SET))
    flags = []
    n_columns = len(columns)
    for feature in np.unique(reads[by_set]).tolist():
        places = by_set[nodes.feature[splits[by_set]] == feature]
        flag, positions, width = _goes_right(graph, ensemble, splits[places], columns[feature])
        flags.append(flag)
        reads[places] = n_columns + positions
        n_columns += width
    thresholds[by_set] = 0.5

    values = nodes.value[own[is_leaf]]
    outputs = ensemble.tree_outputs[trees.start + tree_of[is_leaf]]
    is_scalar = values.shape[1] == 1
    found = graph.add(
        "TreeEnsemble",
        graph.side_by_side([features, *flags]),
        domain=ML,
        n_targets=ensemble.n_outputs if is_scalar else len(trees),
        tree_roots=(np.cumsum(is_listed) - 1)[starts[:-1] - starts[0]].tolist(),
        nodes_featureids=reads.tolist(),
        nodes_modes=np.zeros(len(splits), np.uint8),  # x <= threshold
        nodes_splits=thresholds,
        nodes_missing_value_tracks_true=nodes.missing_left[splits].astype(int).tolist(),
        nodes_truenodeids=numbers[left].tolist(),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_falsenodeids=numbers[right].tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        leaf_targetids=(outputs if is_scalar else tree_of[is_leaf]).tolist(),
        leaf_weights=values[:, 0] if is_scalar else np.arange(len(values), dtype=np.float64),
    )
    if is_scalar:
        return found
    table = np.zeros((len(values), ensemble.n_outputs))
    np.put_along_axis(table, outputs[:, None] + np.arange(values.shape[1]), values, axis=1)
    gathered = graph.add("Gather", graph.constant(table), graph.cast(found, INT64))
    return graph.add("ReduceSum", gathered, graph.integers(1), keepdims=0)


def _goes_right(graph: Graph, ensemble: TreeEnsemble, splits: Indices, column: str) -> tuple[str, Indices, int]:
    """For one column's splits by levels: a matrix of 0 and 1, each split's column in it, and its width."""
    sets = ensemble.level_sets
    members = [sets.levels[sets.starts[s] : sets.starts[s + 1]] for s in ensemble.nodes.level_set[splits]]
    known = np.unique(np.concatenate([[0], *members]))
    is_member = np.zeros((len(splits), len(known) + 1), np.bool_)  # the last place is for every other value
    for row, levels in zip(is_member, members, strict=True):
        row[known.searchsorted(levels)] = True
    distinct, positions = np.unique(is_member == ensemble.nodes.missing_left[splits, None], axis=0, return_inverse=True)
    place = find(graph, column, known)
    packed = np.packbits(distinct.T, axis=1, bitorder="little")
    by_byte = graph.add("Gather", graph.constant(packed[..., None], np.uint8), place)
    bits = graph.add("BitwiseAnd", by_byte, graph.constant(1 << np.arange(8), np.uint8))
    return graph.cast(graph.add("Flatten", bits, axis=1)), positions.ravel(), 8 * packed.shape[1]


def find(graph: Graph, column: str, keys: np.ndarray) -> str:
    """Each number's position among the keys, or else their count, as an integer."""
    return graph.add(
        "LabelEncoder",
        column,
        domain=ML,
        keys_tensor=keys.astype(np.float64),
        values_tensor=np.arange(len(keys)),
        default_tensor=np.array([len(keys)]),
    )
