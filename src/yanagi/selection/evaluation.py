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
from yanagi.core.wording import listing
from yanagi.data.formula.expression import Expression
from yanagi.data.frames import Table, to_series
from yanagi.data.names import unique_names
from yanagi.data.outcome import Outcome, learn_classes
from yanagi.data.training import read_weights
from yanagi.data.values import Values, level_text
from yanagi.metrics import Metric, find_metrics
from yanagi.metrics.lookup import MetricLike
from yanagi.models.base import gaps_in, predictions_of
from yanagi.models.foreign.adapter import as_model
from yanagi.selection.help_text import RESAMPLING

MetricsLike = MetricLike | Sequence[MetricLike] | Mapping[str, MetricLike]


def is_known(truth: Floats, outcome: Outcome) -> NDArray[np.bool_]:
    """The rows whose outcome is neither missing nor a class that training never saw."""
    return ~np.isnan(truth) if outcome.classes is None else truth >= 0


def choose_positive(outcome: Outcome, positive: Any) -> Outcome:
    """The outcome with this class as the positive one, or as it is for None."""
    if positive is None:
        return outcome
    if outcome.classes is None:
        raise YanagiError(f"positive names a class, but the outcome {outcome.label!r} is a number. Leave it out.")
    if len(outcome.classes) > 2:
        raise YanagiError(
            f"positive is for two classes, but {outcome.label!r} has {len(outcome.classes)}, over which metrics are "
            "averaged. Leave it out."
        )
    every_class = Values("category", np.arange(len(outcome.classes)), outcome.classes)
    return learn_classes(outcome.expression, every_class, positive)[0]


def metrics_for(outcome: Outcome, wanted: Any, has_probabilities: bool = True, labels: Any = None) -> list[Metric]:
    """The metrics asked for, or the usual ones. `labels` stands in for the outcome's classes."""
    if outcome.classes is None:
        return find_metrics(wanted)
    found = find_metrics(
        "accuracy" if wanted is None and not has_probabilities else wanted,
        outcome.labels if labels is None else labels,
        outcome.positive if len(outcome.classes) == 2 else None,
    )
    if not has_probabilities and (unmet := [metric.name for metric in found if metric.needs_probabilities]):
        raise YanagiError(f"{listing(unmet)} needs a model with predict_proba. Use a metric such as 'accuracy'.")
    return found


def stated_scale(outcome: Outcome) -> dict[str, pl.Expr]:
    """The columns that say what a metric is of: the outcome's scale and, of two classes, the positive one."""
    stated = {"outcome": pl.lit(outcome.label)}
    if len(outcome.classes or ()) == 2 and outcome.positive_class is not None:
        stated["positive"] = pl.lit(level_text(outcome.positive_class))
    return stated


@documented(RESAMPLING)
def evaluate(
    model: PredictorLike,
    data: TableLike,
    y: ColumnLike | None = None,
    *,
    metrics: MetricsLike | None = None,
    sample_weight: ColumnLike | None = None,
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
    outcome = choose_positive(fitted.outcome_, positive)
    outcome.check_scale(scale)
    predictions = predictions_of(fitted, table)
    if scale is not None and outcome.transformed:
        outcome, predictions = Outcome(Expression.column(outcome.name)), outcome.rescale(predictions, scale)
    truth = outcome.truth(table, y)
    weights = read_weights(table, sample_weight)
    labels = None
    rows = _rows_to_score(truth, predictions, weights, outcome)
    decisions = fitted.decisions(table, predictions)
    if outcome.classes is not None:
        truth, labels = _with_new_classes(truth, rows, outcome)
        if len(labels) > len(outcome.classes):
            predictions = np.pad(predictions, ((0, 0), (0, 1)))
            decisions = np.pad(decisions, ((0, 0), (0, 1)))
    found = metrics_for(outcome, metrics, getattr(fitted, "has_probabilities", True), labels)

    def cells(metric: Metric, part: Any) -> tuple[Any, ...]:
        scored = predictions if metric.needs_probabilities else decisions
        return truth[part], scored[part], None if weights is None else weights[part]

    if by is None:
        part: Any = slice(None) if len(rows) == table.n_rows else rows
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


def _rows_to_score(truth: Floats, predictions: Floats, weights: Floats | None, outcome: Outcome) -> Indices:
    counts = np.ones(len(truth), np.bool_) if weights is None else weights > 0
    no_truth = counts & np.isnan(truth)
    no_prediction = counts & ~no_truth & gaps_in(predictions)
    rows = np.flatnonzero(counts & ~no_truth & ~no_prediction)
    if not len(rows):
        raise YanagiError("No row has both an outcome and a prediction, so there is nothing to score.")
    if no_truth.any():
        warn(Notice("unscored_without_outcome", column=outcome.label, count=int(no_truth.sum())))
    if no_prediction.any():
        warn(Notice("unscored_without_prediction", count=int(no_prediction.sum())))
    return rows


def _with_new_classes(truth: Floats, rows: Indices, outcome: Outcome) -> tuple[Any, Any]:
    """Codes and labels. Classes that training never saw count as one more."""
    codes = np.nan_to_num(truth).astype(np.intp)
    n_new = int((truth[rows] < 0).sum())
    if n_new == len(rows):
        raise YanagiError(f"No outcome is one of the model's classes, which are {listing(outcome.labels)}.")
    if not n_new:
        return np.maximum(codes, 0), outcome.labels
    warn(Notice("unseen_class", column=outcome.label, count=n_new))
    labels = outcome.labels
    new_label = "(new)" if labels.dtype == object else labels.max() + 1
    return codes % (len(labels) + 1), np.append(labels, new_label)


def _grouped(table: Table, by: Any, rows: Indices) -> tuple[pl.DataFrame, Indices, NDArray[np.int64]]:
    """The groups' keys in sorted order, the rows of one after another, and their sizes."""
    named = isinstance(by, list | tuple) and all(isinstance(name, str) and name in table.positions for name in by)
    given = {name: name for name in by} if named else {by if isinstance(by, str) else "group": by}
    keys = pl.DataFrame([to_series(table.beside(each, "by").take(rows), name) for name, each in given.items()])
    (row,) = unique_names(["row"], given)
    groups = keys.with_columns(pl.Series(row, rows)).group_by(map(pl.selectors.by_name, given)).agg(row)
    groups = groups.sort(list(given), nulls_last=True)
    return groups.drop(row), groups[row].explode().to_numpy(), groups[row].list.len().cast(pl.Int64).to_numpy()
