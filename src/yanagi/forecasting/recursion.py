"""Boosting that forecasts one period ahead, and goes on from its own forecasts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from yanagi.core.types import Floats, Indices, Singles
from yanagi.forecasting.features import Features
from yanagi.forecasting.learners import boost, tree_scores
from yanagi.forecasting.panel import Panel
from yanagi.forecasting.past import Past, mean_of, median_of
from yanagi.forecasting.seasons import Seasons
from yanagi.forecasting.smoothing import Smoothed
from yanagi.trees.ensemble import TreeEnsemble

_CYCLES = 4
_CELLS_AT_ONCE = 4_000_000


def _lags(seasons: Seasons, past: Past, scale: Floats) -> tuple[Floats, list[Singles]]:
    """The recent mean at `past.origin`, and the next period's lags as their distance from it."""
    season = seasons.main
    window = max(season, 4)
    now = past.origin + 1
    level = past.mean(past.origin, window)
    copies = [past.value(now - back * season) for back in range(1, _CYCLES + 1)]
    others = {1, 2, 3, season + 1, max(season - 1, 1), seasons.short, seasons.short + 1, 2 * seasons.short}
    lags = [
        *copies[:2],
        mean_of(copies),
        median_of(copies),
        mean_of([past.value(now - 1 - back * season) for back in range(1, _CYCLES + 1)]),
        *(past.value(now - lag) for lag in sorted(others - {season, 2 * season})),
        past.mean(past.origin, seasons.short if seasons.short < season else max(window // 2, 2)),
        past.mean(past.origin - window, window),
        past.mean(past.origin, _CYCLES * window),
    ]
    # How far the latest period was from its own season, carried on to the next
    lags.append(lags[2] + past.value(past.origin) - lags[4])
    return level, [((lag - level) / scale).astype(np.float32) for lag in lags]


def _others(features: Features) -> list[Singles]:
    """All the context but the lead."""
    return [*features.effects, *features.context[1:]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Recursive:
    trees: TreeEnsemble

    @classmethod
    def fit(
        cls,
        seasons: Seasons,
        panel: Panel,
        smoothed: Smoothed,
        rows: Features,
        weights: Floats,
        robust: bool,
        seed: int,
    ) -> Self:
        distinct = np.unique(rows.queries.cells, return_index=True)[1]
        rows = rows.take(distinct)
        weights = weights[distinct]
        cells = rows.queries.cells
        scale = rows.outlook.scale
        level, lags = _lags(seasons, Past(smoothed, panel.starts[rows.queries.series], cells - 1), scale)
        outcome = (panel.values[cells] - level) / scale
        n_levels = [0] * (len(lags) + len(rows.effects)) + rows.n_levels[1:]
        columns = [*lags, *_others(rows)]
        n_cases = max(round(len(cells) * rows.informative_share()), 1)
        return cls(trees=boost(columns, n_levels, outcome, weights, n_cases=n_cases, robust=robust, seed=seed))

    def predict(self, seasons: Seasons, panel: Panel, smoothed: Smoothed, rows: Features) -> Floats:
        """Of rows in the order of `Panel.queries_from`."""
        width = _CYCLES * max(seasons.main, 4) + 2
        n_rows = max(_CELLS_AT_ONCE // (width + panel.reach), 1) * panel.reach
        parts = [
            self._continue(seasons, panel, smoothed, rows.take(slice(start, start + n_rows)), width)
            for start in range(0, len(rows.queries), n_rows)
        ]
        return np.concatenate([np.zeros(0), *parts])

    def _continue(self, seasons: Seasons, panel: Panel, smoothed: Smoothed, rows: Features, width: int) -> Floats:
        """Each series is copied up to its origin into a line of its own, which the forecasts then fill."""
        reach = panel.reach
        origins: Indices = rows.queries.origins[::reach]
        n_known = np.minimum(origins - panel.starts[rows.queries.series[::reach]] + 1, width)
        back = np.arange(width)[::-1]
        lines = np.zeros((len(origins), width + reach))
        lines[:, :width] = np.where(
            back < n_known[:, None], smoothed.filled.take(origins[:, None] - back, mode="clip"), 0
        )
        totals = np.cumsum(lines, axis=1)
        own = Smoothed(
            filled=lines.ravel(),
            totals=totals.ravel(),
            adjusted=smoothed.adjusted[:0],
            surprises=smoothed.surprises[:0],
        )
        ends = np.arange(len(origins)) * (width + reach) + width - 1
        scale = rows.outlook.scale[::reach]
        floor = np.where(rows.outlook.lowest[::reach] >= 0, 0, -np.inf)
        others = _others(rows)
        for step in range(reach):
            level, lags = _lags(seasons, Past(own, ends - n_known + 1, ends + step), np.where(scale > 0, scale, 1))
            columns = [*lags, *(column[step::reach] for column in others)]
            forecasts = np.maximum(level + scale * tree_scores(self.trees, columns), floor)
            lines[:, width + step] = forecasts
            totals[:, width + step] = totals[:, width + step - 1] + forecasts
        return lines[:, width:].ravel()
