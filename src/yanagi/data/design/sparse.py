"""The model matrix of sparse features, which stays sparse."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.sparse import SparseColumns
from yanagi.core.types import Floats, Indices

if TYPE_CHECKING:
    from yanagi.data.design.design import Design


def cells_where(features: SparseColumns, marked: NDArray[np.bool_]) -> tuple[Indices, Indices]:
    """The rows and the columns of some of the stored cells, row by row."""
    cells = np.flatnonzero(marked)
    return features.matrix.indptr.searchsorted(cells, "right") - 1, features.matrix.indices[cells]


def sparse_means(features: SparseColumns, weights: Floats | None) -> Floats:
    """As `feature_means`."""
    matrix = features.matrix
    weights = np.ones(features.n_rows) if weights is None else weights
    is_missing = np.isnan(matrix.data)
    rows, columns = cells_where(features, is_missing)
    if len(rows):
        matrix = matrix.copy()
        matrix.data[is_missing] = 0
    present = weights.sum() - np.bincount(columns, weights[rows], features.n_columns)
    return np.divide(weights @ matrix, present, out=np.zeros(len(present)), where=present > 0)


def sparse_model_matrix(design: "Design", features: SparseColumns) -> Any:
    """A CSR array, for a design that `takes_sparse`. If it imputes, missing values become means, with indicators."""
    from scipy.sparse import csr_array, hstack

    matrix = features.matrix
    if not design.imputes:
        return matrix
    is_missing = np.isnan(matrix.data)
    rows, columns = cells_where(features, is_missing)
    if len(rows):
        matrix = matrix.copy()
        matrix.data[is_missing] = design.plain_means[columns]
    if not design.indicated:
        return matrix
    indicators = csr_array((np.ones(len(rows)), (rows, columns)), features.matrix.shape)
    return hstack([matrix, indicators[:, design.indicated]], format="csr")
