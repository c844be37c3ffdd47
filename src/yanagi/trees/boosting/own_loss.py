"""Boosting with a user's own gradients and hessians."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.trees.boosting.booster import Booster
from yanagi.trees.boosting.losses import Loss
from yanagi.trees.boosting.problem import Holdout, Problem
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.summary import Summary


@dataclass(frozen=True, kw_only=True)
class OwnLoss(Loss):
    """A user's function of (y, scores) that returns gradients and hessians. `like` lends its baseline."""

    function: Callable[..., Any]
    like: Loss | None = None

    kernels = "given"
    name = "given as a function"
    needs_all_rows = True
    has_values = False

    @property
    def memo_rows(self) -> int:
        return 2 * self.n_outputs

    def differentiate(self, outcome: Floats, scores: Floats) -> Floats:
        given = (scores.T if self.n_outputs > 1 else scores[0]).copy()
        returned = self.function(outcome.astype(np.int64 if self.like else np.float64), given)
        try:
            g, h = (np.broadcast_to(np.asarray(part, np.float64), given.shape).T for part in returned)
        except (TypeError, ValueError):
            raise YanagiError(f"The loss must return gradients and hessians, each of shape {given.shape}.") from None
        if not (np.isfinite(g).all() and np.isfinite(h).all() and (h >= 0).all()):
            raise YanagiError("The loss returned a value that is not finite, or a negative hessian.")
        return np.vstack([g, h])

    def baseline(self, summary: Summary) -> Floats:
        """The constant at which the gradients balance, or 0 if there is none."""
        from scipy.optimize import brentq

        if self.like:
            return self.like.baseline(summary)
        outcome = summary.sample.outcome
        weights = summary.sample.weights

        def slope(score: float) -> float:
            return float(np.average(self.differentiate(outcome, np.full((1, len(outcome)), score))[0], weights=weights))

        downhill = -np.sign(slope(0.0))
        for far in downhill * 2.0 ** np.arange(100):
            if slope(far) * downhill > 0:
                return np.array([brentq(slope, 0.0, far, xtol=1e-300, rtol=1e-14, disp=False)])
        return np.zeros(1)


class OwnLossBooster(Booster):
    """Calls the user's function between rounds. The held-out loss, from 0, is the integral of its gradients."""

    def __init__(self, problem: Problem, growth: Growth, seed: int, holdout: Holdout | None = None) -> None:
        super().__init__(problem, growth, seed, holdout)
        self._changes: list[float] = []

    def grow(self, n_rounds: int, advance: Callable[[int], None] = lambda done: None) -> None:
        loss: Any = self.problem.loss
        rows = self.problem.own_shard.boosters[self.name][0]
        judged = np.flatnonzero(rows.held_out)
        weights = rows.weights[judged] if len(rows.weights) else 1.0
        if not self.n_rounds:
            rows.memo[:] = loss.differentiate(rows.outcome, rows.scores)
        for _ in range(n_rounds):
            scores = rows.scores[:, judged]
            slopes = rows.memo[: loss.n_outputs, judged]
            super().grow(1, advance)
            rows.memo[:] = loss.differentiate(rows.outcome, rows.scores)
            slopes = (slopes + rows.memo[: loss.n_outputs, judged]) / 2
            self._changes.append(float(np.sum(slopes * (rows.scores[:, judged] - scores) * weights)))

    def held_out_losses(self) -> Floats:
        return np.cumsum(self._changes)
