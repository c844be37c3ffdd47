"""A sparse matrix as a table of numbers, in which an absent cell is 0."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats

MOST_SPARSE_COLUMNS = 2**22
MOST_FILLED_CELLS = 50_000_000
"""Of a sparse matrix whose zeros are filled in, for code that reads whole columns."""
_CELLS_ALWAYS_FILLED = 1_000_000
_DENSITY_WORTH_FILLING = 0.25


_FILLER = ContextVar("filler", default="An explanation, a formula, a recipe or a report")


@contextmanager
def filling_for(subject: str) -> Iterator[None]:
    """Within the block, a refusal to fill in too many zeros is made in this name."""
    token = _FILLER.set(subject)
    try:
        yield
    finally:
        _FILLER.reset(token)


def is_sparse(data: object) -> bool:
    """Whether this is one of SciPy's sparse matrices or arrays. It does not import SciPy."""
    return hasattr(data, "toarray") and "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


class Compressed(NamedTuple):
    """A CSR or CSC matrix as kernels take it: row or column `i` has the cells from `starts[i]` to `starts[i + 1]`."""

    starts: NDArray[np.int64]
    indices: NDArray[np.int32]
    values: Floats

    @staticmethod
    def of(matrix: Any) -> "Compressed":
        """Any other dtype or flag would compile a kernel again."""
        flags: Any = ["C", "A", "W", "E"]
        return Compressed(
            starts=np.require(matrix.indptr, np.int64, flags),
            indices=np.require(matrix.indices, np.int32, flags),
            values=np.require(matrix.data, np.float64, flags),
        )


class SparseColumns(Columns):
    """Code that knows this class reads `matrix`. Any other gets the zeros filled in, or an error if they are too many.

    `matrix` is a CSR array of float64, with sorted indices and neither duplicates nor stored zeros. It may share the
    user's memory: never write to it.
    """

    __slots__ = ("_by_column", "_filled", "matrix")

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.n_rows = matrix.shape[0]
        self.n_columns = matrix.shape[1]
        self._filled: Columns | None = None
        self._by_column: Compressed | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseColumns, (self.matrix,)

    @staticmethod
    def of(given: Any) -> "SparseColumns":
        """From a user's CSR or CSC matrix, which stays as it is. Duplicates are added up, as `toarray` does."""
        from scipy.sparse import csc_array, csr_array

        matrix = (csr_array if given.format == "csr" else csc_array)(given)
        try:
            matrix.check_format()  # kernels check no index
        except ValueError as problem:
            raise YanagiError(f"The sparse matrix is damaged: {problem}.") from None
        matrix = matrix.tocsr()
        if not (matrix.has_canonical_format and matrix.data.all()):
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        return SparseColumns(matrix.astype(np.float64, copy=False))

    @property
    def n_cells(self) -> int:
        """With the zeros."""
        return self.n_rows * self.n_columns

    @property
    def is_cheap_to_fill(self) -> bool:
        """Whether it is small, or its zeros are no large part of it."""
        worthwhile = max(_CELLS_ALWAYS_FILLED, self.matrix.nnz / _DENSITY_WORTH_FILLING)
        return self.n_cells <= min(worthwhile, MOST_FILLED_CELLS)

    @property
    def by_column(self) -> Compressed:
        """The same cells as a CSC matrix."""
        if self._by_column is None:
            self._by_column = Compressed.of(self.matrix.tocsc())
        return self._by_column

    def check_can_fill(self, subject: str) -> None:
        """Refuse, in the name of `subject`, to fill in too many zeros."""
        if self.n_cells > MOST_FILLED_CELLS:
            raise YanagiError(
                f"{subject} takes a sparse matrix only up to {MOST_FILLED_CELLS:,} cells, zeros included, and this one "
                f"is {self.n_rows:,} by {self.n_columns:,}. Pass fewer rows or columns. Boosting, forests, trees and "
                "penalised linear models fit and predict a sparse matrix of any size."
            )

    def filled(self) -> Columns:
        """The same table with its zeros."""
        if self._filled is None:
            self.check_can_fill(_FILLER.get())
            self._filled = Columns(self.matrix.toarray(order="F"))
        return self._filled

    @property
    def layout(self) -> NDArray[np.int64]:
        return self.filled().layout

    def column(self, index: int) -> NDArray[Any]:
        return self.filled().column(index)

    def to_matrix(self) -> Floats:
        return self.filled().to_matrix()

    def take(self, rows: slice | NDArray[Any]) -> "SparseColumns":
        return SparseColumns(self.matrix[rows])

    def with_column(self, values: NDArray[Any]) -> "SparseColumns":
        """With one more column, after the others."""
        from scipy.sparse import csr_array, hstack

        return SparseColumns(hstack([self.matrix, csr_array(values[:, None])], format="csr"))


def filled_if_cheap(table: Columns) -> Columns:
    return table.filled() if isinstance(table, SparseColumns) and table.is_cheap_to_fill else table


def one_column(table: Columns, index: int) -> NDArray[Any]:
    """`table.column(index)`, without filling in the other columns of a sparse one."""
    if isinstance(table, SparseColumns):
        return np.asarray(table.matrix[:, [index]].toarray()[:, 0])
    return table.column(index)


def stacked(parts: Sequence[Columns]) -> SparseColumns:
    """The rows of one table after another's. Some may be dense."""
    from scipy.sparse import csr_array, vstack

    matrices = [part.matrix if isinstance(part, SparseColumns) else csr_array(part.to_matrix()) for part in parts]
    return SparseColumns(vstack(matrices, format="csr"))
