"""The logistic likelihood and its derivatives. Two classes have one score, the log odds of the second; more have
a score each."""

import functools

import numpy as np
from numpy.typing import NDArray

from yanagi.native.matrix import Floats, Matrix

LEAST_CURVATURE = 1e-14


def log_probabilities(scores: Floats) -> Floats:
    """(classes, rows) from (scores, rows)."""
    if len(scores) == 1:
        softplus = np.log1p(np.exp(-np.abs(scores)))
        return np.minimum(np.vstack([-scores, scores]), 0) - softplus
    below_top = scores - scores.max(axis=0)
    return np.asarray(below_top - np.log(functools.reduce(np.add, np.exp(below_top))))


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

    def hessian_times(self, direction: Floats, probabilities: Floats) -> Floats:
        """The Hessian of minus the log likelihood, times coefficients."""
        moved = self.scores(direction)
        moved *= probabilities[-self.n_scores :]
        if self.n_scores == 1:
            return self.products(moved * probabilities[0])
        return self.products(moved - probabilities * moved.sum(axis=0))
