"""Bins for a sparse matrix, learned and applied in time that follows its cells. They equal those of the dense table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import bounds_of, joined_ranges
from yanagi.arrays.sparse import Compressed, SparseColumns
from yanagi.core.types import Floats, Indices
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.parallel.threads import Threads
from yanagi.trees.binning import Bins, edges_of_sorted

_CELLS_IN_A_BLOCK = 2**17
_LENGTHS_IN_A_DOUBLING = 4


class CodedCells(NamedTuple):
    """Column `j` has the cells from `starts[j]` to `starts[j + 1]`, in the order of their codes."""

    starts: NDArray[np.int64]
    rows: NDArray[np.uint32]
    codes: NDArray[np.uint32]
    zero_codes: NDArray[np.uint32]
    """Of each column's absent cells."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseBins(Bins):
    """No column has a place in a `BinnedTable`: one at a time is written out as the only wide column."""

    @cached_property
    def is_narrow(self) -> NDArray[np.bool_]:
        return np.zeros(len(self.edges), np.bool_)

    @cached_property
    def places(self) -> NDArray[np.int64]:
        return np.zeros(len(self.edges), np.int64)

    def code(self, table: SparseColumns) -> CodedCells:
        """Each cell's bin."""
        columns = table.by_column
        rows, codes = np.empty((2, len(columns.values)), np.uint32)
        cells = CodedCells(columns.starts, rows, codes, np.empty(table.n_columns, np.uint32))
        _code_columns(
            columns,
            edges=self.all_edges,
            first_edges=bounds_of(self.counts - 1),
            cells=cells,
            found=np.empty(table.n_rows, np.uint32),
            places=np.empty(self.counts.max(initial=0) + 1, np.int64),
        )
        return cells


class _Block(NamedTuple):
    """Columns of about equal length, each as a sorted row in which one 0 stands for all, padded with NaN."""

    columns: Indices
    values: Floats
    weights: Floats


def learn_sparse_bins(
    table: SparseColumns,
    weights: Floats | None,
    max_bins: int | None,
    *,
    n_jobs: int | None = None,
    fine_tails: bool = False,
) -> SparseBins:
    """As `learn_bins`, from all rows. Without `max_bins`, a column's edges are its distinct values."""
    by_column = table.by_column
    total = table.n_rows if weights is None else weights.sum()

    def edges_of(columns: Indices) -> list[Floats]:
        block = _sorted_block(by_column, columns, table.n_rows, weights, total)
        if max_bins is not None:
            return edges_of_sorted(block.values, block.weights, max_bins, fine_tails)
        is_first = ~np.isnan(block.values)
        is_first[:, 1:] &= block.values[:, 1:] != block.values[:, :-1]
        distinct = block.values[is_first]
        return [distinct[start:stop] for start, stop in pairwise(bounds_of(is_first.sum(axis=1)).tolist())]

    edges = [np.array([0.0 if max_bins is None else np.inf])] * table.n_columns  # of a column with no cell
    blocks = list(_alike_in_length(np.diff(by_column.starts)))
    for columns, found in zip(blocks, Threads(n_jobs).map(edges_of, blocks), strict=True):
        for column, own in zip(columns.tolist(), found, strict=True):
            edges[column] = own
    return SparseBins(edges=edges, is_category=np.zeros(table.n_columns, np.bool_))


def _alike_in_length(lengths: NDArray[np.int64]) -> Iterator[Indices]:
    used = np.flatnonzero(lengths)
    grades = (np.log2(lengths[used]) * _LENGTHS_IN_A_DOUBLING).astype(np.intp)
    for grade in np.unique(grades):
        columns = used[grades == grade]
        yield from np.array_split(columns, min(len(columns), 1 + lengths[columns].sum() // _CELLS_IN_A_BLOCK))


def _sorted_block(by_column: Compressed, columns: Indices, n_rows: int, weights: Floats | None, total: Any) -> _Block:
    lengths = by_column.starts[columns + 1] - by_column.starts[columns]
    cells = joined_ranges(by_column.starts[columns], lengths)
    is_cell = np.arange(lengths.max() + 1) < lengths[:, None]
    values = np.full(is_cell.shape, np.nan)
    values[is_cell] = by_column.values[cells]
    values[lengths < n_rows, -1] = 0
    if weights is None:
        values.sort()
        return _Block(columns, values, np.where(values == 0, (total - lengths)[:, None], 1.0))
    own = np.zeros(is_cell.shape)
    own[is_cell] = weights[by_column.indices[cells]]
    own[:, -1] = np.maximum(total - own.sum(axis=1), weights.min())
    order = np.argsort(np.fmin(values, np.inf))
    return _Block(columns, np.take_along_axis(values, order, axis=1), np.take_along_axis(own, order, axis=1))


@subroutine(inline=True)
def _code_of(edges: Floats, value: float) -> Any:
    code = U(0)
    left = U(len(edges))
    while left > 1:
        half = left >> U(1)
        code += half * U(edges[code + half - U(1)] < value)
        left -= half
    return code if value == value else U(len(edges))


@kernel
def _code_columns(
    columns: Compressed,
    edges: Floats,
    first_edges: NDArray[np.int64],
    cells: CodedCells,
    found: NDArray[np.uint32],
    places: NDArray[np.int64],
) -> None:
    """Find each cell's code, and sort each column's cells by counting."""
    for j in range(len(cells.zero_codes)):
        own = edges[first_edges[j] : first_edges[j + 1]]
        start = U(columns.starts[j])
        count = U(columns.starts[j + 1]) - start
        cells.zero_codes[j] = _code_of(own, 0.0)
        for code in range(U(len(own) + 2)):
            places[code] = 0
        for k in range(count):
            found[k] = _code_of(own, columns.values[start + k])
        for k in range(count):
            places[U(found[k]) + U(1)] += 1
        for code in range(U(len(own))):
            places[code + U(1)] += places[code]
        for k in range(count):
            place = start + U(places[found[k]])
            places[found[k]] += 1
            cells.rows[place] = columns.indices[start + k]
            cells.codes[place] = found[k]
