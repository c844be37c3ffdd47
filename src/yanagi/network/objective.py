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
    offset: Floats | None = None
    """(rows, outputs): the known part of the scores."""

    @classmethod
    def of(
        cls, inputs: Inputs, outcome: NDArray[Any], weights: Floats | None, offset: Floats | None = None
    ) -> "Examples":
        relative = np.ones(len(outcome)) if weights is None else weights / weights.max()
        known = None if offset is None else offset.reshape(len(outcome), -1)
        return cls(inputs, outcome.astype(np.float64), relative / relative.mean(), known)

    def take(self, rows: slice | Indices) -> "Examples":
        offset = None if self.offset is None else self.offset[rows]
        return Examples(self.inputs.take(rows), self.outcome[rows], self.weights[rows], offset)

    def with_offset(self, scores: Floats) -> Floats:
        """From (rows, outputs) without it, to (outputs, rows), as a loss takes them."""
        return (scores if self.offset is None else scores + self.offset).T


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
        baseline = loss.best_constant(outcome, examples.weights, None if examples.offset is None else examples.offset.T)
        scores = np.ascontiguousarray(examples.with_offset(np.tile(baseline, (len(outcome), 1))))
        gradients = loss.gradient_hessian(outcome, scores)[0]
        unit = 1.0
        if loss.link == IDENTITY:
            errors = outcome - scores[0]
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
        losses = self.loss.values(examples.outcome, examples.with_offset(self.scores(outputs)))
        return float(np.average(losses, weights=examples.weights))

    def gradients(self, examples: Examples, outputs: NDArray[Any]) -> NDArray[Any]:
        """The derivatives of the rows' mean weighted loss by the outputs, up to a constant factor."""
        scores = examples.with_offset(self.scores(outputs))
        gradients = self.loss.gradient_hessian(examples.outcome, scores)[0] / self.typical_gradient
        gradients.clip(-_LARGEST_GRADIENT, _LARGEST_GRADIENT, out=gradients)
        gradients *= examples.weights / len(outputs)
        return np.ascontiguousarray(gradients.T, outputs.dtype)


def _root_mean_square(values: Floats, weights: Floats) -> float:
    largest = float(np.abs(values).max())  # squares of tiny units would be 0
    return largest * float(np.average((values / largest) ** 2, weights=weights)) ** 0.5 if largest else 0.0
