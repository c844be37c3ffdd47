"""Pictures of how well a model predicts."""

from typing import TYPE_CHECKING

from yanagi.core.checks import check_choice
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import ColumnLike, PredictorLike, TableLike
from yanagi.data.frames.table import Table
from yanagi.explain.help_text import EXPLAINING
from yanagi.models.foreign.fitted import as_model
from yanagi.models.internals import decisions_of, predictions_of
from yanagi.tasks.base import Scored, unpredicted

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot


@documented(EXPLAINING)
def plot_performance(
    model: PredictorLike, data: TableLike, y: ColumnLike | None = None, *, kind: str | None = None
) -> "Plot":
    """Draw a fitted model's predictions against the truth.

    Parameters
    ----------
    $model
    data : table
        Rows that the model was not fitted to.
    $known_y
    kind : str, optional
        It is `"predictions"` or `"residuals"` for a number, `"deciles"` or `"lorenz"` for counts and amounts, and
        `"confusion"`, `"roc"`, `"calibration"` or `"gain"` for classes. By default all are drawn side by side.

    Returns
    -------
    $plot

    Examples
    --------
    $fitted
    >>> yg.plot_performance(model, test, kind="residuals").save("residuals.json")
    """
    from yanagi.plots.exploring import side_by_side

    table = Table.of(data)
    model = as_model(model, table, y)
    truth = model.truth(table, y)
    predictions = predictions_of(model, table)
    kept = ~unpredicted(predictions) & model.outcome_.task.is_known(truth)
    if not kept.any():
        raise YanagiError("No row has both a known outcome and a prediction, so there is nothing to draw.")
    if not kept.all():
        warn(Notice("rows_not_plotted", count=int((~kept).sum())))
    decisions = decisions_of(model, table, predictions)
    exposures = model.exposures(table)
    scored = Scored(truth=truth, predictions=predictions, decisions=decisions, exposures=exposures).take(kept)
    plots = model.outcome_.task.performance_plots(scored)
    check_choice("kind", kind, (None, *plots))
    return side_by_side([draw() for draw in plots.values()]) if kind is None else plots[kind]()
