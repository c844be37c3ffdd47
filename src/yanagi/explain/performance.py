"""Pictures of how well a model predicts."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from yanagi.core.checks import check_choice
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import ColumnLike, Floats, PredictorLike, TableLike
from yanagi.data.frames import Table
from yanagi.data.outcome import Outcome
from yanagi.data.values import level_text
from yanagi.explain.help_text import EXPLAINING
from yanagi.models.base import gaps_in, predictions_of
from yanagi.models.foreign.adapter import as_model
from yanagi.selection.evaluation import is_known

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_MOST_CURVES = 10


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
        It is `"predictions"` or `"residuals"` for a number, and `"confusion"`, `"roc"`, `"calibration"` or `"gain"` for
        classes. By default all of them are drawn side by side.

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
    kept = ~gaps_in(predictions) & is_known(truth, model.outcome_)
    if not kept.any():
        raise YanagiError("No row has both a known outcome and a prediction, so there is nothing to draw.")
    if not kept.all():
        warn(Notice("rows_not_plotted", count=int((~kept).sum())))
    plots = performance_plots(model.outcome_, truth[kept], predictions[kept], model.decisions(table, predictions)[kept])
    check_choice("kind", kind, (None, *plots))
    return side_by_side([draw() for draw in plots.values()]) if kind is None else plots[kind]()


def performance_plots(
    outcome: Outcome,
    truth: Floats,
    predictions: Floats,
    decisions: Floats | None = None,
) -> dict[str, Callable[[], "Plot"]]:
    """A way to draw each kind of plot that suits the outcome, from encoded arrays with no gaps."""
    from yanagi.plots import performance

    if outcome.classes is None:
        table = pl.DataFrame({"truth": truth, "prediction": predictions})
        return {
            "predictions": partial(performance.truth_against_prediction, table, outcome.label),
            "residuals": partial(performance.residuals, table, outcome.label),
        }
    names = pl.Series([level_text(label) for label in outcome.classes])
    codes = truth.astype(np.intp)
    called = (predictions if decisions is None else decisions).argmax(axis=1)
    calls = pl.DataFrame({"truth": names[codes], "prediction": names[called]})
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_CURVES, np.count_nonzero(counts))]
    chances = pl.concat(
        pl.DataFrame({"class": names[k], "happened": codes == k, "probability": predictions[:, k]})
        for k in ([outcome.positive or 0] if len(names) == 2 else sorted(commonest.tolist()))
    )
    return {
        "confusion": partial(performance.confusion, calls, names.to_list()),
        "roc": partial(performance.roc, chances),
        "calibration": partial(performance.calibration, chances),
        "gain": partial(performance.gain, chances),
    }
