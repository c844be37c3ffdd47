"""The fitted model: a `TreeEnsemble` with one tree for each term, in numbers that a person can add up."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Indices
from yanagi.losses.links import IDENTITY, LOG
from yanagi.parallel.threads import checkpoint
from yanagi.trees.additive.booster import FoldBooster
from yanagi.trees.additive.condensing import Table, give_out_lines
from yanagi.trees.additive.fitting import Boosted
from yanagi.trees.additive.lines import NO_COLUMN
from yanagi.trees.additive.terms import Term
from yanagi.trees.additive.writing import TreeWriter, rounded
from yanagi.trees.ensemble import TreeEnsemble

_REFITS = 5
_ALLOWED_LOSS = 0.001  # what fewer lines may add, as a share of the loss
_FINEST = 1e-5  # the error that is allowed in any case, as a share of the terms' own squares
_ROUNDING = 0.1  # points are rounded to no more than this share of the error that is allowed


@dataclass(frozen=True, eq=False, kw_only=True)
class Additive:
    ensemble: TreeEnsemble
    columns: NDArray[np.int64]
    """(trees, 2): the columns of each term. A curve's second is `NO_COLUMN`."""
    std_errors: Floats
    """Of each node's value, or NaN if there were no folds."""
    held_out_scores: Floats
    """(rows, outputs), by the fold that held each row out. NaN where none did."""


class _Cells:
    """A term, centred on the training rows. `by_fold` is (cells, outputs, folds), in the booster's units."""

    def __init__(self, term: Term, by_fold: Floats, masses: Floats, weights: Floats | None) -> None:
        cells = term.cells()
        self.term = term
        self.weights = np.bincount(cells, weights, term.n_cells).astype(np.float64)
        self.masses = np.bincount(cells, masses, term.n_cells).astype(np.float64)
        self.by_fold, self.usual = _centred(by_fold, self.weights)
        values = self.by_fold.mean(axis=2).reshape(*term.shape, -1)
        counts = np.bincount(cells, minlength=term.n_cells).astype(np.float64)
        self.table = Table(term, values, self.masses.reshape(term.shape), counts.reshape(term.shape))


class _Lines:
    """A term after its cells are merged. Its arrays have a row for each region, of which only the lines' are filled."""

    def __init__(self, cells: _Cells) -> None:
        self.term = cells.term
        self.regions = [cells.table.root]
        for region in self.regions:  # it grows on the way, breadth first
            self.regions.extend(region.children)
        of_cell = np.empty(self.term.shape, np.intp)
        for k, region in enumerate(self.regions):
            if not region.children:
                of_cell[np.ix_(*region.bins)] = k
        self._of_cell = of_cell.ravel()
        self.weights = np.bincount(self._of_cell, cells.weights, len(self.regions)).astype(np.float64)
        self.masses = np.bincount(self._of_cell, cells.masses, len(self.regions))
        sums = np.zeros((len(self.regions), *cells.by_fold.shape[1:]))
        np.add.at(sums, self._of_cell, cells.masses[:, None, None] * cells.by_fold)
        self.by_fold, self.usual = _centred(
            sums / np.where(self.masses > 0, self.masses, 1)[:, None, None], self.weights
        )

    def of_rows(self) -> Indices:
        return self._of_cell[self.term.cells()]

    def move(self, steps: Floats) -> None:
        self.by_fold, shift = _centred(self.by_fold + steps[..., None], self.weights)
        self.usual = self.usual + shift

    def with_inner_regions(self) -> tuple[Floats, Floats]:
        """The values by fold, and the weights."""
        weights = self.weights.copy()
        sums = self.by_fold * weights[:, None, None]
        left = len(self.regions)
        for k in reversed(range(len(self.regions))):
            if self.regions[k].children:
                left -= 2
                weights[k] = weights[left] + weights[left + 1]
                sums[k] = sums[left] + sums[left + 1]
        return sums / np.where(weights > 0, weights, 1)[:, None, None], weights


def _centred(by_fold: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Less their mean over the rows, and that mean. What no row met gets 0, which is the average effect."""
    if by_fold.shape[1] > 1:  # only differences between classes matter
        by_fold = by_fold - by_fold.mean(axis=1, keepdims=True)
    usual = np.einsum("c,cof->of", weights / weights.sum(), by_fold)
    return (by_fold - usual) * (weights > 0)[:, None, None], usual


def assemble(boosted: Boosted, features: Columns, weights: Floats | None, most_lines: int) -> Additive:
    """Average the folds, merge cells into at most `most_lines` lines, and round the points."""
    booster = boosted.booster
    scores = booster.whole(booster.mean_scores())
    masses = booster.derivatives(scores)[1].mean(axis=0) * booster.weights
    all_cells = [
        _Cells(term, by_fold[..., : boosted.n_folds], masses, weights)
        for term, by_fold in zip(booster.terms, booster.tables(), strict=True)
    ]
    tables = [cells.table for cells in all_cells]
    allowed = max(_ALLOWED_LOSS * booster.deviance(scores), _FINEST * sum(table.root.error for table in tables))
    error = give_out_lines(tables, allowed, most_lines)
    terms = [_Lines(cells) for cells in all_cells if cells.table.root.children]
    shift = sum((cells.usual for cells in all_cells), np.zeros((len(scores), boosted.n_folds)))
    if error > allowed:
        _refit(terms, booster.mean_scores() - shift.mean(axis=1, keepdims=True), masses)
    shift = sum((lines.usual for lines in terms), shift)

    held_out = boosted.held_out_scores
    if error > allowed and boosted.is_by_folds:
        # A limit on the lines costs accuracy, which must show. But all rows chose the lines, so those may flatter.
        by_lines = sum((lines.by_fold[lines.of_rows(), :, boosted.fold] for lines in terms), shift.T[boosted.fold])
        held_out = max(held_out.T, booster.whole(by_lines.T), key=booster.deviance).T
    step = _ROUNDING * booster.unit * math.sqrt(allowed / max(masses.sum(), 1e-300))
    decimals = -math.floor(math.log10(step)) if 0 < step < math.inf else 15
    return _written(terms, booster, features, booster.baseline + booster.unit * shift.mean(axis=1), decimals, held_out)


def _refit(terms: list[_Lines], lost: Floats, masses: Floats) -> None:
    """Let the lines make up for those that are gone, one term at a time. `lost` is (outputs, rows).

    They are fitted to the folds' scores, since the outcome itself would undo the early stopping.
    """
    for lines in terms:
        lost -= (lines.by_fold + lines.usual).mean(axis=2)[lines.of_rows()].T
    for _, lines in itertools.product(range(_REFITS), terms):
        if lines.term.direction:
            continue
        checkpoint()
        of_rows = lines.of_rows()
        sums = np.array([np.bincount(of_rows, each * masses, len(lines.regions)) for each in lost]).T
        steps = sums / np.where(lines.masses > 0, lines.masses, 1)[:, None]
        lines.move(steps)
        lost -= steps[of_rows].T


def _written(
    terms: list[_Lines], booster: FoldBooster, features: Columns, baseline: Floats, decimals: int, held_out: Floats
) -> Additive:
    writer = TreeWriter(features)
    columns = []
    std_errors = [np.empty((0, len(baseline)))]
    known = booster.start[0] - booster.baseline[0]  # the first output's scores, but for the baseline
    for lines in terms:
        by_fold, weights = lines.with_inner_regions()
        points = rounded(booster.unit * by_fold.mean(axis=2), decimals)
        if not points.any():
            continue
        writer.add(lines.term, lines.regions, points, weights)
        columns.append((*(axis.column for axis in lines.term.axes), NO_COLUMN)[:2])
        n_folds = by_fold.shape[2]
        jackknife = rounded(booster.unit * math.sqrt(n_folds - 1) * by_fold.std(axis=2), decimals + 1)
        std_errors.append(np.where((weights[:, None] > 0) & (n_folds > 1), jackknife, np.nan))
        known += points[lines.of_rows(), 0]
    if booster.loss.link in (IDENTITY, LOG):  # so that totals and quantiles come out right after the merging
        baseline = booster.loss.best_constant(booster.outcome, booster.weights, known)
    return Additive(
        ensemble=writer.ensemble(rounded(baseline, decimals + 1), booster.loss.link),
        columns=np.array(columns, np.int64).reshape(-1, 2),
        std_errors=np.concatenate(std_errors),
        held_out_scores=held_out,
    )
