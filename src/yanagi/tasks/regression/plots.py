"""Pictures of how well a number is predicted."""

from collections.abc import Callable
from functools import partial

import polars as pl

from yanagi.core.types import Floats
from yanagi.plots import performance
from yanagi.plots.chart import Plot


def performance_plots(label: str, truth: Floats, predictions: Floats) -> dict[str, Callable[[], Plot]]:
    table = pl.DataFrame({"truth": truth, "prediction": predictions})
    return {
        "predictions": partial(performance.truth_against_prediction, table, label),
        "residuals": partial(performance.residuals, table, label),
    }
