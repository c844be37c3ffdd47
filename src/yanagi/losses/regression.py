"""Losses of a numeric outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.losses import kernels
from yanagi.losses.base import Loss
from yanagi.losses.links import LOG, Link


def _residuals(outcome: NDArray[Any], offset: Floats | None) -> Floats:
    return outcome if offset is None else outcome - offset.ravel()


@dataclass(frozen=True)
class HalfSquaredError(Loss):
    """(y - score)² / 2, which is Huber's loss with no bend."""

    gradient_kernel = staticmethod(kernels.huber_gradient)
    value_kernel = staticmethod(kernels.huber_values)
    unit_hessian = True

    @property
    def parameter(self) -> float:
        return np.inf

    @property
    def predicts_mean(self) -> bool:
        return True

    def best_constant(
        self, outcome: NDArray[Any], weights: Floats | None = None, offset: Floats | None = None
    ) -> Floats:
        return np.array([np.average(_residuals(outcome, offset), weights=weights)])


@dataclass(frozen=True)
class HuberLoss(Loss):
    """Half the squared error up to an error of `delta`, and a straight line beyond.

    The hessian is given as 1 on the straight part too: that bounds it, so a Newton step never overshoots.
    """

    delta: float

    gradient_kernel = staticmethod(kernels.huber_gradient)
    value_kernel = staticmethod(kernels.huber_values)
    unit_hessian = True

    @property
    def parameter(self) -> float:
        return float(self.delta)


@dataclass(frozen=True)
class PinballLoss(Loss):
    """Least at a quantile: falling short costs `quantile` a unit, and overshooting the rest."""

    quantile: float

    gradient_kernel = staticmethod(kernels.pinball_gradient)
    value_kernel = staticmethod(kernels.pinball_values)
    has_curvature = False
    unit_hessian = True
    bounded_gradients = True

    @property
    def parameter(self) -> float:
        return float(self.quantile)

    def best_constant(
        self, outcome: NDArray[Any], weights: Floats | None = None, offset: Floats | None = None
    ) -> Floats:
        residuals = _residuals(outcome, offset)
        return np.array([np.quantile(residuals, self.quantile, weights=weights, method="inverted_cdf")], np.float64)


@dataclass(frozen=True)
class HalfTweedieDeviance(Loss):
    """On a log link, for a `power` from 1, which is Poisson's, to 2, which is the gamma's."""

    power: float

    gradient_kernel = staticmethod(kernels.tweedie_gradient)
    value_kernel = staticmethod(kernels.tweedie_values)
    largest_step = 1.0  # a Newton step overshoots wildly where the outcome is far above the prediction

    @property
    def link(self) -> Link:
        return LOG

    @property
    def parameter(self) -> float:
        return float(self.power)

    @property
    def predicts_mean(self) -> bool:
        return True

    def is_defined_at(self, outcome: float) -> bool:
        return outcome > 0 or (outcome == 0 and self.power < 2)

    def check_range(self, lowest: float, highest: float) -> None:
        if not self.is_defined_at(lowest) or highest == 0:
            needed = "above 0" if self.power >= 2 else "of 0 or more, not all 0"
            raise YanagiError(
                f"This loss needs outcomes {needed}, but the lowest is {lowest:g}. Use loss='squared_error'.",
                setting="loss",
            )

    def best_constant(
        self, outcome: NDArray[Any], weights: Floats | None = None, offset: Floats | None = None
    ) -> Floats:
        offset = np.zeros(len(outcome)) if offset is None else offset.ravel()
        seen = np.average(outcome * np.exp((1 - self.power) * offset), weights=weights)
        expected = np.average(np.exp((2 - self.power) * offset), weights=weights)
        return np.log([seen / expected])
