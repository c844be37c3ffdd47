"""The baseline that a model with a goal must beat."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.analysis.goals.goal import WEIGHTED_LOG_LOSS, Goal
from yanagi.core.types import Floats, Label
from yanagi.data.distribution import Distribution
from yanagi.data.fitting.outcome import Outcome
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

    def _best(self, truth: NDArray[Any], weights: Floats | None) -> Floats:
        return best_constant(self.outcome_, self.goal, truth, weights)

    def learn_from(self, outcome: Outcome, seen: Distribution) -> None:
        """Take another model's outcome, and the constant that suited that model's training rows."""
        self.outcome_ = outcome
        self.constant_ = training_constant(outcome, self.goal, seen)


def best_constant(outcome: Outcome, goal: Goal, truth: NDArray[Any], weights: Floats | None) -> Floats:
    constant = outcome.task.baseline(truth, weights)
    metric = goal.deciding(outcome)
    if metric.name == WEIGHTED_LOG_LOSS:
        factors = goal.class_factors(outcome)
        return constant * factors / (constant @ factors)
    family, number = name_and_number(metric.name)
    # The best constant for the absolute error of rare events is 0, which is no rate.
    if outcome.n_classes or outcome.task.variance_power or family in _BEST_AT_THE_MEAN:
        return constant
    levels: Any = {"pinball": [number], "mae": [0.5]}.get(family, np.linspace(0, 1, 101))
    tried = [*np.quantile(truth, levels, weights=weights, method="inverted_cdf"), constant]
    losses = [metric.sign * metric(truth, np.full(len(truth), value), weights) for value in tried]
    return np.asarray(tried[int(np.nan_to_num(losses, nan=np.inf).argmin())], np.float64)


def training_constant(outcome: Outcome, goal: Goal, seen: Distribution) -> Floats:
    """The best constant by a model's summary of its outcome. A class that the summary missed counts as half a row."""
    absent = np.setdiff1d(np.arange(outcome.n_classes), seen.values)
    truth = np.concatenate([seen.values, absent]).astype(outcome.task.dtype)
    shares = np.append(seen.shares, np.full(len(absent), 0.5 / seen.counts.sum()))
    return best_constant(outcome, goal, truth, shares)
