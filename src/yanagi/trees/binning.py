"""Turns each column into a small number of bins. A column's last bin is for its missing values."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns, read_block
from yanagi.arrays.random import random_below
from yanagi.arrays.runs import bounds_of, joined_ranges, starts_of
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel
from yanagi.jit.short_loops import count_true
from yanagi.jit.simd import vector_loader
from yanagi.parallel.threads import Threads, spans

MOST_BINS = 65_535
SAMPLE_ROWS = 100_000
_BLOCK = 256
_SORTED_CELLS = 2**15
_FAN = 16  # edges that are compared at once
_STRIDES = (_FAN**3, _FAN**2, _FAN, 1)
_load = vector_loader(_FAN)


class BinnedTable(NamedTuple):
    """Column `j` is row `Bins.places[j]` of `narrow` if `Bins.is_narrow[j]`, and of `wide` otherwise."""

    narrow: NDArray[np.uint8]
    wide: NDArray[np.uint16]


class _SearchTrees(NamedTuple):
    """A B-tree of each column's edges. The top tier has every 4,096th edge, the next every 256th, and so on."""

    negated_edges: Floats
    """A vector has `>` but no `<`."""
    bounds: NDArray[np.int64]
    """Column `j` has its tier `t` from entry `j * len(_STRIDES) + t` up to the next. Needless tiers are empty."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Bins:
    """A number is in bin `b` when `edges[j][b - 1] < x <= edges[j][b]`, and a level when it is `edges[j][b]`."""

    edges: list[Floats]
    is_category: NDArray[np.bool_]

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """Each column's bins, the one for missing values included."""
        return np.array([len(edges) + 1 for edges in self.edges], np.int64)

    @cached_property
    def all_edges(self) -> Floats:
        """One column's after another's."""
        return np.concatenate([np.empty(0), *self.edges])

    @cached_property
    def is_narrow(self) -> NDArray[np.bool_]:
        return self.counts <= 256

    @cached_property
    def places(self) -> NDArray[np.int64]:
        return np.where(self.is_narrow, np.cumsum(self.is_narrow), np.cumsum(~self.is_narrow)) - 1

    @cached_property
    def _search_trees(self) -> _SearchTrees:
        n_edges = np.repeat(self.counts - 1, len(_STRIDES))
        strides = np.tile(_STRIDES, len(self.edges))
        sizes = np.where(n_edges > strides, -(-n_edges // (strides * _FAN)) * _FAN, 0)
        ranks = joined_ranges(1, sizes) * strides.repeat(sizes)
        first_edges = starts_of(self.counts - 1).repeat(len(_STRIDES)).repeat(sizes)
        edges = self.all_edges.take(first_edges + ranks - 1, mode="clip")
        edges[ranks >= n_edges.repeat(sizes)] = np.inf  # no value goes past a column's last edge
        return _SearchTrees(-edges, bounds_of(sizes))

    def by_column(self, table: BinnedTable) -> list[NDArray[Any]]:
        """Each column's bins, from a table that `apply` gave."""
        pairs = zip(self.is_narrow.tolist(), self.places.tolist(), strict=True)
        return [(table.narrow if is_narrow else table.wide)[place] for is_narrow, place in pairs]

    def apply(self, columns: Columns, n_jobs: int | None = None) -> BinnedTable:
        """Each cell's bin. A level that has no bin counts as a missing value."""
        n_narrow = int(self.is_narrow.sum())
        threads = Threads(n_jobs)
        table = BinnedTable(
            np.empty((n_narrow, columns.n_rows), np.uint8),
            np.empty((columns.n_columns - n_narrow, columns.n_rows), np.uint16),
        )
        starts = bounds_of(self.counts - 1)
        edges = self.all_edges
        trees = self._search_trees

        def bin_span(span: tuple[int, int]) -> None:
            _bin_rows(
                layout=columns.layout,
                start=span[0],
                stop=span[1],
                edges=edges,
                starts=starts,
                trees=trees,
                is_category=self.is_category,
                places=self.places,
                narrow=table.narrow,
                wide=table.wide,
                values=np.empty(_BLOCK),
                found=np.empty(_BLOCK, np.uint32),
            )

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
    weights: Floats | None,
    max_bins: int,
    *,
    n_jobs: int | None = None,
    fine_tails: bool = False,
) -> Bins:
    """Up to `max_bins` bins of about equal weight for a number, and a bin for each level of a category.

    `fine_tails` makes bins lighter toward a column's ends, where a deep tree would set rare values apart.
    """
    is_category = np.asarray(n_levels) > 0
    numeric = np.flatnonzero(~is_category).tolist()
    categories = np.flatnonzero(is_category).tolist()
    edges = {j: _commonest_levels(sample.column(j), n_levels[j], weights) for j in categories}
    blocks = [numeric[start:stop] for start, stop in spans(len(numeric), len(numeric) * sample.n_rows // _SORTED_CELLS)]
    found = Threads(n_jobs).map(
        lambda block: _even_edges([*map(sample.column, block)], weights, max_bins, fine_tails), blocks
    )
    edges.update(zip(numeric, itertools.chain(*found), strict=True))
    return Bins(edges=[edges[j] for j in range(sample.n_columns)], is_category=is_category)


def midpoints(low: Floats, high: Floats) -> Floats:
    """Thresholds with `low <= threshold < high`, also for neighbouring, huge and infinite values."""
    with np.errstate(invalid="ignore"):
        middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def _commonest_levels(column: NDArray[Any], n_levels: int, weights: Floats | None) -> Floats:
    if n_levels <= MOST_BINS:
        return np.arange(n_levels, dtype=np.float64)
    value_weights = np.bincount(np.nan_to_num(column, nan=n_levels).astype(np.intp), weights, n_levels)[:n_levels]
    commonest = np.argsort(-value_weights, kind="stable")[: min(MOST_BINS, np.count_nonzero(value_weights))]
    return np.sort(commonest).astype(np.float64)


def _even_edges(
    columns: list[NDArray[Any]], weights: Floats | None, max_bins: int, fine_tails: bool
) -> list[NDArray[Any]]:
    """Each column's edges. Short columns are sorted several to a call, or threads would only queue for the GIL."""
    if not columns:
        return []
    values = np.array(columns)
    if weights is None:
        values.sort()
        value_weights = np.ones(values.shape)
    else:
        order = np.argsort(np.fmin(values, np.inf))  # a NaN would put it on a path several times as slow
        values = np.take_along_axis(values, order, axis=1)
        value_weights = weights.astype(np.float64, copy=False)[order]
    return edges_of_sorted(values, value_weights, max_bins, fine_tails)


def edges_of_sorted(values: NDArray[Any], value_weights: Floats, max_bins: int, fine_tails: bool) -> list[NDArray[Any]]:
    """Each row holds one column's values in order, and any number of NaNs. Both arrays may be overwritten."""
    lows, highs = np.full((2, len(values), min(max_bins, values.shape[1] + 1)), np.inf)
    n_cuts = np.empty(len(values), np.int64)
    _even_cuts(
        values=values.astype(np.float64, copy=False),
        value_weights=value_weights,
        n_bins=max_bins,
        fine_tails=fine_tails,
        lows=lows,
        highs=highs,
        n_cuts=n_cuts,
    )
    return [edges[: count + 1] for edges, count in zip(midpoints(lows, highs), n_cuts, strict=True)]


@kernel
def _even_cuts(
    values: Floats,
    value_weights: Floats,
    n_bins: int,
    fine_tails: bool,
    lows: Floats,
    highs: Floats,
    n_cuts: NDArray[np.int64],
) -> None:
    """The values on either side of each cut, for sorted columns, which it overwrites with the distinct values.

    A common value uses up one bin, not its share of them.
    """
    for j in range(U(len(values))):
        count = U(0)
        last = np.nan
        weight = 0.0
        heaviest = 0.0
        total = 0.0
        for k in range(U(values.shape[1])):
            value = values[j, k]
            if value == value:
                count = count + U(value != last)
                total = total + value_weights[j, k]
                weight = value_weights[j, k] + (weight if value == last else 0.0)
                values[j, count - U(1)] = value
                value_weights[j, count - U(1)] = weight
                last = value
                heaviest = weight if weight > heaviest else heaviest
        if fine_tails:
            below = 0.0
            whole = total
            total = 0.0
            heaviest = 0.0
            for k in range(count):
                half = value_weights[j, k] / 2
                value_weights[j, k] = weight = half / np.sqrt((below + half) * max(whole - below - half, half))
                below = below + 2 * half
                total = total + weight
                heaviest = weight if weight > heaviest else heaviest
        share = total / n_bins
        for turn in range(9 if heaviest > share else 0):
            rest = 0.0
            n_common = 0
            for k in range(count):
                rest += 0.0 if value_weights[j, k] > share else value_weights[j, k]
                n_common += value_weights[j, k] > share
            total = rest + n_common * share
            smaller = rest / (n_bins - n_common if n_bins > n_common else 1)
            if smaller >= share or turn == 8:
                break
            share = smaller
        running = 0.0
        passed = 1
        made = U(0)
        for k in range(count):
            weight = share if value_weights[j, k] > share else value_weights[j, k]
            cuts = count <= U(n_bins)
            while passed < n_bins and (running + weight / 2) * n_bins >= total * passed:
                passed = passed + 1
                cuts = True
            if cuts and k > U(0):
                lows[j, made] = values[j, k - U(1)]
                highs[j, made] = values[j, k]
                made += U(1)
            running += weight
        n_cuts[j] = made


@kernel
def _bin_rows(
    layout: NDArray[np.int64],
    start: int,
    stop: int,
    edges: Floats,
    starts: NDArray[np.int64],
    trees: _SearchTrees,
    is_category: NDArray[np.bool_],
    places: NDArray[np.int64],
    narrow: NDArray[np.uint8],
    wide: NDArray[np.uint16],
    values: Floats,
    found: NDArray[np.uint32],
) -> None:
    for first in range(start, stop, _BLOCK):
        count = U(min(_BLOCK, stop - first))
        for j in range(len(places)):
            read_block(layout, j, first, count, values)
            own = edges[starts[j] : starts[j + 1]]
            missing_code = U(starts[j + 1] - starts[j])
            for k in range(count):
                found[k] = 0
            for tier in range(j * len(_STRIDES), (j + 1) * len(_STRIDES)):
                negated = trees.negated_edges[trees.bounds[tier] : trees.bounds[tier + 1]]
                for k in range(count if len(negated) else U(0)):
                    passed = U(found[k]) * U(_FAN)
                    found[k] = passed + count_true(_load(negated, passed) > -values[k])
            if is_category[j]:
                for k in range(count):
                    found[k] = found[k] if missing_code and own[found[k]] == values[k] else missing_code
            place = U(places[j])
            if missing_code < 256:
                for k in range(count):
                    narrow[place, U(first) + k] = found[k] if values[k] == values[k] else missing_code
            else:
                for k in range(count):
                    wide[place, U(first) + k] = found[k] if values[k] == values[k] else missing_code
