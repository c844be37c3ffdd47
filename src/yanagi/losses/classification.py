"""Log loss. The outcome is class codes, from 0."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.losses import kernels, softmax
from yanagi.losses.base import Loss
from yanagi.losses.expansion import DiagonalExpansion, Expansion, SoftmaxExpansion
from yanagi.losses.links import LOGIT, MULTINOMIAL_LOGIT, Link

_MOST_SCALINGS = 1000
_TOLERANCE = 1e-12


@dataclass(frozen=True)
class BinomialLoss(Loss):
    """For two classes, with the log-odds of the second as the score."""

    gradient_kernel = staticmethod(kernels.binomial_gradient)
    value_kernel = staticmethod(kernels.binomial_values)
    bounded_gradients = True

    @property
    def link(self) -> Link:
        return LOGIT

    @property
    def predicts_mean(self) -> bool:
        return True

    def expand(self, outcome: NDArray[Any], scores: Floats, weights: Floats) -> tuple[Floats, Expansion]:
        """Through the softmax, which keeps the deviance's digits for rows that are all but certain."""
        shares = np.zeros((2, len(outcome)))  # the first class has the score 0
        shares[1:] = scores
        residuals, deviance = _to_probabilities(outcome, shares, weights)
        return residuals[1:], DiagonalExpansion(deviance=deviance, weights=weights, hessians=shares[:1] * shares[1])

    def best_constant(
        self, outcome: NDArray[Any], weights: Floats | None = None, offset: Floats | None = None
    ) -> Floats:
        share = np.average(outcome, weights=weights)
        if offset is None or share in (0, 1):
            return self.link.link(np.array([share]))
        return super().best_constant(outcome, weights, offset)


@dataclass(frozen=True)
class MultinomialLoss(Loss):
    """With a score for each class. `gradient_hessian` gives the Hessian's diagonal, and `expand` all of it."""

    n_classes: int

    gradient_kernel = staticmethod(softmax.multinomial_gradient)
    value_kernel = staticmethod(softmax.multinomial_values)
    bounded_gradients = True

    @property
    def link(self) -> Link:
        return MULTINOMIAL_LOGIT

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    @property
    def cache_size(self) -> int:
        return 2

    @property
    def predicts_mean(self) -> bool:
        return True

    def expand(self, outcome: NDArray[Any], scores: Floats, weights: Floats) -> tuple[Floats, Expansion]:
        residuals, deviance = _to_probabilities(outcome, scores, weights)
        return residuals, SoftmaxExpansion(deviance=deviance, weights=weights, probabilities=scores)

    def best_constant(
        self, outcome: NDArray[Any], weights: Floats | None = None, offset: Floats | None = None
    ) -> Floats:
        totals = np.bincount(outcome.astype(np.intp), weights, self.n_classes)
        wanted = self.link.link(totals / totals.sum())
        if offset is None:
            return wanted
        # Iterative scaling: move each class's score by the log of its share seen over its share predicted.
        constant = wanted.copy()
        for _ in range(_MOST_SCALINGS):
            predicted = np.average(self.link.inverse(constant + offset.T), axis=0, weights=weights)
            step = wanted - self.link.link(predicted)
            constant += step
            if np.abs(step).max() < _TOLERANCE:
                break
        return constant


def _to_probabilities(outcome: NDArray[Any], scores: Floats, weights: Floats) -> tuple[Floats, float]:
    """Turn each class's scores into probabilities, in place. Returns the weighted residuals and the deviance."""
    residuals = np.empty_like(scores)
    work = np.empty((3, len(outcome)))
    return residuals, softmax.softmax_gradient(scores, np.asarray(outcome, np.intp), weights, work, residuals)


def log_loss_for(n_classes: int) -> Loss:
    """Up to two classes have one score."""
    return MultinomialLoss(n_classes) if n_classes > 2 else BinomialLoss()
