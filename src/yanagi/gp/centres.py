"""A process that keeps no training row: its mean is a sum of kernels at centres, each the average of a few rows.

The coefficients are fitted to all rows (the subset of regressors approximation). They are kept as made-up
observations at the centres, from which an exact process gets the same mean back.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.gp.exact import NOT_A_COVARIANCE
from yanagi.gp.kernel import Kernel
from yanagi.gp.observations import Observations

ROWS_IN_A_CENTRE = 4  # of three evenly spaced rows, the average would be the middle one
_JITTER = 1e-8  # as a share of the mean variance


class OnCentres(NamedTuple):
    centres: Observations
    noise: float
    """No less than the process's own, as it also covers what the centres cannot follow."""
    errors: Floats
    """Each row's error by the fit to the others."""


def _neighbourhoods(places: Floats) -> Floats:
    """A code for each row. Each row that is still free takes the nearest free ones, and the last takes the rest."""
    n_centres = len(places) // ROWS_IN_A_CENTRE
    codes = np.full(len(places), n_centres - 1)
    free = np.arange(len(places))
    for code in range(n_centres - 1):
        distances = ((places[free] - places[free[0]]) ** 2).sum(axis=1)
        nearest = np.argsort(distances, kind="stable")[:ROWS_IN_A_CENTRE]
        codes[free[nearest]] = code
        free = np.delete(free, nearest)
    return codes


def on_centres(kernel: Kernel, noise: float, rows: Observations) -> OnCentres:
    """From rows in random order, and a noise above 0."""
    codes = _neighbourhoods(kernel.places(rows.points))
    points = np.column_stack([np.bincount(codes, column) for column in rows.points.T]) / np.bincount(codes)[:, None]
    among = kernel.matrix(points, points)
    roots = np.sqrt(rows.weights / noise)
    identity = np.eye(len(points))
    try:
        # In terms of `basis`, this is ridge regression with a penalty of 1.
        factor = cholesky(among + _JITTER * among.diagonal().mean() * identity, lower=True)
        basis = solve_triangular(factor, kernel.matrix(points, rows.points), lower=True) * roots
        ridge = cholesky(identity + basis @ basis.T, lower=True)
    except (LinAlgError, ValueError):
        raise YanagiError(NOT_A_COVARIANCE) from None
    whitened = solve_triangular(ridge, basis, lower=True)
    projected = whitened @ (rows.targets * roots)
    leverages = (whitened**2).sum(axis=0)
    errors = (rows.targets - projected @ whitened / roots) / np.maximum(1 - leverages, _JITTER)
    coefficients = solve_triangular(factor.T, solve_triangular(ridge.T, projected))

    wider = max(noise, float(np.mean(rows.weights * errors**2)))
    weights = np.bincount(codes, rows.weights).astype(np.float64)
    targets = among @ coefficients + wider / weights * coefficients
    return OnCentres(Observations(points, targets, weights), wider, errors)
