"""Exact decision trees."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.types import ClassWeightLike, ColumnLike, Label, SeedLike, TableLike
from yanagi.data.fitting.training import Training
from yanagi.data.frames.table import Table, take_rows
from yanagi.models.base import Classifier, Regressor
from yanagi.models.estimator import clone
from yanagi.models.help_text import MODELS
from yanagi.models.tree.cart_model import CartModel
from yanagi.models.tree.family import TreeFamily
from yanagi.models.tree.help_text import TREES
from yanagi.models.tree.view import TreeView
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.pruning import pruning_path
from yanagi.trees.cart.single import grow_tree
from yanagi.trees.nodes import LEAF

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from yanagi.plots.chart import Plot


class _Tree(CartModel):
    Family = TreeFamily

    def _fit(self, training: Training) -> None:
        objective = self._objective(training)
        limits = self._limits(training, objective)
        seed = seed_from(self.random_state)
        table: CodedTable | None = self._sparse_table(training, max_bins=None)
        if table is None:
            table = CodedTable.of_columns(training.features, training.n_levels, n_jobs=self.n_jobs)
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
        """Measure the tree's depth.

        Returns
        -------
        int
            The most splits on the way to a leaf.
        """
        return int(self._view().depths.max())

    def get_n_leaves(self) -> int:
        """Count the tree's leaves.

        Returns
        -------
        int
            The number of leaves.
        """
        self.check_fitted()
        return int((self.ensemble_.nodes.feature == LEAF).sum())

    @documented(MODELS)
    def apply(self, X: TableLike) -> NDArray[np.int32]:
        """Find the leaf that each row reaches.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows,)
            Each row's leaf, as its `node` in `tidy()`.
        """
        return super().apply(X)[:, 0]

    @documented(MODELS)
    def decision_path(self, X: TableLike) -> "csr_array":
        """Find the nodes that each row passes through.

        Parameters
        ----------
        $new_X

        Returns
        -------
        scipy.sparse.csr_array of shape (rows, nodes)
            It marks each row's nodes.
        """
        return self._view().paths(self.apply(X))

    @documented(MODELS)
    def trace(self, data: TableLike, row: int = 0) -> pl.DataFrame:
        """Follow one row from the root to its leaf.

        Parameters
        ----------
        $new_data
        row : int, default=0
            The row's position in `data`.

        Returns
        -------
        polars.DataFrame
            The rows of `tidy()` that it passes through.
        """
        check_number("row", row, at_least=0, below=Table.of(data).n_rows, whole=True)
        return self._view().table(self.decision_path(take_rows(data, np.array([row]))).indices)

    def tidy(self) -> pl.DataFrame:
        """List the tree's nodes.

        Returns
        -------
        polars.DataFrame
            A row for each `node`, with the `condition` that leads to it, its own split, and its `rows`, `impurity`,
            `gain` and `value`.
        """
        return self._view().table()

    def glance(self) -> pl.DataFrame:
        """Summarise the whole tree.

        Returns
        -------
        polars.DataFrame
            One row, which includes its `depth` and `n_leaves`.
        """
        return super().glance().with_columns(depth=self.get_depth(), n_leaves=self.get_n_leaves())

    @documented(TREES)
    def rules(self, max_depth: int | None = None) -> str:
        """Write the tree as indented text.

        Parameters
        ----------
        $shown_depth

        Returns
        -------
        str
            The rules. Thresholds are exact, so following them by hand gives what `predict` does.
        """
        return self._view().rules(max_depth)

    @documented(TREES)
    def to_dot(self, max_depth: int | None = None) -> str:
        """Write the tree in Graphviz's language.

        Parameters
        ----------
        $shown_depth

        Returns
        -------
        str
            The text of a DOT file.
        """
        return self._view().dot(max_depth)

    @documented()
    def plot(self, max_depth: int | None = 3, *, impurity: bool = True) -> "Plot":
        """Draw the top of the tree, with the split, impurity, rows and value in each node.

        Parameters
        ----------
        max_depth : int or None, default=3
            The most splits to follow from the root, or None for all. A drawing holds up to 128 leaves.
        impurity : bool, default=True
            Whether the nodes show their impurity.

        Returns
        -------
        $plot
        """
        from yanagi.plots.tree import tree_diagram

        boxes = self._view().boxes(max_depth, exact=False)
        return tree_diagram(boxes if impurity else boxes.drop("impurity"), f"Decision tree for {self.outcome_.label}")

    @documented(MODELS)
    def cost_complexity_pruning_path(
        self, X: TableLike, y: ColumnLike | None = None, sample_weight: ColumnLike | None = None
    ) -> Any:
        """Grow a tree with these settings, and list the values of `ccp_alpha` at which it shrinks.

        Parameters
        ----------
        $X
        $y
        $sample_weight

        Returns
        -------
        sklearn.utils.Bunch
            It has the `ccp_alphas`, and at each of them the tree's `impurities` and `n_leaves`.
        """
        from sklearn.utils import Bunch

        tree = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        nodes = tree.ensemble_.nodes
        leaves = nodes.feature == LEAF
        impurity = np.average(tree.node_impurity_[leaves], weights=nodes.weight[leaves])
        alphas, added, lost = pruning_path(nodes)
        return Bunch(ccp_alphas=alphas, impurities=impurity + added, n_leaves=leaves.sum() - lost)


@documented(MODELS, TREES)
class TreeRegressor(Regressor, _Tree):
    """An exact CART tree for a number. Text, dates and missing values need no encoding.

    Parameters
    ----------
    $formula
    $regression_criterion
    $size_limits
    $max_features, optional
    $pruning
    $random_state
    $n_jobs

    Attributes
    ----------
    $feature_importances_
    $fitted

    Examples
    --------
    $diamonds
    >>> tree = yg.TreeRegressor(formula="log(price) ~ carat + clarity", max_depth=2).fit(diamonds)
    >>> tree.get_n_leaves()
    4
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
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())


@documented(MODELS, TREES)
class TreeClassifier(Classifier, _Tree):
    """An exact CART tree for classes. Text, dates and missing values need no encoding.

    Parameters
    ----------
    $formula
    $classification_criterion
    $size_limits
    $max_features, optional
    $pruning
    $class_weight
    $smoothing
    $positive
    $threshold
    $random_state
    $n_jobs

    Attributes
    ----------
    $classes_
    $feature_importances_
    $fitted

    Examples
    --------
    $diamonds
    >>> tree = yg.TreeClassifier(formula="cut ~ depth + table", max_depth=3).fit(diamonds)
    >>> tree.predict({"depth": [61.5], "table": [55.0]}).tolist()
    ['Ideal']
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
        class_weight: ClassWeightLike | None = None,
        smoothing: float = 0.0,
        positive: Label | None = None,
        threshold: float | None = None,
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())
