"""The leading directions of a sparse matrix, the same on any number of threads."""

from typing import Any

import numpy as np

from yanagi.arrays.random import random_bits
from yanagi.core.types import Singles

_POWER_STEPS = 3
_NEGLIGIBLE = 1e-5  # of a vector's length: what is left of it then is rounding


def leading_directions(matrix: Any, weights: Singles, count: int) -> Singles:
    """(columns, count): about the first right singular vectors of the weighted rows, by subspace iteration."""
    n_columns = matrix.shape[1]
    bits = random_bits(0, np.arange(n_columns * count)) & np.uint64(1)
    directions = bits.reshape(n_columns, count).astype(np.float32) - np.float32(0.5)
    for _ in range(_POWER_STEPS):
        directions = _orthonormal(matrix.T @ (weights[:, None] * (matrix @ directions)))
    return directions


def _orthonormal(columns: Singles) -> Singles:
    """By Gram and Schmidt, in `einsum`, which adds in one order. A column that adds nothing becomes zeros."""
    vectors = np.array(columns.T, np.float64, order="C")
    for k, vector in enumerate(vectors):
        before = np.sqrt(np.square(vector).sum())
        vector -= np.einsum("e,er->r", np.einsum("er,r->e", vectors[:k], vector), vectors[:k])
        length = np.sqrt(np.square(vector).sum())
        vector *= 1 / length if length > _NEGLIGIBLE * before else 0.0
    return np.array(vectors.T, np.float32, order="C")
