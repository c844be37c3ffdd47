"""Numbers, metrics and models in a reader's words."""

import numpy as np
import polars as pl

from yanagi.core.number_format import number_text
from yanagi.core.translation import trn
from yanagi.core.wording import joined
from yanagi.data.column import Column
from yanagi.metrics.lookup import name_and_number
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.report.findings import Findings, estimates
from yanagi.report.privacy import RARE, hidden_codes

_METRICS = {
    "rmse": ("RMSE", "The typical error, with large ones counting more. Lower is better."),
    "mae": ("MAE", "The average size of an error. Lower is better."),
    "r_squared": ("R²", "The share of the variation that is accounted for. 1 is perfect."),
    "accuracy": ("Accuracy", "The share of rows whose likeliest class is the right one."),
    "log_loss": ("Log loss", "How poor the probabilities are; confident mistakes cost most. Lower is better."),
    "roc_auc": ("ROC AUC", "How well rows are ranked: 0.5 is guessing and 1 is perfect."),
    "brier": ("Brier score", "The squared error of the probabilities. Lower is better."),
    "mse": ("MSE", "The average squared error. Lower is better."),
    "mape": ("MAPE", "The average error as a fraction of the true value. Lower is better."),
    "median_absolute_error": ("Median error", "Half of the errors are smaller than this. Lower is better."),
    "max_error": ("Largest error", "The worst error in any row. Lower is better."),
    "poisson_deviance": ("Poisson deviance", "How poorly the predicted rates fit the counts. Lower is better."),
    "gamma_deviance": ("Gamma deviance", "The errors in proportion to the predictions. Lower is better."),
    "tweedie_deviance": ("Tweedie deviance", "How poorly the predictions fit amounts that may be 0. Lower is better."),
    "pinball": ("Pinball loss", "How poorly the predictions mark this quantile of the outcome. Lower is better."),
    "huber": ("Huber loss", "Errors count squared up to this size, and in proportion beyond it. Lower is better."),
    "weighted_log_loss": ("Weighted log loss", "Log loss, with each row counting its class's weight. Lower is better."),
    "average_precision": ("Average precision", "How pure the top of the ranking is, at every depth. 1 is perfect."),
    "balanced_accuracy": ("Balanced accuracy", "The share of each class that is picked rightly, on average."),
    "precision": ("Precision", "Of the rows that are picked as a class, the share that belong to it."),
    "recall": ("Recall", "Of the rows of a class, the share that are picked as it."),
    "specificity": ("Specificity", "Of the rows outside a class, the share that are not picked as it."),
    "f1": ("F1 score", "The harmonic mean of precision and recall. 1 is perfect."),
    "kappa": ("Kappa", "Agreement with the truth beyond chance: 0 is guessing and 1 is perfect."),
    "mcc": ("MCC", "The correlation of picked and true classes: 0 is guessing and 1 is perfect."),
}
_PROPER_NAMES = ("Brier", "Poisson", "Tweedie", "Huber", "F1")


def number(value: float | None, digits: int = 3) -> str:
    """As the report shows one."""
    return number_text(value, digits, missing="–")


def rows_text(n: int) -> str:
    """Its entry in a catalogue also serves `{n:counted row}`."""
    return trn("{n:,} row", "{n:,} rows", n)


def metric_label(metric: str) -> str:
    """As in a heading. A user's own metric keeps its name."""
    family, parameter = name_and_number(metric)
    label = _METRICS[family][0] if family in _METRICS else metric
    return label if parameter is None else f"{label} ({parameter:g})"


def metric_meaning(metric: str) -> str:
    family = name_and_number(metric)[0]
    return _METRICS[family][1] if family in _METRICS else "The metric that was asked for."


def score(metric: str, value: float | None) -> str:
    """A metric's value."""
    if value is None or metric not in ("accuracy", "r_squared", "roc_auc"):
        return number(value)
    if 0.9995 <= value < 1:
        return ">99.9%" if metric == "accuracy" else ">0.999"
    return f"{value:.1%}" if metric == "accuracy" else f"{round(value, 3) + 0.0:.3f}"


def score_rows(*tables: pl.DataFrame | None) -> list[list[str]]:
    """A row for each metric: its name, and its value in each of `evaluate`'s tables."""
    found = [estimates(table) for table in tables if table is not None]
    return [[metric_label(name), *(score(name, each.get(name)) for each in found)] for name in found[0]]


def leaderboard_rows(leaderboard: pl.DataFrame) -> list[list[str]]:
    """Each model's name, mean score and standard error. An error that is only rounding is 0."""
    return [
        [name, number(mean), number(0.0 if error and error <= 1e-9 * abs(mean) else error, 2)]
        for name, mean, error in leaderboard.select("model", "mean", "std_error").rows()
    ]


def in_a_sentence(metric: str) -> str:
    name = metric_label(metric)
    keeps_case = name == metric or name.isupper() or name.startswith(_PROPER_NAMES)
    return name if keeps_case else name.lower()


def promises(findings: Findings) -> list[str]:
    """What the model was made to do beyond predicting well, in sentences."""
    subject = findings.report.constrained()
    ways = [f"never {'falls' if way > 0 else 'rises'} as {name} rises" for name, way in findings.monotone.items()]
    return [f"By constraint, with other things equal, the predicted {subject} {joined(ways)}."] if ways else []


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def model_name(model: Model) -> str:
    """As in "the model is ..."."""
    return family_of(model).name


def values_text(column: Column) -> str:
    """The range of a column, or its first levels."""
    if column.low is None or column.high is None:
        return "empty"
    if not column.has_levels:
        return f"{column.text(column.low)} to {column.text(column.high)}"
    codes = [code for code in range(len(column.levels)) if code not in hidden_codes(column)][:8]
    levels = [text if len(text) <= 24 else text[:23] + "…" for text in map(column.text, codes)] or [RARE]
    shown = levels[: max(2, int((np.cumsum([len(level) + 2 for level in levels]) <= 56).sum()))]
    if len(shown) < len(column.levels):
        shown.append("…")
    return (" < " if column.kind == "ordered" else ", ").join(shown)
