"""Finds the values that the binning sample missed, in columns with few enough values for each to have a bin."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import random_bits
from yanagi.core.types import Floats
from yanagi.parallel.threads import Threads, spans
from yanagi.trees.binning import Bins, learn_bins

_CELLS_AT_ONCE = 2**20
_FEWEST_ROWS_AT_ONCE = 2**15  # each column costs some calls of NumPy
_UNSURE_BITS = 20  # the last bits of a value such as a logarithm depend on the processor

Values = Floats


class KnownValues(NamedTuple):
    """The distinct values that the sample shows, by column."""

    by_column: dict[int, Values]
    max_bins: int

    def missed_in(self, table: Columns, n_jobs: int | None = None) -> list[Values]:
        """For each of those columns, the other values that these rows hold."""
        columns = Columns([table.column(j) for j in self.by_column])
        # Taken as levels, the known values have a bin each, and any other falls in with the missing values.
        bins = Bins(edges=list(self.by_column.values()), is_category=np.ones(columns.n_columns, np.bool_))

        def missed_in_span(span: tuple[int, int]) -> list[Values]:
            rows = columns.take(slice(*span))
            missed = []
            for j, codes in enumerate(bins.by_column(bins.apply(rows, n_jobs=1))):
                others = rows.column(j)[np.flatnonzero(codes == len(bins.edges[j]))]
                missed.append(_thinned([others], self.max_bins))
            return missed

        n_spans = 1 + columns.n_rows * columns.n_columns // _CELLS_AT_ONCE
        by_span = Threads(n_jobs).map(missed_in_span, spans(columns.n_rows, n_spans, _FEWEST_ROWS_AT_ONCE))
        return [_thinned(pieces, self.max_bins) for pieces in zip(*by_span, strict=True)]


Survey = Callable[[KnownValues], list[list[Values]]]
"""Gives `missed_in` for each piece of the whole table."""


def learn_complete_bins(
    *,
    sample: Columns,
    weights: Floats | None,
    n_levels: NDArray[Any],
    max_bins: int,
    n_rows: int,
    survey: Survey,
    n_jobs: int | None = None,
    fine_tails: bool = False,
) -> Bins:
    """As `learn_bins`, from a sample of a table of `n_rows`. Each missed value joins the sample as one more row."""
    bins = learn_bins(sample, n_levels, weights, max_bins, n_jobs=n_jobs, fine_tails=fine_tails)
    if sample.n_rows == n_rows:
        return bins
    known = _few_values(sample, np.flatnonzero(~bins.is_category).tolist(), max_bins)
    if not known:
        return bins
    edges = list(bins.edges)
    for j, *pieces in zip(known, *survey(KnownValues(known, max_bins)), strict=True):
        missed = _thinned(pieces, max_bins)
        if len(missed):
            column = Columns([np.concatenate([sample.column(j), missed])])
            all_weights = None if weights is None else np.append(weights, np.full(len(missed), weights.min()))
            edges[j] = learn_bins(
                column, np.zeros(1, np.int64), all_weights, max_bins, n_jobs=1, fine_tails=fine_tails
            ).edges[0]
    return Bins(edges=edges, is_category=bins.is_category)


def _few_values(sample: Columns, numeric: list[int], max_bins: int) -> dict[int, Values]:
    """The columns that have bins to spare. The first rows are enough to rule out most others."""
    found = {}
    for j in numeric:
        column = sample.column(j)
        if len(_distinct(column[: 2 * max_bins])) < max_bins:
            values = _distinct(column)
            if len(values) < max_bins:
                found[j] = values
    return found


def _distinct(column: NDArray[Any]) -> Values:
    values = np.unique(column).astype(np.float64)
    return values[~np.isnan(values)] + 0.0  # the sum turns -0.0 into 0.0


def _thinned(pieces: Iterable[NDArray[Any]], most: int) -> Values:
    """The lowest value, the highest, and `most` chosen by their hashes: the same ones however the rows are divided."""
    values = _distinct(np.concatenate(list(pieces)))
    if len(values) <= most:
        return values
    hashes = random_bits(0, values.view(np.int64) >> _UNSURE_BITS)
    chosen = np.argsort(hashes, kind="stable")[:most]
    return values[np.union1d(chosen, [0, len(values) - 1])]
