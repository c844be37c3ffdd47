"""The elastic net under any loss, by proximal Newton steps on a working set of columns.

It minimises `mean loss + alpha * (l1_ratio * |slopes|₁ + (1 - l1_ratio) * |slopes|² / 2)`. The curvature is the dear
part, so it is kept from step to step and from alpha to alpha for as long as it serves. Along a path, an alpha then
takes about one pass over the rows.
"""

import numpy as np

from yanagi.core.types import Floats, Indices
from yanagi.linear.glm import start_in_range
from yanagi.linear.likelihood import Problem
from yanagi.linear.multinomial_rows import MultinomialRows
from yanagi.linear.path_rows import PathRows, path_rows
from yanagi.linear.quadratic import Penalty, Quadratic

_MOST_STEPS = 200
_MOST_HALVINGS = 30
_MOST_OUT_OF_RANGE = 100
_STEPS_A_CURVATURE = 10
_SLOW = 0.02  # a step that leaves this share of its own gain for the next one asks for a new curvature
_FEWEST_ADDED = 30
_SWEEP_TOLERANCE = 1e-3  # of the tolerance of the whole
_MARGIN = 1e-9  # for rounding in the intercept, so that the top of a path has no slope
_CAUTION = 10
_ROUNDING = 1e-13


class ElasticNetSolver:
    """Each call of `solve` goes on from where the last one ended."""

    def __init__(self, rows: Problem | PathRows, intercept: bool, l1_ratio: float, standardize: bool) -> None:
        if not isinstance(rows, PathRows):
            rows = MultinomialRows(rows, intercept) if rows.loss.n_outputs > 1 else path_rows(rows, intercept)
        self.rows = rows
        self.l1_ratio = l1_ratio
        self.total_weight = float(rows.moments[0, 0])
        variances = rows.variances
        self.scales = np.where(variances > 0, np.sqrt(variances), 1.0) if standardize else np.ones(len(variances))
        """What the penalty multiplies each column's slopes by."""
        self._scales = rows.per_slope(self.scales, 0)
        self._is_free = rows.is_free
        self._is_penalised = self._is_free & (self._scales > 0)
        start, curvature = rows.start()
        spreads = (variances / np.square(self.scales))[variances > 0]
        self.usual_curvature = float(curvature * (np.median(spreads) if len(spreads) else 1))
        """Of the mean loss, by a usual slope on the penalty's scale."""
        self._slope = self.rows.at(start)
        if not np.isfinite(self._slope.loss):
            self._slope = self.rows.at(start_in_range(self.rows.rows, self.rows.shift, intercept)[:, 0])
        self._least_loss = 1e-3 * self._slope.loss  # tolerances are shares of the loss, but of no less than this
        self._shifted = self._slope.coefficients
        self._before = self._shifted
        self._alphas = [np.inf, np.inf]
        self._working: Indices = np.flatnonzero(self._is_free & (rows.has_all_in_view | ~self._is_penalised))
        self._quadratic: Quadratic | None = None
        self._age = 0
        self.converged = True
        self._n_out_of_range = 0

    @property
    def is_at_edge(self) -> bool:
        """Whether the last `solve` gave up, as its steps kept leading to means that the family does not allow."""
        return self._n_out_of_range > _MOST_OUT_OF_RANGE

    @property
    def steepest(self) -> float:
        """Before any `solve`, the least `alpha * l1_ratio` at which every slope is 0."""
        return float(self._urgencies().max(initial=0) / self.total_weight * (1 + _MARGIN))

    def _urgencies(self) -> Floats:
        """How hard the loss pulls on each penalised slope, on the penalty's scale."""
        pulls = np.abs(self._slope.gradient[1:])
        return np.divide(pulls, self._scales, out=np.zeros(len(pulls)), where=self._is_penalised)

    @property
    def coefficients(self) -> Floats:
        """(1 + width, scores): the intercepts and then the slopes, of the columns as they are."""
        return self.rows.unpacked(self._shifted)

    def restart(self, coefficients: Floats) -> None:
        """Go on from these coefficients."""
        self._shifted = self.rows.packed(coefficients)
        self._slope = self.rows.at(self._shifted)
        self._alphas = [np.inf, np.inf]
        self._working = np.union1d(self._working, np.flatnonzero(self._shifted[1:]))
        self._quadratic = None

    def solve(self, alpha: float, tolerance: float) -> None:
        """Stop once a further step would gain less than `tolerance` times the loss."""
        weight = alpha * self.total_weight
        penalty = Penalty(weight * self.l1_ratio * self._scales, weight * (1 - self.l1_ratio) * np.square(self._scales))
        guess = self._extrapolated(alpha)
        self._before = self._shifted
        self._alphas = [self._alphas[1], alpha]
        self._n_out_of_range = 0
        gains = [np.inf]
        for _ in range(_MOST_STEPS):
            size = max(self._slope.loss, self._least_loss)
            self._widen(penalty, guess)
            guess, gain, settled = self._proposal(penalty, guess, max(_SWEEP_TOLERANCE * tolerance, 1e-20) * size)
            gains.append(gain / size if size else 0.0)
            if _left_after(gains) <= tolerance or self.rows.is_quadratic:
                self._shifted = guess
                self.converged = settled
                return
            was_fresh = self._age == 0
            share = self._descend(guess, penalty)
            guess = self._slope.coefficients
            if (not share and was_fresh) or self.is_at_edge:
                break
            self._age += 1
            is_slow = share < 1 or gains[-1] > _SLOW * gains[-2] or self._age >= _STEPS_A_CURVATURE
            if not share or (is_slow and not self.rows.rows.loss.unit_hessian):
                self._quadratic = None
        self._shifted = self._slope.coefficients
        self.converged = gains[-1] < 1e-9  # rounding hides so small a gain

    def _extrapolated(self, alpha: float) -> Floats:
        """The lasso's path is straight, or nearly so, until a slope enters or leaves."""
        earlier, last = self._alphas
        if not (alpha < last < earlier < np.inf and last - alpha <= earlier - last):
            return self._shifted
        guess = self._shifted + (self._shifted - self._before) * ((last - alpha) / (earlier - last))
        return np.where(guess * self._shifted > 0, guess, 0.0)

    def _widen(self, penalty: Penalty, guess: Floats) -> None:
        """If a column outside the working set would leave 0, choose the set anew, with those that are nearest to it."""
        if self.rows.has_all_in_view:
            return
        pulls = np.abs(self._slope.gradient[1:]) * self._is_free
        is_pulled = pulls > penalty.l1
        is_pulled[self._working] = False
        if not is_pulled.any():
            return
        is_active = (self._slope.coefficients[1:] != 0) | (guess[1:] != 0) | (self._is_free & ~self._is_penalised)
        n_active = int(np.count_nonzero(is_active))
        n_kept = n_active + max(n_active // 2, _FEWEST_ADDED)
        if n_kept >= len(pulls) or not self.l1_ratio:
            self._working = np.flatnonzero(self._is_free)
        else:
            urgency = np.where(is_active, np.inf, self._urgencies())
            nearest = np.argpartition(-urgency, n_kept)[:n_kept]
            self._working = np.sort(nearest[self._is_free[nearest]])
        self._quadratic = None

    def _proposal(self, penalty: Penalty, guess: Floats, tolerance: float) -> tuple[Floats, float, bool]:
        """The coefficients at which the quadratic is least, what they promise to gain, and whether they settled."""
        slope = self._slope
        if self._quadratic is None:
            self._quadratic = self.rows.quadratic(slope, self._working)
            self._age = 0
        quadratic = self._quadratic
        places = 1 + self._working
        origin = slope.coefficients[places]
        gradient = slope.gradient[places] - slope.gradient[0] * quadratic.means
        penalty = penalty.take(self._working)
        slopes, settled = quadratic.minimise(gradient, origin, guess[places], penalty, tolerance)
        step = slopes - origin
        own_step = slope.gradient[0] / quadratic.total
        proposal = np.zeros(len(guess))
        proposal[0] = slope.coefficients[0] + own_step - quadratic.means @ step
        proposal[places] = slopes
        if self.rows.is_quadratic:  # this is the optimum, so no further step is weighed
            return proposal, 0.0, settled
        gain = step @ (gradient - quadratic.times(step) / 2) + own_step * slope.gradient[0] / 2
        gain += penalty.l1 @ (np.abs(origin) - np.abs(slopes)) - penalty.l2 @ (step * (origin + slopes)) / 2
        return proposal, float(gain), settled

    def _descend(self, proposal: Floats, penalty: Penalty) -> float:
        """Go as far towards the proposal as does no harm, and return that share of the way."""
        start = self._slope.coefficients
        objective = self._slope.loss + penalty.of(start[1:])
        for share in 0.5 ** np.arange(_MOST_HALVINGS):
            with np.errstate(all="ignore"):
                slope = self.rows.at(proposal if share == 1 else start + share * (proposal - start))
            if slope.loss + penalty.of(slope.coefficients[1:]) <= objective * (1 + _ROUNDING):
                self._slope = slope
                return float(share)
            self._n_out_of_range += not np.isfinite(slope.loss)
        return 0.0


def _left_after(gains: list[float]) -> float:
    """At most what is left to gain after the last of these steps, judging by how fast their gains have fallen."""
    if len(gains) < 3:  # the first entry stands for no step
        return gains[-1]
    return gains[-1] * min(_CAUTION * gains[-1] / gains[-2], 1)
