"""Metrics of a numeric outcome. Permutation importance calls them thousands of times, so they check nothing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def mean(values: Array, weights: Array | None) -> float:
    """The weighted mean. `einsum` rather than a dot product, whose last digits depend on BLAS's threads."""
    return float(values.sum() / len(values) if weights is None else np.einsum("i,i", values, weights) / weights.sum())


def mse(truth: Array, prediction: Array, weights: Array | None) -> float:
    errors = truth - prediction
    return mean(errors * errors, weights)


def rmse(truth: Array, prediction: Array, weights: Array | None) -> float:
    return mse(truth, prediction, weights) ** 0.5


def mae(truth: Array, prediction: Array, weights: Array | None) -> float:
    return mean(np.abs(truth - prediction), weights)


def r_squared(truth: Array, prediction: Array, weights: Array | None) -> float:
    """1 - SSE/SST. Undefined where the truth does not vary."""
    shifted = truth - truth[0]  # so that a constant gives exactly 0
    deviations = shifted - mean(shifted, weights)
    spread = mean(deviations * deviations, weights)
    return 1 - mse(truth, prediction, weights) / spread if spread > 0 else np.nan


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
