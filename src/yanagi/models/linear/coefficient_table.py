"""The table of coefficients that a linear model's `summary` prints."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.number_format import number_text, p_value_text
from yanagi.core.text_table import TextTable
from yanagi.core.types import Floats


def coefficient_table(title: str, tidy: pl.DataFrame, notes: list[str]) -> TextTable:
    """One model's `tidy` table."""

    def shown(series: pl.Series) -> list[str]:
        as_text: Callable[[Any], str] = p_value_text if series.name == "p_value" else number_text
        return [series.name, *map(as_text if series.dtype.is_float() else str, series)]

    columns = map(shown, tidy)
    return TextTable(title, [list(row) for row in zip(*columns, strict=True)], notes)


def as_ratios(columns: dict[str, Floats]) -> dict[str, Floats]:
    """The columns of `tidy`, with the estimates and their intervals exponentiated."""
    with np.errstate(over="ignore"):
        return columns | {
            name: np.exp(columns[name]) for name in columns.keys() & {"estimate", "conf_low", "conf_high"}
        }
