"""A folder of Parquet files as a Dask DataFrame, each file read by a worker as `read_table` would read it."""

from typing import Any, cast

import dask
import dask.dataframe as dd
import pandas as pd
import polars as pl

from yanagi.io.formats.parquet_folder import Folder
from yanagi.io.reading import read_table


def read_folder(folder: Folder, options: dict[str, Any]) -> dd.DataFrame:
    types = dict(folder.scan().collect_schema())
    singles = [
        dask.delayed(_read)(dask.delayed((folder.part(k), types, options), traverse=False))
        for k in range(len(folder.files))
    ]
    with dask.config.set({"dataframe.convert-string": False}):  # it would turn booleans with missing values into text
        return dd.from_delayed(singles, singles[0].head(0).compute(), verify_meta=False)


def _read(job: tuple[Folder, dict[str, Any], dict[str, Any]]) -> pd.DataFrame:
    """With the whole folder's types, but for the columns that the options make text of."""
    file, types, options = job
    frame = read_table(cast(Any, file), **options)  # a part of a folder, which users never pass
    as_text = {*options.get("categorical", ()), *(options.get("text") or ()), *options.get("order", ())}
    frame = frame.cast({name: kind for name, kind in types.items() if name in frame and name not in as_text})
    ordered = [name for name, kind in frame.schema.items() if kind == pl.Enum]
    table = frame.cast({pl.Categorical: pl.String}).to_pandas()
    return table.astype({name: pd.CategoricalDtype(frame[name].dtype.categories.to_list(), True) for name in ordered})  # type: ignore[attr-defined]
