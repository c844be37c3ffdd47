"""A linear model with an L2 penalty on a sparse matrix: at one alpha, or at the best on some folds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.linear.alpha_search import MOST_ALPHAS, PATH_RATIO, Folds, best_alpha, held_out_deviances
from yanagi.linear.sparse_newton import SparseNewton
from yanagi.linear.sparse_problem import SparseProblem
from yanagi.parallel.blas import blas_threads

# As shares of the objective. A small problem is solved to the last digits, since they cost next to nothing.
_TOLERANCE = 1e-10
_TOLERANCE_IF_SMALL = 1e-19
_MOST_CELLS_IF_SMALL = 1_000_000
_TOLERANCE_ON_FOLDS = 1e-4
_ROOM_ABOVE = 16.0


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseFit:
    coefficients: Floats
    """(1 + columns, scores): the intercepts and then the slopes."""
    alpha: float
    deviance: float
    null_deviance: float
    converged: bool


class SparsePath:
    """Fits of the same rows, each of which starts from the one before."""

    def __init__(self, rows: SparseProblem, intercept: bool, standardize: bool) -> None:
        self._solver = SparseNewton(rows, intercept)
        self.scales = rows.spread if standardize else np.ones(rows.matrix.shape[1])
        self._tolerance = _TOLERANCE_IF_SMALL if rows.matrix.nnz <= _MOST_CELLS_IF_SMALL else _TOLERANCE

    def at(self, alpha: float, tolerance: float | None = None) -> SparseFit:
        """Minimise `deviance + alpha * |slopes|²`, for an alpha above 0."""
        solver = self._solver
        with blas_threads(1):  # its vectors are short, and threads that wait would hold up the products
            converged = solver.minimise(alpha * self.scales**2, tolerance or self._tolerance)
        return SparseFit(
            coefficients=solver.coefficients,
            alpha=alpha,
            deviance=solver.deviance,
            null_deviance=solver.null_deviance,
            converged=converged,
        )


class FoldPath:
    """A `Descent` on one fold, which keeps the held-out rows' scores at each alpha.

    If `is_rough`, its fits are only as precise as the choice of alpha needs.
    """

    def __init__(
        self,
        rows: SparseProblem,
        fold: tuple[NDArray[Any], NDArray[Any]],
        intercept: bool,
        standardize: bool,
        is_rough: bool = True,
    ) -> None:
        self._tolerance = _TOLERANCE_ON_FOLDS if is_rough else None
        self._path = SparsePath(rows.take(fold[0]), intercept, standardize)
        self.held = rows.take(fold[1])
        self.scores: list[Floats] = []

    def __call__(self, alpha: float) -> float:
        self.scores.append(self.held.scores(self._path.at(alpha, self._tolerance).coefficients))
        return self.held.expand(self.scores[-1])[1].deviance


def falling_alphas(rows: SparseProblem, standardize: bool, ratio: float = PATH_RATIO) -> tuple[Floats, int]:
    """Alphas from all but constant, and how many to try in any case: until a usual column has begun to count."""
    n_rows, n_columns = rows.matrix.shape
    squares = rows.weights.sum() * (np.ones(1) if standardize else rows.spread**2)
    highest = _ROOM_ABOVE * squares.max() * max(n_columns / n_rows, 1)
    least_tried = 1 + math.ceil(math.log(highest / np.median(squares), ratio))
    return highest / ratio ** np.arange(least_tried + MOST_ALPHAS * math.log(PATH_RATIO, ratio)), least_tried


def fit_sparse(rows: SparseProblem, intercept: bool, alpha: float | Folds, standardize: bool) -> SparseFit:
    """Minimise `deviance + alpha * |slopes|²`. In place of alpha, give the folds to choose it on."""
    if isinstance(alpha, Iterable):
        alphas, least_tried = falling_alphas(rows, standardize)
        descents = [FoldPath(rows, fold, intercept, standardize) for fold in alpha]
        alpha = best_alpha(alphas, held_out_deviances(descents, alphas, least_tried))
    return SparsePath(rows, intercept, standardize).at(alpha)
