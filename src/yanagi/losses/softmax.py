"""The compiled softmax, and log loss through it. Arrays are (classes, rows)."""

import math

import numpy as np

from yanagi.core.types import Floats, Indices
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.exponential import bounded_exp, exp_of_negative
from yanagi.losses.kernels import RowNumbers


@subroutine(inline=True)
def _softmax_terms(scores: Floats, start: int, top: Floats, total: Floats, in_place: bool) -> None:
    """Each row's top score and total odds, for `len(top)` rows from `start` on.

    A class's odds are exp(score - top), which cannot overflow, and its probability is those over the total.
    `in_place` leaves the odds where the scores were.
    """
    n_rows = U(len(top))
    for row in range(n_rows):
        top[row] = -np.inf
        total[row] = 0.0
    for k in range(len(scores)):
        own = scores[k, start:]
        for row in range(n_rows):
            top[row] = own[row] if own[row] > top[row] else top[row]
    for k in range(len(scores)):
        own = scores[k, start:]
        for row in range(n_rows):
            odds = exp_of_negative(own[row] - top[row])
            total[row] += odds
            if in_place:
                own[row] = odds


@kernel
def multinomial_gradient(
    y: Floats, scores: Floats, cache: Floats, output: int, start: int, _: float, gradients: Floats, hessians: Floats
) -> None:
    """The cache keeps each row's top score and total odds from when `output` is 0, as scores may move meanwhile."""
    count = U(len(gradients))
    top = cache[0, start:]
    total = cache[1, start:]
    if output == 0:
        _softmax_terms(scores, start, top[:count], total, False)
    own = scores[output, start:]
    seen = y[start:]
    for k in range(count):
        probability = exp_of_negative(own[k] - top[k]) / total[k]
        gradients[k] = probability - 1 if seen[k] == output else probability
        hessians[k] = abs(probability * (1 - probability))


@kernel
def multinomial_values(y: Floats, scores: Floats, rows: RowNumbers, _: float, losses: Floats) -> None:
    for k in range(U(len(rows))):
        own = scores[np.int64(y[rows[k]]), rows[k]]
        total = 0.0
        for other in range(len(scores)):
            total += bounded_exp(scores[other, rows[k]] - own)
        losses[k] = np.log(total)


@kernel
def softmax_gradient(scores: Floats, classes: Indices, weights: Floats, work: Floats, residuals: Floats) -> float:
    """Turn scores into probabilities, fill in weighted residuals, and return the deviance. `work` has three rows.

    The other classes' share is summed apart from a row's own, so it keeps its digits where it is nearly 0.
    """
    n_classes, n_rows = scores.shape
    top = work[0]
    others = work[1]
    totals = work[2]
    loss = 0.0
    for row in range(n_rows):
        others[row] = scores[classes[row], row]  # kept here until the top is known
    _softmax_terms(scores, 0, top, totals, True)
    for row in range(n_rows):
        loss += weights[row] * (top[row] - others[row])
        others[row] = 0.0
    for k in range(n_classes):
        for row in range(n_rows):
            others[row] += 0.0 if classes[row] == k else scores[k, row]
    for row in range(n_rows):
        own = scores[classes[row], row]
        total = own + others[row]
        loss += weights[row] * (math.log(total) + (own - total + others[row]))  # as log1p, which is far slower
        totals[row] = 1 / total
    for k in range(n_classes):
        for row in range(n_rows):
            share = scores[k, row]
            rest = others[row]
            residuals[k, row] = weights[row] * totals[row] * (rest if classes[row] == k else -share)
            scores[k, row] = share * totals[row]
    return 2 * loss


@kernel
def softmax_hessian_product(moved: Floats, probabilities: Floats, weights: Floats, means: Floats) -> None:
    """Multiply a change in each row's scores by the row's weighted Hessian, in place. `means` is scratch."""
    n_classes, n_rows = moved.shape
    for row in range(n_rows):
        means[row] = 0.0
    for k in range(n_classes):
        for row in range(n_rows):
            means[row] += probabilities[k, row] * moved[k, row]
    for k in range(n_classes):
        for row in range(n_rows):
            moved[k, row] = weights[row] * probabilities[k, row] * (moved[k, row] - means[row])
