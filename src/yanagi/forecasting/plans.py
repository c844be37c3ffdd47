"""What is known in advance: the table `future`, and a country's holidays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.types import Indices, Singles
from yanagi.data.names import names_found
from yanagi.forecasting.axis import DAY, TimeAxis
from yanagi.forecasting.covariates import Covariate, as_text, has_levels, is_usable, on_cells, past_values
from yanagi.forecasting.panel import Panel
from yanagi.forecasting.reading import History, clock_on, clocks_may_go_back, series_names


@dataclass(frozen=True, eq=False, kw_only=True)
class Plans:
    """The rows of `future`. One that holds for several series stands once for each."""

    columns: pl.DataFrame
    series: Indices
    positions: Indices
    planned: NDArray[np.bool_]
    """Whether `future` names each series."""
    unknown: list[str]
    """The series that it names, and the history lacks."""


def read_plans(future: pl.DataFrame | None, history: History) -> Plans:
    """A table without some of the series' keys, such as one calendar for all shops, holds for each series it fits."""
    planned = np.zeros(max(len(history.keys), 1), bool)
    if future is None:
        nothing = np.zeros(0, np.int64)
        return Plans(columns=pl.DataFrame(), series=nothing, positions=nothing, planned=planned, unknown=[])
    roles = history.roles
    headers = names_found(history.frame.columns, future.columns)
    future = future.rename({theirs: ours for ours, theirs in headers.items()})
    if roles.time not in future.columns:
        raise YanagiError(f"future needs the time column {roles.time!r}. It has {Examples.of(future.columns)}.")
    future = future.filter(future[roles.time].is_not_null())
    if future.is_empty():
        raise YanagiError(f"future has no row with a time in {roles.time!r}.")
    clock = clock_on(history.axis, future[roles.time])
    shared = [name for name in roles.series if name in future.columns]

    def keyed(table: pl.DataFrame, n_rows: int, number: str) -> pl.DataFrame:
        texts = {f"key{j}": as_text(table[name]) for j, name in enumerate(shared)}
        return pl.DataFrame({number: np.arange(n_rows), "all": np.zeros(n_rows, np.int8), **texts})

    ours = keyed(history.keys, len(planned), "series")
    pairs = keyed(future, len(future), "row").join(ours, ours.columns[1:], "left", maintain_order="left")
    strangers = pairs.filter(pl.col("series").is_null())["row"]
    pairs = pairs.drop_nulls("series").filter(history.axis.is_period(clock)[pairs.drop_nulls("series")["row"]])
    rows = pairs["row"].to_numpy()
    series = pairs["series"].to_numpy()
    positions = history.axis.positions(clock)[rows]
    planned[series[positions > history.positions.max()]] = bool(shared) and len(shared) == len(roles.series)
    names = [name for name in future.columns if name not in (roles.time, roles.target, *roles.series)]
    columns = [future[name].gather(rows) for name in names if is_usable(future[name])]
    is_coming = positions > history.positions.max()
    return Plans(
        columns=pl.DataFrame([column for column in columns if not _is_left_blank(column, is_coming, history)]),
        series=series,
        positions=positions,
        planned=planned,
        unknown=series_names(future[shared][strangers].unique(maintain_order=True)) if shared else [],
    )


def _is_left_blank(column: pl.Series, is_coming: NDArray[np.bool_], history: History) -> bool:
    """Whether a column that the history mostly fills is empty from now on, as in a copy of the history's sheet.

    It is then not known in advance, and backtests that took it to be would flatter the forecast.
    """
    if column.name not in history.frame.columns or not is_coming.any():
        return False
    return bool(_is_empty(column)[is_coming].all() and _is_empty(history.frame[column.name]).mean() < 0.5)


def _is_empty(column: pl.Series) -> NDArray[np.bool_]:
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()


def known_values(covariate: Covariate, history: History, plans: Plans, panel: Panel) -> Singles:
    """A known column for each cell: from the history, or else from `future`."""
    n_cells = len(panel.values)
    values = np.full(n_cells, np.nan, np.float32)
    pooled = history.roles.aggregate is not None
    for name in names_found([covariate.name], plans.columns.columns).values():
        held = panel.holds(plans.series, plans.positions)
        cells = panel.cells(plans.series[held], plans.positions[held])
        values = on_cells(covariate, plans.columns[name].filter(held), cells, n_cells, pooled=pooled)
        given = covariate.encode(plans.columns[name].filter(held))
        conflicting = plans.positions[held][np.abs(values[cells] - given) > 0]
        if not (pooled or clocks_may_go_back(history.axis, history.axis.clock(conflicting)).all()):
            raise YanagiError(
                f"future gives {name!r} two values for one series and time. Give it every column of --series, and "
                "one row for each period."
            )
        if covariate.levels is not None and np.isnan(given).any():
            unseen = as_text(plans.columns[name].filter(held)).filter(np.isnan(given))
            finding = Notice("unseen_levels", count=len(unseen), levels=Examples.of(unseen.unique().sort()))
            warn(Notice("unlike_training", column=name, findings=(finding,)))
    for name in names_found([covariate.name], history.frame.columns).values():
        past = past_values(covariate, history.frame[name], history, panel)
        values = np.where(np.isnan(past), values, past)
    return values


def warn_of_lacking_plans(history: History, plans: Plans, panel: Panel, names: list[str], horizon: int) -> None:
    """Once for the series without a history, and once for the periods that `future` lacks."""
    skipped = list(dict.fromkeys([*series_names(history.unrecorded), *plans.unknown]))
    if skipped:
        warn(Notice("series_without_history", n_series=len(skipped), names=Examples.of(skipped)))
    if not names:
        return
    leads = plans.positions - panel.end
    wanted = (leads >= 1) & (leads <= panel.reach)
    for name in names_found(names, plans.columns.columns).values():
        column = plans.columns[name]
        if not has_levels(column):  # an empty cell is a level, but no number
            wanted &= ~_is_empty(column)
    is_given = np.zeros((panel.n_series, panel.reach), bool)
    is_given[plans.series[wanted], leads[wanted] - 1] = len(names_found(names, plans.columns.columns)) == len(names)
    coming = panel.axis.coming("", panel.end, horizon, panel.reach)[0]
    lacking = ~is_given[panel.last == panel.end][:, coming - 1]
    if lacking.any():
        n_series = int(lacking.any(axis=1).sum())
        warn(Notice("future_lacks", count=int(lacking.sum()), n_series=n_series, names=Examples.of(names)))


def check_country(country: str, axis: TimeAxis) -> None:
    if not axis.is_dated:
        raise YanagiError("holidays needs dates, but the time column holds plain numbers.")
    _calendar(country, [])


def _calendar(country: str, years: Any) -> Any:
    try:
        import holidays
    except ImportError as problem:
        raise YanagiError('Holidays need their package. Install it with: pip install "yanagi[holidays]"') from problem

    code, _, region = str(country).upper().partition("-")
    try:
        calendar = holidays.country_holidays(code, subdiv=region or None)
    except NotImplementedError:
        raise YanagiError(
            f"holidays must be a country's code, such as 'JP', or a region's, such as 'DE-BY'; got {country!r}."
        ) from None
    # The names are levels of a saved model, so they must not follow the computer's language.
    return holidays.country_holidays(code, subdiv=region or None, years=years, language=calendar.default_language)


def holiday_column(country: str, panel: Panel) -> pl.Series:
    """For each period from the panel's first: its holiday's name or, where a period is longer than a week, how many."""
    axis = panel.axis
    periods = np.arange(panel.first.min(), (panel.first + np.diff(panel.starts)).max() + 1)
    days = (axis.clock(periods) // DAY).astype("M8[D]")
    if axis.unit == "month":
        days = days.astype("M8[M]").astype("M8[D]")
    calendar = sorted(_calendar(country, range(days[0].item().year, days[-1].item().year + 1)).items())
    dates = np.array([date for date, _ in calendar], "M8[D]")
    begins = np.searchsorted(dates, days[:-1])
    counts = np.searchsorted(dates, days[1:] if axis.days > 1 else days[:-1] + 1) - begins
    if axis.days > 7:
        return pl.Series(country, counts)
    names = pl.Series(country, [*(name for _, name in calendar), ""])
    return names.gather(np.where(counts > 0, begins, len(calendar)))


def holiday_values(covariate: Covariate, column: pl.Series, panel: Panel) -> Singles:
    """`holiday_column` for each cell. A holiday of a new name is taken for the commonest."""
    values = np.nan_to_num(covariate.encode(column), nan=min(1, len(covariate.levels or "") - 1))
    shifts = np.repeat(panel.first - panel.first.min() - panel.starts[:-1], np.diff(panel.starts))
    return values[np.arange(len(panel.values)) + shifts]
