"""What all linear models share: a model matrix, coefficients, and their names."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import SparseColumns
from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_COEFFICIENTS, MOST_PENALISED_CELLS, check_limit
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.text_table import TextTable
from yanagi.core.types import ColumnLike, Floats, Indices, TableLike
from yanagi.core.wording import listing
from yanagi.data.design.design import INTERCEPT, Design, without_rounding
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training
from yanagi.linear.basis import Basis
from yanagi.linear.inference import coefficient_tests
from yanagi.losses.links import Link
from yanagi.models.base import Model
from yanagi.models.conformal import Residuals
from yanagi.models.linear.coefficient_table import coefficient_table
from yanagi.models.linear.rows import complete_rows
from yanagi.models.rare_levels import LevelMask
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import limited_to, thread_count

_WIDTH_WORTH_BLAS_THREADS = 300
_LEAST_RANGE = 1e-130
_LEAST_ROWS_A_COEFFICIENT = 3


class LinearModel(Model):
    """A model whose scores are an intercept plus the model matrix times coefficients."""

    fit_intercept: bool
    n_jobs: int | None

    design_: Design
    _coefficients: Floats
    """(1 + columns, scores): the intercept first, and 0 where aliased."""
    _kept: Indices

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        check_choice("fit_intercept", self.fit_intercept, (True, False))
        features = self.factors_.features
        width = len(features) if features.all_numbers else sum(len(column.levels) or 1 for column in features)
        with limited_to(self.n_jobs), blas_threads(thread_count() if width > _WIDTH_WORTH_BLAS_THREADS else 1):
            yield

    def _residuals(self, training: Training) -> Residuals | None:
        """With few coefficients the fit's own residuals serve: the predictions vary by what the residuals lack."""
        held_out = super()._residuals(training)
        if held_out is not None or _LEAST_ROWS_A_COEFFICIENT * len(self._kept) > self.n_rows_:
            return held_out
        return self._training_residuals(training)

    def _learn_design(self, rows: PartitionedTraining, **options: Any) -> PartitionedTraining:
        """Set `design_`, with the options of `Design.learn`. Returns the rows that it can fit."""
        features = self.factors_.features
        table = rows.header.features
        if options.get("splines") and isinstance(table, SparseColumns) and not table.is_cheap_to_fill:
            raise YanagiError("splines=True would fill in this sparse matrix. Leave it out.", setting="splines")
        lows, highs = features.ends
        tiny = [features.names[j] for j in np.flatnonzero((lows < highs) & (highs / 2 - lows / 2 < _LEAST_RANGE / 2))]
        if tiny:
            raise YanagiError(f"The values of {listing(tiny)} are too small for this model to square. Rescale them.")
        rows = rows.changed(functools.partial(without_rounding, self.factors_))
        if not options["imputes"]:
            rows = complete_rows(self.factors_, rows)
            self.n_rows_ = rows.n_rows
        design = Design.learn(self.factors_, rows, intercept=self.fit_intercept, **options)
        self.design_ = design
        lone = [part.column.name for part in design.levels if part.size == 1]
        if lone and design.has_empty_terms:
            warn(Notice("one_level", columns=Examples.of(lone)))
        if not design.width and not design.intercept:
            raise YanagiError("The model has neither terms nor an intercept, so there is nothing to fit.")
        return rows

    def _check_width(self, n_scores: int = 1) -> None:
        check_limit(
            self.design_.width * n_scores,
            MOST_COEFFICIENTS,
            "coefficients for a linear model",
            "Leave out ids and columns with many levels, or use a penalised or a tree model.",
        )

    def _check_penalised_width(self, n_scores: int = 1) -> None:
        """A penalised model may be wider, if it has few rows."""
        width = self.design_.width
        remedy = "Lower max_levels, leave out columns, or use a tree model."
        if self.n_rows_ > MOST_COEFFICIENTS:
            check_limit(width, MOST_COEFFICIENTS, "coefficients for a linear model of this many rows", remedy)
        cells = max(width * min(width, self.n_rows_), n_scores * min(width, 2 * self.n_rows_) ** 2)
        check_limit(cells, MOST_PENALISED_CELLS, "cells in the matrices of a penalised linear model", remedy)

    def _set_coefficients(self, coefficients: Floats, kept: Indices | None = None) -> None:
        """`kept` are the rows that were estimated. Under a penalty all are."""
        self._coefficients = coefficients
        self._kept = np.arange(int(not self.design_.intercept), len(coefficients)) if kept is None else kept

    @property
    def all_coefficients(self) -> Floats:
        """(1 + columns of `design_`, scores): what `linear_scores` uses."""
        return self._coefficients

    @property
    def terms_(self) -> list[str]:
        """The name of each entry of `coef_`. Indicators of missing values are only in `tidy`.

        Where each predictor gives one term, they are in the order of `feature_names_in_`, and else in the formula's.
        """
        self.check_fitted()
        return [self.design_.names[j] for j in self.design_.reported]

    def _warn_of_aliases(self) -> None:
        if len(self._kept) < self.design_.width + self.design_.intercept:
            aliased = [self.design_.names[j] for j in np.setdiff1d(np.arange(self.design_.width), self._kept - 1)]
            warn(Notice("aliased_terms", terms=Examples.of(aliased), n_terms=len(aliased)))

    def _with_nulls(self, values: Floats) -> Floats:
        """An array shaped like the coefficients, with NaN for the aliased ones."""
        result = np.full(values.shape, np.nan)
        result[self._kept] = values[self._kept]
        return result

    def _squared_lengths(self, features: Columns, scores: Floats, basis: Basis, root: Floats | None) -> Floats:
        """`Basis.squared_lengths` of the rows that have a score, and NaN for the rest.

        They are the scores' variances under a robust `root`, or for None in units of the dispersion.
        """
        lengths = np.full(len(scores), np.nan)
        known = ~np.isnan(scores)
        matrix = self.design_.matrix(features if known.all() else features.take(known))
        lengths[known] = basis.squared_lengths(matrix, root)
        return lengths

    def _term_table(self, columns: dict[str, Floats]) -> pl.DataFrame:
        """`tidy`, from arrays that start with the intercept's place."""
        first = int(not self.design_.intercept)
        terms = pl.Series("term", [INTERCEPT, *self.design_.names][first:], pl.String)
        return pl.DataFrame([terms, *(pl.Series(name, v[first:], nan_to_null=True) for name, v in columns.items())])

    def linear_scores(self, features: Columns) -> Floats:
        """The linear predictor of what `features(data)` gives: a value for each row, or one for each class.

        With two classes it is the log odds of the second.
        """
        with limited_to(self.n_jobs):
            scores = self.design_.times(features, self._coefficients[1:])
        scores += self._coefficients[0][:, None]
        return scores[0] if len(scores) == 1 else scores.T

    def _features_and_scores(self, data: TableLike, offset: ColumnLike | float | None) -> tuple[Columns, Floats]:
        """`features(data)`, and their `linear_scores` with any offset."""
        columns, known = self._encode_with_offset(data, offset)
        features = self.features(columns)
        return features, self.linear_scores(features) + (0 if known is None else known)

    @property
    def score_link(self) -> Link:
        """The link between `linear_scores` and the predictions."""
        return self.outcome_.task.link

    def intercept_scores(self) -> Floats:
        """The intercept of each of the `linear_scores`."""
        return np.asarray(self._coefficients[0])

    def term_scores(self, features: Columns) -> Floats:
        """`linear_scores` less the intercept, split along a first axis by the formula's terms."""
        effects = self.design_.effects(features, self._coefficients[1:])
        return effects[:, :, 0] if effects.shape[2] == 1 else effects

    def summary(self) -> TextTable:
        """Set out the coefficients and the fit's statistics.

        Returns
        -------
        TextTable
            A table that prints, shows in a notebook, and has `to_text`, `to_markdown` and `to_html`.
        """
        return coefficient_table(f"{type(self).__name__} of {self.outcome_.label}", self.tidy(), self._summary_notes())

    def _summary_notes(self) -> list[str]:
        raise NotImplementedError

    def _levels_like_new(self, feature: int) -> LevelMask:
        return self.design_.levels_like_new(feature, self._coefficients[1:])

    def _state(self) -> dict[str, Any]:
        return {
            "design": self.design_.to_json(),
            "coefficients": self._coefficients,
            "kept": self._kept.astype(np.int64),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.design_ = Design.from_json(self.factors_, state["design"])
        size = self.design_.width + 1
        kept = storage.checked_array(state["kept"], np.int64, None)
        storage.require((np.diff(kept, prepend=-1, append=size) > 0).all(), "the kept terms are not valid")
        shape = size, self.outcome_.task.n_outputs
        self._set_coefficients(storage.checked_array(state["coefficients"], np.float64, *shape, finite=True), kept)


class LinearRegressor(LinearModel):
    """A linear model of a number."""

    @property
    def coef_(self) -> Floats:
        """A slope for each of `terms_`, in the columns' own units; NaN where it is aliased."""
        self.check_fitted()
        return self._with_nulls(self._coefficients)[1:, 0][self.design_.reported]

    @property
    def intercept_(self) -> float:
        self.check_fitted()
        return float(self._coefficients[0, 0])

    def _predict(self, features: Columns) -> Floats:
        return self.linear_scores(features)

    def tidy(self) -> pl.DataFrame:
        """List the coefficients, those of 0 too. A penalised fit has no standard errors or p-values.

        Returns
        -------
        polars.DataFrame
            A row for each `term`, with its `estimate` in its column's units.
        """
        self.check_fitted()
        return self._term_table({"estimate": self._coefficients[:, 0]})

    def _tests(self, root: Floats, df: float, conf_level: float) -> dict[str, Floats]:
        """The columns of `tidy`, where `root` times its transpose is the covariance of the coefficients."""
        estimates = self._with_nulls(self._coefficients)[:, 0]
        std_errors = np.linalg.norm(root, axis=1) if root.size else estimates
        return coefficient_tests(estimates, std_errors, df, conf_level)

    def _covariance(self, root: Floats) -> Floats:
        """From the same `root`, in the order of `tidy`."""
        shown = root[int(not self.design_.intercept) :]
        return shown @ shown.T

    @property
    def _r_squared_title(self) -> str:
        return "R²" if self.design_.intercept else "Uncentred R²"
