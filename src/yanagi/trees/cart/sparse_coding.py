"""Prepares a sparse matrix for the grower."""

import copy
from typing import Self

import numpy as np

from yanagi.arrays.runs import starts_of
from yanagi.arrays.sparse import SparseColumns
from yanagi.core.types import Floats
from yanagi.jit.simd import aligned_zeros
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.records import CELL, COLUMN
from yanagi.trees.cart.splits.sparse_columns import NodeRoom, SparseCodes, most_linked
from yanagi.trees.sparse_binning import learn_sparse_bins


class SparseCodedTable(CodedTable):
    """It serves the criteria that can pool rows, since all of a column's zeros are taken as one."""

    def __init__(
        self,
        table: SparseColumns,
        weights: Floats | None,
        max_bins: int | None,
        *,
        fine_tails: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        """Without `max_bins`, every distinct value has a code of its own."""
        from scipy.sparse import csc_array

        self.n_rows = table.n_rows
        self.n_columns = table.n_columns
        self.most_levels = 0
        bins = learn_sparse_bins(table, weights, max_bins, n_jobs=n_jobs, fine_tails=fine_tails)
        cells = bins.code(table)
        by_row = csc_array((cells.codes, cells.rows, cells.starts), shape=table.matrix.shape).tocsr()
        columns = np.zeros(table.n_columns, COLUMN)
        columns["missing_code"] = bins.counts - 1
        columns["marks"] = starts_of(bins.counts - 1)
        columns["has_thresholds"] = True
        self.codes = SparseCodes(
            columns=columns,
            marks=bins.all_edges,
            width=4,
            exact=max_bins is None,
            by_row=0,
            sparse_rows=0,
            cells=cells,
            row_starts=by_row.indptr.astype(np.int64),
            row_columns=by_row.indices.astype(np.uint32),
            row_codes=by_row.data,
            room=_new_room(0, 0, 0, 0),
        )

    def for_one_thread(self, width: int) -> Self:
        room = _new_room(self.n_rows, self.n_columns, len(self.codes.row_codes), max(width, 2))
        own = copy.copy(self)
        own.codes = self.codes._replace(columns=self.codes.columns.copy(), room=room)
        own.codes.columns["address"] = room.written.ctypes.data
        return own


def _new_room(n_rows: int, n_columns: int, n_cells: int, n_kinds: int) -> NodeRoom:
    return NodeRoom(
        written=np.zeros(n_rows + 1, np.uint32),
        members=aligned_zeros((n_rows,), CELL),
        member_of_row=np.zeros(n_rows, np.uint32),
        totals=np.zeros((2, n_kinds, 4)),
        last_links=np.zeros(n_columns, np.uint32),
        links=np.empty((most_linked(n_cells, 1.0) + 1, 3), np.uint32),
        is_linked=np.zeros(64, np.bool_)[:1],  # padded, so that threads share no cache line
    )
