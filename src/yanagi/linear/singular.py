"""The singular value decomposition behind penalised fits."""

import numpy as np

from yanagi.core.types import Floats

_MOST_CONDITION = 1e6
_NOTHING = 1e-12  # of a column's length
_EPSILON = np.finfo(float).eps


def singular_vectors(columns: Floats) -> tuple[Floats, Floats, Floats]:
    """U, s and V such that U diag(s) V' is `columns`, without the directions that hold only rounding."""
    if columns.shape[1] > 2 * len(columns) > 0:
        # The rows' cross products are far quicker, and are enough if each direction is clearly there or clearly not.
        eigenvalues, left = np.linalg.eigh(columns @ columns.T)
        right = left.T @ columns
        n_null = np.searchsorted(eigenvalues, eigenvalues[-1] / _MOST_CONDITION, "right")
        lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
        if (np.abs(right[:n_null]) <= _NOTHING * lengths).all():
            singular = np.sqrt(eigenvalues[n_null:])
            return left[:, n_null:], singular, np.divide(right[n_null:], singular[:, None], out=right[n_null:]).T
    squares = np.square(columns).sum(axis=0)
    order = np.argsort(-squares, kind="stable")  # columns of very different sizes keep their digits in this order
    right, singular, left = np.linalg.svd(columns[:, order].T, full_matrices=False)  # quicker with many columns
    kept = singular > 4 * max(columns.shape) * _EPSILON * np.sqrt(squares[order] @ np.square(right))
    return left[kept].T, singular[kept], right[np.ix_(np.argsort(order), kept)]
