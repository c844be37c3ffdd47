"""Prepares a table for the grower: each value becomes its rank or its bin."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.runs import starts_of
from yanagi.parallel.threads import Threads
from yanagi.trees.binning import BinnedTable, Bins, midpoints
from yanagi.trees.cart.records import COLUMN, Codes
from yanagi.trees.cart.splits.split_simd import most_simd_rows
from yanagi.trees.levels import FEW_LEVELS

Coded = tuple[NDArray[Any], NDArray[Any]]
"""A column's marks, and each row's code."""

_OVERHANG = 3  # kernels read four bytes at a code of any width
_SPARSE = 64  # when a node holds fewer than one row in this many, each cell of a column costs a cache line
_LONGEST_ROW = 512  # bytes


class CodedTable:
    """Each cell as a small whole number, laid out for the grower."""

    codes: Any
    """`Codes`, or a subclass's `SparseCodes`."""

    @classmethod
    def of_columns(cls, columns: Columns, n_levels: NDArray[Any], n_jobs: int | None = None) -> "CodedTable":
        """Every distinct value has a code of its own. `n_levels` is 0 for a number."""
        threads = Threads(n_jobs if columns.n_rows > 2_000 else 1)
        coded = threads.map(lambda column: _ranked(columns.column(column)), range(columns.n_columns))
        return cls(coded, columns.n_rows, np.asarray(n_levels) > 0, exact=True)

    @classmethod
    def of_binned(cls, bins: Bins, table: BinnedTable) -> "CodedTable":
        """Every bin has a code of its own."""
        coded = list(zip(bins.edges, bins.by_column(table), strict=True))
        return cls(coded, table.narrow.shape[1], bins.is_category, exact=False)

    def __init__(self, coded: list[Coded], n_rows: int, is_category: NDArray[np.bool_], *, exact: bool) -> None:
        self.n_rows = n_rows
        self.n_columns = len(coded)
        missing_codes = np.array([len(marks) for marks, _ in coded], np.int64)
        has_missing = np.array([codes.max() for _, codes in coded]) == missing_codes
        has_many_levels = is_category & (missing_codes > FEW_LEVELS)
        # Where bins ran out, the rarest levels count as missing, and a threshold would not send them the same way.
        has_every_level = np.array([exact or not len(marks) or marks[-1] < len(marks) for marks, _ in coded], np.bool_)
        has_thresholds = ~is_category | (has_many_levels & has_every_level)
        twinned = np.flatnonzero(has_missing & has_thresholds)
        self.matrix = _padded((self.n_columns + len(twinned), n_rows), np.min_scalar_type(missing_codes.max(initial=0)))
        for row, (_, codes) in zip(self.matrix, coded, strict=False):
            row[:] = codes
        for twin, column in zip(self.matrix[self.n_columns :], twinned, strict=True):
            twin[:] = np.where(self.matrix[column] < missing_codes[column], self.matrix[column] + 1, 0)
        described = np.zeros(len(self.matrix), COLUMN)
        described["address"] = self.matrix.ctypes.data + np.arange(len(self.matrix)) * self.matrix.strides[0]
        own = described[: self.n_columns]
        own["missing_code"] = missing_codes
        own["marks"] = starts_of(missing_codes)
        own["is_category"] = is_category
        own["has_many_levels"] = has_many_levels
        own["has_thresholds"] = has_thresholds
        own["most_simd_rows"] = most_simd_rows(missing_codes + has_missing, has_thresholds)
        own["twin"][twinned] = np.arange(self.n_columns, len(described))
        marks = np.concatenate([np.empty(0), *(marks for marks, _ in coded)])
        width = self.matrix.itemsize
        self._by_row = self.matrix
        sparse_rows = n_rows // _SPARSE if len(described) * width <= _LONGEST_ROW else 0
        if sparse_rows:
            self._by_row = _padded(self.matrix.T.shape, self.matrix.dtype)
            self._by_row[:] = self.matrix.T
        self.codes = Codes(
            columns=described,
            marks=marks,
            width=width,
            exact=exact,
            by_row=self._by_row.ctypes.data,
            sparse_rows=sparse_rows,
        )
        self.replacement = self.matrix[:0]  # `codes` holds only its address
        self.most_levels = int(missing_codes[is_category].max(initial=-1)) + 1

    def for_one_thread(self, width: int) -> Self:
        """The table with any room that a grower needs in it, where a node holds `width` values."""
        return self

    def with_column(self, column: int, codes: NDArray[Any]) -> "CodedTable":
        """The same table with other codes in one column."""
        changed = copy.copy(self)
        changed.replacement = _padded((self.n_rows,), self.matrix.dtype)
        changed.replacement[:] = codes
        changed.codes = self.codes._replace(columns=self.codes.columns.copy())
        changed.codes.columns["address"][column] = changed.replacement.ctypes.data
        return changed

    def centre_thresholds(self, nodes: NDArray[Any]) -> None:
        """In an exact table, move each threshold from the highest value on its left to halfway to the next."""
        if self.codes.exact:
            inner = np.flatnonzero(nodes["left"])
            columns = self.codes.columns[nodes["feature"][inner]]
            between = ~nodes["by_set"][inner] & (nodes["high"][inner] < columns["missing_code"])
            inner = inner[between]
            starts = columns["marks"][between]
            low, high = (self.codes.marks[starts + nodes[side][inner]] for side in ("low", "high"))
            nodes["threshold"][inner] = midpoints(low, high)


def _padded(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    count = int(np.prod(shape))
    return np.empty(count + _OVERHANG, dtype)[:count].reshape(shape)


def _ranked(column: NDArray[Any]) -> Coded:
    """The distinct values, and each row's rank among them. Missing values rank last."""
    column = np.ascontiguousarray(column)
    present = ~np.isnan(column)
    values, ranks = np.unique(column[present], return_inverse=True)
    codes = np.full(len(column), len(values), np.min_scalar_type(len(values)))
    codes[present] = ranks
    return values, codes
