"""The singular vectors of a matrix with far more columns than rows, from the rows' cross products."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats

_MOST_CONDITION = 1e6
_NOTHING = 1e-12  # of a column's length


@dataclass(frozen=True, eq=False, kw_only=True)
class RowDirections:
    """It stands for the array `columns @ mixes / scales[:, None]`, which would cost more than all the rest of a fit."""

    columns: Floats
    """(columns, rows): centred, weighted and scaled."""
    mixes: Floats
    scales: Floats
    source: Matrix
    scores: Floats
    """Of the rows of `source` along each direction."""

    def __matmul__(self, amounts: Floats) -> Floats:
        product: Floats = self.columns @ (self.mixes @ amounts)
        np.divide(product.T, self.scales, out=product.T)
        return product

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self @ np.eye(self.mixes.shape[1])


def left_vectors(columns: Floats, lengths: Floats) -> tuple[Floats, Floats] | None:
    """The squared singular values of (columns, rows), and the vectors over the rows, without the null directions.

    None unless each direction is clearly there or clearly not, since cross products have only half the digits.
    """
    eigenvalues, left = np.linalg.eigh(columns.T @ columns)
    n_null = np.searchsorted(eigenvalues, eigenvalues[-1] / _MOST_CONDITION, "right")
    if (np.abs(columns @ left[:, :n_null]) <= _NOTHING * lengths[:, None]).all():
        return eigenvalues[n_null:], left[:, n_null:]
    return None
