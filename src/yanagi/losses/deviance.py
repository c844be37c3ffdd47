"""The loss of a generalised linear model: half the deviance of any distribution, on any link."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.losses.base import Loss
from yanagi.losses.classification import BinomialLoss
from yanagi.losses.distributions import Binomial, Distribution, Gaussian, NegativeBinomial, Tweedie
from yanagi.losses.glm_links import LINKS
from yanagi.losses.links import Link
from yanagi.losses.poisson import HalfPoissonDeviance
from yanagi.losses.regression import HalfSquaredError, HalfTweedieDeviance

_EPSILON = np.finfo(float).eps
_LEAST_MEAN = 1e-150  # its square is still a number
_MOST_STEPS = 200


@dataclass(frozen=True)
class HalfDeviance(Loss):
    """It has no kernels, so it serves linear models only. It is infinite where a mean is out of range.

    The hessian is the expected one, as in Fisher scoring, which is never negative.
    """

    distribution: Distribution
    link_name: str

    @property
    def link(self) -> Link:
        return LINKS[self.link_name].link

    @property
    def has_values(self) -> bool:
        return True

    @property
    def is_canonical(self) -> bool:
        """Whether the expected hessian is also the true one."""
        canonical = (Gaussian(), "identity"), (Binomial(), "logit"), (Tweedie(1), "log"), (Tweedie(2), "inverse")
        return (self.distribution, self.link_name) in canonical

    def compiled(self, outcome: Floats) -> Loss:
        """The same loss with kernels, and with its true hessian, where there is one. Otherwise this one."""
        match self.distribution, self.link_name:
            case Gaussian(), "identity":
                return HalfSquaredError()
            case Binomial(), "logit" if ((outcome == 0) | (outcome == 1)).all():
                return BinomialLoss()
            case Tweedie(power), "log":
                return HalfPoissonDeviance() if power == 1 else HalfTweedieDeviance(power)
        return self

    def means(self, scores: Floats) -> Floats:
        """The link's inverse, kept off the ends of the range, which it reaches only by rounding."""
        means = self.link.inverse(scores)
        if LINKS[self.link_name].gives_probabilities:
            return np.clip(means, _EPSILON, 1 - _EPSILON)
        return np.maximum(means, _LEAST_MEAN) if self.link_name == "log" else means

    def working(self, outcome: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's residual on the link's scale, and its expected information at a weight and a dispersion of 1."""
        link = LINKS[self.link_name]
        means = self.means(scores)
        with np.errstate(all="ignore"):
            slopes = link.slope(scores, means)
            if link.gives_probabilities:
                slopes = np.maximum(slopes, _EPSILON)
            return (outcome - means) / slopes, slopes * (slopes / self.distribution.variance(means))

    def values(self, outcome: NDArray[Any], scores: Floats, offset: Floats | None = None) -> Floats:
        means = self.means(self._total(outcome, scores, offset)[0])
        is_in_range = (means > self.distribution.lowest) & (means < self.distribution.highest)
        with np.errstate(all="ignore"):
            return np.where(is_in_range, self.distribution.deviances(outcome, means) / 2, np.inf)

    def gradient_hessian(
        self, outcome: NDArray[Any], scores: Floats, offset: Floats | None = None
    ) -> tuple[Floats, Floats]:
        scores = self._total(outcome, scores, offset)
        residuals, information = self.working(outcome, scores)
        with np.errstate(all="ignore"):
            gradients = -residuals * information
            if isinstance(self.distribution, NegativeBinomial) and self.link_name == "log":
                # Here the true hessian is positive too, and takes fewer steps.
                theta = self.distribution.theta
                information *= (theta + outcome) / (theta + self.means(scores))
        is_defined = np.isfinite(gradients) & np.isfinite(information)  # elsewhere the loss is infinite
        return np.where(is_defined, gradients, 0.0), np.where(is_defined, information, 1.0)

    def best_constant(
        self, outcome: NDArray[Any], weights: Floats | None = None, offset: Floats | None = None
    ) -> Floats:
        constant = self.link.link(np.array([np.average(outcome, weights=weights)]))
        if offset is None:
            return constant
        known = offset.ravel()

        def loss_at(constant: Floats) -> float:
            return float(np.average(self.values(outcome, known + constant), weights=weights))

        constant = min((constant - usual for usual in (known.mean(), known.min(), known.max())), key=loss_at)
        loss = loss_at(constant)
        step = None
        for _ in range(_MOST_STEPS if np.isfinite(loss) else 0):
            if step is None:
                gradients, hessians = self.gradient_hessian(outcome, known + constant)
                step = -np.average(gradients[0], weights=weights) / np.average(hessians[0], weights=weights)
            trial = loss_at(constant + step)
            if abs(trial - loss) <= 1e-14 * loss:
                break
            if trial < loss:
                constant = constant + step
                loss = trial
                step = None
            else:
                step /= 2
        return constant
