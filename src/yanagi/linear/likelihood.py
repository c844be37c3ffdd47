"""The logistic likelihood and its derivatives.

Two classes have one score, the log odds of the second. More have a score each, and each class's own block of the
Hessian preconditions conjugate gradients, so Newton's method never forms the whole Hessian.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from yanagi.native.matrix import Floats, Matrix
from yanagi.native.threads import checkpoint

LEAST_CURVATURE = 1e-14
_MOST_INNER_STEPS = 50


def log_probabilities(scores: Floats) -> Floats:
    """(classes, rows) from (scores, rows)."""
    if len(scores) == 1:
        softplus = np.log1p(np.exp(-np.abs(scores)))
        return np.minimum(np.vstack([-scores, scores]), 0) - softplus
    below_top = scores - scores.max(axis=0)
    return np.asarray(below_top - np.log(np.exp(below_top).cumsum(axis=0)[-1]))


class Likelihood:
    """The rows, with their dense columns shifted and laid out for repeated products."""

    def __init__(
        self, matrix: Matrix, classes: NDArray[np.integer], n_classes: int, weights: Floats, shift: Floats
    ) -> None:
        self.matrix, self.weights, self.shift = matrix, weights, shift
        self.n_scores = 1 if n_classes == 2 else n_classes
        self.own_class = classes, np.arange(matrix.n_rows)
        self.dense = np.empty((matrix.dense.n_columns + 1, matrix.n_rows))
        for rows in matrix.blocks():
            self.dense[:, rows] = matrix.dense_block(rows, shift)
        self.dense_places, self.sparse_places = np.append(0, 1 + matrix.dense_places), 1 + matrix.sparse_places

    def scores(self, coefficients: Floats) -> Floats:
        scores = coefficients[self.dense_places].T @ self.dense
        if len(self.sparse_places):
            scores += (self.matrix.sparse @ coefficients[self.sparse_places]).T
        return scores

    def products(self, by_row: Floats) -> Floats:
        """The weighted columns times a (scores, rows) array."""
        by_row, products = (by_row * self.weights).T, np.empty((self.matrix.width + 1, self.n_scores))
        products[self.dense_places] = self.dense @ by_row
        if len(self.sparse_places):
            products[self.sparse_places] = self.matrix.sparse.T @ by_row
        return products

    def evaluate(self, scores: Floats) -> tuple[float, Floats]:
        """The deviance, and each class's log probability."""
        logs = log_probabilities(scores)
        return float(-2 * logs[self.own_class] @ self.weights), logs

    def gradient(self, logs: Floats, probabilities: Floats) -> Floats:
        """Of the log likelihood."""
        residuals = -probabilities
        residuals[self.own_class] = -np.expm1(logs[self.own_class])
        return self.products(residuals[-self.n_scores :])

    def curvatures(self, probabilities: Floats) -> Floats:
        """The weights of each score's own block of the Hessian."""
        own = probabilities[-self.n_scores :]
        return np.maximum(own * (probabilities[0] if self.n_scores == 1 else 1 - own), LEAST_CURVATURE) * self.weights

    def newton_step(
        self, gradient: Floats, probabilities: Floats, penalty: Floats, precondition: Callable[[Floats], Floats]
    ) -> Floats:
        direction = precondition(gradient)
        if self.n_scores == 1:
            return direction
        step, left, size = np.zeros_like(gradient), gradient.copy(), float(np.vdot(gradient, direction))
        small_enough = size * min(1e-2, max(size, 1e-8))
        for _ in range(_MOST_INNER_STEPS):
            checkpoint()
            moved = self.scores(direction) * probabilities
            curved = self.products(moved - probabilities * moved.sum(axis=0)) + penalty * direction
            if not (curvature := np.vdot(direction, curved)) > 0:
                break
            step += size / curvature * direction
            left -= size / curvature * curved
            preconditioned = precondition(left)
            previous, size = size, float(np.vdot(left, preconditioned))
            if size <= small_enough:
                break
            direction = preconditioned + size / previous * direction
        return step
