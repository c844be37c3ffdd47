"""Rough ridge regressions of many outcomes on one sparse matrix, in single precision, as text columns need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Indices, Singles
from yanagi.jit.decorators import U, kernel
from yanagi.jit.simd import aligned_zeros, store, vector_loader
from yanagi.parallel.threads import checkpoint

_MOST_ROUGH_STEPS = 30
_ROUGH_TOLERANCE = 0.02  # of the gradient's length at the start
_TINY = np.float32(1e-30)
_LANES = 16  # problems that share a vector
_ZEROS = np.zeros(_LANES, np.float32)
_load = vector_loader(_LANES)


def solve_ridges(matrix: Any, weights: Singles, totals: Singles, alpha: float) -> Singles:
    """(columns, problems): rough solutions of many least squares problems on one matrix, without intercepts.

    `weights` and `totals` are (rows, problems): each row's weight, and that times its target. Their conjugate
    gradients share each pass over the matrix, which takes a fraction of the time of a fit for each.
    A problem stops by its own progress, so that no other's targets have a part in it.
    """
    normal_product = _NormalProduct(matrix, weights)
    residual = matrix.T @ totals
    solution = np.zeros_like(residual)
    direction = residual.copy()
    size = _dots(residual, residual)
    small_enough = _ROUGH_TOLERANCE**2 * size
    is_open = size > 0
    for _ in range(_MOST_ROUGH_STEPS):
        checkpoint()
        curved = normal_product(direction) + np.float32(alpha) * direction
        step = np.where(is_open, size, 0) / np.maximum(_dots(direction, curved), _TINY)
        solution += step * direction
        residual -= step * curved
        new_size = _dots(residual, residual)
        is_open &= new_size > small_enough
        if not is_open.any():
            break
        direction *= np.where(is_open, new_size, 0) / np.maximum(size, _TINY)
        direction += residual
        size = new_size
    return np.asarray(solution)


def _dots(first: Singles, second: Singles) -> Singles:
    """Of each column. `einsum` adds in one order, where a matrix product's would follow the number of threads."""
    return np.asarray(np.einsum("rc,rc->c", first, second))


class _NormalProduct:
    """`matrix.T @ (weights * (matrix @ direction))` for a CSR matrix, in one pass for every few problems."""

    def __init__(self, matrix: Any, weights: Singles) -> None:
        self._cells = (
            np.require(matrix.indptr, np.int64, ["C", "W"]),
            np.require(matrix.indices, np.int32, ["C", "W"]),
            np.require(matrix.data, np.float32, ["C", "W"]),
        )
        self._groups = [slice(first, first + _LANES) for first in range(0, weights.shape[1], _LANES)]
        self._weights = [_in_lanes(weights[:, group]) for group in self._groups]

    def __call__(self, direction: Singles) -> Singles:
        result = np.empty_like(direction)
        for group, weights in zip(self._groups, self._weights, strict=True):
            own = direction[:, group]
            product = aligned_zeros((len(direction), _LANES), np.float32)
            _add_normal_product(*self._cells, weights, _in_lanes(own), product)
            result[:, group] = product[:, : own.shape[1]]
        return result


def _in_lanes(columns: Singles) -> Singles:
    padded = aligned_zeros((len(columns), _LANES), np.float32)
    padded[:, : columns.shape[1]] = columns
    return padded


@kernel
def _add_normal_product(
    starts: Indices, indices: NDArray[np.int32], values: Singles, weights: Singles, direction: Singles, product: Singles
) -> None:
    for row in range(len(weights)):
        moved = _load(_ZEROS, 0)
        for cell in range(U(starts[row]), U(starts[row + 1])):
            moved = moved + _load(direction, np.int64(indices[cell]) * _LANES) * values[cell]
        moved = moved * _load(weights, row * _LANES)
        for cell in range(U(starts[row]), U(starts[row + 1])):
            place = np.int64(indices[cell]) * _LANES
            store(product, place, _load(product, place) + moved * values[cell])
