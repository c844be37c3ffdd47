"""The model that every other must beat."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.data.training import Training
from yanagi.models.base import Model
from yanagi.models.conformal import Residuals


def constant(outcome: NDArray[Any], weights: Floats | None, n_classes: int) -> Floats:
    """The mean outcome, or each class's share."""
    if not n_classes:
        return np.asarray(np.average(outcome, weights=weights))
    totals = np.bincount(outcome, weights, n_classes)
    return totals / totals.sum()


class Baseline(Model):
    """Predicts the same for every row."""

    def __init__(self, formula: str | None = None, classify: bool | None = None, positive: Any = None) -> None:
        self.formula = formula
        self.classify = classify
        self.positive = positive

    @property
    def _classifies(self) -> bool | None:  # type: ignore[override]
        return self.classify

    def _fit(self, training: Training) -> None:
        self.constant_ = constant(training.outcome, training.weights, training.n_classes)

    def _residuals(self, training: Training) -> Residuals:
        return self._training_residuals(training)

    def _predict(self, features: Columns) -> Floats:
        return np.full((features.n_rows, *self.constant_.shape), self.constant_)
