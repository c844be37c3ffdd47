"""Whether a table that was given to `analyze` is really a set of series, and how well the seasonal copy does on it."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import Floats, Indices
from yanagi.forecasting.features import seasonal_copy
from yanagi.forecasting.panel import Queries
from yanagi.forecasting.reading import Roles, lay_out, read_history
from yanagi.forecasting.seasons import choose_seasons

_FEWEST_PERIODS = 12  # in the average series
_MOST_KEYS_TRIED = 8
_LEAST_FULL = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesFound:
    keys: tuple[str, ...]
    step: str
    copies: Floats
    """For each test row, from the last season before the test rows. It is NaN where a series had not begun."""


def as_series(frame: pl.DataFrame, target: str, time: str, tested: Indices) -> SeriesFound | None:
    """`tested` are the latest rows. Every row has a target and a time."""
    keys = _keys(frame, target, time)
    if keys is None:
        return None
    try:
        with collected():
            history = read_history(frame, Roles(target=target, time=time, series=keys, aggregate="mean"))
            n_series = max(len(history.keys), 1)
            panel = lay_out(history, 1, zero_gaps=False, planned=np.ones(n_series, bool))
    except YanagiError:
        return None
    latest = np.zeros(n_series, np.int64) + panel.first
    np.maximum.at(latest, history.series, history.positions)
    is_regular = len(frame) >= _LEAST_FULL * (latest - panel.first + 1).sum()
    if not (history.axis.is_dated and is_regular and len(history.values) == len(frame)):
        return None

    origin = int(history.positions[tested].min()) - 1
    series = history.series[tested]
    begun = panel.first[series] <= origin
    if not begun.any():
        return None
    queries = Queries(series=series, origins=panel.cells(series, origin), leads=history.positions[tested] - origin)
    queries = queries.take(begun)
    seen = np.maximum.accumulate(np.where(np.isnan(panel.values), 0, np.arange(len(panel.values))))
    season = choose_seasons(history.axis, panel.histories(origin)).main
    copies = np.full(len(tested), np.nan)
    copies[begun] = seasonal_copy(panel, queries, season, panel.values[seen[queries.origins]])
    return SeriesFound(keys=keys, step=history.axis.name, copies=copies)


def _keys(frame: pl.DataFrame, target: str, time: str) -> tuple[str, ...] | None:
    """The fewest columns, up to two, within which nearly every time occurs once."""
    if frame[time].n_unique() < _FEWEST_PERIODS:
        return None
    most = len(frame) // _FEWEST_PERIODS
    sizes = {
        column.name: column.n_unique()
        for column in frame
        if column.name not in (target, time) and not (column.dtype.is_float() or column.dtype.is_nested())
    }
    names = sorted((name for name in sizes if 1 < sizes[name] <= most), key=lambda name: -sizes[name])
    for n_keys in range(3):
        for keys in combinations(names[:_MOST_KEYS_TRIED], n_keys):
            if frame[[time, *keys]].n_unique() >= 0.99 * len(frame) and (not keys or frame[keys].n_unique() <= most):
                return keys
    return None
