"""Newton's method for a linear model with an L2 penalty, under any loss, where the model matrix is sparse.

Nothing larger than the coefficients or the scores is ever formed. Steps come from conjugate gradients, preconditioned
by the diagonal of the Hessian of the centred columns. The columns themselves are never centred, which would fill them.
"""

import numpy as np

from yanagi.core.types import Floats
from yanagi.linear.conjugate_gradients import ConjugateGradients, balanced
from yanagi.linear.sparse_problem import SparseProblem

_MOST_STEPS = 100
_MOST_INNER_STEPS = 2000
_MOST_HALVINGS = 40
_FARTHEST_START = 20.0  # in place of an infinite intercept, as of a class that a fold lacks
_NEAR_ROUNDING = 1e-11  # of the objective


class SparseNewton:
    """Climbs from the model with no terms. Each call of `minimise` goes on from where the last one ended."""

    def __init__(self, rows: SparseProblem, intercept: bool) -> None:
        self.rows = rows
        self.intercept = intercept
        self.coefficients = np.zeros((rows.matrix.shape[1] + 1, rows.loss.n_outputs))
        if intercept:
            with np.errstate(divide="ignore"):
                start = rows.loss.best_constant(rows.outcome, rows.weights, rows.offset)
            start = np.nan_to_num(start, posinf=_FARTHEST_START, neginf=-_FARTHEST_START)
            self.coefficients[0] = balanced(start[None])[0]
        self._scores = np.repeat(self.coefficients[0][:, None], len(rows.outcome), axis=1)
        self._residuals, self._expansion = rows.expand(self._scores)
        self.null_deviance = self.deviance
        self._differentiate()

    @property
    def deviance(self) -> float:
        return self._expansion.deviance

    def minimise(self, penalties: Floats, tolerance: float) -> bool:
        """Minimise the deviance plus `penalties`, which are above 0, times the squared slopes.

        Says whether it came within `tolerance`, as a share of the objective, or as near as rounding allows.
        """
        penalty = np.append(0.0, penalties)[:, None]
        last_gain = np.inf
        for _ in range(_MOST_STEPS):
            gradient = self._gradient - penalty * self.coefficients
            gradient[0] *= self.intercept
            objective = self.deviance + float(np.sum(penalty * self.coefficients**2))
            scale = objective + 1e-6 * self.null_deviance
            if self._size(gradient, penalty) <= tolerance * scale:
                return True
            step, moved = self._conjugate_gradients(gradient, penalty, scale, tolerance)
            gain = float(np.vdot(gradient, step))
            has_moved = self._descend(step, moved, objective, penalty)
            if gain <= tolerance * scale or (last_gain / 2 < gain < _NEAR_ROUNDING * scale):
                return True
            if not has_moved:
                return gain < _NEAR_ROUNDING * scale
            last_gain = gain
        return False

    def _differentiate(self) -> None:
        """Set the gradient of the log likelihood, and the columns' means and squares under the rows' curvatures."""
        self._curvatures = self._expansion.curvatures() * self.rows.weights
        each_score = map(self.rows.column_sums, self._residuals, self._curvatures)
        self._gradient, sums, squares = np.stack(list(each_score), axis=2)
        total = np.maximum(sums[0], np.finfo(float).tiny)
        self._means = sums[1:] / total if self.intercept else np.zeros_like(sums[1:])
        self._squares = np.vstack([total, np.maximum(squares[1:] - self._means * sums[1:], 1e-14 * squares[1:])])

    def _centred(self, gradient: Floats) -> Floats:
        """The gradient by the coefficients of the centred columns."""
        centred = gradient.copy()
        centred[1:] -= self._means * gradient[0]
        return centred

    def _size(self, gradient: Floats, penalty: Floats) -> float:
        """The most that the objective can still fall: no direction has less curvature than the penalty gives it."""
        centred = self._centred(gradient)
        return float(np.sum(centred[1:] ** 2 / penalty[1:]) + np.sum(centred[0] ** 2 / self._squares[0]))

    def _preconditioned(self, gradient: Floats, diagonal: Floats) -> Floats:
        result = self._centred(gradient)
        result /= diagonal
        result[0] -= np.einsum("ij,ij->j", self._means, result[1:])
        return balanced(result)

    def _conjugate_gradients(
        self, gradient: Floats, penalty: Floats, scale: float, tolerance: float
    ) -> tuple[Floats, Floats]:
        """A step, and what it adds to the scores."""
        diagonal = self._squares + penalty
        solver = ConjugateGradients(gradient, lambda residual: self._preconditioned(residual, diagonal))
        moved = np.zeros_like(self._scores)
        # Where the loss is quadratic, one step is all, so it must be exact.
        share = max(tolerance, 1e-12) if self.rows.loss.unit_hessian else solver.rough_share(scale)
        small_enough = solver.size * share
        for _ in range(_MOST_INNER_STEPS):
            curved, moved_along = self.rows.hessian_times(self._expansion, self._curvatures, solver.direction)
            curved += penalty * solver.direction
            curved[0] *= self.intercept
            length = solver.advance(curved)
            if length is None:
                break
            moved += length * moved_along
            is_near = solver.size <= tolerance * scale and self._size(solver.residual, penalty) <= tolerance * scale / 2
            if solver.size <= small_enough or is_near:
                break
        return solver.step, moved

    def _descend(self, step: Floats, moved: Floats, objective: float, penalty: Floats) -> bool:
        """Take as much of the step as does no harm, if any."""
        for share in 0.5 ** np.arange(_MOST_HALVINGS):
            coefficients = self.coefficients + share * step
            scores = self._scores + share * moved
            residuals, expansion = self.rows.expand(scores)
            if expansion.deviance + np.sum(penalty * coefficients**2) <= objective * (1 + 1e-13):
                self.coefficients = coefficients
                self._scores = scores
                self._residuals = residuals
                self._expansion = expansion
                self._differentiate()
                return True
        return False
