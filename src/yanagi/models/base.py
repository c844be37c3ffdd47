"""What every model shares: `fit`, `predict` and the tidy verbs, on top of `learner`, `intervals` and `saving`.

A subclass writes `__init__`, `_fit`, `_predict`, `_state` and `_restore`. It takes `formula`, and where they
apply `positive`, `random_state` and `n_jobs`, as settings of its own.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from inspect import getattr_static
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import filling_for
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.core.wording import listing
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.preparation import validation_rows
from yanagi.data.fitting.training import FitContext, Prepared, read_weights
from yanagi.data.frames.conversion import with_columns
from yanagi.data.frames.table import Table
from yanagi.models import family
from yanagi.models.estimator import ClassifierMixin, RegressorMixin, available_if
from yanagi.models.help_text import MODELS
from yanagi.models.learner import has_classes
from yanagi.models.peer_names import refusing_peer_names
from yanagi.models.rare_levels import rare_levels
from yanagi.models.saving import SavableLearner
from yanagi.parallel.remote import cluster, is_partitioned
from yanagi.tasks.base import Task, unpredicted
from yanagi.tasks.classification.task import Classification
from yanagi.tasks.regression.task import Regression


@documented(MODELS)
class Model(SavableLearner):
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

    @documented(MODELS)
    def fit(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
        time: ColumnLike | None = None,
        offset: ColumnLike | None = None,
        X_val: TableLike | None = None,
        y_val: ColumnLike | None = None,
        sample_weight_val: ColumnLike | None = None,
        offset_val: ColumnLike | None = None,
        callbacks: Sequence[Callable[[Any], bool | None]] | None = None,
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
        offset : str or array, optional
            A known part of each row's score, such as the log of its exposure, for a model that takes one. A column is
            not a predictor, and is read again from later tables. It is the log-odds of the positive one of two classes,
            and an array with a column for each of more. A formula can say the same with `offset()`.
        X_val : table, optional
            The rows by which a model such as boosting stops early. Nothing else is learned from them, and a model that
            has no use for them refuses them.
        y_val : str or array, optional
            The outcome of `X_val`. By default it is read from the same column as in `X`.
        sample_weight_val : str or array, optional
            The weights of `X_val`.
        offset_val : str or array, optional
            The offset of `X_val`. It is needed where `offset` is an array.
        callbacks : list of functions, optional
            For boosting. Each is called after every round with one record, and stops the fit by returning True. The
            record has the `round`, from 1, the `metric`'s name, and its `train` and `validation` values.

        Returns
        -------
        Model
            The model itself, fitted.
        """
        if X_val is None and (y_val is not None or sample_weight_val is not None or offset_val is not None):
            raise YanagiError("y_val, sample_weight_val and offset_val need X_val.")
        self._check_offset(offset)
        self._check_members_start_afresh()
        listeners = self._checked_callbacks(callbacks)
        roles = {"y": y, "sample_weight": sample_weight, "groups": groups, "time": time, "offset": offset}
        if is_partitioned(X):
            if X_val is not None:
                raise YanagiError(
                    "X_val needs all rows on one machine. Leave it out, or fit a table that is in memory."
                )
            cluster().fit(self, X, listeners, **roles)
            return self
        prepared = self._prepare(Dataset.of(X, **roles))
        validation = None
        if X_val is not None:
            held_out = Dataset.of(X_val, y=y_val, sample_weight=sample_weight_val, offset=offset_val)
            validation = validation_rows(held_out, prepared.factors, prepared.outcome, type(self).__name__)
        context = FitContext(validation=validation, callbacks=listeners)
        return self._fit_prepared(replace(prepared, training=replace(prepared.training, context=context)))

    def _check_members_start_afresh(self) -> None:
        """A workflow or a blend fits new copies of its models, which have nothing to go on from."""
        members = family.family_of(self).members if self.__sklearn_is_fitted__() else []
        if any(member is not self and getattr(member, "warm_start", False) for member in members):
            raise YanagiError(
                f"warm_start does not reach into a {type(self).__name__}, which is fitted anew each time. Leave it "
                "out, or fit the boosting model by itself.",
                setting="warm_start",
            )

    def _fit_prepared(self, prepared: Prepared) -> Self:
        """The second half of `fit`. If it fails or is interrupted, the model stays as it was."""
        training = prepared.training
        self._check_offset(training.offset)
        self._checked_callbacks(training.context.callbacks)
        if training.context.validation is not None and not self._takes_validation:
            raise YanagiError(
                f"{self._name_in_messages} has no use for X_val, which is for models that stop early, as boosting "
                "does. Leave it out."
            )
        with self._refitting(prepared.factors, prepared.outcome, training.n_rows), self._fitting():
            self._rare_levels_ = rare_levels(prepared.factors, training.features)
            with filling_for(self._name_in_messages):
                self._fit(training)
            if self.outcome_.transformed:
                self._keep_errors(self._residuals(training))
        return self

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
        return all(getattr_static(self, name) is vars(Model)[name] for name in ("predict", "predict_proba"))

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

    def export(
        self, path: str | os.PathLike[str], *, dialect: str | None = None, table: str | None = None, mean: bool = False
    ) -> None:
        """Write the whole way from raw columns to the prediction as an ONNX file or a SQL query.

        The prediction is in the outcome's own units. A model with a part that the format cannot hold is refused.

        Parameters
        ----------
        path : str or Path
            Where to write. It ends in `.onnx` or `.sql`.
        dialect : {"duckdb", "sqlite", "postgres", "bigquery", "snowflake"}, optional
            The engine that will run the SQL. By default it is DuckDB.
        table : str, optional
            The table that the SQL reads, such as `"loans"` or `"sales.loans"`. By default it is `data`.
        mean : bool, default=False
            Whether to predict the mean of a transformed outcome, as `scale="mean"` does, in place of its median.

        Examples
        --------
        >>> import yanagi as yg
        >>> model = yg.LinearRegression("log(price) ~ log(carat) + cut").fit(yg.datasets.diamonds())
        >>> model.export("price.sql", dialect="postgres", table="diamonds")  # doctest: +SKIP
        """
        from yanagi.export.writing import export

        export(self, path, dialect, table, mean)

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
        importance = self._importances
        if importance is None:
            return table
        return table.with_columns(importance=importance).sort("importance", descending=True, maintain_order=True)

    @property
    def _importances(self) -> Floats | None:
        """A number for each of the formula's features, if the model has any."""
        return None

    def glance(self) -> pl.DataFrame:
        """Summarise the whole model.

        Returns
        -------
        polars.DataFrame
            One row, with the `outcome`, the number of rows as `nobs`, `n_predictors`, and of two classes the `positive`
            one.
        """
        self.check_fitted()
        facts = {"outcome": self.outcome_.label, "nobs": self.n_rows_, "n_predictors": len(self.factors_.predictors)}
        if self.outcome_.task.positive is not None:
            facts["positive"] = self.outcome_.positive_class
        return pl.DataFrame([facts])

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

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows `glance()` and `tidy()` beneath scikit-learn's box."""
        shown: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in shown and self.__sklearn_is_fitted__():
            shown["text/html"] += self.glance()._repr_html_() + self.tidy()._repr_html_()
        return shown

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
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

    Write it as you would a `Regressor`, and take `positive` and `threshold` as arguments too. `training.outcome` has
    each row's position in `classes_`, and `_predict` returns a column of probabilities for each class.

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
