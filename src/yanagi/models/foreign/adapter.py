"""The one adapter that lets a scikit-learn estimator, or a prediction function, stand where a yanagi model does."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.types import ColumnLike, Floats, Label, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.training import Prepared, Training
from yanagi.data.frames.table import Table, take_rows
from yanagi.data.frames.values import DATED
from yanagi.models.base import Model
from yanagi.models.estimator import available_if, clone
from yanagi.models.family import Family, Space, family_of
from yanagi.models.foreign.calls import described, last_step, limited_threads, one_a_row, weight_argument, within_budget
from yanagi.models.foreign.tables import copied, rebuilt, selected
from yanagi.models.learner import has_classes
from yanagi.tasks.base import Task
from yanagi.tasks.classification.task import Classification
from yanagi.tasks.registry import Undecided
from yanagi.tasks.regression.task import Regression


@dataclass(frozen=True, kw_only=True)
class _TableTraining(Training):
    table: Any = None
    """The training rows' predictors, as the estimator gets them."""


class ForeignFamily(Family["ForeignModel"]):
    """Another library's estimator has only a name. One of ours, which is here for want of a formula, answers itself."""

    @property
    def _own(self) -> Family[Any] | None:
        estimator = getattr(self.model, "estimator_", self.model.estimator)
        return family_of(estimator) if isinstance(estimator, Model) else None

    @property
    def name(self) -> str:
        return self._own.name if self._own else type(self.model.estimator).__name__

    @property
    def takes_missing_values(self) -> bool:
        return self._own.takes_missing_values if self._own else True

    @property
    def inner(self) -> Model:
        return self._own.inner if self._own else self.model

    @property
    def members(self) -> list[Model]:
        return self._own.members if self._own else [self.model]

    def search_space(self, n_rows: int, weights: Floats | None) -> Space | None:
        return self._own.search_space(n_rows, weights) if self._own else None


class ForeignModel(Model):
    """Another library's estimator, with a formula, named columns and an outcome like those of any yanagi model.

    The estimator gets the predictor columns as the user holds them: in the same type of table, with text and missing
    values untouched. Once fitted, it is `estimator_`.
    """

    Family = ForeignFamily

    def __init__(self, estimator: Any, formula: str | None = None, positive: Label | None = None) -> None:
        self.estimator = estimator
        self.formula = formula
        self.positive = positive

    @property
    def _task(self) -> type[Task]:  # type: ignore[override]
        try:
            kind = self.estimator.__sklearn_tags__().estimator_type
        except AttributeError:
            kind = getattr(self.estimator, "_estimator_type", None)
        if kind == "regressor":
            return Regression
        return Classification if kind == "classifier" or hasattr(self.estimator, "predict_proba") else Undecided

    @property
    def _has_probabilities(self) -> bool:
        """Without them, a predicted class counts as certain."""
        estimator = getattr(self, "estimator_", self.estimator)
        return hasattr(estimator, "predict_proba") or not hasattr(estimator, "predict")

    @property
    def feature_importances_(self) -> Floats:
        """The estimator's, in the order of `feature_names_in_`."""
        importances = self._importances if self.__sklearn_is_fitted__() else None
        if importances is None:
            raise AttributeError(f"This {self._name_in_messages} has no feature_importances_ for these columns.")
        return self.factors_.by_input(importances)

    @property
    def _importances(self) -> Floats | None:
        importances = getattr(self.estimator_, "feature_importances_", None)
        if importances is None or len(importances) != len(self.factors_.features):
            return None
        return np.asarray(importances, np.float64)

    @property
    def _name_in_messages(self) -> str:
        return type(self.estimator).__name__

    def _prepare(self, dataset: Dataset) -> Prepared:
        prepared = super()._prepare(dataset)
        factors = prepared.factors
        training = prepared.training
        if factors.plain:
            given = selected(dataset.table, factors.inputs.names)
            given = given if training.rows is None else take_rows(given, training.rows)
        else:
            given = factors.features.decode(training.features)
        return replace(prepared, training=_TableTraining(**vars(training), table=given))

    def _fit(self, training: Training) -> None:
        assert isinstance(training, _TableTraining)
        estimator = within_budget(clone(self.estimator))
        # XGBoost takes only the classes 0, 1, ..., while others have settings that name the user's labels.
        self.coded_ = self._has_values() or type(last_step(estimator)).__module__.startswith("xgboost")
        y = training.outcome.copy() if self.coded_ else self.outcome_.task.decode(training.outcome)
        with limited_threads(estimator):
            estimator.fit(copied(training.table), y, **weight_argument(estimator, training))
        self.estimator_ = estimator
        self.template_ = take_rows(training.table, np.arange(0))

    def _predict(self, features: Columns) -> Floats:
        return self._ask(rebuilt(self.factors_.features, features, self.template_))

    def _table_for(self, data: Any) -> Any:
        """Straight from the table where it is of the training type: encoding would make new text missing."""
        self.check_fitted()
        if not isinstance(data, Columns):
            data = Table.of(data)
            if self.factors_.plain and type(data.data) is type(self.template_) and data.has(self.schema_.names):
                dated = [column for column in self.schema_ if column.kind in DATED]
                if all(data.values(column.name).time_zone == column.time_zone for column in dated):
                    return selected(data, self.schema_.names)
        return rebuilt(self.factors_.features, self.features(data), self.template_)

    @property
    def _has_own_rule(self) -> bool:
        """An estimator that has both methods need not predict its likeliest class."""
        has_both = hasattr(self.estimator_, "predict") and hasattr(self.estimator_, "predict_proba")
        return self._threshold is not None or (has_both and len(self.outcome_.labels) > 1)

    def predict(
        self, X: TableLike, scale: str | None = None, *, offset: ColumnLike | float | None = None
    ) -> NDArray[Any]:
        self._check_offset(offset)
        table = self._table_for(X)
        self.outcome_.task.check_scale(scale)
        if self._threshold is not None or not self._has_own_rule:
            return self.outcome_.task.answers(self._cut(self._ask(table)), scale)
        with limited_threads(self.estimator_):
            labels = one_a_row(self.estimator_.predict(copied(table)), table.shape[0])
        codes = self._codes(labels).astype(np.intp)
        return labels if (codes < 0).any() else self.classes_[codes]

    @available_if(has_classes)
    def predict_proba(self, X: TableLike, *, offset: ColumnLike | float | None = None) -> Floats:
        self._check_offset(offset)
        return self._ask(self._table_for(X))

    def _ask(self, table: Any) -> Floats:
        estimator = self.estimator_
        classes = self.outcome_.classes
        by_probability = classes is not None and hasattr(estimator, "predict_proba")
        call = estimator.predict_proba if by_probability else getattr(estimator, "predict", estimator)
        with limited_threads(estimator):
            answer = one_a_row(call(copied(table)), table.shape[0])
        if classes is None:
            if answer.ndim > 1:
                raise YanagiError(f"The model gives {answer.shape[1]} numbers a row, where one is needed.")
            return answer.astype(np.float64)
        if by_probability and len(classes) == 1:
            return np.ones((len(answer), 1))
        if answer.ndim == 2:
            order = self._codes(estimator.classes_) if hasattr(estimator, "classes_") else np.arange(len(classes))
            return answer.astype(np.float64)[:, np.argsort(order)]
        if answer.dtype.kind == "f" and isinstance(classes[0], str | bool) and not self.coded_:
            return np.column_stack([1 - answer, answer][:: 1 if self.outcome_.positive else -1])
        return (self._codes(answer)[:, None] == np.arange(len(classes))).astype(np.float64)

    def _codes(self, labels: Any) -> NDArray[Any]:
        return np.asarray(labels) if self.coded_ else self.outcome_.codes_of(labels)

    def _to_state(self) -> dict[str, Any]:
        raise YanagiError(f"Cannot save {type(self.estimator).__name__}: a model file never holds code. Use pickle.")

    def save(self, path: Any) -> None:
        self._to_state()


def adapted(model: Any, formula: str | None = None, positive: Label | None = None) -> Model:
    """An unfitted copy of any estimator, as a yanagi model. `formula` is for one that has none of its own."""
    if isinstance(model, type) or not all(hasattr(model, name) for name in ("fit", "predict", "get_params")):
        raise YanagiError(
            f"Expected a model such as yanagi.Ridge(), or a scikit-learn estimator; got {described(model)}."
        )
    copy = clone(model) if isinstance(model, Model) else ForeignModel(clone(model))
    if formula is not None:
        if not {"formula", "recipe__formula"} & set(copy.get_params()):  # a user's model may have no such setting
            copy = ForeignModel(copy)
        settings = copy.get_params()
        setting = "recipe__formula" if "recipe__formula" in settings else "formula"
        copy.set_params(**{setting: settings[setting] or formula})
    return copy if positive is None else with_positive(copy, positive)


def check_formula_serves(formula: str | None, models: Iterable[Model]) -> None:
    """Refuse a `formula=` that none of these adapted models has taken."""
    taken = [getattr(model.recipe if hasattr(model, "recipe") else model, "formula", None) for model in models]
    if formula is not None and formula not in taken:
        raise YanagiError(f"formula= serves a model that has none, but this one has {taken[0]!r}. Leave one out.")


def with_positive(model: Model, positive: Label | None) -> Model:
    """An unfitted copy with this positive class, if it takes one."""
    return clone(model).set_params(**dict.fromkeys({"positive", "model__positive"} & _own_settings(model), positive))


def _own_settings(model: Model) -> set[str]:
    """Not those of a workflow's foreign model: `positive` means something else to scikit-learn's linear ones."""
    return set(model.get_params(deep=isinstance(getattr(model, "model", None), Model)))
