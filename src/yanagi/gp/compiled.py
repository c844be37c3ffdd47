"""The inner loops. Each works on a stack of blocks: one large block when exact, many small ones for Vecchia.

Points come as (block, column, row), so that loops run along rows. A symmetric matrix is its upper triangle.
"""

import math

import numpy as np
from numpy.typing import NDArray

from yanagi.native.exponential import exp_of_negative
from yanagi.native.jit import U, kernel, subroutine

Array = NDArray[np.float64]

_TOUCHING = 1e-12  # the distance at which the exponential kernel's cusp is given no slope


@subroutine
def _correlate(
    left: Array, right: Array, b: int, first: int, last: int, symmetric: bool, nu: float, work: Array
) -> None:
    """Rows `first` to `last` of block b, packed end to end so that the short rows of small blocks vectorise too.

    work[0] gets the Matérn correlation (RBF where nu is infinite), and work[1] -2 times its slope in distance².
    """
    n_columns, stop, count = left.shape[1], U(right.shape[2]), U(0)
    value, slope = work[0], work[1]
    for i in range(first, last):
        start = U(i if symmetric else 0)
        shift = count - start
        for j in range(start, stop):
            value[shift + j] = 0.0
        for k in range(0, n_columns, 2):  # differences are taken directly, so that near rows lose no digits
            x, z = left[b, k, i], left[b, k + 1, i]
            for j in range(start, stop):
                value[shift + j] += (x - right[b, k, j]) ** 2 + (z - right[b, k + 1, j]) ** 2
        count += stop - start
    if nu > 2.5:
        for j in range(count):
            value[j] = slope[j] = exp_of_negative(-0.5 * value[j])
        return
    for j in range(count):
        t = math.sqrt(min(2 * nu * value[j], 1e6))  # an overflowed distance must give 0, not NaN
        decay = exp_of_negative(-t)
        value[j] = decay * (1 + t + t * t * (1 / 3) if nu == 2.5 else 1 + t if nu == 1.5 else 1.0)
        slope[j] = decay * ((5 / 3) * (1 + t) if nu == 2.5 else 3.0 if nu == 1.5 else (t > _TOUCHING) / (t + 1e-300))


@kernel
def fill_covariance(
    left: Array, right: Array, symmetric: bool, nu: float, variance: float, work: Array, out: Array
) -> None:
    """Covariances of points that are in units of their length scales, with an even number of columns."""
    n_rows, stop = left.shape[2], U(right.shape[2])
    step = work.shape[1] // right.shape[2]
    for b in range(left.shape[0]):
        for first in range(0, n_rows, step):
            last, count = min(first + step, n_rows), U(0)
            _correlate(left, right, b, first, last, symmetric, nu, work)
            for i in range(first, last):
                start = U(i if symmetric else 0)
                for j in range(start, stop):
                    out[b, i, j] = variance * work[0, count - start + j]
                count += stop - start


@kernel(reorder=True)
def pull_back(points: Array, symmetric: bool, nu: float, weights: Array, work: Array, out: Array) -> float:
    """The sum of weights x correlations. Its gradient in the points is added to `out`."""
    n_rows, stop, total = points.shape[2], U(points.shape[2]), 0.0
    step = work.shape[1] // n_rows
    for b in range(points.shape[0]):
        for first in range(0, n_rows, step):
            last, count = min(first + step, n_rows), U(0)
            _correlate(points, points, b, first, last, symmetric, nu, work)
            for i in range(first, last):
                shift = count - U(i)
                for j in range(U(i), stop):
                    total += weights[b, i, j] * work[0, shift + j]
                    work[1, shift + j] *= weights[b, i, j]
                for k in range(points.shape[1]):
                    x, pull = points[b, k, i], 0.0
                    for j in range(U(i), stop):
                        force = work[1, shift + j] * (x - points[b, k, j])
                        out[b, k, j] += force
                        pull += force
                    out[b, k, i] -= pull
                count += stop - U(i)
    return total


@kernel(reorder=True)
def regress_last(matrices: Array, noise: Array, targets: Array, contrasts: Array, variances: Array) -> None:
    """Regress the last row of each block on the others, by a Cholesky factorisation in place.

    With C the others' covariance, noise included, and k their covariance with the last, `contrasts` gets
    (-C⁻¹k, 1), `variances` what is left of the last row's variance, and `targets` (y) becomes (C⁻¹y, 0).
    A row of infinite noise counts for nothing.
    """
    size = matrices.shape[1]
    last, stop = size - 1, U(size)
    for b in range(matrices.shape[0]):
        factor, y, row = matrices[b], targets[b], contrasts[b]
        for i in range(size):
            for j in range(U(i), stop):
                row[j] = factor[i, j]
            for k in range(0, i - 3, 4):
                c0, c1, c2, c3 = factor[k, i], factor[k + 1, i], factor[k + 2, i], factor[k + 3, i]
                for j in range(U(i), stop):
                    row[j] -= c0 * factor[k, j] + c1 * factor[k + 1, j] + c2 * factor[k + 2, j] + c3 * factor[k + 3, j]
                y[i] -= c0 * y[k] + c1 * y[k + 1] + c2 * y[k + 2] + c3 * y[k + 3]
            for k in range(i - i % 4, i):
                c0 = factor[k, i]
                for j in range(U(i), stop):
                    row[j] -= c0 * factor[k, j]
                y[i] -= c0 * y[k]
            variances[b] = row[i] + noise[b, i]
            inverse = 1 / math.sqrt(variances[b])
            for j in range(U(i), stop):
                factor[i, j] = row[j] * inverse
            factor[i, i] = inverse
            y[i] *= inverse
        row[last], y[last] = 1.0, 0.0
        for i in range(last - 1, -1, -1):
            known, known_y = 0.0, 0.0
            for j in range(U(i + 1), stop):
                known += factor[i, j] * row[j]
                known_y += factor[i, j] * y[j]
            row[i], y[i] = -known * factor[i, i], (y[i] - known_y) * factor[i, i]
