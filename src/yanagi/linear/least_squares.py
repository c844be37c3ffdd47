"""Ordinary and weighted least squares."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from yanagi.core.types import Floats
from yanagi.linear.basis import Basis, find_basis
from yanagi.linear.blocks import Block, qr_of_blocks
from yanagi.linear.exact_sums import add_exact_gradient
from yanagi.linear.qr import QRFactor
from yanagi.parallel.partitions import Partitions

_INFLATION_WORTH_REFINING = 1e4
_CELLS_CHEAP_TO_REFINE = 20_000
_MOST_REFINEMENTS = 4
_EPSILON = np.finfo(float).eps


@dataclass(frozen=True, kw_only=True)
class LeastSquares:
    """A solved problem."""

    coefficients: Floats
    """The intercept, then one for each column; 0 where aliased."""
    basis: Basis
    residual_squares: float
    effects: Floats
    """The outcome's coordinates along the kept columns, but for the intercept."""
    n_rows: int
    inflation: float
    """The largest variance inflation factor."""

    @property
    def rank(self) -> int:
        return len(self.basis.kept)

    @property
    def explained_squares(self) -> float:
        """About the mean where there is an intercept, and about 0 otherwise."""
        return float(self.effects @ self.effects)

    @property
    def variance(self) -> float:
        """The estimated variance of the errors."""
        return self.residual_squares / (self.n_rows - self.rank) if self.n_rows > self.rank else np.nan


def solve(qr: QRFactor, intercept: bool) -> LeastSquares:
    """Regress an R factor's last column on the others."""
    basis, rotated = find_basis(qr, len(qr.shift) - 1, intercept)
    effects = rotated[: len(basis.kept), 0]
    rest = rotated[len(basis.kept) :, 0]
    coefficients = basis.to_coefficients(effects)
    if intercept:
        coefficients[0] += qr.shift[-1]
    columns = (qr if intercept else qr.shifted(0 * qr.shift)).factor[:, basis.kept]
    inflation = np.square(basis.inverse * np.linalg.norm(columns, axis=0)[:, None]).sum(axis=1).max(initial=1)
    return LeastSquares(
        coefficients=coefficients,
        basis=basis,
        residual_squares=float(rest @ rest),
        effects=effects[int(intercept) :],
        n_rows=qr.n_rows,
        inflation=inflation,
    )


def least_squares(blocks: Partitions[Block], intercept: bool) -> LeastSquares:
    """Solve, then refine where that is cheap or where the conditioning calls for it."""
    fit = solve(qr_of_blocks(blocks), intercept)
    if fit.inflation > _INFLATION_WORTH_REFINING or fit.n_rows * len(fit.coefficients) < _CELLS_CHEAP_TO_REFINE:
        return _refined(fit, blocks)
    return fit


def _refined(fit: LeastSquares, blocks: Partitions[Block]) -> LeastSquares:
    """Newton steps on an all but exact gradient. Unlike refitting the residuals, this works when they are large."""
    basis = fit.basis
    coefficients = fit.coefficients
    for _ in range(_MOST_REFINEMENTS):
        terms, squares = blocks.map(functools.partial(_exact_gradient, coefficients)).reduce(_summed)
        gradient = terms.sum(axis=1)
        gradient[1:] -= basis.shift * gradient[0]
        step = basis.inverse.T @ gradient[basis.kept]
        change = basis.to_coefficients(step)
        coefficients = coefficients - change
        # A step shrinks the error by the precision of the R factor, so the next one would be this small.
        if (np.abs(change) * (1e3 * _EPSILON * fit.inflation) <= _EPSILON * np.abs(coefficients)).all():
            break
    return replace(fit, coefficients=coefficients, residual_squares=max(float(squares - step @ step), 0.0))


def _exact_gradient(coefficients: Floats, block: Block) -> tuple[Floats, float]:
    """Each entry as a high and a low part, and the residuals' sum of squares."""
    augmented = block.augmented
    weights = block.weights
    gradient = np.zeros((augmented.width + 1, 2))
    squares = 0.0
    signed = np.append(coefficients, -1)
    unshifted = np.zeros(augmented.width)
    n_dense = augmented.dense.n_columns + 1
    n_slots = n_dense + augmented.at.shape[1]
    for rows in augmented.blocks(width=n_slots):
        shape = rows.stop - rows.start, n_slots
        values = np.empty(shape)
        at = np.zeros(shape, np.int32)
        values[:, :n_dense] = augmented.dense_block(rows, unshifted).T
        values[:, n_dense:] = augmented.values[rows]
        at[:, 1:n_dense] = 1 + augmented.dense_places
        at[:, n_dense:] = 1 + augmented.sparse_places[augmented.at[rows]]
        block_weights = np.ones(len(at)) if weights is None else np.array(weights[rows], np.float64)
        squares += add_exact_gradient(values, at, block_weights, signed, gradient)
    return gradient[:-1], squares


def _summed(parts: list[tuple[Floats, float]]) -> tuple[Floats, float]:
    """The blocks' gradients all but cancel, so they are added without rounding."""
    entries = np.hstack([gradient for gradient, _ in parts]).tolist()
    high = [math.fsum(terms) for terms in entries]
    low = [math.fsum([*terms, -total]) for terms, total in zip(entries, high, strict=True)]
    return np.column_stack([high, low]), sum(squares for _, squares in parts)
