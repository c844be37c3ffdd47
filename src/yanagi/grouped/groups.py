"""The groups of a table's rows, by the values of some columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.types import Indices
from yanagi.core.wording import listing
from yanagi.data.column import Column
from yanagi.data.frames.conversion import to_polars
from yanagi.data.frames.series import values_of
from yanagi.data.frames.table import Table
from yanagi.data.zones import zone_of
from yanagi.models.foreign.tables import selected

_SAMPLE_STEP = 13


@dataclass(frozen=True)
class Groups:
    """Groups are numbered in the sorted or declared order of their keys. A missing value is a key too."""

    keys: pl.DataFrame
    """A row for each group; no columns where the whole table is the one group."""
    codes: Indices
    """The group of each training row."""

    @classmethod
    def learn(cls, table: Table, by: list[str]) -> "Groups":
        if not by:
            return cls(pl.DataFrame(), np.zeros(table.n_rows, np.intp))
        frame = _key_columns(table, by)
        keys = frame.gather_every(_SAMPLE_STEP).unique()  # most often this has every key, and spares a pass
        codes = _look_up(frame, keys).copy()
        missed = frame.filter(codes < 0)
        keys = pl.concat([keys, missed.unique()])
        codes[codes < 0] = _look_up(missed, keys)
        ordered = keys.sort(pl.all(), nulls_last=True)
        return cls(ordered, _look_up(keys, ordered)[codes])

    def __len__(self) -> int:
        return max(len(self.keys), 1)

    @cached_property
    def rows(self) -> list[Indices]:
        """Each group's training rows."""
        return rows_by_group(self.codes, len(self))

    def label(self, group: int) -> str:
        """The group's keys as text."""
        key = self.keys.row(group) if self.keys.width else ()
        return ", ".join("missing" if value is None else str(value) for value in key)

    def find(self, key: Any) -> int:
        """The group with this key, or these keys."""
        values = key if isinstance(key, tuple) else (key,)
        if len(values) == self.keys.width:
            frame = pl.DataFrame({name: [value] for name, value in zip(self.keys.columns, values, strict=True)})
            group = _look_up(frame, self.keys)[0] if values else 0
            if group >= 0:
                return int(group)
        raise YanagiError(f"No group of {listing(self.keys.columns)} is {key!r}.")

    def match(self, table: Table) -> Indices:
        """The group of each new row, or -1."""
        if not self.keys.width:
            return np.zeros(table.n_rows, np.intp)
        frame = _key_columns(table, self.keys.columns)
        codes = _look_up(frame, self.keys)
        n_unknown = int((codes < 0).sum())
        if n_unknown:
            unknown = frame.filter(codes < 0).unique(maintain_order=True).rows()
            found = Examples.of(key if len(key) > 1 else key[0] for key in unknown)
            warn(Notice("no_model_for_group", count=n_unknown, by=Examples.of(self.keys.columns), groups=found))
        return codes


def rows_by_group(codes: Indices, n_groups: int) -> list[Indices]:
    """The rows that have each code from 0."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes + 1, minlength=n_groups + 1)))[1:-1]


def _key_columns(table: Table, by: list[str]) -> pl.DataFrame:
    frame = to_polars(selected(table, by))
    return pl.DataFrame(
        (key.fill_nan(None) if key.dtype.is_float() else key).alias(name) for name, key in zip(by, frame, strict=True)
    )


def _in_zone_of(key: pl.Series, column: pl.Series) -> pl.Series:
    """Times are matched to the keys as a model matches them to its training column."""
    zone = zone_of(key)
    if column.dtype not in (pl.Date, pl.Datetime) or key.dtype not in (pl.Date, pl.Datetime):
        return column
    if zone_of(column) == zone:
        return column
    known = Column(name="by", kind="datetime", time_zone=zone)
    return known.decode(known.encode(values_of(column, "by"))).alias(column.name)


def _numbered(frame: pl.DataFrame) -> pl.DataFrame:
    """Columns go by position, since Polars would take a name such as `*` for a pattern."""
    return pl.DataFrame([column.alias(str(j)) for j, column in enumerate(frame)])


def _look_up(frame: pl.DataFrame, keys: pl.DataFrame) -> Indices:
    """Each row's position among the keys, or -1."""

    def is_whole(dtype: pl.DataType) -> bool:
        return dtype.is_integer() or (isinstance(dtype, pl.Decimal) and dtype.scale == 0)

    def common(a: pl.DataType, b: pl.DataType) -> type[pl.DataType]:
        if a.is_numeric() and b.is_numeric():
            return pl.Int128 if is_whole(a) and is_whole(b) else pl.Float64
        return pl.Datetime if a.is_temporal() and b.is_temporal() else pl.String

    keys = _numbered(keys)
    frame = pl.DataFrame([_in_zone_of(key, column) for key, column in zip(keys, _numbered(frame), strict=True)])
    types: Any = {
        name: common(kind, frame.schema[name]) for name, kind in keys.schema.items() if kind != frame.schema[name]
    }
    numbered = keys.cast(types).with_row_index("group")
    found = frame.cast(types).join(numbered, keys.columns, "left", nulls_equal=True, maintain_order="left")
    return np.asarray(found["group"].cast(pl.Int64).fill_null(-1).to_numpy(), np.intp)
