"""A model matrix that is never written out whole: numbers stay where they lie, and a factor takes one cell a row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.gram import beats_blas, gram_matrix
from yanagi.arrays.model_matrix_kernels import (
    LANES,
    add_dense_products,
    add_dense_sums,
    add_sparse_products,
    read_shifted,
)
from yanagi.arrays.widened import Widened
from yanagi.core.types import Floats, Indices
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads, checkpoint, spans

Result = TypeVar("Result")

_CELLS_IN_CACHE = 40_000
_CELLS_WORTH_A_THREAD = 200_000
_MOST_PIECES = 16
_MANY_COLUMNS = 5_000
_BAND = 256
_COST_OF_A_RESULT = 10  # of one of its cells, in products of two cells of a row
_CELLS_IN_ALL_PIECES = 2**24


@dataclass(frozen=True, kw_only=True)
class Matrix:
    """Dense columns beside sparse ones. There is no column for the intercept.

    Row i of the sparse part holds `values[i, slot]` in its column `at[i, slot]`; the slots of one row are in
    different columns, or hold 0. Cells are finite, except where a method says otherwise.
    """

    dense: Columns
    dense_places: Indices
    """Each dense column's position in the whole matrix."""
    at: NDArray[np.int32]
    values: Floats
    sparse_places: Indices

    @classmethod
    def of(cls, dense: Columns) -> "Matrix":
        """A matrix with no sparse part."""
        no_slots = dense.n_rows, 0
        return cls(
            dense=dense,
            dense_places=np.arange(dense.n_columns),
            at=np.empty(no_slots, np.int32),
            values=np.empty(no_slots),
            sparse_places=np.arange(0),
        )

    @property
    def n_rows(self) -> int:
        return self.dense.n_rows

    @property
    def width(self) -> int:
        return len(self.dense_places) + len(self.sparse_places)

    def take(self, rows: slice | NDArray[Any]) -> "Matrix":
        """Some rows."""
        return replace(self, dense=self.dense.take(rows), at=self.at[rows], values=self.values[rows])

    def select(self, columns: Indices) -> "Matrix":
        """Some columns, given in rising order."""
        if len(columns) == self.width:
            return self
        dense = np.isin(self.dense_places, columns)
        sparse = np.isin(self.sparse_places, columns)
        slots = self.at.shape[1] if sparse.any() else 0
        return Matrix(
            dense=Columns([self.dense.column(j) for j in np.flatnonzero(dense).tolist()], self.n_rows),
            dense_places=np.searchsorted(columns, self.dense_places[dense]),
            at=np.maximum(np.cumsum(sparse) - 1, 0).astype(np.int32)[self.at[:, :slots]],
            values=(self.values * sparse[self.at])[:, :slots],
            sparse_places=np.searchsorted(columns, self.sparse_places[sparse]),
        )

    def with_column(self, column: NDArray[Any]) -> "Matrix":
        """The same matrix with one more dense column at its end."""
        return replace(self, dense=Widened(self.dense, column), dense_places=np.append(self.dense_places, self.width))

    def rough_means(self) -> Floats:
        """A shift that brings each dense column near 0, so that sums of products lose few digits."""
        n_sampled = 256 if self.dense.n_columns < _MANY_COLUMNS else 32
        sample = self.dense.take(slice(None, None, max(1, self.n_rows // n_sampled))).to_matrix()
        shift = np.zeros(self.width)
        shift[self.dense_places] = sample[0] + (sample - sample[0]).sum(axis=0) / len(sample)  # a constant gives 0
        return shift

    @cached_property
    def _layout(self) -> NDArray[np.int64]:
        return self.dense.layout

    def blocks(self, span: tuple[int, int] | None = None, width: int | None = None, least: int = 1) -> Iterator[slice]:
        """Runs of at `least` so many rows, which fit in the cache when they are `width` wide."""
        start, stop = span or (0, self.n_rows)
        width = self.width if width is None else width
        size = max(_CELLS_IN_CACHE // (width + 1), min(4 * width, 2048), least)
        for first in range(start, stop, size):
            checkpoint()
            yield slice(first, min(first + size, stop))

    def in_pieces(
        self, function: Callable[[tuple[int, int]], Result], width: int | None = None, least: int = 1
    ) -> list[Result]:
        """Call `function` on spans of at `least` so many rows, in parallel. The spans do not depend on the threads.

        Give `width`, the cells that it touches in a row, unless it may return a square of the matrix's width.
        """
        most = _MOST_PIECES if width else min(_MOST_PIECES, _CELLS_IN_ALL_PIECES // (self.width + 1) ** 2)
        pieces = spans(self.n_rows, most, max(_CELLS_WORTH_A_THREAD // (width or self.width + 1) + 1, least))
        if len(pieces) == 1:
            return [function(pieces[0])]
        with blas_threads(1):
            return Threads().map(function, pieces)

    def dense_block(self, rows: slice, shift: Floats) -> Floats:
        """A row of ones, then each dense column less its shift as a row. Missing values pass through."""
        block = np.empty((self.dense.n_columns + 1, rows.stop - rows.start))
        block[0] = 1
        read_shifted(self._layout, rows.start, shift[self.dense_places], block[1:])
        return block

    def block(self, rows: slice, shift: Floats) -> Floats:
        """As `dense_block`, with every column. Sparse ones are not shifted."""
        dense = self.dense_block(rows, shift)
        if not len(self.sparse_places):
            return dense
        block = np.zeros((self.width + 1, dense.shape[1]))
        each_row = np.arange(dense.shape[1])
        block[0] = 1
        block[1 + self.dense_places] = dense[1:]
        for at, values in zip(self.at[rows].T, self.values[rows].T, strict=True):
            block[1 + self.sparse_places[at], each_row] += values
        return block

    def projection(self, directions: Floats, shift: Floats) -> Callable[[slice], Floats]:
        """A function from a run of rows to `[1, columns - shift] @ directions`, which never expands the factors."""
        by_dense = directions[np.append(0, 1 + self.dense_places)]
        by_sparse = directions[1 + self.sparse_places]
        by_dense[0] -= shift[self.sparse_places] @ by_sparse
        # Directions are often a triangle, and then each band of them needs only the first columns.
        bands = [slice(first, first + _BAND) for first in range(0, by_dense.shape[1], _BAND)]
        depths = [len(by_dense) - int(by_dense[::-1, band].any(axis=1).argmax()) for band in bands[:-1]]

        def project(rows: slice) -> Floats:
            block = self.dense_block(rows, shift).T
            projected = np.empty((len(block), by_dense.shape[1]))
            for band, depth in zip_longest(bands, depths):
                np.matmul(block[:, :depth], by_dense[:depth, band], out=projected[:, band])
            if len(by_sparse):
                projected += self.take(rows).sparse @ by_sparse
            return projected

        return project

    def to_array(self) -> Floats:
        """The whole matrix, with each column contiguous."""
        return self.block(slice(0, self.n_rows), np.zeros(self.width))[1:].T

    @cached_property
    def sparse(self) -> Any:
        """The sparse part as a SciPy array."""
        from scipy.sparse import csr_array

        kind = np.int32 if self.at.size < 2**31 else np.int64  # with wider starts, SciPy would widen `at` too
        starts = np.arange(self.n_rows + 1, dtype=kind) * self.at.shape[1]
        return csr_array((self.values.ravel(), self.at.ravel(), starts), (self.n_rows, len(self.sparse_places)))

    def dense_sums(self, weights: Floats, shift: Floats) -> Floats:
        """The weighted sum of each dense column less its shift. Missing values pass through."""
        weights = np.require(weights, np.float64, ["C", "W"])

        def of_span(span: tuple[int, int]) -> Floats:
            sums = np.zeros(self.dense.n_columns)
            add_dense_sums(self._layout, *span, shift[self.dense_places], weights, np.empty(256), sums)
            return sums

        return np.asarray(np.sum(self.in_pieces(of_span, self.dense.n_columns + 1), axis=0))

    def moments(self, weights: Floats | None, shift: Floats) -> Floats:
        """The first row and the diagonal of `cross_products`, as two rows. Missing values pass through."""
        weights = np.ones(self.n_rows) if weights is None else weights
        moments = np.empty((2, self.width + 1))

        def of_block(rows: slice) -> Floats:
            block = self.dense_block(rows, shift)
            return np.array([block @ weights[rows], np.square(block, out=block) @ weights[rows]])

        n_dense = self.dense.n_columns + 1
        pieces = self.in_pieces(lambda span: sum(map(of_block, self.blocks(span, n_dense))), n_dense)
        moments[:, np.append(0, 1 + self.dense_places)] = sum(pieces)
        n_sparse = len(self.sparse_places)
        if n_sparse:
            cells = (self.values * weights[:, None]).ravel()
            for row, powers in zip(moments, (cells, cells * self.values.ravel()), strict=True):
                row[1 + self.sparse_places] = np.bincount(self.at.ravel(), powers, n_sparse)
        return moments

    def sums_by_group(self, groups: NDArray[Any], weights: Floats, shift: Floats) -> Floats:
        """A row for each code up to the highest: its rows' weighted sums of the ones and the columns less `shift`."""
        from scipy.sparse import csc_array

        n_groups = int(groups.max(initial=0)) + 1
        dense_places = np.append(0, 1 + self.dense_places)
        sums = np.zeros((n_groups, self.width + 1))
        dense = np.zeros((n_groups, len(dense_places)))
        for rows in self.blocks(width=len(dense_places), least=4 * n_groups):
            size = rows.stop - rows.start
            members = csc_array((weights[rows], groups[rows], np.arange(size + 1)), (n_groups, size))
            dense += members @ self.dense_block(rows, shift).T
        sums[:, dense_places] = dense
        for at, values in zip(self.at.T, self.values.T, strict=True):
            np.add.at(sums.ravel(), groups * np.intp(self.width + 1) + 1 + self.sparse_places[at], weights * values)
        return sums

    def cross_products(self, weights: Floats | None, shift: Floats) -> Floats:
        """A'WA, where A is a column of ones and then the columns less `shift`, which is 0 for sparse ones."""
        n_dense = self.dense.n_columns + 1
        n_sparse = len(self.sparse_places)
        if not n_sparse and beats_blas(self.n_rows, n_dense):
            return gram_matrix(self.dense, shift, weights)

        def summed(span: tuple[int, int]) -> tuple[Floats, Floats, Floats]:
            dense = np.zeros((n_dense, n_dense))
            mixed = np.zeros((n_sparse, -(-n_dense // LANES) * LANES))
            sparse = np.zeros((n_sparse, n_sparse))
            for rows in self.blocks(span, n_dense):
                block = self.dense_block(rows, shift)
                if weights is not None:
                    block *= np.sqrt(weights[rows])
                dense += block @ block.T
                if n_sparse:
                    by_row = np.zeros((block.shape[1], mixed.shape[1]))
                    by_row[:, :n_dense] = block.T
                    add_sparse_products(by_row, self.at[rows], self.values[rows], mixed, sparse)
            return dense, mixed[:, :n_dense], sparse

        # With many levels, a piece's result would cost more than its rows do.
        least = _COST_OF_A_RESULT * n_sparse**2 // (n_dense + self.at.shape[1]) ** 2
        pieces = self.in_pieces(summed, least=least)
        dense, mixed, sparse = (sum(parts[1:], parts[0]) for parts in zip(*pieces, strict=True))
        if not n_sparse:
            return dense
        squares = sparse.diagonal()
        sparse = sparse + sparse.T
        np.fill_diagonal(sparse, squares)
        order = np.argsort(np.concatenate([[-1], self.dense_places, self.sparse_places]))
        return np.block([[dense, mixed.T], [mixed, sparse]]).take(order, axis=0).take(order, axis=1)

    def times(self, slopes: Floats) -> Floats:
        """The product with a (width, outputs) array, as (outputs, rows). Missing values pass through.

        Sums run in a fixed order, so a row's result does not depend on the rows that come with it.
        """
        result = np.zeros((slopes.shape[1], self.n_rows))
        dense = np.ascontiguousarray(slopes[self.dense_places])
        sparse = slopes[self.sparse_places].T

        def fill(span: tuple[int, int]) -> None:
            add_dense_products(self._layout, span[0], span[1], dense, np.empty(256), result)
            rows = slice(*span)
            for at, values in zip(self.at[rows].T, self.values[rows].T, strict=True):
                result[:, rows] += sparse[:, at] * values

        self.in_pieces(fill, (len(dense) + self.at.shape[1]) * len(result))
        return result
