"""The columns that pass from step to step.

They stay NumPy arrays, and become a Polars frame only where a user sees them. A column that no step reads is never
decoded, and a workflow's model gets its numbers without a frame in between.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.data.column import Column
from yanagi.data.frames.forking import check_polars_runs
from yanagi.data.frames.series import values_of
from yanagi.data.frames.table import series_of, to_series
from yanagi.data.frames.values import LONG_INTEGER, Level, Values
from yanagi.recipes.batches import IN_HUGE_PAGES, batches, cut_up

PolarsType = type[pl.DataType]

_TYPES: dict[str, PolarsType] = {
    "boolean": pl.Boolean,
    "category": pl.String,
    "text": pl.String,
    "ordered": pl.Enum,
    "date": pl.Date,
    "datetime": pl.Datetime,
}


class Variable(ABC):
    """A named column, whose arrays must not be written to. Its levels, if it has any, are text."""

    def __init__(self, name: str, dtype: PolarsType, n_rows: int) -> None:
        self.name = name
        self.dtype = dtype  # as a frame would hold it, which is what selectors go by
        self.n_rows = n_rows

    @property
    @abstractmethod
    def values(self) -> Values:
        """They are worked out on each call, since keeping them would double the memory."""

    @property
    def numbers(self) -> NDArray[Any]:
        """Numbers, booleans or dates as floats, with NaN for a missing value."""
        return self.values.array

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.values.levels

    def to_series(self) -> pl.Series:
        """It shares no memory with the user's arrays."""
        return to_series(self.values, self.name)

    def renamed(self, name: str) -> Self:
        if name == self.name:
            return self
        twin = copy.copy(self)
        twin.name = name
        return twin


Variables = dict[str, Variable]
"""A table between two steps, by its columns' names."""


class Untouched(Variable):
    """A column of the recipe's input, as its schema has encoded it."""

    def __init__(self, column: Column, encoded: NDArray[Any]) -> None:
        of_numbers = pl.Int64 if column.whole else _float_type(encoded)
        super().__init__(column.name, _TYPES.get(column.kind, of_numbers), len(encoded))
        self._column = column
        self.encoded = encoded

    @property
    def numbers(self) -> NDArray[Any]:
        if self._column.kind != "number":
            return self.values.array
        # A column of a matrix is gathered once, and not on each pass.
        self.encoded = np.ascontiguousarray(self.encoded, np.float64 if self._column.whole else None)
        return self.encoded

    @property
    def levels(self) -> tuple[Level, ...]:
        return self._column.level_texts

    @property
    def values(self) -> Values:
        column = self._column
        values = column.to_values(self.numbers if column.kind == "number" else self.encoded)
        if column.has_levels:
            return values._replace(levels=column.level_texts)
        if column.kind == "boolean" or (values.whole and (np.abs(values.array) >= LONG_INTEGER).any()):
            return values_of(to_series(values, ""), self.name)  # these types do not hold every float as it is
        return values


class Numbers(Variable):
    """Floats that a step has made, with NaN for a missing value."""

    def __init__(self, name: str, numbers: NDArray[Any]) -> None:
        super().__init__(name, _float_type(numbers), len(numbers))
        self._numbers = numbers

    @property
    def numbers(self) -> NDArray[Any]:
        return self._numbers

    @property
    def values(self) -> Values:
        return Values("number", self._numbers)

    def to_series(self) -> pl.Series:
        return series_of(self.name, self._numbers)


class Block:
    """Columns of floats as the rows of one matrix, which goes to Polars in one call, if at all."""

    def __init__(self, matrix: NDArray[Any]) -> None:
        self.matrix = matrix

    @cached_property
    def series(self) -> pl.Series:
        return series_of("", self.matrix.reshape(-1))


class BlockRow(Numbers):
    """One column of a `Block`."""

    def __init__(self, name: str, block: Block, position: int) -> None:
        super().__init__(name, block.matrix[position])
        self._block = block
        self._position = position

    def to_series(self) -> pl.Series:
        return self._block.series.slice(self._position * self.n_rows, self.n_rows).alias(self.name)


class Integers(Variable):
    """Flags as int8 or scores as int32, and the positions of the rows in which they are missing."""

    def __init__(self, name: str, integers: NDArray[Any], missing_rows: NDArray[np.intp] | None = None) -> None:
        super().__init__(name, pl.Int8 if integers.dtype == np.int8 else pl.Int32, len(integers))
        self._integers = integers
        self._missing_rows = missing_rows if missing_rows is not None and len(missing_rows) else None

    @property
    def values(self) -> Values:
        numbers = self._integers.astype(np.float64)
        if self._missing_rows is not None:
            numbers[self._missing_rows] = np.nan
        return Values("number", numbers, whole=True)

    def to_series(self) -> pl.Series:
        check_polars_runs()
        if self._missing_rows is None:
            return pl.Series(self.name, self._integers)
        return pl.Series(self._integers).scatter(self._missing_rows, None).alias(self.name)


class Levels(Variable):
    """Codes and their levels, of which some may occur in no row."""

    def __init__(self, name: str, values: Values) -> None:
        super().__init__(name, _TYPES[values.kind], len(values.array))
        self._levels = values

    @property
    def values(self) -> Values:
        return self._levels


class InPolars(Variable):
    """A series that Polars or a user's step has made. It keeps its own type."""

    def __init__(self, series: pl.Series) -> None:
        super().__init__(series.name, series.dtype.base_type(), len(series))
        self._series = series

    @property
    def values(self) -> Values:
        return values_of(self._series, self.name)

    def to_series(self) -> pl.Series:
        return self._series if self._series.name == self.name else self._series.alias(self.name)


def _float_type(numbers: NDArray[Any]) -> PolarsType:
    return pl.Float32 if numbers.itemsize == 4 else pl.Float64


def dtypes_of(variables: Variables) -> dict[str, PolarsType]:
    """What a selector picks from."""
    return {name: variable.dtype for name, variable in variables.items()}


def n_rows_of(variables: Variables) -> int:
    return next(iter(variables.values())).n_rows


def to_frame(variables: Variables, sources: Mapping[str, pl.Series] | None = None) -> pl.DataFrame:
    """`sources` are the series that the `Untouched` columns were read from, if the user's table is of Polars."""
    check_polars_runs()
    made: dict[str, pl.Series] = {}
    to_copy: dict[str, NDArray[Any]] = {}
    for name, variable in variables.items():
        if isinstance(variable, Untouched) and variable.dtype in (pl.Float32, pl.Float64):
            if sources and name in sources and _can_stand_for(sources[name], variable):
                made[name] = sources[name]
            else:
                to_copy[name] = variable.encoded
    for names in batches({name: array.dtype for name, array in to_copy.items()}, n_rows_of(variables), IN_HUGE_PAGES):
        numbers = np.concatenate([to_copy[name] for name in names])
        made.update(zip(names, cut_up(series_of("", numbers), names), strict=True))
    return pl.DataFrame([made[name] if name in made else each.to_series() for name, each in variables.items()])


def _can_stand_for(source: pl.Series, variable: Untouched) -> bool:
    """After a recipe every missing value is a null, so a series that holds NaN will not do."""
    return source.dtype == variable.dtype and np.count_nonzero(np.isnan(variable.encoded)) == source.null_count()
