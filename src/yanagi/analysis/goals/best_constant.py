"""The baseline that a model with a goal must beat."""

from typing import Any

import numpy as np

from yanagi.analysis.goals.goal import WEIGHTED_LOG_LOSS, Goal
from yanagi.core.types import Label
from yanagi.data.fitting.training import Training
from yanagi.metrics.lookup import name_and_number
from yanagi.models.baseline import Baseline
from yanagi.tasks.base import Task
from yanagi.tasks.registry import Undecided

_BEST_AT_THE_MEAN = ("rmse", "mse", "r_squared", "poisson_deviance", "gamma_deviance", "tweedie_deviance")


class BestConstant(Baseline):
    """The constant that meets a goal best: a quantile for the pinball loss, or the shares of weighted classes."""

    def __init__(
        self, formula: str | None = None, task: type[Task] = Undecided, positive: Label | None = None, *, goal: Goal
    ) -> None:
        super().__init__(formula, task, positive)
        self.goal = goal

    def _fit(self, training: Training) -> None:
        super()._fit(training)
        metric = self.goal.deciding(self.outcome_)
        if metric.name == WEIGHTED_LOG_LOSS:
            factors = self.goal.class_factors(self.outcome_)
            self.constant_ = self.constant_ * factors / (self.constant_ @ factors)
        family, number = name_and_number(metric.name)
        if self._has_classes() or family in _BEST_AT_THE_MEAN:
            return
        truth = training.outcome
        levels: Any = {"pinball": [number], "mae": [0.5]}.get(family, np.linspace(0, 1, 101))
        tried = [*np.quantile(truth, levels, weights=training.weights, method="inverted_cdf"), self.constant_]
        losses = [metric.sign * metric(truth, np.full(len(truth), value), training.weights) for value in tried]
        self.constant_ = np.asarray(tried[int(np.nan_to_num(losses, nan=np.inf).argmin())], np.float64)
