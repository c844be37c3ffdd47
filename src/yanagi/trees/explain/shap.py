"""Exact Shapley values of an ensemble's scores.

The players are groups of columns: `player_of` gives each column's. Values are (rows, players, outputs).
"""

import functools

import numpy as np
from numpy.typing import NDArray

from yanagi.native.columns import Columns
from yanagi.native.threads import Threads, checkpoint, spans
from yanagi.progress import steps
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.path_shap import BLOCK, Walk, add_path_shap, survey
from yanagi.trees.explain.row_lists import add_background_shap
from yanagi.trees.predict.sweep_layout import aligned_zeros

Floats = NDArray[np.float64]

_ROWS_IN_A_SPAN = 1024
_VISITS_IN_A_CALL = 50_000_000  # of a row to a node: short enough for Ctrl-C


@functools.cache
def _rule(n_points: int) -> Floats:
    t, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(1 + t) / 2, weights / 2, 2 / (1 - t)])


def _row_spans(n_rows: int, threads: Threads) -> list[tuple[int, int]]:
    return spans(n_rows, threads.count * (1 + n_rows // (threads.count * _ROWS_IN_A_SPAN)), smallest=16)


def _tree_batches(ensemble: TreeEnsemble, visits_to_a_node: int) -> list[tuple[int, int]]:
    return spans(ensemble.n_trees, 1 + int(ensemble.tree_starts[-1]) * visits_to_a_node // _VISITS_IN_A_CALL)


def path_shap(
    ensemble: TreeEnsemble, columns: Columns, player_of: NDArray[np.int64], n_players: int, n_jobs: int | None = None
) -> tuple[Floats, Floats]:
    """Values and base, where an absent player sends a row both ways in the proportions of the training weight."""
    nodes, sets, starts, outputs = ensemble.predictor.trees
    most_nodes, base, on_a_path = (
        ensemble.predictor.most_nodes,
        ensemble.baseline.copy(),
        np.ones(len(outputs), np.int64),
    )
    room = np.empty((most_nodes, 3), np.int64), np.empty(most_nodes)
    n_levels = 1 + survey(nodes, starts, outputs, player_of, *room, on_a_path, base)
    n_points, rule_of = np.unique((np.minimum(on_a_path, max(n_players, 1)) + 1) // 2, return_inverse=True)
    most_points = int(n_points.max(initial=1))
    rules = np.zeros((len(n_points), 3, most_points))
    for rule, count in zip(rules, n_points.tolist(), strict=True):
        rule[:, :count] = _rule(count)
    values, threads = np.empty((columns.n_rows, n_players, ensemble.n_outputs)), Threads(n_jobs)

    def explain(span: tuple[int, int]) -> None:
        n_rows = span[1] - span[0]
        n_blocks = -(-n_rows // BLOCK)
        x = aligned_zeros((n_blocks, ensemble.n_features, BLOCK), np.float64)
        rows = columns.take(slice(*span)).to_matrix()
        for block, start in zip(x, range(0, n_rows, BLOCK), strict=True):
            block[:, : n_rows - start] = rows[start : start + BLOCK].T
        phi = aligned_zeros((n_blocks, ensemble.n_outputs, n_players, BLOCK), np.float64)
        walk = _start_walk(n_levels, most_points, n_players, most_nodes)
        for first, last in _tree_batches(ensemble, n_rows * most_points):
            checkpoint()
            trees = nodes, sets, starts[first : last + 1], outputs[first:last], player_of
            add_path_shap(*trees, rules, rule_of[first:last], n_points, x, n_rows, walk, phi)
        values[slice(*span)] = phi.transpose(0, 3, 2, 1).reshape(n_blocks * BLOCK, *values.shape[1:])[:n_rows]
        advance(n_rows)

    with steps("SHAP values", columns.n_rows) as advance:
        threads.map(explain, _row_spans(columns.n_rows, threads))
    return values, base


def _start_walk(n_levels: int, n_points: int, n_players: int, n_nodes: int) -> Walk:
    node, turns, earlier = np.zeros((3, n_levels), np.int64)
    follows, right = aligned_zeros((2, n_levels, BLOCK), np.float64)
    product, below = aligned_zeros((2, n_levels, n_points, BLOCK), np.float64)
    follows[0] = product[0] = 1
    rest = np.zeros(n_players, np.int64), np.empty((n_points, 5)), np.empty(n_nodes, np.bool_)
    return Walk(node, turns, earlier, np.ones(n_levels), follows, right, product, below, *rest)


def background_shap(
    ensemble: TreeEnsemble,
    columns: Columns,
    background: Columns,
    player_of: NDArray[np.int64],
    n_players: int,
    n_jobs: int | None = None,
) -> tuple[Floats, Floats]:
    """Values and base, where an absent player takes its values from each background row in turn."""
    nodes, sets, starts, outputs = ensemble.predictor.trees
    base, others = ensemble.scores(background, n_jobs).mean(axis=0), background.to_matrix().T
    values, threads = np.empty((columns.n_rows, n_players, ensemble.n_outputs)), Threads(n_jobs)

    def explain(span: tuple[int, int]) -> None:
        n_rows = span[1] - span[0]
        x = np.ascontiguousarray(np.hstack([columns.take(slice(*span)).to_matrix().T, others]))
        stack = np.empty((3 * ensemble.predictor.most_nodes, 7), np.int64)  # at most 5 wait at each depth
        room = np.empty((2, x.shape[1]), np.uint32), stack, np.empty(n_players, np.int64)
        phi = np.zeros((ensemble.n_outputs, n_players, n_rows))
        for first, last in _tree_batches(ensemble, 10 * x.shape[1]):
            checkpoint()
            add_background_shap(
                nodes, sets, starts[first : last + 1], outputs[first:last], player_of, x, n_rows, *room, phi
            )
        values[slice(*span)] = phi.T
        advance(n_rows)

    with steps("SHAP values", columns.n_rows) as advance:
        threads.map(explain, _row_spans(columns.n_rows, threads))
    return values, base
