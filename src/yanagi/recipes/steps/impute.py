"""The step that fills missing values."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.frames.series import values_of
from yanagi.data.frames.table import to_series
from yanagi.data.frames.values import Values
from yanagi.data.zones import date_text
from yanagi.recipes.selectors import dates, nominal
from yanagi.recipes.steps.base import ColumnStep, Context, Fact
from yanagi.recipes.steps.numbers import finite_part, mean_and_deviation
from yanagi.recipes.variables import InPolars, Integers, Levels, Numbers, Variable


def _median(numbers: NDArray[Any], weights: Floats | None) -> float:
    if weights is None:
        half = len(numbers) // 2
        parted = np.partition(numbers, half)
        middle = np.array([parted[: len(numbers) - half].max(), parted[half]])
    else:
        order = np.argsort(numbers)
        below = np.cumsum(weights[order])
        middle = numbers[order[[below.searchsorted(below[-1] / 2, side) for side in ("left", "right")]]]
    return float(middle[0]) / 2 + float(middle[1]) / 2


def _most_frequent(numbers: NDArray[Any], weights: Floats | None) -> float:
    distinct, totals = np.unique(numbers, return_counts=True)
    return float(
        distinct[(totals if weights is None else np.bincount(distinct.searchsorted(numbers), weights)).argmax()]
    )


def _filled(variable: Variable, fill: str | float) -> Variable:
    """Numbers become float64, and other columns keep their type."""
    if variable.dtype.is_numeric():
        numbers = variable.numbers.astype(np.float64)
        numbers[np.flatnonzero(np.isnan(numbers))] = float(fill)
        return Numbers(variable.name, numbers)
    if variable.dtype in (pl.String, pl.Enum):
        return _filled_levels(variable, str(fill))
    values = variable.values
    if not values.missing.any():
        return variable
    series = variable.to_series().alias("")  # Polars would take a name such as `*` for a pattern
    cell: str | pl.Series
    if isinstance(fill, str):
        cell = fill
    else:
        cell = to_series(Values(values.kind, np.array([float(fill)])), "").cast(series.dtype)
    return InPolars(series.fill_null(cell)).renamed(variable.name)


def _filled_levels(variable: Variable, fill: str) -> Variable:
    values = variable.values.as_levels()
    if fill not in values.levels:  # a declared order has no place for it
        values = Values("category", values.array, (*values.levels, fill))
    elif not values.missing.any():
        return variable
    codes = np.where(values.missing, values.levels.index(fill), values.array)
    return Levels(variable.name, values._replace(array=codes))


@dataclass(frozen=True, repr=False)
class Impute(ColumnStep):
    name = "impute"
    strategy: str = "median"
    value: Any = None
    indicator: bool = False

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, ("median", "mean", "most_frequent"))
        check_choice("indicator", self.indicator, (False, True))

    def learn_column(self, variable: Variable, context: Context) -> Any:
        fill = self._fill(variable, context) if self.value is None else self._given(variable)
        dated = dates().holds(variable.name, variable.dtype)
        zone = variable.values.time_zone if dated else None
        indicator = self.indicator and bool(variable.values.missing.any())
        return {"fill": fill, "dated": dated, "time_zone": zone, "indicator": indicator}

    def _given(self, variable: Variable) -> str | float:
        given = values_of(np.array([self.value], object), variable.name)
        wanted = [selector.holds(variable.name, variable.dtype) for selector in (nominal(), dates())]
        if wanted != [bool(given.levels), given.kind == "datetime"]:
            raise YanagiError(f"Cannot fill column {variable.name!r}, of {variable.dtype}, with {self.value!r}.")
        if given.kind == "datetime":
            column = Column(name=variable.name, kind="datetime", time_zone=variable.values.time_zone)
            return float(column.encode(given)[0])
        return str(self.value) if given.levels else float(given.array[0])

    def _fill(self, variable: Variable, context: Context) -> str | float:
        if nominal().holds(variable.name, variable.dtype):
            values = context.levels_of(variable)
            totals = np.bincount(values.array + 1, context.weights)[1:]
            return str(values.levels[totals.argmax()]) if len(totals) else "missing"
        numbers, weights = finite_part(variable.numbers, context.weights)
        strategy = "most_frequent" if variable.dtype == pl.Boolean else self.strategy
        if not len(numbers) or strategy == "mean":
            return mean_and_deviation(numbers, weights)[0]
        return _median(numbers, weights) if strategy == "median" else _most_frequent(numbers, weights)

    def convert(self, variable: Variable, state: Any, context: Context) -> list[Variable]:
        filled = _filled(variable, state["fill"])
        if not state["indicator"]:
            return [filled]
        return [filled, Integers(f"{variable.name}_missing", variable.values.missing.astype(np.int8))]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        fill = date_text(state["fill"], state["time_zone"]) if state["dated"] else state["fill"]
        return [Fact(name, "fill", fill) if isinstance(fill, str) else Fact(name, "fill", None, fill)]
