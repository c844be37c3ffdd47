"""The likelihood of a linear model under any loss, with its derivatives by the coefficients."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats
from yanagi.linear.basis import Basis, find_basis
from yanagi.linear.qr import qr_factor
from yanagi.linear.sparse_problem import SparseProblem
from yanagi.losses.base import Loss
from yanagi.losses.expansion import Expansion

_LEAST_CURVATURE = 1e-28  # keeps blocks of full rank, and stays negligible times the square of an outlier
_SAME_CURVATURE = 1e-7


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearProblem:
    """What a linear model is fitted to. It has a score for each of the loss's outputs."""

    matrix: Matrix
    outcome: NDArray[Any]
    weights: Floats
    loss: Loss
    offset: Floats | None = None
    """A known part of each row's scores, as `Loss` takes it."""

    @property
    def n_scores(self) -> int:
        return self.loss.n_outputs

    @functools.cached_property
    def shift(self) -> Floats:
        return self.matrix.rough_means()

    @functools.cached_property
    def moments(self) -> Floats:
        """Of the shifted columns."""
        return self.matrix.moments(self.weights, self.shift)

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(
            self,
            matrix=self.matrix.take(rows),
            outcome=self.outcome[rows],
            weights=self.weights[rows],
            offset=None if self.offset is None else self.offset[..., rows],
        )

    def scores(self, coefficients: Floats) -> Floats:
        """(scores, rows) without the offset, from the intercepts and the slopes of the columns as they are."""
        return np.asarray(self.matrix.times(coefficients[1:]) + coefficients[0][:, None])

    def start(self, intercept: bool) -> tuple[Floats, Floats]:
        """Where a solver starts, as `null_model` gives it."""
        return null_model(self, intercept)


Problem = LinearProblem | SparseProblem


def null_model(rows: Problem, intercept: bool) -> tuple[Floats, Floats]:
    """For each score, the intercept of the model with no terms, and a row's mean curvature there."""
    intercepts = np.zeros(rows.loss.n_outputs)
    if intercept:
        intercepts = rows.loss.best_constant(rows.outcome, rows.weights, rows.offset)
    scores = np.repeat(intercepts[:, None], len(rows.outcome), axis=1)
    _, hessians = rows.loss.gradient_hessian(rows.outcome, scores, rows.offset)
    return intercepts, np.average(hessians, axis=1, weights=rows.weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class Point:
    """The likelihood at some coefficients, which are of the shifted columns."""

    coefficients: Floats
    deviance: float
    gradient: Floats
    """Of the log likelihood."""
    expansions: dict[int, Expansion]
    """For each block, by its first row, and in that order."""


class _Block:
    """A run of rows that stays in the cache between its scores and its products."""

    def __init__(self, rows: LinearProblem, run: slice, shift: Floats) -> None:
        self.start = run.start
        self.loss = rows.loss
        self.outcome = np.array(rows.outcome[run])
        self.weights = np.array(rows.weights[run], np.float64)
        self.offset = None if rows.offset is None else rows.offset[..., run]
        self.dense = rows.matrix.dense_block(run, shift)
        self.sparse = None
        if len(rows.matrix.sparse_places):
            sparse = rows.matrix.take(run).sparse
            self.sparse = sparse, sparse.T

    def scores(self, coefficients: Floats) -> Floats:
        """(scores, rows) without the offset, from coefficients that have the dense columns first."""
        n_dense = len(self.dense)
        scores = coefficients[:n_dense].T @ self.dense
        if self.sparse:
            scores += (self.sparse[0] @ coefficients[n_dense:]).T
        return scores

    def expand(self, coefficients: Floats) -> tuple[Floats, Expansion]:
        """`Loss.expand` at these coefficients."""
        scores = self.scores(coefficients)
        if self.offset is not None:
            scores += self.offset
        return self.loss.expand(self.outcome, scores, self.weights)

    def products(self, by_row: Floats) -> Floats:
        """The columns, dense ones first, times a (scores, rows) array."""
        of_dense = self.dense @ by_row.T
        return np.vstack([of_dense, self.sparse[1] @ by_row.T]) if self.sparse else of_dense


class Likelihood:
    """The rows, with their dense columns shifted and laid out for repeated products."""

    def __init__(self, rows: LinearProblem, shift: Floats) -> None:
        self.rows = rows
        self.shift = shift
        self._last_basis: tuple[Floats, bool, Basis] | None = None
        matrix = rows.matrix
        self._order = np.concatenate([[0], 1 + matrix.dense_places, 1 + matrix.sparse_places])
        self._width = matrix.dense.n_columns + matrix.at.shape[1] + max(rows.n_scores, 2)

        def laid_out(span: tuple[int, int]) -> tuple[tuple[int, int], list[_Block]]:
            return span, [_Block(rows, run, shift) for run in matrix.blocks(span, self._width // 4, least=256)]

        self._blocks = dict(matrix.in_pieces(laid_out, self._width))

    @property
    def squares(self) -> Floats:
        """Each column's weighted sum of squares, the ones first."""
        sums, squares = self.rows.moments
        moved = np.append(0, self.rows.shift - self.shift)
        return np.asarray(squares + moved * (2 * sums + moved * sums[0]))

    def _each_block(self) -> Iterator[_Block]:
        return itertools.chain.from_iterable(self._blocks.values())

    def _summed(self, products_of: Callable[[_Block], Floats]) -> Floats:
        def summed(span: tuple[int, int]) -> Floats:
            return functools.reduce(np.add, map(products_of, self._blocks[span]))

        total = functools.reduce(np.add, self.rows.matrix.in_pieces(summed, self._width))
        in_place = np.empty_like(total)
        in_place[self._order] = total
        return in_place

    def at(self, coefficients: Floats) -> Point:
        ordered = coefficients[self._order]
        expansions = {}

        def gradient_of(block: _Block) -> Floats:
            residuals, expansion = block.expand(ordered)
            expansions[block.start] = expansion
            return block.products(residuals)

        gradient = self._summed(gradient_of)
        return Point(
            coefficients=coefficients,
            deviance=math.fsum(expansion.deviance for expansion in expansions.values()),
            gradient=gradient,
            expansions={start: expansions[start] for start in sorted(expansions)},
        )

    def hessian_times(self, point: Point, direction: Floats) -> Floats:
        """The Hessian of minus the log likelihood, times coefficients."""
        ordered = direction[self._order]

        def curved(block: _Block) -> Floats:
            moved = block.scores(ordered)
            point.expansions[block.start].multiply_by_hessian(moved)
            return block.products(moved)

        return self._summed(curved)

    def residuals(self, point: Point) -> Floats:
        """The weighted slope of each row's log likelihood, as (scores, rows)."""
        ordered = point.coefficients[self._order]
        return np.hstack([block.expand(ordered)[0] for block in self._each_block()])

    def curvatures(self, point: Point) -> Floats:
        """The weights of each score's own block of the Hessian."""
        curvatures = np.hstack([expansion.curvatures() for expansion in point.expansions.values()])
        np.maximum(curvatures, _LEAST_CURVATURE, out=curvatures)
        return np.multiply(curvatures, self.rows.weights, out=curvatures)

    def basis(self, curvature: Floats, intercept: bool) -> Basis:
        """Coordinates in which a block of the Hessian with these weights is the identity, to 1 part in 10⁷."""
        if self._last_basis is not None:
            earlier, had_intercept, basis = self._last_basis
            if had_intercept == intercept and (np.abs(curvature - earlier) <= _SAME_CURVATURE * earlier).all():
                return basis
        matrix = self.rows.matrix
        basis = find_basis(qr_factor(matrix, curvature, self.shift), matrix.width, intercept)[0]
        self._last_basis = curvature, intercept, basis
        return basis

    def scores(self, coefficients: Floats) -> Floats:
        """(scores, rows), with the offset."""
        scores = np.hstack([moved for _, moved in self.moves(coefficients)])
        return scores if self.rows.offset is None else scores + self.rows.offset

    def moves(self, direction: Floats) -> Iterator[tuple[NDArray[Any], Floats]]:
        """For each block, its outcomes, and what a change in the coefficients adds to its scores."""
        ordered = direction[self._order]
        for block in self._each_block():
            yield block.outcome, block.scores(ordered)
