"""`eval_metric`, `verbose`, callbacks and `history_`: what a user sees of a fit, round by round."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.row_set import RowSet
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.losses.base import Loss
from yanagi.losses.regression import HalfSquaredError, HalfTweedieDeviance, HuberLoss, PinballLoss
from yanagi.metrics import MetricLike
from yanagi.tasks.base import Task
from yanagi.trees.boosting.watching import History, Measured

MetricsLike = MetricLike | Sequence[MetricLike] | dict[str, MetricLike]


@dataclass(frozen=True, kw_only=True)
class RoundRecord:
    """What a callback is told after a round. Of several metrics, it speaks of the first."""

    round: int
    """From 1. A warm start counts on from the earlier rounds."""
    metric: str
    train: float | None
    validation: float | None
    """None if no rows are held out."""


def _metric_of(loss: Loss, name: object) -> tuple[str, Callable[[float], float]]:
    """The metric that rises and falls with a mean loss, and the way to it. `name` is the setting `loss`."""
    match loss:
        case HalfSquaredError():
            return "rmse", lambda mean: math.sqrt(2 * mean)
        case PinballLoss() if name == "absolute_error":
            return "mae", lambda mean: 2 * mean
        case PinballLoss():
            return f"pinball_{loss.quantile:.12g}", float
        case HuberLoss():
            return f"huber_{loss.delta:.12g}", float
        case HalfTweedieDeviance():
            suffix = f"_{loss.power:.12g}" if name == "tweedie" else ""
            return f"{name}_deviance{suffix}", lambda mean: 2 * mean
    return "log_loss", float


class FitMonitor:
    """The `Monitor` of one fit."""

    def __init__(
        self,
        *,
        task: Task,
        loss: Loss,
        loss_name: object,
        eval_metric: MetricsLike | None,
        cut: Callable[[Floats], Floats],
        verbose: int,
        callbacks: Sequence[Callable[[Any], bool | None]],
        first_round: int,
    ) -> None:
        self._task = task
        self._loss = loss
        self._cut = cut
        self._verbose = verbose
        self._callbacks = callbacks
        self._first_round = first_round
        self._is_judge = eval_metric is not None
        self.from_loss: Callable[[float], float] | None = None
        if eval_metric is None and loss.has_values:
            name, self.from_loss = _metric_of(loss, loss_name)
            self.metrics: tuple[str, ...] = (name,)
            return
        try:
            self._measures = task.metrics(task.leading_metric if eval_metric is None else eval_metric)
        except YanagiError as error:
            raise YanagiError(f"eval_metric: {error}", setting="eval_metric") from None
        self.metrics = tuple(metric.name for metric in self._measures)

    @property
    def sign(self) -> int | None:
        return self._measures[0].sign if self._is_judge else None

    def measure(self, rows: RowSet, scores: Floats) -> list[float]:
        if self.from_loss is not None:
            return [self.from_loss(float(np.average(self._loss.values(rows.outcome, scores), weights=rows.weights)))]
        truth = rows.outcome.astype(self._task.dtype)  # a copy, which a user's function may write to
        predictions = self._task.from_scores(scores.T, self._loss.link)
        return [
            metric(truth, predictions if metric.needs_probabilities else self._cut(predictions), rows.weights)
            for metric in self._measures
        ]

    def tell(self, measured: Measured) -> bool:
        record = RoundRecord(
            round=self._first_round + measured.number,
            metric=self.metrics[0],
            train=measured.train[0] if measured.train else None,
            validation=measured.validation[0] if measured.validation else None,
        )
        answers = [callback(record) for callback in self._callbacks]
        stops = any(isinstance(answer, bool | np.bool_) and answer for answer in answers)
        is_at_an_end = measured.number == 1 or measured.is_last or stops
        if self._verbose and (is_at_an_end or record.round % self._verbose == 0):
            print(self._line(record.round, measured), flush=True)
        return stops

    def _line(self, number: int, measured: Measured) -> str:
        parts = [f"round {number:>4}"]
        for k, name in enumerate(self.metrics):
            sides = ("train", measured.train), ("validation", measured.validation)
            parts.append(f"{name}: " + ", ".join(f"{side} {values[k]:#.5g}" for side, values in sides if values))
        return "   ".join(parts)

    def history_of(self, curve: Floats | None) -> History | None:
        """Of a fit that was not watched, from its held-out losses."""
        if curve is None or self.from_loss is None:
            return None
        validation = np.array([[self.from_loss(loss)] for loss in curve.tolist()])
        return History(metrics=self.metrics, train=np.full_like(validation, np.nan), validation=validation)


def history_table(history: History) -> pl.DataFrame:
    """A row for each metric and round."""
    n_rounds = len(history.train)
    columns = {
        "round": np.tile(np.arange(1, n_rounds + 1), len(history.metrics)),
        "metric": np.repeat(history.metrics, n_rounds),
        "train": history.train.T.ravel(),
        "validation": history.validation.T.ravel(),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def history_to_state(history: History | None) -> dict[str, Any] | None:
    if history is None:
        return None
    return {"metrics": list(history.metrics), "train": history.train, "validation": history.validation}


def history_from_state(state: dict[str, Any] | None, n_rounds: int) -> History | None:
    if state is None:
        return None
    metrics = tuple(state["metrics"])
    train = storage.checked_array(state["train"], np.float64, None, len(metrics))
    validation = storage.checked_array(state["validation"], np.float64, *train.shape)
    is_whole = len(train) >= n_rounds and all(isinstance(name, str) for name in metrics)
    storage.require(is_whole, "the history is not valid")
    return History(metrics=metrics, train=train, validation=validation)
