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
from yanagi.data.zones import date_text, zone_of
from yanagi.recipes.selectors import dates, nominal
from yanagi.recipes.steps.base import (
    ColumnStep,
    Context,
    Fact,
    numbers_of,
    unnamed,
)
from yanagi.recipes.steps.numbers import finite_part, mean_and_deviation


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


@dataclass(frozen=True, repr=False)
class Impute(ColumnStep):
    name = "impute"
    strategy: str = "median"
    value: Any = None
    indicator: bool = False

    def __post_init__(self) -> None:
        check_choice("strategy", self.strategy, ("median", "mean", "most_frequent"))
        check_choice("indicator", self.indicator, (False, True))

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        fill = self._fill(series, context) if self.value is None else self._given(series)
        dated = dates().holds(series.name, series.dtype)
        zone = zone_of(series)
        return {"fill": fill, "dated": dated, "time_zone": zone, "indicator": self.indicator and series.has_nulls()}

    def _given(self, series: pl.Series) -> str | float:
        given = values_of(np.array([self.value], object), series.name)
        wanted = [selector.holds(series.name, series.dtype) for selector in (nominal(), dates())]
        if wanted != [bool(given.levels), given.kind == "datetime"]:
            raise YanagiError(
                f"Cannot fill column {series.name!r}, of {series.dtype.base_type()}, with {self.value!r}."
            )
        if given.kind == "datetime":
            column = Column(name=series.name, kind="datetime", time_zone=zone_of(series))
            return float(column.encode(given)[0])
        return str(self.value) if given.levels else float(given.array[0])

    def _fill(self, series: pl.Series, context: Context) -> str | float:
        if nominal().holds(series.name, series.dtype):
            values = context.levels_of(series)
            totals = np.bincount(values.array + 1, context.weights)[1:]
            return str(values.levels[totals.argmax()]) if len(totals) else "missing"
        numbers, weights = finite_part(numbers_of(series), context.weights)
        strategy = "most_frequent" if series.dtype == pl.Boolean else self.strategy
        if not len(numbers) or strategy == "mean":
            return mean_and_deviation(numbers, weights)[0]
        return _median(numbers, weights) if strategy == "median" else _most_frequent(numbers, weights)

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        fill = state["fill"]
        name = series.name
        series = unnamed(series)
        if isinstance(series.dtype, pl.Enum) and fill not in series.dtype.categories:
            filled = series.cast(pl.String).fill_null(fill)
        elif isinstance(fill, str):
            filled = series.fill_null(fill)
        elif series.dtype.is_numeric():
            numbers = numbers_of(series).astype(np.float64, copy=False)
            filled = pl.Series(np.where(np.isnan(numbers), float(fill), numbers) if series.has_nulls() else numbers)
        else:
            kind = values_of(series.clear(), name).kind
            filled = series.fill_null(to_series(Values(kind, np.array([float(fill)])), "").cast(series.dtype))
        indicator = [series.is_null().cast(pl.Int8).alias(f"{name}_missing")] if state["indicator"] else []
        return [filled.alias(name), *indicator]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        fill = date_text(state["fill"], state["time_zone"]) if state["dated"] else state["fill"]
        return [Fact(name, "fill", fill) if isinstance(fill, str) else Fact(name, "fill", None, fill)]
