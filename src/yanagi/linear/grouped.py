"""Least squares for thousands of groups in one pass."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yanagi.linear.group_kernels import factor_groups, sort_by_group
from yanagi.native.matrix import Floats, Matrix
from yanagi.native.threads import Threads, checkpoint

_CELLS_IN_A_RUN = 100_000
_MOST_INFLATION = 1e10


@dataclass(frozen=True)
class GroupFits:
    """A row for each group. Coefficients start with the intercept, where there is one."""

    coefficients: Floats
    inverses: Floats
    """The inverse of each triangle."""
    unit_errors: Floats
    """The standard errors at a sigma of 1."""
    explained_squares: Floats
    residual_squares: Floats
    n_rows: NDArray[np.intp]
    is_zero: NDArray[np.bool_]
    """Marks the columns that hold only zeros in a group. They are left out of its fit."""
    solved: NDArray[np.bool_]
    """False where a group has too few rows or is near a loss of rank, and needs the care of a fit of its own."""


def fit_groups(
    matrix: Matrix, outcome: Floats, weights: Floats | None, groups: NDArray[np.intp], n_groups: int, intercept: bool
) -> GroupFits:
    """Fit each group, by QR. `groups` are codes from 0."""
    n_rows = np.bincount(groups, minlength=n_groups)
    bounds, order = np.append(0, np.cumsum(n_rows)), None
    if (groups[1:] < groups[:-1]).any():
        order = np.empty(len(groups), np.intp)
        sort_by_group(np.array(groups, np.intp), bounds[:-1].copy(), order)
    augmented, first = matrix.with_column(outcome), 0 if intercept else 1
    size = augmented.width + 1 - first
    factors, unshifted = np.zeros((n_groups, size, size)), np.zeros(augmented.width)

    def factor_run(run: tuple[int, int]) -> None:
        checkpoint()
        start, stop = bounds[run[0]], bounds[run[1]]
        rows = slice(start, stop) if order is None else order[start:stop]
        block = augmented.take(rows).block(slice(0, stop - start), unshifted)[first:]
        if weights is not None:
            block *= np.sqrt(weights[rows])
        factor_groups(block, bounds[run[0] : run[1] + 1] - start, factors[run[0] : run[1]])

    cuts = np.unique(np.searchsorted(bounds, np.arange(0, bounds[-1], _CELLS_IN_A_RUN // size + 1)))
    Threads().map(factor_run, zip(cuts.tolist(), [*cuts[1:].tolist(), n_groups], strict=False))
    return _solve(factors, n_rows, intercept)


def _solve(factors: Floats, n_rows: NDArray[np.intp], intercept: bool) -> GroupFits:
    triangles, effects, size = factors[:, :-1, :-1], factors[:, :-1, -1], factors.shape[1] - 1
    squares = np.square(triangles).sum(axis=1)
    is_zero, inverses = squares == 0, np.zeros_like(triangles)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for j in range(size):
            inverses[:, :j, j], inverses[:, j, j] = (
                -np.einsum("gik,gk->gi", inverses[:, :j, :j], triangles[:, :j, j]),
                1,
            )
            inverses[:, :, j] /= np.where(is_zero[:, j], np.inf, triangles[:, j, j])[:, None]
        variances = np.square(inverses).sum(axis=2)
        solved = (variances * squares < _MOST_INFLATION).all(axis=1) & (n_rows > size - is_zero.sum(axis=1))
        coefficients = np.einsum("gik,gk->gi", inverses, effects)
    explained = np.square(effects[:, int(intercept) :]).sum(axis=1)
    return GroupFits(
        coefficients, inverses, np.sqrt(variances), explained, factors[:, -1, -1] ** 2, n_rows, is_zero, solved
    )
