"""A recipe's steps.

All that is made from one column of levels has a value for each of that column's slots. So the real steps are run on
a column with a row for each slot, and only the steps on numbers and dates are written out here.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.arrays.rounding import is_rounding
from yanagi.data.column import Column
from yanagi.data.names import unique_names
from yanagi.data.new_levels import SortedLevels, placed
from yanagi.data.schema import Schema
from yanagi.export.form import Node, fill, is_missing, lookup, rising, where
from yanagi.export.lowering.calendar import Clock
from yanagi.export.lowering.features import (
    Feature,
    Placing,
    check_not_dated,
    from_table,
    has_slots,
    matched,
    slot_codes,
    slot_of_number,
)
from yanagi.export.lowering.formulas import standardised
from yanagi.export.refusal import refusal
from yanagi.recipes.baking import Baked, Baker
from yanagi.recipes.steps import STEPS, Context, Step
from yanagi.recipes.steps.base import ColumnStep
from yanagi.recipes.variables import InPolars, Variable


@dataclass(frozen=True, kw_only=True)
class _Table:
    """A column with a row for each value of `slot`."""

    slot: Node
    variable: Variable
    context: Context
    placing: Placing | None = None


_Lowered = Feature | _Table


def _number(node: Node) -> Feature:
    return Feature(Column(name=""), node)


def _log(step: Any, feature: Feature, state: Any) -> list[Feature]:
    def is_one(x: Any) -> Any:
        return is_rounding(abs(x - 1) / 2, 1.0)

    x = feature.value + state["offset"]
    logged: Any = np.log(x)
    made = where(is_one(x), 0, logged)
    made = rising(made, logged, lambda logs: np.where(is_one(np.exp(logs)), 0, logs))
    return [_number(made if step.base is None else made / math.log(state["base"]))]


def _normalize(step: Any, feature: Feature, state: Any) -> list[Feature]:
    return [_number(standardised(feature.value, float(state["mean"]), float(state["sd"])))]


def _impute(step: Any, feature: Feature, state: Any) -> list[Feature]:
    value = float(state["fill"])
    if feature.column.kind == "date":  # its type holds no time of day
        value = math.floor(value)
    indicator = [_number(where(is_missing(feature.value), 1, 0))] if state["indicator"] else []
    return [Feature(feature.column, fill(feature.value, value)), *indicator]


def _date_parts(step: Any, feature: Feature, state: Any) -> list[Feature]:
    clock = Clock(feature.value, feature.column.time_zone, rounds=False)
    kept = [feature] if step.keep else []
    return [*kept, *(_number(clock.part(part)) for part in step.parts)]


def _drop(step: Any, feature: Feature, state: Any) -> list[Feature]:
    return []


_ON_NUMBERS: dict[str, Callable[[Any, Feature, Any], list[Feature]]] = {
    "log": _log,
    "normalize": _normalize,
    "impute": _impute,
    "date_parts": _date_parts,
    **dict.fromkeys(("drop", "drop_constant", "drop_correlated"), _drop),
}
# The steps that take numbers as levels, each with the way from its state to the levels that it knows.
_KNOWN_LEVELS: dict[str, Callable[[Any], Sequence[str]]] = {
    "dummy": list,
    "ordinal_score": list,
    "lump": lambda state: list(state["kept"]),
    "target_encode": lambda state: state["levels"],
}


def check_steps(steps: Sequence[Step]) -> None:
    """Refuse a step that reads free text, or that is the user's own code."""
    for step in steps:
        if STEPS.get(step.name) is not type(step) or step.name not in (*_ON_NUMBERS, *_KNOWN_LEVELS, "interact"):
            raise refusal(f"the recipe's step {step!r}", "Do that step beforehand, and fit to its result.")


def baked(baker: Baker, features: Sequence[Feature], schema: Schema) -> list[Feature]:
    """The columns of `schema`, which is that of the model behind the recipe."""
    columns = {column.name: _before_steps(feature) for column, feature in zip(baker.schema, features, strict=True)}
    for step, learned in zip(baker.steps, baker.learned, strict=True):
        if isinstance(step, ColumnStep):
            for name, (state, outputs) in learned.items():
                columns.update(zip(outputs, _converted(step, name, columns.pop(name), state), strict=True))
        else:
            columns |= {name: _number(_value(columns[a]) * _value(columns[b])) for name, (a, b) in learned.items()}
    return [_encoded(column, columns[column.name]) for column in schema]


def _before_steps(feature: Feature) -> _Lowered:
    column = feature.column
    if not has_slots(column):
        return feature
    table = Baker(Schema((column,)), ()).bake(Columns([slot_codes(column)]))
    variable = table.variables[column.name]
    return _Table(slot=feature.slot, variable=variable, context=table.context, placing=feature.placing)


def _value(lowered: _Lowered) -> Node:
    return lowered.value if isinstance(lowered, Feature) else lookup(lowered.slot, lowered.variable.numbers)


def _converted(step: ColumnStep, name: str, lowered: _Lowered, state: Any) -> Sequence[_Lowered]:
    if isinstance(lowered, Feature):
        if step.name in _ON_NUMBERS:
            return _ON_NUMBERS[step.name](step, lowered, state)
        check_not_dated(lowered.column, f"the step {step.name} on {name!r}")
        levels = _KNOWN_LEVELS[step.name](state)
        series = pl.Series([*levels, *unique_names(["another"], levels), None], dtype=pl.String)
        lowered = _Table(slot=slot_of_number(lowered.value, levels), variable=InPolars(series), context=Context({}))
    made = step.convert_columns({name: lowered.variable.renamed(name)}, {name: state}, lowered.context)[name]
    return [replace(lowered, variable=variable) for variable in made]


def _encoded(column: Column, lowered: _Lowered) -> Feature:
    if isinstance(lowered, Feature):
        return matched(column, lowered.value) if column.has_levels else Feature(column, lowered.value)
    # A new level that has a place goes in. If that place comes out, the column's own placing still holds.
    marks: Any = np.repeat(SortedLevels([0]).codes_of_new([1]), lowered.variable.n_rows)
    table = Baked({column.name: lowered.variable.renamed(column.name)}, lowered.context, {column.name: marks})
    encoded = table.encoded(Schema((column,))).column(0)
    keeps_place = column.has_levels and np.isnan(encoded[-2]) and not np.isnan(placed(encoded)[-2])
    return from_table(column, lowered.slot, encoded, lowered.placing if keeps_place else None)
