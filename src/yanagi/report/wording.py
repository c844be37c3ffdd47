"""Numbers, metrics and models in a reader's words."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from yanagi.errors import listing
from yanagi.models.base import Model
from yanagi.models.blend import Blend
from yanagi.report.findings import estimates
from yanagi.table.column import Column
from yanagi.table.outcome import Outcome
from yanagi.table.values import level_text

METRICS = {
    "rmse": ("RMSE", "The typical error, with large ones counting more. Lower is better."),
    "mae": ("MAE", "The average size of an error. Lower is better."),
    "r_squared": ("R²", "The share of the variation that is accounted for. 1 is perfect."),
    "accuracy": ("Accuracy", "The share of rows whose likeliest class is the right one."),
    "log_loss": ("Log loss", "How poor the probabilities are; confident mistakes cost most. Lower is better."),
    "roc_auc": ("ROC AUC", "How well rows are ranked: 0.5 is guessing and 1 is perfect."),
    "brier": ("Brier score", "The squared error of the probabilities. Lower is better."),
}
_MODELS = {
    "Boosting": "gradient boosting",
    "Forest": "a random forest",
    "Tree": "a decision tree",
    "Ridge": "ridge regression",
    "LinearRegression": "linear regression",
    "LogisticRegression": "logistic regression",
    "GaussianProcess": "a Gaussian process",
}


def number(value: float | None, digits: int = 3) -> str:
    """To about `digits` figures, with whole numbers whole, and an exponent only at the extremes."""
    if value is None or not math.isfinite(value):
        return "–"
    if value and not 1e-5 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0}f}"


def percent(share: float) -> str:
    """Never rounded up to a perfect score."""
    return "over 99.9%" if 0.9995 <= share < 1 else f"{share:.1%}".replace(".0%", "%")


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
    return [[METRICS[name][0], *(score(name, each.get(name)) for each in found)] for name in found[0]]


def leaderboard_rows(leaderboard: pl.DataFrame) -> list[list[str]]:
    """Each model's name, mean score and standard error. An error that is only rounding is 0."""
    return [
        [name, number(mean), number(error and error * (error > 1e-9 * mean), 2)]
        for name, mean, error in leaderboard.select("model", "mean", "std_error").rows()
    ]


def leading_metric(outcome: Outcome) -> str:
    """The metric by which models are chosen."""
    return "rmse" if outcome.classes is None else "log_loss"


def in_a_sentence(metric: str) -> str:
    name = METRICS[metric][0]
    return name if name.isupper() else name.lower()


def joined(words: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def model_name(model: Model) -> str:
    """As in "the model is ..."."""
    if isinstance(model, Blend):
        return "a blend of " + joined([f"{model_name(m)} ({model.weights_[k]:.0%})" for k, m in model.models_.items()])
    if isinstance(inner := getattr(model, "model_", None), Model):
        return model_name(inner)
    kind = type(model).__name__
    name = next((words for start, words in _MODELS.items() if kind.startswith(start)), kind)
    return name + " on splines" * bool(getattr(model, "splines", False))


def task_name(outcome: Outcome) -> str:
    """Regression or classification, with the classes."""
    if outcome.classes is None:
        return "regression"
    classes = listing(map(level_text, outcome.classes), most=4)
    positive = f"; the positive class is {level_text(outcome.classes[outcome.positive or 0])!r}" * (
        len(outcome.classes) == 2
    )
    return f"classification into {classes}{positive}"


def values_text(column: Column) -> str:
    """The range of a column, or its first levels."""
    if column.low is None or column.high is None:
        return "empty"
    if not column.has_levels:
        return f"{column.text(column.low)} to {column.text(column.high)}"
    levels = [
        text if len(text := column.text(code)) <= 24 else text[:23] + "…" for code in range(min(len(column.levels), 8))
    ]
    shown = levels[: max(2, int((np.cumsum([len(level) + 2 for level in levels]) <= 56).sum()))]
    return (" < " if column.kind == "ordered" else ", ").join(shown + ["…"] * (len(shown) < len(column.levels)))
