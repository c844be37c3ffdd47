"""The first layer of every model: the hooks that a subclass writes, and the columns that a fit takes on."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from inspect import getattr_static
from typing import Any, Self

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.offsets import encode_with_offset, offset_of_columns
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.preparation import prepare
from yanagi.data.fitting.training import Prepared, Training
from yanagi.data.formula.factors import Factors
from yanagi.data.schema import Schema
from yanagi.models import estimator
from yanagi.models.estimator import BaseEstimator
from yanagi.tasks.base import Task
from yanagi.tasks.registry import Undecided


class NotFittedError(YanagiError, estimator.NotFittedError):
    """The model was used before `fit`."""


class Learner(BaseEstimator):
    """What learns from encoded rows and predicts them."""

    _task: type[Task] = Undecided
    """The task that it is written for."""

    schema_: Schema
    outcome_: Outcome
    factors_: Factors
    n_rows_: int

    def _fit(self, training: Training) -> None:
        """Check the settings, and learn. `schema_`, `outcome_` and `factors_` are set already."""
        self._fit_partitions(PartitionedTraining.of(training))

    def _fit_partitions(self, rows: PartitionedTraining) -> None:
        """In place of `_fit`, for a model that can do without all rows in memory, and so fits a Dask DataFrame."""
        raise NotImplementedError

    @property
    def _fits_partitions(self) -> bool:
        """A model that writes `_fit`, even in a subclass, needs all rows."""
        is_inherited = {hook: getattr_static(self, hook) is vars(Learner)[hook] for hook in ("_fit", "_fit_partitions")}
        return is_inherited["_fit"] and not is_inherited["_fit_partitions"]

    def _predict(self, features: Columns) -> Floats:
        """A value for each row, or a row of class probabilities."""
        raise NotImplementedError

    def _predict_with_offset(self, features: Columns, offset: Floats) -> Floats:
        """`_predict` for a model that `_takes_offset`, which adds it to the scores before the link is undone."""
        raise NotImplementedError

    def _predict_rows(self, features: Columns, offset: Floats | None) -> Floats:
        return self._predict(features) if offset is None else self._predict_with_offset(features, offset)

    def _prepare(self, dataset: Dataset) -> Prepared:
        """The first half of `fit`, which models with the same formula and task can share."""
        self._check_no_stray_formula()
        return prepare(
            dataset,
            getattr(self, "formula", None),  # a subclass need not have these settings
            task=self._reading_task,
            positive=getattr(self, "positive", None),
            n_jobs=getattr(self, "n_jobs", None),
            reads_words=(lambda column: column.kind == "text") if self._reads_text else None,
        )

    @property
    def _reading_task(self) -> type[Task]:
        """The task that reads the outcome, which for some models depends on a setting."""
        return self._task

    def _check_no_stray_formula(self) -> None:
        """Some models take the formula first, and others a number, as scikit-learn's do."""
        for name in ("alpha", "n_estimators", "criterion"):
            value = getattr(self, name, None)
            if isinstance(value, str) and "~" in value:
                raise YanagiError(
                    f"{type(self).__name__} took {value!r:.80} as its {name}. Write formula= before it.", setting=name
                )

    @property
    def _reads_text(self) -> bool:
        """Whether `_fit` reads the words of text columns, which are then open: see `data/text/texts.py`."""
        return False

    def _fitting(self) -> AbstractContextManager[object]:
        """What holds while the model learns, such as a limit on threads."""
        return nullcontext()

    @property
    def _takes_validation(self) -> bool:
        """Whether `_fit` uses `training.context.validation`."""
        return False

    @property
    def _has_probabilities(self) -> bool:
        """Whether a classifier's predictions are real probabilities, and not only its choice of a class."""
        return True

    @property
    def _takes_offset(self) -> bool:
        """Whether `_fit` uses `training.offset`, and the model writes `_predict_with_offset`."""
        return False

    def _check_one_prediction(self) -> None:
        """Refuse where `predict` gives several numbers for each row, as it does for a list of quantiles."""

    def _check_offset(self, offset: object) -> None:
        if offset is not None and not self._takes_offset:
            raise YanagiError(f"{self._name_in_messages} takes no offset. Leave it out, or use boosting or a GLM.")

    @property
    def _takes_callbacks(self) -> bool:
        """Whether `_fit` calls `training.context.callbacks`."""
        return False

    def _checked_callbacks(self, callbacks: object) -> tuple[Callable[[Any], bool | None], ...]:
        if callbacks is None:
            return ()
        if not (isinstance(callbacks, list | tuple) and all(map(callable, callbacks))):
            raise YanagiError("callbacks must be a list of functions, each of which takes one record.")
        if callbacks and not self._takes_callbacks:
            raise YanagiError(f"{self._name_in_messages} takes no callbacks, which are for boosting. Leave them out.")
        return tuple(callbacks)

    @property
    def _name_in_messages(self) -> str:
        return type(self).__name__

    @contextmanager
    def _refitting(self, factors: Factors, outcome: Outcome, n_rows: int) -> Iterator[None]:
        """Forget an earlier fit and take on these columns, unless the block fails."""
        before = dict(vars(self))
        try:
            for name in before:
                if name.endswith("_"):
                    delattr(self, name)
            self._adopt(factors, outcome, n_rows)
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _adopt(self, factors: Factors, outcome: Outcome, n_rows: int) -> None:
        self.factors_ = factors
        self.schema_ = factors.inputs
        self.outcome_ = outcome
        self.n_rows_ = n_rows
        self.n_features_in_ = self.schema_.array_width or len(factors.predictors)
        if self.schema_.array_width is None:
            self.feature_names_in_ = np.array(factors.predictors.names, object)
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

    def encode(self, data: TableLike) -> Columns:
        """A table's predictor columns as numbers, in the order of `schema_`."""
        self.check_fitted()
        return self.schema_.encode(data, getattr(self, "n_jobs", None), type(self).__name__)

    def _encode_with_offset(self, data: TableLike, offset: ColumnLike | float | None) -> tuple[Columns, Floats | None]:
        """`encode`, and what to add to the rows' scores: the user's `offset` if there is one, or else the model's."""
        self.check_fitted()
        if offset is None and not self.factors_.has_offset:
            return self.encode(data), None
        self._check_offset(offset)
        n_jobs = getattr(self, "n_jobs", None)
        owner = type(self).__name__
        return encode_with_offset(
            data, offset, self.factors_, self.outcome_, owner=owner, argument="offset", n_jobs=n_jobs
        )

    def features(self, data: TableLike) -> Columns:
        """What the formula makes of a table. If `factors_.plain`, that is just `encode(data)`."""
        columns = self.encode(data)
        return self.factors_.evaluate(self.schema_.narrowed(columns))

    def predict_encoded(self, columns: Columns, offset: Floats | None = None) -> Floats:
        """Values on the formula's scale, or class probabilities, from what `encode` gives.

        `offset` is on the scale of the model's own scores. By default it is computed from the columns.
        """
        if offset is None:
            offset = offset_of_columns(columns, self.factors_, self.outcome_)
        return self._predict_rows(self.factors_.evaluate(self.schema_.narrowed(columns)), offset)

    def truth(self, data: TableLike, y: ColumnLike | None = None) -> Floats:
        """Each row's outcome on the formula's scale, or its position in `classes_`. NaN is missing, -1 a new class."""
        self.check_fitted()
        return self.outcome_.truth(data, y)

    def exposures(self, data: TableLike) -> Floats | None:
        """Each row's exposure, or NaN where that is not a number above 0. None for a model that has no exposure."""
        self.check_fitted()
        if self.outcome_.exposure is None:
            return None
        if isinstance(data, Columns):
            exposures = data.column(self.schema_.index(self.outcome_.exposure)).astype(np.float64)
        else:
            alone = replace(self.schema_, columns=(self.schema_[self.outcome_.exposure],))
            with collected():  # predicting the rows says the same
                exposures = alone.encode(data).column(0).astype(np.float64)
        return np.where((exposures > 0) & (exposures < np.inf), exposures, np.nan)

    def _rate_columns(self, name: str, data: TableLike, offset: ColumnLike | float | None = None) -> dict[str, Floats]:
        """The predictions at an exposure of 1, to stand beside the column of this name. Nothing without an exposure."""
        if self.outcome_.exposure is None:
            return {}
        with collected():
            columns = self.encode(data) if offset is None else self._encode_with_offset(data, 0.0)[0]
            return {f"{name}_rate": self.predict_encoded(columns, np.zeros(columns.n_rows))}

    @property
    def _current_task(self) -> type[Task]:
        return self.outcome_.task_type if self.__sklearn_is_fitted__() else self._task

    def _has_values(self) -> bool:
        return self._current_task.estimator_type != "classifier"

    def _has_classes(self) -> bool:
        return self._current_task.estimator_type != "regressor"


def has_values(model: Learner) -> bool:
    """Whether the model predicts a number, or may once it is fitted."""
    return model._has_values()  # noqa: SLF001


def has_classes(model: Learner) -> bool:
    """Whether the model predicts classes, or may once it is fitted."""
    return model._has_classes()  # noqa: SLF001
