"""The mean of an outcome in its own units, from predictions of its transform: Duan's smearing."""

from typing import NamedTuple

import numpy as np

from yanagi.core.types import Floats
from yanagi.data.formula.inverse import Inverse

_BANDS = 32
_MOST_STEPS = 30
_TOLERANCE = 1e-11


class Points(NamedTuple):
    """A few numbers that stand for many. The shares add up to 1."""

    values: Floats
    shares: Floats


def summed_up(values: Floats, weights: Floats) -> Points:
    """For each band of the sorted values, two points with its mean and variance."""
    order = np.argsort(values, kind="stable")
    values = values[order]
    weights = weights[order]
    starts = np.flatnonzero(np.diff(np.arange(len(order)) * _BANDS // len(order), prepend=-1))
    total, first, second = np.add.reduceat([weights, weights * values, weights * values**2], starts, axis=1)
    mean = first / total
    spread = np.sqrt(np.maximum(second / total - mean**2, 0))
    return Points(np.concatenate([mean - spread, mean + spread]), np.tile(total / total.sum() / 2, 2))


def is_straight(inverse: Inverse) -> bool:
    """Whether the transform only shifts and stretches, so that errors average out in any units."""
    steps = np.diff(inverse(np.arange(-2.0, 3.0)))
    return bool(np.isfinite(steps).all() and np.allclose(steps, steps[0], atol=0))


def balancing_shift(inverse: Inverse, errors: Points, predictions: Floats, truth: Floats, weights: Floats) -> float:
    """What to add to held-out errors, so that the held-out rows' means add up to their outcomes' total.

    Smearing takes errors to be independent of predictions. But a model that has learned some noise errs low wherever
    it predicts high, and its sums would come out too large. Returns 0 where no shift can be found.
    """
    wanted = np.average(inverse(truth), weights=weights)
    # One wild prediction must not shrink every other row's mean.
    predicted = summed_up(predictions.clip(truth.min(), truth.max()), weights)
    pairs = np.add.outer(predicted.values, errors.values)
    shares = np.outer(predicted.shares, errors.shares)
    size = float(np.abs(errors.values).max())
    nudge = 1e-6 * size

    def total(shift: float) -> np.float64:
        return np.sum(shares * inverse(pairs + shift))

    shift = 0.0
    with np.errstate(all="ignore"):
        for _ in range(_MOST_STEPS):  # Newton's method
            found = total(shift)
            step = float((wanted - found) * nudge / (total(shift + nudge) - found))
            shift += step
            if not abs(shift) <= 2 * size:
                return 0.0
            if abs(step) <= _TOLERANCE * size:
                return shift
    return 0.0
