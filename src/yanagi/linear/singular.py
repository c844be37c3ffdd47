"""The singular value decomposition behind penalised fits."""

import numpy as np

from yanagi.core.types import Floats

_EPSILON = np.finfo(float).eps


def singular_vectors(columns: Floats) -> tuple[Floats, Floats, Floats]:
    """U, s and V such that U diag(s) V' is `columns`, without the directions that hold only rounding."""
    squares = np.square(columns).sum(axis=0)
    order = np.argsort(-squares, kind="stable")  # columns of very different sizes keep their digits in this order
    right, singular, left = np.linalg.svd(columns[:, order].T, full_matrices=False)  # quicker with many columns
    kept = singular > 4 * max(columns.shape) * _EPSILON * np.sqrt(squares[order] @ np.square(right))
    return left[kept].T, singular[kept], right[np.ix_(np.argsort(order), kept)]
