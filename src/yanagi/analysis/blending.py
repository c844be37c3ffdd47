"""Weights for a blend, from the candidates' out-of-fold predictions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.metrics.classification import SMALLEST_PROBABILITY
from yanagi.metrics.regression import mean

Floats = NDArray[np.float64]

_PARTS = 20  # weights come in twentieths, which keeps out members that would add cost and next to nothing else
_MOST_ROWS = 10_000


def blend_weights(
    predictions: dict[str, Floats], truth: NDArray[Any], weights: Floats | None, rows: NDArray[np.intp]
) -> dict[str, float]:
    """The shares with the least squared error or log loss on these rows, largest first.

    It starts from the best model, and moves one part at a time to wherever it helps most.
    """
    rows = rows[:: len(rows) // _MOST_ROWS + 1]
    numeric = next(iter(predictions.values())).ndim == 1
    # Either loss depends on one number for each row: the error, or the probability of the true class.
    values = np.array([p[rows] - truth[rows] if numeric else p[rows, truth[rows]] for p in predictions.values()])
    weights = None if weights is None else weights[rows]

    def loss(parts: NDArray[np.int64]) -> float:
        mixed = np.einsum("m,mr->r", parts / _PARTS, values)
        return mean(mixed**2 if numeric else -np.log(np.maximum(mixed, SMALLEST_PROBABILITY)), weights)

    one = np.eye(len(values), dtype=np.int64)
    parts = min(one * _PARTS, key=loss)
    while True:
        moves = [parts - one[giver] + taker for giver in np.flatnonzero(parts) for taker in one]
        if not loss(best := min(moves, key=loss)) < loss(parts):
            break
        parts = best
    shares = {name: int(count) / _PARTS for name, count in zip(predictions, parts, strict=True) if count}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def cross_blended(
    predictions: dict[str, Floats], truth: NDArray[Any], weights: Floats | None, assessed: list[NDArray[np.intp]]
) -> Floats:
    """The blend's own out-of-fold predictions. Each fold's weights come from the others, or they would flatter it."""
    blended = np.full_like(next(iter(predictions.values())), np.nan)
    for fold, rows in enumerate(assessed):
        shares = blend_weights(predictions, truth, weights, np.concatenate(assessed[:fold] + assessed[fold + 1 :]))
        blended[rows] = sum(share * predictions[name][rows] for name, share in shares.items())
    return blended
