"""Exact Shapley values of an ensemble's scores.

The players are groups of columns: `player_of` gives each column's. Values are (rows, players, outputs).
"""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import SparseColumns
from yanagi.core.progress import steps
from yanagi.core.types import Floats
from yanagi.jit.simd import aligned_zeros
from yanagi.parallel.threads import Threads, checkpoint, spans
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.path_interactions import Pairs, add_path_interactions, count_pairs
from yanagi.trees.explain.path_shap import BLOCK, SKIPPED, WIDTH, Walk, add_path_shap, mark_live, survey
from yanagi.trees.explain.patterns import MOST_MERGED_NODES, Patterns
from yanagi.trees.explain.row_lists import Path, add_background_shap
from yanagi.trees.explain.vector_shap import add_vector_shap
from yanagi.trees.nodes import LEAF

_ROWS_IN_A_SPAN = 1024
_MOST_MERGED_ROWS = 8192  # the more there are, the more share a pattern, and the less stays in the cache
_FEWEST_TABULATED_ROWS = 2048  # fewer would not repay the filling of the tables
_FEWEST_VISITS = 20_000_000  # of a row to a node: fewer take milliseconds, which is not worth more kernels
_FEWEST_OUTPUTS_AT_ONCE = 3
_FEWEST_NODES_AT_ONCE = 25
_VALUES_IN_A_SPAN = 2**20
_VISITS_IN_A_CALL = 50_000_000  # of a row to a node: short enough for Ctrl-C


@functools.cache
def _rule(n_points: int) -> Floats:
    t, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(1 + t) / 2, weights / 2, 2 / (1 - t)])


def _row_spans(n_rows: int, threads: Threads, longest: int) -> list[tuple[int, int]]:
    return spans(n_rows, threads.count * -(-n_rows // (threads.count * longest)), smallest=8)


def _tree_batches(ensemble: TreeEnsemble, visits_to_a_node: int) -> list[tuple[int, int]]:
    return spans(ensemble.n_trees, 1 + int(ensemble.tree_starts[-1]) * visits_to_a_node // _VISITS_IN_A_CALL)


def path_shap(
    ensemble: TreeEnsemble, columns: Columns, player_of: NDArray[np.int64], n_players: int, n_jobs: int | None = None
) -> tuple[Floats, Floats]:
    """Values and base, where an absent player sends a row both ways in the proportions of the training weight."""
    if is_worth_tables(ensemble, columns):
        values = _tabulated(ensemble, columns, None, player_of, n_players, n_jobs)
        return values, _survey(ensemble, player_of)[0]
    return _walked(ensemble, columns, player_of, n_players, n_jobs)


def is_worth_tables(ensemble: TreeEnsemble, columns: Columns) -> bool:
    """Whether the rows are many enough. A sparse matrix is not read by their kernels."""
    n_visits = columns.n_rows * int(ensemble.tree_starts[-1])
    return (
        columns.n_rows >= _FEWEST_TABULATED_ROWS
        and n_visits >= _FEWEST_VISITS
        and not isinstance(columns, SparseColumns)
    )


def _tabulated(
    ensemble: TreeEnsemble,
    columns: Columns,
    background: Columns | None,
    player_of: NDArray[np.int64],
    n_players: int,
    n_jobs: int | None,
) -> Floats:
    """Values add over leaves, so those that are too deep for a table are walked to."""
    from yanagi.trees.explain.tabulated import Tables, bits_worth_tables

    most_bits = bits_worth_tables(columns.n_rows, background is not None)
    tables = Tables.of_chunks(ensemble, player_of, n_players, most_bits)
    if tables is None:
        values = np.zeros((columns.n_rows, n_players, ensemble.n_outputs))
    else:
        values = tables.shap(columns, background, n_jobs)
    rest = ensemble if tables is None else tables.left_over(most_bits)
    if rest is not None and background is None:
        values += _walked(rest, columns, player_of, n_players, n_jobs)[0]
    elif rest is not None and background is not None:
        values += _listed(rest, columns, background, player_of, n_players, n_jobs)
    return values


def _walked(
    ensemble: TreeEnsemble, columns: Columns, player_of: NDArray[np.int64], n_players: int, n_jobs: int | None
) -> tuple[Floats, Floats]:
    values = np.empty((columns.n_rows, n_players, ensemble.n_outputs))

    def keep(rows: slice, phi: Floats) -> None:
        values[rows] = phi.T

    return values, _walk_paths(ensemble, columns, player_of, n_players, keep, by_pair=False, n_jobs=n_jobs)


def path_interactions(
    ensemble: TreeEnsemble, columns: Columns, player_of: NDArray[np.int64], n_players: int, n_jobs: int | None = None
) -> tuple[Floats, Floats]:
    """As `path_shap`, but (rows, players, players, outputs), and the sum over either axis of players is its values.

    Each of two players has half of what they do together, and the diagonal has what is left of a player's value.
    """
    values = np.empty((columns.n_rows, n_players, n_players, ensemble.n_outputs))
    high, low = np.tril_indices(n_players)
    pair_of = np.empty((n_players, n_players), np.intp)
    pair_of[high, low] = np.arange(len(high))
    pair_of[low, high] = np.arange(len(high))

    def keep(rows: slice, phi: Floats) -> None:
        phi *= np.where(high == low, 1.0, 0.5)[:, None]
        for player, pairs in enumerate(pair_of):
            phi[:, pairs[player]] -= phi[:, np.delete(pairs, player)].sum(axis=1)
        np.take(np.ascontiguousarray(phi.T), pair_of, axis=1, out=values[rows], mode="clip")

    return values, _walk_paths(ensemble, columns, player_of, n_players, keep, by_pair=True, n_jobs=n_jobs)


def _survey(ensemble: TreeEnsemble, player_of: NDArray[np.int64]) -> tuple[Floats, NDArray[np.int64], int]:
    """The mean scores, the most players on a path of each tree, and the levels of the deepest."""
    nodes, _, starts, outputs = ensemble.predictor.trees
    most_nodes = ensemble.predictor.most_nodes
    base = ensemble.baseline.copy()
    on_a_path = np.ones(len(outputs), np.int64)
    n_levels = 1 + survey(
        nodes=nodes,
        tree_starts=starts,
        tree_outputs=outputs,
        player_of=player_of,
        paths=np.empty((most_nodes, 3), np.int64),
        shares=np.empty(most_nodes),
        n_players=on_a_path,
        mean=base,
    )
    return base, on_a_path, n_levels


def _takes_outputs_at_once(ensemble: TreeEnsemble) -> NDArray[np.bool_]:
    """By tree: whether one walk for all outputs is quicker than one for each.

    It is not for a small tree, in which many rows share a pattern, nor where most leaves have only one output.
    """
    nodes = ensemble.nodes
    if nodes.value.shape[1] < _FEWEST_OUTPUTS_AT_ONCE:
        return np.zeros(ensemble.n_trees, np.bool_)
    n_nodes = np.diff(ensemble.tree_starts)
    n_values = np.add.reduceat(
        np.count_nonzero(nodes.value, axis=1) * (nodes.feature == LEAF), ensemble.tree_starts[:-1]
    )
    return (n_nodes >= _FEWEST_NODES_AT_ONCE) & (2 * n_values >= _FEWEST_OUTPUTS_AT_ONCE * n_nodes)


def _walk_paths(
    ensemble: TreeEnsemble,
    columns: Columns,
    player_of: NDArray[np.int64],
    n_players: int,
    keep: Callable[[slice, Floats], None],
    *,
    by_pair: bool,
    n_jobs: int | None,
) -> Floats:
    """Hand `keep` the sums of each span of rows, as (outputs, players or pairs, rows). Returns the base."""
    n_sums = count_pairs(n_players) if by_pair else n_players
    nodes, sets, starts, outputs = ensemble.predictor.trees
    most_nodes = ensemble.predictor.most_nodes
    base, on_a_path, n_levels = _survey(ensemble, player_of)
    n_points, rule_of = np.unique((np.minimum(on_a_path, max(n_players, 1)) + 1) // 2, return_inverse=True)
    most_points = int(n_points.max(initial=1))
    rules = np.zeros((len(n_points), 3, most_points))
    for rule, count in zip(rules, n_points.tolist(), strict=True):
        rule[:, :count] = _rule(count)
    longest = _VALUES_IN_A_SPAN // (ensemble.n_outputs * max(n_sums, 1))
    longest = min(max(longest, BLOCK), _MOST_MERGED_ROWS) if most_nodes <= MOST_MERGED_NODES else BLOCK
    batches = _tree_batches(ensemble, min(longest, columns.n_rows) * most_points)
    live = [np.empty((nodes.value.shape[1], starts[last] - starts[first]), np.bool_) for first, last in batches]
    for (first, _), marks in zip(batches, live, strict=True):
        mark_live(nodes.feature, nodes.left, nodes.value, starts[first], marks)
    at_once = np.zeros(ensemble.n_trees, np.bool_) if by_pair else _takes_outputs_at_once(ensemble)
    threads = Threads(n_jobs)

    def explain(span: tuple[int, int]) -> None:
        x = np.ascontiguousarray(columns.take(slice(*span)).to_matrix().T)
        n_rows = span[1] - span[0]
        padded = -(-n_rows // BLOCK) * BLOCK
        phi = aligned_zeros((ensemble.n_outputs, n_sums, padded + WIDTH), np.float64)
        patterns = Patterns.room(n_rows, padded, most_nodes, int(sets.levels.max(initial=0)))
        shape = (n_levels, most_points * BLOCK) if by_pair else (n_players, padded)
        walk = Walk.start(player_of, n_players, rules, n_points, n_levels, shape)
        add_trees = add_path_shap
        if by_pair:
            pairs = Pairs.start(n_players, most_nodes, n_levels, most_points, padded)
            add_trees = functools.partial(add_path_interactions, pairs=pairs)
        for (first, last), marks in zip(batches, live, strict=True):
            checkpoint()
            own_rules = rule_of[first:last]
            is_at_once = at_once[first:last]
            arguments = {
                "nodes": nodes,
                "sets": sets,
                "tree_starts": starts[first : last + 1],
                "tree_outputs": outputs[first:last],
                "x": x,
                "patterns": patterns,
                "walk": walk,
                "phi": phi,
            }
            if not is_at_once.all():
                add_trees(rule_of=np.where(is_at_once, SKIPPED, own_rules), live=marks, **arguments)
            if is_at_once.any():
                add_vector_shap(rule_of=np.where(is_at_once, own_rules, SKIPPED), live=marks.any(axis=0), **arguments)
            advance(n_rows)
        keep(slice(*span), phi[..., :n_rows])

    with steps("SHAP values", columns.n_rows * len(batches)) as advance:
        threads.map(explain, _row_spans(columns.n_rows, threads, longest))
    return base


def background_shap(
    ensemble: TreeEnsemble,
    columns: Columns,
    background: Columns,
    player_of: NDArray[np.int64],
    n_players: int,
    n_jobs: int | None = None,
) -> tuple[Floats, Floats]:
    """Values and base, where an absent player takes its values from each background row in turn."""
    explain = _tabulated if is_worth_tables(ensemble, columns) else _listed
    values = explain(ensemble, columns, background, player_of, n_players, n_jobs)
    return values, ensemble.scores(background, n_jobs).mean(axis=0)


def _listed(
    ensemble: TreeEnsemble,
    columns: Columns,
    background: Columns,
    player_of: NDArray[np.int64],
    n_players: int,
    n_jobs: int | None,
) -> Floats:
    nodes, sets, starts, outputs = ensemble.predictor.trees
    others = background.to_matrix().T
    values = np.empty((columns.n_rows, n_players, ensemble.n_outputs))
    threads = Threads(n_jobs)

    def explain(span: tuple[int, int]) -> None:
        n_rows = span[1] - span[0]
        x = np.ascontiguousarray(np.hstack([columns.take(slice(*span)).to_matrix().T, others]))
        stack = np.empty((3 * ensemble.predictor.most_nodes + 1, 7), np.int64)  # at most 5 wait at each depth
        members = np.empty((2, x.shape[1]), np.uint32)
        path = Path.start(n_players)
        phi = np.zeros((ensemble.n_outputs, n_players, n_rows))
        for first, last in _tree_batches(ensemble, 10 * x.shape[1]):
            checkpoint()
            add_background_shap(
                nodes=nodes,
                sets=sets,
                tree_starts=starts[first : last + 1],
                tree_outputs=outputs[first:last],
                player_of=player_of,
                x=x,
                members=members,
                stack=stack,
                path=path,
                phi=phi,
            )
        values[slice(*span)] = phi.T
        advance(n_rows)

    with steps("SHAP values", columns.n_rows) as advance:
        threads.map(explain, _row_spans(columns.n_rows, threads, _ROWS_IN_A_SPAN))
    return values
