"""Each loss's derivatives and value, for a block of rows.

Derivatives fill `g` and `h` for the rows from `start` on.
Values fill `out` for the listed rows, and are never negative.
"""

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.arithmetic import quick_exp
from yanagi.jit.decorators import U, kernel, subroutine

RowNumbers = NDArray[np.uint32]


@kernel
def huber_derivatives(
    y: Floats, scores: Floats, _: Floats, __: int, start: int, delta: float, g: Floats, h: Floats
) -> None:
    for k in range(U(len(g))):
        error = scores[0, U(start) + k] - y[U(start) + k]
        g[k] = delta if error > delta else (-delta if error < -delta else error)
        h[k] = 1.0


@kernel
def huber_values(y: Floats, scores: Floats, rows: RowNumbers, delta: float, out: Floats) -> None:
    for k in range(U(len(rows))):
        error = abs(scores[0, rows[k]] - y[rows[k]])
        held = min(error, delta)
        out[k] = held * (error - held / 2)


@kernel
def quantile_derivatives(
    y: Floats, scores: Floats, _: Floats, __: int, start: int, level: float, g: Floats, h: Floats
) -> None:
    for k in range(U(len(g))):
        error = scores[0, U(start) + k] - y[U(start) + k]
        g[k] = 1 - level if error > 0 else (-level if error < 0 else 0.0)
        h[k] = 1.0


@kernel
def quantile_values(y: Floats, scores: Floats, rows: RowNumbers, level: float, out: Floats) -> None:
    for k in range(U(len(rows))):
        error = scores[0, rows[k]] - y[rows[k]]
        out[k] = max((1 - level) * error, -level * error)


@kernel
def tweedie_derivatives(
    y: Floats, scores: Floats, _: Floats, __: int, start: int, power: float, g: Floats, h: Floats
) -> None:
    for k in range(U(len(g))):
        score = scores[0, U(start) + k]
        expected = quick_exp((2 - power) * score)
        seen = y[U(start) + k] * quick_exp((1 - power) * score)
        g[k] = expected - seen
        h[k] = (2 - power) * expected + (power - 1) * seen


@subroutine
def _power_log(log_x: float, exponent: float) -> float:
    """(xᵉ - 1) / e, which tends to log(x) as e tends to 0."""
    return float(np.expm1(exponent * log_x) / exponent) if exponent else log_x


@kernel
def tweedie_values(y: Floats, scores: Floats, rows: RowNumbers, power: float, out: Floats) -> None:
    """Half the deviance."""
    for k in range(U(len(rows))):
        seen = y[rows[k]]
        score = scores[0, rows[k]]
        if seen > 0:
            excess = score - np.log(seen)
            out[k] = seen ** (2 - power) * (_power_log(excess, 2 - power) - _power_log(excess, 1 - power))
        else:
            out[k] = np.exp((2 - power) * score) / (2 - power)


@kernel
def logistic_derivatives(
    y: Floats, scores: Floats, _: Floats, __: int, start: int, ___: float, g: Floats, h: Floats
) -> None:
    for k in range(U(len(g))):
        odds_against = quick_exp(-scores[0, U(start) + k])
        p = 1 / (1 + odds_against)
        q = odds_against * p
        g[k] = -q if y[U(start) + k] else p
        h[k] = p * q


@kernel
def logistic_values(y: Floats, scores: Floats, rows: RowNumbers, _: float, out: Floats) -> None:
    for k in range(U(len(rows))):
        out[k] = scores[0, rows[k]] * (1 - 2 * y[rows[k]])
    for k in range(U(len(rows))):
        out[k] = 1 + quick_exp(out[k])
    for k in range(U(len(rows))):
        out[k] = np.log(out[k])


@kernel
def softmax_derivatives(
    y: Floats, scores: Floats, memo: Floats, output: int, start: int, _: float, g: Floats, h: Floats
) -> None:
    """`memo` keeps each row's top score and total odds from the start of the round, when `output` is 0."""
    count = U(len(g))
    top = memo[0, start:]
    total = memo[1, start:]
    if output == 0:
        for k in range(count):
            top[k] = -np.inf
            total[k] = 0.0
        for other in range(len(scores)):
            own = scores[other, start:]
            for k in range(count):
                top[k] = own[k] if own[k] > top[k] else top[k]
        for other in range(len(scores)):
            own = scores[other, start:]
            for k in range(count):
                total[k] += quick_exp(own[k] - top[k])
    own = scores[output, start:]
    seen = y[start:]
    for k in range(count):
        p = quick_exp(own[k] - top[k]) / total[k]
        g[k] = p - 1 if seen[k] == output else p
        h[k] = abs(p * (1 - p))


@kernel
def softmax_values(y: Floats, scores: Floats, rows: RowNumbers, _: float, out: Floats) -> None:
    for k in range(U(len(rows))):
        own = scores[np.int64(y[rows[k]]), rows[k]]
        total = 0.0
        for other in range(len(scores)):
            total += quick_exp(scores[other, rows[k]] - own)
        out[k] = np.log(total)


@kernel
def given_derivatives(
    _: Floats, scores: Floats, memo: Floats, output: int, start: int, __: float, g: Floats, h: Floats
) -> None:
    """`memo` holds each output's gradients, then each output's hessians."""
    for k in range(U(len(g))):
        g[k], h[k] = memo[output, U(start) + k], memo[len(scores) + output, U(start) + k]
