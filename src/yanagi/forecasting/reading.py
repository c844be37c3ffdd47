"""From a table's rows to a panel: which series and period each row is, and what the absent periods mean."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.limits import LARGEST_OUTCOME, MOST_PERIODS_A_ROW
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.types import Floats, Indices
from yanagi.data.frames.conversion import to_polars
from yanagi.data.frames.origin import inheriting
from yanagi.data.frames.values import is_pandas
from yanagi.data.names import match_names
from yanagi.data.zones import UTC
from yanagi.forecasting.axis import DAY, HOUR, TimeAxis
from yanagi.forecasting.panel import Panel
from yanagi.forecasting.steps import find_axis
from yanagi.forecasting.times import read_times

_FEW_CELLS = 2_000_000  # never refused, however few the rows


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What the user said of the table."""

    target: str
    time: str
    series: tuple[str, ...]
    aggregate: str | None = None
    step: str | None = None

    def as_in(self, names: list[str]) -> "Roles":
        """With the names as this table spells them."""
        target, time, *series = wanted = match_names([self.target, self.time, *self.series], names)
        if len(set(wanted)) < len(wanted):
            raise YanagiError("The target, the time and the series must be different columns.")
        return replace(self, target=target, time=time, series=tuple(series))


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    """The rows that have a value, each with its series and its period."""

    roles: Roles
    frame: pl.DataFrame
    axis: TimeAxis
    keys: pl.DataFrame
    unrecorded: pl.DataFrame
    """The keys of the series whose rows all lack a value."""
    series: Indices
    clock: NDArray[Any]
    positions: Indices
    values: Floats

    @property
    def usual_start(self) -> int:
        """Where the history would start if it were as full throughout. One old series then sets no backtest's date."""
        end = int(self.positions.max())
        middle = float(np.median(self.positions[:: len(self.positions) // 100_000 * 2 + 1]))
        return max(int(self.positions.min()), end - int(2.5 * (end - middle)) - 2)

    def take(self, rows: NDArray[np.bool_]) -> "History":
        present, series = np.unique_inverse(self.series[rows])
        return replace(
            self,
            frame=self.frame.filter(rows),
            keys=self.keys[present] if self.keys.width else self.keys,
            series=series,
            clock=self.clock[rows],
            positions=self.positions[rows],
            values=self.values[rows],
        )


def as_frame(data: Any, time: str) -> pl.DataFrame:
    """Any table. A pandas frame may have its time in the index, or as periods."""
    if is_pandas(data, "DataFrame"):
        data = data.reset_index() if time in data.index.names and time not in data.columns else data
        if time in data.columns and str(data[time].dtype).startswith("period"):
            data = data.assign(**{time: data[time].dt.start_time})
    return inheriting(to_polars(data), data)


def series_names(keys: pl.DataFrame) -> list[str]:
    return [", ".join(map(str, row)) for row in keys.iter_rows()]


def read_history(frame: pl.DataFrame, roles: Roles, axis: TimeAxis | None = None) -> History:
    """The axis is found, unless a saved model gives it."""
    target = frame[roles.target]
    if not (target.dtype.is_numeric() or target.dtype in (pl.Boolean, pl.Null)):
        raise YanagiError(f"A forecast is of numbers, but {roles.target!r} holds {str(target.drop_nulls()[0])!r}.")
    values = target.cast(pl.Float64).to_numpy()
    if (np.abs(values) > LARGEST_OUTCOME).any():
        raise YanagiError(f"{roles.target!r} holds a value that is infinite, or nearly so. Make it missing.")
    has_value = ~np.isnan(values)
    time = frame[roles.time]
    has_time = (time.fill_nan(None) if time.dtype.is_float() else time).is_not_null().to_numpy()
    usable = has_value & has_time
    if not usable.any():
        raise YanagiError(f"No row has both {roles.target!r} and {roles.time!r}.")
    if not has_value.all():
        warn(Notice("missing_outcome", column=roles.target, count=int((~has_value).sum())))
    if (has_value & ~has_time).any():
        warn(Notice("missing_time", column=roles.time, count=int((has_value & ~has_time).sum())))

    whole = frame
    if not usable.all():
        frame = frame.filter(usable)
        values = values[usable]
    keys, series = _numbered_series(frame, roles.series)
    unrecorded = keys.clear()
    if roles.series and not usable.all():
        unrecorded = _trimmed(whole[list(roles.series)]).unique()
        unrecorded = unrecorded.join(keys, keys.columns, "anti", nulls_equal=True).sort(keys.columns)
    clock = clock_on(axis, frame[roles.time]) if axis else None
    if axis is None or clock is None:
        times = read_times(frame[roles.time])
        axis = find_axis(times, series, roles.time, roles.step)
        clock = times.clock
    history = History(
        roles=roles,
        frame=frame,
        axis=axis,
        keys=keys,
        unrecorded=unrecorded,
        series=series,
        clock=clock,
        positions=axis.positions(clock),
        values=values,
    )
    is_period = axis.is_period(clock)
    if not is_period.all():
        warn(Notice("outside_the_week", column=roles.time, count=int((~is_period).sum())))
        history = history.take(is_period)
    return _whole_periods(history) if axis.pools else history


def clock_on(axis: TimeAxis, column: pl.Series) -> NDArray[Any]:
    """Another table's times, on the clock of an axis."""
    if axis.zone and isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        column = column.dt.convert_time_zone(axis.zone)
    times = read_times(column)
    if times.is_dated != axis.is_dated:
        raise YanagiError(f"{column.name!r} holds dates in one table and plain numbers in the other. Use one kind.")
    return times.clock


def _trimmed(keys: pl.DataFrame) -> pl.DataFrame:
    """A stray space makes no new series."""
    return pl.DataFrame([key.str.strip_chars() if key.dtype == pl.String else key for key in keys])


def _numbered_series(frame: pl.DataFrame, names: tuple[str, ...]) -> tuple[pl.DataFrame, Indices]:
    """The distinct keys in order, and each row's number among them. Only the first row of each run is looked up."""
    if not names:
        return pl.DataFrame(), np.zeros(len(frame), np.int64)
    columns = frame[list(names)]
    begins_run = np.logical_or.reduce([column.ne_missing(column.shift()).to_numpy() for column in columns])
    begins_run[0] = True
    runs = _trimmed(columns.filter(begins_run))
    keys = runs.unique().sort(list(map(pl.nth, range(len(names)))))
    number = max(names, key=len) + "#"
    numbered = runs.join(keys.with_row_index(number), list(names), "left", nulls_equal=True, maintain_order="left")
    lengths = np.diff(np.r_[np.flatnonzero(begins_run), len(frame)])
    return keys, np.repeat(numbered[number].to_numpy().astype(np.int64), lengths)


def _whole_periods(history: History) -> History:
    """Without a first or a last period that the rows cover only in part, whose total would look like a slump."""
    distinct = pl.Series(history.clock).unique().sort().to_numpy()
    if history.roles.aggregate != "sum" or len(distinct) < 3:
        return history
    axis = history.axis
    positions = axis.positions(distinct)
    into = distinct - axis.clock(positions)
    left = axis.clock(positions + 1) - distinct
    begins = np.r_[True, np.diff(positions) > 0]
    ends = np.r_[begins[1:], True]
    slack = 0.1 * axis.days * DAY
    partial = [
        int(positions[at])
        for at, uncovered, edges in ((0, into, begins), (-1, left, ends))
        if uncovered[at] > np.quantile(uncovered[edges], 0.9, method="lower") + slack
    ]
    is_partial = np.isin(history.positions, partial)
    if not partial or is_partial.all():
        return history
    warn(Notice("partial_periods", count=int(is_partial.sum()), periods=Examples.of(map(axis.text, partial))))
    return history.take(~is_partial)


def absent_means_zero(history: History, until: int) -> bool:
    """Whether the table lists only the periods in which something happened. Only rows up to `until` tell.

    Then no value is 0, and yet many periods have a single unit or a single row: the counts are cut off just above 0.
    """
    early = np.flatnonzero(history.positions <= until)[: 10**6]
    values = history.values[early]
    if len(values) == 0 or (values == 0).any():
        return False
    periods = pl.DataFrame({"series": history.series[early], "position": history.positions[early]})
    n_rows = periods.group_by("series", "position").len()["len"].to_numpy()
    if history.roles.aggregate == "sum" and (n_rows > 1).mean() > 0.05:
        return bool((n_rows == 1).mean() > 0.01)
    return bool((values % 1 == 0).all() and values.min() == 1 and (values == 1).mean() > 0.05)


def lay_out(history: History, horizon: int, *, zero_gaps: bool, planned: NDArray[np.bool_]) -> Panel:
    """A series that has long been silent has stopped, unless it is `planned` for."""
    axis = history.axis
    n_series = max(len(history.keys), 1)
    first = np.full(n_series, np.iinfo(np.int64).max)
    latest = np.full(n_series, np.iinfo(np.int64).min)
    np.minimum.at(first, history.series, history.positions)
    np.maximum.at(latest, history.series, history.positions)
    end = int(latest.max())
    usual_gaps = (latest - first + 1) / np.bincount(history.series)
    patience = np.maximum(max(horizon, 2 * axis.per_week, 3), 8 * (usual_gaps - 1)).astype(np.int64)
    last = np.where(planned | zero_gaps, end, np.minimum(latest + patience, end))
    changes_clocks = axis.zone not in (None, UTC) and axis.days < 1
    reach = horizon + (-(-HOUR // axis.size) if changes_clocks else 0)
    n_periods = (last - first + 1).sum(dtype=np.float64)
    if n_periods > max(MOST_PERIODS_A_ROW * len(history.values), _FEW_CELLS):
        raise YanagiError(
            f"{history.roles.time!r} runs from {axis.text(first.min())} to {axis.text(end)} in steps of {axis.name}, "
            "and nearly all of those periods are empty. Correct any stray date, or give a longer --step."
        )
    # One more day's cells hold what is known of the day after the forecast.
    starts = np.r_[0, np.cumsum(last - first + 1 + reach + max(axis.per_day, 1))]
    values = np.full(starts[-1], np.nan)
    panel = Panel(
        axis=axis, keys=history.keys, first=first, last=last, end=end, starts=starts, values=values, reach=reach
    )

    cells = panel.cells(history.series, history.positions)
    values[cells] = history.values
    n_filled = int(np.count_nonzero(~np.isnan(values)))
    if n_filled < len(cells):
        _pool_repeats(history, cells, values)
    n_absent = int((np.where(zero_gaps, end, latest) - first + 1).sum()) - n_filled
    if n_absent and zero_gaps:
        is_history = np.arange(len(values)) <= np.repeat(panel.cells(np.arange(n_series), end), np.diff(starts))
        values[np.isnan(values) & is_history] = 0
    if n_absent and not _only_skipped_hours(panel, latest, n_absent):
        code = "absent_periods_zero" if zero_gaps else "absent_periods"
        warn(Notice(code, column=history.roles.target, count=n_absent))
    if (last < end).any():
        stopped = series_names(history.keys.filter(last < end))
        warn(Notice("stopped_series", n_series=len(stopped), names=Examples.of(stopped)))
    return panel


def _only_skipped_hours(panel: Panel, latest: Indices, n_absent: int) -> bool:
    """Whether the periods without a value are no more than the hour a year that daylight saving skips."""
    axis = panel.axis
    if not axis.days < 1 or n_absent > np.sum((latest - panel.first) // axis.per_year + 1) * (HOUR // axis.size):
        return False
    cells = np.flatnonzero(np.isnan(panel.values))
    series = np.searchsorted(panel.starts, cells, "right") - 1
    positions = panel.positions(series, cells)
    absent = positions[positions < latest[series]]
    return len(absent) == n_absent and bool(clocks_may_go_back(axis, axis.clock(absent)).all())


def _pool_repeats(history: History, cells: Indices, values: Floats) -> None:
    counts = np.bincount(cells, minlength=len(values))
    repeated = np.flatnonzero(counts[cells] > 1)
    aggregate = history.roles.aggregate
    twice = repeated[(counts[cells[repeated]] == 2) & clocks_may_go_back(history.axis, history.clock[repeated])]
    if len(twice) == len(repeated) and len(twice) < len(cells):
        warn(Notice("repeated_hour", column=history.roles.time, count=len(twice)))
        aggregate = "mean"
    if aggregate is None:
        raise _repeated_times(history, cells == cells[repeated[0]])
    totals = np.bincount(cells, history.values, len(values))
    values[cells] = totals[cells] / (counts[cells] if aggregate == "mean" else 1)


def clocks_may_go_back(axis: TimeAxis, clock: NDArray[Any]) -> NDArray[np.bool_]:
    """The small hours of a Sunday, in a month in which some country ends daylight saving."""
    if not axis.days < 1 or axis.zone == UTC:
        return np.zeros(len(clock), bool)
    times = pl.Series(clock).cast(pl.Datetime("us")).dt
    return ((times.weekday() == 7) & (times.hour() <= 3) & times.month().is_in([3, 4, 9, 10, 11])).to_numpy()


def _repeated_times(history: History, same: NDArray[np.bool_]) -> YanagiError:
    roles = history.roles
    rows = history.frame.filter(same)
    others = [name for name in rows.columns if name not in (roles.target, roles.time) and rows[name].n_unique() > 1]
    telling = [name for name in others if not rows[name].dtype.is_float()]
    example = f", such as {max(telling, key=lambda name: rows[name].n_unique())!r}" if telling else ""
    within = " in one series" if roles.series else ""
    return YanagiError(
        f"{len(rows):,} rows have the time {history.axis.text(history.positions[same][0])}{within}. If they are "
        f"different series, name each column that tells them apart with --series{example}. To add them up, pass "
        "--aggregate sum. In Python these are series= and aggregate=."
    )
