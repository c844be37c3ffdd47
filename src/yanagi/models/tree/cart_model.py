"""The settings that trees and forests share."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

from yanagi.arrays.sparse import SparseColumns
from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import ClassWeightLike, SeedLike
from yanagi.data.fitting.training import Training
from yanagi.models.class_weights import class_weights_of
from yanagi.models.tree.ensemble_model import EnsembleModel
from yanagi.models.tree.settings import columns_to_try
from yanagi.trees.cart.grower import limits_of
from yanagi.trees.cart.objective import CLASSIFICATION_CRITERIA, REGRESSION_CRITERIA, Objective
from yanagi.trees.cart.records import Limits
from yanagi.trees.cart.sparse_coding import SparseCodedTable


def count_or_share(name: str, value: Any, total: float, at_least: int = 1) -> float:
    """A setting that is a whole number, or a share of `total` when it is a float."""
    try:
        if isinstance(value, Integral):
            check_number(name, value, at_least=at_least, whole=True)
            return int(value)
        check_number(name, value, above=0, at_most=1)
    except YanagiError:
        raise YanagiError(
            f"{name} must be a whole number, at least {at_least}, or a share above 0 and up to 1.0; got {value!r}.",
            setting=name,
        ) from None
    return float(value) * total


class CartModel(EnsembleModel):
    """A model of deep trees."""

    criterion: str | Callable[..., float]
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_features: float | str | None
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    random_state: SeedLike
    class_weight: ClassWeightLike | None = None
    smoothing: float = 0

    def _objective(self, training: Training) -> Objective:
        if not callable(self.criterion):
            names = self.outcome_.task.served_by(regressor=REGRESSION_CRITERIA, classifier=CLASSIFICATION_CRITERIA)
            check_choice("criterion, unless it is a function,", self.criterion, names)
        by_class = None
        if self.class_weight is not None:
            by_class = class_weights_of(self.class_weight, self.outcome_, training)
        check_number("smoothing", self.smoothing, at_least=0)
        return Objective.of_outcome(
            training.outcome,
            self.criterion,
            weights=training.weights,
            n_classes=training.n_classes,
            class_weights=by_class,
            smoothing=self.smoothing,
        )

    def _sparse_table(self, training: Training | None, max_bins: int | None) -> SparseCodedTable | None:
        """None unless the rows are sparse and can stay so."""
        if training is None or not isinstance(training.features, SparseColumns):
            return None
        if self._dense_setting:
            training.features.check_can_fill(f"{type(self).__name__} with {self._dense_setting}")
            return None
        return SparseCodedTable(
            training.features, training.weights, max_bins, fine_tails=not training.n_classes, n_jobs=self.n_jobs
        )

    @property
    def _dense_setting(self) -> str | None:
        """A setting that needs a sparse matrix's zeros filled in."""
        if callable(self.criterion):
            return "a function as its criterion"
        return "criterion='absolute_error'" if self.criterion == "absolute_error" else None

    def _limits(self, training: Training, objective: Objective, share_drawn: float = 1) -> Limits:
        """Checks the settings that limit a tree. `share_drawn` is the draws for a tree over the number of rows."""
        check_number("max_depth", self.max_depth, at_least=1, whole=True, also=(None,))
        check_number("max_leaf_nodes", self.max_leaf_nodes, at_least=2, whole=True, also=(None,))
        check_number("min_weight_fraction_leaf", self.min_weight_fraction_leaf, at_least=0, at_most=0.5)
        check_number("min_impurity_decrease", self.min_impurity_decrease, at_least=0)
        check_number("ccp_alpha", self.ccp_alpha, at_least=0)
        size = objective.weights["size"].sum()
        total_weight = objective.weights["sum_hessians"].sum() * share_drawn
        to_split = count_or_share("min_samples_split", self.min_samples_split, size, at_least=2)
        in_leaf = count_or_share("min_samples_leaf", self.min_samples_leaf, size)
        n_columns = len(training.n_levels)
        n_drawn = columns_to_try(self.max_features, n_columns)
        return limits_of(
            n_drawn,
            max_depth=self.max_depth,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_split=to_split if to_split > 2 else 0,  # the defaults let even a light row be a leaf
            min_samples_leaf=in_leaf if in_leaf > 1 else 0,
            min_child_weight=self.min_weight_fraction_leaf * total_weight,
            min_gain=self.min_impurity_decrease * total_weight * (1 - 1e-9) or -math.inf,
            shuffles=n_drawn < n_columns,
        )
