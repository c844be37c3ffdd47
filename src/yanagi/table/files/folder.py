"""A folder of Parquet files as one table, as Spark, Dask and Polars write it."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from yanagi.errors import YanagiError


class Folder(NamedTuple):
    name: str
    files: tuple[Path, ...]

    @classmethod
    def at(cls, given: Any) -> "Folder | None":
        """None for anything but a folder. Its files come in natural order, with part.9 before part.10."""
        if isinstance(given, Folder) or not isinstance(given, str | os.PathLike):
            return given if isinstance(given, Folder) else None
        root, name = Path(given).expanduser().absolute(), repr(os.fspath(given))
        if os.fspath(given) in ("", "-") or not root.is_dir():
            return None
        found = [path for path in root.rglob("*") if path.is_file() and _is_data(path.relative_to(root))]
        if not (files := list(filter(_is_parquet, found))):
            raise YanagiError(f"Cannot read {name}: it is a folder with no Parquet files. Name one file in it.")
        if others := sorted(set(found) - set(files)):
            raise YanagiError(f"Cannot read {name}: {others[0].name!r} in it is no Parquet file. Move that one out.")
        return cls(name, tuple(sorted(files, key=_natural)))

    def scan(self) -> pl.LazyFrame:
        """A subfolder such as `year=2024` gives a column."""
        scans = [pl.scan_parquet(file, hive_partitioning=True, glob=False) for file in self.files]
        names = scans[0].collect_schema().names()
        for file, scan in zip(self.files, scans, strict=True):
            if set(scan.collect_schema()) != set(names):
                raise YanagiError(f"In {self.name}, {file.name!r} has other columns than {self.files[0].name!r}.")
        return pl.concat([scan.select(pl.selectors.by_name(names)) for scan in scans], how="vertical_relaxed")


def _is_data(path: Path) -> bool:
    """Writers mark their bookkeeping, such as `_SUCCESS` and `.part-0.crc`, by its first character."""
    return not any(part.startswith(("_", ".")) and "=" not in part for part in path.parts)


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _natural(path: Path) -> list[Any]:
    return [int(piece) if k % 2 else piece for k, piece in enumerate(re.split(r"([0-9]+)", str(path)))]
