"""Steps that compute with numbers."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.rounding import centred, is_constant, is_rounding
from yanagi.core.checks import check_number
from yanagi.core.limits import MOST_COLUMNS, check_limit
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats
from yanagi.data.frames.table import series_of
from yanagi.data.names import unique_names
from yanagi.metrics.regression import mean
from yanagi.recipes.selectors import Selector
from yanagi.recipes.steps.base import (
    ColumnStep,
    Context,
    Fact,
    Replacements,
    Sources,
    Step,
    numbers_of,
)
from yanagi.recipes.steps.batches import batches, cut_up, end_to_end

_NEAR_ONE = 1e-5  # wider than any rounding


def finite_part(numbers: NDArray[Any], weights: Floats | None) -> tuple[NDArray[Any], Floats | None]:
    """The finite numbers, with their weights."""
    finite = np.isfinite(numbers)
    if finite.all():
        return numbers, weights
    rows = np.flatnonzero(finite)
    return numbers[rows], None if weights is None else weights[rows]


def mean_and_deviation(numbers: NDArray[Any], weights: Floats | None) -> tuple[float, float]:
    """Of the finite numbers, with n - 1 below. A constant gets itself and 1, so that it becomes exactly 0."""
    numbers, weights = finite_part(numbers, weights)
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

    def convert_columns(self, frame: pl.DataFrame, states: dict[str, Any], context: Context) -> Replacements:
        given = {name: numbers_of(frame.get_column(name)) for name in states}
        made: dict[str, pl.Series] = {}
        kinds = {name: (given[name].dtype, state["base"], state["offset"]) for name, state in states.items()}
        for names in batches(kinds, len(frame)):
            logs = self._logs(end_to_end([given.pop(name) for name in names]), names, states[names[0]])
            made.update(zip(names, cut_up(series_of("", logs), names), strict=True))
        return {name: [made[name]] for name in states}

    def _logs(self, given: NDArray[Any], names: list[str], state: dict[str, float]) -> Floats:
        """Of these columns, which lie end to end."""
        numbers = np.add(given, state["offset"], dtype=np.float64)
        is_small = numbers < 1 + _NEAR_ONE
        if is_small.any():
            # The log of a total that is 1 but for rounding would be that rounding alone, and pass for a real spread.
            precision = np.float64 if state["offset"] else given.dtype
            near = np.flatnonzero(is_small & (numbers > 1 - _NEAR_ONE))
            numbers[near[is_rounding(np.abs(numbers[near] - 1) / 2, 1.0, precision)]] = 1
            counts = np.count_nonzero((numbers <= 0).reshape(len(names), -1), axis=1)
            for k in np.flatnonzero(counts):
                warn(Notice("log_undefined", column=names[k], count=int(counts[k])))
        with np.errstate(divide="ignore", invalid="ignore"):
            np.log(numbers, out=numbers)
        if self.base is not None:
            numbers /= math.log(state["base"])
        return numbers


@dataclass(frozen=True, repr=False)
class Normalize(ColumnStep):
    name = "normalize"

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        self._require_numbers(series)
        return dict(zip(("mean", "sd"), mean_and_deviation(numbers_of(series), context.weights), strict=True))

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        return [series_of(series.name, z_scores(numbers_of(series), float(state["mean"]), float(state["sd"])))]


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
