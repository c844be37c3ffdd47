"""The rows of an elastic net, laid out to suit their shape. Coefficients start with the intercept."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.model_matrix import Matrix
from yanagi.core.limits import MOST_COEFFICIENTS
from yanagi.core.types import Floats, Indices
from yanagi.linear.basis import unshifted
from yanagi.linear.likelihood import Likelihood, LinearProblem, Problem, null_model
from yanagi.linear.quadratic import GramQuadratic, Quadratic, SparseQuadratic
from yanagi.linear.scales import centred_squares
from yanagi.losses.expansion import Expansion
from yanagi.losses.regression import HalfSquaredError

_ALWAYS_NARROW = 200
_MOST_IN_A_GRAM = 1500
_SPARSE_COST = 30  # of a product of two sparse cells, against dense ones
_LEAST_CURVATURE = 1e-28
_LEAST_SHARE_LEFT = 1e-5  # of the terms of a sum, for rounding to leave it ten digits


@dataclass(frozen=True, eq=False, kw_only=True)
class Slope:
    """Half the deviance at some coefficients, with minus its gradient."""

    coefficients: Floats
    loss: float
    gradient: Floats
    expansions: list[Expansion]
    """Of runs of the rows, in order."""


class PathRows(ABC):
    """Coefficients are those of the columns less `shift`."""

    has_all_in_view = False
    """Whether a quadratic in all columns is cheap."""
    is_quadratic = False
    """Whether that quadratic is the loss itself."""

    rows: Problem
    intercept: bool
    shift: Floats
    moments: Floats
    """`Matrix.moments` of the shifted columns."""

    @property
    def variances(self) -> Floats:
        """Of the columns. One that is constant but for rounding has 0."""
        sums, squares = self.moments
        return np.asarray(centred_squares(sums, squares, self.shift) / sums[0])

    @property
    def is_free(self) -> NDArray[np.bool_]:
        """Which slopes may leave 0. That of a constant column is the intercept's job."""
        return (self.variances > 0) | (not self.intercept)

    def per_slope(self, of_columns: NDArray[Any], of_ones: float) -> NDArray[Any]:
        """From a value for each column to one for each slope."""
        return of_columns

    def start(self) -> tuple[Floats, float]:
        """The coefficients of the model with no terms, and a row's mean curvature there."""
        intercepts, curvatures = null_model(self.rows, self.intercept)
        return np.append(intercepts, np.zeros(len(self.shift))), float(curvatures[0])

    def packed(self, coefficients: Floats) -> Floats:
        """From the (1 + width, scores) coefficients of the columns as they are, to the vector that `at` takes."""
        return unshifted(coefficients[:, 0], -self.shift)

    def unpacked(self, vector: Floats) -> Floats:
        """The reverse of `packed`."""
        return unshifted(vector, self.shift)[:, None]

    def residual_squares(self, coefficients: Floats) -> float | None:
        """Of least squares at some `unpacked` coefficients, if it is known to ten digits without the rows."""
        return None

    @abstractmethod
    def at(self, coefficients: Floats) -> Slope:
        """One pass over the rows, at most."""

    @abstractmethod
    def quadratic(self, slope: Slope, columns: Indices) -> Quadratic:
        """The curvature there, in these columns."""

    def _of_products(self, products: Floats, columns: Indices) -> Quadratic:
        places = np.append(0, 1 + columns)
        return GramQuadratic(products[np.ix_(places, places)], self.intercept)

    def _curvatures(self, slope: Slope) -> Floats:
        curvatures = np.concatenate([expansion.curvatures()[0] for expansion in slope.expansions])
        return np.maximum(curvatures, _LEAST_CURVATURE * curvatures.max()) * self.rows.weights


def path_rows(rows: Problem, intercept: bool) -> PathRows:
    if not isinstance(rows, LinearProblem) or _is_wide(rows.matrix):
        return WideRows(rows, intercept)
    if isinstance(rows.loss, HalfSquaredError):
        return CrossProducts.of_parts(rows, [rows], intercept)[0]
    return NarrowRows(rows, intercept)


def has_cross_products(rows: Problem) -> TypeGuard[LinearProblem]:
    """Whether `path_rows` gives `CrossProducts`."""
    return isinstance(rows, LinearProblem) and isinstance(rows.loss, HalfSquaredError) and not _is_wide(rows.matrix)


def _is_wide(matrix: Matrix) -> bool:
    most = _MOST_IN_A_GRAM if len(matrix.sparse_places) else MOST_COEFFICIENTS
    return matrix.width > max(min(matrix.n_rows, most), _ALWAYS_NARROW)


class NarrowRows(PathRows):
    """Few enough columns for all their cross products."""

    rows: LinearProblem
    has_all_in_view = True

    def __init__(self, rows: LinearProblem, intercept: bool) -> None:
        self.rows = rows
        self.intercept = intercept
        self.shift = rows.shift * intercept
        self.moments = rows.matrix.moments(rows.weights, self.shift)
        self._likelihood = Likelihood(rows, self.shift)

    def at(self, coefficients: Floats) -> Slope:
        point = self._likelihood.at(coefficients[:, None])
        return Slope(
            coefficients=coefficients,
            loss=point.deviance / 2,
            gradient=point.gradient[:, 0],
            expansions=list(point.expansions.values()),
        )

    def quadratic(self, slope: Slope, columns: Indices) -> Quadratic:
        return self._of_products(self.rows.matrix.cross_products(self._curvatures(slope), self.shift), columns)


class CrossProducts(PathRows):
    """Least squares on few columns, which needs the rows only once."""

    rows: LinearProblem
    has_all_in_view = True
    is_quadratic = True

    def __init__(self, rows: LinearProblem, intercept: bool, centre: float, products: Floats) -> None:
        """`products` are of the ones, the shifted columns and the outcome less `centre`, in some of these rows."""
        self.rows = rows
        self.intercept = intercept
        self.shift = rows.shift * intercept
        self._centre = centre
        self._products = products
        self.moments = np.array([products[0, :-1], np.diag(products)[:-1]])

    @classmethod
    def of_parts(cls, rows: LinearProblem, parts: Iterable[LinearProblem], intercept: bool) -> list["CrossProducts"]:
        """For each of some parts of the rows. They have one origin, so that they can be `joined`."""

        def explained(part: LinearProblem) -> Floats:
            return part.outcome if part.offset is None else part.outcome - part.offset

        centre = float(np.average(explained(rows), weights=rows.weights)) if intercept else 0.0
        shift = np.append(rows.shift * intercept, centre)
        found = []
        for part in parts:
            weights = None if (part.weights == 1).all() else part.weights
            products = part.matrix.with_column(explained(part)).cross_products(weights, shift)
            found.append(cls(rows, intercept, centre, products))
        return found

    def joined(self, others: Iterable["CrossProducts"]) -> "CrossProducts":
        products = sum((other._products for other in others), self._products)  # noqa: SLF001
        return CrossProducts(self.rows, self.intercept, self._centre, products)

    def start(self) -> tuple[Floats, float]:
        mean = self._centre + self._products[0, -1] / self._products[0, 0]
        return np.append(self.intercept * mean, np.zeros(len(self.shift))), 1.0

    def deviances(self, coefficients: Floats) -> Floats:
        """The residual sum of squares for each column of coefficients, which are of the columns as they are."""
        residuals = np.vstack([-unshifted(coefficients, -self.shift), np.ones(coefficients.shape[1])])
        residuals[0] += self._centre
        return np.maximum(np.einsum("ca,ca->a", residuals, self._products @ residuals), 0)

    def residual_squares(self, coefficients: Floats) -> float | None:
        squares = float(self.deviances(coefficients)[0])
        sizes = np.append(np.abs(unshifted(coefficients[:, 0], -self.shift)), 1)
        sizes[0] += abs(self._centre)
        cancelled = (sizes @ np.sqrt(np.diag(self._products))) ** 2
        return squares if squares > _LEAST_SHARE_LEFT * cancelled else None

    def at(self, coefficients: Floats) -> Slope:
        residual = np.append(-coefficients, 1)  # as a combination of the ones, the columns and the outcome
        residual[0] += self._centre
        products = self._products @ residual
        loss = max(float(residual @ products) / 2, 0.0)
        return Slope(coefficients=coefficients, loss=loss, gradient=products[:-1], expansions=[])

    def quadratic(self, slope: Slope, columns: Indices) -> Quadratic:
        return self._of_products(self._products, columns)


class WideRows(PathRows):
    """Many columns, of which a fit looks closely at few. They are held as the rows of a dense or a sparse array."""

    def __init__(self, rows: Problem, intercept: bool) -> None:
        weights = np.require(rows.weights, np.float64, ["C", "W"])
        self.rows = replace(rows, outcome=np.require(rows.outcome, None, ["C", "W"]), weights=weights)
        self.intercept = intercept
        self._columns: Any
        if isinstance(rows, LinearProblem):
            self.shift = rows.shift * intercept
            self._columns = rows.matrix.dense_block(slice(0, len(weights)), self.shift)[1:]
            if len(rows.matrix.sparse_places):
                self._columns = _compressed(rows.matrix, self._columns)
        else:
            self._columns, self.shift = _shifted_where_full(rows.matrix.T.tocsr(), intercept)
        self._is_sparse = not isinstance(self._columns, np.ndarray)
        if self._is_sparse:
            squares = self._columns.power(2) @ weights
        else:
            squares = np.einsum("cr,cr,r->c", self._columns, self._columns, weights)
        total = weights.sum()
        self.moments = np.array([np.append(total, self._columns @ weights), np.append(total, squares)])

    def _scores(self, coefficients: Floats) -> Floats:
        """(scores, rows) with the offset, from (1 + width, scores) coefficients."""
        active = np.flatnonzero(coefficients[1:].any(axis=1))
        scores = coefficients[1 + active].T @ self._columns[active] + coefficients[0][:, None]
        return np.ascontiguousarray(scores if self.rows.offset is None else scores + self.rows.offset)

    def _is_worth_a_gram(self, chosen: Any, n_slopes: int) -> bool:
        """Whether some slopes of these columns should have their curvature in one dense matrix."""
        n_columns, n_rows = chosen.shape
        if self._is_sparse:
            return bool(n_slopes <= _MOST_IN_A_GRAM and _SPARSE_COST * chosen.nnz > n_rows * n_columns)
        return bool(n_slopes <= max(_MOST_IN_A_GRAM, min(n_rows, MOST_COEFFICIENTS)))

    def at(self, coefficients: Floats) -> Slope:
        rows = self.rows
        residuals, expansion = rows.loss.expand(rows.outcome, self._scores(coefficients[:, None]), rows.weights)
        gradient = np.append(residuals.sum(), self._columns @ residuals[0])
        return Slope(coefficients=coefficients, loss=expansion.deviance / 2, gradient=gradient, expansions=[expansion])

    def quadratic(self, slope: Slope, columns: Indices) -> Quadratic:
        from scipy.sparse import csc_array

        curvatures = self._curvatures(slope)
        chosen = self._columns[columns]
        if not self._is_worth_a_gram(chosen, len(columns)):
            return SparseQuadratic(csc_array(chosen.T), curvatures, self.intercept)
        block = np.vstack([np.ones(len(curvatures)), chosen.toarray() if self._is_sparse else chosen])
        block *= np.sqrt(curvatures)
        return GramQuadratic(block @ block.T, self.intercept)


def _compressed(matrix: Matrix, dense: Floats) -> Any:
    """A sparse array with a row for each of the matrix's columns, given the dense ones."""
    from scipy.sparse import csr_array, vstack

    stacked = vstack([csr_array(dense), matrix.sparse.T.tocsr()], format="csr")
    stacked.sum_duplicates()
    stacked.eliminate_zeros()
    return stacked[np.argsort(np.concatenate([matrix.dense_places, matrix.sparse_places]))]


def _shifted_where_full(columns: Any, intercept: bool) -> tuple[Any, Floats]:
    """Only a column without zeros can lie far from 0, and it can be shifted in place. The columns are the rows."""
    counts = np.diff(columns.indptr)
    shift = np.where((counts == columns.shape[1]) & intercept, columns.mean(axis=1), 0.0)
    if shift.any():
        columns.data -= np.repeat(shift, counts)
    return columns, shift
