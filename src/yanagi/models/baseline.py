"""The model that every other must beat."""

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Label
from yanagi.data.fitting.training import Training
from yanagi.models.base import Model
from yanagi.models.conformal import Residuals
from yanagi.tasks.base import Task
from yanagi.tasks.registry import Undecided


class Baseline(Model):
    """Predicts the same for every row."""

    def __init__(self, formula: str | None = None, task: type[Task] = Undecided, positive: Label | None = None) -> None:
        self.formula = formula
        self.task = task
        self.positive = positive

    @property
    def _task(self) -> type[Task]:  # type: ignore[override]
        return self.task

    def _fit(self, training: Training) -> None:
        self.constant_ = self.outcome_.task.baseline(training.outcome, training.weights)

    def _residuals(self, training: Training) -> Residuals:
        return self._training_residuals(training)

    def _predict(self, features: Columns) -> Floats:
        return np.full((features.n_rows, *self.constant_.shape), self.constant_)
