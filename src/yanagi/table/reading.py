"""Files in, Polars frames out."""

import os
from pathlib import Path

import polars as pl

from yanagi.errors import YanagiError


def read_table(source: str | os.PathLike[str]) -> pl.DataFrame:
    """Read a CSV or Parquet file."""
    path = Path(source)
    try:
        if path.suffix == ".parquet":
            return pl.read_parquet(path)
        return pl.read_csv(path, infer_schema_length=None, try_parse_dates=True)
    except (OSError, pl.exceptions.PolarsError) as problem:
        raise YanagiError(f"Cannot read {str(path)!r}: {str(problem).splitlines()[0]}") from problem
