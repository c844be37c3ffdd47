"""A fitted model's predictions beside the truth, and how far chance could move their scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import Floats, Indices, TableLike
from yanagi.data.fitting.outcome import Outcome
from yanagi.metrics import Metric
from yanagi.models.base import Model
from yanagi.models.internals import decisions_of, predictions_of
from yanagi.tasks.base import Scored, unpredicted

COVERAGE_LEVEL = 0.9

_N_DRAWS = 400
_MOST_ROWS_DRAWN = 5000


@dataclass(frozen=True, kw_only=True)
class Mean:
    """A weighted mean, with the spread of its values and the number of equal rows that their weights are worth."""

    value: float
    spread: float
    n_rows: float

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "Mean":
        mean = float(np.average(values, weights=weights))
        spread = float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))
        return cls(value=mean, spread=spread, n_rows=float(weights.sum() ** 2 / (weights**2).sum()))

    def error_of_difference(self, other: "Mean") -> float:
        """The standard error of the difference from another. The larger spread serves for both, to be safe."""
        return max(self.spread, other.spread) * float(np.sqrt(1 / self.n_rows + 1 / other.n_rows))


@dataclass(frozen=True, kw_only=True)
class ScoredRows:
    """Rows that each have a truth, a prediction and a weight above 0."""

    outcome: Outcome
    scored: Scored
    """A class that training never saw is -1."""
    weights: Floats
    intervals: Floats | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Indices | NDArray[np.bool_]) -> "ScoredRows":
        intervals = None if self.intervals is None else self.intervals[rows]
        return replace(self, scored=self.scored.take(rows), weights=self.weights[rows], intervals=intervals)

    def predicting(self, constant: Floats) -> "ScoredRows":
        """The same rows as a baseline would predict them."""
        predictions = np.broadcast_to(constant, self.scored.predictions.shape)
        return replace(self, scored=replace(self.scored, predictions=predictions, decisions=predictions))

    def metric(self, wanted: Any) -> tuple[Metric, NDArray[Any], Floats]:
        """A metric, with the truth and the predictions that it takes."""
        with collected():
            scored, (metric,) = self.outcome.task.scored(self.scored, np.arange(len(self)), [wanted], True)
        return metric, scored.truth, scored.input_of(metric)

    def score(self, wanted: Any) -> float:
        metric, truth, predictions = self.metric(wanted)
        return metric(truth, predictions, self._unless_equal(self.weights))

    def draws(self, wanted: Any, size: float, seed: int = 0) -> Floats:
        """The score on bootstrap samples of this size. The same seed and sizes draw the same rows."""
        metric, truth, predictions = self.metric(wanted)
        weights = self._unless_equal(self.weights)
        n_drawn = int(np.clip(size, 1, _MOST_ROWS_DRAWN))
        scores = np.array(
            [
                metric(truth[rows], predictions[rows], None if weights is None else weights[rows])
                for rows in _samples(len(self), n_drawn, seed)
            ]
        )
        if size <= _MOST_ROWS_DRAWN:
            return scores
        # Larger samples would stray less, by the square root of their size.
        return self.score(wanted) + (scores - np.nanmean(scores)) * np.sqrt(n_drawn / size)

    def means(self) -> dict[str, Mean]:
        """Of the `actual` and `predicted` outcome in its own units, the `bias` between them, and any `coverage`."""
        known = self.take(self.outcome.task.is_known(self.scored.truth))
        if not len(known):
            return {}
        scored = replace(known.scored, truth=known.scored.truth.astype(self.outcome.task.dtype))
        measures = self.outcome.task.measures(scored)
        values = {name: measures[name].values for name in ("actual", "predicted")}
        values["bias"] = measures["calibration"].values
        if known.intervals is not None:
            low, high = known.intervals.T
            values["coverage"] = ((low <= scored.truth) & (scored.truth <= high)).astype(np.float64)
        return {name: Mean.of(each, known.weights) for name, each in values.items()}

    @staticmethod
    def _unless_equal(weights: Floats) -> Floats | None:
        """A user's metric may take no weights."""
        return weights if np.ptp(weights) else None


def known_rows(model: Model, data: TableLike, weights: Floats | None) -> tuple[ScoredRows, Indices]:
    """The rows that count and have both a prediction and an outcome that the model knows, with their positions."""
    with collected():  # the rows were warned of when they were scored
        predictions = predictions_of(model, data)
        decisions = decisions_of(model, data, predictions)
        truth = model.truth(data)
    weights = np.ones(len(truth)) if weights is None else weights
    positions = np.flatnonzero(model.outcome_.task.is_known(truth) & ~unpredicted(predictions) & (weights > 0))
    scored = Scored(truth=truth, predictions=predictions, decisions=decisions, exposures=model.exposures(data))
    return ScoredRows(outcome=model.outcome_, scored=scored, weights=weights).take(positions), positions


def usual_intervals(model: Model, data: Any) -> Floats | None:
    """The intervals whose coverage is checked, or None for a model that has none."""
    if not model.outcome_.task.has_intervals:
        return None
    try:
        return model.predict_interval(data, COVERAGE_LEVEL)
    except YanagiError:  # it has too few held-out errors, or none
        return None


def _samples(n_rows: int, size: int, seed: int) -> Iterator[Indices]:
    rng = np.random.default_rng(seed)
    return (rng.integers(n_rows, size=size) for _ in range(_N_DRAWS))
