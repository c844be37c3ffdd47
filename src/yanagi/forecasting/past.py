"""Reading a series only as far as an origin."""

from typing import Any

import numpy as np

from yanagi.core.types import Floats, Indices
from yanagi.forecasting.panel import Queries
from yanagi.forecasting.smoothing import Smoothed


class Past:
    """Reads cells from a series' `first` up to an `origin`. Any other is missing."""

    def __init__(self, smoothed: Smoothed, first: Indices, origin: Indices) -> None:
        self.smoothed = smoothed
        self.first = first
        self.origin = origin

    def of(self, array: Any, cells: Indices) -> Any:
        return np.where((cells >= self.first) & (cells <= self.origin), array.take(cells, mode="clip"), np.nan)

    def value(self, cells: Indices) -> Floats:
        return np.asarray(self.of(self.smoothed.filled, cells))

    def mean(self, ends: Indices, width: int) -> Floats:
        """Of `width` cells up to each end, or of as many as there are."""
        totals = self.smoothed.totals
        before = np.where(ends - width >= self.first, totals.take(ends - width, mode="clip"), 0)
        return np.asarray((self.of(totals, ends) - before) / np.clip(ends - self.first + 1, 1, width))


def mean_of(columns: list[Any]) -> Floats:
    """Of those that are not missing, in each row."""
    counts = sum(~np.isnan(column) for column in columns)
    total = sum(np.where(np.isnan(column), 0, column) for column in columns)
    return np.asarray(total / np.where(counts > 0, counts, np.nan))


def median_of(columns: list[Any]) -> Floats:
    ranked = np.sort(np.column_stack(columns), axis=1)  # missing values come last
    counts = (~np.isnan(ranked)).sum(axis=1)
    rows = np.arange(len(ranked))
    return np.asarray((ranked[rows, (counts - 1) // 2] + ranked[rows, counts // 2]) / 2)


def cycles_back(queries: Queries, length: int) -> Indices:
    """The latest cell up to the origin that is at the same point of a cycle."""
    return queries.cells + queries.leads // -length * length
