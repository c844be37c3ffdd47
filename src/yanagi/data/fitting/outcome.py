"""What a model predicts: its name, its scale or its classes, and how to read it from a table."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.core.wording import listing
from yanagi.data.fitting.smearing import balancing_shift, is_straight, summed_up
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import evaluate_by_row
from yanagi.data.formula.inverse import Inverse, inverse_of
from yanagi.data.frames.table import Table, vector_values
from yanagi.data.frames.values import Level, Values, integer_array
from yanagi.data.matching import UNMATCHED, Matcher

if TYPE_CHECKING:
    from yanagi.tasks.base import Task


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Encoded, an outcome is a float on the formula's scale, or the position of its class in `classes`."""

    expression: Expression
    task_type: "type[Task]"
    classes: tuple[Level, ...] | None = None
    """In sorted order; None unless the task is classification."""
    positive: int | None = None
    """The position of the positive class."""
    errors: tuple[tuple[float, float], ...] = field(default=(), compare=False, repr=False)
    """(residual, share) pairs that sum up the model's errors, for the mean in original units."""
    exposure: str | None = None
    """The column to which predictions are in proportion, such as years at risk. Its log is the formula's offset."""

    @property
    def task(self) -> "Task":
        """All that depends on what kind of thing this outcome is."""
        return self.task_type(self)

    @property
    def name(self) -> str:
        """The column, `price`, or the label where the way back to one column is not known."""
        return self.expression.columns[0] if self.inverse else self.label

    @property
    def label(self) -> str:
        """The scale that predictions are on: `log(price)`."""
        return self.expression.label

    @property
    def transformed(self) -> bool:
        """Whether predictions are on another scale than a column's own."""
        return self.task_type.has_scale and not self.expression.is_column

    @property
    def n_classes(self) -> int:
        """As the mathematics takes it: 0 for a number."""
        return len(self.classes or ())

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The classes as an array of their own type."""
        classes = self.classes or ()
        if classes and all(type(label) is int for label in classes):
            return integer_array(classes)
        return np.array(classes, object if any(isinstance(label, str) for label in classes) else None)

    @property
    def positive_class(self) -> Level | None:
        return None if self.classes is None or self.positive is None else self.classes[self.positive]

    @property
    def inverse(self) -> Inverse | None:
        """From the formula's scale to the column's own units, where that can be done."""
        return inverse_of(self.expression)

    def renamed(self, name: str) -> "Outcome":
        """The outcome as a plain column of this name."""
        return replace(self, expression=Expression.column(name))

    def rescale(self, predictions: Floats, scale: str | None) -> Floats:
        """`"original"` undoes the transform, and `"mean"` also averages over the model's errors (Duan's smearing)."""
        self.task.check_scale(scale)
        if scale is None or not self.transformed:
            return predictions
        inverse = self.inverse
        if inverse is None:
            raise YanagiError(
                f"{self.label} cannot be undone, so predictions are on that scale only. Leave out scale=."
            )
        if scale == "original" or (not self.errors and is_straight(inverse)):
            return inverse(predictions)
        if not self.errors:
            raise YanagiError(
                f"The mean of {self.name!r} needs held-out errors, and this model has none. "
                "Call calibrate(data) with rows that it was not fitted to."
            )
        return sum((share * inverse(predictions + error) for error, share in self.errors), np.zeros_like(predictions))

    def with_errors(self, errors: Floats, weights: Floats, predictions: Floats | None) -> "Outcome":
        """Keep a summary of some errors for `scale="mean"`. Held-out errors come with their `predictions`."""
        known = np.isfinite(errors)
        if not known.any():
            return self
        points = summed_up(errors[known], weights[known])
        shift = 0.0
        if predictions is not None and self.inverse is not None:
            truth = (predictions + errors)[known]
            shift = balancing_shift(self.inverse, points, predictions[known], truth, weights[known])
        return replace(self, errors=tuple(zip((points.values + shift).tolist(), points.shares.tolist(), strict=True)))

    def codes_of(self, labels: Any) -> Indices:
        """The position in `classes` of each of some predicted classes, or -1 for a missing value or another label."""
        values = vector_values(labels, "the predicted class").as_levels()
        return np.array([*Matcher(self.classes or ()).match(values.levels)[0], UNMATCHED])[values.array]

    def truth(self, data: Any, y: Any = None) -> Floats:
        """The encoded outcome of each row, from `y` or the table. A missing value is NaN; an unseen class is -1."""
        table = Table.of(data)
        if y is None and not table.has(self.expression.columns):
            raise YanagiError(f"The table has no outcome {listing(self.expression.columns)}. Add it, or pass y.")
        return self.task.encode(read_outcome(self.expression, table, y))

    def to_json(self) -> dict[str, Any]:
        saved = {
            "expression": self.expression.text,
            "task": self.task_type.name,
            "classes": self.classes,
            "positive": self.positive,
            "errors": self.errors,
        }
        return saved if self.exposure is None else {**saved, "exposure": self.exposure}


def read_outcome(expression: Expression, table: Table, y: Any) -> Values:
    """Compute the outcome in every row. `y` stands in for the outcome's column, before any transform."""
    if y is None:
        sources = {name: table.values(name) for name in expression.columns}
    elif len(expression.columns) > 1:
        raise YanagiError(f"The outcome {expression.label} comes from the table's columns. Leave out y.")
    else:
        if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:
            from sklearn.exceptions import DataConversionWarning

            warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 2)
        sources = {expression.columns[0]: table.beside(y, "y")}
    values = evaluate_by_row(expression, sources.__getitem__, {}, False)
    if values.array.ndim > 1:
        raise YanagiError(f"The outcome {expression.label} must be one column.")
    if values.kind == "number" and not expression.is_column and values.missing.any():
        undefined = values.missing & ~np.any([source.missing for source in sources.values()], axis=0)
        values = values._replace(array=np.where(undefined, np.inf, values.array))
    return values
