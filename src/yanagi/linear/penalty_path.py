"""The elastic net at many alphas, and the choice among them by cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.folds import Fold
from yanagi.core.types import Floats, Indices
from yanagi.linear.likelihood import Problem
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


class PathSolver(Protocol):
    """A penalised fit that goes from one alpha to the next."""

    l1_ratio: float
    scales: Floats
    """What the penalty multiplies each slope by."""
    converged: bool

    @property
    def steepest(self) -> float:
        """Before any `solve`, the least `alpha * l1_ratio` at which every slope is 0."""

    @property
    def usual_curvature(self) -> float:
        """Of the mean loss, by a usual slope on the penalty's scale."""

    @property
    def coefficients(self) -> Floats:
        """(1 + width, scores): the intercepts and then the slopes."""

    def restart(self, coefficients: Floats) -> None:
        """Go on from these coefficients."""

    def solve(self, alpha: float, tolerance: float) -> float:
        """Stop once a step would gain less than `tolerance` times the loss."""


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

    def __init__(self, solver: PathSolver) -> None:
        self.solver = solver
        self._steps: list[tuple[Indices, Floats]] = []

    def go(self, alphas: Floats, tolerance: float) -> None:
        for alpha in alphas:
            self.solver.solve(float(alpha), tolerance)
            coefficients = self.solver.coefficients
            is_held = coefficients.any(axis=1)
            is_held[0] = True
            self._steps.append((np.flatnonzero(is_held), coefficients[is_held]))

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


def fit_path(
    rows: Problem,
    solver_for: Callable[[Problem], PathSolver],
    alphas: Floats | None,
    folds: Sequence[Fold],
    one_standard_error: bool,
) -> PathFit:
    """Walk down the `alphas`, or down a path that suits the rows. Without folds, the last alpha is the chosen one."""
    walk = _Walk(solver_for(rows))
    is_wide = len(walk.solver.scales) >= len(rows.outcome)
    may_stop = alphas is None and is_wide
    if alphas is None:
        alphas = _default_alphas(walk.solver, is_wide)
    elif len(alphas) == 1:
        alphas = _leading_to(float(alphas[0]), walk.solver)
    errors = None
    held_out_scores = None
    chosen = len(alphas) - 1
    if folds:
        judges = _in_parallel(lambda fold: _Judge(rows, fold, solver_for), folds)
        errors = _held_out_errors(judges, alphas, may_stop)
        alphas = alphas[: errors.shape[1]]
        chosen = _best(errors, one_standard_error)
        held_out_scores = np.full((rows.loss.n_outputs, len(rows.outcome)), np.nan)
        for fold, judge in zip(folds, judges, strict=True):
            held_out_scores[:, fold.assessment] = judge.scores(judge.walk.path(alphas), chosen)
    walk.go(alphas, _TOLERANCE_ON_THE_PATH)
    walk.redo(alphas, chosen)
    return PathFit(
        path=walk.path(alphas),
        chosen=chosen,
        scales=walk.solver.scales,
        converged=walk.solver.converged,
        errors=errors,
        held_out_scores=held_out_scores,
    )


def _highest_alpha(solver: PathSolver) -> float:
    if solver.l1_ratio < _LEAST_L1_RATIO:
        return 1e3 * solver.usual_curvature
    return solver.steepest / solver.l1_ratio


def _default_alphas(solver: PathSolver, is_wide: bool) -> Floats:
    """From where every slope is 0 to where neither part of the penalty matters much."""
    depth = 1e-3 if is_wide else 1e-4
    highest = _highest_alpha(solver) or 1.0
    lowest = depth * highest
    if solver.l1_ratio < 1:
        lowest = min(lowest, 1e-1 * depth * solver.usual_curvature / (1 - solver.l1_ratio))
    return np.geomspace(highest, lowest, _N_ALPHAS)


def _leading_to(alpha: float, solver: PathSolver) -> Floats:
    """A short path to one alpha, along which the slopes that are not 0 grow few at a time."""
    highest = _highest_alpha(solver)
    if highest <= alpha or not solver.l1_ratio:
        return np.array([alpha])
    return np.geomspace(highest, alpha, min(2 + int(np.log2(highest / alpha)), _MOST_WARM_UPS))


class _Judge:
    """One fold's walk, and the rows that it holds out."""

    def __init__(self, rows: Problem, fold: Fold, solver_for: Callable[[Problem], PathSolver]) -> None:
        self.walk = _Walk(solver_for(rows.take(fold.analysis)))
        self.held = rows.take(fold.assessment)

    def scores(self, path: Path, position: int) -> Floats:
        return self._scores(path.terms, path.values[..., position])

    def _scores(self, terms: Indices, coefficients: Floats) -> Floats:
        """A row for each column of the coefficients of these terms."""
        in_place = np.zeros((len(self.walk.solver.scales) + 1, coefficients.shape[1]))
        in_place[terms] = coefficients
        scores = self.held.scores(in_place)
        return scores if self.held.offset is None else scores + self.held.offset

    def errors(self, alphas: Floats, first: int, stop: int) -> list[float]:
        """Walk on, and give the mean held-out deviance at each of those alphas."""
        held = self.held
        self.walk.go(alphas[first:stop], _TOLERANCE_IN_FOLDS)
        path = self.walk.path(alphas, first)
        scores = self._scores(path.terms, path.values.reshape(len(path.terms), -1))
        by_alpha = scores.reshape(held.loss.n_outputs, len(path.alphas), -1).swapaxes(0, 1)
        with np.errstate(all="ignore"):
            deviances = [held.loss.expand(held.outcome, own.copy(), held.weights)[1].deviance for own in by_alpha]
        return [deviance / held.weights.sum() for deviance in deviances]


def _in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    with blas_threads(1 if len(items) > 1 else thread_count()):
        return Threads().map(function, items)


def _held_out_errors(judges: list[_Judge], alphas: Floats, may_stop: bool) -> Floats:
    """The folds' mean and its standard error. It `may_stop` well past the best alpha, where wide fits grow dear."""
    weights = np.array([judge.held.weights.sum() for judge in judges])
    by_fold: NDArray[np.float64] = np.empty((len(judges), 0))
    for first in range(0, len(alphas), _ALPHAS_A_ROUND):
        found = _in_parallel(lambda judge, first=first: judge.errors(alphas, first, first + _ALPHAS_A_ROUND), judges)
        by_fold = np.hstack([by_fold, found])
        with np.errstate(all="ignore"):
            means = np.nan_to_num(np.average(by_fold, axis=0, weights=weights), nan=np.inf, posinf=np.inf)
            variances = np.average(np.square(by_fold - means), axis=0, weights=weights) / max(len(judges) - 1, 1)
        errors = np.array([means, np.sqrt(np.nan_to_num(variances, posinf=0))])
        best = int(means.argmin())
        if may_stop and best < len(means) - _PATIENCE and means[-1] > errors[:, best].sum():
            break
    return errors


def _best(errors: Floats, one_standard_error: bool) -> int:
    """The alpha of least error, or the largest that is within a standard error of it."""
    means, std_errors = errors
    best = int(means.argmin())
    return int(np.argmax(means <= means[best] + std_errors[best])) if one_standard_error else best
