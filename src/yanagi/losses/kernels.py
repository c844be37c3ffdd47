"""The compiled derivatives and values of the losses with one score. All losses' kernels have these two forms.

A gradient kernel fills `gradients` and `hessians` for one output, and for the rows from `start` on. It is called
for each output in order, and may keep numbers for those rows in `cache`.
A value kernel fills `losses` for the listed rows. No value is negative.
"""

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.exponential import bounded_exp

RowNumbers = NDArray[np.uint32]


@kernel
def huber_gradient(
    y: Floats, scores: Floats, cache: Floats, output: int, start: int, delta: float, gradients: Floats, hessians: Floats
) -> None:
    for k in range(U(len(gradients))):
        error = scores[0, U(start) + k] - y[U(start) + k]
        gradients[k] = delta if error > delta else (-delta if error < -delta else error)
        hessians[k] = 1.0


@kernel
def huber_values(y: Floats, scores: Floats, rows: RowNumbers, delta: float, losses: Floats) -> None:
    for k in range(U(len(rows))):
        error = abs(scores[0, rows[k]] - y[rows[k]])
        capped = min(error, delta)
        losses[k] = capped * (error - capped / 2)


@kernel
def pinball_gradient(
    y: Floats, scores: Floats, cache: Floats, output: int, start: int, level: float, gradients: Floats, hessians: Floats
) -> None:
    for k in range(U(len(gradients))):
        error = scores[0, U(start) + k] - y[U(start) + k]
        gradients[k] = 1 - level if error > 0 else (-level if error < 0 else 0.0)
        hessians[k] = 1.0


@kernel
def pinball_values(y: Floats, scores: Floats, rows: RowNumbers, level: float, losses: Floats) -> None:
    for k in range(U(len(rows))):
        error = scores[0, rows[k]] - y[rows[k]]
        losses[k] = max((1 - level) * error, -level * error)


@kernel
def tweedie_gradient(
    y: Floats, scores: Floats, cache: Floats, output: int, start: int, power: float, gradients: Floats, hessians: Floats
) -> None:
    for k in range(U(len(gradients))):
        score = scores[0, U(start) + k]
        expected = bounded_exp((2 - power) * score)
        seen = y[U(start) + k] * bounded_exp((1 - power) * score)
        gradients[k] = expected - seen
        hessians[k] = (2 - power) * expected + (power - 1) * seen


@subroutine
def _power_log(log_x: float, exponent: float) -> float:
    """(xᵉ - 1) / e, which tends to log(x) as e tends to 0."""
    return float(np.expm1(exponent * log_x) / exponent) if exponent else log_x


@kernel
def tweedie_values(y: Floats, scores: Floats, rows: RowNumbers, power: float, losses: Floats) -> None:
    for k in range(U(len(rows))):
        seen = y[rows[k]]
        score = scores[0, rows[k]]
        if seen > 0:
            excess = score - np.log(seen)
            losses[k] = seen ** (2 - power) * (_power_log(excess, 2 - power) - _power_log(excess, 1 - power))
        else:
            losses[k] = np.exp((2 - power) * score) / (2 - power)


@kernel
def binomial_gradient(
    y: Floats, scores: Floats, cache: Floats, output: int, start: int, _: float, gradients: Floats, hessians: Floats
) -> None:
    for k in range(U(len(gradients))):
        odds_against = bounded_exp(-scores[0, U(start) + k])
        probability = 1 / (1 + odds_against)
        complement = odds_against * probability  # 1 - probability would lose its digits near 0
        gradients[k] = -complement if y[U(start) + k] else probability
        hessians[k] = probability * complement


@kernel
def binomial_values(y: Floats, scores: Floats, rows: RowNumbers, _: float, losses: Floats) -> None:
    """In three loops, so that the exponential vectorises."""
    for k in range(U(len(rows))):
        losses[k] = scores[0, rows[k]] * (1 - 2 * y[rows[k]])
    for k in range(U(len(rows))):
        losses[k] = 1 + bounded_exp(losses[k])
    for k in range(U(len(rows))):
        losses[k] = np.log(losses[k])


@kernel
def cached_gradient(
    y: Floats, scores: Floats, cache: Floats, output: int, start: int, _: float, gradients: Floats, hessians: Floats
) -> None:
    """The cache holds each output's gradients, then each output's hessians."""
    for k in range(U(len(gradients))):
        gradients[k] = cache[output, U(start) + k]
        hessians[k] = cache[len(scores) + output, U(start) + k]
