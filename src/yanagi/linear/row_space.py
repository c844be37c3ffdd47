"""The singular vectors of a matrix with far more columns than rows, from the rows' cross products."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.gram import beats_blas, gram_matrix
from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel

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


@kernel(reorder=True)
def centre(columns: Floats, roots: Floats, means: Floats, squares: Floats) -> None:
    """Take the weighted mean out of each of (columns, rows), and multiply by the weights' `roots`, in one pass."""
    total = 0.0
    for root in roots:
        total += root * root
    for j in range(U(len(columns))):
        mean = 0.0
        for row in range(U(len(roots))):
            mean += columns[j, row] * (roots[row] * roots[row])
        mean /= total
        square = 0.0
        for row in range(U(len(roots))):
            columns[j, row] = (columns[j, row] - mean) * roots[row]
            square += columns[j, row] * columns[j, row]
        means[j] = mean
        squares[j] = square


def _products_of_rows(columns: Floats) -> Floats:
    if not beats_blas(*columns.shape):
        return columns.T @ columns
    return gram_matrix(Columns(columns), np.zeros(columns.shape[1]), None)[1:, 1:]


def left_vectors(columns: Floats, lengths: Floats) -> tuple[Floats, Floats] | None:
    """The squared singular values of (columns, rows), and the vectors over the rows, without the null directions.

    None unless each direction is clearly there or clearly not, since cross products have only half the digits.
    """
    eigenvalues, left = np.linalg.eigh(_products_of_rows(columns))
    n_null = np.searchsorted(eigenvalues, eigenvalues[-1] / _MOST_CONDITION, "right")
    if (np.abs(columns @ left[:, :n_null]) <= _NOTHING * lengths[:, None]).all():
        return eigenvalues[n_null:], left[:, n_null:]
    return None
