"""The weights with which to average several models."""

import functools
from collections.abc import Callable

import numpy as np

from yanagi.core.types import Floats


def mixing_weights(loss_of: Callable[[Floats], float], n_models: int, n_parts: int) -> Floats:
    """Weights that add up to 1 and give a low loss. They come in whole parts, so a model of little use gets none.

    It starts from the best model, and moves one part at a time to wherever it helps most.
    """

    @functools.cache
    def loss_of_parts(parts: tuple[int, ...]) -> float:
        loss = loss_of(np.array(parts) / n_parts)
        return np.inf if np.isnan(loss) else loss

    one_part = np.eye(n_models, dtype=np.int64)
    parts = min(map(tuple, n_parts * one_part), key=loss_of_parts)
    while True:
        moves = [tuple(parts - one_part[giver] + gift) for giver in np.flatnonzero(parts) for gift in one_part]
        best = min(moves, key=loss_of_parts)
        if loss_of_parts(best) >= loss_of_parts(parts):
            return np.array(parts) / n_parts
        parts = best
