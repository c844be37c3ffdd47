"""How the strings of an open text column travel beside a table of numbers.

Such a column keeps as levels only the strings that several rows share, and is missing elsewhere. So a model that knows
nothing of text sees a category, and one that reads words asks `texts_of` for every row's own string.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.data.frames.values import Values, level_text

_MISSING_BITS = 0x7FC00000  # of a float32 NaN
_SPARE_BITS = 0x003FFFFF


@dataclass(frozen=True, eq=False)
class Strings:
    """The distinct strings of a column, which all the tables made from its rows share."""

    distinct: Sequence[str]
    scores: WeakKeyDictionary[Any, Any] = field(default_factory=WeakKeyDictionary)
    """What each reader has made of them so far, so that it scores no string twice."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Strings, (self.distinct,)


@dataclass(frozen=True, eq=False)
class Texts:
    """Each row's string, as its position in `strings`, with -1 for a missing value."""

    codes: NDArray[Any]
    strings: Strings

    @classmethod
    def of(cls, values: Values) -> "Texts":
        """Of any column. A number is taken as it is written."""
        values = values.as_levels()
        return cls(values.array, Strings([level_text(level) for level in values.levels]))

    @classmethod
    def coded(cls, encoded: NDArray[Any], strings: Strings) -> "Texts":
        """Of codes in which NaN is a missing value."""
        return cls(np.where(np.isnan(encoded), -1, encoded).astype(np.int32), strings)

    def take(self, rows: slice | NDArray[Any]) -> "Texts":
        return Texts(self.codes[rows], self.strings)

    def to_values(self) -> Values:
        return Values("category", self.codes, tuple(self.strings.distinct))


class TextColumns(Columns):
    """`Columns` with the strings of some of them, by position."""

    __slots__ = ("texts",)

    def __init__(self, columns: Columns, texts: Mapping[int, Texts]) -> None:
        super().__init__([columns.column(j) for j in range(columns.n_columns)], columns.n_rows)
        self.texts = texts

    def take(self, rows: slice | NDArray[Any]) -> Columns:
        return TextColumns(super().take(rows), {j: texts.take(rows) for j, texts in self.texts.items()})

    def replace(self, replacements: dict[int, NDArray[Any]]) -> Columns:
        """A column that is replaced loses its strings."""
        kept = {j: texts for j, texts in self.texts.items() if j not in replacements}
        return with_texts(super().replace(replacements), kept)


def with_texts(columns: Columns, texts: Mapping[int, Texts]) -> Columns:
    """The table with these strings in place of any that it had."""
    return TextColumns(columns, texts) if texts else columns


def texts_of(columns: Columns) -> Mapping[int, Texts]:
    """The strings that a table carries, by their column's position."""
    return columns.texts if isinstance(columns, TextColumns) else {}


def missing_but_distinct(count: int) -> NDArray[np.float32]:
    """Missing values that differ in their spare bits, so that rows with different rare strings are not copies."""
    spare = np.arange(count, dtype=np.uint32) % np.uint32(_SPARE_BITS) + np.uint32(1)
    return (spare | np.uint32(_MISSING_BITS)).view(np.float32)
