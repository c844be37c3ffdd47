"""The links of generalised linear models, each with the slope of its inverse."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from yanagi.core.types import Floats
from yanagi.losses.links import IDENTITY, LOG, LOGIT, Link


class ProbitLink(Link):
    def link(self, predictions: Floats) -> Floats:
        return np.asarray(scipy.special.ndtri(predictions))

    def inverse(self, scores: Floats) -> Floats:
        return np.asarray(scipy.special.ndtr(scores))


class ComplementaryLogLogLink(Link):
    def link(self, predictions: Floats) -> Floats:
        return np.log(-np.log1p(-predictions))

    def inverse(self, scores: Floats) -> Floats:
        return -np.expm1(-LOG.inverse(scores))


class InverseLink(Link):
    def link(self, predictions: Floats) -> Floats:
        return self.inverse(predictions)

    def inverse(self, scores: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return 1 / scores


class SquareRootLink(Link):
    def link(self, predictions: Floats) -> Floats:
        return np.sqrt(predictions)

    def inverse(self, scores: Floats) -> Floats:
        return np.square(np.maximum(scores, 0))


@dataclass(frozen=True)
class SmoothLink:
    """A link with what Fisher scoring needs of it."""

    link: Link
    slope: Callable[[Floats, Floats], Floats]
    """The derivative of the mean by the score, from the scores and their means."""
    gives_probabilities: bool = False


def _one(scores: Floats, means: Floats) -> Floats:
    return np.ones_like(scores)


def _log_slope(scores: Floats, means: Floats) -> Floats:
    return means


def _logit_slope(scores: Floats, means: Floats) -> Floats:
    return means * LOGIT.inverse(-scores)


def _probit_slope(scores: Floats, means: Floats) -> Floats:
    return np.asarray(np.exp(-np.square(scores) / 2) / np.sqrt(2 * np.pi))


def _cloglog_slope(scores: Floats, means: Floats) -> Floats:
    return np.exp(scores - LOG.inverse(scores))


def _inverse_slope(scores: Floats, means: Floats) -> Floats:
    return -np.square(means)


def _square_root_slope(scores: Floats, means: Floats) -> Floats:
    return 2 * scores


LINKS = {
    "identity": SmoothLink(IDENTITY, _one),
    "log": SmoothLink(LOG, _log_slope),
    "logit": SmoothLink(LOGIT, _logit_slope, gives_probabilities=True),
    "probit": SmoothLink(ProbitLink(), _probit_slope, gives_probabilities=True),
    "cloglog": SmoothLink(ComplementaryLogLogLink(), _cloglog_slope, gives_probabilities=True),
    "inverse": SmoothLink(InverseLink(), _inverse_slope),
    "sqrt": SmoothLink(SquareRootLink(), _square_root_slope),
}
