"""Newton's method for the logistic likelihood.

Each score's own block of the Hessian preconditions conjugate gradients, so the whole Hessian is never formed.
"""

import numpy as np

from yanagi.linear.basis import Basis, find_basis
from yanagi.linear.likelihood import Likelihood
from yanagi.linear.triangle import triangulate
from yanagi.native import lapack
from yanagi.native.matrix import Floats
from yanagi.native.threads import checkpoint

_MOST_STEPS = 100
_MOST_INNER_STEPS = 50
_COLUMNS_PER_INNER_STEP = 8  # factoring the blocks costs about one inner step for this many columns


def own_basis(problem: Likelihood, curvature: Floats, intercept: bool, penalties: Floats | None = None) -> Basis:
    """Factor one score's own block of the Hessian."""
    if penalties is None:
        return find_basis(triangulate(problem.matrix, curvature, problem.shift), problem.matrix.width, intercept)[0]
    first = int(not intercept)
    hessian = problem.matrix.cross_products(curvature, problem.shift)[first:, first:]
    # The small term keeps the factor defined under a penalty that is below rounding; it does not move the optimum.
    np.fill_diagonal(hessian, np.diag(hessian) * (1 + 1e-11) + penalties[first:])
    inverse = lapack.dtrtri(lapack.dpotrf(hessian.T, overwrite_a=True)[0], overwrite_c=True)[0]
    return Basis(np.arange(first, len(penalties)), problem.shift, inverse)


class Newton:
    """Climbs from the model with no terms. Each call of `maximise` goes on from where the last one ended."""

    def __init__(self, problem: Likelihood, intercept: bool) -> None:
        self.problem, self.intercept = problem, intercept
        self.coefficients = np.zeros((problem.matrix.width + 1, problem.n_scores))
        """Of the shifted columns."""
        if intercept:
            logs = np.log(np.bincount(problem.own_class[0], problem.weights, max(problem.n_scores, 2)) + 0.1)
            self.coefficients[0] = logs - logs.mean() if problem.n_scores > 1 else logs[1] - logs[0]
        self.last_step = np.zeros_like(self.coefficients)
        self._scores = problem.scores(self.coefficients)
        self.deviance, self.logs = problem.evaluate(self._scores)
        self._bases: list[Basis] = []
        self._inner_steps_left = 0.0

    def maximise(self, penalties: Floats | None, tolerance: float) -> bool:
        """Minimise the deviance plus `penalties` times the squared coefficients. Says whether it converged."""
        penalty = np.zeros((len(self.coefficients), 1)) if penalties is None else penalties[:, None]
        for _ in range(_MOST_STEPS):
            probabilities = np.exp(self.logs)
            # Old blocks serve until they have cost as many inner steps as new ones would.
            if fresh := penalties is None or self._inner_steps_left <= 0:
                curvatures = self.problem.curvatures(probabilities)
                self._bases = [own_basis(self.problem, each, self.intercept, penalties) for each in curvatures]
                self._inner_steps_left = len(self.coefficients) / _COLUMNS_PER_INNER_STEP
            gradient = self.problem.gradient(self.logs, probabilities) - penalty * self.coefficients
            if fresh and self.problem.n_scores == 1:
                self.last_step = self._preconditioned(gradient)
            else:
                self.last_step = self._conjugate_gradients(gradient, probabilities, penalty)
            objective = self.deviance + np.sum(penalty * self.coefficients**2)
            self._descend(objective, penalty)
            if np.vdot(gradient, self.last_step) <= tolerance * (objective + 0.1):
                return True
        return False

    def _descend(self, objective: float, penalty: Floats) -> None:
        moved = self.problem.scores(self.last_step)
        for share in 0.5 ** np.arange(30):
            checkpoint()
            coefficients, scores = self.coefficients + share * self.last_step, self._scores + share * moved
            self.deviance, self.logs = self.problem.evaluate(scores)
            if self.deviance + np.sum(penalty * coefficients**2) <= objective * (1 + 1e-13):
                break
        self.coefficients, self._scores = coefficients, scores

    def _preconditioned(self, gradient: Floats) -> Floats:
        result = np.zeros_like(gradient)
        for score, basis in enumerate(self._bases):
            result[basis.kept, score] = basis.inverse @ (gradient[basis.kept, score] @ basis.inverse)
        # Adding the same to every class's score changes nothing, so steps stay clear of that direction.
        return result - result.mean(axis=1, keepdims=True) if len(self._bases) > 1 else result

    def _conjugate_gradients(self, gradient: Floats, probabilities: Floats, penalty: Floats) -> Floats:
        step, left, direction = np.zeros_like(gradient), gradient.copy(), self._preconditioned(gradient)
        size = float(np.vdot(gradient, direction))
        small_enough = size * min(2e-2, max(size, 1e-6))
        for _ in range(_MOST_INNER_STEPS):
            checkpoint()
            self._inner_steps_left -= 1
            curved = self.problem.hessian_times(direction, probabilities) + penalty * direction
            if not (curvature := np.vdot(direction, curved)) > 0:
                break
            step += size / curvature * direction
            left -= size / curvature * curved
            preconditioned = self._preconditioned(left)
            previous, size = size, float(np.vdot(left, preconditioned))
            if size <= small_enough:
                break
            direction = preconditioned + size / previous * direction
        return step
