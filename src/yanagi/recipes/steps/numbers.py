"""Steps that compute with numbers and dates, and the one that fills missing values."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.rounding import centred, is_constant, is_rounding
from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_COLUMNS, check_limit
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.frames.series import values_of
from yanagi.data.frames.table import series_of, to_series
from yanagi.data.frames.values import Values
from yanagi.data.names import unique_names
from yanagi.data.zones import clock_series, date_text, zone_of
from yanagi.metrics.regression import mean
from yanagi.recipes.selectors import Selector, dates, nominal
from yanagi.recipes.steps.base import (
    ColumnStep,
    Context,
    Fact,
    Replacements,
    Sources,
    Step,
    numbers_of,
    unnamed,
)

DATE_PARTS = ("year", "quarter", "month", "week", "day", "weekday", "ordinal_day", "hour", "minute")
_PARTS_OF_THE_CLOCK = ("hour", "minute")
_CELLS_IN_A_BATCH = 500_000
_NEAR_ONE = 1e-5  # wider than any rounding


def _finite(numbers: NDArray[Any], weights: Floats | None) -> tuple[NDArray[Any], Floats | None]:
    finite = np.isfinite(numbers)
    if finite.all():
        return numbers, weights
    rows = np.flatnonzero(finite)
    return numbers[rows], None if weights is None else weights[rows]


def mean_and_deviation(numbers: NDArray[Any], weights: Floats | None) -> tuple[float, float]:
    """Of the finite numbers, with n - 1 below. A constant gets itself and 1, so that it becomes exactly 0."""
    numbers, weights = _finite(numbers, weights)
    low = float(numbers.min()) if len(numbers) else 0.0
    high = float(numbers.max()) if len(numbers) else 0.0
    if is_constant(low, high, numbers.dtype):
        return low, 1.0
    unit = 2.0 ** (math.frexp(max(-low, high))[1] - 1)  # squares neither overflow nor vanish
    scaled = np.divide(numbers, unit, dtype=np.float64)
    total = len(numbers) if weights is None else weights.sum()
    centre = mean(scaled, weights)
    scaled -= centre
    variance = mean(np.square(scaled, out=scaled), weights) * (total / (total - 1) if total > 1 else 1)
    return centre * unit, math.sqrt(variance) * unit


def z_scores(numbers: NDArray[Any], centre: float, deviation: float) -> Floats:
    """By what `mean_and_deviation` gave."""
    if deviation == 1:  # as a constant's is
        return np.asarray(centred(numbers, centre, numbers.dtype))
    scores = np.subtract(numbers, centre, dtype=np.float64)
    scores /= deviation
    return scores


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
class Log(ColumnStep):
    name = "log"
    base: float | None = None
    offset: float = 0

    def __post_init__(self) -> None:
        check_number("base", self.base, above=1, also=(None,))
        check_number("offset", self.offset)

    @property
    def state(self) -> dict[str, float]:
        return {"base": self.base or np.e, "offset": self.offset}

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        self._require_numbers(series)
        return self.state

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        given = numbers_of(series)
        numbers = np.add(given, state["offset"], dtype=np.float64)
        # The log of a total that is 1 but for rounding would be that rounding alone, and pass for a real spread.
        precision = np.float64 if state["offset"] else given.dtype
        is_small = numbers < 1 + _NEAR_ONE
        if is_small.any():
            near = np.flatnonzero(is_small & (numbers > 1 - _NEAR_ONE))
            numbers[near[is_rounding(np.abs(numbers[near] - 1) / 2, 1.0, precision)]] = 1
            count = np.count_nonzero(numbers <= 0)
            if count:
                warn(Notice("log_undefined", column=series.name, count=int(count)))
        with np.errstate(divide="ignore", invalid="ignore"):
            np.log(numbers, out=numbers)
        if self.base is not None:
            numbers /= math.log(state["base"])
        return [series_of(series.name, numbers)]


@dataclass(frozen=True, repr=False)
class Normalize(ColumnStep):
    name = "normalize"

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        self._require_numbers(series)
        return dict(zip(("mean", "sd"), mean_and_deviation(numbers_of(series), context.weights), strict=True))

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        return [series_of(series.name, z_scores(numbers_of(series), float(state["mean"]), float(state["sd"])))]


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
        numbers, weights = _finite(numbers_of(series), context.weights)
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


def _batches(names: list[str], n_rows: int) -> list[list[str]]:
    """Short columns are laid end to end, since Polars plans a query for each call."""
    size = max(1, _CELLS_IN_A_BATCH // max(n_rows, 1))
    return [names[start : start + size] for start in range(0, len(names), size)]


def _parts_of(times: pl.Series, parts: tuple[str, ...]) -> list[pl.Series]:
    """Where the times outnumber the days that they span, each day is worked out once and looked up."""
    days = times.dt.date().to_physical()
    ends: list[Any] = [days.min(), days.max()]
    if None in ends or ends[1] - ends[0] >= len(days):
        return [getattr(times.dt, part)() for part in parts]
    calendar = pl.int_range(ends[0], ends[1] + 1, dtype=pl.Int32, eager=True).cast(pl.Date)
    places = (days - ends[0]).cast(pl.UInt32)
    return [
        getattr(times.dt, part)() if part in _PARTS_OF_THE_CLOCK else getattr(calendar.dt, part)().gather(places)
        for part in parts
    ]


@dataclass(frozen=True, repr=False)
class DateParts(ColumnStep):
    name = "date_parts"
    parts: tuple[str, ...] = ("year", "month", "weekday")
    keep: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", (self.parts,) if isinstance(self.parts, str) else tuple(self.parts))
        for part in self.parts:
            check_choice("Each of parts", part, DATE_PARTS)

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        if not dates().holds(series.name, series.dtype):
            raise YanagiError(f"date_parts needs dates, but column {series.name!r} holds {series.dtype.base_type()}.")

    def convert_columns(self, frame: pl.DataFrame, states: dict[str, Any], context: Context) -> Replacements:
        made: Replacements = {name: [frame.get_column(name)] if self.keep else [] for name in states}
        for names in _batches(list(states), len(frame)):
            times = [clock_series(unnamed(frame.get_column(name))).cast(pl.Datetime("us")) for name in names]
            for part, numbers in zip(self.parts, _parts_of(pl.concat(times, rechunk=True), self.parts), strict=True):
                for k, name in enumerate(names):
                    made[name].append(numbers.slice(k * len(frame), len(frame)).alias(f"{name}_{part}"))
        return made

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "part", part) for part in self.parts]


@dataclass(frozen=True, repr=False)
class Interact(Step):
    """It learns `{product's name: [column, column]}`."""

    name = "interact"
    others: Selector | None = None

    def _learn(self, frame: pl.DataFrame, context: Context) -> tuple[Any, pl.DataFrame]:
        first = self.columns.pick(frame.schema, None)
        second = (self.others or self.columns).pick(frame.schema, None)
        check_limit(len(first) * len(second), MOST_COLUMNS, "interactions", "Pick fewer columns.")
        for name in (*first, *second):
            self._require_numbers(frame[name])
        pairs: dict[frozenset[str], list[str]] = {}
        for a, b in itertools.product(first, second):
            if a != b:
                pairs.setdefault(frozenset((a, b)), [a, b])
        names = unique_names((f"{a}_x_{b}" for a, b in pairs.values()), [*frame.columns, context.outcome_name or ""])
        learned = dict(zip(names, pairs.values(), strict=True))
        return learned, self._apply(frame, learned, context)

    def _apply(self, frame: pl.DataFrame, learned: Any, context: Context) -> pl.DataFrame:
        factors = {name: frame[name].cast(pl.Float64) for name in set(itertools.chain(*learned.values()))}
        return frame.hstack([(factors[a] * factors[b]).alias(name) for name, (a, b) in learned.items()])

    def _facts(self, learned: Any) -> list[Fact]:
        return [Fact(name, "added") for name in learned]

    def _trace(self, learned: Any, sources: Sources) -> Sources:
        pairs = {name: (sources[a], sources[b]) for name, (a, b) in learned.items()}
        return sources | {name: a and b and a | b for name, (a, b) in pairs.items()}
