"""Every row's scores along a grid of values for some columns, from one pass through each tree."""

import numpy as np
from numpy.typing import NDArray

from yanagi.native.columns import Columns
from yanagi.native.threads import Threads, checkpoint, spans
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.row_lists import POINTS_IN_A_PASS, add_curve_steps

_ROWS_IN_A_SPAN = 1024  # fixed, so that a weighted sum does not depend on the number of threads


def curves(
    ensemble: TreeEnsemble,
    columns: Columns,
    grid: dict[int, NDArray[np.float64]],
    weights: NDArray[np.float64] | None = None,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """(rows, points, outputs), with each column in `grid` set to its value at the point.

    With `weights`, the rows are summed into one, and no row's own curve is ever formed.
    """
    points, grid_row = np.array(list(grid.values()), np.float64), np.full(ensemble.n_features, -1, np.int64)
    grid_row[list(grid)] = np.arange(len(grid))
    n_points, predictor = points.shape[1], ensemble.predictor
    at_first = columns.replace({j: np.broadcast_to(values[0], columns.n_rows) for j, values in grid.items()})
    first_scores = ensemble.scores(at_first, n_jobs)

    def trace(span: tuple[int, int]) -> NDArray[np.float64]:
        rows = slice(*span)
        x = np.ascontiguousarray(columns.take(rows).to_matrix().T)
        shares = np.empty(0) if weights is None else np.array(weights[rows], np.float64)
        steps = np.zeros((n_points, ensemble.n_outputs, x.shape[1] if weights is None else 1))
        steps[0] = first_scores[rows].T if weights is None else (first_scores[rows].T @ shares)[:, None]
        stack, matters = np.empty((predictor.most_nodes, 5), np.int64), np.empty(predictor.most_nodes, np.bool_)
        room = np.empty((2, x.shape[1]), np.uint32), stack, matters
        for start in range(0, n_points - 1, POINTS_IN_A_PASS - 1):  # a pass begins at the last point of the one before
            checkpoint()
            part = slice(start, start + POINTS_IN_A_PASS)
            add_curve_steps(*predictor.trees, x, shares, points[:, part].copy(), grid_row, *room, steps[part])
        return steps.cumsum(axis=0, out=steps)

    n_spans = max(2, -(-columns.n_rows // _ROWS_IN_A_SPAN))
    parts = Threads(n_jobs).map(trace, spans(columns.n_rows, n_spans, smallest=64))
    return (np.concatenate(parts, axis=2) if weights is None else np.sum(parts, axis=0)).transpose(2, 0, 1)
