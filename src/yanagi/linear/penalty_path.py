"""The elastic net at many alphas, and the choice among them by cross-validation."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard, TypeVar

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.folds import Fold
from yanagi.core.types import Floats, Indices
from yanagi.linear.elastic_net import ElasticNetSolver
from yanagi.linear.likelihood import LinearProblem, Problem
from yanagi.linear.path_rows import CrossProducts, PathRows, has_cross_products
from yanagi.linear.scales import standard_deviations
from yanagi.linear.square_problem import in_row_space
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_N_ALPHAS = 100
_LEAST_L1_RATIO = 1e-3  # for the top of the path, which a ridge does not have
_TOLERANCE_ON_THE_PATH = 1e-9
_TOLERANCE_IN_FOLDS = 1e-7
_TOLERANCE = 1e-15
_ALPHAS_A_ROUND = 5
_PATIENCE = 10
_MOST_WARM_UPS = 20
_MOST_FOLDS_TO_JOIN = 20


SolverFor = Callable[[Problem | PathRows], ElasticNetSolver]


@dataclass(frozen=True, kw_only=True)
class Path:
    """Coefficients at falling alphas. Only the terms that ever leave 0 are held."""

    alphas: Floats
    terms: Indices
    """Rows of the coefficients, of which the intercept's is the first."""
    values: Floats
    """(terms, scores, alphas)."""

    def coefficients(self, width: int, which: int | slice = slice(None)) -> Floats:
        """(1 + width, scores) for one alpha's position, and with a last axis for several."""
        chosen = self.values[..., which]
        coefficients = np.zeros((width + 1, *chosen.shape[1:]))
        coefficients[self.terms] = chosen
        return coefficients


class _Walk:
    """A solver on its way down the path, and the coefficients that it has passed."""

    def __init__(self, solver: ElasticNetSolver) -> None:
        self.solver = solver
        self._steps: list[tuple[Indices, Floats]] = []

    def go(self, alphas: Floats, tolerance: float) -> None:
        for alpha in alphas:
            self.solver.solve(float(alpha), tolerance)
            coefficients = self.solver.coefficients
            terms = np.append(0, 1 + np.flatnonzero(coefficients[1:].any(axis=1)))
            self._steps.append((terms, coefficients[terms]))

    def redo(self, alphas: Floats, position: int) -> None:
        """Solve one of the alphas that were passed to full precision."""
        if position < len(self._steps) - 1:
            self.solver.restart(self.path(alphas).coefficients(len(self.solver.scales), position))
        self.go(alphas[position : position + 1], _TOLERANCE)
        redone = self._steps.pop()
        self._steps[position] = redone

    def path(self, alphas: Floats, first: int = 0) -> Path:
        steps = self._steps[first:]
        terms = np.unique(np.concatenate([own for own, _ in steps]))
        values = np.zeros((len(terms), steps[0][1].shape[1], len(steps)))
        for position, (own, coefficients) in enumerate(steps):
            values[terms.searchsorted(own), :, position] = coefficients
        return Path(alphas=alphas[first : first + len(steps)], terms=terms, values=values)


@dataclass(frozen=True, kw_only=True)
class PathFit:
    path: Path
    chosen: int
    """The position of the alpha that is used."""
    scales: Floats
    converged: bool
    errors: Floats | None = None
    """The held-out mean deviance at each alpha, and its standard error, as two rows."""
    held_out_scores: Floats | None = None
    """(scores, rows) with the offset, at the chosen alpha. NaN for a row that no fold held out."""
    residual_squares: float | None = None
    """Of least squares at the chosen alpha, where it is known without another pass over the rows."""


def fit_path(
    rows: Problem,
    alphas: Floats | None,
    folds: Sequence[Fold],
    *,
    intercept: bool,
    l1_ratio: float,
    standardize: bool,
    one_standard_error: bool,
) -> PathFit:
    """Walk down the `alphas`, or down a path that suits the rows. Without folds, the last alpha is the chosen one."""
    solver_for = functools.partial(ElasticNetSolver, intercept=intercept, l1_ratio=l1_ratio, standardize=standardize)
    if l1_ratio or not _suits_row_space(rows):
        return _fit_path(rows, solver_for, alphas, folds, intercept, one_standard_error)
    square, to_columns = in_row_space(rows, intercept, standardize)
    solver_for = functools.partial(solver_for, standardize=False)
    fit = _fit_path(square, solver_for, alphas, folds, intercept, one_standard_error)
    values = to_columns(fit.path.coefficients(square.matrix.width)[:, 0])[:, None]
    sums, squares = rows.moments
    scales = standard_deviations(sums, squares, rows.shift) if standardize else np.ones(rows.matrix.width)
    return replace(fit, path=replace(fit.path, terms=np.arange(len(values)), values=values), scales=scales)


def _suits_row_space(rows: Problem) -> TypeGuard[LinearProblem]:
    if not isinstance(rows, LinearProblem) or rows.n_scores > 1:
        return False
    return rows.matrix.dense.n_columns > 2 * rows.matrix.n_rows


def _fit_path(
    rows: Problem,
    solver_for: SolverFor,
    alphas: Floats | None,
    folds: Sequence[Fold],
    intercept: bool,
    one_standard_error: bool,
) -> PathFit:
    walk, judges = _walk_and_judges(rows, intercept, solver_for, folds)
    width = len(walk.solver.scales)
    is_wide = width >= len(rows.outcome)
    is_own_path = alphas is None
    if alphas is None:
        alphas = _default_alphas(walk.solver, is_wide)
    elif len(alphas) == 1:
        alphas = _leading_to(float(alphas[0]), walk.solver)
    errors = None
    held_out_scores = None
    chosen = len(alphas) - 1
    if folds:
        errors = _held_out_errors(judges, alphas, is_own_path, is_wide)
        alphas = alphas[: errors.shape[1]]
        chosen = _best(errors, one_standard_error)
        held_out_scores = np.full((rows.loss.n_outputs, len(rows.outcome)), np.nan)
        for fold, judge in zip(folds, judges, strict=True):
            coefficients = judge.walk.path(alphas).coefficients(width, chosen)
            held_out_scores[:, fold.assessment] = _scores(rows.take(fold.assessment), coefficients)
    # A descent calls NumPy's BLAS and SciPy's by turns, and the waiting threads of one would hold up the other.
    with blas_threads(1):
        walk.go(alphas, _TOLERANCE_ON_THE_PATH)
        walk.redo(alphas, chosen)
    path = walk.path(alphas)
    return PathFit(
        path=path,
        chosen=chosen,
        scales=walk.solver.scales,
        converged=walk.solver.converged,
        errors=errors,
        held_out_scores=held_out_scores,
        residual_squares=walk.solver.rows.residual_squares(path.coefficients(width, chosen)),
    )


def _highest_alpha(solver: ElasticNetSolver) -> float:
    if solver.l1_ratio < _LEAST_L1_RATIO:
        return 1e3 * solver.usual_curvature
    return solver.steepest / solver.l1_ratio


def _default_alphas(solver: ElasticNetSolver, is_wide: bool) -> Floats:
    """From where every slope is 0 to where neither part of the penalty matters much."""
    depth = 1e-3 if is_wide else 1e-4
    highest = _highest_alpha(solver) or 1.0
    lowest = depth * highest
    if solver.l1_ratio < 1:
        lowest = min(lowest, 1e-1 * depth * solver.usual_curvature / (1 - solver.l1_ratio))
    return np.geomspace(highest, lowest, _N_ALPHAS)


def _leading_to(alpha: float, solver: ElasticNetSolver) -> Floats:
    """A short path to one alpha, along which the slopes that are not 0 grow few at a time."""
    highest = _highest_alpha(solver)
    if highest <= alpha or not solver.l1_ratio:
        return np.array([alpha])
    return np.geomspace(highest, alpha, min(2 + int(np.log2(highest / alpha)), _MOST_WARM_UPS))


class _Judge:
    """One fold's walk, and the rows that it holds out."""

    def __init__(self, solver: ElasticNetSolver, held: Problem | CrossProducts) -> None:
        self.walk = _Walk(solver)
        self._held = held
        self.weight = float(held.moments[0, 0] if isinstance(held, CrossProducts) else held.weights.sum())

    def errors(self, alphas: Floats, first: int, stop: int) -> Floats:
        """Walk on, and give the mean held-out deviance at each of those alphas."""
        held = self._held
        self.walk.go(alphas[first:stop], _TOLERANCE_IN_FOLDS)
        coefficients = self.walk.path(alphas, first).coefficients(len(self.walk.solver.scales))
        if isinstance(held, CrossProducts):
            return held.deviances(coefficients[:, 0]) / self.weight
        scores = _scores(held, coefficients.reshape(len(coefficients), -1))
        by_alpha = scores.reshape(*coefficients.shape[1:], -1).swapaxes(0, 1)
        with np.errstate(all="ignore"):
            deviances = [held.loss.expand(held.outcome, own.copy(), held.weights)[1].deviance for own in by_alpha]
        return np.array(deviances) / self.weight


def _scores(rows: Problem, coefficients: Floats) -> Floats:
    """A row for each column of the coefficients, with the offset. Dense columns whose slopes are all 0 are not read."""
    if isinstance(rows, LinearProblem) and not len(rows.matrix.sparse_places):
        used = np.flatnonzero(coefficients[1:].any(axis=1))
        rows = replace(rows, matrix=rows.matrix.select(used))
        coefficients = coefficients[np.append(0, 1 + used)]
    scores = rows.scores(coefficients)
    return scores if rows.offset is None else scores + rows.offset


def _walk_and_judges(
    rows: Problem, intercept: bool, solver_for: SolverFor, folds: Sequence[Fold]
) -> tuple[_Walk, list[_Judge]]:
    """Where the folds divide the rows, least squares needs only the cross products of each fold's own."""
    if has_cross_products(rows) and _divide(folds, len(rows.outcome)):
        parts = CrossProducts.of_parts(rows, (rows.take(fold.assessment) for fold in folds), intercept)
        judges = []
        for k, part in enumerate(parts):
            first, *others = parts[:k] + parts[k + 1 :]
            judges.append(_Judge(solver_for(first.joined(others)), part))
        return _Walk(solver_for(parts[0].joined(parts[1:]))), judges
    judges = _in_parallel(lambda fold: _Judge(solver_for(rows.take(fold.analysis)), rows.take(fold.assessment)), folds)
    return _Walk(solver_for(rows)), judges


def _divide(folds: Sequence[Fold], n_rows: int) -> bool:
    """Whether each row is held out by one of a few folds, and fitted by all the others."""

    def is_each_row_once(*parts: Indices) -> bool:
        return bool((np.bincount(np.concatenate(parts), minlength=n_rows) == 1).all())

    if not 1 < len(folds) <= _MOST_FOLDS_TO_JOIN:
        return False
    held = [fold.assessment for fold in folds]
    return is_each_row_once(*held) and all(is_each_row_once(fold.analysis, fold.assessment) for fold in folds)


def _in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    with blas_threads(1 if len(items) > 1 else thread_count()):
        return Threads().map(function, items)


def _held_out_errors(judges: list[_Judge], alphas: Floats, is_own_path: bool, is_wide: bool) -> Floats:
    """The folds' mean and its standard error.

    A path that the user did not give ends at the edge of the family's range, or for a wide table well past the best
    alpha, where fits grow dear.
    """
    weights = np.array([judge.weight for judge in judges])
    by_fold: NDArray[np.float64] = np.empty((len(judges), 0))
    for first in range(0, len(alphas), _ALPHAS_A_ROUND):
        errors_of = functools.partial(_Judge.errors, alphas=alphas, first=first, stop=first + _ALPHAS_A_ROUND)
        by_fold = np.hstack([by_fold, _in_parallel(errors_of, judges)])
        with np.errstate(all="ignore"):
            means = np.nan_to_num(np.average(by_fold, axis=0, weights=weights), nan=np.inf, posinf=np.inf)
            variances = np.average(np.square(by_fold - means), axis=0, weights=weights) / max(len(judges) - 1, 1)
        errors = np.array([means, np.sqrt(np.nan_to_num(variances, posinf=0))])
        best = int(means.argmin())
        if is_own_path and any(judge.walk.solver.is_at_edge for judge in judges):
            break
        if is_own_path and is_wide and best < len(means) - _PATIENCE and means[-1] > errors[:, best].sum():
            break
    return errors


def _best(errors: Floats, one_standard_error: bool) -> int:
    """The alpha of least error, or the largest that is within a standard error of it."""
    means, std_errors = errors
    best = int(means.argmin())
    return int(np.argmax(means <= means[best] + std_errors[best])) if one_standard_error else best
