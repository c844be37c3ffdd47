"""The layer of every model that predicts a table, scores it, and adds the predictions to it."""

from inspect import getattr_static
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.core.wording import listing
from yanagi.data.fitting.training import read_weights
from yanagi.data.frames.conversion import with_columns
from yanagi.data.frames.table import Table
from yanagi.models.cutoff import DecidingLearner
from yanagi.models.estimator import available_if
from yanagi.models.help_text import MODELS
from yanagi.models.learner import has_classes
from yanagi.models.peer_names import refusing_peer_names
from yanagi.parallel.remote import cluster, is_partitioned
from yanagi.tasks.base import unpredicted


class PredictingLearner(DecidingLearner):
    """A learner that answers in the user's terms: values on any scale, labels and probabilities."""

    @refusing_peer_names
    @documented(MODELS)
    def predict(
        self, X: TableLike, scale: str | None = None, *, offset: ColumnLike | float | None = None
    ) -> NDArray[Any]:
        """Predict a value or a class for each row.

        Parameters
        ----------
        $new_X
        $scale
        $new_offset

        Returns
        -------
        ndarray of shape (rows,)
            The predictions, in the rows' order. A Dask DataFrame gives a lazy Dask Series.
        """
        self.check_fitted()
        self.outcome_.task.check_scale(scale)
        if is_partitioned(X):
            return cluster().predict(self, X, scale, offset)
        return self._answers(*self._encode_with_offset(X, offset), scale)

    def _answers(self, columns: Columns, offset: Floats | None, scale: str | None) -> NDArray[Any]:
        return self.outcome_.task.answers(self._cut(self.predict_encoded(columns, offset)), scale)

    @property
    def _has_plain_predict(self) -> bool:
        """Whether `predict` and `predict_proba` are this class's own, and not a subclass's."""
        own = vars(PredictingLearner)
        return all(getattr_static(self, name) is own[name] for name in ("predict", "predict_proba"))

    @property
    def _has_own_rule(self) -> bool:
        """Whether `predict` may name another class than the likeliest, as a model with a tuned threshold does."""
        return self._has_classes() and (self._threshold is not None or not self._has_plain_predict)

    def _predictions(self, data: TableLike, offset: ColumnLike | float | None = None) -> Floats:
        """What metrics take: values on the outcome's scale, or class probabilities."""
        self.check_fitted()
        if isinstance(data, Table) and not self._has_plain_predict:  # a subclass expects the user's own table
            data = data.data
        options = self._offset_argument(offset)
        return self.predict_proba(data, **options) if self._has_classes() else self.predict(data, **options)

    def _offset_argument(self, offset: ColumnLike | float | None) -> dict[str, Any]:
        """A subclass's own `predict` need not have this argument."""
        self._check_offset(offset)
        return {} if offset is None else {"offset": offset}

    def _decisions(self, data: TableLike, predictions: Floats, offset: ColumnLike | float | None = None) -> Floats:
        """What metrics of labels take: `predictions` of this table, each row largest at the class of `predict`."""
        if not self._has_own_rule:
            return predictions
        if self._threshold is not None and self._has_plain_predict:
            return self._cut(predictions)
        with collected():  # the predictions have given these warnings
            labels = np.asarray(
                self.predict(data.data if isinstance(data, Table) else data, **self._offset_argument(offset))
            )
        codes = self.outcome_.codes_of(labels)
        missing = unpredicted(predictions)
        strange = (codes < 0) & ~missing
        if strange.any():
            raise YanagiError(
                f"The model predicts {listing(labels[strange][:1])}, but its classes are {listing(self.classes_)}."
            )
        return np.where(missing[:, None], np.nan, codes[:, None] == np.arange(len(self.classes_)))

    @available_if(has_classes)
    @refusing_peer_names
    @documented(MODELS)
    def predict_proba(self, X: TableLike, *, offset: ColumnLike | float | None = None) -> Floats:
        """Predict each class's probability. Only a classifier has this method.

        Parameters
        ----------
        $new_X
        $new_offset

        Returns
        -------
        ndarray of shape (rows, classes)
            The probabilities, in the order of `classes_`.
        """
        if is_partitioned(X):
            return cluster().predict_proba(self, X, offset)
        return self.predict_encoded(*self._encode_with_offset(X, offset))

    @documented(MODELS)
    def score(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        offset: ColumnLike | float | None = None,
    ) -> float:
        """Score the model, on the rows that have both an outcome and a prediction. `yanagi.evaluate` has more metrics.

        Parameters
        ----------
        $new_X
        $true_y
        $sample_weight
        $new_offset

        Returns
        -------
        float
            R² on the formula's scale for a number, or the accuracy for classes.
        """
        table = Table.of(X)
        table.check_aligned(y=y, sample_weight=sample_weight)
        predictions = self._decisions(table, self._predictions(table, offset), offset)
        truth = self.truth(table, y)
        weights = read_weights(table, sample_weight)
        scored = ~np.isnan(truth) & ~unpredicted(predictions)
        if not scored.any():
            raise YanagiError("No row has both an outcome and a prediction, so there is nothing to score.")
        truth = truth[scored]
        predictions = predictions[scored]
        weights = None if weights is None else weights[scored]
        return self.outcome_.task.score(truth, predictions, weights)

    @documented(MODELS)
    def augment(self, data: TableLike, y: ColumnLike | None = None, *, offset: ColumnLike | float | None = None) -> Any:
        """Add the predictions to a table.

        Parameters
        ----------
        $new_data
        $true_y
        $new_offset

        Returns
        -------
        table
            The table, in its own type, with `fitted`. A classifier adds each class's `prob_<class>`, and a regressor
            adds `residual` where the outcome is known. A model with an exposure adds `fitted_rate`.
        """
        table = Table.of(data)
        return with_columns(table, self._augmented(table, y, **self._offset_argument(offset)))

    def _augmented(
        self, table: Table, y: ColumnLike | None, offset: ColumnLike | float | None = None
    ) -> dict[str, Any]:
        """The columns that `augment` adds."""
        predictions = self._predictions(table, offset)
        columns = self.outcome_.task.columns("fitted", predictions, self._decisions(table, predictions, offset))
        columns |= self._rate_columns("fitted", table, offset)
        if self._has_values() and (y is not None or table.has(self.outcome_.expression.columns)):
            columns["residual"] = self.truth(table, y) - predictions
        return columns
