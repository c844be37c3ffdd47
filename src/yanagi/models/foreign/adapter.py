"""The one adapter that lets a scikit-learn estimator, or a prediction function, stand where a yanagi model does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.core.wording import counted
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.training import Prepared, Training
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import Factors
from yanagi.data.formula.parsing import Formula
from yanagi.data.frames.table import Table, take_rows, vector_values
from yanagi.data.frames.values import DATED, LEVELLED
from yanagi.data.schema import Schema
from yanagi.models.base import Model
from yanagi.models.estimator import available_if, clone
from yanagi.models.family import Family, Space, family_of
from yanagi.models.foreign.calls import last_step, limited_threads, weight_argument, within_budget
from yanagi.models.foreign.tables import copied, rebuilt, selected
from yanagi.models.internals import adopt
from yanagi.models.learner import NotFittedError, has_classes
from yanagi.tasks.base import Task
from yanagi.tasks.classification.task import Classification
from yanagi.tasks.registry import Undecided
from yanagi.tasks.regression.task import Regression

_ROWS_TO_PROBE = 1_000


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

    The estimator gets the predictor columns as the user holds them: in the same type of table, with text and gaps
    untouched. Once fitted, it is `estimator_`.
    """

    Family = ForeignFamily

    def __init__(self, estimator: Any, formula: str | None = None, positive: Any = None) -> None:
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
        return self.factors_.by_input(self._importances)

    @property
    def _importances(self) -> Floats:
        importances = self.estimator_.feature_importances_
        if len(importances) != len(self.factors_.features):
            raise AttributeError("feature_importances_")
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
        """Straight from the table where it is of the training type: encoding would turn new text into gaps."""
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
        return has_both and len(self.outcome_.labels) > 1

    def predict(self, X: Any, scale: str | None = None) -> NDArray[Any]:
        table = self._table_for(X)
        self.outcome_.task.check_scale(scale)
        if not self._has_own_rule:
            return self.outcome_.task.answers(self._ask(table), scale)
        with limited_threads(self.estimator_):
            labels = _one_a_row(self.estimator_.predict(copied(table)), len(table))
        codes = self._codes(labels).astype(np.intp)
        return labels if (codes < 0).any() else self.classes_[codes]

    @available_if(has_classes)
    def predict_proba(self, X: Any) -> Floats:
        return self._ask(self._table_for(X))

    def _ask(self, table: Any) -> Floats:
        estimator = self.estimator_
        classes = self.outcome_.classes
        by_probability = classes is not None and hasattr(estimator, "predict_proba")
        call = estimator.predict_proba if by_probability else getattr(estimator, "predict", estimator)
        with limited_threads(estimator):
            answer = _one_a_row(call(copied(table)), len(table))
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


def adapted(model: Any, formula: str | None = None, positive: Any = None) -> Model:
    """An unfitted copy of any estimator, as a yanagi model. `formula` is for one that has none of its own."""
    if isinstance(model, type) or not all(hasattr(model, name) for name in ("fit", "predict", "get_params")):
        raise YanagiError(
            f"Expected a model such as yanagi.Ridge(), or a scikit-learn estimator; got {_described(model)}."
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


def with_positive(model: Model, positive: Any) -> Model:
    """An unfitted copy with this positive class, if it takes one."""
    return clone(model).set_params(**dict.fromkeys({"positive", "model__positive"} & _own_settings(model), positive))


def _own_settings(model: Model) -> set[str]:
    """Not those of a workflow's foreign model: `positive` means something else to scikit-learn's linear ones."""
    return set(model.get_params(deep=isinstance(getattr(model, "model", None), Model)))


def as_model(model: Any, data: Any, y: Any = None, *, reserved: Sequence[Any] = (), positive: Any = None) -> Model:
    """A fitted yanagi model as it is, or a fitted estimator or a prediction function dressed as one.

    The predictors are the estimator's `feature_names_in_`, or else all of `data` but the columns that `y` and
    `reserved` name. A function returns a number or a class for each row, or a matrix of class probabilities.
    """
    if isinstance(model, Model):
        model.check_fitted()
        return model
    if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
        raise YanagiError(f"Expected a fitted model or a prediction function; got {_described(model)}.")
    if hasattr(model, "__sklearn_tags__") and hasattr(model, "fit"):
        from sklearn import exceptions
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(model)
        except exceptions.NotFittedError:
            raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit first.") from None
    table = Table.of(data)
    known = [str(name) for name in getattr(model, "feature_names_in_", ())] if table.named else []
    others = [name for name in table.names if not any(isinstance(by, str) and by == name for by in (y, *reserved))]
    renamed = len(known) == len(others) and not set(known) <= table.positions.keys()  # as LightGBM does
    names = others if renamed or not known else known
    schema, columns = Schema.learn_and_encode(table, names)
    factors, _ = Factors.learn(Formula(None, tuple((Expression.column(name),) for name in names)), schema, columns)
    given = selected(table, names)
    wrapper = ForeignModel(model, positive=positive)
    adopt(wrapper, factors, _outcome_of(model, table, given, y, positive), table.n_rows)
    wrapper.estimator_ = model
    wrapper.template_ = take_rows(given, np.arange(0))
    wrapper.coded_ = False
    return wrapper


def _outcome_of(model: Any, table: Table, given: Any, y: Any, positive: Any) -> Outcome:
    name = y if isinstance(y, str) else getattr(y, "name", None)
    expression = Expression.column(name if isinstance(name, str) and name else "y")
    if getattr(model, "classes_", None) is not None and len(model.classes_):
        return Classification.learn(expression, vector_values(model.classes_, "classes_"), None, positive)[0]
    if hasattr(model, "predict"):
        return Outcome(expression=expression, task_type=Regression)
    probe = take_rows(given, np.arange(min(table.n_rows, _ROWS_TO_PROBE)))
    answer = _one_a_row(model(probe), len(probe))
    truth = None if y is None else table.beside(y, "y")
    if answer.ndim == 1 and answer.dtype.kind in "fiu" and (truth is None or truth.kind not in LEVELLED):
        return Outcome(expression=expression, task_type=Regression)
    if truth is None:
        truth = vector_values(np.arange(answer.shape[1]) if answer.ndim == 2 else model(copied(given)), "y")
    outcome = Classification.learn(expression, truth, np.flatnonzero(~truth.missing), positive)[0]
    width = answer.shape[1] if answer.ndim == 2 else 2 if answer.dtype.kind == "f" else len(outcome.labels)
    if width != len(outcome.labels):
        raise YanagiError(f"The function gives probabilities for {width} classes, but y has {len(outcome.labels)}.")
    return outcome


def _described(given: Any) -> str:
    return f"the class {given.__name__}, which needs ()" if isinstance(given, type) else f"a {type(given).__name__}"


def _one_a_row(answer: Any, n_rows: int) -> NDArray[Any]:
    array = np.asarray(answer)
    if array.ndim not in (1, 2) or len(array) != n_rows:
        raise YanagiError(
            f"The model must give one prediction a row; for {counted(n_rows, 'row')} it gave {array.shape}."
        )
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array
