"""A linear regression fitted to every group in one pass."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.model_matrix import Matrix
from yanagi.core.notices import Notice, warn
from yanagi.core.types import ColumnLike, Floats, Indices
from yanagi.data.design.design import INTERCEPT, Design, without_rounding
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.frames.table import Table
from yanagi.linear import inference
from yanagi.linear.grouped import GroupFits, fit_groups
from yanagi.models.internals import prepare
from yanagi.models.linear.glance import glance_table
from yanagi.models.linear.rows import complete_rows

if TYPE_CHECKING:
    from yanagi.models.linear.least_squares import LinearRegression

_MOST_CELLS = 50_000_000  # in the groups' R factors
_CELLS_WORTH_A_FIT = 200_000  # a group this large spends its time on arithmetic, for which a fit of its own is quicker


@dataclass(frozen=True, kw_only=True)
class Batch:
    """The results of the groups that it `covers`, which equal those of fits of their own."""

    design: Design
    outcome: Outcome
    fits: GroupFits
    log_weights: Floats | None
    """Each group's sum; None without weights."""
    covers: NDArray[np.bool_]
    covariances: Floats | None
    """Of each group's coordinates; None for classical standard errors."""

    @classmethod
    def fit(cls, model: "LinearRegression", dataset: Dataset, codes: Indices, n_groups: int) -> "Batch | None":
        """None where every group needs a fit of its own, as under a formula that learns from the rows."""
        kind = "classical" if model.std_errors == "auto" else model.std_errors
        if kind not in inference.ERRORS_BY_ROW or dataset.offset is not None:
            return None
        prepared = prepare(model, dataset)
        if prepared.factors.learned or prepared.factors.has_offset or not isinstance(model.fit_intercept, bool):
            return None
        rows = PartitionedTraining.of(without_rounding(prepared.factors, prepared.training))
        training = complete_rows(prepared.factors, rows).gathered()
        design = Design.learn(prepared.factors, training, imputes=False, contrasts=True, intercept=model.fit_intercept)
        size = design.width + 2
        is_large = n_groups * size**2 > _MOST_CELLS or dataset.n_rows * size > n_groups * _CELLS_WORTH_A_FIT
        if is_large or not (design.width or design.intercept):
            return None
        if training.rows is not None:
            codes = codes[training.rows]
        weights = training.given_weights
        matrix = design.matrix(training.features)
        fits = fit_groups(
            matrix, training.outcome, weights, groups=codes, n_groups=n_groups, intercept=design.intercept
        )
        covariances = None
        if kind != "classical":
            covariances = fits.robust_covariances(matrix, training.outcome, weights, codes, kind)
        logs: Any = None if weights is None else np.bincount(codes, np.log(weights), n_groups)
        covers = fits.solved & ~(fits.is_zero & ~_may_be_absent(design)).any(axis=1)
        return cls(
            design=design, outcome=prepared.outcome, fits=fits, log_weights=logs, covers=covers, covariances=covariances
        )

    def tidy(self, conf_level: float = 0.95) -> tuple[Indices, pl.DataFrame]:
        """Each row's group, and the rows."""
        fits = self.fits
        shown = self.covers[:, None] & ~self.fits.is_zero
        groups, terms = np.nonzero(shown)
        if self.covariances is None:
            halves = fits.inverses * fits.variances[:, None, None]
        else:
            halves = fits.inverses @ self.covariances
        std_errors = np.sqrt(np.maximum(np.einsum("gjk,gjk->gj", halves, fits.inverses)[shown], 0))
        df = (fits.n_rows - fits.ranks)[groups]
        columns = inference.coefficient_tests(fits.coefficients[shown], std_errors, df, conf_level)
        names = pl.Series(
            [INTERCEPT, *self.design.names] if self.design.intercept else self.design.names, dtype=pl.String
        )
        return groups, pl.DataFrame({"term": names.gather(terms), **columns}, nan_to_null=True)

    def glance(self) -> tuple[Indices, pl.DataFrame]:
        """As `tidy`."""
        fits = self.fits
        groups = np.flatnonzero(self.covers)
        intercept = self.design.intercept
        effects = fits.effects[groups]
        n_rows = fits.n_rows[groups]
        ranks = fits.ranks[groups]
        explained = np.square(effects).sum(axis=1)
        residual = fits.residual_squares[groups]
        logs = 0.0 if self.log_weights is None else self.log_weights[groups]
        columns = inference.fit_statistics(
            explained, residual, n_rows=n_rows, rank=ranks, intercept=intercept, log_weights=logs
        )
        if self.covariances is not None:
            of_slopes = self.covariances[groups, int(intercept) :, int(intercept) :]
            columns["statistic"], columns["p_value"] = inference.wald_test(
                effects, of_slopes, columns["df"], n_rows - ranks
            )
        return groups, glance_table(columns, intercept)

    def predict(self, table: Table, codes: Indices) -> Floats:
        """For rows of covered groups."""
        return self._fitted(table, codes)[0]

    def augmented(self, table: Table, codes: Indices, y: ColumnLike | None, weights: Floats | None) -> dict[str, Any]:
        """The columns of `augment`, for rows of covered groups that have the outcome."""
        fitted, matrix = self._fitted(table, codes)
        fits = self.fits
        residuals = self.outcome.truth(table, y) - fitted
        if weights is None and self.log_weights is not None:
            warn(Notice("leverage_needs_weights"))
            return {"fitted": fitted, "residual": residuals}
        lengths = np.where(np.isnan(fitted), np.nan, fits.squared_lengths(matrix, codes))
        influence = inference.influence(residuals, lengths, weights, fits.variances[codes], fits.ranks[codes])
        return {"fitted": fitted, "residual": residuals, **influence}

    def _fitted(self, table: Table, codes: Indices) -> tuple[Floats, Matrix]:
        design = self.design
        features = design.factors.evaluate(design.factors.inputs.encode(table))
        incomplete = np.isnan(design.times(features, np.zeros((design.width, 1)))[0])
        matrix = design.matrix(features)
        fitted, unseen = self.fits.fitted(matrix, codes)
        n_unseen = int((unseen & ~incomplete).sum())
        if n_unseen:
            warn(Notice("level_unseen_in_group", count=n_unseen))
        return np.where(incomplete | unseen, np.nan, fitted), matrix


def _may_be_absent(design: Design) -> NDArray[np.bool_]:
    """Marks the dummies that a group's own fit would simply not have, if the level had no rows there."""
    uses = Counter(part.feature for term in design.terms for part, _ in term.levelled)
    plain = [
        len(term.parts) == 1 and any(part.column.has_levels and uses[part.feature] == 1 for part, _ in term.levelled)
        for term in design.terms
    ]
    marks = [plain[source] for source in design.sources]
    return np.array([False, *marks] if design.intercept else marks, np.bool_)
