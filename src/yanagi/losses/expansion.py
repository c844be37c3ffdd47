"""A loss to second order around some rows' scores, which is what Newton's method for a linear model needs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from yanagi.core.types import Floats
from yanagi.losses.softmax import softmax_hessian_product


@dataclass(frozen=True, eq=False, kw_only=True)
class Expansion(ABC):
    """Arrays are (output, row)."""

    deviance: float
    """Twice the weighted sum of the losses."""
    weights: Floats

    @abstractmethod
    def curvatures(self) -> Floats:
        """The diagonal of each row's Hessian, at a weight of 1."""

    @abstractmethod
    def multiply_by_hessian(self, moved: Floats) -> None:
        """Multiply a change in each row's scores by the row's weighted Hessian, in place."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DiagonalExpansion(Expansion):
    """Of a loss with one score for each row."""

    hessians: Floats

    def curvatures(self) -> Floats:
        return self.hessians

    def multiply_by_hessian(self, moved: Floats) -> None:
        moved *= self.hessians
        moved *= self.weights


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftmaxExpansion(Expansion):
    """Of log loss with a score for each class, where one score's slope moves with every other score."""

    probabilities: Floats

    def curvatures(self) -> Floats:
        shares = self.probabilities
        is_likely = shares > 0.5  # 1 - share has no digits left where a class is all but certain
        return shares * np.where(is_likely, shares.sum(axis=0, where=~is_likely), 1 - shares)

    def multiply_by_hessian(self, moved: Floats) -> None:
        softmax_hessian_product(moved, self.probabilities, self.weights, np.empty(len(self.weights)))
