"""Weights for a blend, from the candidates' out-of-fold predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats, Indices
from yanagi.losses.mixing import mixing_weights
from yanagi.metrics import Metric, number_metric
from yanagi.metrics.classification import SMALLEST_PROBABILITY
from yanagi.metrics.regression import mean
from yanagi.selection.resampling.resampled import Scoring

_PARTS = 20  # weights come in twentieths, which keeps out members that would add cost and next to nothing else
_MOST_ROWS = 10_000
_SMALL_SHARE = 0.1
_LEAST_USE = 0.001  # of a member, as a share of the squared error or log loss


def _loss_of_shares(
    values: Floats, truth: NDArray[Any], weights: Floats | None, metric: Metric | None
) -> Callable[[Floats], float]:
    """A function from the models' shares to their blend's loss. `values` has the models along its first axis."""
    if metric is None and values.ndim > 2:
        # Log loss needs only the true class's probability, which saves much where classes are many.
        chances = values[:, np.arange(len(truth)), truth]
        return lambda shares: mean(
            -np.log(np.maximum(np.einsum("m,mr->r", shares, chances), SMALLEST_PROBABILITY)), weights
        )
    measure = metric or number_metric("mse")
    return lambda shares: measure.sign * measure(truth, np.einsum("m,m...->...", shares, values), weights)


def blending_metric(scoring: Scoring) -> Metric | None:
    """None where the squared error or the log loss serves, which are quicker to find."""
    return None if scoring.by_default and scoring.leading.name in ("rmse", "log_loss", "accuracy") else scoring.leading


def _without_idle_members(shares: Floats, loss_of_shares: Callable[[Floats], float]) -> Floats:
    """Hand small shares to the largest member while that costs next to nothing, as each member must be explained."""
    bearable = (1 + _LEAST_USE) * loss_of_shares(shares)
    *others, largest = np.argsort(shares, kind="stable")
    for member in others:
        fewer = shares.copy()
        fewer[largest] = round((shares[largest] + shares[member]) * _PARTS) / _PARTS
        fewer[member] = 0
        if 0 < shares[member] <= _SMALL_SHARE and loss_of_shares(fewer) <= bearable:
            shares = fewer
    return shares


def blend_weights(
    predictions: dict[str, Floats],
    truth: NDArray[Any],
    weights: Floats | None,
    rows: Indices,
    metric: Metric | None = None,
) -> dict[str, float]:
    """The shares that do best on these rows by `metric`, or else by squared error or log loss, largest first."""
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    values = np.array([each[rows] for each in predictions.values()])
    loss_of_shares = _loss_of_shares(values, truth[rows], None if weights is None else weights[rows], metric)
    found = mixing_weights(loss_of_shares, len(predictions), _PARTS)
    if metric is None:
        found = _without_idle_members(found, loss_of_shares)
    shares = {name: share for name, share in zip(predictions, found.tolist(), strict=True) if share}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def blended(predictions: dict[str, Floats], shares: dict[str, float]) -> Floats:
    """The weighted average of the models that have a share."""
    return np.sum([share * predictions[name] for name, share in shares.items()], axis=0)


def cross_blended(
    predictions: dict[str, Floats],
    truth: NDArray[Any],
    weights: Floats | None,
    assessed: list[Indices],
    metric: Metric | None = None,
) -> Floats:
    """The blend's own out-of-fold predictions. Each fold's weights come from the others, or they would flatter it."""
    mixed = np.full_like(next(iter(predictions.values())), np.nan)
    for fold, rows in enumerate(assessed):
        others = np.concatenate(assessed[:fold] + assessed[fold + 1 :])
        shares = blend_weights(predictions, truth, weights, others, metric)
        mixed[rows] = blended(predictions, shares)[rows]
    return mixed
