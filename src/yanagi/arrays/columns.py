"""A table of numbers that kernels read where it lies.

Every dtype, layout and read-only flag would compile a kernel again, and normalising them would copy
the table. So a kernel gets only each column's address, stride and width, and has one signature.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import subroutine
from yanagi.jit.intrinsics import load_float32, load_float64

_FEWEST_COLUMNS_IF_WIDE = 2_000
_READABLE = (np.dtype(np.float32), np.dtype(np.float64))


def _readable(array: NDArray[Any]) -> NDArray[Any]:
    return array if array.dtype in _READABLE else array.astype(np.float64)


class Columns:
    """Equally long columns of float32 or float64. A missing value is NaN and a level is its code, from 0.

    Built from a matrix or from a list of columns, without copying. Keep this object alive for as long
    as a kernel uses its `layout`.
    """

    __slots__ = ("_arrays", "n_columns", "n_rows")

    def __init__(self, arrays: NDArray[Any] | Sequence[NDArray[Any]], n_rows: int = 0) -> None:
        """`n_rows` matters only where there are no columns."""
        self._arrays: NDArray[Any] | list[NDArray[Any]]
        if isinstance(arrays, np.ndarray):
            self._arrays = _readable(arrays)
            self.n_rows, self.n_columns = arrays.shape
        else:
            self._arrays = [_readable(array) for array in arrays]
            self.n_rows = len(arrays[0]) if arrays else n_rows
            self.n_columns = len(arrays)
            if any(array.shape != (self.n_rows,) for array in arrays):
                raise ValueError("columns differ in length")

    @property
    def layout(self) -> NDArray[np.int64]:
        """What `read_value` and `read_block` take: a row of (address, stride, width) for each column."""
        if isinstance(self._arrays, list):
            rows = [(array.ctypes.data, array.strides[0], array.itemsize) for array in self._arrays]
            return np.array(rows, np.int64).reshape(-1, 3)
        matrix = self._arrays
        layout = np.empty((self.n_columns, 3), np.int64)
        layout[:] = matrix.ctypes.data, matrix.strides[0], matrix.itemsize
        layout[:, 0] += np.arange(self.n_columns) * matrix.strides[1]
        return layout

    @property
    def wide_matrix(self) -> NDArray[Any] | None:
        """The array behind a table of many short columns, which NumPy goes through faster than a kernel, or None."""
        arrays = getattr(self, "_arrays", None)  # a subclass need have none
        is_wide = self.n_columns > max(self.n_rows, _FEWEST_COLUMNS_IF_WIDE) and self.n_rows > 0
        return arrays if is_wide and isinstance(arrays, np.ndarray) else None

    def column(self, index: int) -> NDArray[Any]:
        """One column, as a view that must not be written to."""
        return self._arrays[index] if isinstance(self._arrays, list) else self._arrays[:, index]

    def take(self, rows: slice | NDArray[Any]) -> "Columns":
        """Some rows: a view for a slice, a copy for indices or a mask."""
        if not isinstance(self._arrays, list):
            return Columns(self._arrays[rows])
        return Columns([array[rows] for array in self._arrays] or np.empty((self.n_rows, 0))[rows])

    def replace(self, replacements: dict[int, NDArray[Any]]) -> "Columns":
        """The same table with other values in some columns."""
        return Columns([replacements[j] if j in replacements else self.column(j) for j in range(self.n_columns)])

    def to_matrix(self) -> Floats:
        """A new float64 matrix in which each column is contiguous."""
        if not isinstance(self._arrays, list):
            return np.array(self._arrays, np.float64, order="F")
        return np.array(self._arrays, np.float64).reshape(self.n_columns, self.n_rows).T


@subroutine
def read_value(layout: NDArray[np.int64], column: int, row: int) -> float:
    """One cell."""
    address = layout[column, 0] + np.int64(row) * layout[column, 1]
    return np.float64(load_float32(address)) if layout[column, 2] == 4 else load_float64(address)


@subroutine
def read_block(layout: NDArray[np.int64], column: int, start: int, count: int, out: Floats) -> None:
    """Copy `count` cells of a column, from row `start`, to the front of `out`."""
    stride = layout[column, 1]
    address = layout[column, 0] + np.int64(start) * stride
    if layout[column, 2] == 4:
        for k in range(count):
            out[k] = load_float32(address + np.int64(k) * stride)
    else:
        for k in range(count):
            out[k] = load_float64(address + np.int64(k) * stride)
