"""What a model predicts: its name, its scale or its classes, and how to read it from a table."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.limits import LARGEST_OUTCOME, MOST_CLASSES, check_limit
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats, Indices
from yanagi.core.wording import counted, listing
from yanagi.data.column import learn_levels
from yanagi.data.formula.expression import Expression, parse_expression
from yanagi.data.formula.factors import evaluate_by_row
from yanagi.data.formula.inverse import Inverse, inverse_of
from yanagi.data.frames import Table, vector_values
from yanagi.data.matching import UNMATCHED, Matcher
from yanagi.data.smearing import balancing_shift, is_straight, summed_up
from yanagi.data.values import DATED, LEVELLED, Level, Values, integer_array, level_text

if TYPE_CHECKING:
    from yanagi.tasks.base import Task


@dataclass(frozen=True)
class Outcome:
    """Encoded, an outcome is a float on the formula's scale, or the position of its class in `classes`."""

    expression: Expression
    classes: tuple[Level, ...] | None = None
    """In sorted order; None for regression."""
    positive: int | None = None
    """The position of the positive class."""
    errors: tuple[tuple[float, float], ...] = field(default=(), compare=False, repr=False)
    """(residual, share) pairs that sum up the model's errors, for the mean in original units."""
    task_type: Any = field(default=None, compare=False)

    @property
    def task(self) -> "Task":
        """All that depends on what kind of thing this outcome is."""
        from yanagi.tasks.registry import task_named

        return task_named("regression" if self.classes is None else "classification")(self)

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
        return self.classes is None and not self.expression.is_column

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

    def check_scale(self, scale: str | None) -> None:
        """Refuse a `scale` that predictions of this outcome cannot be put on."""
        if scale is not None and self.classes is not None:
            raise YanagiError(
                f"scale is for a numeric outcome, but {self.label!r} has classes; got {scale!r}. Leave it out. "
                "predict_proba gives probabilities."
            )
        check_choice("scale", scale, (None, "original", "mean"))

    def renamed(self, name: str) -> "Outcome":
        """The outcome as a plain column of this name."""
        return replace(self, expression=Expression.column(name))

    def rescale(self, predictions: Floats, scale: str | None) -> Floats:
        """`"original"` undoes the transform, and `"mean"` also averages over the model's errors (Duan's smearing)."""
        self.check_scale(scale)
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
        """The encoded outcome of each row, from `y` or else from the table. A gap is NaN; an unseen class is -1."""
        table = Table.of(data)
        if y is None and not table.has(self.expression.columns):
            raise YanagiError(f"The table has no outcome {listing(self.expression.columns)}. Add it, or pass y.")
        values = read_outcome(self.expression, table, y)
        if self.classes is None:
            return numeric_outcome(values, self.label)
        values = values.as_levels()
        return np.array([*Matcher(self.classes).match(values.levels)[0], np.nan])[values.array]

    def to_json(self) -> dict[str, Any]:
        return {
            "expression": self.expression.text,
            "classes": self.classes,
            "positive": self.positive,
            "errors": self.errors,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Outcome":
        """Rebuild an outcome, or raise ValueError."""
        classes = saved["classes"]
        positive = saved["positive"]
        errors = tuple((float(error), float(share)) for error, share in saved["errors"])
        outcome = cls(
            parse_expression(saved["expression"]), None if classes is None else tuple(classes), positive, errors
        )
        valid = classes is None or (
            set(map(type, classes)) in ({str}, {bool}, {int}, {float}, {int, float})
            and len(set(classes)) == len(classes) <= MOST_CLASSES
            and type(positive) is int
            and 0 <= positive < len(classes)
        )
        if not (valid and outcome.expression.columns and outcome.name is not None):
            raise ValueError("the outcome's description is not valid")
        return outcome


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
    if values.kind == "number" and not expression.is_column and (undefined := values.gaps).any():
        values = values._replace(
            array=np.where(undefined & ~np.any([s.gaps for s in sources.values()], 0), np.inf, values.array)
        )
    return values


def numeric_outcome(values: Values, label: str, rows: NDArray[Any] | None = None) -> Floats:
    """A regression's outcome as float64, from the rows at these positions."""
    values = values.take(rows)
    if values.kind in LEVELLED + DATED:
        if values.gaps.all():
            return np.full(len(values.array), np.nan)
        found = "dates" if values.kind in DATED else f"text or categories ({listing(values.levels, 3)})"
        raise YanagiError(
            f"A regressor needs a numeric outcome, but {label!r} holds {found}. Use a classifier, or convert it."
        )
    infinite = np.isinf(values.array)
    if infinite.any():
        first = int(infinite.argmax() if rows is None else rows[infinite.argmax()])
        hint = " A log needs values above 0; log1p also takes 0." if "log" in label and "(" in label else ""
        raise YanagiError(
            f"The outcome {label} is infinite or undefined in {counted(int(infinite.sum()), 'row')}, "
            f"first in row {first + 1:,}. Correct or remove them.{hint}"
        )
    outcome = np.ascontiguousarray(values.array, np.float64)
    if (np.abs(outcome) > LARGEST_OUTCOME).any():
        raise YanagiError(
            f"The outcome {label} goes beyond {LARGEST_OUTCOME:g}. Give it in larger units, or take its log."
        )
    return outcome


def holds_classes(values: Values) -> bool:
    """A numeric outcome is regression unless it has exactly two values."""
    if values.kind != "number":
        return values.kind not in DATED
    present = (values.array if values.exact is None else values.exact)[~values.gaps]
    return (
        len(present) > 0
        and (low := present.min()) < (high := present.max())
        and bool(((present == low) | (present == high)).all())
    )


def learn_classes(expression: Expression, values: Values, positive: Any) -> tuple[Outcome, NDArray[np.int32]]:
    """A classification's outcome and each row's code, from rows that have no gap."""
    label = expression.label
    numeric = values.kind == "number"
    values = values.as_levels()
    if numeric and not values.levels[-1] - values.levels[0] < np.inf:  # type: ignore[operator]
        raise YanagiError(f"The outcome {label!r} has infinite values. Correct or remove those rows.")
    if numeric and len(values.levels) > 2 and any(float(level) % 1 for level in values.levels):
        raise YanagiError(
            f"Unknown label type: the outcome {label!r} is continuous. Use a regressor, or cut it into classes."
        )
    classes, positions = learn_levels(values, label, sort=True)
    check_limit(len(classes), MOST_CLASSES, f"classes in {label!r}", "Use a regressor, or merge the rare ones.")
    if len(classes) == 1:
        warn(Notice("one_class", column=label, only=classes[0]))
    chosen = len(classes) - 1
    if positive is not None:
        (chosen,), _ = Matcher(classes).match([positive if isinstance(positive, str | Level) else level_text(positive)])
        if chosen == UNMATCHED:
            raise YanagiError(
                f"positive must be one of the classes of {label!r}: {listing(classes)}; got {positive!r}."
            )
    return Outcome(expression, classes, chosen), np.array(positions, np.int32).take(values.array)
