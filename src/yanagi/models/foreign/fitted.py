"""A fitted estimator or a prediction function, dressed as a fitted model so that it can be scored and explained."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.core.types import Label
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import Factors
from yanagi.data.formula.parsing import Formula
from yanagi.data.frames.table import Table, take_rows, vector_values
from yanagi.data.frames.values import LEVELLED
from yanagi.data.schema import Schema
from yanagi.models.base import Model
from yanagi.models.foreign.adapter import ForeignModel
from yanagi.models.foreign.calls import described, one_a_row
from yanagi.models.foreign.tables import copied, selected
from yanagi.models.internals import adopt
from yanagi.models.learner import NotFittedError
from yanagi.tasks.classification.task import Classification
from yanagi.tasks.regression.task import Regression

_ROWS_TO_PROBE = 1_000


def as_model(
    model: Any, data: Any, y: Any = None, *, reserved: Sequence[Any] = (), positive: Label | None = None
) -> Model:
    """A fitted yanagi model as it is, or a fitted estimator or a prediction function dressed as one.

    The predictors are the estimator's `feature_names_in_`, or else all of `data` but the columns that `y` and
    `reserved` name. A function returns a number or a class for each row, or a matrix of class probabilities.
    """
    if isinstance(model, Model):
        model.check_fitted()
        return model
    if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
        raise YanagiError(f"Expected a fitted model or a prediction function; got {described(model)}.")
    check_is_fitted(model)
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


def check_is_fitted(model: Any) -> None:
    """Refuse another library's estimator that can tell that it is not fitted."""
    if hasattr(model, "__sklearn_tags__") and hasattr(model, "fit"):
        from sklearn import exceptions
        from sklearn.utils import validation

        try:
            validation.check_is_fitted(model)
        except exceptions.NotFittedError:
            raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit first.") from None


def _outcome_of(model: Any, table: Table, given: Any, y: Any, positive: Label | None) -> Outcome:
    name = y if isinstance(y, str) else getattr(y, "name", None)
    expression = Expression.column(name if isinstance(name, str) and name else "y")
    if getattr(model, "classes_", None) is not None and len(model.classes_):
        return Classification.learn(expression, vector_values(model.classes_, "classes_"), None, positive)[0]
    if hasattr(model, "predict"):
        return Outcome(expression=expression, task_type=Regression)
    probe = take_rows(given, np.arange(min(table.n_rows, _ROWS_TO_PROBE)))
    answer = one_a_row(model(probe), len(probe))
    truth = None if y is None else table.beside(y, "y")
    if answer.ndim == 1 and answer.dtype.kind in "fiu" and (truth is None or truth.kind not in LEVELLED):
        return Outcome(expression=expression, task_type=Regression)
    if truth is None:
        truth = vector_values(np.arange(answer.shape[1]) if answer.ndim == 2 else model(copied(given)), "y")
    outcome = Classification.learn(expression, truth, np.flatnonzero(~truth.missing), positive)[0]
    if answer.ndim == 1 and answer.dtype.kind != "f":  # classes, not probabilities
        return outcome
    width = answer.shape[1] if answer.ndim == 2 else 2
    if width != len(outcome.labels):
        raise YanagiError(f"The function gives probabilities for {width} classes, but y has {len(outcome.labels)}.")
    return outcome
