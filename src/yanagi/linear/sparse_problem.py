"""A linear model's rows where the model matrix is sparse, and the products with it that a solver needs."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.sparse import Compressed
from yanagi.core.types import Floats
from yanagi.linear.scales import standard_deviations
from yanagi.linear.sparse_kernels import add_curved, add_sums
from yanagi.losses.base import Loss
from yanagi.losses.expansion import Expansion
from yanagi.parallel.threads import Threads, checkpoint, spans

_CELLS_IN_A_PIECE = 500_000
_MOST_PIECES = 8
_CELLS_A_COLUMN = 20  # in a piece; with fewer, adding up the pieces' sums would cost too much
_FAR_FROM_ZERO = 1e-4  # a column's variance over its mean square


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseProblem:
    """As `LinearProblem`. Coefficients are (1 + columns, scores), with the intercepts first."""

    matrix: Any
    """A CSR array of finite numbers."""
    outcome: NDArray[Any]
    weights: Floats
    loss: Loss
    offset: Floats | None = None

    @functools.cached_property
    def _cells(self) -> Compressed:
        return Compressed.of(self.matrix)

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(
            self,
            matrix=self.matrix[rows],
            outcome=self.outcome[rows],
            weights=self.weights[rows],
            offset=None if self.offset is None else self.offset[..., rows],
        )

    @functools.cached_property
    def spread(self) -> Floats:
        """Each column's weighted standard deviation, with 1 for a constant."""
        _, sums, squares = self.column_sums(self.weights, self.weights)
        shift = np.zeros(len(sums) - 1)
        far = np.flatnonzero(sums[1:] ** 2 > (1 - _FAR_FROM_ZERO) * squares[1:] * sums[0])
        if len(far):  # such a column has hardly any zeros, and its squares would swamp its variance
            shift[far] = sums[1 + far] / sums[0]
            shifted = self.matrix[:, far].toarray() - shift[far]
            sums[1 + far] = self.weights @ shifted
            squares[1 + far] = self.weights @ shifted**2
        return standard_deviations(sums, squares, shift)

    def scores(self, coefficients: Floats) -> Floats:
        """(scores, rows), without the offset."""
        return np.ascontiguousarray((self.matrix @ coefficients[1:] + coefficients[0]).T)

    def expand(self, scores: Floats) -> tuple[Floats, Expansion]:
        """`Loss.expand` at these scores plus the offset."""
        return self.loss.expand(self.outcome, scores + (0.0 if self.offset is None else self.offset), self.weights)

    def column_sums(self, residuals: Floats, curvatures: Floats) -> Floats:
        """Three rows: the sums of residual × x, curvature × x and curvature × x², for a column of ones and the rest."""

        def of_piece(span: tuple[int, int]) -> Floats:
            sums = np.zeros((self.matrix.shape[1] + 1, 3))
            add_sums(self._cells, span[0], span[1], residuals, curvatures, sums)
            return sums

        return np.ascontiguousarray(self._summed(of_piece).T)

    def hessian_times(self, expansion: Expansion, curvatures: Floats, direction: Floats) -> tuple[Floats, Floats]:
        """The Hessian times a change in the coefficients, and that change in the scores. `curvatures` are weighted."""
        if self.loss.n_outputs > 1:
            checkpoint()
            moved = self.scores(direction)
            curved = moved.copy()
            expansion.multiply_by_hessian(curved)
            return np.vstack([curved.sum(axis=1), self.matrix.T @ curved.T]), moved
        moved = np.empty_like(curvatures)

        def of_piece(span: tuple[int, int]) -> Floats:
            product = np.zeros(len(direction))
            add_curved(self._cells, span[0], span[1], direction.ravel(), curvatures[0], moved[0], product)
            return product

        return self._summed(of_piece)[:, None], moved

    def _summed(self, of_piece: Callable[[tuple[int, int]], Floats]) -> Floats:
        """Over spans of rows, which do not depend on the number of threads."""
        n_rows, n_columns = self.matrix.shape
        n_pieces = self.matrix.nnz // max(_CELLS_IN_A_PIECE, _CELLS_A_COLUMN * n_columns)
        pieces = spans(n_rows, 1 << (min(max(n_pieces, 1), _MOST_PIECES).bit_length() - 1))
        checkpoint()
        if len(pieces) == 1:
            return of_piece(pieces[0])
        return np.asarray(functools.reduce(np.add, Threads().map(of_piece, pieces)))
