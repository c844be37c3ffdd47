"""Metrics of a numeric outcome. Permutation importance calls them thousands of times, so they check nothing.

Those in `OF_STACKS` work along the last axis, so they also score a stack of equally large groups at once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def _means(values: Array, weights: Array | None) -> Any:
    """`einsum` rather than a dot product, whose last digits depend on BLAS's threads."""
    if weights is None:
        return values.sum(axis=-1) / values.shape[-1]
    return np.einsum("...i,...i", values, weights) / weights.sum(axis=-1)


def mean(values: Array, weights: Array | None) -> float:
    """The weighted mean."""
    return float(_means(values, weights))


def mse(truth: Array, prediction: Array, weights: Array | None) -> Any:
    errors = truth - prediction
    return _means(errors * errors, weights)


def rmse(truth: Array, prediction: Array, weights: Array | None) -> Any:
    return np.sqrt(mse(truth, prediction, weights))


def mae(truth: Array, prediction: Array, weights: Array | None) -> Any:
    return _means(np.abs(truth - prediction), weights)


def r_squared(truth: Array, prediction: Array, weights: Array | None) -> Any:
    """1 - SSE/SST. Undefined where the truth does not vary."""
    shifted = truth - truth[..., :1]  # so that a constant gives exactly 0
    deviations = shifted - _means(shifted, weights)[..., None]
    spread = _means(deviations * deviations, weights)
    with np.errstate(invalid="ignore", over="ignore"):
        return 1 - mse(truth, prediction, weights) / np.where(spread > 0, spread, np.nan)


OF_STACKS = (mse, rmse, mae, r_squared)


def mape(truth: Array, prediction: Array, weights: Array | None) -> float:
    """As a fraction, not in percent. Undefined where a truth is 0."""
    return mean(np.abs(1 - prediction / truth), weights) if truth.all() else np.nan


def median_absolute_error(truth: Array, prediction: Array, weights: Array | None) -> float:
    errors = np.abs(truth - prediction)
    return float(
        np.median(errors) if weights is None else np.quantile(errors, 0.5, weights=weights, method="inverted_cdf")
    )


def max_error(truth: Array, prediction: Array, weights: Array | None) -> float:
    return float(np.abs(truth - prediction).max())


def poisson_deviance(truth: Array, prediction: Array, weights: Array | None) -> float:
    if truth.min() < 0 or prediction.min() <= 0:
        return np.nan
    return 2 * mean(truth * np.log(np.where(truth > 0, truth / prediction, 1)) - truth + prediction, weights)


def gamma_deviance(truth: Array, prediction: Array, weights: Array | None) -> float:
    if truth.min() <= 0 or prediction.min() <= 0:
        return np.nan
    ratio = truth / prediction
    return 2 * mean(ratio - np.log(ratio) - 1, weights)


def tweedie_deviance(truth: Array, prediction: Array, weights: Array | None, power: float) -> float:
    """For a power from 1, which is Poisson's, to 2, which is the gamma's."""
    if power == 1:
        return poisson_deviance(truth, prediction, weights)
    if power == 2:
        return gamma_deviance(truth, prediction, weights)
    if truth.min() < 0 or prediction.min() <= 0:
        return np.nan
    of_truth = truth ** (2 - power) / ((1 - power) * (2 - power))
    of_prediction = prediction ** (2 - power) / (2 - power) - truth * prediction ** (1 - power) / (1 - power)
    return 2 * mean(of_truth + of_prediction, weights)


def pinball(truth: Array, prediction: Array, weights: Array | None, quantile: float) -> float:
    """The loss that is least at this quantile: falling short costs `quantile` a unit, and overshooting the rest."""
    errors = truth - prediction
    return mean(np.maximum(quantile * errors, (quantile - 1) * errors), weights)


def huber(truth: Array, prediction: Array, weights: Array | None, delta: float) -> float:
    """Half the squared error up to an error of `delta`, and a straight line beyond."""
    errors = np.abs(truth - prediction)
    capped = np.minimum(errors, delta)
    return mean(capped * (errors - capped / 2), weights)
