"""Whole tables into Polars, and results back into the type of frame that the caller passed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from yanagi.data.frames.series import values_of
from yanagi.data.frames.table import Table, to_series, vector_values
from yanagi.data.frames.values import has_long_integers, is_pandas, level_text
from yanagi.data.names import unique_names
from yanagi.data.zones import UTC


def to_polars(data: Any) -> pl.DataFrame:
    """Any table as a Polars frame whose columns mean the same. It does not need pyarrow."""
    table = Table.of(data)
    if isinstance(table.data, pl.DataFrame):
        return table.data
    columns = []
    for name, values in zip(table.names, table.several(table.names), strict=True):
        if values.kind == "category" and not all(isinstance(level, str) for level in values.levels):
            columns.append(to_series(values._replace(levels=tuple(map(level_text, values.levels))), name))
        else:
            columns.append(to_series(values, name))
    return pl.DataFrame(columns)


def like(data: Any, frame: pl.DataFrame) -> Any:
    """`frame` as a pandas frame with the index of `data`, if that is what `data` is. Otherwise `frame`."""
    data = data.data if isinstance(data, Table) else data
    if not is_pandas(data, "DataFrame"):
        return frame
    import pandas as pd

    if _is_one_block(frame):  # pandas is slow to take each column
        return pd.DataFrame(frame.to_numpy(writable=True), index=data.index, columns=frame.columns, copy=False)

    def converted(series: pl.Series) -> Any:
        if series.dtype.is_integer() and series.has_nulls() and has_long_integers(series.cast(pl.Float64).to_numpy()):
            return pd.array(series.to_list())  # NumPy would round them, to make room for NaN
        if isinstance(series.dtype, pl.Datetime) and series.dtype.time_zone:
            return pd.DatetimeIndex(series.to_numpy(), tz=UTC).tz_convert(series.dtype.time_zone)
        if series.dtype not in (pl.Enum, pl.String):
            return series.to_numpy()
        values = values_of(series, series.name).as_levels()
        if values.kind == "ordered":
            return pd.Categorical.from_codes(values.array, list(values.levels), ordered=True)
        # pandas then converts each level once, and not each row. The -1 of a missing value takes the last.
        return pd.Index(np.array([*values.levels, None], object)).array.take(values.array)

    return pd.DataFrame({series.name: converted(series) for series in frame}, index=data.index, copy=True)


def _is_one_block(frame: pl.DataFrame) -> bool:
    """Whether one array of numbers holds every column in its own type."""
    dtypes = set(frame.dtypes)
    if dtypes in ({pl.Int8}, {pl.Int32}, {pl.Int64}):
        return not any(series.has_nulls() for series in frame.get_columns())
    return dtypes in ({pl.Float64}, {pl.Float32})


def frame_of(columns: Mapping[str, Any]) -> pl.DataFrame:
    """Columns of any kind as one frame, in which a missing value is null."""
    return pl.DataFrame(
        {
            name: cells if isinstance(cells, pl.Series) else to_series(vector_values(cells, name), name)
            for name, cells in columns.items()
        }
    )


def with_columns(data: Any, added: Mapping[str, Any]) -> Any:
    """A new table of the caller's type with more columns. No column is overwritten."""
    table = Table.of(data)
    frame = frame_of(dict(zip(unique_names(added, table.names), added.values(), strict=True)))
    if not is_pandas(table.data, "DataFrame"):
        return to_polars(table).hstack(frame.get_columns())
    result = table.data.copy(deep=False)
    for name, column in like(table, frame).items():
        result[name] = column.array
    return result
