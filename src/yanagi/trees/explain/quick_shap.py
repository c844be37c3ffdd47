"""Path-dependent SHAP values at a bounded cost for each row: exact for the splits that matter most.

A tree is its mean plus one term for each split, so its SHAP values are a sum over the splits. Those with most at stake
form smaller trees, which are explained exactly. Every other split gives its whole term to its own player, as in
Saabas's path contributions. Both ways give a term the same total, so the values still add up to the scores.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.parallel.threads import Threads, checkpoint, spans
from yanagi.trees.cutting import pruned
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.contributions import add_contribution_lines, add_contributions, weigh_splits
from yanagi.trees.explain.lookups import BITS, Integers, Outline
from yanagi.trees.explain.shap import is_worth_tables, path_shap
from yanagi.trees.explain.tabulated import Layout, Tables, outline_of
from yanagi.trees.nodes import LEAF
from yanagi.trees.predict.predictor import Predictor
from yanagi.trees.predict.sweep import MOST_LEAVES

# The splits that are exact, for one output. Each takes about 0.3 nanoseconds a row.
WHOLE_BUDGET = 250_000  # shallow trees are exact throughout up to here, where a row takes as long as in CatBoost
SHALLOW_BUDGET = 12_000
DEEP_BUDGET = 60_000  # path contributions are further from the SHAP values of a forest's deep trees
_WALKED_SPLIT = 12  # the cost of a split that no table can hold, in those that one can
_ROWS_IN_A_SPAN = 8192


@dataclass(frozen=True, eq=False, kw_only=True)
class QuickShap:
    """Which splits are exact follows from the trees alone, so a row's values are the same in any company."""

    ensemble: TreeEnsemble
    shape: Predictor
    """Of trees with the same splits, whose layout serves."""
    outline: Outline
    player_of: Integers
    n_players: int
    budget: float
    whole_budget: float
    """If all the splits cost no more than this, all are exact."""

    @classmethod
    def of(cls, ensemble: TreeEnsemble, player_of: Integers, n_players: int, effort: float = 1.0) -> Self:
        """An `effort` under 1, which a member of a blend has, cuts the larger budgets."""
        is_shallow = ensemble.predictor.most_nodes < 2 * MOST_LEAVES
        budget = SHALLOW_BUDGET if is_shallow else max(DEEP_BUDGET * effort, SHALLOW_BUDGET)
        outline = outline_of(ensemble, player_of)
        return cls(
            ensemble=ensemble,
            shape=ensemble.predictor,
            outline=outline,
            player_of=player_of,
            n_players=n_players,
            budget=budget,
            whole_budget=WHOLE_BUDGET * effort**2 if is_shallow else 0,
        )

    def contrast(self, weights: Floats) -> Self:
        """The same for one output, which is a weighted sum of these."""
        ensemble = self.ensemble
        value = ensemble.nodes.value
        if value.shape[1] == len(weights):
            summed = value @ weights
        else:
            outputs = np.repeat(ensemble.tree_outputs, np.diff(ensemble.tree_starts))
            summed = (value * weights[outputs[:, None] + np.arange(value.shape[1])]).sum(axis=1)
        single = replace(
            ensemble,
            nodes=ensemble.nodes._replace(value=summed[:, None]),
            tree_outputs=np.zeros_like(ensemble.tree_outputs),
            baseline=ensemble.baseline[None] @ weights,
        )
        return replace(self, ensemble=single, whole_budget=0)

    @cached_property
    def _means_and_stakes(self) -> tuple[Floats, Floats]:
        means = np.empty_like(self.ensemble.nodes.value)
        stakes = np.zeros(len(means))
        weigh_splits(self.ensemble.nodes, self.outline, means, reach=np.ones(len(means)), stakes=stakes)
        return means, stakes

    @property
    def means(self) -> Floats:
        """(nodes, width): the mean of the leaves beneath each."""
        return self._means_and_stakes[0]

    @cached_property
    def base(self) -> Floats:
        """The mean scores."""
        ensemble = self.ensemble
        base = ensemble.baseline.copy()
        outputs = ensemble.tree_outputs[:, None] + np.arange(self.means.shape[1])
        np.add.at(base, outputs, self.means[ensemble.tree_starts[:-1]])
        return base

    @cached_property
    def _costs(self) -> Floats:
        """By node, as a share of the budget."""
        nodes = self.ensemble.nodes
        is_walked = np.maximum(self.outline.n_met, self.outline.rank + 1) > BITS
        # A row of many classes takes longer to predict and to write, and so may its reasons.
        unit = nodes.value.shape[1] / (self.budget * self.ensemble.n_outputs**0.5)
        return np.where(is_walked, _WALKED_SPLIT * unit, unit) * (nodes.feature != LEAF)

    @cached_property
    def is_estimate(self) -> bool:
        return bool(self._costs.sum() > max(1, self.whole_budget / self.budget))

    @cached_property
    def is_exact(self) -> NDArray[np.bool_]:
        """By node: the splits with most at stake for their cost, as far as the budget goes."""
        splits = np.flatnonzero(self._costs)
        costs = self._costs[splits]
        # A parent has no less at stake than its children, costs no more and comes first, so it is chosen before them.
        order = np.argsort(-self._means_and_stakes[1][splits] / costs, kind="stable")
        is_exact = np.zeros(len(self._costs), np.bool_)
        is_exact[splits[order[np.cumsum(costs[order]) <= 1]]] = True
        return is_exact

    @cached_property
    def _top(self) -> TreeEnsemble:
        return pruned(self.ensemble, self.is_exact, self.means) if self.is_estimate else self.ensemble

    def values(self, columns: Columns, n_jobs: int | None = None) -> Floats:
        """(rows, players, outputs), which add up to the scores less the `base`."""
        values = path_shap(self._top, columns, self.player_of, self.n_players, n_jobs)[0]
        if not self.is_estimate:
            return values
        roots = self.ensemble.tree_starts[:-1]
        trees = np.flatnonzero(np.logical_or.reduceat((self._costs > 0) & ~self.is_exact, roots))
        if is_worth_tables(self.ensemble, columns) and self.shape.swept:
            values += self._looked_up(self.shape.swept, roots[trees], columns, n_jobs)
        else:
            self._add_by_walking(trees, columns, values, n_jobs)
        return values

    def _looked_up(self, layout: Layout, roots: Integers, columns: Columns, n_jobs: int | None) -> Floats:
        plan = Tables.of_trees(self.ensemble, layout, self.outline, self.player_of, self.n_players, roots)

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
