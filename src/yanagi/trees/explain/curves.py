"""Every row's scores along a grid of values for some columns, without predicting each point afresh."""

import itertools
from collections.abc import Callable, Iterable

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.parallel.threads import Threads, checkpoint, spans
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.row_lists import add_curve_steps
from yanagi.trees.predict.sweep_layout import Encoder

_ROWS_IN_A_SPAN = 1024  # their curves stay in the cache; a sum can take four times as many
_TREE_SPANS = 4
_CODES_KEPT = 2**23


def curves(
    ensemble: TreeEnsemble,
    columns: Columns,
    grid: dict[int, Floats],
    weights: Floats | None = None,
    n_jobs: int | None = None,
) -> Floats:
    """(rows, points, outputs), with each column in `grid` set to its value at the point, in one pass a tree.

    With `weights`, the rows are summed into one, and no row's own curve is ever formed.
    """
    nodes, sets, starts, outputs = ensemble.predictor.trees
    points = np.array(list(grid.values()), np.float64)
    varies = np.isin(np.arange(ensemble.n_features), list(grid))
    n_points = points.shape[1]
    most_nodes = ensemble.predictor.most_nodes

    def trace(job: tuple[tuple[int, int], tuple[int, int]]) -> Floats:
        (start, stop), (first, last) = job
        x = np.empty((ensemble.n_features, n_points + stop - start))
        x[list(grid), :n_points] = points
        x[:, n_points:] = columns.take(slice(start, stop)).to_matrix().T
        shares = np.empty(0) if weights is None else np.array(weights[start:stop], np.float64)
        steps = np.zeros((n_points, ensemble.n_outputs, stop - start if weights is None else 1))
        add_curve_steps(
            nodes=nodes,
            sets=sets,
            tree_starts=starts[first : last + 1],
            tree_outputs=outputs[first:last],
            varies=varies,
            x=x,
            weights=shares,
            members=np.empty((2, x.shape[1] + n_points), np.uint32),
            stack=np.empty((most_nodes + 1, 5), np.int64),
            matters=np.empty(most_nodes, np.bool_),
            present=np.zeros(n_points + 2, np.bool_),
            steps=steps,
        )
        return steps

    # The jobs follow from the sizes alone, so that no sum depends on the number of threads.
    row_spans = spans(columns.n_rows, -(-columns.n_rows // (_ROWS_IN_A_SPAN * (1 if weights is None else 4))))
    tree_spans = spans(ensemble.n_trees, _TREE_SPANS if len(row_spans) == 1 or weights is not None else 1)
    parts = Threads(n_jobs).map(trace, itertools.product(row_spans, tree_spans))
    at_first = columns.replace({j: np.broadcast_to(values[0], columns.n_rows) for j, values in grid.items()})
    first_scores = ensemble.scores(at_first, n_jobs).T
    steps = np.concatenate(parts, axis=2) if weights is None and len(row_spans) > 1 else np.sum(parts, axis=0)
    steps[0] = first_scores if weights is None else (first_scores * weights).sum(axis=1, keepdims=True)
    return steps.cumsum(axis=0, out=steps).transpose(2, 0, 1)


def swept_curves(
    ensemble: TreeEnsemble,
    columns: Columns,
    changes_of: Callable[[Columns], Iterable[dict[int, Floats]]],
    n_points: int,
    n_jobs: int | None = None,
) -> Floats:
    """(rows, points, outputs) of shallow trees, where a point may give each row its own values.

    `changes_of` takes some of the rows, and gives for each point the columns that differ: the same ones every time.
    """
    predictor = ensemble.predictor
    assert predictor.swept
    lanes = predictor.swept[0]
    scores = np.empty((n_points, columns.n_rows, ensemble.n_outputs))

    def fill(span: tuple[int, int]) -> None:
        encoder = Encoder(lanes, span[1] - span[0], _CODES_KEPT)
        sweeper = predictor.sweeper()
        for start in range(*span, encoder.n_rows):
            rows = slice(start, min(start + encoder.n_rows, span[1]))
            own = columns.take(rows)
            for point, changes in enumerate(changes_of(own)):
                checkpoint()
                changed = own.replace(changes)
                codes = encoder.encode(predictor.layout_of(changed), 0, own.n_rows, list(changes) if point else None)
                sweeper.fill(codes, scores[point, rows])

    threads = Threads(n_jobs)
    threads.map(fill, spans(columns.n_rows, threads.count, _ROWS_IN_A_SPAN))
    return scores.transpose(1, 0, 2)
