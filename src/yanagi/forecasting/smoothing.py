"""Exponential smoothing that needs no fit, and knows at each period only what came before.

The season is measured against a centred moving average, as in classical decomposition. A bank of Holt filters with
fixed gains then follows the series three times: as it is, less the season, and over the season. Their forecasts, and
two copies of the last seasons, are weighted by their recent errors.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from yanagi.core.types import Floats, Indices, Singles
from yanagi.forecasting.smoothing_kernels import Cells, Questions, follow_series, new_state
from yanagi.jit.decorators import kernel
from yanagi.parallel.threads import Threads, spans

_CELLS_IN_A_CALL = 500_000


class Outlook(NamedTuple):
    """What is known at an origin about a later period. Each field has a value for every pair of the two."""

    near: Floats
    """The forecast of the filters that did best one period ahead."""
    far: Floats
    """And of those that did best over whole horizons."""
    level: Floats
    trend: Floats
    added: Floats
    """The season, as an amount."""
    factor: Floats
    """And as a factor."""
    scale: Floats
    """The recent mean size of the values."""
    noise: Floats
    """The recent mean error, one period ahead. It is NaN for the first few periods."""
    last: Floats
    lowest: Floats
    idle: Floats
    """Periods since the last value other than 0."""
    zeros: Floats
    """The recent share of zeros."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Smoothed:
    """Each cell's entry depends only on the cells up to it."""

    filled: Floats
    """The values, with a forecast in place of each missing one."""
    totals: Floats
    """Their running sum within the series."""
    adjusted: Singles
    """The values without their season."""
    surprises: Singles
    """How far each value was from the recent mean in its season, over the scale."""


def smooth(
    values: Floats, starts: Indices, origins: Indices, leads: Indices, *, season: int, horizon: int, squared: bool
) -> tuple[Smoothed, Outlook]:
    """`starts` has each series' first cell, and then the number of cells. `origins` are cells."""
    order = np.argsort(origins, kind="stable")
    filled = np.zeros(len(values))
    totals = np.zeros(len(values))
    surprises = np.zeros(len(values), np.float32)
    adjusted = np.zeros(len(values), np.float32)
    answers = np.empty((len(Outlook._fields), len(origins)))

    def run(span: tuple[int, int]) -> None:
        own_starts = starts[span[0] : span[1] + 1]
        asked = slice(*np.searchsorted(sorted_origins, own_starts[[0, -1]]))
        follow_series(
            Cells(values, filled, totals, adjusted, surprises),
            own_starts,
            Questions(order[asked], sorted_origins[asked], leads, answers),
            new_state(season, horizon, squared),
        )

    sorted_origins = origins[order]
    Threads().map(run, spans(len(starts) - 1, 1 + len(values) // _CELLS_IN_A_CALL))
    return Smoothed(filled=filled, totals=totals, adjusted=adjusted, surprises=surprises), Outlook(*answers)


@kernel
def running_means(values: Singles, starts: Indices, memory: float, out: Singles) -> None:
    """Each series' exponential mean up to each cell. It passes over missing values."""
    for series in range(len(starts) - 1):
        mean = np.nan
        count = 0.0
        for cell in range(starts[series], starts[series + 1]):
            if not np.isnan(values[cell]):
                count = min(count + 1, memory)
                mean = values[cell] if count == 1 else mean + (values[cell] - mean) / count
            out[cell] = mean
