"""A table with one more column, such as the outcome."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats


class Widened(Columns):
    """The table stays in one piece, since taking a wide matrix apart costs Python's time for each column."""

    __slots__ = ("_last", "_table")

    def __init__(self, table: Columns, last: NDArray[Any]) -> None:
        if last.shape != (table.n_rows,):
            raise ValueError("columns differ in length")
        self._table = table
        self._last = Columns([last])
        self.n_rows = table.n_rows
        self.n_columns = table.n_columns + 1

    @property
    def layout(self) -> NDArray[np.int64]:
        return np.vstack([self._table.layout, self._last.layout])

    def column(self, index: int) -> NDArray[Any]:
        return self._last.column(0) if index == self._table.n_columns else self._table.column(index)

    def take(self, rows: slice | NDArray[Any]) -> Columns:
        return Widened(self._table.take(rows), self._last.column(0)[rows])

    def to_matrix(self) -> Floats:
        return np.vstack([self._table.to_matrix().T, self._last.column(0)]).T
