"""Tables for another library's estimator, which must look like those that it was fitted on."""

from typing import Any

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import is_sparse, stacked
from yanagi.data.frames.table import Table
from yanagi.data.schema import Schema


def selected(table: Table, names: list[str]) -> Any:
    """Some columns, in the table's own type."""
    table.require(names)
    positions = [table.positions[name] for name in names]
    return table.data if names == table.names else getattr(table.data, "iloc", table.data)[:, positions]


def copied(table: Any) -> Any:
    """Some estimators write to their input, which is the user's own or is shared by the candidates of a search."""
    return table.clone() if isinstance(table, pl.DataFrame) else table.copy()


def rebuilt(schema: Schema, columns: Columns, template: Any) -> Any:
    """Encoded columns in the type of table, and as far as their values allow in the dtypes, of `template`."""
    if is_sparse(template):
        return type(template)(stacked([columns]).matrix)
    if isinstance(template, np.ndarray) and template.dtype.kind in "fiub":
        return columns.to_matrix()
    frame = schema.decode(columns)
    if isinstance(template, np.ndarray):
        return np.array([series.to_list() for series in frame], object).T
    if isinstance(template, pl.DataFrame):
        return frame.cast({name: kind for name, kind in template.schema.items() if not kind.is_integer()})
    import pandas as pd

    def converted(series: pl.Series, dtype: Any) -> Any:
        column = pd.Series(series.to_numpy())
        if getattr(dtype, "tz", None):
            return column.dt.tz_localize("UTC").dt.tz_convert(dtype.tz)
        lossy = dtype.kind in "iub" and (series.has_nulls() or series.dtype.is_float())
        return column if lossy else column.astype(dtype)

    return pd.DataFrame(
        {name: converted(series, dtype) for series, (name, dtype) in zip(frame, template.dtypes.items(), strict=True)}
    )
