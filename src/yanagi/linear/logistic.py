"""Logistic regression, for two classes or many."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.linear.basis import find_basis
from yanagi.linear.likelihood import LEAST_CURVATURE, Likelihood
from yanagi.linear.newton import Newton, own_basis
from yanagi.linear.ridge import centred_products, column_scales
from yanagi.linear.triangle import triangulate
from yanagi.native.blas import blas_threads
from yanagi.native.columns import Columns
from yanagi.native.matrix import Floats, Matrix
from yanagi.native.threads import Threads, thread_count

_TOLERANCE = 1e-10
_TOLERANCE_ON_THE_PATH = 1e-2
_PATH_RATIO = 4.0
_MOST_ALPHAS = 24


@dataclass(frozen=True)
class Rows:
    """A classification problem. `classes` are codes from 0."""

    matrix: Matrix
    classes: NDArray[np.integer]
    n_classes: int
    weights: Floats

    def take(self, rows: NDArray[Any]) -> "Rows":
        return Rows(self.matrix.take(rows), self.classes[rows], self.n_classes, self.weights[rows])

    def likelihood(self, shift: Floats) -> Likelihood:
        return Likelihood(self.matrix, self.classes, self.n_classes, self.weights, shift)

    def null_deviance(self, intercept: bool) -> float:
        """Of the model with no terms."""
        totals = np.bincount(self.classes, self.weights)
        totals = totals[totals > 0]
        return float(-2 * np.sum(totals * np.log(totals / totals.sum() if intercept else 1 / self.n_classes)))

    def spread(self) -> Floats:
        """Each column's standard deviation."""
        products = self.matrix.cross_products(self.weights, self.matrix.rough_means())
        return column_scales(np.diag(centred_products(products)), products[0, 0])


@dataclass(frozen=True)
class LogisticFit:
    coefficients: Floats
    """(1 + width, scores): the intercepts and then the slopes, 0 where aliased."""
    kept: NDArray[np.intp]
    """The rows of `coefficients` that are not aliased."""
    deviance: float
    converged: bool
    std_errors: Floats | None = None
    """As `coefficients`; None under a penalty."""
    separating: tuple[int, ...] = ()
    """The columns whose coefficients grow without bound."""


def fit_unpenalised(rows: Rows, intercept: bool) -> LogisticFit:
    """Maximum likelihood. With many classes, the first is the reference, and its coefficients are 0."""
    width, first = rows.matrix.width, int(not intercept)
    kept = find_basis(triangulate(rows.matrix, rows.weights), width, intercept)[0].kept
    rows = Rows(rows.matrix.select(kept[kept > 0] - 1), rows.classes, rows.n_classes, rows.weights)
    problem = rows.likelihood(rows.matrix.rough_means() * intercept)
    solver = Newton(problem, intercept)
    converged = solver.maximise(None, _TOLERANCE)
    shifted = solver.coefficients - solver.coefficients[:, :1] if rows.n_classes > 2 else solver.coefficients
    coefficients, std_errors = np.zeros((2, width + 1, problem.n_scores))
    coefficients[kept] = _unshifted(shifted, problem.shift)[first:]
    std_errors[kept] = _std_errors(problem, np.exp(solver.logs), intercept)[first:]
    separating = kept[kept > 0][_separating(problem, solver, rows.spread())] - 1
    return LogisticFit(coefficients, kept, solver.deviance, converged, std_errors, tuple(separating.tolist()))


def fit_penalised(rows: Rows, intercept: bool, alpha: float, standardize: bool) -> LogisticFit:
    """Minimise `deviance + alpha * |slopes|²`."""
    if rows.matrix.width > 2 * rows.matrix.n_rows:
        narrow, to_columns = _in_row_space(rows, intercept, standardize)
        fit = fit_penalised(narrow, intercept, alpha, False)
        coefficients = to_columns(fit.coefficients)
        return replace(fit, coefficients=coefficients, kept=np.arange(int(not intercept), len(coefficients)))
    problem = rows.likelihood(rows.matrix.rough_means() * intercept)
    solver = Newton(problem, intercept)
    converged = solver.maximise(alpha * _unit_penalty(rows, standardize), _TOLERANCE)
    kept = np.arange(int(not intercept), rows.matrix.width + 1)
    return LogisticFit(_unshifted(solver.coefficients, problem.shift), kept, solver.deviance, converged)


def choose_alpha(
    rows: Rows, folds: Iterable[tuple[NDArray[Any], NDArray[Any]]], intercept: bool, standardize: bool
) -> float:
    """Lower alpha, each fit starting from the last, for as long as the held-out deviance falls."""
    if rows.matrix.width > 2 * rows.matrix.n_rows:
        return choose_alpha(_in_row_space(rows, intercept, standardize)[0], folds, intercept, False)
    shift, parts = rows.matrix.rough_means() * intercept, [(rows.take(a), rows.take(b)) for a, b in folds]
    problems = [
        (Newton(a.likelihood(shift), intercept), _unit_penalty(a, standardize), b.likelihood(shift)) for a, b in parts
    ]

    def held_out_deviance(problem: tuple[Newton, Floats, Likelihood]) -> float:
        solver, unit_penalty, held = problem
        solver.maximise(alphas[len(losses)] * unit_penalty, _TOLERANCE_ON_THE_PATH)
        return held.evaluate(held.scores(solver.coefficients))[0]

    highest = rows.weights.sum() * (1 if standardize else float(np.median(np.append(rows.spread(), 1)) ** 2))
    alphas, losses = highest / _PATH_RATIO ** np.arange(_MOST_ALPHAS), list[float]()
    while len(losses) < 2 or (len(losses) < len(alphas) and losses[-1] < losses[-2] - 1e-4 * losses[0]):
        with blas_threads(1 if len(problems) > 1 else thread_count()):
            losses.append(sum(Threads().map(held_out_deviance, problems)))
    best = int(np.argmin(losses))
    if not 0 < best < len(losses) - 1:
        return float(alphas[best])
    before, at, after = losses[best - 1 : best + 2]  # the lowest point of the parabola through these
    return float(alphas[best] * _PATH_RATIO ** ((after - before) / (2 * (before - 2 * at + after))))


def _in_row_space(rows: Rows, intercept: bool, standardize: bool) -> tuple[Rows, Callable[[Floats], Floats]]:
    """Penalised slopes lie in the span of the rows, so a wide problem is a square one. Also gives the way back."""
    shift, array = rows.matrix.rough_means(), rows.matrix.to_array()
    array -= shift
    means = np.average(array, axis=0, weights=rows.weights)
    array -= means
    scales = column_scales(rows.weights @ np.square(array), rows.weights.sum()) if standardize else np.ones(len(shift))
    if not intercept:
        array += shift + means
    directions, scores = np.linalg.qr((array / scales).T)

    def to_columns(coefficients: Floats) -> Floats:
        slopes = directions @ coefficients[1:] / scales[:, None]
        return _unshifted(np.vstack([coefficients[0], slopes]), (shift + means) * intercept)

    return replace(rows, matrix=Matrix.of(Columns(scores.T))), to_columns


def _unit_penalty(rows: Rows, standardize: bool) -> Floats:
    return np.append(0, rows.spread() ** 2 if standardize else np.ones(rows.matrix.width))


def _unshifted(coefficients: Floats, shift: Floats) -> Floats:
    return np.vstack([coefficients[0] - shift @ coefficients[1:], coefficients[1:]])


def _separating(problem: Likelihood, solver: Newton, spread: Floats) -> NDArray[np.bool_]:
    """Under separation some direction helps some rows and hurts none. Newton's last step is one, where at a finite
    optimum it would have vanished; under complete separation the coefficients themselves are another."""
    for direction, slack in (solver.last_step, 0.05), (solver.coefficients, 0.0):
        moved = problem.scores(direction)
        if problem.n_scores == 1:
            moved = np.vstack([np.zeros_like(moved), moved])
        gains = moved[problem.own_class] - moved
        if gains.max() > 0.1 and gains.min() >= -slack * gains.max():
            sizes = np.abs(direction[1:]).max(axis=1) * spread
            return np.asarray(sizes >= 0.02 * sizes.max(initial=0))
    return np.zeros(len(spread), bool)


def _std_errors(problem: Likelihood, probabilities: Floats, intercept: bool) -> Floats:
    """Of the unshifted coefficients; with many classes, of their differences from the first class's."""
    if problem.n_scores == 1:
        basis = own_basis(problem, problem.curvatures(probabilities)[0], intercept)
        return np.asarray(np.linalg.norm(basis.to_coefficients(np.eye(len(basis.kept))), axis=1, keepdims=True))
    basis = own_basis(problem, problem.weights, intercept)
    rank, others = len(basis.kept), problem.n_scores - 1
    hessian, coordinates_of = np.zeros((others * rank, others * rank)), basis.coordinates(problem.matrix)
    for rows in problem.matrix.blocks(width=len(hessian)):
        coordinates = coordinates_of(rows).T * np.sqrt(problem.weights[rows])
        by_class = probabilities[1:, None, rows] * coordinates
        hessian -= by_class.reshape(len(hessian), -1) @ by_class.reshape(len(hessian), -1).T
        for other, block in enumerate(by_class):
            own = slice(other * rank, (other + 1) * rank)
            hessian[own, own] += block @ coordinates.T
    curvatures, directions = np.linalg.eigh(hessian)
    roots = (directions / np.sqrt(np.maximum(curvatures, LEAST_CURVATURE))).reshape(others, rank, -1)
    std_errors = [np.linalg.norm(basis.to_coefficients(root), axis=1) for root in roots]
    return np.column_stack([np.zeros(problem.matrix.width + 1), *std_errors])
