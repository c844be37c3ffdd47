"""Path-dependent SHAP values at a bounded cost for each row: exact for the splits that matter most.

A tree is its mean plus one term for each split, so its SHAP values are a sum over the splits. Those with most at stake
form smaller trees, which are explained exactly. Every other split gives its whole term to its own player, as in Saabas's
path contributions. Both ways give a term the same total, so the values still add up to the scores.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.parallel.threads import Threads, checkpoint, spans
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.contributions import add_contribution_lines, add_contributions, weigh_splits
from yanagi.trees.explain.lookups import BITS, Integers, Outline
from yanagi.trees.explain.pruning import pruned
from yanagi.trees.explain.shap import is_worth_tables, path_shap
from yanagi.trees.explain.tabulated import Tables, outline_of
from yanagi.trees.nodes import LEAF
from yanagi.trees.predict.sweep_layout import MOST_LEAVES

MOST_EXACT_SPLITS = 12_000
"""For one output, they take about 5 microseconds a row."""
_DEEP_SPLIT = 30  # the cost of a split that no table can hold, in those that one can
_ROWS_IN_A_SPAN = 8192


@dataclass(frozen=True, eq=False, kw_only=True)
class QuickShap:
    """Which splits are exact follows from the trees alone, so a row's values are the same in any company."""

    ensemble: TreeEnsemble
    top: TreeEnsemble
    """The exact part."""
    outline: Outline
    player_of: Integers
    n_players: int
    means: Floats
    is_exact: NDArray[np.bool_]

    @classmethod
    def of(cls, ensemble: TreeEnsemble, player_of: Integers, n_players: int) -> Self:
        nodes = ensemble.nodes
        outline = outline_of(ensemble, player_of)
        means = np.empty_like(nodes.value)
        stakes = np.zeros(len(means))
        weigh_splits(nodes, outline, means, reach=np.ones(len(means)), stakes=stakes)
        is_exact = _exact_splits(ensemble, outline, stakes)
        is_whole = np.array_equal(is_exact, nodes.feature != LEAF)
        return cls(
            ensemble=ensemble,
            top=ensemble if is_whole else pruned(ensemble, is_exact, means),
            outline=outline,
            player_of=player_of,
            n_players=n_players,
            means=means,
            is_exact=is_exact,
        )

    @property
    def is_estimate(self) -> bool:
        return self.top is not self.ensemble

    def __call__(self, columns: Columns, n_jobs: int | None = None) -> tuple[Floats, Floats]:
        """Values and base, as `path_shap` gives them."""
        values, base = path_shap(self.top, columns, self.player_of, self.n_players, n_jobs)
        if not self.is_estimate:
            return values, base
        ensemble = self.ensemble
        roots = ensemble.tree_starts[:-1]
        base = ensemble.baseline.copy()
        np.add.at(base, ensemble.tree_outputs[:, None] + np.arange(self.means.shape[1]), self.means[roots])
        is_estimated = (ensemble.nodes.feature != LEAF) & ~self.is_exact
        trees = np.flatnonzero(np.logical_or.reduceat(is_estimated, roots))
        if is_worth_tables(ensemble, columns) and ensemble.predictor.swept:
            values += self._looked_up(roots[trees], columns, n_jobs)
        else:
            self._add_by_walking(trees, columns, values, n_jobs)
        return values, base

    def _looked_up(self, roots: Integers, columns: Columns, n_jobs: int | None) -> Floats:
        plan = Tables.of_trees(self.ensemble, self.outline, self.player_of, self.n_players, roots)

        def fill(first: int, last: int, tables: Floats) -> None:
            slot_of = np.empty(self.n_players + 1, np.int64)
            add_contribution_lines(self.outline, plan.groups, first, last, self.means, self.is_exact, slot_of, tables)

        return plan.looked_up(columns, fill, n_jobs)

    def _add_by_walking(self, trees: Integers, columns: Columns, values: Floats, n_jobs: int | None) -> None:
        nodes, sets, starts, outputs = self.ensemble.predictor.trees
        threads = Threads(n_jobs)

        def add(span: tuple[int, int]) -> None:
            rows = slice(*span)
            x = np.ascontiguousarray(columns.take(rows).to_matrix())
            for root, output in zip(starts[trees].tolist(), outputs[trees].tolist(), strict=True):
                checkpoint()
                add_contributions(nodes, sets, root, output, self.player_of, self.means, self.is_exact, x, values[rows])

        threads.map(add, spans(columns.n_rows, threads.count * (1 + columns.n_rows // _ROWS_IN_A_SPAN), smallest=64))


def _exact_splits(ensemble: TreeEnsemble, outline: Outline, stakes: Floats) -> NDArray[np.bool_]:
    """All splits if they are affordable, or else those with most at stake among those that tables can hold."""
    is_split = ensemble.nodes.feature != LEAF
    width = ensemble.nodes.value.shape[1]
    # A row of many classes takes longer to predict and to write, and so may its reasons.
    budget = int(MOST_EXACT_SPLITS * ensemble.n_outputs**0.5 / width)
    is_deep = is_split & (np.maximum(outline.n_met, outline.rank + 1) > BITS)
    n_deep = is_deep.sum()
    if is_split.sum() + (_DEEP_SPLIT - 1) * n_deep <= budget:
        return is_split
    # A parent has no less at stake than its children, and comes before them, so no split is chosen without it.
    splits = np.flatnonzero(is_split & ~is_deep)
    splits = splits[np.argsort(-stakes[splits], kind="stable")]
    is_exact = np.zeros(len(is_split), np.bool_)
    is_exact[splits[:budget]] = True
    return is_exact
