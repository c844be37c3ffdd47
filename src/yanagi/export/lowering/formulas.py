"""A formula's features and its offset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from yanagi.arrays.rounding import centred, is_constant, is_rounding
from yanagi.core.types import Floats
from yanagi.data.column import UNSEEN, Column
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import Factors, evaluate
from yanagi.data.formula.functions import COMPARED, FACTOR_NAMES, days_at
from yanagi.data.frames.values import DATED, LEVELLED, Values
from yanagi.export.form import (
    Node,
    clip,
    equal,
    find,
    is_missing,
    lookup,
    missing_with,
    node_of,
    rising,
    where,
)
from yanagi.export.lowering.curves import HIGHEST_DEGREE, piecewise
from yanagi.export.lowering.features import (
    Feature,
    check_not_dated,
    from_table,
    has_slots,
    matched,
    number_in,
    slot_codes,
)
from yanagi.export.refusal import refusal

_IN_NUMPY = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power",
    "asinh": "arcsinh", "ceiling": "ceil", "pmin": "minimum", "pmax": "maximum",
}  # fmt: skip
_BASES = ("poly", "bs", "ns")


def less_centre(x: Node, centre: float) -> Node:
    """As `centred`."""
    difference = x - centre
    made = where(is_rounding(abs(difference) / 2, centre), 0, difference)
    return rising(made, x, lambda values: centred(values, centre))


def standardised(x: Node, centre: float, deviation: float) -> Node:
    return less_centre(x, centre) if deviation == 1 else (x - centre) / deviation


class FormulaLowering:
    """Whatever is constant, or reads one column of levels alone, is left to the real evaluator."""

    def __init__(self, factors: Factors, inputs: Sequence[Feature]) -> None:
        self._factors = factors
        self._inputs = dict(zip(factors.inputs.names, inputs, strict=True))

    def features(self) -> list[Feature]:
        factors = self._factors
        if factors.plain:
            return list(self._inputs.values())
        features = []
        for factor, span in factors.spans.items():
            features += self._features_of(factor, [factors.features[j] for j in span])
        return features

    def _features_of(self, factor: Expression, columns: list[Column]) -> list[Feature]:
        if factor.is_column:
            return [self._inputs[factor.value]]
        first = columns[0]
        if first.has_levels and self._is_tabulated(factor):
            source = self._inputs[factor.columns[0]]
            encoded = first.encode(self._tabulated(factor))
            encoded[np.isnan(encoded) & np.signbit(slot_codes(source.column))] = UNSEEN
            return [from_table(first, source.slot, encoded)]
        if first.has_levels:
            return [self._as_levels(factor, first)]
        return [Feature(column, node) for column, node in zip(columns, self._columns(factor), strict=True)]

    def _as_levels(self, factor: Expression, column: Column) -> Feature:
        inner = factor
        while inner.head in ("I", *FACTOR_NAMES):
            inner = _arguments(inner, "column")[0]
        check_not_dated(Column(name="", kind=self._on_no_rows(inner).kind), factor.text)
        number = self.number(inner)
        feature = matched(column, number)
        slot = feature.node
        for name in factor.columns:  # a value that is missing because a level is new is a new level itself
            if self._inputs[name].column.has_levels:
                slot = where(is_missing(number) & self._inputs[name].is_new, len(column.levels), slot)
        placing = feature.placing
        assert placing is not None
        return replace(feature, node=slot, placing=lambda thresholds: missing_with([number], placing(thresholds)))

    def _evaluated(self, expression: Expression, sources: dict[str, Values]) -> Any:
        return evaluate(expression, sources.__getitem__, self._factors.learned, False)

    def _on_no_rows(self, expression: Expression) -> Any:
        """A constant, or `Values` that tell the kind."""
        empty = {name: self._inputs[name].column.to_values(np.empty(0)) for name in expression.columns}
        return self._evaluated(expression, empty)

    def _is_tabulated(self, expression: Expression) -> bool:
        return len(expression.columns) == 1 and has_slots(self._inputs[expression.columns[0]].column)

    def _tabulated(self, expression: Expression) -> Values:
        column = self._inputs[expression.columns[0]].column
        return self._evaluated(expression, {column.name: column.to_values(slot_codes(column))})

    def _columns(self, expression: Expression) -> list[Node]:
        """One, or the several of a polynomial or a spline."""
        found = self._on_no_rows(expression)
        if not isinstance(found, Values):
            return [node_of(found)]
        if expression.is_column:
            return [self._input(expression.value)]
        if self._is_tabulated(expression):
            values = self._tabulated(expression)
            table = values.array
            if values.kind in LEVELLED:
                table = np.array([*map(number_in, values.levels), np.nan])[table]
            slot = self._inputs[expression.columns[0]].slot
            return [lookup(slot, own) for own in table.reshape(len(table), -1).T]
        if expression.head in _BASES:
            return self._basis(expression)
        return [self._call(expression)]

    def number(self, expression: Expression) -> Node:
        """An expression of one column of numbers."""
        return self._columns(expression)[0]

    def _input(self, name: str) -> Node:
        feature = self._inputs[name]
        column = feature.column
        low = column.low
        high = column.high
        if column.kind == "number" and low is not None and high is not None and low < high and is_constant(low, high):
            return (
                feature.value if column.whole else where(equal(less_centre(feature.value, low), 0), low, feature.value)
            )
        return feature.value

    def _call(self, call: Expression) -> Node:
        head = call.head
        if head in COMPARED:
            return self._comparison(call)
        if head == "is_in":
            column, wanted = _arguments(call, "column", "wanted")
            return self._is_in(call, column, self._on_no_rows(wanted))
        if head in FACTOR_NAMES:
            return self.number(_arguments(call, "column")[0])
        operands: list[Any] = list(map(self.number, _arguments(call, "column", "x", "base", "test", "yes", "no")))
        x, *others = operands
        learned: Any = self._factors.learned.get(call.text)
        match head:
            case "I" | "as_numeric":
                return x
            case "+" | "-" if not others:
                return x if head == "+" else -x
            case "!":
                return missing_with([x], where(equal(x, 0), 1, 0))
            case "is_na":
                return where(is_missing(x), 1, 0)
            case "ifelse":
                return missing_with([x], where(equal(x, 0), others[1], others[0]))
            case "log" if others:
                return np.log(x) / np.log(others[0])
            case "center":
                return less_centre(x, learned)
            case "scale":
                return standardised(x, *learned)
        return getattr(np, _IN_NUMPY.get(head, head))(x, *others)

    def _comparison(self, call: Expression) -> Node:
        left, right = call.arguments
        found = [self._on_no_rows(side) for side in call.arguments]
        if call.head in ("==", "!=") and not isinstance(found[0], Values):
            left, right = right, left
            found.reverse()
        if isinstance(found[0], Values) and found[0].kind in LEVELLED:
            is_same = self._is_in(call, left, found[1])
            return is_same if call.head == "==" else 1 - is_same
        a = self.number(left)
        if isinstance(found[1], str) and found[0].kind in DATED:
            b = node_of(days_at(found[1], found[0].time_zone))
        else:
            b = self.number(right)
        if call.head == "!=":
            truth = where(equal(a, b), 0, 1)
        elif call.head == "&":
            truth = where(equal(a, 0) | equal(b, 0), 0, 1)
        elif call.head == "|":
            truth = where(equal(a, 0) & equal(b, 0), 0, 1)
        else:
            truth = where(COMPARED[call.head](a, b), 1, 0)
        return missing_with([a, b], truth)

    def _is_in(self, call: Expression, column: Expression, wanted: Any) -> Node:
        check_not_dated(Column(name="", kind=self._on_no_rows(column).kind), call.text)
        numbers = np.array([number_in(level) for level in (wanted if isinstance(wanted, list) else [wanted])])
        keys = np.unique(numbers[~np.isnan(numbers)])
        x = self.number(column)
        return missing_with([x], where(find(x, keys) < len(keys), 1, 0))

    def _basis(self, call: Expression) -> list[Node]:
        argument = _arguments(call, "column")[0]
        x = self.number(argument)
        learned: Any = self._factors.learned.get(call.text)
        width = self._on_no_rows(call).array.shape[1]
        if call.head == "poly" and learned is None:
            return [x**degree for degree in range(1, width + 1)]
        if call.head == "poly":
            return _orthogonal_polynomials(x, learned)
        knots = np.array(learned)
        degree = 3 if call.head == "ns" else width - len(knots) + 2
        if degree > HIGHEST_DEGREE:
            raise refusal(f"{call.text}, whose degree is above {HIGHEST_DEGREE}", "Lower it.")
        # The same call on a column of our own, under the same text, by which it finds its knots.
        stand_in = Expression.column("")
        keywords = tuple((key, stand_in if key == "column" else part) for key, part in call.keywords)
        twin = replace(call, arguments=(stand_in, *call.arguments[1:]) if call.arguments else (), keywords=keywords)
        sources = {name: self._inputs[name].column.to_values(np.empty(0)) for name in call.columns}

        def splines(points: Floats) -> Floats:
            known = {**self._factors.learned, twin.text: learned}
            return evaluate(twin, {**sources, "": Values("number", points)}.__getitem__, known, False).array

        if call.head == "bs":
            return piecewise(x, knots, degree, splines)
        inside = clip(x, knots[0], knots[-1])
        reach = np.array([-1, 1]) * (knots[-1] - knots[0])
        slopes = (splines(knots[[0, -1]] + reach) - splines(knots[[0, -1]])) / reach[:, None]
        curves = zip(piecewise(inside, knots, degree, splines), slopes.T, strict=True)
        return [curve + (x - inside) * where(x > inside, high, low) for curve, (low, high) in curves]


def _arguments(call: Expression, *names: str) -> list[Expression]:
    """Those given by position, and then those of these names."""
    named = dict(call.keywords)
    return [*call.arguments, *(named[name] for name in names if name in named)]


def _orthogonal_polynomials(x: Node, learned: dict[str, Any]) -> list[Node]:
    lengths = learned["lengths"]
    x = x - learned["mean"]
    found = [node_of(0), node_of(1 / lengths[0])]
    for k, centre in enumerate(learned["centres"]):
        found.append(((x - centre) * found[-1] - lengths[k] * found[-2]) / lengths[k + 1])
    return found[2:]
