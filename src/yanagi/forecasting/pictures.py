"""The tables behind a forecast's charts."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.translation import tr
from yanagi.core.types import Indices
from yanagi.plots.chart import Plot
from yanagi.plots.forecasting import forecast_lines

if TYPE_CHECKING:
    from yanagi.forecasting.result import Forecast

_MOST_POINTS = 700


def largest_series(result: "Forecast") -> Indices:
    """Those that are forecast, largest first."""
    reach = result.panel.reach
    return result.rows.queries.series[::reach][np.argsort(-result.rows.outlook.scale[::reach], kind="stable")]


def times_of(result: "Forecast", positions: Indices) -> pl.Series:
    """As the clock shows them, for an axis."""
    axis = result.panel.axis
    clock = pl.Series("time", axis.clock(positions))
    return clock.cast(pl.Datetime("us")) if axis.is_dated else clock


def _first_shown(result: "Forecast") -> int:
    """Some horizons and some seasons back."""
    horizon = result.model.horizon
    wanted = max(4 * horizon, 3 * result.model.setup.seasons.main, 24)
    return result.panel.end - max(min(wanted, _MOST_POINTS - horizon), horizon) + 1


def _line(result: "Forecast", name: str, piece: int, positions: Indices, values: NDArray[Any]) -> pl.DataFrame:
    """`values` may have the ends of a range in two more columns."""
    columns = np.full((len(positions), 3), np.nan)
    values = values[:, None] if values.ndim == 1 else values
    columns[:, : values.shape[1]] = values
    table = pl.DataFrame(columns, ["value", "low", "high"], orient="row").fill_nan(None)
    return table.with_columns(times_of(result, positions), line=pl.lit(name), piece=pl.lit(piece))


def _lines(result: "Forecast", chosen: Indices, with_range: bool) -> pl.DataFrame:
    """The sum over some series of the history, of the latest backtests that do not overlap, and of the forecast."""
    panel = result.panel
    positions = np.arange(max(_first_shown(result), panel.first[chosen].min()), panel.end + 1)
    totals = np.full(len(positions), np.nan)
    for j, position in enumerate(positions):
        values = panel.values[panel.cells(chosen[panel.first[chosen] <= position], position)]
        totals[j] = np.nan if np.isnan(values).all() else np.nansum(values)
    lines = [_line(result, "history", 0, positions, totals)]

    if result.backtests is not None:
        trial = result.backtests.testing
        forecasts = result.backtests.forecasts(trial)
        is_chosen = np.isin(trial.series, chosen)
        free = panel.end
        for origin in reversed(result.backtests.schedule.testing):
            rows = np.flatnonzero(is_chosen & (trial.origins == origin))
            if len(rows) and positions[0] <= origin + 1 and origin + result.backtests.schedule.horizon <= free:
                leads, codes = np.unique_inverse(trial.leads[rows])
                lines.append(_line(result, "backtest", len(lines), origin + leads, np.bincount(codes, forecasts[rows])))
                free = origin

    horizon = result.model.horizon
    coming = result.values[np.isin(result.rows.queries.series, chosen)].reshape(-1, panel.reach, 3).sum(axis=0)
    coming = coming[:horizon] if with_range else coming[:horizon, 0]
    return pl.concat([*lines, _line(result, "forecast", len(lines), panel.end + np.arange(1, horizon + 1), coming)])


def _plot(result: "Forecast", lines: pl.DataFrame, title: str) -> Plot:
    labels = {"history": tr("History"), "backtest": tr("Backtest"), "forecast": tr("Forecast")}
    return forecast_lines(lines, labels, title, result.model.setup.roles.target)


def series_plot(result: "Forecast", series: int) -> Plot:
    keys = result.panel.keys
    title = ", ".join(f"{key.name}: {key[series]}" for key in keys) or result.model.setup.roles.target
    return _plot(result, _lines(result, np.array([series]), with_range=True), title)


def total_plot(result: "Forecast") -> Plot:
    """The ranges of series do not add up, so the total has none."""
    return _plot(result, _lines(result, largest_series(result), with_range=False), tr("All series together"))
