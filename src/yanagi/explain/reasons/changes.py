"""Reading a change to one cell: a new value, or a step such as `+300`, `-10%` or `*2`."""

import re
import unicodedata
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.data.column import Column
from yanagi.data.frames.values import DATED
from yanagi.data.schema import Schema

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_STEP = re.compile(rf"([-+*])\s*({_NUMBER})\s*(%?)")
_VALUE = re.compile(rf"=?\s*(-?{_NUMBER})\s*(%?)")


def changed_cell(schema: Schema, j: int, before: float, change: Any) -> pl.Series:
    """The column's one cell after a change. `before` is encoded."""
    column = schema[j]
    if not isinstance(change, str):
        return pl.Series(column.name, [change.item() if isinstance(change, np.generic) else change])
    text = change.strip()
    if not text:
        return pl.Series(column.name, [None])
    is_in_percent = schema.origin.is_in_percent(column.name)
    figure = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")  # as a Japanese keyboard types it
    step = _STEP.fullmatch(figure)
    if step and column.kind in ("number", *DATED):
        return column.decode(np.array([_stepped(column, before, step, is_in_percent)]))
    if column.kind != "number":
        return pl.Series(column.name, [text])
    value = _VALUE.fullmatch(figure)
    if value is None or (value[2] and not is_in_percent):
        raise YanagiError(
            f"Cannot read {change!r} as a change to {column.name!r}. Give a plain number such as 1200.5, a step such "
            "as +300, -10% or *2, or a negative value as =-5."
        )
    return pl.Series(column.name, [float(value[1]) / (100 if value[2] else 1)])


def _stepped(column: Column, before: float, step: re.Match[str], is_in_percent: bool) -> float:
    sign, size, percent = step.groups()
    if np.isnan(before):
        raise YanagiError(f"{column.name!r} is missing in this row, so {step[0]} has nothing to change. Give a value.")
    if column.kind in DATED and (percent or sign == "*"):
        raise YanagiError(f"{column.name!r} is a date, which {step[0]} cannot change. Give days, as in +30, or a date.")
    if is_in_percent and sign != "*" and (percent or float(size) >= 1):
        raise YanagiError(
            f"{column.name!r} is a percentage, so {step[0]} has two meanings. Give +0.05 for five points more, *1.05 "
            "for a twentieth more, or the new value, as in 27%."
        )
    amount = float(size) / (100 if percent else 1)
    if sign == "*":
        return before * amount
    amount = -amount if sign == "-" else amount
    return before * (1 + amount) if percent else before + amount
