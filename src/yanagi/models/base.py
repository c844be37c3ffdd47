"""What every model is. Here are `fit` and the tidy verbs, on top of layers that have one job each.

From the bottom they are `learner`, `intervals`, `cutoff`, `predicting`, `one_row` and `saving`.

A subclass writes `__init__`, `_fit`, `_predict`, `_state` and `_restore`. It takes `formula`, and where they
apply `positive`, `random_state` and `n_jobs`, as settings of its own.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import polars as pl

from yanagi.arrays.sparse import filling_for
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.preparation import validation_rows
from yanagi.data.fitting.training import FitContext, Prepared
from yanagi.models import family
from yanagi.models.estimator import ClassifierMixin, RegressorMixin
from yanagi.models.help_text import MODELS
from yanagi.models.rare_levels import rare_levels
from yanagi.models.saving import SavableLearner
from yanagi.parallel.remote import cluster, is_partitioned
from yanagi.tasks.base import Task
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

        export(self._without_unused_names(), path, dialect, table, mean)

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
