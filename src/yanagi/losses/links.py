"""Links, between a model's scores, which add up, and its predictions. The outputs lie along the last axis."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from yanagi.core.types import Floats

_LEAST_PROBABILITY = 1e-12  # gives a class with no rows a finite score


@dataclass(frozen=True)
class Link(ABC):
    """A value: two links of one class are equal."""

    @abstractmethod
    def link(self, predictions: Floats) -> Floats:
        """The scores that give these predictions."""

    @abstractmethod
    def inverse(self, scores: Floats) -> Floats:
        """The predictions that these scores give."""


class IdentityLink(Link):
    def link(self, predictions: Floats) -> Floats:
        return predictions

    def inverse(self, scores: Floats) -> Floats:
        return scores


class LogLink(Link):
    def link(self, predictions: Floats) -> Floats:
        return np.log(predictions)

    def inverse(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(scores)


class LogitLink(Link):
    """A score is the log-odds of a probability."""

    def link(self, predictions: Floats) -> Floats:
        probabilities = np.clip(predictions, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return np.log(probabilities / (1 - probabilities))

    def inverse(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-scores))


class MultinomialLogitLink(Link):
    """A score for each class. The inverse is the softmax, to which only their differences matter."""

    def link(self, predictions: Floats) -> Floats:
        return np.log(np.maximum(predictions, _LEAST_PROBABILITY))

    def inverse(self, scores: Floats) -> Floats:
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        # Class by class, a row's sum has one order whatever rows come with it.
        total = odds[..., :1].copy()
        for k in range(1, odds.shape[-1]):
            total += odds[..., k : k + 1]
        odds /= total
        return odds


IDENTITY: Link = IdentityLink()
LOG: Link = LogLink()
LOGIT: Link = LogitLink()
MULTINOMIAL_LOGIT: Link = MultinomialLogitLink()
