"""The elastic net for many classes, solved one class at a time.

While the other classes' scores stand still, a class is a two-class problem against them, with the log of their summed
odds as an offset.
"""

from dataclasses import replace

import numpy as np
import scipy

from yanagi.core.types import Floats
from yanagi.linear.elastic_net import ElasticNetSolver
from yanagi.linear.likelihood import Problem, null_model
from yanagi.losses.classification import BinomialLoss

_MOST_ROUNDS = 300
_LEAST_TOLERANCE = 1e-12  # rounds gain digits slowly
_ROUNDS_REMEMBERED = 5


class MultinomialNetSolver:
    """A `PathSolver` with a score for each class."""

    def __init__(self, rows: Problem, intercept: bool, l1_ratio: float, standardize: bool) -> None:
        self._rows = rows
        n_classes = rows.loss.n_outputs
        self._offsets = np.full((n_classes, len(rows.outcome)), -np.log(n_classes - 1))
        self._solvers = []
        for k, offset in enumerate(self._offsets):
            against_rest = replace(
                rows, outcome=(rows.outcome == k).astype(np.intp), loss=BinomialLoss(), offset=offset
            )
            self._solvers.append(ElasticNetSolver(against_rest, intercept, l1_ratio, standardize))
        self.l1_ratio = l1_ratio
        self.scales = self._solvers[0].scales
        self.steepest = max(solver.steepest for solver in self._solvers)
        self.usual_curvature = float(np.mean([solver.usual_curvature for solver in self._solvers]))
        self.converged = True
        self.coefficients = np.zeros((len(self.scales) + 1, n_classes))
        self.coefficients[0] = null_model(rows, intercept)[0]

    def restart(self, coefficients: Floats) -> None:
        self.coefficients = coefficients

    def solve(self, alpha: float, tolerance: float) -> float:
        tolerance = max(tolerance, _LEAST_TOLERANCE)
        history = [self.coefficients]
        gain = np.inf
        for _ in range(_MOST_ROUNDS):
            gain = self._round(alpha, tolerance)
            if gain <= tolerance:
                break
            history.append(self.coefficients)
            if len(history) > _ROUNDS_REMEMBERED:
                leap = _extrapolated(np.array(history))
                self.coefficients = min(self.coefficients, leap, key=lambda each: self._objective(each, alpha))
                history = [self.coefficients]
        self.converged = gain <= max(tolerance, 1e-8)
        return gain

    def _penalties(self, slopes: Floats) -> Floats:
        return self.l1_ratio * np.abs(slopes) + (1 - self.l1_ratio) * np.square(slopes) / 2

    def _objective(self, coefficients: Floats, alpha: float) -> float:
        rows = self._rows
        loss = np.average(rows.loss.values(rows.outcome, rows.scores(coefficients)), weights=rows.weights)
        return float(loss + alpha * self._penalties(coefficients[1:] * self.scales[:, None]).sum())

    def _round(self, alpha: float, tolerance: float) -> float:
        """Fit each class in turn. Returns the most that one of them had to gain."""
        coefficients = self.coefficients.copy()
        scores = self._rows.scores(coefficients)
        gains = []
        for k, solver in enumerate(self._solvers):
            self._offsets[k] = -scipy.special.logsumexp(np.delete(scores, k, axis=0), axis=0)
            solver.restart(coefficients[:, k : k + 1])
            gains.append(solver.solve(alpha, max(tolerance, 1e-4)))
            coefficients[:, k] = solver.coefficients[:, 0]
            scores[k] = solver.scores - self._offsets[k]
        self.coefficients = self._centred(coefficients)
        return max(gains)

    def _centred(self, coefficients: Floats) -> Floats:
        """Adding the same to a term's coefficient in every class changes only the penalty, so make that least.

        It is least at one of the coefficients, or where its slope is 0 between two of them.
        """
        n_classes = coefficients.shape[1]
        active = np.flatnonzero(coefficients[1:].any(axis=1))
        slopes = coefficients[1 + active] * self.scales[active, None]
        centres = np.hstack([np.zeros((len(active), 1)), slopes])
        if self.l1_ratio < 1:
            pulls = np.linspace(-1, 1, n_classes + 1) * self.l1_ratio / (1 - self.l1_ratio)
            centres = np.hstack([centres, slopes.mean(axis=1, keepdims=True) + pulls])
        costs = np.column_stack([self._penalties(slopes - centre[:, None]).sum(axis=1) for centre in centres.T])
        costs[:, 0] *= 1 - 1e-12  # a tie leaves them as they are
        best = centres[np.arange(len(active)), costs.argmin(axis=1)]
        coefficients[1 + active] = (slopes - best[:, None]) / self.scales[active, None]
        coefficients[0] -= coefficients[0].mean()
        return coefficients


def _extrapolated(history: Floats) -> Floats:
    """Anderson's guess at where some rounds' coefficients are heading."""
    moves = np.diff(history.reshape(len(history), -1), axis=0)
    weights = np.linalg.lstsq(moves @ moves.T, np.ones(len(moves)))[0]
    return np.tensordot(weights / weights.sum(), history[1:], 1) if weights.sum() else history[-1]
