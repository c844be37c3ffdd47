"""The models of all folds while they learn: their terms' values, and their scores of the training rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.row_set import RowSet
from yanagi.arrays.runs import bounds_of
from yanagi.core.types import Floats
from yanagi.jit.simd import aligned_zeros
from yanagi.losses.base import Loss
from yanagi.losses.links import IDENTITY
from yanagi.losses.regression import HalfSquaredError
from yanagi.parallel.threads import Threads, spans
from yanagi.trees.additive.kernels import LAYOUT, N_FOLDS, WORK_PER_CELL, Lanes, boost_terms, expand
from yanagi.trees.additive.terms import Codes, Term

_BLOCK = 4096  # rows whose derivatives are found at once
_LARGEST_STEP = 4.0  # in log-odds
_PENALTY_ROWS = 10.0  # every part of a cut counts this many more rows, of no gradient
_MOST_STEPS = 16  # on one histogram


class Packed(NamedTuple):
    """Terms as the kernel takes them."""

    layouts: NDArray[Any]
    codes: Codes
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, terms: Sequence[Term]) -> "Packed":
        starts = bounds_of(np.array([term.n_cells for term in terms], np.int64))
        layouts = [(start, *term.grid, term.direction) for start, term in zip(starts, terms, strict=False)]
        return cls(np.array(layouts, LAYOUT), np.array([term.cells() for term in terms]), starts)


class Snapshot(NamedTuple):
    values: Lanes
    scores: Lanes


class FoldBooster:
    """`learns` is (rows, folds): whether a fold's model learns from a row.

    Scores and values are float32 in multiples of `unit`, and leave out the baseline and the offset.
    """

    def __init__(
        self, rows: RowSet, loss: Loss, terms: Sequence[Term], learns: NDArray[np.bool_], n_jobs: int | None
    ) -> None:
        self.loss = loss
        self.threads = Threads(n_jobs)
        self.outcome = rows.outcome.astype(np.float64)
        self.weights = np.ones(rows.n_rows) if rows.weights is None else rows.weights / rows.weights.mean()
        offset = None if rows.offset is None else rows.offset.reshape(rows.n_rows, -1).T
        # Rows that no fold learns from count just enough to keep the baseline finite.
        self.baseline = loss.best_constant(rows.outcome, self.weights * np.where(learns.any(axis=1), 1, 0.001), offset)
        self.start = self.baseline[:, None] + (np.zeros(rows.n_rows) if offset is None else offset)
        self.unit = 1.0
        if loss.link == IDENTITY:
            self.unit = float(np.abs(self.outcome - self.start).mean()) or 1.0
        self.terms = terms
        self._packed = Packed.of(terms)
        shape = (loss.n_outputs, rows.n_rows * N_FOLDS)
        self.scores = aligned_zeros(shape, np.float32)
        self.values = np.zeros((loss.n_outputs, self._packed.starts[-1] * N_FOLDS), np.float32)
        self._anchors = aligned_zeros(shape, np.float32)
        self._hessians = aligned_zeros(shape, np.float32)
        self._lane_weights = (learns * self.weights[:, None]).astype(np.float32).ravel()
        self._lane_outcome = np.repeat(self.outcome, N_FOLDS)
        # Derivatives are scaled so that a hessian is near 1, whatever the outcome's units.
        self._scale = 1.0
        self._scale = float(np.average(self.derivatives(self.start)[1].mean(axis=0), weights=self.weights)) or 1.0
        self._expand()

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's gradients and hessians at these whole scores, as the booster counts them, without weights."""
        gradients, hessians = self.loss.gradient_hessian(self.outcome, scores)
        hessians = np.maximum(hessians * self._curvature(scores), np.abs(gradients) / self.unit / self._largest_step)
        return gradients / (self.unit * self._scale), hessians / self._scale

    def deviance(self, scores: Floats) -> float:
        """Twice the loss of all rows at these whole scores, in the units of a gain."""
        losses = self.loss.values(self.outcome, scores) / self.unit / self.unit
        return 2 * float(np.sum(self.weights * losses)) / self._scale

    @property
    def _largest_step(self) -> float:
        return np.inf if self.loss.link == IDENTITY else min(self.loss.largest_step, _LARGEST_STEP)

    def _curvature(self, scores: Floats | None = None) -> float:
        """What the loss's hessians are multiplied by."""
        if self.loss.n_outputs > 1:
            return 2.0  # all classes move at once, which the Hessian's diagonal does not foresee
        if self.loss.has_curvature:
            return 1.0
        # The density of the errors at 0, were they Laplace's.
        scores = self.whole(self.mean_scores()) if scores is None else scores
        spread = float(np.average(self.loss.values(self.outcome, scores), weights=self.weights))
        return self.loss.parameter * (1 - self.loss.parameter) / max(spread, 1e-6 * self.unit)

    def _expand(self) -> None:
        """Take the loss to second order at the present scores."""
        curvature = self._curvature()

        def expand_block(span: tuple[int, int]) -> None:
            lanes = slice(span[0] * N_FOLDS, span[1] * N_FOLDS)
            scores = np.repeat(self.start[:, slice(*span)], N_FOLDS, axis=1)
            scores += self.scores[:, lanes] if self.unit == 1 else np.float64(self.unit) * self.scores[:, lanes]
            gradients, hessians = self.loss.gradient_hessian(self._lane_outcome[lanes], scores)
            hessians *= curvature / self._scale
            for k in range(self.loss.n_outputs):
                expand(
                    gradients[k],
                    hessians[k],
                    self._lane_weights[lanes],
                    self.scores[k, lanes],
                    self.unit * self._scale,
                    self._largest_step,
                    self._anchors[k, lanes],
                    self._hessians[k, lanes],
                )

        self.threads.map(expand_block, spans(len(self.outcome), -(-len(self.outcome) // _BLOCK)))

    def _sweep(self, packed: Packed, visited: NDArray[np.int64], thresholds: Floats, most_steps: int) -> Floats:
        gains = np.zeros((self.loss.n_outputs, len(thresholds), N_FOLDS), np.float32)

        def sweep_output(k: int) -> None:
            boost_terms(
                packed.layouts,
                packed.codes,
                visited,
                self._anchors[k],
                self._hessians[k],
                self.scores[k],
                self.values[k],
                thresholds,
                _PENALTY_ROWS,
                most_steps,
                aligned_zeros((int(np.diff(packed.starts).max()) * WORK_PER_CELL,), np.float32),
                gains[k].ravel(),
            )

        self.threads.map(sweep_output, range(self.loss.n_outputs))
        return gains.mean(axis=2, dtype=np.float64).max(axis=0)

    def gains(self, terms: Sequence[Term] | None = None) -> Floats:
        """What one cut of each term would gain now, on average over the folds. By default, of the booster's own."""
        packed = self._packed if terms is None else Packed.of(terms)
        return self._sweep(packed, np.arange(len(packed.codes)), np.ones(len(packed.codes)), 0)

    def boost(self, visited: NDArray[np.int64], thresholds: Floats) -> Floats:
        """One round over some terms. Returns the gains that those had at their turn, as `gains` does."""
        gains = self._sweep(self._packed, visited, thresholds, _MOST_STEPS)
        if not isinstance(self.loss, HalfSquaredError):
            self._expand()
        return gains[visited]

    def snapshot(self) -> Snapshot:
        return Snapshot(self.values.copy(), self.scores.copy())

    def go_back(self, snapshot: Snapshot) -> None:
        self.values = snapshot.values
        self.scores[:] = snapshot.scores
        self._expand()

    def whole(self, scores: NDArray[Any], rows: Any = slice(None)) -> Floats:
        """From the booster's (outputs, rows) to the model's."""
        return self.start[:, rows] + np.float64(self.unit) * scores

    def mean_scores(self) -> NDArray[Any]:
        """(outputs, rows), of the folds' average."""
        return self.scores.reshape(len(self.scores), -1, N_FOLDS).mean(axis=2)

    def tables(self) -> list[Floats]:
        """For each term, (cells, outputs, folds)."""
        values = self.values.reshape(len(self.values), -1, N_FOLDS).transpose(1, 0, 2).astype(np.float64)
        return np.split(values, self._packed.starts[1:-1]) if self.terms else []
