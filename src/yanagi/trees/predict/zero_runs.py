"""Deep trees on sparse rows. A row has few cells, so at most splits it goes the way that a zero does.

Nodes are listed so that a zero always leads to the next one, and a row runs along the list to a column that it has.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel
from yanagi.trees.nodes import Trees
from yanagi.trees.predict.walk import goes_right


class ZeroRuns(NamedTuple):
    """A tree keeps its range of places, and its root comes first."""

    columns: NDArray[np.uint32]  # by place; a leaf has the one after the table's last, which every row is said to have
    nodes: NDArray[np.uint32]  # by place
    places: NDArray[np.uint32]  # by node

    @staticmethod
    def of(trees: Trees, n_features: int) -> "ZeroRuns":
        runs = ZeroRuns(*np.empty((3, len(trees.nodes.feature)), np.uint32))
        _list_nodes(trees, n_features, np.empty_like(runs.places), runs)
        return runs


@kernel
def _list_nodes(trees: Trees, n_features: int, sizes: NDArray[np.uint32], runs: ZeroRuns) -> None:
    nodes = trees.nodes
    for node in range(len(sizes) - 1, -1, -1):
        sizes[node] = 1 if nodes.feature[node] < 0 else 1 + sizes[nodes.left[node]] + sizes[nodes.left[node] + 1]
    for tree in range(len(trees.tree_outputs)):
        runs.places[trees.tree_starts[tree]] = trees.tree_starts[tree]
    for node in range(U(len(sizes))):
        place = runs.places[node]
        runs.nodes[place] = node
        runs.columns[place] = n_features if nodes.feature[node] < 0 else nodes.feature[node]
        if nodes.feature[node] >= 0:
            right = np.int64(goes_right(nodes, trees.level_sets, node, 0.0))
            of_zero = nodes.left[node] + right
            runs.places[of_zero] = place + 1
            runs.places[nodes.left[node] + 1 - right] = place + 1 + sizes[of_zero]


@kernel
def run_rows(
    trees: Trees,
    runs: ZeroRuns,
    matrix: Any,
    first_row: int,
    has: NDArray[np.bool_],
    cells: Floats,
    scores: Floats,
    leaves: NDArray[np.int32],
) -> None:
    """As `walk_rows`, for a `Compressed` matrix. `has`, all false, and `cells` are room for a row and a leaf."""
    nodes = trees.nodes
    leaf = U(len(has) - 1)
    has[leaf] = True
    for row in range(len(scores)):
        begin = U(matrix.starts[first_row + row])
        end = U(matrix.starts[first_row + row + 1])
        for k in range(begin, end):
            has[U(matrix.indices[k])] = True
            cells[U(matrix.indices[k])] = matrix.values[k]
        for tree in range(U(len(trees.tree_outputs))):
            place = U(trees.tree_starts[tree])
            while True:
                while not has[runs.columns[place]]:
                    place += U(1)
                node = U(runs.nodes[place])
                if runs.columns[place] == leaf:
                    break
                right = goes_right(nodes, trees.level_sets, node, cells[runs.columns[place]])
                place = U(runs.places[U(nodes.left[node]) + U(right)])
            if scores.shape[1] == 0:
                leaves[row, tree] = node
                continue
            for k in range(U(nodes.value.shape[1])):
                scores[row, U(trees.tree_outputs[tree]) + k] += nodes.value[node, k]
        for k in range(begin, end):
            has[U(matrix.indices[k])] = False
