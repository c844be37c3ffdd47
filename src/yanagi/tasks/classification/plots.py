"""Pictures of how well classes are predicted."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from yanagi.core.types import Floats
from yanagi.plots import performance
from yanagi.plots.chart import Plot

_MOST_CURVES = 10


def performance_plots(
    classes: list[str], positive: int, truth: Floats, predictions: Floats, decisions: Floats
) -> dict[str, Callable[[], Plot]]:
    """Curves are drawn for the positive class of two, or for the commonest of many."""
    names = pl.Series(classes)
    codes = truth.astype(np.intp)
    calls = pl.DataFrame({"truth": names[codes], "prediction": names[decisions.argmax(axis=1)]})
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_CURVES, np.count_nonzero(counts))]
    chances = pl.concat(
        pl.DataFrame({"class": names[k], "happened": codes == k, "probability": predictions[:, k]})
        for k in ([positive] if len(names) == 2 else sorted(commonest.tolist()))
    )
    return {
        "confusion": partial(performance.confusion, calls, classes),
        "roc": partial(performance.roc, chances),
        "calibration": partial(performance.calibration, chances),
        "gain": partial(performance.gain, chances),
    }
