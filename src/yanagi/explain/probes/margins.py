"""Estimates SHAP values from what a column does when it comes first, and when it comes last.

The mean of the two is the Shapley value if columns interact only in pairs. What a column does first is its main effect,
which is read from a curve that is traced once. What it does last takes predictions of the row with that one cell
replaced, so they are made only for the columns that may lead the row. What the total then lacks is shared out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Indices
from yanagi.data.schema import Schema
from yanagi.data.summary import Summary
from yanagi.explain.probes.focus import Focus, Parts, settled
from yanagi.parallel.threads import checkpoint, spans

_KNOTS = 24
_MOST_LEVELS = 64  # a column with more has no curve, and is judged by what it does last
_ROWS_IN_A_CURVE = 50
_CELLS_IN_A_BATCH = 2**19
_ROWS_IN_A_BATCH = 8192


class Member:
    """A function from rows to (rows, outputs) scores. A subclass may know a shorter way to change one cell."""

    def __init__(self, scores: Callable[[Columns], Floats]) -> None:
        self._scores = scores

    def __call__(self, rows: Columns) -> Floats:
        return self._scores(rows)

    def replaced(self, rows: Columns, tried: list[Indices], others: Floats) -> Floats:
        """For each column in turn, the scores of the rows that are `tried` there, with its cell from `others`."""
        column = np.repeat(np.arange(len(tried)), [len(each) for each in tried])
        cells = rows.to_matrix().T[:, np.concatenate(tried)]
        cells[column, np.arange(len(column))] = others[column]
        return self(Columns(cells.T))

    def means_along(self, rows: Columns, grids: dict[int, Floats]) -> dict[int, Floats]:
        """For some columns, (cells, outputs): the rows' mean scores with each cell of its grid in that column."""
        means = {}
        for j, cells in grids.items():
            checkpoint()
            stacked = rows.take(np.tile(np.arange(rows.n_rows), len(cells))).replace({j: np.repeat(cells, rows.n_rows)})
            means[j] = self(stacked).reshape(len(cells), rows.n_rows, -1).mean(axis=1)
        return means


@dataclass(frozen=True, eq=False, kw_only=True)
class _Curve:
    """A column's main effect at some knots, and then where it is missing."""

    knots: Floats
    effects: Floats
    """(members, knots and one more, outputs)"""

    def at(self, cells: Floats, member: int | None = None) -> Floats:
        """(cells, outputs), of one member or of their mean."""
        effects = self.effects.mean(axis=0) if member is None else self.effects[member]
        places = np.nan_to_num(np.interp(cells, self.knots, np.arange(len(self.knots))))
        places[np.isnan(cells)] = len(self.knots)
        below = places.astype(np.intp)
        return effects[below] + np.diff(effects, axis=0, append=0)[below] * (places - below)[:, None]


def _traced(members: Sequence[Member], rows: Columns, knots: dict[int, Floats]) -> dict[int, _Curve]:
    """The curves of the columns that have knots."""
    last = rows.take(slice(-1, None))
    missing = np.array([np.nan])
    takes_any_missing = _takes(members[0], last.replace(dict.fromkeys(knots, missing)))
    grids = {}
    for j, cells in knots.items():
        can_be_missing = (
            takes_any_missing or np.isnan(rows.column(j)).any() or _takes(members[0], last.replace({j: missing}))
        )
        grids[j] = np.append(cells, np.nan if can_be_missing else cells[0])
    means = [member.means_along(rows, grids) for member in members]
    return {j: _Curve(knots=knots[j], effects=np.nan_to_num([each[j] for each in means])) for j in knots}


def _takes(member: Member, row: Columns) -> bool:
    try:
        member(row)
    except ValueError:  # as scikit-learn's models refuse a missing value
        return False
    return True


@dataclass(frozen=True, eq=False, kw_only=True)
class Margins:
    """All that does not depend on the rows that are explained."""

    members: Sequence[Member]
    """The scores are their mean. They take turns at the draws, so that a draw costs a fraction of a prediction."""
    curves: list[_Curve | None]
    draws: Floats
    """(draws, columns): the cells that replace a row's own, from all over each column's background."""
    background: Columns

    @classmethod
    def of(cls, members: Sequence[Member], background: Columns, summary: Summary, schema: Schema, n_draws: int) -> Self:
        few = background.take(np.unique(np.arange(_ROWS_IN_A_CURVE) * background.n_rows // _ROWS_IN_A_CURVE))
        knots = {}
        for j, column in enumerate(schema):
            cells = np.arange(len(column.levels), dtype=np.float64) if column.has_levels else _knots(summary, j)
            # A text column's levels are the strings at hand, which must not decide how a row is explained.
            if 0 < len(cells) <= _MOST_LEVELS and column.kind != "text":
                knots[j] = cells
        traced = _traced(members, few, knots)
        curves = [traced.get(j) for j in range(len(schema))]
        ordered = np.sort(background.to_matrix(), axis=0)
        turns = (np.arange(n_draws)[:, None] + np.arange(background.n_columns)) % n_draws
        draws = np.take_along_axis(ordered, (2 * turns + 1) * background.n_rows // (2 * n_draws), axis=0)
        return cls(members=members, curves=curves, draws=draws, background=background)

    def parts(self, columns: Columns, focus: Focus, n_leading: int, method: str) -> Parts:
        """`n_leading` columns of each row are tried last."""
        base = np.mean([member(self.background).mean(axis=0) for member in self.members], axis=0)
        # The mean size of each column's interactions tells where to look for them.
        some = self.background.take(slice(_ROWS_IN_A_CURVE))
        scores = [member(some) for member in self.members]
        weights = focus.usual_weights(base, np.mean(scores, axis=0))
        everywhere = np.ones((some.n_rows, some.n_columns), np.bool_)
        usual = np.abs(self._interactions(some, scores, weights, everywhere)).mean(axis=0)
        no_curve = np.array([curve is None for curve in self.curves])

        values = np.empty((columns.n_rows, columns.n_columns))
        for span in spans(columns.n_rows, 1 + max(values.size // _CELLS_IN_A_BATCH, len(values) // _ROWS_IN_A_BATCH)):
            rows = columns.take(slice(*span))
            scores = [member(rows) for member in self.members]
            mean = np.mean(scores, axis=0)
            weights = focus.take(slice(*span)).weights(base, mean)
            mains = self._mains(rows, weights)
            promise = np.abs(mains) + usual * np.abs(weights).max(axis=1, keepdims=True)
            leading = np.argsort(-promise, axis=1, kind="stable")[:, :n_leading]
            is_tried = np.zeros(mains.shape, np.bool_)
            np.put_along_axis(is_tried, leading, True, axis=1)
            interactions = self._interactions(rows, scores, weights, is_tried) * np.where(no_curve, 1, 0.5)
            found = mains + interactions
            sizes = np.abs(interactions) + 0.1 * np.abs(found)  # a column with no effect gets none
            values[slice(*span)] = settled(found, np.einsum("ro,ro->r", weights, mean - base), sizes)
        return Parts(values, focus.base(base), method)

    def _mains(self, rows: Columns, weights: Floats) -> Floats:
        mains = np.zeros((rows.n_rows, rows.n_columns))
        for j, curve in enumerate(self.curves):
            if curve is not None:
                effects = curve.at(rows.column(j)) - curve.at(self.background.column(j)).mean(axis=0)
                mains[:, j] = np.einsum("ro,ro->r", effects, weights)
        return mains

    def _interactions(
        self, rows: Columns, scores: list[Floats], weights: Floats, is_tried: NDArray[np.bool_]
    ) -> Floats:
        """(rows, columns): what a column does last, beyond its main effect."""
        column, row = np.nonzero(is_tried.T)
        bounds = np.searchsorted(column, np.arange(rows.n_columns + 1))
        tried = np.split(row, bounds[1:-1])
        changes = np.zeros((len(row), weights.shape[1]))
        for draw, others in enumerate(self.draws):
            checkpoint()
            member = draw % len(self.members)
            changes += scores[member][row] - self.members[member].replaced(rows, tried, others)
            for j, curve in enumerate(self.curves):
                if curve is not None and len(tried[j]):
                    main = curve.at(rows.column(j)[tried[j]], member) - curve.at(others[[j]], member)
                    changes[bounds[j] : bounds[j + 1]] -= main
        interactions = np.zeros(is_tried.shape)
        interactions[row, column] = np.nan_to_num(np.einsum("ro,ro->r", changes, weights[row])) / len(self.draws)
        return interactions


def _knots(summary: Summary, j: int) -> Floats:
    """Spread as the training values were, with both ends."""
    values = summary.support[0].column(j)
    values = np.sort(values[np.isfinite(values)])
    knots = np.concatenate([values[:1], summary.typical_values(j, _KNOTS, complete=True), values[-1:]])
    return np.unique(values if len(values) <= _KNOTS else knots[np.isfinite(knots)])
