"""What a tree is fitted to: the rows' targets and weights, and the criterion that judges a split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.trees.cart.criteria.absolute import AbsoluteError
from yanagi.trees.cart.criteria.classes import ClassImpurity, information_table, room_for_classes
from yanagi.trees.cart.criteria.custom import ImpurityCaller
from yanagi.trees.cart.criteria.moments import SQUARED_ERROR, TWO_CLASS_GINI, Moments
from yanagi.trees.cart.growth import Criterion
from yanagi.trees.cart.records import WEIGHTS, Samples, SortedRows
from yanagi.trees.levels import MOST_REPEATS

REGRESSION_CRITERIA = ("squared_error", "absolute_error")
CLASSIFICATION_CRITERIA = ("gini", "entropy", "log_loss")


@dataclass(frozen=True, eq=False, kw_only=True)
class Objective:
    """`n_classes` is 0 for a numeric outcome. Of two classes, a tree holds only the second's probability."""

    samples: Samples
    criterion: str | Callable[..., float] | Moments
    n_classes: int = 0
    smoothing: float = 0  # the weight of the root's value in every node's

    @staticmethod
    def of_outcome(
        outcome: NDArray[Any],
        criterion: str | Callable[..., float],
        weights: Floats | None = None,
        n_classes: int = 0,
        class_weights: Floats | None = None,
        smoothing: float = 0,
    ) -> "Objective":
        """Numbers or class codes. `weights` count toward the size limits, and `class_weights` do not."""
        size = 1.0 if weights is None else weights
        hessians = size if class_weights is None else size * class_weights[outcome]
        return Objective(
            samples=_samples(outcome, hessians, hessians, size),
            criterion=criterion,
            n_classes=n_classes,
            smoothing=smoothing,
        )

    @staticmethod
    def of_gradients(
        gradients: NDArray[Any], hessians: NDArray[Any] | float, weights: Floats | None, l2: float
    ) -> "Objective":
        """The second-order objective of boosting. Gradients and hessians come unweighted."""
        size = 1.0 if weights is None else weights
        return Objective(
            samples=_samples(-gradients, size, size * hessians, size),
            criterion=Moments(unit=0.5, l2=float(l2), is_mean=False),
        )

    @property
    def n_rows(self) -> int:
        return len(self.samples.targets)

    @property
    def weights(self) -> NDArray[Any]:
        """WEIGHTS for each row."""
        return np.broadcast_to(self.samples.weights, self.n_rows)

    @cached_property
    def weights_repeat(self) -> bool:
        """Whether the rows' own weights act exactly as repeated rows."""
        sizes = self.samples.weights["size"]
        return bool((sizes % 1 == 0).all() and sizes.sum() <= MOST_REPEATS)

    @property
    def width(self) -> int:
        """The values in a node."""
        return self.n_classes if self.n_classes > 2 else 1

    @cached_property
    def row_order(self) -> NDArray[np.uint32]:
        """The order in which the criterion needs a node's rows."""
        if self.criterion == "absolute_error":
            return np.argsort(self.samples.targets, kind="stable").astype(np.uint32)
        return np.arange(self.n_rows, dtype=np.uint32)

    @cached_property
    def _information(self) -> Floats:
        return information_table(0 if self.criterion == "gini" else self.n_rows)

    def loss(self, rows: NDArray[Any], values: Floats) -> float:
        """The mean squared error or the error rate of (rows, width) values, under the rows' own weights."""
        targets = self.samples.targets[rows]
        if not self.n_classes:
            losses = (values[:, 0] - targets) ** 2
        else:
            losses = (values.argmax(axis=1) if self.width > 1 else values[:, 0] > 0.5) != targets
        return float(np.average(losses, weights=self.weights["size"][rows]))

    def compiled(self, sorted_rows: SortedRows) -> tuple[Criterion, ImpurityCaller | None]:
        """The criterion for one thread, with its own room to work in, and the caller of a user's function."""
        if isinstance(self.criterion, Moments):
            return self.criterion, None
        if callable(self.criterion):
            caller = ImpurityCaller(self.criterion, sorted_rows, self.n_classes)
            return caller.criterion, caller
        if self.criterion == "squared_error":
            return SQUARED_ERROR, None
        if self.criterion == "absolute_error":
            return AbsoluteError(*np.empty((2, self.n_rows + 2), np.uint32)), None
        if self.criterion == "gini" and self.n_classes <= 2:
            return TWO_CLASS_GINI, None
        impurity = ClassImpurity(
            is_entropy=self.criterion != "gini",
            information=self._information,
            class_totals=room_for_classes(self.n_classes),
            terms=room_for_classes(self.n_classes),
            places=room_for_classes(self.n_classes, np.int64),
            shares=room_for_classes(self.n_classes),
        )
        return impurity, None


def _samples(targets: NDArray[Any], gradient_scale: Any, hessians: Any, size: Any) -> Samples:
    weights = np.empty(np.size(hessians), WEIGHTS)
    weights["gradient_scale"] = gradient_scale
    weights["sum_hessians"] = hessians
    weights["size"] = size
    return Samples(np.array(targets, np.float64), weights)
