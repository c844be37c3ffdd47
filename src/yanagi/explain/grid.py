"""The values of a column at which a model is looked at."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.frames.table import vector_values


def spread_points(values: NDArray[Any], count: int, tail: float = 0.0) -> Floats:
    """Up to `count` distinct finite values that occur: quantiles, short of the `tail` at each end."""
    ordered = np.sort(values[np.isfinite(values)]).astype(np.float64)
    distinct = np.append(ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]])
    if len(distinct) <= count:
        return distinct

    def quantiles(of: Floats, n: int) -> Floats:
        return of[np.round(np.linspace(tail, 1 - tail, n) * (len(of) - 1)).astype(np.intp)]

    points = np.unique(quantiles(ordered, count))
    # Where one value fills many quantiles, the spare points go to the other values.
    return np.union1d(points, quantiles(np.delete(distinct, distinct.searchsorted(points)), count - len(points)))


def grid_points(column: Column, values: NDArray[Any], count: int) -> Floats:
    """Levels or spread values, then NaN if any is missing. Rows that do not vary get the training range."""
    present = values[~np.isnan(values)]
    if column.has_levels:
        counts = np.bincount(present.astype(np.intp), minlength=len(column.levels))
        used = np.flatnonzero(counts) if np.count_nonzero(counts) > 1 else np.arange(len(counts))
        if len(used) > count:
            warn(Notice("commonest_levels", column=column.name, n_shown=count, n_levels=len(used)))
        points = np.sort(used[np.argsort(-counts[used], kind="stable")[:count]]).astype(np.float64)
    else:
        points = spread_points(present, count, tail=0.005)
        if len(points) < 2 and column.low is not None and column.high is not None:
            even = np.linspace(column.low, column.high, count)
            points = np.unique(even.round() if column.whole or column.kind in ("boolean", "date") else even)
    return np.append(points, np.nan) if len(present) < len(values) or not len(points) else points


def given_points(column: Column, given: Any) -> Floats:
    """A user's own grid, encoded, in order and without repeats."""
    points = np.unique(column.encode(vector_values(given, "grid")).astype(np.float64))
    if not len(points):
        raise YanagiError(f"The grid for {column.name!r} is empty. Give it some values, or leave it out.")
    return points
