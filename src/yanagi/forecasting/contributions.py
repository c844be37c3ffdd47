"""A forecast as a sum: the series' level, its trend, its season, and what each known column adds."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from yanagi.core.types import Floats, Singles
from yanagi.forecasting.backtest import blended
from yanagi.forecasting.column_effects import recent_means
from yanagi.forecasting.features import Features, describe
from yanagi.forecasting.panel import Panel, Queries
from yanagi.forecasting.past import cycles_back

if TYPE_CHECKING:
    from yanagi.forecasting.model import Forecaster

_SEASONS_LOOKED_AT = 8
_FEWEST_FOR_A_SLOPE = 4


def continued(model: "Forecaster", panel: Panel) -> tuple[Features, Floats]:
    """The forecasts from the end of a panel."""
    smoothed, rows = describe(model.setup, panel, panel.queries_from([panel.end]))
    return rows, blended(model.weights, model.fitted.predict(model.setup, panel, smoothed, rows, model.weights))


def contributions(model: "Forecaster", panel: Panel, rows: Features, forecasts: Floats) -> tuple[Floats, ...]:
    """The level, the trend, the season and then each known column, for every row. They add up to the forecasts.

    The known columns are set to their usual values one after another, and each is credited with the change. What is
    then left is divided by a straight line, fitted with the smoothed season taken out: its start is the level.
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
    has_season = setup.seasons.main > 1
    smoothed_season = rows.smoothed - outlook.level - outlook.trend if has_season else 0
    unseasonal = (forecasts - smoothed_season).reshape(-1, panel.reach)
    leads = np.arange(1.0, panel.reach + 1)
    trend = outlook.trend.reshape(-1, panel.reach)
    if panel.reach >= _FEWEST_FOR_A_SLOPE:
        centred = leads - leads.mean()
        trend = np.outer(unseasonal @ centred / (centred @ centred), leads)
    level = np.repeat((unseasonal - trend).mean(axis=1), panel.reach)
    if not has_season:
        return level, forecasts - level, np.zeros(len(level)), *effects
    return level, trend.ravel(), forecasts - level - trend.ravel(), *effects


def _usual_in_season(panel: Panel, queries: Queries, values: Singles, season: int, usual: float) -> Floats:
    """The usual value, but for a column that is part of the season, as a flag for working days is on Sundays."""
    if season == 1:
        return np.full(len(queries), usual)
    same = cycles_back(queries, season)
    cells = same[:, None] - season * np.arange(_SEASONS_LOOKED_AT)
    earlier = np.where(cells >= panel.starts[queries.series, None], values.take(cells, mode="clip"), usual)
    return np.where((earlier == earlier[:, :1]).all(axis=1), earlier[:, 0], usual)
