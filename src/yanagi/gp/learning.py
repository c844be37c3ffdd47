"""Maximum likelihood. A pilot fit on a few hundred rows gives the start and the curvature for the costly one."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from yanagi.core.types import Floats, Indices
from yanagi.gp.exact import exact_likelihood
from yanagi.gp.kernel import Kernel
from yanagi.gp.observations import Observations
from yanagi.gp.search_space import SearchSpace
from yanagi.gp.vecchia import PREDICTION_FACTOR, conditioning_sets, vecchia_likelihood
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import checkpoint, thread_count

_PILOT_ROWS = 400
_VECCHIA_TERMS = 4000
_WIDE_TERMS = 1000  # terms with as many neighbours as a prediction
_WIDE_NEIGHBORS = 120_000  # in all of those
_CLEAR_GAIN = 3.0, 0.02  # in all and for each row; in log likelihood, like the tolerances
_TOLERANCE = 0.01
_ROUGH_TOLERANCE = 0.2  # for a fit that a later one refines, or that rests on a sample or a prior
_WIDE_TOLERANCE = 1.0
_MOST_STEPS = 100
_MOST_CURVED = 40  # with more coordinates, measuring the curvature costs more than it saves
_CURVATURE_STEP = 0.05
_CURVATURE_STRIDE = 10  # one in this many Vecchia terms measures it
_LEAST_CURVATURE = 0.5
_CURVATURE_GROWTH = 0.6  # rows tell of the noise in proportion to their number, and of a kernel more slowly


@dataclass(frozen=True, kw_only=True)
class _Loss:
    """Minus the log likelihood, with the space's penalty, and its gradient."""

    space: SearchSpace
    likelihood: Callable[[Kernel, float], tuple[float, Floats]]
    axes: Floats | None = None
    """As columns, the only directions in which a descent with a Hessian moves. None is all of them."""
    _known: dict[bytes, tuple[float, Floats]] = field(default_factory=dict)

    def __call__(self, position: Floats) -> tuple[float, Floats]:
        key = position.tobytes()
        if key not in self._known:
            checkpoint()
            value, gradient = self.likelihood(*self.space.model(position))
            penalty, penalty_gradient = self.space.penalty(position)
            self._known[key] = penalty - value, penalty_gradient - self.space.gather(gradient)
        return self._known[key]

    def best_of(self, positions: list[Floats]) -> Floats:
        return min(positions, key=lambda position: self(position)[0]) if len(positions) > 1 else positions[0]

    def _axes(self) -> Floats:
        return np.eye(len(self.space.given)) if self.axes is None else self.axes

    def curvature(self, position: Floats, factor: float) -> Floats | None:
        """The Hessian, by differences of the gradient, scaled up for a loss on more rows."""
        axes = self._axes()
        if axes.shape[1] > _MOST_CURVED:
            return None
        inward = -np.copysign(_CURVATURE_STEP, (2 * position - self.space.low - self.space.high) @ axes)
        centre = self(position)[1]
        hessian = np.array([self(position + step)[1] - centre for step in (axes * inward).T]) @ axes / inward[:, None]
        return factor * (hessian + hessian.T) / 2

    def descend(self, start: Floats, hessian: Floats | None, tolerance: float) -> tuple[float, Floats]:
        """The least loss met on the way down, and its position. `tolerance` is a gain that is not worth a step."""
        first_value, first_gradient = self(start)
        visited = [(first_value, start)]
        levels = [first_value]
        low = self.space.low - start
        high = self.space.high - start

        def has_settled(_: Floats) -> None:
            levels.append(min(value for value, _ in visited))
            if len(levels) > 2 and levels[-3] - levels[-1] < tolerance:
                raise StopIteration

        # Both methods begin from a unit Hessian, so the coordinates are scaled to make that a good first step.
        method: dict[str, Any]
        if hessian is None:
            unit = (np.abs(first_gradient).max() + _LEAST_CURVATURE) ** -0.5
            basis = np.eye(len(start)) * unit
            method = {"method": "L-BFGS-B", "bounds": np.column_stack([low, high]) / unit, "callback": has_settled}
        else:
            sizes, directions = np.linalg.eigh(hessian)
            directions = self._axes() @ directions
            basis = directions / np.sqrt(np.maximum(sizes, np.abs(first_gradient @ directions)) + _LEAST_CURVATURE)
            sides = np.vstack([basis, -basis])
            room = np.concatenate([-low, high])
            inside = {"type": "ineq", "fun": lambda offset: room + sides @ offset, "jac": lambda offset: sides}
            method = {"method": "SLSQP", "constraints": inside, "tol": tolerance}  # BFGS, within slanted bounds

        def scaled(offset: Floats) -> tuple[float, Floats]:
            position = start + np.clip(basis @ offset, low, high)
            value, gradient = self(position)
            visited.append((value, position))
            return value, gradient @ basis

        scipy.optimize.minimize(scaled, np.zeros(basis.shape[1]), jac=True, options={"maxiter": _MOST_STEPS}, **method)
        return min(visited, key=lambda visit: visit[0])


def _pilot(spaces: Sequence[SearchSpace], rows: Observations, tolerance: float) -> tuple[_Loss, Floats]:
    """Fit each kernel in turn. A later one is taken only where it is clearly better."""
    best, *others = (_Loss(space=space, likelihood=functools.partial(exact_likelihood, rows=rows)) for space in spaces)
    start = best.best_of([best.space.given, *best.space.starts(len(rows.targets))])
    least, position = best.descend(start, None, tolerance)
    for loss in others:
        start = loss.best_of([position - loss.space.is_length * shorter for shorter in (0.5, 1.2, 2.0)])
        value, found = loss.descend(np.clip(start, loss.space.low, loss.space.high), None, _ROUGH_TOLERANCE)
        if value < least - _CLEAR_GAIN[0] - _CLEAR_GAIN[1] * len(rows.targets):
            best = loss
            (least, position) = loss.descend(found, None, tolerance)
    return best, position


def _refine_exactly(pilot: _Loss, position: Floats, rows: Observations, n_jobs: int | None) -> Floats:
    loss = _Loss(space=pilot.space, likelihood=functools.partial(exact_likelihood, rows=rows))
    growth = len(rows.targets) / _PILOT_ROWS
    with blas_threads(thread_count(n_jobs)):
        start = loss.best_of([position, *pilot.space.starts(len(rows.targets), _PILOT_ROWS)])
        with blas_threads(1):
            hessian = pilot.curvature(start, growth**_CURVATURE_GROWTH) if start is position else None
        return loss.descend(start, hessian, _ROUGH_TOLERANCE if loss.space.pooling else _TOLERANCE)[1]


def _refine_by_neighbours(
    space: SearchSpace, position: Floats, rows: Observations, n_neighbors: int, n_jobs: int | None
) -> Floats:
    """Maximise a sample of the Vecchia likelihood's terms, each with its neighbours among all the rows."""

    def descend(starts: list[Floats], chosen: Indices, count: int, axes: Floats | None, tolerance: float) -> Floats:
        sets = conditioning_sets(space.model(starts[0])[0], rows.points, chosen, count, n_jobs)
        stride = 1 if len(chosen) <= _PILOT_ROWS else _CURVATURE_STRIDE
        loss, sample = (
            _Loss(
                space=space,
                likelihood=functools.partial(vecchia_likelihood, rows=rows, sets=some, n_jobs=n_jobs),
                axes=axes,
            )
            for some in (sets, sets[::stride])
        )
        start = loss.best_of(starts)
        return loss.descend(start, sample.curvature(start, stride), tolerance)[1]

    n_rows = len(rows.targets)
    n_terms = min(n_rows, _VECCHIA_TERMS)
    chosen = np.arange(n_terms) * n_rows // n_terms
    for finer in space.starts(n_rows, _PILOT_ROWS), []:  # neighbours are found again once length scales have settled
        position = descend([position, *finer], chosen, n_neighbors, None, _ROUGH_TOLERANCE)

    # Where the kernel suits the data badly, what is best with few neighbours can be poor, and overconfident, with
    # the many that prediction uses. Those terms are costly, so only overall scales move, and only for a clear gain.
    count = PREDICTION_FACTOR * n_neighbors
    axes = space.overall_axes()
    if n_rows > 2 * count and axes.size:
        last = np.arange(max(count, n_rows - min(_WIDE_TERMS, _WIDE_NEIGHBORS // count)), n_rows)
        position = descend([position], last, count, axes, _WIDE_TOLERANCE)
    return position


def learn(
    spaces: Sequence[SearchSpace], rows: Observations, n_neighbors: int | None, n_jobs: int | None
) -> tuple[Kernel, float]:
    """The most likely kernel and noise, for rows in random order. The likelihood is exact without `n_neighbors`.

    Several `spaces` are alternative kernels with the same hyperparameters.
    """
    is_small = len(rows.targets) <= _PILOT_ROWS
    with blas_threads(1):
        pilot, position = _pilot(spaces, rows.take(slice(_PILOT_ROWS)), _TOLERANCE if is_small else _ROUGH_TOLERANCE)
    if n_neighbors is not None:
        position = _refine_by_neighbours(pilot.space, position, rows, n_neighbors, n_jobs)
    elif not is_small:
        position = _refine_exactly(pilot, position, rows, n_jobs)
    return pilot.space.model(position)
