"""The logistic likelihood and its derivatives. Two classes have one score, the log odds of the second; more have
a score each."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats
from yanagi.linear.basis import Basis, find_basis
from yanagi.linear.qr import qr_factor
from yanagi.losses.softmax import softmax_gradient, softmax_hessian_product

_LEAST_CURVATURE = 1e-28  # keeps blocks of full rank, and stays negligible times the square of an outlier


@dataclass(frozen=True)
class ClassifiedRows:
    """What a logistic regression is fitted to. `classes` are codes from 0."""

    matrix: Matrix
    classes: NDArray[np.integer]
    n_classes: int
    weights: Floats

    @property
    def n_scores(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @functools.cached_property
    def totals(self) -> Floats:
        """Each class's weight."""
        return np.asarray(np.bincount(self.classes, self.weights, self.n_classes), np.float64)

    @functools.cached_property
    def shift(self) -> Floats:
        return self.matrix.rough_means()

    @functools.cached_property
    def moments(self) -> Floats:
        """Of the shifted columns."""
        return self.matrix.moments(self.weights, self.shift)

    def take(self, rows: NDArray[Any]) -> "ClassifiedRows":
        return ClassifiedRows(self.matrix.take(rows), self.classes[rows], self.n_classes, self.weights[rows])

    def null_deviance(self, intercept: bool) -> float:
        """Of the model with no terms."""
        totals = self.totals[self.totals > 0]
        return float(-2 * np.sum(totals * np.log(totals / totals.sum() if intercept else 1 / self.n_classes)))


class Point(NamedTuple):
    """The likelihood at some coefficients, which are of the shifted columns."""

    coefficients: Floats
    deviance: float
    gradient: Floats
    """Of the log likelihood."""
    probabilities: dict[int, Floats]
    """(classes, rows) for each block, by its first row."""


class _Block:
    """A run of rows that stays in the cache between its scores and its products."""

    def __init__(self, rows: ClassifiedRows, run: slice, shift: Floats) -> None:
        self.start = run.start
        self.shape = rows.n_classes, run.stop - run.start
        self.n_scores = rows.n_scores
        self.classes = np.array(rows.classes[run], np.intp)
        self.weights = np.array(rows.weights[run], np.float64)
        self.dense = rows.matrix.dense_block(run, shift)
        self.sparse = None
        if len(rows.matrix.sparse_places):
            sparse = rows.matrix.take(run).sparse
            self.sparse = sparse, sparse.T

    def scores(self, coefficients: Floats) -> Floats:
        """(classes, rows), from coefficients that have the dense columns first."""
        scores = np.zeros(self.shape)
        n_dense = len(self.dense)
        own = np.matmul(coefficients[:n_dense].T, self.dense, out=scores[-self.n_scores :])
        if self.sparse:
            own += (self.sparse[0] @ coefficients[n_dense:]).T
        return scores

    def products(self, by_row: Floats) -> Floats:
        """The columns, dense ones first, times a (classes, rows) array."""
        by_row = by_row[-self.n_scores :].T
        return np.vstack([self.dense @ by_row, self.sparse[1] @ by_row]) if self.sparse else self.dense @ by_row


class Likelihood:
    """The rows, with their dense columns shifted and laid out for repeated products."""

    def __init__(self, rows: ClassifiedRows, shift: Floats) -> None:
        self.rows = rows
        self.shift = shift
        matrix = rows.matrix
        self._order = np.concatenate([[0], 1 + matrix.dense_places, 1 + matrix.sparse_places])
        self._width = matrix.dense.n_columns + matrix.at.shape[1] + rows.n_classes

        def laid_out(span: tuple[int, int]) -> tuple[tuple[int, int], list[_Block]]:
            return span, [_Block(rows, run, shift) for run in matrix.blocks(span, self._width // 4, least=256)]

        self._blocks = dict(matrix.in_pieces(laid_out, self._width))

    @property
    def squares(self) -> Floats:
        """Each column's weighted sum of squares, the ones first."""
        sums, squares = self.rows.moments
        moved = np.append(0, self.rows.shift - self.shift)
        return np.asarray(squares + moved * (2 * sums + moved * sums[0]))

    def _summed(self, products_of: Callable[[_Block], Floats]) -> Floats:
        def summed(span: tuple[int, int]) -> Floats:
            return functools.reduce(np.add, map(products_of, self._blocks[span]))

        total = functools.reduce(np.add, self.rows.matrix.in_pieces(summed, self._width))
        in_place = np.empty_like(total)
        in_place[self._order] = total
        return in_place

    def at(self, coefficients: Floats) -> Point:
        ordered = coefficients[self._order]
        probabilities = {}
        deviances = {}

        def gradient_of(block: _Block) -> Floats:
            probabilities[block.start] = scores = block.scores(ordered)
            work = np.empty((3, len(block.weights)))
            residuals = np.empty_like(scores)
            deviances[block.start] = softmax_gradient(scores, block.classes, block.weights, work, residuals)
            return block.products(residuals)

        gradient = self._summed(gradient_of)
        return Point(coefficients, math.fsum(deviances.values()), gradient, probabilities)

    def hessian_times(self, point: Point, direction: Floats) -> Floats:
        """The Hessian of minus the log likelihood, times coefficients."""
        ordered = direction[self._order]

        def curved(block: _Block) -> Floats:
            moved = block.scores(ordered)
            softmax_hessian_product(
                moved, point.probabilities[block.start], block.weights, np.empty(len(block.weights))
            )
            return block.products(moved)

        return self._summed(curved)

    def probabilities(self, point: Point) -> Floats:
        """(classes, rows)."""
        return np.hstack([point.probabilities[start] for start in sorted(point.probabilities)])

    def curvatures(self, point: Point) -> Floats:
        """The weights of each score's own block of the Hessian."""
        shares = self.probabilities(point)
        if len(shares) == 2:
            curvatures = shares[:1] * shares[1]
        else:  # 1 - share has no digits left where a class is all but certain
            is_likely = shares > 0.5
            curvatures = shares * np.where(is_likely, shares.sum(axis=0, where=~is_likely), 1 - shares)
        np.maximum(curvatures, _LEAST_CURVATURE, out=curvatures)
        return np.multiply(curvatures, self.rows.weights, out=curvatures)

    def basis(self, curvature: Floats, intercept: bool) -> Basis:
        """Coordinates in which a block of the Hessian with these weights is the identity."""
        matrix = self.rows.matrix
        return find_basis(qr_factor(matrix, curvature, self.shift), matrix.width, intercept)[0]

    def is_separated_by(self, direction: Floats, slack: float) -> bool:
        """Whether it raises some row's own class above another, and lowers none by over `slack` times as much."""
        ordered = direction[self._order]
        least = 0.0
        most = 0.0
        for block in itertools.chain.from_iterable(self._blocks.values()):
            moved = block.scores(ordered)
            gains = np.take_along_axis(moved, block.classes[None], 0) - moved
            least = min(least, gains.min())
            most = max(most, gains.max())
            if least < 0 and not slack:
                return False
        return most > 0.1 and least >= -slack * most
