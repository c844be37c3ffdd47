"""The rows of an elastic net with a score for each class."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats, Indices
from yanagi.linear.basis import unshifted
from yanagi.linear.likelihood import Problem, null_model
from yanagi.linear.path_rows import Slope, WideRows
from yanagi.linear.quadratic import GramQuadratic, Quadratic, SparseQuadratic
from yanagi.losses.expansion import SoftmaxExpansion

_ALWAYS_IN_VIEW = 200
_CELLS_IN_A_RUN = 2**18


class MultinomialRows(WideRows):
    """The solver sees one long vector of slopes: the (1 + width, classes) coefficients, row by row.

    The classes' intercepts are thus slopes without a penalty, and the solver's own intercept stays 0.
    """

    def __init__(self, rows: Problem, intercept: bool) -> None:
        super().__init__(rows, intercept)
        self._n_classes = rows.loss.n_outputs
        self.has_all_in_view = (len(self.shift) + 1) * self._n_classes <= _ALWAYS_IN_VIEW

    def per_slope(self, of_columns: NDArray[Any], of_ones: float) -> NDArray[Any]:
        return np.repeat(np.insert(of_columns, 0, of_ones), self._n_classes)

    @property
    def is_free(self) -> NDArray[np.bool_]:
        is_free = self.per_slope(super().is_free, self.intercept)
        is_free[0] = False  # only the intercepts' differences matter
        return is_free

    def start(self) -> tuple[Floats, float]:
        intercepts, curvatures = null_model(self.rows, self.intercept)
        coefficients = np.zeros((len(self.shift) + 1, self._n_classes))
        coefficients[0] = intercepts
        return self.packed(coefficients), float(curvatures.mean())

    def packed(self, coefficients: Floats) -> Floats:
        shifted = unshifted(coefficients, -self.shift)
        shifted[0] -= shifted[0, 0]
        return np.append(0, shifted)

    def unpacked(self, vector: Floats) -> Floats:
        coefficients = unshifted(vector[1:].reshape(-1, self._n_classes), self.shift)
        coefficients[0] -= coefficients[0].mean()
        return coefficients

    def at(self, coefficients: Floats) -> Slope:
        rows = self.rows
        scores = self._scores(coefficients[1:].reshape(-1, self._n_classes))
        residuals, expansion = rows.loss.expand(rows.outcome, scores, rows.weights)
        gradient = np.concatenate([[0], residuals.sum(axis=1), (self._columns @ residuals.T).ravel()])
        return Slope(coefficients=coefficients, loss=expansion.deviance / 2, gradient=gradient, expansions=[expansion])

    def quadratic(self, slope: Slope, columns: Indices) -> Quadratic:
        """A row's Hessian is `diag(p) - pp'`, for its probabilities p."""
        probabilities = cast(SoftmaxExpansion, slope.expansions[0]).probabilities
        terms, classes = np.divmod(columns, self._n_classes)
        used, terms = np.unique(terms, return_inverse=True)
        chosen = self._with_ones(used)
        if self._is_worth_a_gram(chosen, len(columns)):
            return GramQuadratic(np.pad(self._hessian(chosen, terms, classes, probabilities), (1, 0)), intercept=False)
        root = self._root(chosen, terms, classes, probabilities)
        return SparseQuadratic(root, (probabilities * self.rows.weights).ravel(), intercept=False)

    def _with_ones(self, used: Indices) -> Any:
        """Some columns, of which the ones are number 0."""
        from scipy.sparse import csr_array, vstack

        ones = np.ones((np.count_nonzero(used == 0), len(self.rows.outcome)))
        others = self._columns[used[used > 0] - 1]
        return vstack([csr_array(ones), others], format="csc") if self._is_sparse else np.vstack([ones, others])

    def _hessian(self, chosen: Any, terms: Indices, classes: Indices, probabilities: Floats) -> Floats:
        hessian = np.zeros((len(terms), len(terms)))
        members = [np.flatnonzero(classes == k) for k in range(self._n_classes)]
        own_blocks = [np.zeros((len(own), len(own))) for own in members]
        roots = np.sqrt(self.rows.weights)
        size = max(_CELLS_IN_A_RUN // len(terms), 256)
        for first in range(0, len(roots), size):
            run = slice(first, first + size)
            block = (chosen[:, run].toarray() if self._is_sparse else chosen[:, run]) * roots[run]
            shares = probabilities[:, run]
            by_class = block[terms] * shares[classes]
            hessian -= by_class @ by_class.T
            for own, own_block, share in zip(members, own_blocks, shares, strict=True):
                curved = block[terms[own]] * np.sqrt(share * (1 - share))
                own_block += curved @ curved.T
        for own, own_block in zip(members, own_blocks, strict=True):
            hessian[np.ix_(own, own)] = own_block
        return hessian

    def _root(self, chosen: Any, terms: Indices, classes: Indices, probabilities: Floats) -> Any:
        """A row for each class of each row, such that least squares weighted by the probabilities has the Hessian."""
        from scipy.sparse import csr_array, hstack

        cells = csr_array(chosen)[terms]
        own_classes = np.repeat(classes, np.diff(cells.indptr))
        own_shares = probabilities[own_classes, cells.indices]
        parts = [
            csr_array((cells.data * ((own_classes == k) - own_shares), cells.indices, cells.indptr), cells.shape)
            for k in range(self._n_classes)
        ]
        return hstack(parts, format="csr").T
