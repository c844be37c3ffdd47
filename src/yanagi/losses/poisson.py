"""Poisson's deviance on a log link, expanded in one compiled pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel
from yanagi.jit.exponential import bounded_exp
from yanagi.losses.expansion import DiagonalExpansion, Expansion
from yanagi.losses.regression import HalfTweedieDeviance


@dataclass(frozen=True)
class HalfPoissonDeviance(HalfTweedieDeviance):
    """Takes one exponential for each row, and a logarithm only where the count is not 0."""

    power: float = 1.0

    def expand(self, outcome: NDArray[Any], scores: Floats, weights: Floats) -> tuple[Floats, Expansion]:
        residuals = np.empty(scores.shape)
        deviance = _expand(outcome, scores[0], weights, residuals[0])
        return residuals, DiagonalExpansion(deviance=deviance, weights=weights, hessians=scores)


@kernel
def _expand(counts: Floats, scores: Floats, weights: Floats, residuals: Floats) -> float:
    """Turn scores into means, fill in the weighted residuals, and return the deviance."""
    for row in range(U(len(counts))):
        scores[row] = bounded_exp(scores[row])
        residuals[row] = weights[row] * (counts[row] - scores[row])
    loss = 0.0
    for row in range(U(len(counts))):
        if counts[row] > 0:
            ratio = scores[row] / counts[row]
            loss += weights[row] * counts[row] * (ratio - 1 - np.log(ratio))
        else:
            loss -= residuals[row]
    return 2 * loss
