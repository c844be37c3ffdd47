"""Maximum likelihood. A pilot fit on a few hundred rows gives the start and the curvature for the costly one."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from yanagi.gp.exact import exact_likelihood
from yanagi.gp.kernel import Array, Kernel
from yanagi.gp.observations import Observations
from yanagi.gp.search import SearchSpace
from yanagi.gp.vecchia import conditioning_sets, vecchia_likelihood
from yanagi.native.blas import blas_threads
from yanagi.native.threads import checkpoint, thread_count

_PILOT_ROWS = 400
_VECCHIA_TERMS = 4000
_VECCHIA_ROUNDS = 2  # the neighbours are found again once the length scales have settled
_CLEAR_GAIN = 3.0  # in log likelihood, like the next
_TOLERANCE = 0.01
_MOST_STEPS = 100
_MOST_CURVED = 40  # with more coordinates, measuring the curvature costs more than it saves
_CURVATURE_STEP = 0.05
_LEAST_CURVATURE = 0.5
_CURVATURE_GROWTH = 0.6  # rows tell of the noise in proportion to their number, and of a kernel more slowly


@dataclass(frozen=True)
class _Loss:
    """Minus the log likelihood, with the space's penalty, and its gradient."""

    space: SearchSpace
    likelihood: Callable[[Kernel, float], tuple[float, Array]]

    def __call__(self, position: Array) -> tuple[float, Array]:
        checkpoint()
        value, gradient = self.likelihood(*self.space.model(position))
        penalty, pull = self.space.penalty(position)
        return penalty - value, pull - self.space.gather(gradient)

    def best_of(self, positions: list[Array]) -> Array:
        return min(positions, key=lambda position: self(position)[0]) if len(positions) > 1 else positions[0]

    def curvature(self, position: Array) -> Array:
        inward = np.where(position > (self.space.low + self.space.high) / 2, -_CURVATURE_STEP, _CURVATURE_STEP)
        centre = self(position)[1]
        hessian = np.array([self(position + step)[1] - centre for step in np.diag(inward)]) / inward[:, None]
        return (hessian + hessian.T) / 2

    def descend(self, start: Array, hessian: Array | None = None) -> tuple[float, Array]:
        """The least loss met on the way down, and its position."""
        visited: list[tuple[float, Array]] = []
        low, high = self.space.low - start, self.space.high - start
        method: dict[str, Any]
        if hessian is None:
            basis = None
            method = {"method": "L-BFGS-B", "bounds": np.column_stack([low, high])}
        else:
            # SLSQP is BFGS from a unit Hessian, and takes the slanted bounds that whitening leaves.
            sizes, directions = np.linalg.eigh(hessian)
            basis = directions / np.sqrt(np.abs(sizes) + _LEAST_CURVATURE)
            sides, room = np.vstack([basis, -basis]), np.concatenate([-low, high])
            inside = {"type": "ineq", "fun": lambda offset: room + sides @ offset, "jac": lambda offset: sides}
            method = {"method": "SLSQP", "constraints": inside}

        def from_start(offset: Array) -> tuple[float, Array]:
            position = start + np.clip(offset if basis is None else basis @ offset, low, high)
            value, gradient = self(position)
            visited.append((value, position))
            # L-BFGS-B's tolerance is relative; measured from the start, it does not depend on the outcome's unit.
            return value - visited[0][0], gradient if basis is None else gradient @ basis

        options = {"ftol": 1e-5 if basis is None else _TOLERANCE, "maxiter": _MOST_STEPS}
        minimize(from_start, np.zeros(len(start)), jac=True, options=options, **method)
        return min(visited, key=lambda visit: visit[0])


def _pilot(spaces: Sequence[SearchSpace], rows: Observations) -> tuple[_Loss, Array]:
    """Fit each kernel in turn. A later one is taken only where it is clearly better."""
    first, *others = (_Loss(space, functools.partial(exact_likelihood, rows=rows)) for space in spaces)
    best, (least, position) = (
        first,
        first.descend(first.best_of([first.space.given, *first.space.starts(len(rows.targets))])),
    )
    for loss in others:
        start = loss.best_of([position - loss.space.is_length * shorter for shorter in (0.0, 1.0)])
        value, found = loss.descend(np.clip(start, loss.space.low, loss.space.high))
        if value < least - _CLEAR_GAIN:
            best, least, position = loss, value, found
    return best, position


def learn(
    spaces: Sequence[SearchSpace], rows: Observations, n_neighbors: int | None, n_jobs: int | None
) -> tuple[Kernel, float]:
    """The most likely kernel and noise, for rows in random order. The likelihood is exact without `n_neighbors`.

    Several `spaces` are alternative kernels with the same hyperparameters.
    """
    n_rows = len(rows.targets)
    n_terms = n_rows if n_neighbors is None else min(n_rows, _VECCHIA_TERMS)
    with blas_threads(1):
        pilot, position = _pilot(spaces, rows.take(slice(_PILOT_ROWS)))
        space, hessian = pilot.space, None
        if n_rows <= _PILOT_ROWS and n_neighbors is None:
            return space.model(position)
        if len(position) <= _MOST_CURVED:
            hessian = pilot.curvature(position) * max(1, n_terms / _PILOT_ROWS) ** _CURVATURE_GROWTH

    def likelihood_near(position: Array) -> Callable[[Kernel, float], tuple[float, Array]]:
        if n_neighbors is None:
            return functools.partial(exact_likelihood, rows=rows)
        chosen = np.arange(n_terms) * n_rows // n_terms
        sets = conditioning_sets(space.model(position)[0], rows.points, chosen, n_neighbors, n_jobs)
        return functools.partial(vecchia_likelihood, rows=rows, sets=sets, n_jobs=n_jobs)

    finer = space.starts(n_rows, n_rows_before=_PILOT_ROWS)  # detail that the pilot could only take for noise
    with blas_threads(thread_count(n_jobs)):
        for _ in range(1 if n_neighbors is None else _VECCHIA_ROUNDS):
            loss = _Loss(space, likelihood_near(position))
            start = loss.best_of([position, *finer])
            hessian, finer = hessian if start is position else None, []
            position = loss.descend(start, hessian)[1]
    return space.model(position)
