"""Logistic regression, for two classes or many."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays import lapack
from yanagi.arrays.columns import Columns
from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats, Indices
from yanagi.linear.basis import Basis, find_basis, unshifted
from yanagi.linear.likelihood import Likelihood, LinearProblem
from yanagi.linear.newton import Newton
from yanagi.linear.qr import qr_factor
from yanagi.linear.scales import standard_deviations
from yanagi.linear.spectrum import decompose
from yanagi.losses.expansion import SoftmaxExpansion
from yanagi.losses.links import MULTINOMIAL_LOGIT
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads, thread_count

Folds = Iterable[tuple[NDArray[Any], NDArray[Any]]]

_TOLERANCE = 1e-10
_TOLERANCE_ON_THE_PATH = 1e-2
_PATH_RATIO = 4.0
_MOST_ALPHAS = 24
_CELLS_OF_CLUSTERS = 2**22
_ADDED_CURVATURE = 1e-13  # more than rounding, so that standard errors exist under separation


class ClassifiedRows(LinearProblem):
    """The outcome is class codes from 0, and the loss is log loss. Two classes have one score, and more one each."""

    @property
    def n_classes(self) -> int:
        return max(self.n_scores, 2)

    @functools.cached_property
    def totals(self) -> Floats:
        """Each class's weight."""
        return np.asarray(np.bincount(self.outcome, self.weights, self.n_classes), np.float64)

    def start(self, intercept: bool) -> tuple[Floats, Floats]:
        """From smoothed shares, so that a class which a fold lacks does not start far out."""
        logs = np.log(self.totals + 0.1) if intercept else np.zeros(self.n_classes)
        shares = MULTINOMIAL_LOGIT.inverse(logs)
        intercepts = logs - logs.mean() if self.n_scores > 1 else np.diff(logs)
        return intercepts, (shares * (1 - shares))[-self.n_scores :]

    def null_deviance(self, intercept: bool) -> float:
        """Of the model with no terms."""
        totals = self.totals[self.totals > 0]
        return float(-2 * np.sum(totals * np.log(totals / totals.sum() if intercept else 1 / self.n_classes)))


@dataclass(frozen=True, kw_only=True)
class LogisticFit:
    coefficients: Floats
    """(1 + width, scores): the intercepts and then the slopes, 0 where aliased."""
    kept: Indices
    """The rows of `coefficients` that are not aliased."""
    deviance: float
    converged: bool
    alpha: float = 0.0
    std_errors: Floats | None = None
    """As `coefficients`; None under a penalty."""
    separating: tuple[int, ...] = ()
    """The columns whose coefficients grow without bound."""


def fit_unpenalised(rows: ClassifiedRows, intercept: bool, clusters: NDArray[Any] | None = None) -> LogisticFit:
    """Maximum likelihood. With many classes, the first is the reference, and its coefficients are 0.

    With `clusters`, which are codes, the standard errors allow for correlation within each.
    """
    width = rows.matrix.width
    first = int(not intercept)
    qr = qr_factor(rows.matrix, rows.weights)
    basis = find_basis(qr, width, intercept)[0]
    kept = basis.kept
    columns = basis.kept[basis.kept > 0] - 1
    basis = Basis(kept=np.arange(first, len(columns) + 1), shift=basis.shift[columns], inverse=basis.inverse)
    likelihood = Likelihood(replace(rows, matrix=rows.matrix.select(columns)), basis.shift)
    solver = Newton(likelihood, intercept, basis)
    solver.maximise(None, _TOLERANCE)
    converged = solver.maximise(None, _TOLERANCE, refresh=True)  # standard errors and separation need true curvature
    spread = np.linalg.norm(qr.factor[1:, 1 + columns], axis=0)
    separating = _separating(solver, spread)
    if _has_far_rows(likelihood.rows.matrix.select(np.flatnonzero(separating)).dense):
        solver.maximise(None, 0, refresh=True)  # such a row holds its slope near 0 for many steps that gain nothing
        converged = solver.maximise(None, _TOLERANCE, refresh=True)
        separating = _separating(solver, spread)
    shifted = solver.point.coefficients
    coefficients = np.zeros((width + 1, rows.n_scores))
    std_errors = np.zeros_like(coefficients)
    coefficients[kept] = unshifted(shifted - shifted[:, :1] if rows.n_scores > 1 else shifted, basis.shift)[first:]
    std_errors[kept] = _std_errors(solver, clusters)[first:]
    unbounded = tuple(columns[separating].tolist())
    return LogisticFit(
        coefficients=coefficients,
        kept=kept,
        deviance=solver.point.deviance,
        converged=converged,
        alpha=0.0,
        std_errors=std_errors,
        separating=unbounded,
    )


def fit_penalised(rows: ClassifiedRows, intercept: bool, alpha: float | Folds, standardize: bool) -> LogisticFit:
    """Minimise `deviance + alpha * |slopes|²`. In place of alpha, give the folds to choose it on."""
    kept = np.arange(int(not intercept), rows.matrix.width + 1)
    if rows.matrix.width > 2 * rows.matrix.n_rows:
        narrow, to_columns = _in_row_space(rows, intercept, standardize)
        fit = fit_penalised(narrow, intercept, alpha, False)
        return replace(fit, coefficients=to_columns(fit.coefficients), kept=kept)
    if isinstance(alpha, Iterable):
        alpha = _choose_alpha(rows, alpha, intercept, standardize)
    solver = Newton(Likelihood(rows, rows.shift * intercept), intercept)
    converged = solver.maximise(alpha * _unit_penalty(rows, standardize), _TOLERANCE)
    coefficients = unshifted(solver.point.coefficients, solver.likelihood.shift)
    return LogisticFit(
        coefficients=coefficients, kept=kept, deviance=solver.point.deviance, converged=converged, alpha=alpha
    )


def _choose_alpha(rows: ClassifiedRows, folds: Folds, intercept: bool, standardize: bool) -> float:
    """Lower alpha, each fit starting from the last, for as long as the held-out deviance falls."""

    def descent(fitted: ClassifiedRows, held: ClassifiedRows) -> Callable[[float], float]:
        solver = Newton(Likelihood(fitted, fitted.shift * intercept), intercept)
        unit_penalty = _unit_penalty(fitted, standardize)
        assessed = Likelihood(held, solver.likelihood.shift)

        def held_out_deviance(alpha: float) -> float:
            solver.maximise(alpha * unit_penalty, _TOLERANCE_ON_THE_PATH)
            return assessed.at(solver.point.coefficients).deviance

        return held_out_deviance

    descents = [descent(rows.take(fitted), rows.take(held)) for fitted, held in folds]
    highest = rows.weights.sum() * (1 if standardize else float(np.median(np.append(_spread(rows), 1)) ** 2))
    alphas = highest / _PATH_RATIO ** np.arange(_MOST_ALPHAS)
    losses = list[float]()
    while len(losses) < 2 or (len(losses) < len(alphas) and losses[-1] < losses[-2] - 1e-4 * losses[0]):
        with blas_threads(1 if len(descents) > 1 else thread_count()):
            losses.append(sum(Threads().map(lambda deviance_at: deviance_at(alphas[len(losses)]), descents)))
    best = int(np.argmin(losses))
    if not 0 < best < len(losses) - 1:
        return float(alphas[best])
    before, at, after = losses[best - 1 : best + 2]  # the lowest point of the parabola through these
    return float(alphas[best] * _PATH_RATIO ** ((after - before) / (2 * (before - 2 * at + after))))


def _in_row_space(
    rows: ClassifiedRows, intercept: bool, standardize: bool
) -> tuple[ClassifiedRows, Callable[[Floats], Floats]]:
    """Penalised slopes lie in the span of the rows, so a wide problem is a square one. Also gives the way back."""
    matrix = rows.matrix
    spectrum = decompose(matrix.with_column(np.zeros(matrix.n_rows)), rows.weights, intercept, standardize, None)
    means = spectrum.means[:-1]
    scores = matrix.projection(np.pad(spectrum.directions, [(1, 0), (0, 0)]), means)(slice(0, matrix.n_rows))

    def to_columns(coefficients: Floats) -> Floats:
        return unshifted(np.vstack([coefficients[0], spectrum.directions @ coefficients[1:]]), means)

    return replace(rows, matrix=Matrix.of(Columns(scores))), to_columns


def _spread(rows: ClassifiedRows) -> Floats:
    sums, squares = rows.moments
    return standard_deviations(sums, squares, rows.shift)


def _unit_penalty(rows: ClassifiedRows, standardize: bool) -> Floats:
    return np.append(0, _spread(rows) ** 2 if standardize else np.ones(rows.matrix.width))


def _separating(solver: Newton, spread: Floats) -> NDArray[np.bool_]:
    """Under separation some direction helps some rows and hurts none. Newton's last step is one, where at a finite
    optimum it would have vanished; under complete separation the coefficients themselves are another."""
    coefficients = solver.point.coefficients
    for direction, slack in (solver.last_step, 0.05), (coefficients, 0.0):
        moves = np.abs(direction[1:]).max(axis=1)
        grows = moves > 1e-4 * np.abs(coefficients[1:]).max(axis=1)  # a far row gains from a step too small to matter
        found = grows & (moves * spread >= 0.02 * (moves * spread).max(initial=0))
        if found.any() and _separates(solver.likelihood, direction, slack):
            return np.asarray(found)
    return np.zeros(len(spread), bool)


def _separates(likelihood: Likelihood, direction: Floats, slack: float) -> bool:
    """Whether it raises some row's own class above another, and lowers none by over `slack` times as much."""
    least = 0.0
    most = 0.0
    for classes, moved in likelihood.moves(direction):
        if len(moved) == 1:
            gains = np.where(classes, moved, -moved)
        else:
            gains = np.take_along_axis(moved, classes[None], 0) - moved
        least = min(least, gains.min())
        most = max(most, gains.max())
        if least < 0 and not slack:
            return False
    return most > 0.1 and least >= -slack * most


def _has_far_rows(columns: Columns) -> bool:
    """Whether some value, such as a code for "missing", is a million times as far from the middle as a usual one."""
    distances = (np.abs(values - np.median(values)) for values in map(columns.column, range(columns.n_columns)))
    return any(each.max() > 1e6 * np.median(each[each > 0]) for each in distances if each.any())


def _std_errors(solver: Newton, clusters: NDArray[Any] | None) -> Floats:
    """Of the unshifted coefficients; with many classes, of their differences from the first class's."""
    likelihood = solver.likelihood
    rows = solver.likelihood.rows
    if rows.n_scores == 1:
        return _errors_of(solver, np.asarray(solver.roots)[:1], clusters)
    probabilities = np.hstack([cast(SoftmaxExpansion, each).probabilities for each in solver.point.expansions.values()])
    curvatures = likelihood.curvatures(solver.point)
    basis = likelihood.basis(curvatures.sum(axis=0), solver.intercept)
    others = rows.n_scores - 1
    rank = len(basis.kept)
    coordinates_of = basis.coordinates(rows.matrix)
    hessian = np.zeros((others * rank, others * rank))
    own_blocks = np.zeros((others, rank, rank))
    for run in rows.matrix.blocks(width=len(hessian)):
        coordinates = np.ascontiguousarray(coordinates_of(run).T)
        by_class = ((probabilities[1:, run] * np.sqrt(rows.weights[run]))[:, None] * coordinates).reshape(
            len(hessian), -1
        )
        hessian -= by_class @ by_class.T
        own_blocks += (curvatures[1:, None, run] * coordinates) @ coordinates.T
    hessian.reshape(others, rank, others, rank)[range(others), :, range(others)] = own_blocks
    factor, failed = lapack.dpotrf(hessian + _ADDED_CURVATURE * np.eye(len(hessian)))
    roots = (np.full_like(factor, np.nan) if failed else lapack.dtrtri(factor)[0]).reshape(others, rank, -1)
    by_column = np.zeros((others, rows.matrix.width + 1, len(hessian)))
    by_column[:, basis.kept] = basis.inverse @ roots
    return np.column_stack([np.zeros(rows.matrix.width + 1), _errors_of(solver, by_column, clusters)])


def _errors_of(solver: Newton, roots: Floats, clusters: NDArray[Any] | None) -> Floats:
    """A column for each of the last classes, from its rows of a root of the shifted coefficients' covariance."""
    if clusters is not None:
        roots = roots @ _clustered_root(solver, roots, clusters)
    return np.column_stack([np.linalg.norm(unshifted(root, solver.likelihood.shift), axis=1) for root in roots])


def _clustered_root(solver: Newton, roots: Floats, clusters: NDArray[Any]) -> Floats:
    """A root of the cross products of the clusters' scores along `roots`, with Stata's factor."""
    likelihood = solver.likelihood
    rows = likelihood.rows
    residuals = likelihood.residuals(solver.point)[-len(roots) :]
    counts = np.bincount(clusters)
    bounds = np.append(0, np.cumsum(counts))
    order = np.argsort(clusters, kind="stable")
    step = max(1, _CELLS_OF_CLUSTERS // max(roots.shape[1:]))
    meat = np.zeros((roots.shape[2], roots.shape[2]))
    for first in range(0, len(counts), step):
        some = order[bounds[first] : bounds[min(first + step, len(counts))]]
        matrix = rows.matrix.take(some)
        scores = np.zeros((1, 1))
        for own, root in zip(residuals, roots, strict=True):
            scores = scores + matrix.sums_by_group(clusters[some] - first, own[some], likelihood.shift) @ root
        meat += scores.T @ scores
    n_clusters = np.count_nonzero(counts)
    variances, directions = np.linalg.eigh(np.nan_to_num(meat) * n_clusters / (n_clusters - 1))
    return np.asarray(directions * np.sqrt(np.maximum(variances, 0)))
