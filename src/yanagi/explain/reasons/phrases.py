"""Cells and effects as a person would write them: `2,400`, `+18 points`, `-12%`."""

from collections.abc import Callable

import numpy as np
import polars as pl

from yanagi.core.number_format import amount_text
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.frames.values import Values, level_text
from yanagi.data.schema import Schema
from yanagi.explain.reasons.effects import Unit
from yanagi.models.base import Model

_CELL_DIGITS = 4
_SHARE_DIGITS = 2
_AMOUNT_DIGITS = 3
_LONGEST_TEXT = 60
_YEARS = (1700, 2200)


def cell_texts(schema: Schema, j: int, encoded: Floats, levels: Values | None) -> pl.Series:
    """Cells of one column. `levels` has them as they were written, since a new level has no code of its own."""
    column = schema[j]
    if levels is not None:
        levels = levels.as_levels()
        texts = pl.Series([*map(level_text, levels.levels), "missing"], dtype=pl.String).gather(levels.array)
        return _shortened(texts) if column.kind == "text" else texts
    if column.kind != "number" or _holds_years(column):
        return _each(encoded, column.text)
    if schema.origin.is_in_percent(column.name):
        return _each(_rounded(encoded * 100, _CELL_DIGITS), lambda value: _cell_text(value, "%"))
    return _each(_rounded(encoded, _CELL_DIGITS), _cell_text)


def effect_texts(effects: Floats, unit: Unit, model: Model) -> pl.Series:
    """Each with its sign."""
    if unit == "percent":
        return _each(_rounded(effects * 100, _SHARE_DIGITS), _percent_text)
    if unit == "points" or model.schema_.origin.is_in_percent(model.outcome_.name):
        return _each(_rounded(effects * 100, _SHARE_DIGITS), _points_text)
    return _each(_rounded(effects, _AMOUNT_DIGITS), _signed)


def _signed(value: float) -> str:
    return f"{'+' if value > 0 else ''}{amount_text(value)}"


def _percent_text(value: float) -> str:
    return f"{_signed(max(value, -99))}%"  # a factor is never 0, however it rounds


def _points_text(value: float) -> str:
    return f"{_signed(value)} point{'' if abs(value) == 1 else 's'}"


def _cell_text(value: float, unit: str = "") -> str:
    return "missing" if np.isnan(value) else amount_text(value, _CELL_DIGITS) + unit


def _holds_years(column: Column) -> bool:
    """They take no comma."""
    return _YEARS[0] <= (column.low or 0) <= (column.high or 0) <= _YEARS[1]


def _rounded(values: Floats, digits: int) -> Floats:
    """To some significant digits, but never within the whole part."""
    significant = pl.Series(values).round_sig_figs(digits).to_numpy()
    return np.where(np.abs(values) >= 10 ** (digits - 1), values.round(), significant)


def _each(values: Floats, text: Callable[[float], str]) -> pl.Series:
    """Each distinct value is put into words once."""
    distinct, codes = np.unique(values, return_inverse=True)
    return pl.Series([text(value) for value in distinct.tolist()], dtype=pl.String).gather(codes)


def _shortened(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_all(r"\s+", " ")
    return (texts.str.head(_LONGEST_TEXT - 1) + "…").zip_with(texts.str.len_chars() > _LONGEST_TEXT, texts)
