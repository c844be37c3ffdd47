"""A forecast as a sum: the series' level, its trend, its season, and what each known column adds."""

from dataclasses import replace

import numpy as np

from yanagi.core.types import Floats, Singles
from yanagi.forecasting.features import Features, recent_means
from yanagi.forecasting.model import Forecaster, continued
from yanagi.forecasting.panel import Panel, Queries

_SEASONS_LOOKED_AT = 8


def contributions(model: Forecaster, panel: Panel, rows: Features, forecasts: Floats) -> tuple[Floats, ...]:
    """The level, the trend, the season and then each known column, for every row. They add up to the forecasts.

    The known columns are set to their usual values one after another, and each is credited with the change. What is
    then left is divided by a straight line from the level, fitted with the smoothed season taken out.
    """
    setup = model.setup
    queries = rows.queries
    effects = []
    for j, covariate in enumerate(setup.known):
        values = panel.known[j].copy()
        if covariate.usual is None:
            values[queries.cells] = recent_means(setup, panel, values)[queries.origins]
        else:
            values[queries.cells] = _usual_in_season(panel, queries, values, setup.seasons.main, covariate.usual)
        panel = replace(panel, known=[*panel.known[:j], values, *panel.known[j + 1 :]])
        without = continued(model, panel)[1]
        effects.append(forecasts - without)
        forecasts = without

    outlook = rows.outlook
    rest = forecasts - outlook.level
    if setup.seasons.main == 1:
        return outlook.level, rest, np.zeros(len(rest)), *effects
    leads = np.arange(1.0, panel.reach + 1)
    unseasonal = rest - (rows.smoothed - outlook.level - outlook.trend)
    slopes = unseasonal.reshape(-1, panel.reach).sum(axis=1) / leads.sum()
    trend = np.outer(slopes, leads).ravel()
    return outlook.level, trend, rest - trend, *effects


def _usual_in_season(panel: Panel, queries: Queries, values: Singles, season: int, usual: float) -> Floats:
    """The usual value, but for a column that is part of the season, as a flag for working days is on Sundays."""
    if season == 1:
        return np.full(len(queries), usual)
    same = queries.cells + queries.leads // -season * season
    cells = same[:, None] - season * np.arange(_SEASONS_LOOKED_AT)
    earlier = np.where(cells >= panel.starts[queries.series, None], values.take(cells, mode="clip"), usual)
    return np.where((earlier == earlier[:, :1]).all(axis=1), earlier[:, 0], usual)
