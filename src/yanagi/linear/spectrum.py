"""Ridge regression: every alpha from one decomposition."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from yanagi.arrays import lapack
from yanagi.arrays.model_matrix import Matrix
from yanagi.arrays.rounding import is_rounding
from yanagi.core.types import Floats
from yanagi.linear.qr import QRFactor, qr_factor
from yanagi.linear.row_space import RowDirections, centre, left_vectors
from yanagi.linear.scales import centred_squares, column_scales
from yanagi.linear.singular import singular_vectors

_MOST_CONDITION = 1e9
_N_ALPHAS = 100
_LEAST_ALPHA = 1e-6  # of the default path, as a share of the smallest sum of squares
_WIDEST_FREE_PATH = 500


@dataclass(frozen=True, kw_only=True)
class Spectrum:
    """The singular value decomposition of the centred and scaled columns, and the outcome along it."""

    directions: Floats | RowDirections
    """Right singular vectors as columns, divided by the scales, so that they apply to the columns' own units.
    Where there is no path (see `has_path`), they only act as such at one alpha."""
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

    def projection(self, augmented: Matrix) -> Callable[[slice], Floats]:
        """A function from a run of rows, whose last column is the outcome, to their scores along the directions."""
        directions = self.directions
        if isinstance(directions, RowDirections) and directions.source is augmented:
            return lambda rows: directions.scores[rows].copy()
        return augmented.projection(np.pad(np.asarray(directions), [(1, 1), (0, 0)]), self.means)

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
        shrunk = self.products / (self.eigenvalues + alpha)
        explained = shrunk @ self.products + alpha * np.square(self.directions @ shrunk * self.scales).sum()
        return max(float(self.outcome_squares - explained), 0.0)

    def default_alphas(self) -> Floats:
        """From all but unpenalised to all but constant."""
        return np.geomspace(
            _LEAST_ALPHA * self.least_squares, 1e3 * self.eigenvalues.max(initial=self.least_squares), _N_ALPHAS
        )


def _least(squares: Floats) -> float:
    return float(squares[squares > 0].min()) if (squares > 0).any() else 1.0


def spectrum_of(qr: QRFactor, intercept: bool, standardize: bool) -> Spectrum:
    """Decompose an R factor whose last column is the outcome."""
    columns = qr.factor[1:, 1:] if intercept else qr.shifted(0 * qr.shift).factor[:, 1:]
    outcome = columns[:, -1]
    columns = columns[:, :-1]
    spread = np.einsum("ij,ij->j", qr.factor[1:, 1:-1], qr.factor[1:, 1:-1])
    varies = ~is_rounding(np.sqrt(spread / qr.total_weight), qr.means[:-1])
    scales = column_scales(spread * varies, qr.total_weight) if standardize else np.ones(len(spread))
    columns = columns * ((varies if intercept else 1) / scales)
    left, singular, right = singular_vectors(columns)
    right /= scales[:, None]
    return Spectrum(
        directions=right,
        eigenvalues=singular**2,
        products=singular * (outcome @ left),
        means=qr.means if intercept else np.zeros_like(qr.means),
        scales=scales,
        total_weight=qr.total_weight,
        intercept=intercept,
        least_squares=_least(np.einsum("ij,ij->j", columns, columns)),
        outcome_squares=float(outcome @ outcome),
    )


def decompose(
    augmented: Matrix, weights: Floats | None, intercept: bool, standardize: bool, alphas: Floats | None
) -> Spectrum:
    """Decompose a matrix whose last column is the outcome, precisely enough for `alphas` or the default path."""
    is_long = intercept and augmented.n_rows > augmented.width > 1 and (alphas is None or alphas.min() > 0)
    quick = _from_cross_products(augmented, weights, standardize, alphas) if is_long else None
    if augmented.width > 2 * augmented.n_rows > 0:
        quick = _from_rows(augmented, weights, intercept, standardize)
    factored = qr_factor if augmented.n_rows > augmented.width else _centred
    return quick or spectrum_of(factored(augmented, weights), intercept, standardize)


def _centred(matrix: Matrix, weights: Floats | None) -> QRFactor:
    """QR would not shorten a wide matrix, and `spectrum_of` needs only its first step, which takes out the means."""
    shift = matrix.rough_means()
    weights = np.ones(matrix.n_rows) if weights is None else weights
    columns = matrix.block(slice(0, matrix.n_rows), shift)
    rows = np.empty((matrix.width + 1, matrix.n_rows + 1))
    means = np.append(1, columns[1:] @ weights / weights.sum())
    np.subtract(columns, means[:, None], out=rows[:, 1:])
    rows[:, 0] = means
    rows *= np.sqrt(np.append(weights.sum(), weights))
    return QRFactor(factor=rows.T, shift=shift, n_rows=matrix.n_rows)


def _from_rows(augmented: Matrix, weights: Floats | None, intercept: bool, standardize: bool) -> Spectrum | None:
    """For a wide matrix, which is copied once and then changed in place. None where that would be imprecise."""
    heaviest = 0 if weights is None else int(weights.argmax())
    shift = np.zeros(augmented.width)
    shift[augmented.dense_places] = augmented.dense_block(slice(heaviest, heaviest + 1), shift)[1:, 0]
    block = augmented.block(slice(0, augmented.n_rows), shift)[1:]
    roots = np.ones(augmented.n_rows) if weights is None else np.sqrt(weights, dtype=np.float64)
    total = float(roots @ roots)
    means, squares = np.empty((2, len(block)))
    centre(block, roots, means, squares)
    means += shift
    columns = block[:-1]
    squares = squares[:-1]
    varies = ~is_rounding(np.sqrt(squares / total), means[:-1])
    scales = column_scales(squares * varies, total) if standardize else np.ones(len(columns))
    if not intercept:
        block += np.outer(means, roots)
        squares += total * means[:-1] ** 2
    units = (varies if intercept else 1) / scales
    columns *= units[:, None]
    squares *= units**2
    found = left_vectors(columns, np.sqrt(squares))
    if found is None:
        return None
    eigenvalues, left = found
    singular = np.sqrt(eigenvalues)
    scores = left * singular / roots[:, None]
    return Spectrum(
        directions=RowDirections(
            columns=columns, mixes=left / singular, scales=scales, source=augmented, scores=scores
        ),
        eigenvalues=eigenvalues,
        products=singular * (block[-1] @ left),
        means=means if intercept else np.zeros_like(means),
        scales=scales,
        total_weight=total,
        intercept=intercept,
        least_squares=_least(squares),
        outcome_squares=float(block[-1] @ block[-1]),
    )


def _from_cross_products(
    augmented: Matrix, weights: Floats | None, standardize: bool, alphas: Floats | None
) -> Spectrum | None:
    """None where that would be imprecise."""
    shift = augmented.rough_means()
    products = augmented.cross_products(weights, shift)
    sums = products[0, 1:]
    total = products[0, 0]
    squares = centred_squares(products[0], np.diag(products), shift)
    scales = column_scales(squares[:-1], total) if standardize else np.ones(augmented.width - 1)
    units = (squares > 0) / np.append(scales, 1)
    scaled = products[1:, 1:] - np.outer(sums, sums / total)
    scaled *= units
    scaled *= units[:, None]
    inputs = scaled[:-1, :-1]
    least = _least(np.diag(scaled)[:-1])
    least_alpha = _LEAST_ALPHA * least if alphas is None else alphas.min()
    if not has_path(alphas, len(inputs)) and lapack.dlange("1", inputs.T) / _MOST_CONDITION < least_alpha:
        eigenvalues, directions = _conjugate_directions(inputs, least_alpha)
    else:
        eigenvalues, directions = np.linalg.eigh(inputs)
        if eigenvalues[-1] / _MOST_CONDITION >= eigenvalues[0] + least_alpha:
            return None
    along = scaled[-1, :-1] @ directions
    means = shift + sums / total
    directions /= scales[:, None]
    return Spectrum(
        directions=directions,
        eigenvalues=np.maximum(eigenvalues, 0),
        products=along,
        means=means,
        scales=scales,
        total_weight=total,
        intercept=True,
        least_squares=least,
        outcome_squares=squares[-1],
    )


def has_path(alphas: Floats | None, width: int) -> bool:
    """Whether `decompose` serves every alpha. For a wide problem, serving just one takes a fraction of the time."""
    return alphas is None or len(alphas) > 1 or width <= _WIDEST_FREE_PATH


def _conjugate_directions(products: Floats, alpha: float) -> tuple[Floats, Floats]:
    """For one alpha, any directions of unit length that make `products + alpha` diagonal do as eigenvectors would."""
    penalised = products.T.copy("F")
    np.fill_diagonal(penalised, products.diagonal() + alpha)
    directions = lapack.dtrtri(lapack.dpotrf(penalised, overwrite_a=True)[0], overwrite_c=True)[0]
    squares = np.einsum("ij,ij->j", directions, directions)
    directions /= np.sqrt(squares)
    return 1 / squares - alpha, directions
