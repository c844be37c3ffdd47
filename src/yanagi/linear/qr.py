"""The triangular factor of a model matrix, from which every solver starts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from yanagi.arrays import lapack
from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats

MOST_INFLATION = 1e6
"""Cross products lose this factor in precision, at most; past it, QR takes over."""

_CELLS_CHEAP_FOR_QR = 20_000
_SUSPECT_SHARE = 1e-4  # of a column's squares, left by the earlier columns
_LEFT_BY_ROUNDING = 2e-14


@dataclass(frozen=True, kw_only=True)
class QRFactor:
    """R of the QR decomposition of `sqrt(weights) * [1, columns - shift]`. An outcome is the last column.

    R factors of separate blocks of rows merge into the R factor of all the rows.
    """

    factor: Floats
    shift: Floats
    n_rows: int
    inverse: Floats | None = None
    """Of the factor, where it was found along the way."""

    def shifted(self, shift: Floats) -> "QRFactor":
        """The same rows under another shift. Only the row that belongs to the ones changes."""
        factor = self.factor.copy()
        factor[0, 1:] += (self.shift - shift) * factor[0, 0]
        return QRFactor(factor=factor, shift=shift, n_rows=self.n_rows)

    def merge(self, other: "QRFactor") -> "QRFactor":
        """The R factor of both sets of rows."""
        if not self.n_rows:
            return other
        stacked = np.vstack([self.factor, other.shifted(self.shift).factor])
        return QRFactor(factor=upper_factor(stacked), shift=self.shift, n_rows=self.n_rows + other.n_rows)

    @property
    def total_weight(self) -> float:
        return float(self.factor[0, 0] ** 2)

    @property
    def means(self) -> Floats:
        return self.shift + self.factor[0, 1:] / self.factor[0, 0]


def upper_factor(rows: Floats) -> Floats:
    """R of a QR decomposition: square, or with fewer rows where `rows` has fewer. `rows` may be overwritten."""
    size = min(rows.shape)
    if size == 0:
        return rows[:0]
    reflected = lapack.dgeqrt(min(32, size), rows, overwrite_a=True)[0]
    return np.triu(reflected[:size])


def _precise_cholesky(products: Floats) -> tuple[Floats, Floats] | None:
    """The R factor and its inverse, unless some column's variance inflation factor is too large."""
    factor, failed = lapack.dpotrf(products)
    if failed:
        return None
    inverse, singular = lapack.dtrtri(factor)
    with np.errstate(over="ignore", invalid="ignore"):
        inflation = np.max(np.einsum("ij,ij->i", inverse, inverse) * np.diag(products))
    return (factor, inverse) if not singular and inflation <= MOST_INFLATION else None


def qr_factor(matrix: Matrix, weights: Floats | None = None, shift: Floats | None = None) -> QRFactor:
    """Factor a matrix: by its cross products where it is large and well conditioned, and otherwise by QR."""
    if not matrix.n_rows:
        return QRFactor(factor=np.zeros((1, matrix.width + 1)), shift=np.zeros(matrix.width), n_rows=0)
    shift = matrix.rough_means() if shift is None else shift
    if matrix.n_rows > matrix.width and matrix.n_rows * matrix.width > _CELLS_CHEAP_FOR_QR:
        products = matrix.cross_products(weights, shift)
        found = _precise_cholesky(products)
        if found is not None:
            return QRFactor(factor=found[0], inverse=found[1], shift=shift, n_rows=matrix.n_rows)
        factor = _with_dependent_columns(products, matrix, weights, shift)
        if factor is not None:
            return QRFactor(factor=factor, shift=shift, n_rows=matrix.n_rows)

    return QRFactor(
        factor=_from_rows(matrix, weights, lambda rows: matrix.block(rows, shift)), shift=shift, n_rows=matrix.n_rows
    )


def _from_rows(
    matrix: Matrix, weights: Floats | None, block_of: Callable[[slice], Floats], width: int | None = None
) -> Floats:
    """By QR. `block_of` gives a run of rows as (columns, rows)."""

    def factored(span: tuple[int, int]) -> Floats:
        factor = np.empty((0, 0))
        for rows in matrix.blocks(span, width):
            block = block_of(rows) if weights is None else block_of(rows) * np.sqrt(weights[rows])
            factor = upper_factor((np.hstack([factor.T, block]) if len(factor) else block).T)
        return factor

    factors = matrix.in_pieces(factored)
    return upper_factor(np.vstack(factors)) if len(factors) > 1 else factors[0]


def _with_dependent_columns(products: Floats, matrix: Matrix, weights: Floats | None, shift: Floats) -> Floats | None:
    """The R factor from the cross products, where earlier columns all but explain some. None if it is imprecise."""
    squares = np.diag(products)
    trial, failed = lapack.dpotrf(products + np.diag(np.where(squares > 0, 1e-12 * squares, 1)))
    suspect = (np.diag(trial) ** 2 < _SUSPECT_SHARE * squares) | (squares == 0)
    if failed or suspect[0] or not suspect.any():
        return None
    kept = np.flatnonzero(~suspect)
    dependent = np.flatnonzero(suspect & (squares > 0))
    found = _precise_cholesky(products[np.ix_(kept, kept)])
    if found is None:
        return None
    own, inverse = found
    factor = np.zeros_like(products)
    factor[np.ix_(kept, kept)] = own
    if not len(dependent):
        return factor

    # Each dependent column is a combination of the kept ones plus a remainder, which only the rows can measure.
    directions = np.zeros((len(products), len(dependent)))
    directions[kept] = -inverse @ (inverse.T @ products[np.ix_(kept, dependent)])
    directions[dependent] = np.eye(len(dependent))
    left, overlap = _remainders(matrix, weights, shift, directions)
    correction = inverse.T @ overlap[kept]
    directions[kept] -= inverse @ correction
    factor[np.ix_(kept, dependent)] = -own @ directions[kept]
    left += np.square(np.tril(factor, -1)[:, dependent]).sum(axis=0) - np.square(correction).sum(axis=0)
    is_near = left > _LEFT_BY_ROUNDING**2 * squares[dependent]
    factor[:, dependent[~is_near]] = np.triu(factor)[:, dependent[~is_near]]
    near = dependent[is_near]
    if not len(near):
        return factor
    project = matrix.projection(directions[:, is_near], shift)
    width = matrix.dense.n_columns + len(near)
    factor[np.ix_(near, near)] = _from_rows(matrix, weights, lambda rows: project(rows).T, width)
    return upper_factor(factor)


def _remainders(matrix: Matrix, weights: Floats | None, shift: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """The sums of squares of some combinations of the columns, and their products with each column."""
    project = matrix.projection(directions, shift)
    squares = np.zeros(directions.shape[1])
    products = np.zeros_like(directions)
    for rows in matrix.blocks(width=matrix.dense.n_columns + directions.shape[1]):
        remainders = project(rows)
        weighted = remainders if weights is None else remainders * weights[rows, None]
        squares += np.einsum("rk,rk->k", remainders, weighted)
        products[np.append(0, 1 + matrix.dense_places)] += matrix.dense_block(rows, shift) @ weighted
        if len(matrix.sparse_places):
            products[1 + matrix.sparse_places] += matrix.take(rows).sparse.T @ weighted
    return squares, products
