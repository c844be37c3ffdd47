"""Newton's method for a linear model under any loss that has curvature.

Steps come from conjugate gradients, so the whole Hessian is never formed. They are preconditioned by each score's own
block of it, which with one score is all of it, or at first by its diagonal. A preconditioner serves until it has cost
as many inner steps as new blocks would.

Light rows that are all but certain have next to no curvature, so a step can throw them far too far. A penalised fit
whose step was cut short therefore damps the next ones, as Levenberg and Marquardt do.
"""

import numpy as np

from yanagi.arrays import lapack
from yanagi.core.types import Floats
from yanagi.linear.basis import Basis
from yanagi.linear.conjugate_gradients import ConjugateGradients, balanced
from yanagi.linear.likelihood import Likelihood, LinearProblem
from yanagi.parallel.threads import checkpoint

_MOST_STEPS = 100
_MOST_INNER_STEPS = 50
_MOST_HALVINGS = 30
_MOST_QUICK_STEPS = 15
_MOST_RENEWALS = 3
_SLOW = 0.05  # a quick step that leaves this share of its gain for the next one asks for new blocks
_SHORT_STEP = 0.2  # a step that was cut to a smaller share starts the damping
_SPEED_OF_FACTORING = 20  # against a pass over the rows, for each product
_EASING = 0.1  # of the damping, after a whole step
_LEAST_PENALTY = 1e-6  # of a column's curvature; under a weaker one, the diagonal could hide a flat direction


class Newton:
    """Climbs from the model with no terms. Each call of `maximise` goes on from where the last one ended."""

    def __init__(self, likelihood: Likelihood, intercept: bool, basis: Basis | None = None) -> None:
        """The rows' own `basis` spares an unpenalised fit its first blocks, which are multiples of one another."""
        self.likelihood = likelihood
        self.intercept = intercept
        rows = likelihood.rows
        intercepts, self._first_curvatures = rows.start(intercept)
        coefficients = np.zeros((rows.matrix.width + 1, rows.n_scores))
        coefficients[0] = intercepts
        self.point = likelihood.at(coefficients)
        self.last_step = np.zeros_like(coefficients)
        self._floor = min(0.1, 1e-2 * self.point.deviance)
        """Joins the objective in tolerances, since a perfect fit has none left. It follows an outcome in tiny units."""
        self._cost_of_blocks = _cost_of_blocks(rows)
        self._inner_steps_left = self._cost_of_blocks
        self.roots = None if basis is None else _root(basis) / np.sqrt(self._first_curvatures)[:, None, None]
        """For each score, R such that RR' is the inverse of its block; None while the diagonal serves."""

    def maximise(
        self, penalties: Floats | None, tolerance: float, refresh: bool = False, most_steps: int = _MOST_STEPS
    ) -> bool:
        """Minimise the deviance plus `penalties` times the squared coefficients. Says whether it converged.

        With `refresh`, every step has new blocks.
        """
        penalty = np.zeros((len(self.last_step), 1)) if penalties is None else penalties[:, None]
        if self.roots is None:
            self._diagonal = np.outer(self.likelihood.squares, self._first_curvatures) + penalty
            if not (penalty[1:] > _LEAST_PENALTY * self._diagonal[1:]).all():
                self._inner_steps_left = 0
        damping = 0.0
        for _ in range(most_steps):
            gradient = self.point.gradient - penalty * self.point.coefficients
            objective = self._objective(penalty)
            added = penalty + damping * self.likelihood.squares[:, None] if damping else penalty
            fresh = refresh or self._inner_steps_left < 1
            if fresh:
                self._factor_blocks(None if penalties is None else added[:, 0])
            if fresh and self.likelihood.rows.n_scores == 1:
                self.last_step = self._preconditioned(gradient)
            else:
                self.last_step = self._conjugate_gradients(gradient, added, objective)
            share = self._descend(objective, penalty)
            if np.vdot(gradient, self.last_step) <= tolerance * (objective + self._floor):
                if not damping:
                    return True
                damping = 0.0
            elif share < _SHORT_STEP and penalties is not None:
                damping = self._damping_for(share, gradient)
                self._inner_steps_left = 0
            elif share == 1:
                damping *= _EASING
            elif fresh and not share:
                break
        return False

    def approach(self, tolerance: float) -> None:
        """Near the unpenalised maximum of one score, at one pass over the rows a step, for as long as that goes well.

        The inverse of the Hessian is kept from step to step, and corrected by the change in the gradient (BFGS).
        """
        no_penalty = np.zeros((1, 1))
        corrections: list[tuple[Floats, Floats]] = []
        last_gain = np.inf
        n_renewals = 0
        for _ in range(_MOST_QUICK_STEPS):
            start = self.point
            step = self._corrected(start.gradient, corrections)
            gain = float(np.vdot(start.gradient, step))
            if gain <= tolerance * (start.deviance + self._floor):
                return
            if gain > _SLOW * last_gain and len(corrections) > 1:
                n_renewals += 1
                if n_renewals > _MOST_RENEWALS:
                    return
                self._factor_blocks(None)
                corrections = []
                step = self._preconditioned(start.gradient)
            self.last_step = step
            last_gain = gain
            share = self._descend(start.deviance, no_penalty)
            change = start.gradient - self.point.gradient
            if not share * np.vdot(step, change) > 0:
                return
            corrections.append((share * step, change))

    def _corrected(self, gradient: Floats, corrections: list[tuple[Floats, Floats]]) -> Floats:
        """`_preconditioned`, with what some steps and their changes in the gradient have shown."""
        if not corrections:
            return self._preconditioned(gradient)
        step, change = corrections[-1]
        curvature = np.vdot(step, change)
        along = np.vdot(step, gradient) / curvature
        rest = self._corrected(gradient - along * change, corrections[:-1])
        return np.asarray(rest + (along - np.vdot(change, rest) / curvature) * step)

    def _damping_for(self, share: float, gradient: Floats) -> float:
        """About what would have cut the last step to this share of itself."""
        length = np.vdot(self.likelihood.squares[:, None] * self.last_step, self.last_step)
        return float(np.vdot(gradient, self.last_step) / length / max(share, 0.5**_MOST_HALVINGS))

    def _objective(self, penalty: Floats) -> float:
        return self.point.deviance + float(np.sum(penalty * self.point.coefficients**2))

    def _factor_blocks(self, penalties: Floats | None) -> None:
        likelihood = self.likelihood
        size = len(self.last_step)
        first = int(not self.intercept)
        self.roots = np.zeros((likelihood.rows.n_scores, size, size))
        self._inner_steps_left = self._cost_of_blocks
        for root, curvature in zip(self.roots, likelihood.curvatures(self.point), strict=True):
            if penalties is None:
                root[:] = _root(likelihood.basis(curvature, self.intercept))
                continue
            block = likelihood.rows.matrix.cross_products(curvature, likelihood.shift)[first:, first:]
            # The small term keeps the factor defined under a penalty below rounding; it does not move the optimum.
            np.fill_diagonal(block, np.diag(block) * (1 + 1e-11) + penalties[first:])
            root[first:, first:] = lapack.dtrtri(lapack.dpotrf(block.T, overwrite_a=True)[0], overwrite_c=True)[0]

    def _descend(self, objective: float, penalty: Floats) -> float:
        """Take as much of the last step as does no harm, and return that share."""
        start = self.point
        for share in 0.5 ** np.arange(_MOST_HALVINGS):
            checkpoint()
            with np.errstate(over="ignore", invalid="ignore"):  # a step that goes so far is cut
                self.point = self.likelihood.at(start.coefficients + share * self.last_step)
            if self._objective(penalty) <= objective * (1 + 1e-13):
                return float(share)
        self.point = start
        return 0.0

    def _preconditioned(self, gradient: Floats) -> Floats:
        if self.roots is None:
            result = gradient / self._diagonal
            result[0] *= self.intercept
        else:
            result = (np.ascontiguousarray(gradient.T)[:, None] @ self.roots @ self.roots.swapaxes(1, 2))[:, 0].T
        return balanced(result)

    def _conjugate_gradients(self, gradient: Floats, penalty: Floats, objective: float) -> Floats:
        solver = ConjugateGradients(gradient, self._preconditioned)
        small_enough = solver.size * solver.rough_share(objective + self._floor or 1)
        for _ in range(_MOST_INNER_STEPS):
            checkpoint()
            self._inner_steps_left -= 1
            curved = self.likelihood.hessian_times(self.point, solver.direction) + penalty * solver.direction
            if solver.advance(curved) is None or solver.size <= small_enough:
                break
        return solver.step


def _cost_of_blocks(rows: LinearProblem) -> float:
    """In inner steps, roughly. With one score those wait on memory, so fewer of them cost as much."""
    if rows.n_scores > 1:
        return 2 + rows.matrix.width / 3
    matrix = rows.matrix
    n_cells = matrix.dense.n_columns + matrix.at.shape[1] + 1  # of a row
    factoring = matrix.width**3 / (_SPEED_OF_FACTORING * matrix.n_rows * n_cells)
    return 2 + matrix.dense.n_columns / 16 + matrix.at.shape[1] / 8 + min(factoring, len(matrix.sparse_places) / 8)


def _root(basis: Basis) -> Floats:
    root = np.zeros((len(basis.shift) + 1,) * 2)
    root[basis.kept, : len(basis.kept)] = basis.inverse
    return root
