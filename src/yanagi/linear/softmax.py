"""The loops of the logistic likelihood. Arrays are (classes, rows); with two classes the first's score is 0."""

import math

from yanagi.core.types import Floats, Indices
from yanagi.jit.decorators import kernel
from yanagi.jit.exponential import exp_of_negative


@kernel
def soften(scores: Floats, classes: Indices, weights: Floats, work: Floats, residuals: Floats) -> float:
    """Turn scores into probabilities, fill in weighted residuals, and return the deviance. `work` has three rows.

    The other classes' share is summed apart from a row's own, so it keeps its digits where it is nearly 0.
    """
    (n_classes, n_rows) = scores.shape
    top = work[0]
    others = work[1]
    totals = work[2]
    loss = 0.0
    for row in range(n_rows):
        top[row] = scores[0, row]
        others[row] = 0.0
    for k in range(1, n_classes):
        for row in range(n_rows):
            top[row] = max(top[row], scores[k, row])
    for row in range(n_rows):
        loss += weights[row] * (top[row] - scores[classes[row], row])
    for k in range(n_classes):
        for row in range(n_rows):
            scores[k, row] = share = exp_of_negative(scores[k, row] - top[row])
            others[row] += 0.0 if classes[row] == k else share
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
def curve(moved: Floats, probabilities: Floats, weights: Floats, means: Floats) -> None:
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
