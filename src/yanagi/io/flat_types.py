"""Columns of any type in the few types that text and spreadsheets can hold."""

import uuid
from contextlib import suppress

import polars as pl

from yanagi.io.cells import cell_text


def _storage(series: pl.Series) -> pl.Series:
    """A type that Polars only carries along, such as Parquet's JSON, as the type that it is stored in."""
    return series.ext.storage() if isinstance(series.dtype, pl.BaseExtension) else series


def spelled(series: pl.Series) -> pl.Series:
    """Each cell in its plain spelling."""
    texts = [None if cell is None else cell_text(cell) for cell in series.to_list()]
    return pl.Series(series.name, texts, pl.String)


def without_bytes(series: pl.Series) -> pl.Series:
    """Bytes as the text that they hold, or as UUIDs, or else in hexadecimal."""
    series = _storage(series)
    if series.dtype != pl.Binary:
        return series
    cells = series.alias("")
    with suppress(pl.exceptions.PolarsError):
        text = cells.cast(pl.String)
        if not text.str.contains(r"[\x00-\x08]").any():
            return text.alias(series.name)
    if (cells.bin.size() == 16).all():
        return pl.Series(series.name, [cell and str(uuid.UUID(bytes=cell)) for cell in cells], pl.String)
    return cells.bin.encode("hex").alias(series.name)


def flat(series: pl.Series) -> pl.Series:
    """Lists and the like as text, for the formats that have no place for them."""
    series = _storage(series)
    return spelled(series) if series.dtype.is_nested() or series.dtype == pl.Object else without_bytes(series)


def as_shown(series: pl.Series) -> pl.Series:
    """Durations, times and moments as a spreadsheet shows them."""
    if series.dtype == pl.Duration:
        return spelled(series)
    if series.dtype == pl.Time or (isinstance(series.dtype, pl.Datetime) and not series.dtype.time_zone):
        pattern = "%T%.f" if series.dtype == pl.Time else "%F %T%.f"
        return series.alias("").dt.to_string(pattern).alias(series.name)
    return flat(series)


def as_text(series: pl.Series) -> pl.Series:
    """Polars cannot cast every type to text."""
    return (spelled(series) if series.dtype == pl.Duration else flat(series)).cast(pl.String)
