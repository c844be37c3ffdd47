"""The one evaluator: it computes a formula's factors from columns, and keeps what they learn."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.rounding import centred, is_constant
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats
from yanagi.data.column import UNSEEN, Column
from yanagi.data.formula.every_column import EveryColumn
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.functions import FUNCTIONS, Memory
from yanagi.data.formula.parsing import Formula
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import Values
from yanagi.data.names import unique_names
from yanagi.data.schema import Schema
from yanagi.data.summary import Summary
from yanagi.data.text.texts import texts_of, with_texts


def evaluate(expression: Expression, read: Callable[[str], Values], learned: dict[str, Any], learning: bool) -> Any:
    """`Values`, or a constant. `read` gives a column by name; `learned` is filled in while `learning`."""
    if expression.is_column:
        return read(expression.value)
    if expression.is_constant:
        return expression.value
    if expression.head not in FUNCTIONS:
        known = ", ".join(sorted(name for name in FUNCTIONS if name.isidentifier()))
        raise YanagiError(f"A formula cannot call {expression.head}(). It can call: {known}.")
    arguments = [evaluate(part, read, learned, learning) for part in expression.arguments]
    keywords = {key: evaluate(part, read, learned, learning) for key, part in expression.keywords}
    try:
        if any(isinstance(part, Values) and part.array.ndim > 1 for part in (*arguments, *keywords.values())):
            raise YanagiError("a polynomial or a spline has several columns, so it cannot be an argument")
        with np.errstate(all="ignore"):
            return FUNCTIONS[expression.head](Memory(expression.text, learned, learning), *arguments, **keywords)
    except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError) as problem:
        cause = str(problem).rstrip(".") if isinstance(problem, YanagiError) else "its arguments do not suit it"
        raise YanagiError(f"Cannot compute {expression.text}: {cause}.") from problem


def evaluate_by_row(
    expression: Expression, read: Callable[[str], Values], learned: dict[str, Any], learning: bool
) -> Values:
    """`evaluate`, for a whole factor or outcome."""
    values = evaluate(expression, read, learned, learning)
    if not isinstance(values, Values):
        raise YanagiError(f"{expression.text} is the same in every row. Leave it out of the formula.")
    return values


@dataclass(frozen=True, kw_only=True)
class Factors:
    """The way from the user's predictor columns to the features that a model is fitted on."""

    formula: Formula
    inputs: Schema
    features: Schema
    widths: tuple[int, ...]
    """How many features each of `formula.factors` gives, in order."""
    learned: dict[str, Any]
    summary: Summary | None = field(default=None, compare=False, repr=False)
    """Of the `inputs` in training. A model from format 1, or one that yanagi did not fit, has none."""
    has_offset_array: bool = False
    """Whether `fit` was given an array as the offset, so that new rows need one too."""

    @classmethod
    def learn(cls, formula: Formula, inputs: Schema, columns: Columns) -> tuple["Factors", Columns]:
        """Learn from encoded columns, and return their features too."""
        if _are_plain(formula, inputs):
            return cls(formula=formula, inputs=inputs, features=inputs, widths=(1,) * len(inputs), learned={}), columns
        learned: dict[str, Any] = {}
        described: list[Column] = []
        arrays = []
        widths = []
        for factor in formula.factors:
            if factor.is_column:
                described.append(inputs[factor.value])
                arrays.append(columns.column(inputs.index(factor.value)))
                widths.append(1)
                continue
            parts = _compute(factor, inputs, columns, learned, True)
            names = [f"{factor.text}[{k + 1}]" for k in range(len(parts))] if len(parts) > 1 else [factor.text]
            found = dict(zip(unique_names(names, inputs.names), parts, strict=True))
            schema, encoded = Schema.from_values(found, columns.n_rows, 1)
            described += schema.columns
            arrays += [encoded.column(k) for k in range(len(parts))]
            widths.append(len(parts))
        factors = cls(
            formula=formula, inputs=inputs, features=Schema(tuple(described)), widths=tuple(widths), learned=learned
        )
        return factors, factors._with_strings(Columns(arrays, columns.n_rows), columns)

    @property
    def plain(self) -> bool:
        """Whether the features are exactly the input columns."""
        return self.features is self.inputs

    @property
    def has_offset(self) -> bool:
        """Whether scores have a known part, which nothing that predicts may leave out."""
        return self.has_offset_array or self.formula.offset is not None

    @cached_property
    def predictors(self) -> Schema:
        """The `inputs` without the columns that only the offset reads."""
        if self.formula.offset is None:
            return self.inputs
        used = self.formula.predictors
        return replace(self.inputs, columns=tuple(column for column in self.inputs if column.name in used))

    def encode_predictors(self, table: Table, n_jobs: int | None, owner: str) -> Columns:
        """The encoded `inputs` of a table that may lack the columns that only the offset reads. Those are NaN."""
        predictors = self.predictors
        encoded = predictors.encode(table, n_jobs, owner)
        if len(predictors) == len(self.inputs):
            return encoded
        found = {name: encoded.column(j) for j, name in enumerate(predictors.names)}
        missing = np.full(table.n_rows, np.nan)
        texts = {self.inputs.index(predictors.names[j]): each for j, each in texts_of(encoded).items()}
        return with_texts(Columns([found.get(name, missing) for name in self.inputs.names]), texts)

    def evaluate_offset(self, columns: Columns) -> Floats:
        """The formula's offset, from encoded input columns."""
        offset = self.formula.offset
        assert offset is not None
        sources = {
            name: self.inputs[name].to_values(columns.column(self.inputs.index(name))) for name in offset.columns
        }
        values = evaluate_by_row(offset, sources.__getitem__, {}, False)
        if values.kind != "number":
            raise YanagiError(f"The offset must be numbers, and {offset.label} is not.")
        return np.ascontiguousarray(values.array, np.float64)

    @cached_property
    def spans(self) -> dict[Expression, range]:
        """The positions of each factor's features."""
        stops = np.cumsum(self.widths).tolist()
        return {f: range(stop - n, stop) for f, n, stop in zip(self.formula.factors, self.widths, stops, strict=True)}

    def by_input(self, amounts: Floats) -> Floats:
        """An amount for each column that `fit` was given, from one for each feature.

        The columns that a feature reads share its amount equally. An array's unused columns get 0.
        """
        inputs = self.predictors
        if self.plain and inputs.array_width in (None, len(inputs)):
            return amounts
        totals = np.zeros(inputs.array_width or len(inputs))
        for factor, span in self.spans.items():
            for name in factor.columns:
                place = int(name[1:]) if inputs.array_width else inputs.index(name)
                totals[place] += amounts[span.start : span.stop].sum() / len(factor.columns)
        return totals

    def evaluate(self, columns: Columns) -> Columns:
        """The features of encoded input columns."""
        if self.plain:
            return columns
        arrays = []
        for factor, span in self.spans.items():
            if factor.is_column:
                arrays.append(columns.column(self.inputs.index(factor.value)))
            else:
                parts = _compute(factor, self.inputs, columns, self.learned, False)
                arrays += [self.features[j].encode(part) for j, part in zip(span, parts, strict=True)]
                if self.features[span[0]].has_levels:
                    arrays[-1] = self._marking_unseen(arrays[-1], factor, columns)
        return self._with_strings(Columns(arrays, columns.n_rows), columns)

    def _with_strings(self, features: Columns, columns: Columns) -> Columns:
        """An open text column enters a formula only as it is, so its feature has its name."""
        texts = {self.features.index(self.inputs[j].name): own for j, own in texts_of(columns).items()}
        return with_texts(features, texts)

    def _marking_unseen(self, codes: NDArray[Any], factor: Expression, columns: Columns) -> NDArray[Any]:
        """A function sees an unseen level as a missing value, so the difference is put back afterwards."""
        for name in factor.columns:
            if self.inputs[name].has_levels:
                codes = np.where(np.isnan(codes) & np.signbit(columns.column(self.inputs.index(name))), UNSEEN, codes)
        return codes

    def to_json(self) -> dict[str, Any]:
        """All but the `summary`, whose arrays the model saves."""
        saved: dict[str, Any] = {"formula": self.formula.to_json(), "inputs": self.inputs.to_json()}
        if self.has_offset_array:
            saved["has_offset_array"] = True
        if self.plain:
            return saved
        return {**saved, "features": self.features.to_json(), "widths": self.widths, "learned": self.learned}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Factors":
        """Rebuild the factors and try them on one row of missing values, or raise ValueError."""
        factors = replace(cls._features_from_json(saved), has_offset_array="has_offset_array" in saved)
        if factors.formula.offset is not None:
            factors.evaluate_offset(Columns(np.full((1, len(factors.inputs)), np.nan)))
        return factors

    @classmethod
    def _features_from_json(cls, saved: dict[str, Any]) -> "Factors":
        inputs = Schema.from_json(saved["inputs"])
        is_every_column = "every_column" in saved["formula"]
        formula = EveryColumn.of(len(inputs)) if is_every_column else Formula.from_json(saved["formula"])
        if _are_plain(formula, inputs):
            return cls(formula=formula, inputs=inputs, features=inputs, widths=(1,) * len(inputs), learned={})
        features = Schema.from_json(saved["features"])
        factors = cls(
            formula=formula, inputs=inputs, features=features, widths=tuple(saved["widths"]), learned=saved["learned"]
        )
        if not sum(factors.widths) == len(factors.features) or not all(
            len(span) == 1 and factors.features[span[0]] == inputs[factor.value] if factor.is_column else span
            for factor, span in factors.spans.items()
        ):
            raise ValueError("the features do not follow from the formula")
        factors.evaluate(Columns(np.full((1, len(inputs)), np.nan)))
        return factors


def _are_plain(formula: Formula, inputs: Schema) -> bool:
    return isinstance(formula, EveryColumn) or [factor.value for factor in formula.factors] == inputs.names


def _source(column: Column, encoded: NDArray[Any]) -> Values:
    """A column's values, made exactly constant where in training it was so but for rounding.

    Afterwards it would be too late: of a `total` that is 1, `log(total)` and `total - 1` leave only the rounding.
    """
    low = column.low
    high = column.high
    is_fractional = column.kind == "number" and not column.whole
    if is_fractional and low is not None and high is not None and low < high and is_constant(low, high, encoded.dtype):
        encoded = np.where(centred(encoded, low, encoded.dtype) == 0, low, encoded)
    return column.to_values(encoded)


def _compute(
    factor: Expression, inputs: Schema, columns: Columns, learned: dict[str, Any], learning: bool
) -> list[Values]:
    sources = {name: _source(inputs[name], columns.column(inputs.index(name))) for name in factor.columns}
    values = evaluate_by_row(factor, sources.__getitem__, learned, learning)
    parts = [values] if values.array.ndim == 1 else [values._replace(array=array) for array in values.array.T]
    if parts[0].kind == "number" and parts[0].missing.any():
        undefined = parts[0].missing & ~np.any([source.missing for source in sources.values()], axis=0)
        if undefined.any():
            warn(Notice("undefined_term", count=int(undefined.sum()), term=factor.text))
    return parts
