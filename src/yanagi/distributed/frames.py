"""What is asked of a Dask DataFrame before any of it is computed."""

from typing import Any

import dask.dataframe as dd

from yanagi.core.errors import YanagiError


def checked_frame(data: Any) -> dd.DataFrame:
    if not isinstance(data, dd.DataFrame):
        raise YanagiError(
            f"Expected a Dask DataFrame, got a Dask {type(data).__name__}. Convert it with .to_frame() or "
            "dask.dataframe.from_dask_array."
        )
    return data


def without_rows(data: dd.DataFrame | dd.Series) -> Any:
    """An empty pandas object with the same columns, types and kind of index."""
    return data._meta
