"""Prepares a table for the grower: each value becomes its rank or its bin."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.columns import Columns
from yanagi.native.threads import Threads
from yanagi.trees.binning import learn_bins, midpoints, sample_rows
from yanagi.trees.cart.records import COLUMN, Codes

_OVERHANG = 3  # kernels read four bytes at a code of any width
_SPARSE = 64  # when a node holds fewer than one row in this many, each cell of a column costs a cache line
_LONGEST_ROW = 512  # bytes


class CodedTable:
    """Every distinct value has a code of its own, unless `max_bins` is given. `n_levels` is 0 for a number."""

    def __init__(
        self,
        columns: Columns,
        n_levels: NDArray[Any],
        max_bins: int | None = None,
        weights: NDArray[np.float64] | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_rows, self.n_columns = columns.n_rows, columns.n_columns
        if max_bins is None:
            threads = Threads(n_jobs if self.n_rows > 2_000 else 1)
            coded = threads.map(lambda column: _ranked(columns.column(column)), range(self.n_columns))
        else:
            coded = _binned(columns, n_levels, max_bins, weights, seed, n_jobs)
        gaps = np.array([len(marks) for marks, _ in coded], np.int64)
        self.matrix = _padded((self.n_columns, self.n_rows), np.min_scalar_type(gaps.max(initial=0)))
        for row, (_, codes) in zip(self.matrix, coded, strict=True):
            row[:] = codes
        described = np.zeros(self.n_columns, COLUMN)
        described["address"] = self.matrix.ctypes.data + np.arange(self.n_columns) * self.n_rows * self.matrix.itemsize
        described["gap"], described["marks"] = gaps, np.cumsum(gaps) - gaps
        described["is_category"] = np.asarray(n_levels) > 0
        described["is_plain"] = ~described["is_category"] & (self.matrix.max(axis=1) < gaps)
        marks = np.concatenate([np.empty(0), *(marks for marks, _ in coded)])
        width, self._by_row = self.matrix.itemsize, self.matrix
        sparse_rows = self.n_rows // _SPARSE if self.n_columns * width <= _LONGEST_ROW else 0
        if sparse_rows:
            self._by_row = _padded((self.n_rows, self.n_columns), self.matrix.dtype)
            self._by_row[:] = self.matrix.T
        self.codes = Codes(described, marks, width, max_bins is None, self._by_row.ctypes.data, sparse_rows)
        self._replacement = self.matrix[:0]
        self.most_levels = int(gaps[described["is_category"]].max(initial=-1)) + 1

    def with_column(self, column: int, codes: NDArray[Any]) -> "CodedTable":
        """The same table with other codes in one column."""
        changed = copy.copy(self)
        changed._replacement = _padded((self.n_rows,), self.matrix.dtype)
        changed._replacement[:] = codes
        changed.codes = self.codes._replace(columns=self.codes.columns.copy())
        changed.codes.columns["address"][column] = changed._replacement.ctypes.data
        return changed

    def centre_thresholds(self, nodes: NDArray[Any]) -> None:
        """In an exact table, move each threshold from the highest value on its left to halfway to the next."""
        if self.codes.exact:
            inner = np.flatnonzero(nodes["left"])
            columns = self.codes.columns[nodes["feature"][inner]]
            between = ~columns["is_category"] & (nodes["high"][inner] < columns["gap"])
            inner, starts = inner[between], columns["marks"][between]
            low, high = (self.codes.marks[starts + nodes[side][inner]] for side in ("low", "high"))
            nodes["threshold"][inner] = midpoints(low, high)


def _padded(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    count = int(np.prod(shape))
    return np.empty(count + _OVERHANG, dtype)[:count].reshape(shape)


def _ranked(column: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distinct values, and each row's rank among them. Gaps rank last."""
    present = ~np.isnan(column := np.ascontiguousarray(column))
    values, ranks = np.unique(column[present], return_inverse=True)
    codes = np.full(len(column), len(values), np.min_scalar_type(len(values)))
    codes[present] = ranks
    return values, codes


def _binned(
    columns: Columns,
    n_levels: NDArray[Any],
    max_bins: int,
    weights: NDArray[np.float64] | None,
    seed: int,
    n_jobs: int | None,
) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    sample = sample_rows(columns.n_rows, seed)
    bins = learn_bins(columns.take(sample), n_levels, None if weights is None else weights[sample], max_bins, n_jobs)
    table = bins.apply(columns, n_jobs)
    return [
        (edges, (table.narrow if narrow else table.wide)[place])
        for edges, narrow, place in zip(bins.edges, bins.is_narrow, bins.places, strict=True)
    ]
