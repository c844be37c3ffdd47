"""A loss as a network sees it: on outputs and gradients near 1 in size, whatever the outcome's units."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats, Indices
from yanagi.losses.base import Loss
from yanagi.losses.links import IDENTITY, LOGIT, MULTINOMIAL_LOGIT
from yanagi.network.coding import Inputs

_LARGEST_GRADIENT = 1e4  # in typical gradients; an overshoot on a log link must not overflow float32
_DEVIATIONS_IN_A_MEDIAN_DEVIATION = 1.5


class Examples(NamedTuple):
    """Coded rows with what they should predict."""

    inputs: Inputs
    outcome: Floats
    weights: Floats
    """They average 1 over the training rows."""

    @classmethod
    def of(cls, inputs: Inputs, outcome: NDArray[Any], weights: Floats | None) -> "Examples":
        relative = np.ones(len(outcome)) if weights is None else weights / weights.max()
        return cls(inputs, outcome.astype(np.float64), relative / relative.mean())

    def take(self, rows: slice | Indices) -> "Examples":
        return Examples(self.inputs.take(rows), self.outcome[rows], self.weights[rows])


@dataclass(frozen=True, eq=False, kw_only=True)
class Objective:
    """A row's scores are `baseline + unit * outputs`."""

    loss: Loss
    baseline: Floats
    unit: float
    typical_gradient: float

    @classmethod
    def of(cls, loss: Loss, examples: Examples) -> "Objective":
        outcome = examples.outcome
        loss.check_range(float(outcome.min()), float(outcome.max()))
        baseline = loss.best_constant(outcome, examples.weights)
        gradients = loss.gradient_hessian(outcome, np.repeat(baseline[:, None], len(outcome), axis=1))[0]
        unit = 1.0
        if loss.link == IDENTITY:
            errors = outcome - baseline
            unit = _root_mean_square(errors, examples.weights)
            if not loss.predicts_mean:  # such a loss ignores outliers, and so must its unit
                unit = _DEVIATIONS_IN_A_MEDIAN_DEVIATION * float(np.median(np.abs(errors))) or unit
        typical_gradient = _root_mean_square(np.abs(gradients).max(axis=0), examples.weights) or 1.0
        return cls(loss=loss, baseline=baseline, unit=unit, typical_gradient=typical_gradient)

    @property
    def has_classes(self) -> bool:
        return self.loss.link in (LOGIT, MULTINOMIAL_LOGIT)

    def scores(self, outputs: NDArray[Any]) -> Floats:
        return self.baseline + self.unit * outputs.astype(np.float64)

    def mean_loss(self, examples: Examples, outputs: NDArray[Any]) -> float:
        losses = self.loss.values(examples.outcome, self.scores(outputs).T)
        return float(np.average(losses, weights=examples.weights))

    def gradients(self, examples: Examples, outputs: NDArray[Any]) -> NDArray[Any]:
        """The derivatives of the rows' mean weighted loss by the outputs, up to a constant factor."""
        gradients = self.loss.gradient_hessian(examples.outcome, self.scores(outputs).T)[0] / self.typical_gradient
        gradients.clip(-_LARGEST_GRADIENT, _LARGEST_GRADIENT, out=gradients)
        gradients *= examples.weights / len(outputs)
        return np.ascontiguousarray(gradients.T, outputs.dtype)


def _root_mean_square(values: Floats, weights: Floats) -> float:
    largest = float(np.abs(values).max())  # squares of tiny units would be 0
    return largest * float(np.average((values / largest) ** 2, weights=weights)) ** 0.5 if largest else 0.0
