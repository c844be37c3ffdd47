"""The fitted model: a `TreeEnsemble` with one tree for each term, in numbers that a person can add up."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.runs import bounds_of
from yanagi.core.types import Floats, Indices
from yanagi.losses.links import IDENTITY, LOG
from yanagi.trees.additive.condensing import Region, Table, give_out_lines
from yanagi.trees.additive.fitting import Boosted
from yanagi.trees.additive.lines import NO_COLUMN
from yanagi.trees.additive.terms import Axis, Term
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET, LevelSets, Nodes, blank_nodes

_ALLOWED_LOSS = 0.003  # what fewer lines may add, as a share of the loss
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


class _Cells(NamedTuple):
    """A term in the model's units, centred, with the term's own shape first."""

    term: Term
    by_fold: Floats  # and then (outputs, folds)
    masses: Floats
    weights: Floats


def assemble(boosted: Boosted, features: Columns, weights: Floats | None, most_lines: int) -> Additive:
    """Average the folds, merge cells into at most `most_lines` lines, and round the points."""
    booster = boosted.booster
    scores = booster.whole(booster.mean_scores())
    masses = booster.derivatives(scores)[1].mean(axis=0) * booster.weights
    shifts = np.zeros((booster.loss.n_outputs, boosted.n_folds))  # what the centring moves into the baseline
    all_cells = []
    for term, by_fold in zip(booster.terms, booster.tables(), strict=True):
        cells = term.cells()
        cell_weights = np.bincount(cells, weights, term.n_cells).astype(np.float64)
        by_fold = by_fold[..., : boosted.n_folds]
        if booster.loss.n_outputs > 1:  # only differences between classes matter
            by_fold = by_fold - by_fold.mean(axis=1, keepdims=True)
        usual = np.einsum("c,cof->of", cell_weights / cell_weights.sum(), by_fold)
        shifts += usual
        by_fold = (by_fold - usual).reshape(*term.shape, *usual.shape)
        cell_masses = np.bincount(cells, masses, term.n_cells).reshape(term.shape)
        all_cells.append(_Cells(term, by_fold, cell_masses, cell_weights.reshape(term.shape)))

    tables = [Table(each.term, each.by_fold.mean(axis=-1), each.masses) for each in all_cells]
    allowed = max(_ALLOWED_LOSS * booster.deviance(scores), _FINEST * sum(table.root.error for table in tables))
    error = give_out_lines(tables, allowed, most_lines)
    step = _ROUNDING * booster.unit * math.sqrt(allowed / max(masses.sum(), 1e-300))
    decimals = -math.floor(math.log10(step)) if 0 < step < math.inf else 15
    writer = _Writer(boosted, features, decimals, shifts)
    for each, table in zip(all_cells, tables, strict=True):
        if table.root.children:
            writer.add(each, table.root)
    return writer.finish(is_cut_short=error > 1.01 * allowed)


def _rounded(values: Floats, decimals: int) -> Floats:
    return np.array([round(value, decimals) + 0.0 for value in values.ravel().tolist()]).reshape(values.shape)


class _Writer:
    """Collects the trees."""

    def __init__(self, boosted: Boosted, features: Columns, decimals: int, shifts: Floats) -> None:
        self._boosted = boosted
        self._features = features
        self._unit = boosted.booster.unit
        self._decimals = decimals
        self._n_outputs = len(shifts)
        self._baseline = boosted.booster.baseline + self._unit * shifts.mean(axis=1)
        self._held_out = shifts.T[boosted.fold]
        self._sorted = cache(lambda column: np.sort(features.column(column)).astype(np.float64))
        self._trees: list[Nodes] = []
        self._errors: list[Floats] = []
        self._columns: list[tuple[int, ...]] = []
        self._sets: list[Floats] = []
        self._n_nodes = 0
        self._scores = np.zeros(features.n_rows)  # of the first output

    def add(self, cells: _Cells, root: Region) -> None:
        regions = [root]
        for region in regions:  # it grows on the way, breadth first
            regions.extend(region.children)
        nodes = blank_nodes(len(regions), self._n_outputs)
        left = np.cumsum([1, *(len(region.children) for region in regions)])
        line_of_cell = np.empty(cells.term.shape, np.intp)
        for k, region in enumerate(regions):
            if not region.children:
                line_of_cell[np.ix_(*region.bins)] = k
        line_of_cell = line_of_cell.ravel()
        nodes.weight[:] = np.bincount(line_of_cell, cells.weights.ravel(), len(regions))
        masses = np.bincount(line_of_cell, cells.masses.ravel(), len(regions))
        sums = np.zeros((len(regions), *cells.by_fold.shape[-2:]))
        np.add.at(sums, line_of_cell, (cells.masses[..., None, None] * cells.by_fold).reshape(-1, *sums.shape[1:]))
        for k in reversed(range(len(regions))):
            if regions[k].children:
                for array in (nodes.weight, masses, sums):
                    array[k] = array[left[k]] + array[left[k] + 1]
        by_fold = sums / np.where(masses > 0, masses, 1)[:, None, None]
        nodes.value[:] = _rounded(self._unit * by_fold.mean(axis=2), self._decimals)
        if not nodes.value.any():
            return
        for k, region in enumerate(regions):
            self._write_split(nodes, k, cells.term, region, self._n_nodes + int(left[k]))
        n_folds = by_fold.shape[2]
        jackknife = math.sqrt(n_folds - 1) * by_fold.std(axis=2) if n_folds > 1 else np.full(nodes.value.shape, np.nan)
        self._errors.append(_rounded(self._unit * jackknife, self._decimals))
        self._trees.append(nodes)
        self._columns.append((*(axis.column for axis in cells.term.axes), NO_COLUMN)[:2])
        self._n_nodes += len(regions)
        line_of_row = line_of_cell[cells.term.cells()]
        self._scores += nodes.value[line_of_row, 0]
        self._held_out += by_fold[line_of_row, :, self._boosted.fold]

    def _write_split(self, nodes: Nodes, k: int, term: Term, region: Region, left: int) -> None:
        nodes.feature[k] = LEAF
        nodes.threshold[k] = 0
        nodes.left[k] = LEAF
        nodes.missing_left[k] = False
        nodes.level_set[k] = NO_SET
        nodes.gain[k] = 0
        if region.cut is None or not region.children:
            return
        cut = region.cut
        axis = term.axes[cut.axis]
        missing = axis.n_bins - 1
        nodes.feature[k] = axis.column
        nodes.left[k] = left
        nodes.gain[k] = cut.gain
        nodes.missing_left[k] = cut.left[-1] == missing
        if axis.is_category:
            nodes.level_set[k] = len(self._sets)
            self._sets.append(np.sort(axis.edges[cut.right if cut.left[-1] == missing else cut.left]))
        else:
            nodes.threshold[k] = self._threshold(axis, cut.left[cut.left != missing])

    def _threshold(self, axis: Axis, left: Indices) -> float:
        """The shortest number that divides the training rows as the bins do."""
        edge = float(axis.edges[left[-1]])
        values = self._sorted(axis.column)
        place = int(values.searchsorted(edge, "right"))
        if not 0 < place < len(values):
            return edge
        return short_number_between(float(values[place - 1]), float(values[place]), edge)

    def finish(self, is_cut_short: bool) -> Additive:
        booster = self._boosted.booster
        baseline = self._baseline
        loss = booster.loss
        if loss.link in (IDENTITY, LOG):  # so that totals and quantiles come out right after the merging
            known = booster.start[0] - booster.baseline[0] + self._scores
            baseline = loss.best_constant(booster.outcome, booster.weights, known)
        # Lines are chosen with all rows, so they would flatter. But a limit on them costs accuracy, which must show.
        held_out_scores = self._boosted.held_out_scores
        if is_cut_short and self._boosted.is_by_folds:
            by_lines = booster.whole(self._held_out.T)
            held_out_scores = max(held_out_scores.T, by_lines, key=booster.deviance).T
        no_nodes: Any = blank_nodes(0, self._n_outputs)
        ensemble = TreeEnsemble(
            nodes=Nodes._make(np.concatenate(arrays) for arrays in zip(no_nodes, *self._trees, strict=True)),
            level_sets=LevelSets(
                bounds_of(np.array([len(levels) for levels in self._sets], np.int64)),
                np.concatenate([np.empty(0), *self._sets]).astype(np.int32),
            ),
            tree_starts=bounds_of(np.array([len(tree.feature) for tree in self._trees], np.int64)),
            tree_outputs=np.zeros(len(self._trees), np.int32),
            baseline=_rounded(baseline, self._decimals + 1),
            link=loss.link,
            n_features=self._features.n_columns,
        )
        return Additive(
            ensemble=ensemble,
            columns=np.array(self._columns, np.int64).reshape(-1, 2),
            std_errors=np.concatenate([no_nodes.value, *self._errors]),
            held_out_scores=held_out_scores,
        )


def short_number_between(low: float, high: float, otherwise: float) -> float:
    """One with few digits near the middle, whole between whole ones. It is at least `low` and under `high`."""
    gap = high - low
    if not 0 < gap < math.inf:
        return otherwise
    middle = low + gap / 2
    is_whole = low.is_integer() and high.is_integer()
    first = -math.ceil(math.log10(max(abs(low), abs(high))))
    for decimals in range(max(first, -300), 1 if is_whole else first + 17):
        number = round(middle, decimals)
        if abs(number - middle) <= gap / 4:
            return number + 0.0
    return float(math.floor(middle)) if is_whole and math.floor(middle) < high else otherwise
