"""The layer of every model that keeps its held-out errors, and makes intervals of them."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_choice
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.number_format import percent
from yanagi.core.types import ArrayLike, ColumnLike, Floats, Indices, TableLike
from yanagi.data.fitting.training import Training, read_weights
from yanagi.data.frames.table import Table
from yanagi.models.conformal import ROWS_FOR_ERRORS, Calibration, HeldOut, Residuals
from yanagi.models.estimator import available_if
from yanagi.models.help_text import MODELS
from yanagi.models.learner import Learner, has_values


class CalibratedLearner(Learner):
    """A learner that knows how far off it is on rows that it did not learn from."""

    _held_out_: HeldOut | Calibration | None = None

    def _residuals(self, training: Training) -> Residuals | None:
        """Errors that stand for those on new rows, for `scale="mean"`. Without any, that asks for `calibrate`."""
        return self._held_out_.residuals if isinstance(self._held_out_, HeldOut) else None

    def _training_residuals(self, training: Training) -> Residuals:
        """For `_residuals` of a model that is too rigid to learn its rows by heart."""
        step = -(-len(training.outcome) // ROWS_FOR_ERRORS)
        rows = np.arange(0, len(training.outcome), step)
        offset = None if training.offset is None else training.offset[rows]
        return Residuals(
            rows=rows,
            errors=training.outcome[rows] - self._predict_rows(training.features.take(slice(None, None, step)), offset),
            weights=np.ones(len(rows)) if training.weights is None else training.weights[rows],
            predictions=None,
        )

    def _training_share(self, columns: Columns) -> float:
        """Roughly what share of these encoded rows the model was fitted to, or 0 if there is no clear sign of any."""
        summary = self.factors_.summary
        if summary is None:
            return 0.0
        return summary.fingerprints.training_share(summary.fingerprints.matches(columns), self.n_rows_)

    def _keep_errors(self, residuals: Residuals | None) -> None:
        if residuals is not None:
            self.outcome_ = self.outcome_.with_errors(residuals.errors, residuals.weights, residuals.predictions)

    def _hold_out(self, training: Training, predictions: Floats, positions: Indices | None = None) -> None:
        """For `_fit` to hand over predictions of training rows that were made without them, and NaN for the rest."""
        if self.outcome_.task.has_intervals:
            self._held_out_ = HeldOut(
                features=training.features,
                n_levels=training.n_levels,
                truth=training.outcome,
                predictions=predictions,
                weights=training.weights,
                positions=positions,
            )

    @available_if(has_values)
    @documented(MODELS)
    def predict_interval(
        self, data: TableLike, level: float = 0.9, *, scale: str | None = None, offset: ColumnLike | float | None = None
    ) -> Floats:
        """Predict an interval within which each row's new outcome lies. Only a regressor has this method.

        Intervals come from held-out errors, and are wider where those are larger. A model that has none asks for
        `calibrate`.

        Parameters
        ----------
        $new_data
        $level
        $interval_scale
        $new_offset

        Returns
        -------
        $interval
        """
        check_choice("scale", scale, (None, "original"))
        self._check_one_prediction()
        self._check_has_intervals()
        columns, known = self._encode_with_offset(data, offset)
        features = self.features(columns)
        calibration = self.calibration_
        if calibration is None:
            raise YanagiError(
                f"This {type(self).__name__} has no held-out errors to take intervals from. "
                "Call calibrate(data) with rows that it was not fitted to."
            )
        ends = calibration.interval(features, self._predict_rows(features, known), level)
        return np.sort(self.outcome_.rescale(ends, scale), axis=1)

    def _check_has_intervals(self) -> None:
        self.check_fitted()
        if not self.outcome_.task.has_intervals:
            raise YanagiError(self.outcome_.task.no_intervals)

    @property
    def calibration_(self) -> Calibration | None:
        """What the model knows of its held-out errors, if anything."""
        self.check_fitted()
        return self._held_out_.calibration if isinstance(self._held_out_, HeldOut) else self._held_out_

    @available_if(has_values)
    @documented(MODELS)
    def calibrate(
        self,
        data: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        predictions: ArrayLike | Sequence[float] | None = None,
        offset: ColumnLike | float | None = None,
    ) -> Self:
        """Take a regressor's intervals, and its correction for `scale="mean"`, from held-out errors.

        Parameters
        ----------
        data : table
            Rows that the model was not fitted to, or with `predictions`, the training rows.
        $true_y
        $sample_weight
        predictions : array, optional
            The rows' out-of-fold predictions, as `cross_validate` has them. By default the model predicts the rows.
        $new_offset

        Returns
        -------
        Model
            The model itself, calibrated.
        """
        self._check_has_intervals()
        table = Table.of(data)
        table.check_aligned(y=y, sample_weight=sample_weight, predictions=predictions)
        if predictions is None:
            columns, known = self._encode_with_offset(table, offset)
            features = self.features(columns)
            predictions = self._predict_rows(features, known)
            share = self._training_share(columns)
            if share:
                warn(Notice("training_rows", share=percent(round(share, 1))))
        elif offset is None:
            features = self.features(table)
            predictions = np.asarray(predictions, np.float64)
        else:
            raise YanagiError("predictions hold their offset already. Leave out offset.")
        truth = self.truth(table, y)
        if predictions.shape != truth.shape:
            raise YanagiError(f"predictions must have one number for each of the {len(truth):,} rows.")
        weights = read_weights(table, sample_weight)
        held_out = HeldOut(
            features=features,
            n_levels=self.factors_.features.n_levels,
            truth=truth,
            predictions=predictions,
            weights=weights,
        )
        if not len(held_out.errors):
            raise YanagiError("No row has both an outcome and a prediction, so there is nothing to calibrate on.")
        self._held_out_ = held_out
        if self.outcome_.transformed:
            self._keep_errors(held_out.residuals)
        return self
