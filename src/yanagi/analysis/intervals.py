"""Held-out errors for the chosen regressor, for its intervals and for `scale="mean"`."""

import numpy as np

from yanagi.analysis.model_selection import ModelSelection
from yanagi.analysis.problem import Problem
from yanagi.core.notices import collected
from yanagi.models.base import Model

_MOST_SHRINKAGE = 0.8


def calibrated(model: Model, choosing: ModelSelection, chosen: str, shrinkage: float = 1) -> Model:
    """Give a regressor the comparison's errors, times `shrinkage`."""
    compared = choosing.problem
    if not compared.outcome.task.has_intervals:
        return model
    predictions = choosing.comparison[chosen].out_of_fold
    predictions = predictions + (1 - shrinkage) * (compared.truth - predictions)
    with collected():
        return model.calibrate(compared.data, sample_weight=compared.weights, predictions=predictions)


def error_shrinkage(tested: Model, choosing: ModelSelection, chosen: str, test: Problem) -> float:
    """The size of the final model's errors, as a share of the comparison's.

    Of five folds, each model learns from 64% of the rows, the tested one from 80% and the final one from all: two equal
    steps. The first is measured on the test rows, in pairs, and only its part beyond one standard error is believed.
    """
    of_folds = choosing.fold_predictions(chosen, test.data)
    if of_folds is None:
        return 1.0
    weights = 1 if test.weights is None else test.weights
    before = weights * np.abs(of_folds - test.truth).mean(axis=0)
    gains = before - weights * np.abs(tested.predict(test.data) - test.truth)
    if not np.isfinite(gains).all() or not before.any():
        return 1.0
    step = 1 - (gains.mean() - gains.std() / np.sqrt(len(gains))) / before.mean()
    n_steps = 1 + np.log1p(len(test) / len(choosing.problem)) / np.log1p(choosing.comparison.scoring.held_out_ratio)
    return float(np.clip(max(step, 0) ** n_steps, _MOST_SHRINKAGE, 1))
