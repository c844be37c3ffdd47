"""The losses. Each owns its derivatives, its value, its best constant and its link."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.trees.boosting import loss_kernels
from yanagi.trees.boosting.summary import Summary
from yanagi.trees.ensemble import Link

_LEAST_SHARE = 1e-12


@dataclass(frozen=True)
class Loss:
    """What the grower needs to know of a loss."""

    parameter: float = 0.0
    n_outputs: int = 1
    link: Link = "identity"

    kernels: ClassVar[str]
    unit_hessian: ClassVar[bool] = False
    bounded_gradients: ClassVar[bool] = False
    largest_step: ClassVar[float] = np.inf
    has_values: ClassVar[bool] = True
    sets_leaves: ClassVar[bool] = False
    needs_all_rows: ClassVar[bool] = False
    name: ClassVar[str] = ""
    """For messages about what it cannot do."""

    @property
    def derivatives(self) -> Any:
        return getattr(loss_kernels, f"{self.kernels}_derivatives")

    @property
    def values(self) -> Any:
        return getattr(loss_kernels, f"{self.kernels}_values")

    @property
    def memo_rows(self) -> int:
        """How many numbers the derivatives keep for each row."""
        return 0

    def differentiate(self, outcome: Floats, scores: Floats) -> Floats:
        """Each output's gradients, then each output's hessians, from scores as (output, row)."""
        memo = np.empty((self.memo_rows, len(outcome)))
        both = np.empty((2, *scores.shape))
        for output in range(self.n_outputs):
            self.derivatives(outcome, scores, memo, output, 0, self.parameter, both[0, output], both[1, output])
        return both.reshape(-1, len(outcome))

    def of_rows(self, outcome: Floats, scores: Floats) -> Floats:
        """Each row's loss, from scores as (output, row)."""
        losses = np.empty(len(outcome))
        self.values(outcome, scores, np.arange(len(outcome), dtype=np.uint32), self.parameter, losses)
        return losses

    def baseline(self, summary: Summary) -> Floats:
        """The best constant scores."""
        raise NotImplementedError


@dataclass(frozen=True)
class SquaredError(Loss):
    """(y - score)² / 2."""

    parameter: float = np.inf
    kernels = "huber"
    unit_hessian = True

    def baseline(self, summary: Summary) -> Floats:
        return summary.means


class Huber(SquaredError):
    """Squared error up to an error of `parameter`, and a straight line beyond."""

    def baseline(self, summary: Summary) -> Floats:
        return np.array([summary.quantile(0.5)])


class Quantile(Loss):
    """The pinball loss at the level `parameter`. It has no curvature, so leaves take their residuals' quantile."""

    kernels = "quantile"
    name = "'absolute_error' or 'quantile'"
    unit_hessian = bounded_gradients = sets_leaves = needs_all_rows = True

    def baseline(self, summary: Summary) -> Floats:
        return np.array([summary.quantile(self.parameter)])


@dataclass(frozen=True)
class Tweedie(Loss):
    """Half the deviance with the power `parameter`, on a log link. Power 1 is Poisson and 2 is gamma."""

    kernels = "tweedie"
    link: Link = "exp"
    largest_step = 1.0  # a Newton step overshoots wildly where the outcome is far above the prediction

    def baseline(self, summary: Summary) -> Floats:
        if summary.lowest < 0 or summary.highest == 0 or (self.parameter >= 2 and summary.lowest == 0):
            needed = "above 0" if self.parameter >= 2 else "of 0 or more, not all 0"
            raise YanagiError(
                f"This loss needs outcomes {needed}, but the lowest is {summary.lowest:g}. Use loss='squared_error'."
            )
        return np.log(summary.means)


@dataclass(frozen=True)
class Logistic(Loss):
    """Log loss for two classes, with the log-odds of the second as the score."""

    kernels = "logistic"
    link: Link = "logistic"
    bounded_gradients = True

    def baseline(self, summary: Summary) -> Floats:
        share = np.clip(summary.means, _LEAST_SHARE, 1 - _LEAST_SHARE)
        return np.log(share / (1 - share))


@dataclass(frozen=True)
class Softmax(Loss):
    """Log loss for `n_outputs` classes, with a score and a tree a round for each."""

    kernels = "softmax"
    link: Link = "softmax"
    bounded_gradients = True

    @property
    def memo_rows(self) -> int:
        return 2

    def baseline(self, summary: Summary) -> Floats:
        return np.log(np.maximum(summary.means, _LEAST_SHARE))
