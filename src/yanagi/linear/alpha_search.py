"""Chooses an L2 penalty on folds, by lowering it for as long as the held-out deviance falls."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads, thread_count

PATH_RATIO = 4.0
MOST_ALPHAS = 24

Folds = Iterable[tuple[NDArray[Any], NDArray[Any]]]
"""Each one's rows to fit, and rows to hold out."""
Descent = Callable[[float], float]
"""One fold's held-out deviance at an alpha. Its fit starts from that of the alpha before."""


def held_out_deviances(descents: Sequence[Descent], alphas: Floats, least_tried: int = 2) -> Floats:
    """For the first of these falling alphas: at least `least_tried`, and up to the first that is no real gain."""
    losses = list[float]()
    while len(losses) < len(alphas) and (len(losses) < least_tried or losses[-1] < losses[-2] - 1e-4 * losses[0]):
        with blas_threads(1 if len(descents) > 1 else thread_count()):
            losses.append(sum(Threads().map(lambda deviance_at: deviance_at(alphas[len(losses)]), descents)))
    return np.array(losses)


def best_alpha(alphas: Floats, losses: Floats) -> float:
    """At the lowest point of the parabola through the best of these alphas, which fall evenly, and its neighbours."""
    best = int(np.argmin(losses))
    if not 0 < best < len(losses) - 1:
        return float(alphas[best])
    before, at, after = losses[best - 1 : best + 2]
    return float(alphas[best] * (alphas[0] / alphas[1]) ** ((after - before) / (2 * (before - 2 * at + after))))
