"""One pass over new rows, in memory that does not grow with them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import random_bits
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.data.fingerprints import Matches
from yanagi.data.summary import Summary
from yanagi.models import internals
from yanagi.models.base import Model
from yanagi.models.rates import RateModel, as_rate
from yanagi.monitor.drift import ColumnTally
from yanagi.selection.scored_rows import ScoredRows, usual_intervals
from yanagi.tasks.base import Scored, per_exposure, unpredicted

_MOST_CELLS_KEPT = 1_000_000
_FEWEST_ROWS_KEPT = 20_000


@dataclass(frozen=True, kw_only=True)
class Kept:
    """What is kept of each row. NaN stands for whatever the table lacks."""

    positions: Indices
    predictions: Floats
    truth: Floats
    weights: Floats
    exposures: Floats
    days: Floats
    intervals: Floats

    def take(self, rows: Any) -> "Kept":
        return Kept(**{name: array[rows] for name, array in vars(self).items()})

    @classmethod
    def joined(cls, parts: list["Kept"]) -> "Kept":
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})

    @property
    def is_scored(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.truth) & (self.weights > 0)

    def times_exposure(self) -> "Kept":
        """From rows that are kept as rates, the counts or amounts themselves."""
        return replace(
            self,
            predictions=self.predictions * self.exposures,
            truth=self.truth * self.exposures,
            weights=self.weights / self.exposures,
        )

    def scored(self, model: Model) -> ScoredRows | None:
        """The rows whose outcome is known, if any is."""
        rows = self.take(self.is_scored)
        if not model.outcome_.task.is_known(rows.truth).any():
            return None
        decisions = internals.cut(model, rows.predictions)
        return ScoredRows(
            outcome=model.outcome_,
            scored=Scored(truth=rows.truth, predictions=rows.predictions, decisions=decisions),
            weights=rows.weights,
            intervals=None if np.isnan(rows.intervals).any() else rows.intervals,
        )


def summary_of(model: Model) -> Summary:
    """What the model keeps of its training columns. One that keeps nothing cannot be checked."""
    summary = model.factors_.summary
    if summary is None:
        raise YanagiError(
            "This model keeps no summary of its training columns and no test scores, so there is nothing to check new "
            "rows against. Such are models saved in format 1, those that yanagi did not fit, and those of a wide "
            "sparse matrix. Fit it again; meanwhile, explain and evaluate still score it on new rows."
        )
    return summary


class Watch:
    """Every row counts toward drift. Past a limit, a random share of them is kept for the scores."""

    def __init__(self, model: Model) -> None:
        internals.check_one_prediction(model)
        self.model = model
        self.summary = summary_of(model)
        self.judged = as_rate(model)
        """With an exposure, the rows are kept and judged as rates, so that a shift in exposure alone is no decline."""
        provenance = internals.provenance_of(model)
        missing = {} if provenance is None else provenance.truly_missing
        self.tallies = [
            ColumnTally(each, self.summary[each.name], missing.get(each.name)) for each in self.summary.schema
        ]
        self.matches = Matches()
        self.n_rows = 0
        self.n_unpredicted = 0
        self.n_with_outcome = 0
        self._parts: list[Kept] = []
        self._one_in = 1

    def add(self, columns: Columns, truth: Floats | None, weights: Floats | None, days: Floats | None) -> None:
        """Take in a batch."""
        n_rows = columns.n_rows
        if not n_rows:
            return
        for j, tally in enumerate(self.tallies):
            tally.add(columns.column(j))
        self.matches = self.matches.plus(self.summary.fingerprints.matches(columns))
        exposures = self.model.exposures(columns)
        if isinstance(self.judged, RateModel):
            columns = self.judged.without_exposure(columns)
        if exposures is not None and truth is not None:
            truth, weights = per_exposure(truth, weights, exposures)
        predictions = self.judged.predict_encoded(columns)
        intervals = None if truth is None else usual_intervals(self.judged, columns)
        unknown = np.full(n_rows, np.nan)
        batch = Kept(
            positions=np.arange(self.n_rows, self.n_rows + n_rows),
            predictions=predictions,
            truth=unknown if truth is None else truth,
            weights=np.ones(n_rows) if weights is None else weights,
            exposures=unknown if exposures is None else exposures,
            days=unknown if days is None else days,
            intervals=np.full((n_rows, 2), np.nan) if intervals is None else intervals,
        )
        self.n_rows += n_rows
        self.n_unpredicted += int(unpredicted(predictions).sum())
        self.n_with_outcome += int((~np.isnan(batch.truth)).sum())
        self._parts.append(self._thinned(batch.take(~unpredicted(predictions))))
        most_rows = max(_FEWEST_ROWS_KEPT, _MOST_CELLS_KEPT // predictions[0].size)
        while sum(len(part.positions) for part in self._parts) > most_rows:
            self._one_in *= 2
            self._parts = [self._thinned(Kept.joined(self._parts))]

    def _thinned(self, rows: Kept) -> Kept:
        """The choice follows a row's position, and so is the same however the table is cut into batches."""
        return rows.take(random_bits(0, rows.positions) % np.uint64(self._one_in) == 0)

    def kept(self) -> Kept:
        """The rows that have a prediction."""
        if not self.n_rows:
            raise YanagiError("The table has no rows, so there is nothing to check.")
        return Kept.joined(self._parts)
