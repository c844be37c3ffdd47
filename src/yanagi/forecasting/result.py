"""The result of a forecast: its tables, and the files that it writes."""

import json
import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi.core.atomic import writing
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice
from yanagi.core.paths import quoted
from yanagi.core.terminal import fit_to_print
from yanagi.core.translation import ENGLISH
from yanagi.core.types import Floats, Indices
from yanagi.data.names import unique_names
from yanagi.forecasting.contributions import contributions
from yanagi.forecasting.evaluation import Backtests
from yanagi.forecasting.features import Features
from yanagi.forecasting.help_text import FORECASTS
from yanagi.forecasting.panel import Panel
from yanagi.forecasting.ranges import Spread
from yanagi.forecasting.reading import series_names
from yanagi.forecasting.seasons import shown_seasons
from yanagi.io.writing import table_writer

if TYPE_CHECKING:
    from yanagi.forecasting.model import Forecaster
    from yanagi.plots.chart import Plot

FILES = ("forecast.csv", "model.yanagi", "metrics.json", "report.html")


@documented(FORECASTS)
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast:
    """What `forecast` returns. Print it for a summary.

    Attributes
    ----------
    table : polars.DataFrame
        The series' keys, the time, `forecast`, `low` and `high`.
    model : Forecaster
        It forecasts again from a newer history.
    step : str
        The step that was found, such as `"a day"`.
    seasons : list of int
        The cycles that the series show, in periods.
    leaderboard : polars.DataFrame
        Each candidate's error from the origins that chose and from those that tested, and its weight.
    backtest : polars.DataFrame
        Every backtested period: the keys, the time, its `origin`, `lead` and `part` (`choice` or `test`), the `actual`
        value, the chosen `forecast` with its range, and each candidate's forecast.
    by_horizon, by_series : polars.DataFrame
        From the test origins: the mean `actual` value, the error and the seasonal copy's error.
    contributions : polars.DataFrame
        For each row of `table`: `level`, `trend`, `season` and each known column. They add up to the forecast.
    notices : list of Notice
        What was warned of.

    Examples
    --------
    $sales
    >>> result = yg.forecast(sales, "units", time="day", horizon=7)
    >>> result.step, result.seasons, result.model.method
    ('a day', [7], 'seasonal copy')
    """

    model: "Forecaster"
    level: float
    notices: list[Notice]
    panel: Panel
    rows: Features
    values: Floats
    """(rows, 3): the forecast and the ends of its range."""
    backtests: Backtests | None

    def _keyed(self, series: Indices, *columns: pl.Series, **others: Any) -> pl.DataFrame:
        """The user's own columns keep their names, and ours give way."""
        own = [*(key.gather(series) for key in self.panel.keys), *columns]
        names = unique_names(others, [column.name for column in own])
        ours = [pl.Series(name, values, nan_to_null=True) for name, values in zip(names, others.values(), strict=True)]
        return pl.DataFrame([*own, *ours])

    def _coming(self, columns: dict[str, Floats]) -> pl.DataFrame:
        panel = self.panel
        leads, times = panel.axis.coming(self.model.setup.roles.time, panel.end, self.model.horizon, panel.reach)
        rows = np.add.outer(np.arange(0, len(self.values), panel.reach), leads - 1).ravel()
        times = times.gather(np.arange(len(rows)) % len(leads))
        return self._keyed(
            self.rows.queries.series[rows], times, **{name: each[rows] for name, each in columns.items()}
        )

    @cached_property
    def table(self) -> pl.DataFrame:
        """The series' keys, the time, `forecast`, `low` and `high`."""
        return self._coming(dict(zip(("forecast", "low", "high"), self.values.T, strict=True)))

    @cached_property
    def contributions(self) -> pl.DataFrame:
        """The parts of each forecast."""
        setup = self.model.setup
        known = [*(covariate.name for covariate in setup.planned), *(["holidays"] if setup.holidays else [])]
        parts = contributions(self.model, self.panel, self.rows, self.values[:, 0])
        return self._coming(dict(zip(unique_names(["level", "trend", "season", *known]), parts, strict=True)))

    @property
    def step(self) -> str:
        """The step that was found."""
        return self.panel.axis.name

    @cached_property
    def season_names(self) -> dict[int, str]:
        """What each of `seasons` is called."""
        return shown_seasons(self.panel.axis, self.model.setup.seasons, self.panel.histories(self.panel.end))

    @property
    def seasons(self) -> list[int]:
        """The cycles that the series show, in periods."""
        return list(self.season_names)

    def _backtested(self) -> Backtests:
        if self.backtests is None:
            raise YanagiError("A saved model's forecast has no backtests of its own. For new ones, call yg.forecast.")
        return self.backtests

    @cached_property
    def leaderboard(self) -> pl.DataFrame:
        """Each candidate's errors and weight."""
        return self._backtested().leaderboard()

    @cached_property
    def backtest(self) -> pl.DataFrame:
        """Every backtested period."""
        series, origins, leads, columns = self._backtested().rows()
        axis = self.panel.axis
        times = axis.column(self.model.setup.roles.time, origins + leads)
        return self._keyed(series, times, origin=axis.column("", origins), lead=leads, **columns)

    @cached_property
    def by_horizon(self) -> pl.DataFrame:
        """The errors at each lead."""
        leads, columns = self._backtested().errors_by(self._backtested().testing.leads)
        return pl.DataFrame({"lead": leads, **columns})

    @cached_property
    def by_series(self) -> pl.DataFrame:
        """The errors of each series."""
        series, columns = self._backtested().errors_by(self._backtested().testing.series)
        return self._keyed(series, **columns)

    def plot(self, series: Hashable | None = None) -> "Plot":
        """Draw the history, the backtests and the forecast of one series.

        Parameters
        ----------
        series : str, number or tuple, optional
            The series' key, or a tuple of its keys. By default it is the largest.

        Returns
        -------
        Plot
            The chart.
        """
        from yanagi.forecasting.pictures import largest_series, series_plot

        if series is None:
            return series_plot(self, int(largest_series(self)[0]))
        name = ", ".join(map(str, series)) if isinstance(series, tuple | list) else str(series)
        names = series_names(self.panel.keys)
        if name not in names or names.index(name) not in self.rows.queries.series:
            raise YanagiError(f"There is no forecast of a series {name!r}.")
        return series_plot(self, names.index(name))

    def to_dict(self) -> dict[str, Any]:
        """Gather how the series were read, and the scores, as plain values.

        Returns
        -------
        dict
            What `metrics.json` holds.
        """
        setup = self.model.setup
        found = {
            "target": setup.roles.target,
            "time": setup.roles.time,
            "series": list(setup.roles.series),
            "n_series": len(self.values) // self.panel.reach,
            "step": str(self.step),
            "seasons": self.seasons,
            "horizon": setup.horizon,
            "last_period": setup.axis.text(self.panel.end),
            "known": [covariate.name for covariate in setup.planned],
            "holidays": setup.holidays,
            "static": [covariate.name for covariate in setup.static if covariate.name not in setup.roles.series],
            "lagged": [covariate.name for covariate in setup.lagged],
            "metric": setup.metric,
            "chosen": self.model.method,
            "weights": self.model.weights,
            "level": self.level,
            "test": self.model.scores,
            "notes": list(map(str, self.notices)),
        }
        if self.backtests is None:
            return found
        origins = self.backtests.schedule
        return found | {
            "choice_origins": list(map(setup.axis.text, origins.choosing)),
            "test_origins": list(map(setup.axis.text, origins.testing)),
            "leaderboard": self.leaderboard.to_dicts(),
            "by_horizon": self.by_horizon.to_dicts(),
        }

    def save_report(self, path: str | os.PathLike[str], *, language: str = ENGLISH, title: str | None = None) -> None:
        """Write the report, as one page that needs no network.

        Parameters
        ----------
        path : str or Path
            Where to write the HTML.
        language : {"en", "ja"}, default="en"
            The page's language.
        title : str, optional
            The page's heading.
        """
        from yanagi.forecasting.page import forecast_html

        _write(Path(path), forecast_html(self, language, title))

    def save(self, folder: str | os.PathLike[str], *, language: str = ENGLISH, title: str | None = None) -> list[Path]:
        """Write `forecast.csv`, `model.yanagi`, `metrics.json` and `report.html`.

        Parameters
        ----------
        folder : str or Path
            It is made if it does not exist.
        language : {"en", "ja"}, default="en"
            The report's language.
        title : str, optional
            The report's heading.

        Returns
        -------
        list of Path
            The files that were written.
        """
        from yanagi.forecasting.page import forecast_html

        page = forecast_html(self, language, title)  # first, so that a failure leaves an earlier folder as it was
        table, model, metrics, report = paths = [make_folder(Path(folder)) / name for name in FILES]
        write_forecasts(self, table)
        self.model.save(model)
        _write(metrics, json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False) + "\n")
        _write(report, page)
        return paths

    __str__ = fit_to_print

    def __repr__(self) -> str:
        from yanagi.forecasting.wording import forecast_text

        return forecast_text(self)


def forecast_of(
    model: "Forecaster", panel: Panel, rows: Features, forecasts: Floats, *, level: float, **rest: Any
) -> Forecast:
    """The result, with ranges around the forecasts."""
    values = np.column_stack([forecasts, model.ranges.around(Spread.of(rows), forecasts, level)])
    return Forecast(model=model, panel=panel, rows=rows, values=values, level=level, **rest)


def make_folder(folder: Path) -> Path:
    try:
        folder.expanduser().mkdir(parents=True, exist_ok=True)
    except OSError as problem:
        raise YanagiError(f"Cannot make the folder {quoted(folder)}: {problem.strerror}.") from problem
    return folder.expanduser()


def write_forecasts(result: Forecast, path: Path) -> None:
    """To nine digits, since the rest is noise. Every column is written as ours, so that no key becomes a formula."""
    *keys, forecast, low, high = result.table.get_columns()
    columns = [*keys, *(column.round_sig_figs(9) for column in (forecast, low, high))]
    with table_writer(path) as write:
        write(pl.DataFrame(height=len(forecast)), {column.name: column for column in columns})


def _write(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())
