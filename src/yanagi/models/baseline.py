"""The model that every other must beat."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Label
from yanagi.data.fitting.training import Training
from yanagi.models.base import Model
from yanagi.models.conformal import Residuals
from yanagi.tasks.base import Task, per_exposure
from yanagi.tasks.registry import Undecided


class Baseline(Model):
    """Predicts the same for every row, or for every unit of exposure."""

    def __init__(self, formula: str | None = None, task: type[Task] = Undecided, positive: Label | None = None) -> None:
        self.formula = formula
        self.task = task
        self.positive = positive

    @property
    def _task(self) -> type[Task]:  # type: ignore[override]
        return self.task

    @property
    def _takes_offset(self) -> bool:
        """It heeds an exposure. Any other offset is a column's effect, which a baseline has none of."""
        return True

    def _fit(self, training: Training) -> None:
        offset = training.offset if self.task.takes_exposure else None
        exposures = None if offset is None else np.exp(offset)
        self.constant_ = self._best(*per_exposure(training.outcome, training.weights, exposures))

    def _best(self, truth: NDArray[Any], weights: Floats | None) -> Floats:
        return self.outcome_.task.baseline(truth, weights)

    def _residuals(self, training: Training) -> Residuals:
        return self._training_residuals(training)

    def _predict(self, features: Columns) -> Floats:
        return np.full((features.n_rows, *self.constant_.shape), self.constant_)

    def _predict_with_offset(self, features: Columns, offset: Floats) -> Floats:
        return self.constant_ * np.exp(offset) if self.task.takes_exposure else self._predict(features)
