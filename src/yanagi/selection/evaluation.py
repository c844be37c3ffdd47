"""Scoring a fitted model on rows whose outcome is known."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import ColumnLike, Floats, Indices, Label, PredictorLike, TableLike
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.training import read_weights
from yanagi.data.frames.table import Table, to_series
from yanagi.data.frames.values import level_text
from yanagi.data.names import unique_names
from yanagi.metrics import Metric
from yanagi.metrics.lookup import MetricLike
from yanagi.models.foreign.fitted import as_model
from yanagi.models.internals import decisions_of, has_probabilities, predictions_of
from yanagi.selection.help_text import RESAMPLING
from yanagi.tasks.base import Scored, unpredicted

MetricsLike = MetricLike | Sequence[MetricLike] | Mapping[str, MetricLike]


def stated_scale(outcome: Outcome) -> dict[str, pl.Expr]:
    """The columns that say what a metric is of: the outcome's scale and, of two classes, the positive one."""
    stated = {"outcome": pl.lit(outcome.label)}
    positive = outcome.task.positive
    if positive is not None:
        stated["positive"] = pl.lit(level_text(positive))
    return stated


@documented(RESAMPLING)
def evaluate(
    model: PredictorLike,
    data: TableLike,
    y: ColumnLike | None = None,
    *,
    metrics: MetricsLike | None = None,
    sample_weight: ColumnLike | None = None,
    offset: ColumnLike | float | None = None,
    by: ColumnLike | None = None,
    scale: str | None = None,
    positive: Label | None = None,
) -> pl.DataFrame:
    """Score a fitted model on rows whose outcome is known.

    Parameters
    ----------
    model : fitted model or function
        One of our models, or with `y`, a scikit-learn estimator or a function of a table.
    data : table
        Rows that the model was not fitted to.
    $known_y
    $metrics
    $sample_weight
    offset : str, array or float, optional
        The rows' offset, as `predict` takes it.
    by : str, list of str or array, optional
        One column or several, whose groups are scored apart.
    scale : {"original", "mean"}, optional
        It scores a transformed outcome in its column's own units, as `predict` gives them. By default the scores are on
        the formula's scale.
    positive : label, optional
        Of two classes, the one that the metrics speak of. By default it is the model's positive class.

    Returns
    -------
    polars.DataFrame
        It has `metric`, `estimate` and `outcome`, the scale that it is on, and for two classes `positive`. With `by` it
        also has the groups' keys and `rows`. An estimate is null where it is undefined, as AUC is on a single class.

    Examples
    --------
    $diamonds
    >>> train, test = yg.initial_split(diamonds)
    >>> model = yg.LinearRegression("log(price) ~ log(carat)").fit(train)
    >>> yg.evaluate(model, test)["metric"].to_list()
    ['rmse', 'mae', 'r_squared']
    """
    table = Table.of(data)
    table.check_aligned(y=y, sample_weight=sample_weight, by=by)
    fitted = as_model(model, table, y, reserved=[sample_weight])
    if y is None and fitted is not model:
        raise YanagiError(f"A {type(model).__name__} does not know its outcome. Pass y: an array or a column's name.")
    outcome = fitted.outcome_.task.with_positive(positive)
    outcome.task.check_scale(scale)
    predictions = predictions_of(fitted, table, offset)
    if scale is not None and outcome.transformed:
        predictions = outcome.rescale(predictions, scale)
        outcome = outcome.renamed(outcome.name)
    truth = outcome.truth(table, y)
    weights = read_weights(table, sample_weight)
    rows = rows_to_score(truth, predictions, weights, outcome)
    every_row = Scored(truth=truth, predictions=predictions, decisions=decisions_of(fitted, table, predictions, offset))
    scored, found = outcome.task.scored(every_row, rows, metrics, has_probabilities(fitted))

    def cells(metric: Metric, part: Indices | slice) -> tuple[Floats, Floats, Floats | None]:
        made = scored.input_of(metric)
        return scored.truth[part], made[part], None if weights is None else weights[part]

    if by is None:
        part: Indices | slice = slice(None) if len(rows) == table.n_rows else rows
        return _score_table(found, np.array([[metric(*cells(metric, part)) for metric in found]]), outcome)
    keys, rows, sizes = _grouped(table, by, rows)
    estimates = np.empty((len(sizes), len(found)))
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        part = rows[starts[alike, None] + np.arange(size)]
        estimates[alike] = np.transpose([metric.of_groups(*cells(metric, part)) for metric in found])
    of_score = np.arange(estimates.size) // len(found)
    scores = _score_table(found, estimates, outcome).with_columns(rows=sizes[of_score])
    keys.columns = unique_names(keys.columns, scores.columns)
    return keys[of_score].hstack(scores)


def _score_table(found: list[Metric], estimates: Floats, outcome: Outcome) -> pl.DataFrame:
    """`estimates` is (groups, metrics)."""
    scores = pl.DataFrame({"metric": [metric.name for metric in found] * len(estimates), "estimate": estimates.ravel()})
    return scores.fill_nan(None).with_columns(**stated_scale(outcome))


def rows_to_score(truth: Floats, predictions: Floats, weights: Floats | None, outcome: Outcome) -> Indices:
    counts = np.ones(len(truth), np.bool_) if weights is None else weights > 0
    no_truth = counts & np.isnan(truth)
    no_prediction = counts & ~no_truth & unpredicted(predictions)
    rows = np.flatnonzero(counts & ~no_truth & ~no_prediction)
    if not len(rows):
        raise YanagiError("No row has both an outcome and a prediction, so there is nothing to score.")
    if no_truth.any():
        warn(Notice("unscored_without_outcome", column=outcome.label, count=int(no_truth.sum())))
    if no_prediction.any():
        warn(Notice("unscored_without_prediction", count=int(no_prediction.sum())))
    return rows


def _grouped(table: Table, by: Any, rows: Indices) -> tuple[pl.DataFrame, Indices, NDArray[np.int64]]:
    """The groups' keys in sorted order, the rows of one after another, and their sizes."""
    named = isinstance(by, list | tuple) and all(isinstance(name, str) and name in table.positions for name in by)
    given = {name: name for name in by} if named else {by if isinstance(by, str) else "group": by}
    keys = pl.DataFrame([to_series(table.beside(each, "by").take(rows), name) for name, each in given.items()])
    (row,) = unique_names(["row"], given)
    groups = keys.with_columns(pl.Series(row, rows)).group_by(map(pl.selectors.by_name, given)).agg(row)
    groups = groups.sort(list(given), nulls_last=True)
    return groups.drop(row), groups[row].explode().to_numpy(), groups[row].list.len().cast(pl.Int64).to_numpy()
