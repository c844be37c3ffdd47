"""Numbers, scores and a column's values in a reader's words."""

from collections.abc import Callable

import numpy as np
import polars as pl

from yanagi.core.number_format import amount_text, number_text, percent, shown
from yanagi.core.translation import tr, translated, trn
from yanagi.data.column import Column
from yanagi.data.schema import Schema
from yanagi.explain.reasons.effects import Unit
from yanagi.explain.reasons.phrases import cell_texts
from yanagi.metrics.labels import metric_label
from yanagi.report.findings import estimates
from yanagi.report.privacy import RARE, hidden_codes
from yanagi.selection.segments import MISSING, OTHER, Estimate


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


def first_of(n_shown: int, n_all: int) -> str:
    """The caption of a table that was cut short, or nothing."""
    return tr("The first {n_shown} of {n_all:,}.", n_shown=n_shown, n_all=n_all) if n_shown < n_all else ""


def rows_text(n: int) -> str:
    """Its entry in a catalogue also serves `{n:counted row}`."""
    return trn("{n:,} row", "{n:,} rows", n)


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
