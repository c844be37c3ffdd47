"""Parquet and Arrow files, with the types that they were written with."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.wording import listing

File = Path | IO[bytes]
_LAST_NANOSECOND = 2**63 - 1


def scan_parquet(file: File) -> pl.LazyFrame:
    """Spark's INT96 moments reach past the year 2262. In nanoseconds, Polars makes each such one the last there is."""
    scan = pl.scan_parquet(file, glob=False, hive_partitioning=False)
    schema = scan.collect_schema()
    fine = [name for name, dtype in schema.items() if dtype == pl.Datetime("ns")]
    if not fine:
        return scan
    latest = scan.select(pl.selectors.by_name(fine).to_physical().max()).collect().row(0, named=True)
    coarse = {name: pl.Datetime("us") for name in fine if latest[name] == _LAST_NANOSECOND}
    if not coarse:
        return scan
    if pl.__version__.startswith("1."):
        raise YanagiError(f"The dates of {listing(coarse)} go past the year 2262. To read them, upgrade to Polars 2.")
    if not isinstance(file, Path):
        file.seek(0)  # on Windows, Polars reads on from where it left off
    casts = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
    return pl.scan_parquet(file, glob=False, hive_partitioning=False, schema=schema | coarse, cast_options=casts)


def can_read_orders() -> bool:
    """pyarrow is an extra, since it would add a fifth to the size of an install."""
    return find_spec("pyarrow") is not None


def with_ordered_levels(scan: pl.LazyFrame, files: Sequence[File], is_parquet: bool) -> pl.LazyFrame:
    """An ordered category of pandas or R becomes an Enum. Polars drops its order, so pyarrow is asked."""
    names = [name for name, dtype in scan.collect_schema().items() if dtype == pl.Categorical]
    orders: dict[str, list[str]] = {}
    for file in files if names and can_read_orders() else ():
        for name, levels in _dictionaries(file, names, is_parquet):
            shorter, longer = sorted((levels, orders.get(name, [])), key=len)
            shared = set(shorter)
            if [level for level in longer if level in shared] != shorter:
                raise YanagiError(
                    f"The parts of the table order the levels of {name!r} in different ways. Write it again with one "
                    "list of levels."
                )
            orders[name] = longer
    return scan.with_columns(
        pl.selectors.by_name(name).cast(pl.String).cast(pl.Enum(levels)) for name, levels in orders.items()
    )


def _dictionaries(file: File, names: list[str], is_parquet: bool) -> list[tuple[str, list[str]]]:
    """The levels that each part of each ordered column declares."""
    from pyarrow import ipc, parquet

    reader: Any = parquet.ParquetFile(file) if is_parquet else ipc.open_file(file)
    fields = reader.schema_arrow if is_parquet else reader.schema
    ordered = [field.name for field in fields if field.name in names and getattr(field.type, "ordered", False)]
    if not ordered:
        return []
    if is_parquet:
        parts = reader.read(ordered).to_batches()
    else:
        parts = (reader.get_batch(k) for k in range(reader.num_record_batches))
    return [(name, part[name].dictionary.to_pylist()) for part in parts for name in ordered]
