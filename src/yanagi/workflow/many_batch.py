"""A linear regression fitted to every group in one pass."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.errors import check_number, counted, warn
from yanagi.linear import inference
from yanagi.linear.grouped import GroupFits, fit_groups
from yanagi.models.base import Model
from yanagi.models.linear import LinearRegression, glance_table
from yanagi.models.linear_model import complete_rows, given_weights
from yanagi.native.matrix import Floats, Matrix
from yanagi.table.design import INTERCEPT, Design
from yanagi.table.frames import Table
from yanagi.table.outcome import Outcome
from yanagi.workflow.many_groups import Groups

_MOST_CELLS = 50_000_000  # in the groups' triangles
_CELLS_WORTH_A_FIT = 200_000  # a group this large spends its time on arithmetic, for which a fit of its own is quicker


@dataclass(frozen=True)
class Batch:
    """The results of the groups that it `covers`, which equal those of fits of their own."""

    design: Design
    outcome: Outcome
    fits: GroupFits
    log_weights: Floats
    covers: NDArray[np.bool_]

    @classmethod
    def fit(cls, model: Model, table: Table, groups: Groups, y: Any, sample_weight: Any) -> "Batch | None":
        """None where every group needs a fit of its own, as under a formula that learns from the rows."""
        if type(model) is not LinearRegression or model.std_errors != "classical" or len(groups) == 1:
            return None
        prepared = model.prepare(table, y, sample_weight)
        if prepared.factors.learned or not isinstance(model.fit_intercept, bool):
            return None
        training = complete_rows(prepared.factors, prepared.training)
        design = Design.learn(prepared.factors, training, imputes=False, contrasts=True, intercept=model.fit_intercept)
        size = design.width + 2
        if (
            size + design.intercept < 3
            or len(groups) * size**2 > _MOST_CELLS
            or table.n_rows * size > len(groups) * _CELLS_WORTH_A_FIT
        ):
            return None
        codes, weights = groups.codes if training.rows is None else groups.codes[training.rows], given_weights(training)
        fits = fit_groups(
            design.matrix(training.features), training.outcome, weights, codes, len(groups), design.intercept
        )
        logs: Any = np.zeros(len(groups)) if weights is None else np.bincount(codes, np.log(weights), len(groups))
        covers = fits.solved & ~(fits.is_zero & ~_may_be_absent(design)).any(axis=1)
        return cls(design, prepared.outcome, fits, logs, covers)

    @property
    def _ranks(self) -> NDArray[np.intp]:
        return np.asarray((~self.fits.is_zero).sum(axis=1))

    @property
    def _variances(self) -> Floats:
        return self.fits.residual_squares / np.maximum(self.fits.n_rows - self._ranks, 1)

    def tidy(self, conf_level: float = 0.95) -> tuple[NDArray[np.intp], pl.DataFrame]:
        """Each row's group, and the rows."""
        check_number("conf_level", conf_level, above=0, below=1)
        fits, shown = self.fits, self.covers[:, None] & ~self.fits.is_zero
        groups, terms = np.nonzero(shown)
        std_errors = fits.unit_errors[shown] * np.sqrt(self._variances[groups])
        df = (fits.n_rows - self._ranks)[groups]
        columns = inference.coefficient_tests(fits.coefficients[shown], std_errors, df, conf_level)
        names = pl.Series([INTERCEPT] * self.design.intercept + self.design.names, dtype=pl.String)
        return groups, pl.DataFrame({"term": names.gather(terms), **columns}, nan_to_null=True)

    def glance(self) -> tuple[NDArray[np.intp], pl.DataFrame]:
        """As `tidy`."""
        fits, groups, intercept = self.fits, np.flatnonzero(self.covers), self.design.intercept
        explained, residual, n_rows = fits.explained_squares[groups], fits.residual_squares[groups], fits.n_rows[groups]
        columns = inference.fit_statistics(
            explained, residual, n_rows, self._ranks[groups], intercept, self.log_weights[groups]
        )
        return groups, glance_table(columns, intercept)

    def predict(self, table: Table, codes: NDArray[np.intp]) -> Floats:
        """For rows of covered groups."""
        return self._fitted(table, codes)[0]

    def augmented(self, table: Table, codes: NDArray[np.intp], y: Any, weights: Floats | None) -> dict[str, Any]:
        """The columns of `augment`, for rows of covered groups that have the outcome."""
        (fitted, matrix), lengths = self._fitted(table, codes), np.empty(len(codes))
        for rows in matrix.blocks(width=self.fits.inverses[0].size):
            coordinates = np.einsum("jr,rjk->rk", self._block(matrix, rows), self.fits.inverses[codes[rows]])
            lengths[rows] = np.square(coordinates).sum(axis=1)
        lengths[np.isnan(fitted)] = np.nan
        residuals = self.outcome.truth(table, y) - fitted
        influence = inference.influence(residuals, lengths, weights, self._variances[codes], self._ranks[codes])
        return {"fitted": fitted, "residual": residuals, **influence}

    def _block(self, matrix: Matrix, rows: slice) -> Floats:
        return matrix.block(rows, np.zeros(matrix.width))[int(not self.design.intercept) :]

    def _fitted(self, table: Table, codes: NDArray[np.intp]) -> tuple[Floats, Matrix]:
        design, n_unseen = self.design, 0
        features = design.factors.evaluate(design.factors.inputs.encode(table))
        fitted, matrix = design.times(features, np.zeros((design.width, 1)))[0], design.matrix(features)  # 0 or a gap
        for rows in matrix.blocks():
            block = self._block(matrix, rows)
            for column, slopes in zip(block, self.fits.coefficients[codes[rows]].T, strict=True):
                fitted[rows] += column * slopes
            unseen = ((block.T != 0) & self.fits.is_zero[codes[rows]]).any(axis=1)
            fitted[rows][unseen], n_unseen = np.nan, n_unseen + int(unseen.sum())
        if n_unseen:
            warn(f"No prediction for {counted(n_unseen, 'row')} with a level that the group never had in training.")
        return fitted, matrix


def _may_be_absent(design: Design) -> NDArray[np.bool_]:
    """Marks the dummies that a group's own fit would simply not have, if the level had no rows there."""
    uses = Counter(part.feature for term in design.terms for part, _ in term.levelled)
    plain = [
        len(term.parts) == 1 and any(part.column.has_levels and uses[part.feature] == 1 for part, _ in term.levelled)
        for term in design.terms
    ]
    return np.array([False] * design.intercept + [plain[source] for source in design.sources], np.bool_)
