"""Least squares for thousands of groups in one pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats, Indices
from yanagi.linear.group_kernels import factor_groups, sort_by_group
from yanagi.linear.inference import robust_weights
from yanagi.parallel.threads import Threads, checkpoint

_CELLS_IN_A_RUN = 100_000
_MOST_INFLATION = 1e10


@dataclass(frozen=True, kw_only=True)
class GroupFits:
    """A row for each group. Coefficients start with the intercept, where there is one."""

    intercept: bool
    coefficients: Floats
    inverses: Floats
    """The inverse of each R factor."""
    effects: Floats
    """The outcome's coordinates along the columns, but for the intercept."""
    residual_squares: Floats
    n_rows: Indices
    is_zero: NDArray[np.bool_]
    """Marks the columns that hold only zeros in a group. They are left out of its fit."""
    solved: NDArray[np.bool_]
    """False where a group has too few rows or is near a loss of rank, and needs the care of a fit of its own."""

    @cached_property
    def ranks(self) -> Indices:
        return np.asarray((~self.is_zero).sum(axis=1))

    @cached_property
    def variances(self) -> Floats:
        """Of the errors."""
        return self.residual_squares / np.maximum(self.n_rows - self.ranks, 1)

    def _blocks(self, matrix: Matrix, groups: Indices) -> Iterator[tuple[slice, Floats, Indices]]:
        for rows in matrix.blocks(width=self.inverses[0].size // 4):
            yield rows, matrix.block(rows, np.zeros(matrix.width))[int(not self.intercept) :], groups[rows]

    def fitted(self, matrix: Matrix, groups: Indices) -> tuple[Floats, NDArray[np.bool_]]:
        """Each row's value under its group's fit, and whether it uses a column that the fit left out."""
        fitted = np.zeros(matrix.n_rows)
        unseen = np.empty(matrix.n_rows, np.bool_)
        for rows, block, own in self._blocks(matrix, groups):
            for column, slopes in zip(block, self.coefficients[own].T, strict=True):
                fitted[rows] += column * slopes
            unseen[rows] = ((block != 0) & self.is_zero[own].T).any(axis=0)
        return fitted, unseen

    def _coordinates(self, block: Floats, own: Indices) -> Floats:
        return np.asarray(np.einsum("jr,rjk->kr", block, self.inverses[own]))

    def squared_lengths(self, matrix: Matrix, groups: Indices) -> Floats:
        """Each row's leverage in its group, at a weight of 1."""
        lengths = np.empty(matrix.n_rows)
        for rows, block, own in self._blocks(matrix, groups):
            lengths[rows] = np.square(self._coordinates(block, own)).sum(axis=0)
        return lengths

    def robust_covariances(
        self, matrix: Matrix, outcome: Floats, weights: Floats | None, groups: Indices, kind: str
    ) -> Floats:
        """The HC covariance of each group's coordinates, from the training rows."""
        residuals = outcome - self.fitted(matrix, groups)[0]
        lengths = partial(self.squared_lengths, matrix, groups)
        weights = np.ones(len(groups)) if weights is None else weights
        parts = robust_weights(
            kind, residuals, weights, lengths=lengths, n_rows=self.n_rows[groups], rank=self.ranks[groups]
        )
        meats = np.zeros_like(self.inverses)
        for rows, block, own in self._blocks(matrix, groups):
            scores = self._coordinates(block, own) * np.sqrt(parts[rows])
            for j, k in zip(*np.tril_indices(len(scores)), strict=True):
                np.add.at(meats[:, j, k], own, scores[j] * scores[k])
        return meats + np.tril(meats, -1).swapaxes(1, 2)


def fit_groups(
    matrix: Matrix, outcome: Floats, weights: Floats | None, *, groups: Indices, n_groups: int, intercept: bool
) -> GroupFits:
    """Fit each group, by QR. `groups` are codes from 0."""
    n_rows = np.bincount(groups, minlength=n_groups)
    bounds = np.append(0, np.cumsum(n_rows))
    order = None
    if (groups[1:] < groups[:-1]).any():
        order = np.empty(len(groups), np.intp)
        sort_by_group(np.array(groups, np.intp), bounds[:-1].copy(), order)
    augmented = matrix.with_column(outcome)
    first = 0 if intercept else 1
    size = augmented.width + 1 - first
    factors = np.zeros((n_groups, size, size))
    unshifted = np.zeros(augmented.width)

    def factor_run(run: tuple[int, int]) -> None:
        checkpoint()
        start = bounds[run[0]]
        stop = bounds[run[1]]
        rows = slice(start, stop) if order is None else order[start:stop]
        block = augmented.take(rows).block(slice(0, stop - start), unshifted)[first:]
        if weights is not None:
            block *= np.sqrt(weights[rows])
        factor_groups(block, bounds[run[0] : run[1] + 1] - start, factors[run[0] : run[1]])

    cuts = np.unique(np.searchsorted(bounds, np.arange(0, bounds[-1], _CELLS_IN_A_RUN // size + 1)))
    Threads().map(factor_run, zip(cuts.tolist(), [*cuts[1:].tolist(), n_groups], strict=False))
    return _solve(factors, n_rows, intercept)


def _solve(factors: Floats, n_rows: Indices, intercept: bool) -> GroupFits:
    r_factors = factors[:, :-1, :-1]
    effects = factors[:, :-1, -1]
    size = factors.shape[1] - 1
    squares = np.square(r_factors).sum(axis=1)
    is_zero = squares == 0
    inverses = np.zeros_like(r_factors)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for j in range(size):
            inverses[:, :j, j] = -np.einsum("gik,gk->gi", inverses[:, :j, :j], r_factors[:, :j, j])
            inverses[:, j, j] = 1
            inverses[:, :, j] /= np.where(is_zero[:, j], np.inf, r_factors[:, j, j])[:, None]
        variances = np.square(inverses).sum(axis=2)
        solved = (variances * squares < _MOST_INFLATION).all(axis=1) & (n_rows > size - is_zero.sum(axis=1))
        coefficients = np.einsum("gik,gk->gi", inverses, effects)
    inverses[~solved] = 0
    coefficients[~solved] = 0
    slopes = effects[:, int(intercept) :]
    residual = factors[:, -1, -1] ** 2
    return GroupFits(
        intercept=intercept,
        coefficients=coefficients,
        inverses=inverses,
        effects=slopes,
        residual_squares=residual,
        n_rows=n_rows,
        is_zero=is_zero,
        solved=solved,
    )
