"""Logistic regression, for two classes or many."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays import lapack
from yanagi.core.types import Floats, Indices
from yanagi.linear.alpha_search import MOST_ALPHAS, PATH_RATIO, Folds, best_alpha, held_out_deviances
from yanagi.linear.basis import unshifted
from yanagi.linear.blocks import Block
from yanagi.linear.inference import cluster_batches, covariance_root
from yanagi.linear.likelihood import Likelihood, LinearProblem, null_model
from yanagi.linear.maximum_likelihood import TOLERANCE, MaximumLikelihood, robust_root
from yanagi.linear.newton import Newton
from yanagi.linear.scales import standard_deviations
from yanagi.linear.separation import gains_of_classes
from yanagi.linear.square_problem import in_row_space
from yanagi.losses.expansion import SoftmaxExpansion
from yanagi.losses.links import MULTINOMIAL_LOGIT

_TOLERANCE_ON_THE_PATH = 1e-2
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
        if self.offset is not None:
            return null_model(self, intercept)
        logs = np.log(self.totals + 0.1) if intercept else np.zeros(self.n_classes)
        shares = MULTINOMIAL_LOGIT.inverse(logs)
        intercepts = logs - logs.mean() if self.n_scores > 1 else np.diff(logs)
        return intercepts, (shares * (1 - shares))[-self.n_scores :]

    def null_deviance(self, intercept: bool) -> float:
        """Of the model with no terms."""
        if self.offset is not None:
            scores = null_model(self, intercept)[0][:, None] + self.offset
            return float(2 * self.loss.values(self.outcome, scores) @ self.weights)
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


def fit_unpenalised(
    rows: ClassifiedRows, intercept: bool, kind: str = "classical", groups: NDArray[Any] | None = None
) -> LogisticFit:
    """Maximum likelihood. With many classes, the first is the reference, and its coefficients are 0.

    `kind` is that of the standard errors. Clustered ones need the `groups`, which are codes.
    """
    maximum = MaximumLikelihood(rows, intercept)
    maximum.climb(gains_of_classes)
    solver = maximum.solver
    if kind in ("classical", "clustered"):
        std_errors = _std_errors(solver, groups if kind == "clustered" else None)
    else:
        std_errors = _robust_errors(maximum, kind)
    return LogisticFit(
        coefficients=maximum.coefficients,
        kept=maximum.kept,
        deviance=solver.point.deviance,
        converged=maximum.converged,
        std_errors=maximum.in_place(std_errors),
        separating=maximum.separating,
    )


def fit_penalised(rows: ClassifiedRows, intercept: bool, alpha: float | Folds, standardize: bool) -> LogisticFit:
    """Minimise `deviance + alpha * |slopes|²`. In place of alpha, give the folds to choose it on."""
    kept = np.arange(int(not intercept), rows.matrix.width + 1)
    if rows.matrix.width > 2 * rows.matrix.n_rows:
        narrow, to_columns = in_row_space(rows, intercept, standardize)
        fit = fit_penalised(narrow, intercept, alpha, False)
        return replace(fit, coefficients=to_columns(fit.coefficients), kept=kept)
    if isinstance(alpha, Iterable):
        alpha = _choose_alpha(rows, alpha, intercept, standardize)
    solver = Newton(Likelihood(rows, rows.shift * intercept), intercept)
    converged = solver.maximise(alpha * _unit_penalty(rows, standardize), TOLERANCE)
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
    alphas = highest / PATH_RATIO ** np.arange(MOST_ALPHAS)
    return best_alpha(alphas, held_out_deviances(descents, alphas))


def _spread(rows: ClassifiedRows) -> Floats:
    sums, squares = rows.moments
    return standard_deviations(sums, squares, rows.shift)


def _unit_penalty(rows: ClassifiedRows, standardize: bool) -> Floats:
    return np.append(0, _spread(rows) ** 2 if standardize else np.ones(rows.matrix.width))


def _robust_errors(maximum: MaximumLikelihood, kind: str) -> Floats:
    """As `_std_errors`, of one of the HC kinds. With many classes it is HC0 or HC1."""
    solver = maximum.solver
    likelihood = solver.likelihood
    rows = likelihood.rows
    n_rows = rows.matrix.n_rows
    if rows.n_scores > 1:  # each row is a cluster, but for the factor
        spare = n_rows if kind == "HC0" else max(n_rows - len(maximum.kept) * (rows.n_scores - 1), 1)
        return np.asarray(_std_errors(solver, np.arange(n_rows)) * np.sqrt((n_rows - 1) / spare))
    curvatures = likelihood.curvatures(solver.point)[0]
    basis = likelihood.basis(curvatures, solver.intercept)
    working = Block(matrix=rows.matrix, outcome=likelihood.residuals(solver.point)[0] / curvatures, weights=curvatures)
    return np.asarray(np.linalg.norm(basis.to_coefficients(robust_root(basis, working, kind)), axis=1, keepdims=True))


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
    meat = np.zeros((roots.shape[2], roots.shape[2]))
    for first, some in cluster_batches(clusters, max(roots.shape[1:])):
        matrix = rows.matrix.take(some)
        scores = np.zeros((1, 1))
        for own, root in zip(residuals, roots, strict=True):
            scores = scores + matrix.sums_by_group(clusters[some] - first, own[some], likelihood.shift) @ root
        meat += scores.T @ scores
    n_clusters = np.count_nonzero(np.bincount(clusters))
    return covariance_root(np.nan_to_num(meat) * n_clusters / (n_clusters - 1))
