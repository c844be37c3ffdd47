"""The curvature of a loss in some columns' slopes, and the least of that quadratic under an elastic net.

The intercept is profiled out: it follows the slopes, so the columns count as centred on their weighted means.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi.arrays import lapack
from yanagi.core.types import Floats, Indices
from yanagi.linear.coordinate_descent import descend_on_columns, descend_on_gram
from yanagi.parallel.threads import checkpoint

_MOST_ROUNDS = 200
_MOST_DROPS = 8
_SWEEPS_A_ROUND = 8
_MOST_INNER_STEPS = 40
_FLAT = 1e-13  # of a column's squares, left after centring
_ADDED_CURVATURE = 1e-12  # gives a step along columns that follow from one another, which a slope's sign then stops


@dataclass(frozen=True)
class Penalty:
    """`l1 * |b| + l2 * b² / 2`, summed over the slopes b."""

    l1: Floats
    l2: Floats

    def of(self, slopes: Floats) -> float:
        return float(self.l1 @ np.abs(slopes) + self.l2 @ np.square(slopes) / 2)

    def take(self, columns: Indices) -> "Penalty":
        return Penalty(self.l1[columns], self.l2[columns])


class Quadratic(ABC):
    """`step @ H @ step / 2 - gradient @ step`, for a step from some origin."""

    total: float
    """The intercept's curvature, or infinity if there is no intercept."""
    means: Floats
    """Of the columns, weighted by the rows' curvatures. They are 0 if there is no intercept."""

    @abstractmethod
    def times(self, step: Floats) -> Floats:
        """H times a step."""

    @abstractmethod
    def _sweep(self, gradient: Floats, origin: Floats, slopes: Floats, penalty: Penalty, tolerance: float) -> bool:
        """Some coordinate descent on `slopes`, in place. Says whether they have settled."""

    @abstractmethod
    def _solve(self, active: Indices, added: Floats, right: Floats) -> Floats:
        """x, at least roughly, in `(H + diag(added)) @ x = right` for these columns alone."""

    def minimise(
        self, gradient: Floats, origin: Floats, start: Floats, penalty: Penalty, tolerance: float
    ) -> tuple[Floats, bool]:
        """The best slopes, and whether they were reached. Sweeps find which are not 0, and Newton's steps how large."""
        slopes = start.copy()
        for _ in range(_MOST_ROUNDS):
            checkpoint()
            if self._sweep(gradient, origin, slopes, penalty, tolerance):
                return slopes, True
            for _ in range(_MOST_DROPS):
                if self._step_within_signs(gradient - self.times(slopes - origin), slopes, penalty):
                    break
        return slopes, False

    def _step_within_signs(self, gradient: Floats, slopes: Floats, penalty: Penalty) -> bool:
        """While no sign changes, the penalty is quadratic too. Says whether the whole step to its least was taken."""
        active = np.flatnonzero(slopes)
        if not len(active):
            return True
        own = slopes[active]
        on_active = penalty.take(active)
        downhill = gradient[active] - on_active.l1 * np.sign(own) - on_active.l2 * own
        step = self._solve(active, on_active.l2, downhill)
        crossing = np.flatnonzero(((own + step) * own < 0) & (on_active.l1 > 0))
        if not len(crossing):
            slopes[active] += step
            return True
        # It is always safe to stop where the first slope reaches 0. Going on, with each held at 0, is often better.
        shares = -own[crossing] / step[crossing]
        first = shares.min()
        gain = first * (1 - first / 2) * (downhill @ step)
        for share in (1.0, 0.25, first):
            moved = own + share * step
            moved[crossing[shares <= share]] = 0
            change = np.zeros(len(slopes))
            change[active] = moved - own
            if share == first or (
                share > first
                and change @ (gradient - self.times(change) / 2) + on_active.of(own) - on_active.of(moved) > gain
            ):
                slopes[active] = moved
                break
        return False


class GramQuadratic(Quadratic):
    """Holds H whole, so that a sweep costs nothing for each row."""

    def __init__(self, products: Floats, intercept: bool) -> None:
        """From the weighted cross products of the ones and the columns."""
        self.total = products[0, 0] if intercept else np.inf
        self.means = products[0, 1:] / self.total
        self._gram = products[1:, 1:] - np.outer(self.means, products[0, 1:])
        flat = np.flatnonzero(np.diag(self._gram) <= _FLAT * np.diag(products)[1:])
        self._gram[flat] = 0
        self._gram[:, flat] = 0

    def times(self, step: Floats) -> Floats:
        return self._gram @ step

    def _sweep(self, gradient: Floats, origin: Floats, slopes: Floats, penalty: Penalty, tolerance: float) -> bool:
        left = gradient - self.times(slopes - origin)
        most_sweeps = 2 * _SWEEPS_A_ROUND + int(np.count_nonzero(slopes)) // 16  # about the cost of a Newton step
        return bool(descend_on_gram(self._gram, left, slopes, penalty.l1, penalty.l2, tolerance, most_sweeps))

    def _solve(self, active: Indices, added: Floats, right: Floats) -> Floats:
        block = self._gram.take(active, axis=0).take(active, axis=1)
        np.fill_diagonal(block, np.diag(block) * (1 + _ADDED_CURVATURE) + added)
        _, step, failed = lapack.dposv(block.T, right, lower=True, overwrite_a=True)
        return np.zeros(len(active)) if failed else np.asarray(step)


class SparseQuadratic(Quadratic):
    """Holds the columns, where there are too many for H."""

    def __init__(self, columns: Any, curvatures: Floats, intercept: bool) -> None:
        """From a SciPy array of compressed columns, and each row's weighted curvature."""
        from scipy.sparse import csc_array

        roots = np.sqrt(curvatures)
        self._columns = csc_array(
            (columns.data * roots[columns.indices], columns.indices, columns.indptr), columns.shape
        )
        self._starts = columns.indptr.astype(np.int64)
        self._rows = columns.indices.astype(np.uint32)
        self.total = curvatures.sum() if intercept else np.inf
        sums = roots @ self._columns
        self.means = sums / self.total
        self._centres = sums / np.sqrt(self.total)
        squares = self._columns.power(2).sum(axis=0)
        self._diagonal = squares - np.square(self._centres)
        self._diagonal[self._diagonal <= _FLAT * squares] = 0

    def times(self, step: Floats) -> Floats:
        return np.asarray((self._columns @ step) @ self._columns - self._centres * (self._centres @ step))

    def _sweep(self, gradient: Floats, origin: Floats, slopes: Floats, penalty: Penalty, tolerance: float) -> bool:
        step = slopes - origin
        has_settled = descend_on_columns(
            self._starts,
            self._rows,
            self._columns.data,
            self._centres,
            self._diagonal,
            gradient,
            self._columns @ step,
            float(self._centres @ step),
            slopes,
            penalty.l1,
            penalty.l2,
            tolerance,
            5 * _SWEEPS_A_ROUND,
        )
        return bool(has_settled)

    def _solve(self, active: Indices, added: Floats, right: Floats) -> Floats:
        """By conjugate gradients, every step of which is downhill."""
        from scipy.sparse.linalg import LinearOperator, cg

        columns = self._columns[:, active]
        transposed = columns.T
        centres = self._centres[active]
        added = added + _ADDED_CURVATURE * self._diagonal[active]
        diagonal = self._diagonal[active] + added
        shape = len(active), len(active)
        hessian = LinearOperator(
            shape, lambda x: transposed @ (columns @ x) - centres * (centres @ x) + added * x, dtype=float
        )
        preconditioner = LinearOperator(shape, lambda x: x / diagonal, dtype=float)
        return np.asarray(cg(hessian, right, rtol=1e-4, maxiter=_MOST_INNER_STEPS, M=preconditioner)[0])
