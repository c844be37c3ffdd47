"""Picks a way to predict, and spreads the rows over threads."""

import numpy as np
from numpy.typing import NDArray

from yanagi.native.columns import Columns
from yanagi.native.threads import Threads, spans
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.predict.walk import walk_rows


class Predictor:
    """An ensemble's arrays, with the layouts that are derived from them on first need."""

    def __init__(self, ensemble: TreeEnsemble) -> None:
        self._trees = ensemble.nodes, ensemble.level_sets, ensemble.tree_starts, ensemble.tree_outputs
        self._baseline, self._n_features, self._n_trees = ensemble.baseline, ensemble.n_features, ensemble.n_trees

    def scores(self, columns: Columns, n_jobs: int | None) -> NDArray[np.float64]:
        scores = np.empty((columns.n_rows, len(self._baseline)))
        scores[:] = self._baseline
        self._walk(columns, n_jobs, scores, np.empty((columns.n_rows, 0), np.int32))
        return scores

    def leaves(self, columns: Columns, n_jobs: int | None) -> NDArray[np.int32]:
        leaves = np.empty((columns.n_rows, self._n_trees), np.int32)
        self._walk(columns, n_jobs, np.empty((columns.n_rows, 0)), leaves)
        return leaves

    def _walk(
        self, columns: Columns, n_jobs: int | None, scores: NDArray[np.float64], leaves: NDArray[np.int32]
    ) -> None:
        if columns.n_columns != self._n_features:
            raise ValueError(f"the trees take {self._n_features} columns, not {columns.n_columns}")
        layout = columns.layout

        def walk(span: tuple[int, int]) -> None:
            walk_rows(*self._trees, layout, span[0], scores[slice(*span)], leaves[slice(*span)])

        Threads(n_jobs).map(walk, spans(columns.n_rows, 1 + columns.n_rows // 2000))
