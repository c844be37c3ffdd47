"""A check's tables as headers and rows of text, for the terminal and the page."""

import polars as pl

from yanagi.core.number_format import percent
from yanagi.core.translation import Message, tr, translated, trn
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.frames.values import level_text
from yanagi.metrics.labels import metric_label
from yanagi.report.wording import number, score
from yanagi.selection.scored_rows import COVERAGE_LEVEL

TextTable = tuple[list[str], list[list[str]]]

_MEANS = ("actual", "predicted", "bias", "coverage")


def with_scale(metric: str, outcome: Outcome) -> str:
    """A metric's label with its scale, where that is not the outcome's own."""
    return Message("{metric} of {outcome}", metric=metric, outcome=outcome.label) if outcome.transformed else metric


def mean_label(name: str, outcome: Outcome) -> str:
    """What one of the `_MEANS` is of."""
    if name == "coverage":
        return tr("Within the {level} range", level=percent(COVERAGE_LEVEL))
    if name == "bias":
        return tr("Bias")
    if outcome.n_classes > 2:
        return tr("Share right") if name == "actual" else tr("Confidence")
    if outcome.positive_class is not None:
        label = level_text(outcome.positive_class)
        if name == "actual":
            return tr("Actual share of {label}", label=label)
        return tr("Predicted share of {label}", label=label)
    if outcome.task.is_rate:
        return tr("Actual rate") if name == "actual" else tr("Predicted rate")
    return tr("Actual mean") if name == "actual" else tr("Predicted mean")


def _text(measure: str, value: float | None, outcome: Outcome) -> str:
    if measure not in _MEANS or value is None:
        return score(measure, value)
    if measure == "bias":
        if outcome.n_classes:
            return trn("{points} point", "{points} points", 2, points=format(value * 100, "+.1f"))
        return f"{'+' if value > 0 else ''}{number(value)}"
    return percent(value) if outcome.n_classes or measure == "coverage" else number(value)


def score_rows(scores: pl.DataFrame, outcome: Outcome) -> TextTable:
    names = [name for name in ("then", "now", "baseline") if scores[name].is_not_null().any()]
    rows = []
    for measure, *values in scores.select("measure", *names).rows():
        if measure in _MEANS:
            label = mean_label(measure, outcome)
        else:
            label = translated(with_scale(metric_label(measure), outcome))
        rows.append([label, *(_text(measure, value, outcome) for value in values)])
    headers = {"then": tr("When tested"), "now": tr("Now"), "baseline": tr("Baseline now")}
    return ["", *(headers[name] for name in names)], rows


def period_rows(periods: pl.DataFrame, outcome: Outcome, metric: str) -> TextTable:
    names = [name for name in ("score", "actual", "predicted", "coverage") if name in periods.columns]
    step = periods["step"][0]
    rows = []
    for start, n_rows, *values in periods.select("period", "rows", *names).rows():
        labels = {"year": f"{start.year}", "quarter": f"{start.year} Q{(start.month + 2) // 3}"}
        label = labels.get(step, start.isoformat()[: -3 if step == "month" else None])
        texts = (
            _text(metric if name == "score" else name, value, outcome)
            for name, value in zip(names, values, strict=True)
        )
        rows.append([label, f"{n_rows:,}", *texts])
    headers = [metric_label(metric) if name == "score" else mean_label(name, outcome) for name in names]
    steps = {"day": tr("Day"), "week": tr("Week"), "month": tr("Month"), "quarter": tr("Quarter"), "year": tr("Year")}
    return [steps[step], tr("Rows"), *headers], rows


def column_rows(columns: pl.DataFrame) -> TextTable:
    shares = {
        "missing_then": tr("Missing then"),
        "missing_now": tr("Missing now"),
        "new_levels": tr("New levels"),
        "out_of_range": tr("Out of range"),
    }
    occurring = {name for name in shares if columns[name].max()}
    if occurring & {"missing_then", "missing_now"}:
        occurring |= {"missing_then", "missing_now"}
    shown = {name: header for name, header in shares.items() if name in occurring}
    rows = [
        [name, percent(importance), f"{drift:.2f}", *("–" if share is None else percent(share) for share in figures)]
        for name, importance, drift, *figures in columns.select("column", "importance", "drift", *shown).rows()
    ]
    return [tr("Column"), tr("Importance"), tr("Drift"), *shown.values()], rows
