"""A folder of Parquet files as one table, as Spark, Dask and Polars write it."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.paths import quoted
from yanagi.io.formats.parquet import scan_parquet, with_ordered_levels

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/version-hint.text": "Iceberg"}


class Folder(NamedTuple):
    name: str
    files: tuple[Path, ...]
    partitions: pl.DataFrame
    """A row for each file, with what subfolders such as `year=2024` say of it."""

    @classmethod
    def at(cls, given: Any) -> "Folder | None":
        """None for anything but a folder. Its files come in natural order, with part.9 before part.10."""
        if isinstance(given, Folder) or not isinstance(given, str | os.PathLike):
            return given if isinstance(given, Folder) else None
        root = Path(given).expanduser().absolute()
        name = quoted(given)
        if os.fspath(given) in ("", "-") or not root.is_dir():
            return None
        found = [path for path in root.rglob("*") if path.is_file() and _is_data(path.relative_to(root))]
        files = list(filter(_is_parquet, found))
        if not files:
            raise YanagiError(f"Cannot read {name}: it is a folder with no Parquet files. Name one file in it.")
        for folder in dict.fromkeys(parent for file in files for parent in file.parents):
            for log, kind in _LOGS.items():
                if (folder / log).exists():
                    raise YanagiError(
                        f"Cannot read {name}: it is part of a table in the {kind} format, whose files also hold "
                        f"deleted rows. Read that with a {kind} reader, and save it as Parquet."
                    )
        others = sorted(set(found) - set(files))
        if others:
            raise YanagiError(f"Cannot read {name}: {others[0].name!r} in it is no Parquet file. Move that one out.")
        files.sort(key=_natural)
        return cls(name, tuple(files), _partitions([file.parent.relative_to(root) for file in files]))

    def part(self, k: int) -> "Folder":
        """One of the files, with the whole folder's types for its partitions."""
        return Folder(self.name, self.files[k : k + 1], self.partitions.slice(k, 1))

    def scan(self) -> pl.LazyFrame:
        """A subfolder gives a column, unless the files hold that themselves."""
        scans = []
        for k, file in enumerate(self.files):
            scan = scan_parquet(file)
            own = scan.collect_schema()
            added = [column for column in self.partitions if column.name not in own]
            scans.append(scan.with_columns(pl.lit(column[k], column.dtype).alias(column.name) for column in added))
        names = scans[0].collect_schema().names()
        for file, scan in zip(self.files, scans, strict=True):
            if set(scan.collect_schema()) != set(names):
                raise YanagiError(f"In {self.name}, {file.name!r} has other columns than {self.files[0].name!r}.")
        whole = pl.concat([scan.select(pl.selectors.by_name(names)) for scan in scans], how="vertical_relaxed")
        return with_ordered_levels(whole, self.files, is_parquet=True)


def _partitions(subfolders: list[Path]) -> pl.DataFrame:
    pairs = [dict(part.split("=", 1) for part in path.parts if "=" in part) for path in subfolders]
    columns = {}
    for key in dict.fromkeys(key for found in pairs for key in found):
        texts = [unquote(found.get(key, _NO_VALUE)) for found in pairs]
        columns[unquote(key)] = _typed(
            pl.Series([None if text == _NO_VALUE else text for text in texts], dtype=pl.String)
        )
    return pl.DataFrame(columns)


def _typed(texts: pl.Series) -> pl.Series:
    """As the first type that would spell every value the same way again. So `007` stays text."""
    if texts.str.to_lowercase().is_in(["true", "false"]).all():
        return texts.str.to_lowercase() == "true"
    for values in (
        texts.cast(pl.Int64, strict=False),
        texts.cast(pl.Float64, strict=False),
        texts.str.to_date("%Y-%m-%d", strict=False),
    ):
        spelled = values.cast(pl.String)
        if (spelled.eq_missing(texts) | spelled.eq_missing(texts + ".0")).all():
            return values
    moments = texts.str.replace("T", " ").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    return moments if moments.null_count() == texts.null_count() else texts


def _is_data(path: Path) -> bool:
    """Writers mark their bookkeeping, such as `_SUCCESS` and `.part-0.crc`, by its first character."""
    return not any(part.startswith(("_", ".")) and "=" not in part for part in path.parts)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _natural(path: Path) -> list[Any]:
    return [int(piece) if k % 2 else piece for k, piece in enumerate(re.split(r"([0-9]+)", str(path)))]
