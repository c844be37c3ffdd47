"""The names of the types that many packages pass around."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

Indices: TypeAlias = NDArray[np.intp]
"""Positions of rows or of columns."""


class ArrayLike(Protocol):
    """What NumPy can read: an array, or a pandas, Polars, Arrow or Dask frame or series."""

    def __array__(self) -> NDArray[Any]: ...


TableLike: TypeAlias = ArrayLike | Mapping[str, Any] | Sequence[Any]
"""A frame, a matrix, a dict of columns, or a list of rows."""

ColumnLike: TypeAlias = str | ArrayLike | Sequence[Any]
"""A column's name in the table, or a value for each of the table's rows."""

SeedLike: TypeAlias = int | np.random.Generator | np.random.RandomState | None
