"""`forecast`: read the series, backtest the candidates, and forecast with the best."""

from collections.abc import Sequence

import numpy as np

from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_FORECAST_ROWS, MOST_HORIZON, check_limit
from yanagi.core.notices import Notice, collected, warn
from yanagi.core.progress import showing, steps
from yanagi.core.types import SeedLike, TableLike
from yanagi.data.frames.origin import origin_of
from yanagi.forecasting.backtest import blended, schedule
from yanagi.forecasting.candidates import fit_and_forecast
from yanagi.forecasting.evaluation import Backtests
from yanagi.forecasting.help_text import FORECASTS
from yanagi.forecasting.model import Forecaster
from yanagi.forecasting.plans import read_plans
from yanagi.forecasting.reading import Roles, as_frame, read_history
from yanagi.forecasting.result import Forecast, forecast_of
from yanagi.forecasting.setup import METRICS, learn_setup
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import limited_to


@documented(FORECASTS)
def forecast(
    data: TableLike,
    target: str,
    *,
    time: str,
    horizon: int,
    series: str | Sequence[str] | None = None,
    future: TableLike | None = None,
    holidays: str | None = None,
    aggregate: str | None = None,
    step: str | None = None,
    gaps: str = "auto",
    metric: str = "auto",
    level: float = 0.9,
    random_state: SeedLike = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Forecast:
    """Forecast the next periods of one series or many, by the method that does best in rolling backtests.

    Parameters
    ----------
    data : table
        The history: a row for each series and period, in any order. A column that is constant within each series
        describes it. Any other that `future` lacks is used only at lags.
    target : str
        The column of numbers to forecast.
    time : str
        The column of dates, times, periods such as `2024-03` or `2024 Q1`, or numbers.
    horizon : int
        How many periods to forecast.
    series : str or list of str, optional
        The columns that tell the series apart.
    future : table, optional
        The time, the series and the columns that are known in advance, for the periods to come. Without the series'
        columns, a row holds for all series.
    holidays : str, optional
        A country, such as `"JP"`, or a region, such as `"DE-BY"`, whose public holidays are a known column.
    aggregate : {"sum", "mean"}, optional
        How to pool the rows of one series and period. By default such rows are refused.
    step : str, optional
        The period to pool rows into, such as `"15 minutes"`, `"day"`, `"week"` or `"month"`. By default it is found.
    gaps : {"auto", "missing", "zero"}, default="auto"
        What a period without a value means. `"auto"` takes it for 0 where the table lists only the periods in which
        something happened, and otherwise for missing.
    metric : {"auto", "mae", "rmse"}, default="auto"
        What to fit and choose by. `"rmse"` aims at the mean, which is right for totals. `"auto"` is `"mae"`, unless
        most values are 0.
    level : float, default=0.9
        The share of values that the ranges should hold.
    random_state : int, default=0
        The same seed gives the same forecast.
    n_jobs : int, optional
        The number of threads. By default there is one for each core.
    progress : bool, default=True
        Whether to show progress, in a terminal or a notebook.

    Returns
    -------
    Forecast
        Its `table` has the series' keys, the time, `forecast`, `low` and `high`.

    Examples
    --------
    $sales
    >>> yg.forecast(sales, "units", time="day", horizon=7).table["forecast"].to_list()
    [10.0, 12.0, 11.0, 13.0, 20.0, 30.0, 8.0]
    """
    check_number("horizon", horizon, at_least=1, at_most=MOST_HORIZON, whole=True)
    check_number("level", level, above=0, below=1)
    check_choice("aggregate", aggregate, (None, "sum", "mean"))
    check_choice("gaps", gaps, ("auto", "missing", "zero"))
    check_choice("metric", metric, ("auto", *METRICS))
    check_choice("progress", progress, (True, False))
    keys = (series,) if isinstance(series, str) else tuple(() if series is None else series)
    if not all(isinstance(name, str) for name in (target, time, *keys)):
        raise YanagiError("target, time and series must be names of columns.")
    horizon = int(horizon)
    seed = seed_from(random_state)
    given = {"series": series, "holidays": holidays, "aggregate": aggregate, "step": step}
    options = "".join(f", {name}={value!r}" for name, value in given.items() if value is not None)

    with showing(progress), limited_to(n_jobs), blas_threads(1):
        with collected() as notices:
            frame = as_frame(data, time)
            roles = Roles(target=target, time=time, series=keys, aggregate=aggregate, step=step).as_in(frame.columns)
            history = read_history(frame, roles)
            n_series = max(len(history.keys), 1)
            check_limit(n_series * horizon, MOST_FORECAST_ROWS, "periods to forecast", "Forecast fewer at a time.")
            plans = read_plans(None if future is None else as_frame(future, time), history)
            end = int(history.positions.max())
            origins = schedule(history.usual_start, end, horizon, n_series, history.axis.per_year)
            setup, panel = learn_setup(
                history,
                plans,
                horizon=horizon,
                until=min(origins.choosing, default=end),
                metric=metric,
                gaps=gaps,
                holidays=holidays,
            )
            del history
            if origins.horizon < horizon:
                warn(
                    Notice("short_backtests", n_periods=origins.horizon) if origins.horizon else Notice("no_backtests")
                )
        for notice in notices:
            warn(notice)

        with steps("Backtesting and fitting", 3) as advance:
            backtests = Backtests.run(setup, panel, origins, level, seed, advance)
            fitted, rows, forecasts = fit_and_forecast(setup, panel, [end], backtests.weights, seed)
        model = Forecaster(
            setup=setup,
            fitted=fitted,
            weights=backtests.weights,
            ranges=backtests.final_ranges(),
            level=float(level),
            scores=backtests.scores(),
            origin=origin_of(frame),
            call=f"yg.forecast(data, {target!r}, time={time!r}, horizon={horizon}{options})",
        )
        values = np.asarray(blended(model.weights, forecasts))
        return forecast_of(model, panel, rows, values, level=level, notices=notices, backtests=backtests)
