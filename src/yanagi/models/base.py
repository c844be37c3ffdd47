"""What every model shares: the way in for tables and formulas, the tidy verbs, and saving.

A subclass writes `__init__`, `_fit`, `_predict`, `_state` and `_restore`. It takes `formula`, and where they
apply `positive`, `random_state` and `n_jobs`, as settings of its own.
"""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from inspect import getattr_static
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_choice
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import ArrayLike, ColumnLike, Floats, Indices, TableLike
from yanagi.core.wording import listing
from yanagi.data.conversion import with_columns
from yanagi.data.dataset import Dataset
from yanagi.data.formula.factors import Factors
from yanagi.data.frames import Table
from yanagi.data.outcome import Outcome
from yanagi.data.partitioned import PartitionedTraining
from yanagi.data.preparation import prepare, validation_rows
from yanagi.data.schema import Schema
from yanagi.data.summary import Summary
from yanagi.data.training import Prepared, Training, read_weights
from yanagi.models import estimator, family
from yanagi.models.conformal import ROWS_FOR_ERRORS, Calibration, HeldOut, Residuals
from yanagi.models.estimator import BaseEstimator, ClassifierMixin, RegressorMixin, available_if
from yanagi.models.help_text import MODELS
from yanagi.models.internals import fit_prepared, has_classes, has_values
from yanagi.parallel.remote import cluster, is_partitioned
from yanagi.tasks.base import Task, unpredicted
from yanagi.tasks.classification.task import Classification
from yanagi.tasks.registry import Undecided, outcome_from_json
from yanagi.tasks.regression.task import Regression


def predictions_of(model: "Model", data: Any) -> Floats:
    """What metrics take: values on the outcome's scale, or class probabilities."""
    model.check_fitted()
    if isinstance(data, Table) and not model.has_plain_predict:  # a subclass expects the user's own table
        data = data.data
    return model.predict_proba(data) if has_classes(model) else model.predict(data)


class NotFittedError(YanagiError, estimator.NotFittedError):
    """The model was used before `fit`."""


@documented(MODELS)
class Model(BaseEstimator):
    """What every model is: a scikit-learn estimator that takes any table, and perhaps a formula.

    Text, dates and missing values need no encoding. To write a model of your own, subclass `yanagi.Regressor` or
    `yanagi.Classifier`.

    Attributes
    ----------
    $fitted
    $classes_
        Only a classifier has them.

    Examples
    --------
    $diamonds
    >>> model = yg.LinearRegression("log(price) ~ log(carat)").fit(diamonds)
    >>> model.predict(diamonds[:3], scale="original").shape
    (3,)
    >>> model.augment(diamonds).columns[-5:-3]
    ['fitted', 'residual']
    """

    Family: ClassVar[type[family.Family[Any]]] = family.Family
    """What this kind of model says about itself, such as its name in a report and its search space."""

    _task: type[Task] = Undecided
    """The task that it is written for."""

    schema_: Schema
    outcome_: Outcome
    factors_: Factors
    n_rows_: int
    _held_out_: HeldOut | Calibration | None = None

    def _fit(self, training: Training) -> None:
        """Check the settings, and learn. `schema_`, `outcome_` and `factors_` are set already."""
        self._fit_partitions(PartitionedTraining.of(training))

    def _fit_partitions(self, rows: PartitionedTraining) -> None:
        """In place of `_fit`, for a model that can do without all rows in memory, and so fits a Dask DataFrame."""
        raise NotImplementedError

    @property
    def _fits_partitions(self) -> bool:
        """A model that writes `_fit`, even in a subclass, needs all rows."""
        is_inherited = {hook: getattr_static(self, hook) is vars(Model)[hook] for hook in ("_fit", "_fit_partitions")}
        return is_inherited["_fit"] and not is_inherited["_fit_partitions"]

    def _predict(self, features: Columns) -> Floats:
        """A value for each row, or a row of class probabilities."""
        raise NotImplementedError

    def _state(self) -> dict[str, Any]:
        """What `_fit` learned: plain values, lists, dicts, arrays and other savable objects, nested freely."""
        raise NotImplementedError

    def _restore(self, state: dict[str, Any]) -> None:
        """The reverse of `_state`. The file may be damaged, so check it, with `storage.require` and its kin."""
        raise NotImplementedError

    def _residuals(self, training: Training) -> Residuals | None:
        """Errors that stand for those on new rows, for `scale="mean"`. Without any, that asks for `calibrate`."""
        return self._held_out_.residuals if isinstance(self._held_out_, HeldOut) else None

    def _training_residuals(self, training: Training) -> Residuals:
        """For `_residuals` of a model that is too rigid to learn its rows by heart."""
        step = -(-len(training.outcome) // ROWS_FOR_ERRORS)
        rows = np.arange(0, len(training.outcome), step)
        return Residuals(
            rows=rows,
            errors=training.outcome[rows] - self._predict(training.features.take(slice(None, None, step))),
            weights=np.ones(len(rows)) if training.weights is None else training.weights[rows],
            predictions=None,
        )

    def _keep_errors(self, residuals: Residuals | None) -> None:
        if residuals is not None:
            self.outcome_ = self.outcome_.with_errors(residuals.errors, residuals.weights, residuals.predictions)

    def _hold_out(self, training: Training, predictions: Floats, positions: Indices | None = None) -> None:
        """For `_fit` to hand over predictions of training rows that were made without them, and NaN for the rest."""
        if self.outcome_.task.has_intervals:
            self._held_out_ = HeldOut(
                training.features, training.n_levels, training.outcome, predictions, training.weights, positions
            )

    @documented(MODELS)
    def fit(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
        time: ColumnLike | None = None,
        X_val: TableLike | None = None,
        y_val: ColumnLike | None = None,
        sample_weight_val: ColumnLike | None = None,
    ) -> Self:
        """Learn from a table.

        Rows of weight 0 and rows with no outcome are left out. If the fit fails, the model stays as it was.

        Parameters
        ----------
        $X
            A Dask DataFrame is fitted on the current client's cluster.
        $y
        $sample_weight
        groups : str or array, optional
            Each row's group. Whatever the model holds out or draws keeps a group whole, a linear model's standard
            errors are clustered by it, and its column is not a predictor.
        time : str or array, optional
            Each row's time. Whatever the model holds out to choose its settings is then later than what it learns from.
        X_val : table, optional
            The rows by which a model such as boosting stops early. Nothing else is learned from them, and a model that
            has no use for them refuses them.
        y_val : str or array, optional
            The outcome of `X_val`. By default it is read from the same column as in `X`.
        sample_weight_val : str or array, optional
            The weights of `X_val`.

        Returns
        -------
        Model
            The model itself, fitted.
        """
        if X_val is None and (y_val is not None or sample_weight_val is not None):
            raise YanagiError("y_val and sample_weight_val need X_val.")
        if is_partitioned(X):
            if X_val is not None:
                raise YanagiError(
                    "X_val needs all rows on one machine. Leave it out, or fit a table that is in memory."
                )
            cluster().fit(self, X, y, sample_weight, groups, time)
            return self
        prepared = self._prepare(Dataset.of(X, y=y, sample_weight=sample_weight, groups=groups, time=time))
        if X_val is not None:
            held_out = Dataset.of(X_val, y=y_val, sample_weight=sample_weight_val)
            validation = validation_rows(held_out, prepared.factors, prepared.outcome, type(self).__name__)
            prepared = replace(prepared, training=prepared.training.validated_by(validation))
        return fit_prepared(self, prepared)

    def _prepare(self, dataset: Dataset) -> Prepared:
        """The first half of `fit`, which models with the same formula and task can share."""
        formula, positive, n_jobs = (getattr(self, name, None) for name in ("formula", "positive", "n_jobs"))
        return prepare(dataset, formula, task=self._task, positive=positive, n_jobs=n_jobs)

    def _fitting(self) -> AbstractContextManager[object]:
        """What holds while the model learns, such as a limit on threads."""
        return nullcontext()

    @property
    def _takes_validation(self) -> bool:
        """Whether `_fit` uses `training.context.validation`."""
        return False

    @property
    def _name_in_messages(self) -> str:
        return type(self).__name__

    def _adopt(self, factors: Factors, outcome: Outcome, n_rows: int) -> None:
        self.factors_ = factors
        self.schema_ = factors.inputs
        self.outcome_ = outcome
        self.n_rows_ = n_rows
        self.n_features_in_ = self.schema_.array_width or len(self.schema_)
        if self.schema_.array_width is None:
            self.feature_names_in_ = np.array(self.schema_.names, object)
        if outcome.task.estimator_type == "classifier":
            self.classes_ = outcome.labels

    def __sklearn_clone__(self) -> Self:
        copy: Self = super().__sklearn_clone__()
        if "_task" in vars(self):  # it was assigned, and is no setting
            copy._task = self._task
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in vars(self)

    def check_fitted(self) -> None:
        """Refuse to go on with a model that is not fitted."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def encode(self, data: Any) -> Columns:
        """A table's predictor columns as numbers, in the order of `schema_`."""
        self.check_fitted()
        return self.schema_.encode(data, getattr(self, "n_jobs", None), type(self).__name__)

    def features(self, data: Any) -> Columns:
        """What the formula makes of a table. If `factors_.plain`, that is just `encode(data)`."""
        columns = self.encode(data)
        return self.factors_.evaluate(columns)

    def predict_encoded(self, columns: Columns) -> Floats:
        """Values on the formula's scale, or class probabilities, from what `encode` gives."""
        return self._predict(self.factors_.evaluate(columns))

    def truth(self, data: Any, y: Any = None) -> Floats:
        """Each row's outcome on the formula's scale, or its position in `classes_`. NaN is a gap, -1 a new class."""
        self.check_fitted()
        return self.outcome_.truth(data, y)

    @documented(MODELS)
    def predict(self, X: TableLike, scale: str | None = None) -> NDArray[Any]:
        """Predict a value or a class for each row.

        Parameters
        ----------
        $new_X
        $scale

        Returns
        -------
        ndarray of shape (rows,)
            The predictions, in the rows' order. A Dask DataFrame gives a lazy Dask Series.
        """
        self.check_fitted()
        self.outcome_.task.check_scale(scale)
        if is_partitioned(X):
            return cluster().predict(self, X, scale)
        return self._answers(self.encode(X), scale)

    def _answers(self, columns: Columns, scale: str | None) -> NDArray[Any]:
        return self.outcome_.task.answers(self.predict_encoded(columns), scale)

    @property
    def has_plain_predict(self) -> bool:
        """Whether `predict` and `predict_proba` are this class's own, and not a subclass's."""
        return all(getattr_static(self, name) is vars(Model)[name] for name in ("predict", "predict_proba"))

    @property
    def has_own_rule(self) -> bool:
        """Whether `predict` may name another class than the likeliest, as a model with a tuned threshold does."""
        return self._has_classes() and not self.has_plain_predict

    def decisions(self, data: Any, predictions: Floats) -> Floats:
        """What metrics of labels take: `predictions` of this table, each row largest at the class of `predict`."""
        if not self.has_own_rule:
            return predictions
        with collected():  # the predictions have given these warnings
            labels = np.asarray(self.predict(data.data if isinstance(data, Table) else data))
        codes = self.outcome_.codes_of(labels)
        missing = unpredicted(predictions)
        strange = (codes < 0) & ~missing
        if strange.any():
            raise YanagiError(
                f"The model predicts {listing(labels[strange][:1])}, but its classes are {listing(self.classes_)}."
            )
        return np.where(missing[:, None], np.nan, codes[:, None] == np.arange(len(self.classes_)))

    @available_if(has_classes)
    @documented(MODELS)
    def predict_proba(self, X: TableLike) -> Floats:
        """Predict each class's probability. Only a classifier has this method.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows, classes)
            The probabilities, in the order of `classes_`.
        """
        return cluster().predict_proba(self, X) if is_partitioned(X) else self.predict_encoded(self.encode(X))

    @available_if(has_values)
    @documented(MODELS)
    def predict_interval(self, data: TableLike, level: float = 0.9, *, scale: str | None = None) -> Floats:
        """Predict an interval within which each row's new outcome lies. Only a regressor has this method.

        Intervals come from held-out errors, and are wider where those are larger. A model that has none asks for
        `calibrate`.

        Parameters
        ----------
        $new_data
        $level
        $interval_scale

        Returns
        -------
        $interval
        """
        check_choice("scale", scale, (None, "original"))
        features = self.features(data)
        calibration = self.calibration_
        if calibration is None:
            raise YanagiError(
                f"This {type(self).__name__} has no held-out errors to take intervals from. "
                "Call calibrate(data) with rows that it was not fitted to."
            )
        ends = calibration.interval(features, self._predict(features), level)
        return np.sort(self.outcome_.rescale(ends, scale), axis=1)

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

        Returns
        -------
        Model
            The model itself, calibrated.
        """
        table = Table.of(data)
        table.check_aligned(y=y, sample_weight=sample_weight, predictions=predictions)
        features = self.features(table)
        truth = self.truth(table, y)
        predictions = self._predict(features) if predictions is None else np.asarray(predictions, np.float64)
        if predictions.shape != truth.shape:
            raise YanagiError(f"predictions must have one number for each of the {len(truth):,} rows.")
        weights = read_weights(table, sample_weight)
        held_out = HeldOut(features, self.factors_.features.n_levels, truth, predictions, weights)
        if not len(held_out.errors):
            raise YanagiError("No row has both an outcome and a prediction, so there is nothing to calibrate on.")
        self._held_out_ = held_out
        if self.outcome_.transformed:
            self._keep_errors(held_out.residuals)
        return self

    @property
    def _current_task(self) -> type[Task]:
        return self.outcome_.task_type if self.__sklearn_is_fitted__() else self._task

    def _has_values(self) -> bool:
        return self._current_task.estimator_type != "classifier"

    def _has_classes(self) -> bool:
        return self._current_task.estimator_type != "regressor"

    @documented(MODELS)
    def score(self, X: TableLike, y: ColumnLike | None = None, sample_weight: ColumnLike | None = None) -> float:
        """Score the model, on the rows that have both an outcome and a prediction. `yanagi.evaluate` has more metrics.

        Parameters
        ----------
        $new_X
        $true_y
        $sample_weight

        Returns
        -------
        float
            R² on the formula's scale for a number, or the accuracy for classes.
        """
        table = Table.of(X)
        table.check_aligned(y=y, sample_weight=sample_weight)
        predictions = self.decisions(table, predictions_of(self, table))
        truth = self.truth(table, y)
        weights = read_weights(table, sample_weight)
        scored = ~np.isnan(truth) & ~unpredicted(predictions)
        if not scored.any():
            raise YanagiError("No row has both an outcome and a prediction, so there is nothing to score.")
        truth = truth[scored]
        predictions = predictions[scored]
        weights = None if weights is None else weights[scored]
        return self.outcome_.task.score(truth, predictions, weights)

    def tidy(self) -> pl.DataFrame:
        """List the model's parts, which here are its features.

        Returns
        -------
        polars.DataFrame
            A row for each `term`, with its `kind`, and its `importance` if the model has one.
        """
        self.check_fitted()
        features = self.factors_.features
        table = pl.DataFrame(
            {"term": features.names, "kind": [column.kind for column in features]},
            {"term": pl.String, "kind": pl.String},
        )
        importance = getattr(self, "_importances", None)
        if importance is None:
            return table
        return table.with_columns(importance=importance).sort("importance", descending=True, maintain_order=True)

    def glance(self) -> pl.DataFrame:
        """Summarise the whole model.

        Returns
        -------
        polars.DataFrame
            One row, with the `outcome`, the number of rows as `nobs`, `n_predictors`, and of two classes the `positive`
            one.
        """
        self.check_fitted()
        facts = {"outcome": self.outcome_.label, "nobs": self.n_rows_, "n_predictors": len(self.schema_)}
        if self.outcome_.task.positive is not None:
            facts["positive"] = self.outcome_.positive_class
        return pl.DataFrame([facts])

    @documented(MODELS)
    def augment(self, data: TableLike, y: ColumnLike | None = None) -> Any:
        """Add the predictions to a table.

        Parameters
        ----------
        $new_data
        $true_y

        Returns
        -------
        table
            The table, in its own type, with `fitted`. A classifier adds each class's `prob_<class>`, and a regressor
            adds `residual` where the outcome is known.
        """
        table = Table.of(data)
        return with_columns(table, self._augmented(table, y))

    def _augmented(self, table: Table, y: Any) -> dict[str, Any]:
        """The columns that `augment` adds."""
        predictions = predictions_of(self, table)
        columns = self.outcome_.task.columns("fitted", predictions, self.decisions(table, predictions))
        if self._has_values() and (y is not None or table.has(self.outcome_.expression.columns)):
            columns["residual"] = self.truth(table, y) - predictions
        return columns

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `yanagi.load` opens. The file holds data only.

        Parameters
        ----------
        path : str or Path
            Where to write. An earlier file there is replaced only once the new one is whole.
        """
        self.check_fitted()
        storage.write(self, path)

    def _saved_settings(self) -> dict[str, Any]:
        """A setting that a file cannot hold is kept as a description. What prediction needs belongs in `_state`."""
        return {
            name: value if storage.can_save(value) else f"<{getattr(value, '__name__', type(value).__name__)}>"
            for name, value in self.get_params(deep=False).items()
        }

    def to_state(self) -> dict[str, Any]:
        """Everything that a model file keeps."""
        if not self.__sklearn_is_fitted__():
            return {"settings": self._saved_settings()}
        return {
            "settings": self._saved_settings(),
            "factors": self.factors_.to_json(),
            "summary": self.factors_.summary and self.factors_.summary.to_json(),
            "outcome": self.outcome_.to_json(),
            "n_rows": self.n_rows_,
            "fitted": self._state(),
            "calibration": self.calibration_ and self.calibration_.to_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The reverse of `to_state`."""
        model = cls(**state["settings"])
        if len(state) > 1:
            outcome = outcome_from_json(state["outcome"])
            n_rows = storage.checked_number(state["n_rows"], 0, 2**62, True)
            storage.require(model._task.accepts(outcome.task_type), "the outcome is of the wrong kind")
            factors = Factors.from_json(state["factors"])
            if state["summary"] is not None:
                factors = replace(factors, summary=Summary.from_json(factors.inputs, state["summary"]))
            model._adopt(factors, outcome, n_rows)
            model._restore(state["fitted"])
            if state["calibration"] is not None:
                model._held_out_ = Calibration.from_state(state["calibration"], len(model.factors_.features))
        return model

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows `glance()` and `tidy()` beneath scikit-learn's box."""
        shown: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in shown and self.__sklearn_is_fitted__():
            shown["text/html"] += self.glance()._repr_html_() + self.tidy()._repr_html_()
        return shown

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Regressor(RegressorMixin, Model):
    """The base class for a model of a number, ours or your own.

    Write `__init__`, which only stores its arguments, `_fit(training)` and `_predict(features)`. Tables, formulas,
    resampling, explanations and the report then work. Take `formula` as an argument. An inner class `Family` can
    give the model a name and a search space: see `yanagi.Family`.

    `training.features` and `features` hold the predictors as numbers, in which a level is its code and a missing
    value is NaN; `to_matrix()` gives an array. `training.outcome` has a number for each row, and `training.weights` a
    weight or is None. `_predict` returns a number for each row. Names of what `_fit` learns end in `_`.

    Examples
    --------
    >>> import numpy as np
    >>> import yanagi as yg
    >>> class Mean(yg.Regressor):
    ...     def __init__(self, formula=None):
    ...         self.formula = formula
    ...
    ...     def _fit(self, training):
    ...         self.mean_ = np.average(training.outcome, weights=training.weights)
    ...
    ...     def _predict(self, features):
    ...         return np.full(features.n_rows, self.mean_)
    >>> Mean("y ~ x").fit({"x": [1, 2, 3], "y": [1.0, 2.0, 6.0]}).predict({"x": [5]})
    array([3.])
    """

    _task: type[Task] = Regression
    score = Model.score


class Classifier(ClassifierMixin, Model):
    """The base class for a model of classes, ours or your own.

    Write it as you would a `Regressor`, and take `positive` as an argument too. `training.outcome` has each row's
    position in `classes_`, and `_predict` returns a column of probabilities for each class.

    Attributes
    ----------
    classes_ : ndarray
        The classes, sorted. Of two, the last is the positive one unless `positive` names the other.

    Examples
    --------
    >>> import numpy as np
    >>> import yanagi as yg
    >>> class Shares(yg.Classifier):
    ...     def __init__(self, formula=None, positive=None):
    ...         self.formula = formula
    ...         self.positive = positive
    ...
    ...     def _fit(self, training):
    ...         totals = np.bincount(training.outcome, training.weights, len(self.classes_))
    ...         self.shares_ = totals / totals.sum()
    ...
    ...     def _predict(self, features):
    ...         return np.tile(self.shares_, (features.n_rows, 1))
    >>> Shares("y ~ x").fit({"x": [1, 2, 3, 4], "y": ["a", "b", "b", "b"]}).predict_proba({"x": [5]})
    array([[0.25, 0.75]])
    """

    _task: type[Task] = Classification
    score = Model.score
