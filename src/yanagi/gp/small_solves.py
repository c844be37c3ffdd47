"""The loops that solve Vecchia's many small blocks. A symmetric matrix is its upper triangle."""

import math

import numpy as np

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.simd import aligned_zeros, store, vector_loader

_LANES = 8
_PANEL = 4
_load = vector_loader(_LANES)


def factor_room(size: int) -> Floats:
    """The scratch of `regress_last`: whole panels and vectors, in rows that do not share their sets in the cache."""
    return aligned_zeros((size + _PANEL, ((size // _LANES + 1) | 1) * _LANES), np.float64)


@subroutine(reorder=True)
def _factorise(factor: Floats, size: int) -> float:
    """Cholesky's upper factor in place, with its diagonal inverted, carrying one more column along. Returns the last
    pivot. Cells below the diagonal end up meaningless."""
    stride = factor.shape[1]
    pivot = 0.0
    for top in range(0, size, _PANEL):
        first = top // _LANES * _LANES
        for j in range(first, size + 1, _LANES):
            at = top * stride + j
            a = _load(factor, at)
            b = _load(factor, at + stride)
            c = _load(factor, at + 2 * stride)
            d = _load(factor, at + 3 * stride)
            for k in range(top):
                above = _load(factor, k * stride + j)
                by = factor[U(k)]
                a = a - above * by[U(top)]
                b = b - above * by[U(top + 1)]
                c = c - above * by[U(top + 2)]
                d = d - above * by[U(top + 3)]
            store(factor, at, a)
            store(factor, at + stride, b)
            store(factor, at + 2 * stride, c)
            store(factor, at + 3 * stride, d)
        for i in range(top, min(top + _PANEL, size)):
            pivot = factor[U(i), U(i)]
            for k in range(top, i):
                pivot -= factor[U(k), U(i)] ** 2
            inverse = 1 / math.sqrt(pivot)
            for j in range(first, size + 1, _LANES):
                row = _load(factor, i * stride + j)
                for k in range(top, i):
                    row = row - _load(factor, k * stride + j) * factor[U(k), U(i)]
                store(factor, i * stride + j, row * inverse)
            factor[U(i), U(i)] = inverse
    return pivot


@kernel(reorder=True)
def regress_last(
    matrices: Floats, noise: Floats, factor: Floats, targets: Floats, contrasts: Floats, variances: Floats
) -> None:
    """Regress the last row of each block on the others.

    With C the others' covariance, noise included, and k their covariance with the last, `contrasts` gets
    (-C⁻¹k, 1), `variances` what is left of the last row's variance, and `targets` (y) becomes (C⁻¹y, 0).
    A row of infinite noise counts for nothing.
    """
    size = matrices.shape[1]
    last = size - 1
    stop = U(size)
    for b in range(len(matrices)):
        y = targets[b]
        row = contrasts[b]
        for i in range(size):
            for j in range(U(i // _LANES * _LANES), stop):
                factor[i, j] = matrices[b, i, j]
            factor[i, i] += noise[b, i]
            factor[i, size] = y[i]
        variances[b] = _factorise(factor, size)
        row[last] = 1.0
        y[last] = 0.0
        for i in range(last - 1, -1, -1):
            known = 0.0
            known_y = 0.0
            for j in range(U(i + 1), stop):
                known += factor[i, j] * row[j]
                known_y += factor[i, j] * y[j]
            row[i] = -known * factor[i, i]
            y[i] = (factor[i, size] - known_y) * factor[i, i]


@kernel
def pair_up(first: Floats, second: Floats, out: Floats) -> None:
    """For each block, the weights on a symmetric matrix M's upper triangle whose sum with it is first' M second."""
    for b in range(len(out)):
        for i in range(U(out.shape[1])):
            p = first[b, i]
            q = second[b, i]
            for j in range(U(out.shape[1])):
                out[b, i, j] = p * second[b, j] + q * first[b, j] if j > i else 0.0
            out[b, i, i] = p * q
