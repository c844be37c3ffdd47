"""One exact tree: fitted to an outcome, or to the gradients of a round of boosting."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.grower import CartGrower, limits_of
from yanagi.trees.cart.objective import Objective
from yanagi.trees.cart.records import Limits
from yanagi.trees.cart.splits.levels import PENALTY_AMONG_MANY
from yanagi.trees.cart.store import TreeStore
from yanagi.trees.ensemble import TreeEnsemble


class Tree(NamedTuple):
    """A tree, with what a reader wants to know of each node."""

    ensemble: TreeEnsemble
    impurity: Floats
    size: Floats  # the sum of the rows' own weights, without class weights


def grow_tree(table: CodedTable, objective: Objective, limits: Limits, seed: int = 0, ccp_alpha: float = 0) -> Tree:
    """CART on all rows."""
    grower = CartGrower(table, objective.width)
    grower.grow(objective, limits, seed, ccp_alpha=ccp_alpha)
    nodes = grower.nodes
    return Tree(_ensemble_of(grower), nodes["impurity"] / nodes["weight"], nodes["size"].copy())


class ExactBooster:
    """Ranks a table once, then grows each tree of exact greedy boosting on it. For one thread at a time."""

    def __init__(self, columns: Columns, n_levels: NDArray[Any], n_jobs: int | None = None) -> None:
        self._grower = CartGrower(CodedTable.of_columns(columns, n_levels, n_jobs=n_jobs), width=1)
        self._all_rows = np.arange(columns.n_rows, dtype=np.uint32)

    def grow(
        self,
        gradients: NDArray[Any],
        hessians: NDArray[Any] | float,
        weights: Floats | None = None,
        *,
        l2_regularization: float = 0,
        leaf_penalty: float = 0,
        min_child_weight: float = 0,
        min_samples_leaf: float = 0,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        max_features: int | None = None,
        rows: NDArray[Any] | None = None,
        seed: int = 0,
    ) -> tuple[TreeEnsemble, NDArray[np.int32]]:
        """A tree with values `-G / (H + λ)`, not yet shrunk, and the leaf of every row of the table.

        Gradients and hessians come unweighted. `rows` is a mask or the indices of the rows to grow on, and
        `max_features` is the number of columns drawn at each node. Gains are given before γ is taken off.
        """
        grower = self._grower
        n_columns = grower.table.n_columns
        limits = limits_of(
            max_features or n_columns,
            max_depth=max_depth,
            max_leaf_nodes=max_leaf_nodes,
            min_samples_leaf=min_samples_leaf,
            min_child_weight=min_child_weight,
            min_gain=leaf_penalty,
            shuffles=(max_features or n_columns) < n_columns,
            level_penalty=PENALTY_AMONG_MANY,
        )
        objective = Objective.of_gradients(gradients, hessians, weights, l2_regularization)
        grower.grow(objective, limits, seed, slice(None) if rows is None else rows)
        grower.route(self._all_rows)
        return _ensemble_of(grower), grower.leaves.copy()


def _ensemble_of(grower: CartGrower) -> TreeEnsemble:
    store = TreeStore(grower.table, 1, grower.state.values.shape[1])
    store.reserve(grower.state)()
    return store.ensemble()
