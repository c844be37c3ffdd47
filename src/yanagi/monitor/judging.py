"""The rules of the verdict. Each finding must be both large enough to matter and beyond chance."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from yanagi.core.notices import Notice
from yanagi.core.number_format import pair_text, percent
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.frames.values import level_text
from yanagi.metrics import Metric
from yanagi.metrics.labels import in_a_sentence
from yanagi.models.provenance import TestRecord
from yanagi.monitor.drift import Drift
from yanagi.monitor.tables import with_scale
from yanagi.report.findings import shortfall
from yanagi.report.own_units import as_shares, is_in_other_units
from yanagi.report.wording import score
from yanagi.selection.scored_rows import COVERAGE_LEVEL, Mean, ScoredRows

_CHANCE = 0.005  # for each rule, so that together they cry wolf well under once in twenty
_STANDARD_ERRORS = 3.0
_LEAST_WEIGHTED_INDEX = 0.1
_LEAST_SHIFT = 0.25  # in standard deviations
_LEAST_SHIFT_FROM_MADE_UP_ROWS = 0.6
_LEAST_WORSENING = 0.1
_LEAST_RELATIVE_BIAS = 0.2
_LEAST_BIAS = (0.05, 0.4)  # its bounds, in standard deviations of the errors
_LEAST_LOSS_OF_COVERAGE = 0.1
_LEAST_SHARE_UNPREDICTED = 0.05
_DRIFT_CODES = {
    "constant": "drift_constant",
    "missing": "drift_missing",
    "new_levels": "drift_new_levels",
    "out_of_range": "drift_out_of_range",
    "higher": "drift_higher",
    "lower": "drift_lower",
    "mix": "drift_mix",
}


def weighted_indices(drifts: list[Drift], importances: Floats) -> Floats:
    """Each column's index, up to 1, times its importance beside the leading column's."""
    indices = np.array([min(drift.index * drift.gain, 1.0) for drift in drifts])
    return indices * importances / (importances.max(initial=0) or 1)


def has_drifted(drift: Drift, weighted_index: float, n_columns: int) -> bool:
    return weighted_index >= _LEAST_WEIGHTED_INDEX and drift.p_value < _CHANCE / n_columns


def about_drift(column: Column, drift: Drift) -> Notice:
    figures = {
        "missing": {"then": percent(drift.missing_then or 0), "now": percent(drift.missing_now or 0)},
        "new_levels": {"now": percent(drift.new_levels)},
        "out_of_range": {"now": percent(drift.out_of_range)},
    }
    details: dict[str, Any] = figures.get(drift.change, {})
    return Notice(_DRIFT_CODES[drift.change], column=column.name, **details)


def about_unpredicted(n_unpredicted: int, n_rows: int) -> Iterator[Notice]:
    if n_unpredicted >= _LEAST_SHARE_UNPREDICTED * n_rows:
        yield Notice("drift_unpredicted", now=percent(n_unpredicted / n_rows))


def about_predictions(
    outcome: Outcome, then: list[Mean], now: list[Mean], *, is_tested: bool, noise: float
) -> Iterator[Notice]:
    """The output whose mean has moved most. Where predictions hardly vary, a move is measured against the `noise`."""
    sizes = [abs(new.value - old.value) / (max(old.spread, noise) or 1) for old, new in zip(then, now, strict=True)]
    k = (outcome.positive or 0) if outcome.n_classes == 2 else int(np.argmax(sizes))
    is_large = sizes[k] >= (_LEAST_SHIFT if is_tested else _LEAST_SHIFT_FROM_MADE_UP_ROWS)
    margin = _STANDARD_ERRORS + np.log10(len(sizes))  # the largest of many strays further by chance
    if not (is_large and abs(now[k].value - then[k].value) > margin * now[k].error_of_difference(then[k])):
        return
    means = np.array([then[k].value, now[k].value])
    if outcome.classes is None:
        old, new = pair_text(*outcome.rescale(means, "original" if outcome.inverse else None))
        yield Notice("drift_predictions", column=outcome.name, then=old, now=new)
    else:
        label = level_text(outcome.classes[k])
        yield Notice("drift_probabilities", label=label, then=percent(means[0]), now=percent(means[1]))


def about_score(rows: ScoredRows, record: TestRecord) -> Iterator[Notice]:
    """Worse than on the test rows, by more than the luck of either set of rows."""
    metric = rows.metric(record.metric)[0]
    then = record.scores[record.metric]
    now = rows.score(record.metric)
    if then is None or not metric.sign * (now - then) > _LEAST_WORSENING * shortfall(metric, then):
        return
    # A sample of this size varies as much as the difference between the two sets does.
    draws = rows.draws(record.metric, 1 / (1 / len(rows) + 1 / record.n_rows))
    error = record.std_error * np.sqrt(1 + record.n_rows / len(rows))
    if np.mean(metric.sign * (draws - then) <= 0) <= _CHANCE and abs(now - then) > _STANDARD_ERRORS * error:
        yield _worse("worse_score", metric, rows.outcome, then, now)


def about_baseline(rows: ScoredRows, constant: Floats, metrics: list[Any]) -> Iterator[Notice]:
    """For a model that keeps no test scores: worse by each of these metrics than the constant of its training rows."""
    baseline = rows.predicting(constant)
    for wanted in metrics:
        metric = rows.metric(wanted)[0]
        losses = metric.sign * (rows.draws(wanted, len(rows)) - baseline.draws(wanted, len(rows)))
        is_large = np.mean(losses) > _LEAST_WORSENING * shortfall(metric, baseline.score(wanted))
        if np.mean(~(losses > 0)) > _CHANCE or not is_large:
            return
    leading = metrics[0]
    metric = rows.metric(leading)[0]
    yield _worse("worse_than_baseline", metric, rows.outcome, baseline.score(leading), rows.score(leading))


def _worse(code: str, metric: Metric, outcome: Outcome, then: float, now: float) -> Notice:
    """The errors of a transformed outcome are in percent, or else only their growth is given."""
    name = in_a_sentence(metric.name)
    if found := as_shares(metric, outcome, (then, now)):
        name, (then, now) = found
        return Notice(code, metric=name, then=percent(then), now=percent(now))
    if is_in_other_units(metric, outcome) and then > 0:
        return Notice(
            "worse_score_by" if code == "worse_score" else "worse_than_baseline_by",
            metric=name,
            share=percent(round(now / then - 1, 2)),
        )
    return Notice(code, metric=with_scale(name, outcome), then=score(metric.name, then), now=score(metric.name, now))


def about_bias(outcome: Outcome, then: dict[str, Mean], now: dict[str, Mean]) -> Iterator[Notice]:
    """Further from the truth on average than on the test rows."""
    if "bias" not in then:
        return
    old = then["bias"]
    new = now["bias"]
    actual = now["actual"].value
    # Where the outcome is noisy, as a rare event is, a small part of the errors' spread is a large part of its mean.
    least = np.clip(
        _LEAST_RELATIVE_BIAS * abs(then["actual"].value), _LEAST_BIAS[0] * old.spread, _LEAST_BIAS[1] * old.spread
    )
    shift = abs(new.value - old.value)
    if (
        abs(new.value) > abs(old.value)
        and shift >= least
        and shift > (_STANDARD_ERRORS + 0.5) * new.error_of_difference(old)
    ):
        means = now["predicted"].value, actual
        texts = tuple(map(percent, means)) if outcome.n_classes else pair_text(*means)
        code = "biased"
        if outcome.n_classes:
            code = "biased_confidence" if outcome.n_classes > 2 else "biased_probabilities"
        label = level_text(outcome.positive_class) if outcome.positive_class is not None else outcome.name
        yield Notice(code, label=label, predicted=texts[0], actual=texts[1])


def about_coverage(then: dict[str, Mean], now: dict[str, Mean]) -> Iterator[Notice]:
    """The intervals hold clearly fewer outcomes than they promise."""
    if "coverage" not in now:
        return
    held = now["coverage"]
    promised = min(COVERAGE_LEVEL, then["coverage"].value) if "coverage" in then else COVERAGE_LEVEL
    error = np.sqrt(promised * (1 - promised) / held.n_rows)
    if promised - held.value >= max(_LEAST_LOSS_OF_COVERAGE, (_STANDARD_ERRORS + 0.5) * error):
        yield Notice("poor_coverage", level=percent(COVERAGE_LEVEL), now=percent(held.value))
