"""Ridge regression: every alpha from one decomposition."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.linear.triangle import Triangle, triangulate
from yanagi.native.matrix import Floats, Matrix

_MOST_CONDITION = 1e9
_N_ALPHAS = 100
_EPSILON = np.finfo(float).eps


@dataclass(frozen=True)
class Spectrum:
    """The singular value decomposition of the centred and scaled columns, and the outcome along it."""

    directions: Floats
    """Right singular vectors as columns, divided by the scales, so that they apply to the columns' own units."""
    eigenvalues: Floats
    products: Floats
    """The outcome's product with the scores along each direction."""
    means: Floats
    """Of the columns and then the outcome; 0 without an intercept."""
    scales: Floats
    total_weight: float
    intercept: bool
    least_squares: float
    """The smallest sum of squares among the scaled columns that vary."""
    outcome_squares: float

    def shrunk(self, alphas: Floats) -> Floats:
        """The coefficients along the directions, a column for each alpha."""
        return self.products[:, None] / (self.eigenvalues[:, None] + alphas)

    def coefficients(self, alphas: Floats) -> Floats:
        """The intercept and the slopes in the columns' units, a column for each alpha."""
        slopes = self.directions @ self.shrunk(alphas)
        return np.vstack([self.means[-1] - self.means[:-1] @ slopes, slopes])

    def degrees_of_freedom(self, alpha: float) -> float:
        """The trace of the hat matrix, without the intercept."""
        return float(np.sum(self.eigenvalues / (self.eigenvalues + alpha)))

    def residual_squares(self, alpha: float) -> float:
        """On the training rows."""
        explained = np.square(self.products / (self.eigenvalues + alpha)) @ (self.eigenvalues + 2 * alpha)
        return max(float(self.outcome_squares - explained), 0.0)

    def default_alphas(self) -> Floats:
        """From all but unpenalised to all but constant."""
        return np.geomspace(
            1e-6 * self.least_squares, 1e3 * self.eigenvalues.max(initial=self.least_squares), _N_ALPHAS
        )


def column_scales(squares: Floats, total_weight: float) -> Floats:
    """Standard deviations from centred sums of squares, with 1 for a constant."""
    return np.where(squares > 0, np.sqrt(np.maximum(squares, 0) / total_weight), 1.0)


def centred_products(products: Floats) -> Floats:
    """Cross products about the means, from those with a column of ones. A constant column gives exact zeros."""
    centred = products[1:, 1:] - np.outer(products[0, 1:], products[0, 1:] / products[0, 0])
    varies = np.diag(centred) > 1e-12 * np.diag(products)[1:]
    return np.asarray(centred * np.outer(varies, varies))


def _least(squares: Floats) -> float:
    return float(squares[squares > 0].min()) if (squares > 0).any() else 1.0


def spectrum_of(triangle: Triangle, intercept: bool, standardize: bool) -> Spectrum:
    """Decompose a triangle whose last column is the outcome."""
    columns = triangle.factor[1:, 1:] if intercept else triangle.shifted(0 * triangle.shift).factor[:, 1:]
    columns, outcome = columns[:, :-1], columns[:, -1]
    spread = np.square(triangle.factor[1:, 1:-1]).sum(axis=0)
    varies = spread > (16 * _EPSILON * triangle.factor[0, 1:-1]) ** 2
    scales = column_scales(spread * varies, triangle.total_weight) if standardize else np.ones(len(spread))
    columns = columns / scales * (varies if intercept else 1)
    squares = np.square(columns).sum(axis=0)
    order = np.argsort(-squares, kind="stable")  # columns of very different sizes keep their digits in this order
    right, singular, left = np.linalg.svd(columns[:, order].T, full_matrices=False)  # quicker with many columns
    right, left = right.T, left.T
    kept = singular > 4 * max(columns.shape) * _EPSILON * np.sqrt(np.square(right) @ squares[order])
    return Spectrum(
        right[kept][:, np.argsort(order)].T / scales[:, None],
        singular[kept] ** 2,
        (singular * (outcome @ left))[kept],
        triangle.means * intercept,
        scales,
        triangle.total_weight,
        intercept,
        _least(squares),
        float(outcome @ outcome),
    )


def decompose(
    augmented: Matrix, weights: Floats | None, intercept: bool, standardize: bool, least_alpha: float | None
) -> Spectrum:
    """Decompose a matrix whose last column is the outcome, precisely enough for `least_alpha` or the default path."""
    if intercept and augmented.n_rows > augmented.width > 1 and least_alpha != 0:
        shift = augmented.rough_means()
        products = augmented.cross_products(weights, shift)
        centred, total = centred_products(products), products[0, 0]
        scales = column_scales(np.diag(centred)[:-1], total) if standardize else np.ones(augmented.width - 1)
        scaled = centred[:-1, :-1] / np.outer(scales, scales)
        eigenvalues, directions = np.linalg.eigh(scaled)
        least = _least(np.diag(scaled))
        if eigenvalues[-1] / _MOST_CONDITION < eigenvalues[0] + (least_alpha or 1e-6 * least):
            directions /= scales[:, None]
            means, along = shift + products[0, 1:] / total, centred[-1, :-1] @ directions
            eigenvalues = np.maximum(eigenvalues, 0)
            return Spectrum(directions, eigenvalues, along, means, scales, total, intercept, least, centred[-1, -1])
    return spectrum_of(triangulate(augmented, weights), intercept, standardize)


def _errors_by_block(
    spectrum: Spectrum, augmented: Matrix, weights: Floats | None, alphas: Floats, leave_out: bool
) -> Callable[[slice], Floats]:
    """A function that gives some rows' predictions less their outcomes, a column for each alpha."""
    inverses, shrunk = 1 / (spectrum.eigenvalues[:, None] + alphas), spectrum.shrunk(alphas)
    mean_leverage = spectrum.intercept / spectrum.total_weight
    project = augmented.projection(np.pad(spectrum.directions, [(1, 1), (0, 0)]), spectrum.means)
    outcome = augmented.dense.column(augmented.dense.n_columns - 1) - spectrum.means[-1]

    def errors_of(rows: slice) -> Floats:
        scores = project(rows)
        errors: Floats = scores @ shrunk
        errors -= outcome[rows, None]
        if leave_out:
            spare = np.square(scores, out=scores) @ inverses
            if weights is None:
                np.subtract(1 - mean_leverage, spare, out=spare)
            else:
                spare = 1 - (spare + mean_leverage) * weights[rows, None]
            errors /= spare
        return errors

    return errors_of


def left_out_errors(spectrum: Spectrum, augmented: Matrix, weights: Floats | None, alpha: float) -> Floats:
    """For some of the training rows, what the fit without each would predict for it, less its outcome."""
    errors_of = _errors_by_block(spectrum, augmented, weights, np.array([alpha]), leave_out=True)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.vstack([errors_of(rows) for rows in augmented.blocks((0, augmented.n_rows), augmented.width)])[:, 0]


def squared_errors(
    spectrum: Spectrum, augmented: Matrix, weights: Floats | None, alphas: Floats, *, leave_out: bool
) -> Floats:
    """The weighted sum of squared errors at each alpha. With `leave_out`, these are the training rows, and each
    is scored exactly as the fit without it would score it, on the same scales."""
    errors_of = _errors_by_block(spectrum, augmented, weights, alphas, leave_out)

    def summed(span: tuple[int, int]) -> Floats:
        total = np.zeros(len(alphas))
        for rows in augmented.blocks(span, max(augmented.width, len(alphas))):
            errors = errors_of(rows)
            total += (np.ones(len(errors)) if weights is None else weights[rows]) @ np.square(errors, out=errors)
        return total

    def guarded(span: tuple[int, int]) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # a row may be all that a direction has
            return summed(span)

    return np.nan_to_num(np.sum(augmented.in_pieces(guarded), axis=0), nan=np.inf, posinf=np.inf)


def fold_errors(
    augmented: Matrix,
    weights: Floats | None,
    folds: Iterable[tuple[NDArray[Any], NDArray[Any]]],
    alphas: Floats,
    intercept: bool,
    standardize: bool,
) -> Floats:
    """The mean squared error of each alpha over the held-out rows of all folds."""
    total, total_weight = np.zeros(len(alphas)), 0.0
    for fitted, held in folds:
        fitted_weights, held_weights = (None, None) if weights is None else (weights[fitted], weights[held])
        spectrum = decompose(augmented.take(fitted), fitted_weights, intercept, standardize, alphas.min())
        total += squared_errors(spectrum, augmented.take(held), held_weights, alphas, leave_out=False)
        total_weight += len(held) if held_weights is None else held_weights.sum()
    return total / total_weight
