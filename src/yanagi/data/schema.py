"""The names, kinds and levels of a table: learned once, and replayed on every later table."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, TableLike
from yanagi.core.wording import listing
from yanagi.data.column import Column, learn_coding
from yanagi.data.frames.origin import Origin
from yanagi.data.frames.table import Table, to_series
from yanagi.data.frames.values import Kind, Level, Values
from yanagi.data.names import match_names
from yanagi.data.numbered import NumberedColumns
from yanagi.data.ranges import ranges
from yanagi.data.row_encoder import RowEncoder
from yanagi.data.spelling.units import compare_units
from yanagi.data.text.texts import Texts, texts_of, with_texts

_Described = tuple[str, Kind, tuple[Level, ...], bool, str | None]
"""A column's name, kind, levels, `whole` and time zone: all but its range."""


@documented()
@dataclass(frozen=True)
class Schema:
    """The names, kinds and levels of columns as they were in training, as a model's `schema_` holds them.

    Later tables are matched by name, and their levels by value. `schema[name]` is one column, with its `kind`, its
    `levels`, and its range from `low` to `high`. The kinds are `number`, `boolean`, `category`, `ordered`, `text`,
    `date` and `datetime`.

    Attributes
    ----------
    names : list of str
        The columns' names.
    columns : sequence of Column
        The columns, in the same order.
    array_width : int or None
        If it was learned from an array, whose columns have no names of their own, that array's width.
    origin : Origin
        If it was learned from a table that `read_table` gave, how the file spelled these columns and the outcome.

    Examples
    --------
    $diamonds
    >>> schema = yg.Schema.learn(diamonds, ["carat", "cut"])
    >>> schema["cut"].levels
    ('Fair', 'Good', 'Very Good', 'Premium', 'Ideal')
    """

    columns: Sequence[Column]
    array_width: int | None = None
    origin: Origin = field(default_factory=Origin, compare=False)

    @classmethod
    @documented()
    def learn(cls, data: TableLike, names: Sequence[str] | None = None) -> "Schema":
        """Learn the columns of a table.

        Parameters
        ----------
        $data
        names : list of str, optional
            The columns to learn. By default all are.

        Returns
        -------
        Schema
            Those columns, which `read_table` takes as `schema=`.
        """
        return cls.learn_and_encode(data, names)[0]

    @classmethod
    def learn_and_encode(
        cls,
        data: Any,
        names: Sequence[str] | None = None,
        rows: NDArray[Any] | None = None,
        n_jobs: int | None = None,
        labels: Collection[str] = (),
    ) -> tuple["Schema", Columns]:
        """`learn` and `encode` in one pass, from the rows at these positions only if `rows` is given.

        The columns named in `labels` serve as levels later on, so their long integers must not be rounded.
        """
        table = Table.of(data)
        width = None if table.named else table.n_columns
        is_matrix = table.is_sparse or table.matrix is not None
        if is_matrix and (names is None or list(names) == table.names) and not labels:
            encoded = table.sparse if table.is_sparse else Columns(table.data)
            encoded = encoded if rows is None else encoded.take(rows)
            numbered = NumberedColumns.learn(encoded, table.data.dtype.kind != "f", n_jobs)
            return cls(numbered if table.is_wide_matrix else tuple(numbered), width), encoded
        names = table.names if names is None else list(names)
        table.require(names)
        found = {name: values.take(rows) for name, values in zip(names, table.several(names, n_jobs), strict=True)}
        found.update({name: found[name].as_labels() for name in labels if name in found})
        origin = table.origin.only(names)
        text = {name: origin.says_text(name) for name in names if name not in labels}
        schema, encoded = cls.from_values(found, table.n_rows if rows is None else len(rows), n_jobs, text)
        return cls(schema.columns, width, origin), encoded

    @classmethod
    def from_values(
        cls, found: Mapping[str, Values], n_rows: int, n_jobs: int | None, text: Mapping[str, bool | None] | None = None
    ) -> tuple["Schema", Columns]:
        """`learn_and_encode` for columns that have been read already.

        Only those in `text` can be of that kind: it says whether they are, or with None leaves that to their strings.
        """
        described = []
        arrays = []
        for name, values in found.items():
            kind, levels, array = learn_coding(values, name, (text or {}).get(name, False))
            described.append((name, kind, levels, values.whole, values.time_zone))
            arrays.append(array)
        encoded = Columns(arrays, n_rows)
        return cls(_with_ranges(described, encoded, n_jobs)), encoded

    @property
    def _to_look_at(self) -> Sequence[Column]:
        """The columns that may be anything but plain numbers."""
        return () if isinstance(self.columns, NumberedColumns) else self.columns

    @cached_property
    def names(self) -> list[str]:
        if isinstance(self.columns, NumberedColumns):
            return [f"x{j}" for j in range(len(self))]
        return [column.name for column in self.columns]

    @cached_property
    def n_levels(self) -> NDArray[np.int64]:
        """Each unordered category's number of levels, and 0 for every other column."""
        return np.array([column.n_levels for column in self._to_look_at] or np.zeros(len(self)), np.int64)

    @cached_property
    def all_numbers(self) -> bool:
        """Whether every column is of the kind `number`."""
        return all(column.kind == "number" for column in self._to_look_at)

    @cached_property
    def ends(self) -> Floats:
        """A row with each column's `low`, and one with its `high`. Both are 0 where it has none."""
        columns = self.columns
        if isinstance(columns, NumberedColumns):
            return np.where(columns.lows <= columns.highs, [columns.lows, columns.highs], 0.0)
        return np.array([[column.low or 0.0 for column in columns], [column.high or 0.0 for column in columns]])

    @cached_property
    def has_missing(self) -> NDArray[np.bool_]:
        """Each column's `has_missing`."""
        if isinstance(self.columns, NumberedColumns):
            return self.columns.has_missing
        return np.array([column.has_missing for column in self.columns], np.bool_)

    @cached_property
    def most_levels(self) -> int:
        """The largest of `n_levels`."""
        return int(self.n_levels.max(initial=0))

    @cached_property
    def open_positions(self) -> list[int]:
        """Of the text columns whose strings go to the model beside their codes."""
        return [j for j, column in enumerate(self._to_look_at) if column.is_open]

    @cached_property
    def row_encoder(self) -> RowEncoder:
        return RowEncoder(tuple(self.columns))

    @cached_property
    def _widened_positions(self) -> list[int]:
        return [j for j, column in enumerate(self._to_look_at) if column.n_known is not None]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def _plain_width(self) -> int | None:
        """The width of an array of numbers that is its own encoding."""
        plain = all(column.kind in ("number", "boolean") for column in self._to_look_at)
        return len(self.columns) if plain and self.array_width in (None, len(self.columns)) else None

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __getitem__(self, key: str | int) -> Column:
        return self.columns[self.index(key) if isinstance(key, str) else key]

    def __repr__(self) -> str:
        return f"Schema({listing((f'{column.name}: {column.kind}' for column in self.columns), most=20)})"

    def index(self, name: str) -> int:
        """A column's position."""
        if name not in self._positions:
            raise YanagiError(f"{name!r} is not among the predictors, which are {listing(self.names, most=12)}.")
        return self._positions[name]

    def encode(self, data: Any, n_jobs: int | None = None, owner: str = "the model") -> Columns:
        """A table as numbers, in this schema's order. Float columns are not copied, and `Columns` pass as they are."""
        plain = type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub"
        if plain and data.shape[1] == self._plain_width:
            return Columns(data)
        if isinstance(data, Columns) and data.n_columns == len(self):
            return data
        table = Table.of(data)
        if table.n_columns == self._plain_width and table.is_wide_matrix:
            return table.sparse if table.is_sparse else Columns(table.data)
        names = self.names_in(table, owner)
        found = table.several(names, n_jobs)
        if self.origin.spellings:
            self._check_units(table.origin, names, found)
        columns = Columns([column.encode(values) for column, values in zip(self, found, strict=True)], table.n_rows)
        return with_texts(columns, {j: Texts.of(found[j]) for j in self.open_positions})

    def narrowed(self, columns: Columns) -> Columns:
        """What a model takes, from columns that this schema has encoded, if an explanation has widened it."""
        if not self._widened_positions or texts_of(columns):
            return columns
        texts = {}
        known = {}
        for j in self._widened_positions:
            codes = columns.column(j)
            texts[j] = Texts.coded(codes, self.columns[j].strings)
            known[j] = np.where(codes < self.columns[j].n_known, codes, np.nan)
        return with_texts(columns.replace(known), texts)

    def _check_units(self, origin: Origin, names: list[str], found: list[Values]) -> None:
        """A table that `read_table` gave without this schema may still be known to be in other units."""
        for column, name, values in zip(self, names, found, strict=True):
            trained = self.origin.spellings.get(column.name)
            now = origin.spellings.get(name)
            if not (trained and now and values.kind == column.kind == "number") or now.unit in (None, trained.unit):
                continue
            sizes = np.abs(values.array[~values.missing])
            if sizes.any():
                compare_units(
                    name=name,
                    unit=now.unit or "",
                    trained=trained.unit,
                    trained_range=None if column.low is None or column.high is None else (column.low, column.high),
                    largest=float(sizes.max(initial=0)),
                    whole=values.whole,
                )

    def names_in(self, table: Table, owner: str) -> list[str]:
        """What the table calls these columns. One that lacks any is refused."""
        if table.named and table.has(self.names):
            return self.names
        if table.named and self.array_width != len(table.names):
            return match_names(self.names, table.names)
        width = self.array_width or len(self)
        if len(table.names) != width:
            raise YanagiError(
                f"X has {len(table.names)} features, but {owner} is expecting {width} features as input"
                + ("." if self.array_width else f": {listing(self.names, most=12)}.")
            )
        return [table.names[int(name[1:])] for name in self.names] if self.array_width else table.names

    def decode(self, columns: Columns) -> pl.DataFrame:
        """The reverse of `encode`."""
        values = [column.to_values(columns.column(j)) for j, column in enumerate(self)]
        for j, texts in texts_of(columns).items():
            values[j] = texts.to_values()
        return pl.DataFrame(list(map(to_series, values, self.names)))

    def to_json(self) -> dict[str, Any]:
        numbered = self.columns if isinstance(self.columns, NumberedColumns) else None
        columns = [column.to_json() for column in self] if numbered is None else numbered.to_json()
        return {"columns": columns, "array_width": self.array_width, "origin": self.origin.to_json()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        """Rebuild a schema, or raise ValueError."""
        if isinstance(saved["columns"], dict):
            numbered = NumberedColumns.from_json(saved["columns"])
            return cls(numbered, len(numbered), Origin.from_json(saved["origin"]))
        columns = tuple(Column.from_json(column) for column in saved["columns"])
        schema = cls(columns, saved["array_width"], Origin.from_json(saved["origin"]))
        width = schema.array_width
        if len(schema._positions) < len(schema) or not (
            width is None or (type(width) is int and all(0 <= int(name[1:]) < width for name in schema.names))
        ):
            raise ValueError("the columns' names are not valid")
        return schema


def _with_ranges(described: Sequence[_Described], encoded: Columns, n_jobs: int | None) -> tuple[Column, ...]:
    columns = []
    found = ranges(encoded, n_jobs).tolist()
    for (name, kind, levels, whole, zone), (low, high, missing) in zip(described, found, strict=True):
        lowest = low if low <= high else None
        highest = high if low <= high else None
        columns.append(
            Column(
                name=name,
                kind=kind,
                levels=levels,
                whole=whole,
                low=lowest,
                high=highest,
                has_missing=bool(missing),
                time_zone=zone,
            )
        )
    return tuple(columns)
