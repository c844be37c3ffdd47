"""Pictures of how well a rate is predicted."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from yanagi.core.translation import tr
from yanagi.data.fitting.outcome import Outcome
from yanagi.plots import rates
from yanagi.plots.chart import Plot
from yanagi.tasks.counts.experience import Experience, equal_parts

_CURVE_POINTS = 100


def performance_plots(outcome: Outcome, experience: Experience) -> dict[str, Callable[[], Plot]]:
    return {"deciles": partial(deciles, outcome, experience), "lorenz": partial(lorenz, outcome, experience)}


def deciles(outcome: Outcome, experience: Experience) -> Plot:
    expected = pl.col("expected_rate")
    bands = experience.bands.select(
        "band", "actual_rate", expected, low=expected * pl.col("ratio_low"), high=expected * pl.col("ratio_high")
    )
    return rates.actual_against_expected(bands, rate_name(outcome))


def lorenz(outcome: Outcome, experience: Experience) -> Plot:
    parts = equal_parts(-experience.rates, experience.exposures, _CURVE_POINTS)
    x, y = (np.r_[0, np.bincount(parts, each).cumsum()] for each in (experience.exposures, experience.actual))
    return rates.lorenz(pl.DataFrame({"x": x / x[-1], "y": y / (y[-1] or 1)}), outcome.name)


def rate_name(outcome: Outcome) -> str:
    """`claims per years`, in the page's language. Without an exposure, the outcome's own name."""
    if outcome.exposure is None:
        return outcome.name
    return tr("{outcome} per {exposure}", outcome=outcome.name, exposure=outcome.exposure)
