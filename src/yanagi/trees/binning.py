"""Turns each column into a small number of bins. A column's last bin is for its gaps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.native.columns import Columns, read_block
from yanagi.native.jit import U, kernel
from yanagi.native.random import random_below
from yanagi.native.threads import Threads, spans

MOST_BINS = 65_535
SAMPLE_ROWS = 100_000
_BLOCK = 256


class BinnedTable(NamedTuple):
    """Column `j` is row `Bins.places[j]` of `narrow` if `Bins.is_narrow[j]`, and of `wide` otherwise."""

    narrow: NDArray[np.uint8]
    wide: NDArray[np.uint16]


@dataclass(frozen=True, eq=False)
class Bins:
    """A number is in bin `b` when `edges[j][b - 1] < x <= edges[j][b]`, and a level when it is `edges[j][b]`."""

    edges: list[NDArray[np.float64]]
    is_category: NDArray[np.bool_]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Each column's bins, the one for gaps included."""
        return np.array([len(edges) + 1 for edges in self.edges], np.int64)

    @cached_property
    def is_narrow(self) -> NDArray[np.bool_]:
        return self.counts <= 256

    @cached_property
    def places(self) -> NDArray[np.int64]:
        return np.where(self.is_narrow, np.cumsum(self.is_narrow), np.cumsum(~self.is_narrow)) - 1

    def apply(self, columns: Columns, n_jobs: int | None = None) -> BinnedTable:
        """Each cell's bin. A level that has no bin counts as a gap."""
        n_narrow, threads = int(self.is_narrow.sum()), Threads(n_jobs)
        table = BinnedTable(
            np.empty((n_narrow, columns.n_rows), np.uint8),
            np.empty((columns.n_columns - n_narrow, columns.n_rows), np.uint16),
        )
        starts = np.concatenate([[0], np.cumsum(self.counts - 1)])
        bins = np.concatenate([np.empty(0), *self.edges]), starts, self.is_category, self.places

        def bin_span(span: tuple[int, int]) -> None:
            _bin_rows(columns.layout, *span, *bins, *table, np.empty(_BLOCK), np.empty(_BLOCK, np.uint32))

        pieces = max(threads.count, columns.n_rows * columns.n_columns // 20_000_000)  # short enough for Ctrl-C
        threads.map(bin_span, spans(columns.n_rows, pieces, smallest=4 * _BLOCK))
        return table


def sample_rows(n_rows: int, seed: int) -> slice | NDArray[np.int64]:
    """The rows that bins are learned from: all of them, or one at random from each of equal stretches."""
    if n_rows <= SAMPLE_ROWS:
        return slice(None)
    stretches = np.arange(SAMPLE_ROWS + 1) * n_rows // SAMPLE_ROWS
    return stretches[:-1] + random_below(seed, np.arange(SAMPLE_ROWS), np.diff(stretches))


def learn_bins(
    sample: Columns,
    n_levels: NDArray[Any],
    weights: NDArray[np.float64] | None,
    max_bins: int,
    n_jobs: int | None = None,
) -> Bins:
    """Up to `max_bins` bins of about equal weight for a number, and a bin for each level of a category."""

    def edges_of(column: int) -> NDArray[np.float64]:
        if 0 < n_levels[column] <= MOST_BINS:
            return np.arange(n_levels[column], dtype=np.float64)
        values, masses = _distinct(sample.column(column), weights)
        if n_levels[column]:
            return np.sort(values[np.argsort(-masses, kind="stable")[:MOST_BINS]]).astype(np.float64)
        lows = np.arange(len(values) - 1) if len(values) <= max_bins else _even_cuts(masses, max_bins)
        return np.append(midpoints(values[lows].astype(np.float64), values[lows + 1].astype(np.float64)), np.inf)

    threads = Threads(n_jobs if sample.n_rows > 10_000 else 1)  # short columns would only queue for the GIL
    return Bins(threads.map(edges_of, range(sample.n_columns)), np.asarray(n_levels) > 0)


def midpoints(low: NDArray[np.float64], high: NDArray[np.float64]) -> NDArray[np.float64]:
    """Thresholds with `low <= threshold < high`, also for neighbouring, huge and infinite values."""
    with np.errstate(invalid="ignore"):
        middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def _distinct(column: NDArray[Any], weights: NDArray[np.float64] | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """The values that are not gaps, in order, and the weight of each."""
    present = ~np.isnan(column := np.ascontiguousarray(column))
    if weights is None:
        return np.unique(column[present], return_counts=True)
    values, inverse = np.unique(column[present], return_inverse=True)
    return values, np.bincount(inverse, weights[present])


def _even_cuts(masses: NDArray[Any], n_bins: int) -> NDArray[np.intp]:
    """The last value of each bin but the top one. A common value uses up one bin, not its share of them."""
    share = masses.sum() / n_bins
    for _ in range(8):
        common = masses > share
        if not common.any() or (smaller := masses[~common].sum() / max(n_bins - common.sum(), 1)) >= share:
            break
        share = smaller
    running = np.cumsum(np.minimum(masses, share))
    centres = running - np.diff(running, prepend=0) / 2
    cuts = np.unique(np.searchsorted(centres, running[-1] * np.arange(1, n_bins) / n_bins)) - 1
    return cuts[(cuts >= 0) & (cuts < len(masses) - 1)]


@kernel
def _bin_rows(
    layout: NDArray[np.int64],
    start: int,
    stop: int,
    edges: NDArray[np.float64],
    starts: NDArray[np.int64],
    is_category: NDArray[np.bool_],
    places: NDArray[np.int64],
    narrow: NDArray[np.uint8],
    wide: NDArray[np.uint16],
    values: NDArray[np.float64],
    found: NDArray[np.uint32],
) -> None:
    for first in range(start, stop, _BLOCK):
        count = U(min(_BLOCK, stop - first))
        for j in range(len(places)):
            read_block(layout, j, first, count, values)
            own, gap = edges[starts[j] : starts[j + 1]], U(starts[j + 1] - starts[j])
            for k in range(count):
                found[k] = 0
            left = gap
            while left > 1:  # a whole block's binary searches in step, so that their loads overlap
                half = left >> U(1)
                for k in range(count):
                    found[k] += half * U(own[U(found[k]) + half - U(1)] < values[k])
                left -= half
            if is_category[j]:
                for k in range(count):
                    found[k] = found[k] if gap and own[found[k]] == values[k] else gap
            place = U(places[j])
            if gap < 256:
                for k in range(count):
                    narrow[place, U(first) + k] = found[k] if values[k] == values[k] else gap
            else:
                for k in range(count):
                    wide[place, U(first) + k] = found[k] if values[k] == values[k] else gap
