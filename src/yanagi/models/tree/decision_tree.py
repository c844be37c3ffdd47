"""Exact decision trees."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_number
from yanagi.data.frames import Table, take_rows
from yanagi.data.training import Training
from yanagi.models.base import Classifier, Regressor
from yanagi.models.estimator import clone
from yanagi.models.tree.cart_model import CartModel
from yanagi.models.tree.view import TreeView
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.pruning import pruning_path
from yanagi.trees.cart.single import grow_tree
from yanagi.trees.nodes import LEAF

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from yanagi.plots.chart import Plot


class _Tree(CartModel):
    def _fit(self, training: Training) -> None:
        objective = self._objective(training)
        limits = self._limits(training, objective)
        seed = seed_from(self.random_state)
        table = CodedTable(training.features, training.n_levels, n_jobs=self.n_jobs)
        self.ensemble_, self.node_impurity_, self.node_size_ = grow_tree(table, objective, limits, seed, self.ccp_alpha)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"impurity": self.node_impurity_, "size": self.node_size_}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        storage.require(self.ensemble_.n_trees == 1, "it does not hold one tree")
        n_nodes = len(self.ensemble_.nodes.feature)
        self.node_impurity_ = storage.checked_array(state["impurity"], np.float64, n_nodes, finite=True)
        self.node_size_ = storage.checked_array(state["size"], np.float64, n_nodes, finite=True)

    def _view(self) -> TreeView:
        self.check_fitted()
        return TreeView(
            ensemble=self.ensemble_,
            features=self.factors_.features,
            outcome=self.outcome_,
            predictions=self.from_scores(self.ensemble_.nodes.value),
            sizes=self.node_size_,
            impurities=self.node_impurity_,
            criterion=self.criterion.replace("_", " ") if isinstance(self.criterion, str) else "impurity",
        )

    def get_depth(self) -> int:
        """The most splits on the way to a leaf."""
        return int(self._view().depths.max())

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        self.check_fitted()
        return int((self.ensemble_.nodes.feature == LEAF).sum())

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf that each row reaches, as its `node` in `tidy()`."""
        return super().apply(X)[:, 0]

    def decision_path(self, X: Any) -> "csr_array":
        """A sparse (rows, nodes) matrix that marks the nodes that each row passes through."""
        return self._view().paths(self.apply(X))

    def trace(self, data: Any, row: int = 0) -> pl.DataFrame:
        """The rows of `tidy()` that one row of the table passes through, from the root to its leaf."""
        check_number("row", row, at_least=0, below=Table.of(data).n_rows, whole=True)
        return self._view().table(self.decision_path(take_rows(data, np.array([row]))).indices)

    def tidy(self) -> pl.DataFrame:
        """A row for each node: the `condition` that leads to it, its own split, and its rows, impurity and value."""
        return self._view().table()

    def glance(self) -> pl.DataFrame:
        """One row about the whole tree."""
        return super().glance().with_columns(depth=self.get_depth(), n_leaves=self.get_n_leaves())

    def rules(self, max_depth: int | None = None) -> str:
        """The tree as indented text. Thresholds are exact, so following it by hand gives what `predict` does."""
        return self._view().rules(max_depth)

    def to_dot(self, max_depth: int | None = None) -> str:
        """The tree in Graphviz's language."""
        return self._view().dot(max_depth)

    def plot(self, max_depth: int | None = 3, *, impurity: bool = True) -> "Plot":
        """A drawing of the top of the tree, with the split, impurity, rows and value in each node."""
        from yanagi.plots.tree import tree_diagram

        boxes = self._view().boxes(max_depth, exact=False)
        return tree_diagram(boxes if impurity else boxes.drop("impurity"), f"Decision tree for {self.outcome_.label}")

    def cost_complexity_pruning_path(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """The `ccp_alphas` at which a tree with these settings shrinks, with its `impurities` and `n_leaves` then."""
        from sklearn.utils import Bunch

        tree = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        nodes = tree.ensemble_.nodes
        leaves = nodes.feature == LEAF
        impurity = np.average(tree.node_impurity_[leaves], weights=nodes.weight[leaves])
        alphas, added, lost = pruning_path(nodes)
        return Bunch(ccp_alphas=alphas, impurities=impurity + added, n_leaves=leaves.sum() - lost)


class TreeRegressor(Regressor, _Tree):
    """An exact CART tree for a number. Gaps and categories need no encoding.

    `criterion` is `"squared_error"`, `"absolute_error"` (median leaves), or a function that gives the impurity of
    an array of outcomes. `min_samples_split` and `min_samples_leaf` count weight, or are a share of it if floats.
    `max_features` columns are drawn at each node. `ccp_alpha` is the price of a leaf in pruning.
    """

    def __init__(
        self,
        *,
        formula: str | None = None,
        criterion: str | Callable[..., float] = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())


class TreeClassifier(Classifier, _Tree):
    """An exact CART tree for classes. It takes the settings of `TreeRegressor`.

    `criterion` is `"gini"`, `"entropy"` (in bits), or a function that gives the impurity of an array of class
    numbers. `class_weight` is `"balanced"` or a dict from class to weight. `smoothing` adds that many rows, in the
    shares of the whole table, to each leaf, so that no probability is exactly 0.
    """

    def __init__(
        self,
        *,
        formula: str | None = None,
        criterion: str | Callable[..., float] = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        class_weight: Any = None,
        smoothing: float = 0.0,
        positive: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())
