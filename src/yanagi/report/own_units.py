"""Scores of a transformed outcome, such as `log(price)`, for a reader who thinks in prices."""

from collections.abc import Sequence

import numpy as np

from yanagi.core.translation import Message
from yanagi.data.fitting.outcome import Outcome
from yanagi.explain.reasons.effects import log_growth
from yanagi.metrics import Metric
from yanagi.metrics.labels import in_a_sentence

_SIZES_OF_ERRORS = ("rmse", "mae", "median_absolute_error", "max_error")


def is_in_other_units(metric: Metric, outcome: Outcome) -> bool:
    """Whether the metric is an error on a scale that is not the column's own."""
    return bool(outcome.transformed and outcome.inverse and not metric.greater_is_better)


def as_shares(metric: Metric, outcome: Outcome, scores: Sequence[float]) -> tuple[str, list[float]] | None:
    """The metric's name in a sentence, and the scores as shares, where they are errors of a log: 0.1 is 10.5%."""
    growth = log_growth(outcome) if is_in_other_units(metric, outcome) else None
    if growth is None or metric.name not in _SIZES_OF_ERRORS:
        return None
    name = Message("{metric} as a share of {outcome}", metric=in_a_sentence(metric.name), outcome=outcome.name)
    return name, [float(np.expm1(abs(growth) * each)) for each in scores]
