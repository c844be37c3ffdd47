"""What the results of all explanations share."""

import html
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.terminal import fit_to_print
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.frames.values import DATED
from yanagi.data.names import unique_names
from yanagi.data.zones import clock_series
from yanagi.tasks.scale import Scale

_ROWS_IN_A_NOTEBOOK = 30


class Explanation:
    """Prints as a heading above its `table`."""

    @property
    def _heading(self) -> str:
        raise NotImplementedError

    @property
    def _shown(self) -> pl.DataFrame:
        return self.table  # type: ignore[attr-defined]

    __str__ = fit_to_print

    def __repr__(self) -> str:
        return f"{self._heading}\n{self._shown}"

    def _repr_html_(self) -> str:
        with pl.Config(tbl_rows=_ROWS_IN_A_NOTEBOOK):
            return f"<p><b>{html.escape(self._heading)}</b></p>{self._shown._repr_html_()}"


def by_class(keys: pl.DataFrame, name: str, values: Floats, scale: Scale) -> pl.DataFrame:
    """`keys` with a column of `values`, whose last axis is the outputs. Many classes get a row each."""
    column = pl.Series(name, values.ravel(), nan_to_null=True)
    if len(scale.codes) == 1:
        return keys.with_columns(column)
    classes = pl.DataFrame({"class": scale.classes}, strict=False)
    return keys.join(classes, how="cross", maintain_order="left_right").with_columns(column)


def labels_of(column: Column, encoded: NDArray[Any]) -> list[str]:
    """Short text for distinct values, with as many digits as it takes to keep them apart."""
    for digits in (3, 4, 6, 9, None):
        labels = [column.text(value, digits) for value in encoded]
        if len(set(labels)) == len(labels):
            break
    return unique_names(labels)


def for_plot(column: Column, encoded: NDArray[Any], as_levels: bool = False) -> pl.Series:
    """Values as the plots take them: an Enum in drawing order, datetimes, or floats with null for a missing value."""
    if as_levels or column.has_levels or column.kind == "boolean":
        distinct, codes = np.unique(encoded, return_inverse=True)
        labels = labels_of(column, distinct)
        return pl.Series(labels, dtype=pl.Enum(labels)).gather(codes)
    series = clock_series(column.decode(encoded).alias(""))
    return series.cast(pl.Datetime("ms") if column.kind in DATED else pl.Float64)
