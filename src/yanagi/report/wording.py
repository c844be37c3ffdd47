"""Numbers, metrics and models in a reader's words."""

from collections.abc import Callable
from typing import Self

import numpy as np
import polars as pl

from yanagi.core.number_format import amount_text, number_text, percent, shown
from yanagi.core.translation import ENGLISH, Message, current_language, tr, translated, trn
from yanagi.data.column import Column
from yanagi.data.schema import Schema
from yanagi.explain.reasons.effects import Unit
from yanagi.explain.reasons.phrases import cell_texts
from yanagi.metrics.lookup import name_and_number
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.report.findings import Findings, estimates
from yanagi.report.privacy import RARE, hidden_codes
from yanagi.selection.segments import MISSING, OTHER, Estimate

_METRICS = {
    "rmse": (Message("RMSE"), Message("The typical error, with large ones counting more. Lower is better.")),
    "mae": (Message("MAE"), Message("The average size of an error. Lower is better.")),
    "r_squared": (Message("R²"), Message("The share of the variation that is accounted for. 1 is perfect.")),
    "accuracy": (Message("Accuracy"), Message("The share of rows whose predicted class is the right one.")),
    "log_loss": (
        Message("Log loss"),
        Message("How poor the probabilities are; confident mistakes cost most. Lower is better."),
    ),
    "roc_auc": (Message("ROC AUC"), Message("How well rows are ranked: 0.5 is guessing and 1 is perfect.")),
    "brier": (Message("Brier score"), Message("The squared error of the probabilities. Lower is better.")),
    "gini": (Message("Gini"), Message("How well rows are ranked by their rate: 0 is one rate for all.")),
    "mse": (Message("MSE"), Message("The average squared error. Lower is better.")),
    "mape": (Message("MAPE"), Message("The average error as a fraction of the true value. Lower is better.")),
    "median_absolute_error": (
        Message("Median error"),
        Message("Half of the errors are smaller than this. Lower is better."),
    ),
    "max_error": (Message("Largest error"), Message("The worst error in any row. Lower is better.")),
    "poisson_deviance": (
        Message("Poisson deviance"),
        Message("How poorly the predicted rates fit the counts. Lower is better."),
    ),
    "gamma_deviance": (
        Message("Gamma deviance"),
        Message("The errors in proportion to the predictions. Lower is better."),
    ),
    "tweedie_deviance": (
        Message("Tweedie deviance"),
        Message("How poorly the predictions fit amounts that may be 0. Lower is better."),
    ),
    "pinball": (
        Message("Pinball loss"),
        Message("How poorly the predictions mark this quantile of the outcome. Lower is better."),
    ),
    "huber": (
        Message("Huber loss"),
        Message("Errors count squared up to this size, and in proportion beyond it. Lower is better."),
    ),
    "weighted_log_loss": (
        Message("Weighted log loss"),
        Message("Log loss, with each row counting its class's weight. Lower is better."),
    ),
    "average_precision": (
        Message("Average precision"),
        Message("How pure the top of the ranking is, at every depth. 1 is perfect."),
    ),
    "balanced_accuracy": (
        Message("Balanced accuracy"),
        Message("The share of each class that is picked rightly, on average."),
    ),
    "precision": (
        Message("Precision"),
        Message("Of the rows that are picked as a class, the share that belong to it."),
    ),
    "recall": (Message("Recall"), Message("Of the rows of a class, the share that are picked as it.")),
    "specificity": (
        Message("Specificity"),
        Message("Of the rows outside a class, the share that are not picked as it."),
    ),
    "f1": (Message("F1 score"), Message("The harmonic mean of precision and recall. 1 is perfect.")),
    "kappa": (Message("Kappa"), Message("Agreement with the truth beyond chance: 0 is guessing and 1 is perfect.")),
    "mcc": (Message("MCC"), Message("The correlation of picked and true classes: 0 is guessing and 1 is perfect.")),
}
_CANDIDATES = {
    "additive": Message("additive"),
    "baseline": Message("baseline"),
    "blend": Message("blend"),
    "boosting": Message("boosting"),
    "elastic_net": Message("elastic_net"),
    "forest": Message("forest"),
    "glm": Message("glm"),
    "gp": Message("gp"),
    "lasso": Message("lasso"),
    "linear": Message("linear"),
    "network": Message("network"),
    "plain boosting": Message("plain boosting"),
    "ridge": Message("ridge"),
    "small boosting": Message("small boosting"),
    "splines": Message("splines"),
    "tree": Message("tree"),
}
"""A translation keeps the English beside it, since that is what `--model` takes and what the notes say."""
_PROPER_NAMES = ("Brier", "Poisson", "Tweedie", "Huber", "F1", "Gini")


class Range(str):
    """Two ends in words, which a workbook puts in a column each."""

    ends: tuple[str, str]


def number(value: float | None, digits: int = 3) -> str:
    """As the report shows one."""
    return shown(number_text(value, digits, missing="–"), value)


def decimals(value: float | None, places: int = 2) -> str:
    """A ratio, or the like."""
    return "–" if value is None or not np.isfinite(value) else shown(f"{value:,.{places}f}", value)


def share(value: float | None) -> str:
    """Never rounded to all or none."""
    if value is None or np.isnan(value):
        return "–"
    if 0 < value < 0.0005:
        return shown("<0.1%", value)
    return shown(">99.9%" if 0.9995 <= value < 1 else percent(value), value)


def cutoff_text(threshold: float) -> str:
    """With every digit, so that it can be applied by hand."""
    return f"{100 * threshold:.6g}%"


def count_text(count: float) -> str:
    """A number of rows, or a sum of their weights."""
    return shown(amount_text(count, 3), count)


def from_to(low: str, high: str) -> str:
    both = Range(tr("{low} to {high}", low=low, high=high))
    both.ends = (low, high)
    return both


def interval_text(estimate: Estimate, text: Callable[[float], str]) -> str:
    """Empty where the rows are too few for one."""
    if not np.isfinite([estimate.low, estimate.high]).all():
        return ""
    return tr("95% interval: {range}", range=from_to(text(estimate.low), text(estimate.high)))


def effect_text(size: float, unit: Unit) -> str:
    """With its sign. A percentage or points come as a fraction."""
    sign = "+" if size > 0 else ""
    if unit == "amount":
        return shown(sign + amount_text(size, 3), size)
    hundredths = sign + amount_text(round(100 * size, 1) + 0.0, 2)
    if unit == "points":
        count = 1 if abs(round(100 * size, 1)) == 1 else 2
        return shown(trn("{points} point", "{points} points", count, points=hundredths), 100 * size)
    return shown(f"{'-99' if size < -0.99 else hundredths}%", size)  # a factor is never 0, however it rounds


def missing_text() -> str:
    return tr("(missing)")


def group_text(group: str) -> str:
    return {OTHER: tr("(other)"), MISSING: missing_text()}.get(group, group)


def value_text(column: Column, value: float) -> str:
    """One encoded value."""
    if np.isnan(value):
        return missing_text()
    return str(cell_texts(Schema((column,)), 0, np.array([value]), None)[0])


def rows_text(n: int) -> str:
    """Its entry in a catalogue also serves `{n:counted row}`."""
    return trn("{n:,} row", "{n:,} rows", n)


def metric_label(metric: str) -> str:
    """As in a heading. A user's own metric keeps its name."""
    family, parameter = name_and_number(metric)
    label = _METRICS[family][0] if family in _METRICS else metric
    return label if parameter is None else Message("{metric} ({parameter:g})", metric=label, parameter=parameter)


def metric_meaning(metric: str) -> str:
    family = name_and_number(metric)[0]
    return _METRICS[family][1] if family in _METRICS else Message("The metric that was asked for.")


def _digits(metric: str) -> int:
    """Chance makes up most of a deviance, so models differ only in its later digits."""
    return 4 if "_deviance" in metric else 3


def score(metric: str, value: float | None) -> str:
    """A metric's value."""
    if value is None or metric not in ("accuracy", "r_squared", "roc_auc"):
        return number(value, _digits(metric))
    if 0.9995 <= value < 1:
        return shown(">99.9%" if metric == "accuracy" else ">0.999", value)
    return shown(f"{value:.1%}" if metric == "accuracy" else f"{round(value, 3) + 0.0:.3f}", value)


def score_rows(*tables: pl.DataFrame | None) -> list[list[str]]:
    """A row for each metric: its name, and its value in each of `evaluate`'s tables."""
    found = [estimates(table) for table in tables if table is not None]
    return [[metric_label(name), *(score(name, each.get(name)) for each in found)] for name in found[0]]


def leaderboard_rows(leaderboard: pl.DataFrame) -> list[list[str]]:
    """Each model's name, mean score and standard error. An error that is only rounding is 0."""
    return [
        [name, number(mean, _digits(metric)), number(0.0 if error and error <= 1e-9 * abs(mean) else error, 2)]
        for name, metric, mean, error in leaderboard.select("model", "metric", "mean", "std_error").rows()
    ]


def candidate_name(name: str) -> str:
    """In the current language. A user's own name stays as it is."""
    untuned = name.removeprefix("tuned ")
    label = str(translated(_CANDIDATES.get(untuned, untuned)))
    return label if untuned == name else tr("tuned {model}", model=label)


class _InLowerCase(str):
    """In English alone, since other languages have their own rules."""

    label: str

    def __new__(cls, label: str) -> Self:
        lowered = super().__new__(cls, label.lower())
        lowered.label = label
        return lowered

    def translated(self) -> str:
        return str(self) if current_language() == ENGLISH else str(translated(self.label))


def in_a_sentence(metric: str) -> str:
    name = metric_label(metric)
    keeps_case = name == metric or name.isupper() or name.startswith(_PROPER_NAMES)
    return name if keeps_case else _InLowerCase(name)


def promises(findings: Findings) -> list[str]:
    """What the model was made to do beyond predicting well, in sentences."""
    subject = findings.report.constrained()
    ways = [
        tr("never falls as {name} rises", name=name) if way > 0 else tr("never rises as {name} rises", name=name)
        for name, way in findings.monotone.items()
    ]
    if not ways:
        return []
    return [
        tr("By constraint, with other things equal, the predicted {subject} {ways:and}.", subject=subject, ways=ways)
    ]


def model_name(model: Model) -> str:
    """As in "the model is ..."."""
    return family_of(model).name


def values_text(column: Column) -> str:
    """The range of a column, or its first levels."""
    if column.low is None or column.high is None:
        return tr("empty")
    if not column.has_levels:
        return from_to(column.text(column.low), column.text(column.high))
    codes = [code for code in range(len(column.levels)) if code not in hidden_codes(column)][:8]
    levels = [text if len(text) <= 24 else text[:23] + "…" for text in map(column.text, codes)] or [translated(RARE)]
    first = levels[: max(2, int((np.cumsum([len(level) + 2 for level in levels]) <= 56).sum()))]
    if len(first) < len(column.levels):
        first.append("…")
    return (" < " if column.kind == "ordered" else ", ").join(first)
