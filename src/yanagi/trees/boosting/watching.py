"""Scores a training after each round, for its history, its stopping and whoever listens."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import is_drawn
from yanagi.arrays.row_set import RowSet, joined
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.trees.boosting.callbacks import EarlyStopping
from yanagi.trees.boosting.loop import Booster, Callback, Round

TRAINING_ROWS = 10_000
"""About the most training rows that are scored. More would take as long as the round's trees."""


class WatchedRows:
    """The rows of one shard and one booster that are scored: all that are held out, then a sample of the others."""

    def __init__(self, rows: RowSet, held_out: NDArray[np.bool_], share: float) -> None:
        """The sample follows from the rows' numbers, so it is the same however they are sharded."""
        is_held_out = held_out if len(held_out) else np.zeros(rows.n_rows, bool)
        is_sampled = is_drawn(np.uint64(0), rows.numbers, min(share, 1.0))
        self._positions = np.flatnonzero(is_sampled & ~is_held_out), np.flatnonzero(is_held_out)
        bare = RowSet(features=Columns([], rows.n_rows), outcome=rows.outcome, weights=rows.weights)
        self.sides = [bare.take(positions) for positions in self._positions]
        """The training rows, and the held-out ones."""

    def pick(self, scores: Floats) -> list[Floats]:
        """For each side, from the (output, row) scores of all the shard's rows."""
        return [scores.take(positions, axis=1) for positions in self._positions]


def joined_sides(parts: Sequence[list[RowSet]]) -> list[RowSet]:
    """Each side, from those of several shards or boosters."""
    return [joined(side) for side in zip(*parts, strict=True)]


def joined_scores(parts: Sequence[list[Floats]]) -> list[Floats]:
    """The same for their scores."""
    return parts[0] if len(parts) == 1 else [np.concatenate(side, axis=1) for side in zip(*parts, strict=True)]


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    """Each metric after each round. The arrays are (round, metric), and NaN where nothing was measured."""

    metrics: tuple[str, ...]
    train: Floats
    validation: Floats

    def after(self, earlier: Self | None, n_rounds: int) -> "History":
        """With the first rounds of an earlier training before its own."""
        before = np.full((2, n_rounds, len(self.metrics)), np.nan)
        if earlier is not None and earlier.metrics == self.metrics:
            before = np.array([earlier.train[:n_rounds], earlier.validation[:n_rounds]])
        return History(
            metrics=self.metrics,
            train=np.vstack([before[0], self.train]),
            validation=np.vstack([before[1], self.validation]),
        )


class Measured(NamedTuple):
    """The metrics after one round. A side without rows has None."""

    number: int
    train: list[float] | None
    validation: list[float] | None
    is_last: bool


class Monitor(Protocol):
    """What to measure, and whom to tell."""

    metrics: tuple[str, ...]
    from_loss: Callable[[float], float] | None
    """Where the one metric follows from the mean loss, which is known already for the held-out rows."""

    @property
    def sign(self) -> int | None:
        """Times the first metric, it gives a loss to stop by. None leaves that to the booster's own loss."""

    def measure(self, rows: RowSet, scores: Floats) -> list[float]:
        """Each metric, from (output, row) scores."""

    def tell(self, measured: Measured) -> bool:
        """True stops the training."""


class Watcher(Callback):
    """Measures one booster. It speaks for `stopping`, which it tells of the metric in place of the loss."""

    def __init__(
        self, monitor: Monitor, booster: Booster, n_rows: int, most_rounds: int, stopping: EarlyStopping | None
    ) -> None:
        self._monitor = monitor
        self._booster = booster
        self._most_rounds = most_rounds
        self._stopping = stopping
        self._training_rows, self._held_out_rows = booster.watch(TRAINING_ROWS / n_rows)
        self._values: list[list[list[float]]] = []

    def after_round(self, record: Round) -> bool:
        monitor = self._monitor
        training_scores, held_out_scores = self._booster.watched_scores()
        train = monitor.measure(self._training_rows, training_scores) if self._training_rows.n_rows else None
        validation = None
        if self._held_out_rows.n_rows and monitor.from_loss is not None:
            validation = [monitor.from_loss(record.held_out_loss)]
        elif self._held_out_rows.n_rows:
            validation = monitor.measure(self._held_out_rows, held_out_scores)
        unknown = [math.nan] * len(monitor.metrics)
        self._values.append([train or unknown, validation or unknown])
        is_last = self._stops_early(record, validation) or record.number == self._most_rounds
        return monitor.tell(Measured(record.number, train, validation, is_last)) or is_last

    def _stops_early(self, record: Round, validation: list[float] | None) -> bool:
        if self._stopping is None:
            return False
        if self._monitor.sign is not None and validation is not None:
            loss = self._monitor.sign * validation[0]
            record = record._replace(held_out_loss=math.inf if math.isnan(loss) else loss)
        return self._stopping.after_round(record)

    def history(self) -> History:
        """Of a training that has ended."""
        values = np.array(self._values)
        if self._stopping is not None and self._monitor.sign is not None and np.isnan(values[:, 1, 0]).all():
            raise YanagiError(
                f"{self._monitor.metrics[0]} is undefined on the held-out rows after every round, so it cannot choose "
                "the number of trees. Use another eval_metric, or other rows.",
                setting="eval_metric",
            )
        return History(metrics=self._monitor.metrics, train=values[:, 0].copy(), validation=values[:, 1].copy())
