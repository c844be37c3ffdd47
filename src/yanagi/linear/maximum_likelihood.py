"""The unpenalised fit that logistic regression and generalised linear models share."""

from dataclasses import replace

import numpy as np

from yanagi.core.types import Floats, Indices
from yanagi.linear import inference
from yanagi.linear.basis import Basis, find_basis, unshifted
from yanagi.linear.blocks import Block
from yanagi.linear.least_squares import LeastSquares
from yanagi.linear.likelihood import Likelihood, LinearProblem
from yanagi.linear.newton import Newton
from yanagi.linear.qr import qr_factor
from yanagi.linear.separation import Gains, has_far_rows, separating
from yanagi.losses.base import Loss
from yanagi.parallel.partitions import InMemory

TOLERANCE = 1e-10
_TOLERANCE_OF_APPROACH = 1e-18  # the last Hessian then serves for the standard errors too


class MaximumLikelihood:
    """Leaves out the aliased columns, and climbs the likelihood of the rest."""

    def __init__(self, rows: LinearProblem, intercept: bool) -> None:
        self.width = rows.matrix.width
        self.intercept = intercept
        qr = qr_factor(rows.matrix, rows.weights)
        basis = find_basis(qr, self.width, intercept)[0]
        self.kept = basis.kept
        """The columns that are not aliased, counting the ones as column 0."""
        self.columns: Indices = basis.kept[basis.kept > 0] - 1
        self._spread = np.linalg.norm(qr.factor[1:, 1 + self.columns], axis=0)
        self.basis = Basis(
            kept=np.arange(int(not intercept), len(self.columns) + 1),
            shift=basis.shift[self.columns],
            inverse=basis.inverse,
        )
        """Of the kept columns alone, which are those that the solver has."""
        likelihood = Likelihood(replace(rows, matrix=rows.matrix.select(self.columns)), self.basis.shift)
        self.solver = Newton(likelihood, intercept, self.basis)
        self.converged = False
        self.separating: tuple[int, ...] = ()
        """The columns whose coefficients grow without bound."""

    def change_loss(self, loss: Loss) -> None:
        """Go on from the same coefficients under another loss."""
        likelihood = self.solver.likelihood
        self.solver.likelihood = Likelihood(replace(likelihood.rows, loss=loss), likelihood.shift)
        self.solver.point = self.solver.likelihood.at(self.solver.point.coefficients)

    def climb(self, gains: Gains | None, tolerance: float = TOLERANCE) -> None:
        """Find the maximum, and with `gains` any separation."""
        solver = self.solver
        if solver.likelihood.rows.n_scores == 1:
            solver.approach(_TOLERANCE_OF_APPROACH)
        else:
            solver.maximise(None, TOLERANCE)
        self.converged = solver.maximise(None, TOLERANCE, refresh=True)  # what follows needs the true curvature
        found = np.zeros(len(self.columns), bool) if gains is None else separating(solver, self._spread, gains)
        if gains and has_far_rows(solver.likelihood.rows.matrix.select(np.flatnonzero(found)).dense):
            solver.maximise(None, 0, refresh=True)  # such a row holds its slope near 0 for many steps that gain nothing
            self.converged = solver.maximise(None, TOLERANCE, refresh=True)
            found = separating(solver, self._spread, gains)
        self.separating = tuple(self.columns[found].tolist())
        if tolerance < TOLERANCE and self.converged:
            solver.maximise(None, tolerance, refresh=True, most_steps=10 if found.any() else 50)

    def in_place(self, values: Floats) -> Floats:
        """From a row for the ones and each kept column to a row for the ones and each column, 0 where aliased."""
        placed = np.zeros((self.width + 1, values.shape[1]))
        placed[self.kept] = values[int(not self.intercept) :]
        return placed

    @property
    def coefficients(self) -> Floats:
        """(1 + width, scores). With many classes, the first is the reference."""
        shifted = self.solver.point.coefficients
        if shifted.shape[1] > 1:
            shifted = shifted - shifted[:, :1]
        return self.in_place(unshifted(shifted, self.basis.shift))


def robust_root(basis: Basis, working: Block, kind: str) -> Floats:
    """C such that CC' is the sandwich covariance of the coordinates in `basis`.

    At the maximum, the fit is a weighted least squares of the working residuals, which are the outcome of `working`,
    with slopes of 0. Clustered errors have Stata's factor for such models, G / (G - 1).
    """
    n_rows = working.matrix.n_rows
    fit = LeastSquares(
        coefficients=np.zeros(working.matrix.width + 1),
        basis=basis,
        residual_squares=np.nan,
        effects=np.zeros(0),
        n_rows=n_rows,
        inflation=np.inf,
    )
    if kind != "clustered":
        return inference.sandwich_root(fit, InMemory([working]), kind)
    of_least_squares = (n_rows - 1) / max(n_rows - fit.rank, 1)
    return np.asarray(inference.clustered_root(fit, InMemory([working])) / np.sqrt(of_least_squares))
