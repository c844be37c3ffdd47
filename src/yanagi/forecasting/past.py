"""Reading a series only as far as an origin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats, Indices
from yanagi.forecasting.panel import Queries
from yanagi.forecasting.smoothing import Smoothed
from yanagi.jit.decorators import kernel


class Past:
    """Reads cells from a series' `first` up to an `origin`. Any other is missing."""

    def __init__(self, smoothed: Smoothed, first: Indices, origin: Indices) -> None:
        self.smoothed = smoothed
        self.first = first
        self.origin = origin

    def of(self, array: Any, cells: Indices) -> Any:
        found = np.empty(len(cells), array.dtype)
        _read_cells(array, self.first, self.origin, cells, found)
        return found

    def value(self, cells: Indices) -> Floats:
        return np.asarray(self.of(self.smoothed.filled, cells))

    def mean(self, ends: Indices, width: int) -> Floats:
        """Of `width` cells up to each end, or of as many as there are."""
        means = np.empty(len(ends))
        _read_means(self.smoothed.totals, self.first, self.origin, ends, width, means)
        return means


@kernel
def _read_cells(array: NDArray[Any], first: Indices, origin: Indices, cells: Indices, found: NDArray[Any]) -> None:
    for row in range(len(cells)):
        found[row] = array[cells[row]] if first[row] <= cells[row] <= origin[row] else np.nan


@kernel
def _read_means(totals: Floats, first: Indices, origin: Indices, ends: Indices, width: int, means: Floats) -> None:
    for row in range(len(ends)):
        end = ends[row]
        if not first[row] <= end <= origin[row]:
            means[row] = np.nan
        elif end - width < first[row]:
            means[row] = totals[end] / (end - first[row] + 1)
        else:
            means[row] = (totals[end] - totals[end - width]) / width


def mean_of(columns: list[Any]) -> Floats:
    """Of those that are not missing, in each row."""
    counts = sum(~np.isnan(column) for column in columns)
    total = sum(np.where(np.isnan(column), 0, column) for column in columns)
    return np.asarray(total / np.where(counts > 0, counts, np.nan))


def median_of(columns: list[Floats]) -> Floats:
    """Of those that are not missing, in each row."""
    ranked = np.array(columns)
    medians = np.empty(ranked.shape[1])
    _fill_medians(ranked, medians)
    return medians


@kernel
def _fill_medians(columns: Floats, medians: Floats) -> None:
    """Sorts a few `columns` within each row, by exchanges of whole neighbours, which the compiler vectorises."""
    for unsorted in range(len(columns), 1, -1):
        for k in range(1, unsorted):
            lower = columns[k - 1]
            upper = columns[k]
            for row in range(len(medians)):
                low = lower[row]
                high = upper[row]
                is_swapped = (high < low) | (low != low)  # missing values come last
                lower[row] = high if is_swapped else low
                upper[row] = low if is_swapped else high
    for row in range(len(medians)):
        count = len(columns)
        while count > 1 and np.isnan(columns[count - 1, row]):
            count -= 1
        medians[row] = (columns[(count - 1) // 2, row] + columns[count // 2, row]) / 2


def cycles_back(queries: Queries, length: int) -> Indices:
    """The latest cell up to the origin that is at the same point of a cycle."""
    return queries.cells + queries.leads // -length * length
