"""The boosting loop: grow rounds, and tell the callbacks of each."""

import sys
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from yanagi.arrays.row_set import RowSet
from yanagi.core.types import Floats
from yanagi.trees.ensemble import TreeEnsemble

ANY_NUMBER = sys.maxsize
_SECONDS_A_BATCH = 0.2  # short enough for Ctrl-C and a progress bar


class Booster(Protocol):
    """Keeps a score for each row, and adds rounds of trees that improve the scores."""

    held_out_weight: float
    """Of the rows that it must not learn from."""

    def grow(self, n_rounds: int) -> Floats:
        """Add rounds. Returns the held-out rows' weighted sum of losses after each of them."""

    def watch(self, share: float) -> list[RowSet]:
        """Pick this share of the training rows, and all held-out rows. Returns both, without their features."""

    def watched_scores(self) -> list[Floats]:
        """The present scores of those two sides, as (output, row)."""

    def finish(self, n_rounds: int) -> TreeEnsemble:
        """The trees of the first rounds. The booster cannot grow afterwards."""


class Round(NamedTuple):
    """What a callback is told."""

    number: int
    """From 1."""
    held_out_loss: float
    """The weighted mean; NaN if no row is held out."""


class Callback(Protocol):
    def after_round(self, record: Round) -> bool:
        """Called once for each round, in order. True stops the training."""

    def can_wait(self, n_rounds: int) -> int:
        """After `n_rounds`, how many more may be grown before it is told of them.

        It must not ask to stop before the last of those. By default it is told of each round at once.
        """
        return 1


def train(booster: Booster, callbacks: Sequence[Callback]) -> Floats:
    """Grow rounds until a callback asks to stop. Returns the mean held-out loss after each round.

    Leaving compiled code costs as much as a small tree, so rounds are grown in batches as far as the callbacks allow.
    """
    curve: list[float] = []
    affordable = 1
    is_stopped = False
    while not is_stopped:
        n_rounds = min(affordable, *(callback.can_wait(len(curve)) for callback in callbacks))
        started = time.perf_counter()
        losses = booster.grow(n_rounds) / (booster.held_out_weight or np.nan)
        seconds_a_round = (time.perf_counter() - started + 1e-9) / n_rounds
        affordable = max(1, min(8 * affordable, int(_SECONDS_A_BATCH / seconds_a_round)))
        for loss in losses.tolist():
            curve.append(loss)
            record = Round(number=len(curve), held_out_loss=loss)
            for callback in callbacks:
                if callback.after_round(record):
                    is_stopped = True
    return np.array(curve)
