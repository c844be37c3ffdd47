"""What a model may know of a period from an origin. The outcome and lagged columns are read only up to the origin.

Amounts are taken as their distance from the smoothed forecast, over the series' scale. So series of any size share one
model, and a series that outgrows its past still looks familiar to a tree.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.types import Floats, Indices, Singles
from yanagi.forecasting.axis import DAY, DAYS_A_YEAR, TimeAxis
from yanagi.forecasting.column_effects import known_effects, lagged_effects, level_effects, like_periods
from yanagi.forecasting.intermittent import steadied
from yanagi.forecasting.panel import Panel, Queries
from yanagi.forecasting.past import Past, cycles_back, mean_of, median_of
from yanagi.forecasting.setup import Setup
from yanagi.forecasting.smoothing import Outlook, Smoothed, smooth

_YEARS_BACK = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Features:
    """Each array has a value for every query."""

    queries: Queries
    outlook: Outlook
    smoothed: Floats
    """The forecast by exponential smoothing."""
    copy: Floats
    """The seasonal copy."""
    past: list[Singles]
    """Terms from the series' latest values, which add to a forecast."""
    effects: list[Singles]
    """Terms from the year before and from other columns, which add to it too."""
    context: list[Singles]
    """What only trees can use: the calendar, the state of the series and the columns as they are."""
    n_levels: list[int]
    """Of each of the context. It is 0 for numbers."""

    def take(self, rows: Any) -> "Features":
        return replace(
            self,
            queries=self.queries.take(rows),
            outlook=Outlook(*(field[rows] for field in self.outlook)),
            smoothed=self.smoothed[rows],
            copy=self.copy[rows],
            past=[column[rows] for column in self.past],
            effects=[column[rows] for column in self.effects],
            context=[column[rows] for column in self.context],
        )

    def informative_share(self) -> float:
        """How much a row tells, beside one of a dense series. Where most values are 0, it is mostly chance."""
        return float(np.clip(2 * (1 - self.outlook.zeros.mean()), 0.1, 1) ** 4)

    def floored(self, forecasts: Floats) -> Floats:
        """A series that has never been negative stays so."""
        return np.where(self.outlook.lowest >= 0, np.maximum(forecasts, 0), forecasts)


def describe(setup: Setup, panel: Panel, queries: Queries) -> tuple[Smoothed, Features]:
    """One pass over the panel answers all queries."""
    smoothed, outlook = smooth(
        panel.values,
        panel.starts,
        queries.origins,
        queries.leads,
        season=setup.seasons.main,
        horizon=setup.horizon,
        squared=setup.metric == "rmse",
    )
    past = Past(smoothed, panel.starts[queries.series], queries.origins)
    if setup.metric == "rmse":
        outlook = steadied(panel, queries, outlook, setup.seasons.main)
    forecast = outlook.far + (outlook.near - outlook.far) / np.sqrt(queries.leads)
    forecast = np.where(outlook.lowest >= 0, np.maximum(forecast, 0), forecast)
    scale = np.where(outlook.scale > 0, outlook.scale, 1)
    positions = panel.positions(queries.series, queries.cells)
    size = forecast / scale

    effects = _last_years(setup.axis, past, queries, positions, size)
    context = [
        queries.leads,
        size,
        outlook.factor,
        outlook.noise / scale,
        outlook.zeros,
        np.minimum(outlook.idle, 100),
        *([np.log(scale)] if len(setup.roles.series) else []),
        *_calendar(setup, positions),
    ]
    n_levels = [0] * len(context)
    for covariate, values in zip(setup.known, panel.known, strict=True):
        effects += known_effects(setup, panel, past, queries, covariate.as_amount(values), size)
        if covariate.levels is not None:
            day = max(setup.axis.per_day, 1)
            day_before = np.r_[np.zeros(day, np.float32), values[:-day]]
            day_before[(panel.starts[:-1, None] + np.arange(day)).ravel()] = 0
            effects += [level_effects(panel, past, queries, codes, 6 * day) for codes in (values, day_before)]
        context.append(values[queries.cells])
    if setup.known:
        rivals = like_periods(setup, panel, smoothed, queries)
        effects += [(_in_season(level, outlook) - forecast) / scale for level in rivals]
    for covariate, values in zip(setup.lagged, panel.lagged, strict=True):
        effects += lagged_effects(setup, panel, past, queries, covariate, values)
    context += [values[queries.series] for values in panel.static]
    n_levels += [len(covariate.levels or ()) for covariate in (*setup.known, *setup.static)]
    return smoothed, Features(
        queries=queries,
        outlook=outlook,
        smoothed=forecast,
        copy=seasonal_copy(panel, queries, setup.seasons.main, outlook.last),
        past=_singles(_latest_terms(setup, past, queries, outlook, forecast, scale)),
        effects=_singles(effects),
        context=_singles(context),
        n_levels=n_levels,
    )


def _singles(columns: Any) -> list[Singles]:
    return [column.astype(np.float32, copy=False) for column in columns]


def seasonal_copy(panel: Panel, queries: Queries, season: int, last: Floats) -> Floats:
    """The latest value at the same point of the season, within a few seasons. Failing that, the last value."""
    cells = cycles_back(queries, season)
    first = panel.starts[queries.series]
    copy = np.full(len(queries), np.nan)
    for back in range(4):
        rows = np.flatnonzero(np.isnan(copy) & (cells - back * season >= first))
        copy[rows] = panel.values[cells[rows] - back * season]
    return np.where(np.isnan(copy), last, copy)


def _in_season(level: Floats, outlook: Outlook) -> Floats:
    return np.where(outlook.lowest >= 0, level * outlook.factor, level + outlook.added)


def _latest_terms(setup: Setup, past: Past, queries: Queries, outlook: Outlook, forecast: Floats, scale: Floats) -> Any:
    """Simple forecasts, each less the smoothed one, and the trend and the season by themselves."""
    season = setup.seasons.main
    short = setup.seasons.short
    window = max(season, 4)
    origins = queries.origins
    same = cycles_back(queries, season)
    copies = [past.value(same - back * season) for back in range(6)]
    recent = past.mean(origins, window)
    growth = (recent - past.mean(origins - window, window)) / window

    def rivals() -> Any:
        yield outlook.near
        yield outlook.last
        yield recent + outlook.added
        yield _in_season(recent, outlook)
        yield _in_season(past.mean(origins, 4 * window), outlook)
        yield _in_season(past.mean(origins, 13 * window), outlook)
        yield copies[0]
        yield copies[1]
        yield mean_of(copies[:3])
        yield median_of(copies[:3])
        yield median_of(copies)
        yield copies[0] + past.value(origins) - past.value(origins - season)
        yield copies[0] + past.mean(origins, 3) - past.mean(origins - season, 3)
        yield past.mean(np.minimum(same + 1, origins), 3)
        if short < season:
            same_time = cycles_back(queries, short)
            yield past.value(same_time)
            yield median_of([past.value(same_time - back * short) for back in range(season // short)])

    for rival in rivals():
        yield (rival - forecast) / scale
    yield outlook.trend / scale
    yield growth * queries.leads / scale
    yield (forecast - outlook.level - outlook.trend) / scale
    yield past.of(past.smoothed.surprises, origins)
    for width in (2, short if short < season else max(season // 2, 3)):  # the change on the season before
        yield (past.mean(origins, width) - past.mean(origins - season, width)) / scale


def _last_years(axis: TimeAxis, past: Past, queries: Queries, positions: Indices, size: Floats) -> list[Any]:
    """Where the main season is the week: what happened at this time of earlier years, on this weekday and this date."""
    week = axis.per_week
    if week <= 1 or len(queries) == 0:
        return []
    periods = np.arange(positions.min(), positions.max() + 1)
    dates = pl.Series(axis.clock(periods)).cast(pl.Datetime("us"))
    surprises = past.smoothed.surprises
    by_weekday = []
    by_date = []
    shifts = []
    for years in range(1, _YEARS_BACK + 1):
        lag = round(years * DAYS_A_YEAR / 7) * week
        date_lags = periods - axis.positions(dates.dt.offset_by(f"-{years}y").to_physical().to_numpy())
        by_weekday.append(past.of(surprises, queries.cells - lag))
        by_date.append(past.of(surprises, queries.cells - date_lags[positions - periods[0]]))
        then = past.mean(queries.cells - lag + week // 2, week)
        before = past.mean(queries.origins - lag, 3 * week)
        sizes = np.abs(then) + np.abs(before)
        shifts.append(2 * (then - before) / np.where(sizes > 0, sizes, 1) * size)
    return [by_weekday[0], mean_of(by_weekday), by_date[0], mean_of(by_date), shifts[0], mean_of(shifts)]


def _calendar(setup: Setup, positions: Indices) -> list[Any]:
    axis = setup.axis
    if len(positions) == 0:
        positions = np.zeros(1, np.int64)
    periods = np.arange(positions.min(), positions.max() + 1)
    parts = [periods % setup.seasons.main] if setup.seasons.main > 1 else []
    if axis.is_dated:
        clock = axis.clock(periods)
        dates = pl.Series(clock).cast(pl.Datetime("us")).dt
        if axis.days < 1:
            parts += [clock % DAY / DAY, dates.weekday().to_numpy()]
        if axis.days < 28:
            parts += [dates.day().to_numpy(), dates.month().to_numpy(), dates.ordinal_day().to_numpy()]
        if axis.unit == "month":  # a month with five weekends sells differently
            starts = (axis.anchor + periods * axis.size).astype("M8[M]")
            parts += [
                np.busday_count(starts.astype("M8[D]"), (starts + axis.size).astype("M8[D]"), days)
                for days in ("1111100", "0000011")
            ]
    return [part.astype(np.float32)[positions - periods[0]] for part in parts]
