"""Metrics of a numeric outcome. Permutation importance calls them thousands of times, so they check nothing.

Those in `OF_STACKS` work along the last axis, so they also score a stack of equally large groups at once.
Those that are losses import them when called, since the losses bring in the compiler.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from yanagi.losses.base import Loss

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
    if weights is None:
        return float(np.median(errors))
    # Where half of the weight lies on each side, the median is midway between the two middle errors.
    lower = np.quantile(errors, 0.5, weights=weights, method="inverted_cdf")
    upper = -np.quantile(-errors, 0.5, weights=weights, method="inverted_cdf")
    return float((lower + upper) / 2)


def max_error(truth: Array, prediction: Array, weights: Array | None) -> float:
    return float(np.abs(truth - prediction).max())


def _mean_loss(loss: "Loss", truth: Array, prediction: Array, weights: Array | None) -> float:
    return mean(loss.values(truth, loss.link.link(prediction)), weights)


def tweedie_deviance(truth: Array, prediction: Array, weights: Array | None, power: float) -> float:
    """For a power from 1, which is Poisson's, to 2, which is the gamma's."""
    from yanagi.losses.regression import HalfTweedieDeviance

    loss = HalfTweedieDeviance(power)
    if not loss.is_defined_at(truth.min()) or prediction.min() <= 0:
        return np.nan
    return 2 * _mean_loss(loss, truth, prediction, weights)


def poisson_deviance(truth: Array, prediction: Array, weights: Array | None) -> float:
    return tweedie_deviance(truth, prediction, weights, 1)


def gamma_deviance(truth: Array, prediction: Array, weights: Array | None) -> float:
    return tweedie_deviance(truth, prediction, weights, 2)


def pinball(truth: Array, prediction: Array, weights: Array | None, quantile: float) -> float:
    """The loss that is least at this quantile: falling short costs `quantile` a unit, and overshooting the rest."""
    from yanagi.losses.regression import PinballLoss

    return _mean_loss(PinballLoss(quantile), truth, prediction, weights)


def huber(truth: Array, prediction: Array, weights: Array | None, delta: float) -> float:
    """Half the squared error up to an error of `delta`, and a straight line beyond."""
    from yanagi.losses.regression import HuberLoss

    return _mean_loss(HuberLoss(delta), truth, prediction, weights)
