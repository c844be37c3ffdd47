"""Steps that compute with numbers."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.rounding import centred, is_constant, is_rounding
from yanagi.core.checks import check_number
from yanagi.core.limits import MOST_COLUMNS, check_limit
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats
from yanagi.data.names import unique_names
from yanagi.metrics.regression import mean
from yanagi.recipes.batches import IN_HUGE_PAGES, batches
from yanagi.recipes.selectors import Selector
from yanagi.recipes.steps.base import ColumnStep, Context, Fact, Replacements, Sources, Step
from yanagi.recipes.variables import Block, BlockRow, Numbers, Variable, Variables, dtypes_of, n_rows_of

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
    if not len(numbers):
        return 0.0, 1.0
    low = float(numbers.min())
    high = float(numbers.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        return mean_and_deviation(*finite_part(numbers, weights))
    if is_constant(low, high, numbers.dtype):
        return low, 1.0
    unit = 2.0 ** (math.frexp(max(-low, high))[1] - 1)  # squares neither overflow nor vanish
    scaled = np.divide(numbers, unit, dtype=np.float64)
    total = len(numbers) if weights is None else weights.sum()
    centre = mean(scaled, weights)
    scaled -= centre
    variance = mean(np.square(scaled, out=scaled), weights) * (total / (total - 1) if total > 1 else 1)
    return centre * unit, math.sqrt(variance) * unit


def write_z_scores(numbers: NDArray[Any], centre: float, deviation: float, out: Floats) -> None:
    """By what `mean_and_deviation` gave."""
    if deviation == 1:  # as a constant's is
        out[:] = centred(numbers, centre, numbers.dtype)
    else:
        np.subtract(numbers, centre, dtype=np.float64, out=out)
        out /= deviation


@dataclass(frozen=True, repr=False)
class _NumberStep(ColumnStep):
    """Turns each column into one of float64. Short columns share one array, which Polars takes in one call."""

    def compute(self, variable: Variable, state: Any, out: Floats) -> None:
        raise NotImplementedError

    def convert_columns(self, variables: Variables, states: dict[str, Any], context: Context) -> Replacements:
        n_rows = n_rows_of(variables)
        made: Replacements = {}
        for names in batches(dict.fromkeys(states), n_rows, IN_HUGE_PAGES):
            block = Block(np.empty((len(names), n_rows)))
            with np.errstate(divide="ignore", invalid="ignore"):
                for position, name in enumerate(names):
                    self.compute(variables[name], states[name], block.matrix[position])
                    made[name] = [BlockRow(name, block, position)]
        return made


@dataclass(frozen=True, repr=False)
class Log(_NumberStep):
    name = "log"
    base: float | None = None
    offset: float = 0

    def __post_init__(self) -> None:
        check_number("base", self.base, above=1, also=(None,))
        check_number("offset", self.offset)

    @property
    def state(self) -> dict[str, float]:
        return {"base": self.base or np.e, "offset": self.offset}

    def learn_column(self, variable: Variable, context: Context) -> Any:
        self._require_numbers(variable)
        return self.state

    def compute(self, variable: Variable, state: Any, out: Floats) -> None:
        given = variable.numbers
        np.add(given, state["offset"], dtype=np.float64, out=out)
        is_small = out < 1 + _NEAR_ONE
        if is_small.any():
            # The log of a total that is 1 but for rounding would be that rounding alone, and pass for a real spread.
            precision = np.float64 if state["offset"] else given.dtype
            near = np.flatnonzero(is_small & (out > 1 - _NEAR_ONE))
            out[near[is_rounding(np.abs(out[near] - 1) / 2, 1.0, precision)]] = 1
            n_undefined = int(np.count_nonzero(out <= 0))
            if n_undefined:
                warn(Notice("log_undefined", column=variable.name, count=n_undefined))
        np.log(out, out=out)
        if self.base is not None:
            out /= math.log(state["base"])


@dataclass(frozen=True, repr=False)
class Normalize(_NumberStep):
    name = "normalize"

    def learn_column(self, variable: Variable, context: Context) -> Any:
        self._require_numbers(variable)
        return dict(zip(("mean", "sd"), mean_and_deviation(variable.numbers, context.weights), strict=True))

    def compute(self, variable: Variable, state: Any, out: Floats) -> None:
        write_z_scores(variable.numbers, float(state["mean"]), float(state["sd"]), out)


@dataclass(frozen=True, repr=False)
class Interact(Step):
    """It learns `{product's name: [column, column]}`."""

    name = "interact"
    others: Selector | None = None

    def _learn(self, variables: Variables, context: Context) -> tuple[Any, Variables]:
        first = self.columns.pick(dtypes_of(variables), None)
        second = (self.others or self.columns).pick(dtypes_of(variables), None)
        check_limit(len(first) * len(second), MOST_COLUMNS, "interactions", "Pick fewer columns.")
        for name in (*first, *second):
            self._require_numbers(variables[name])
        pairs: dict[frozenset[str], list[str]] = {}
        for a, b in itertools.product(first, second):
            if a != b:
                pairs.setdefault(frozenset((a, b)), [a, b])
        names = unique_names((f"{a}_x_{b}" for a, b in pairs.values()), [*variables, context.outcome_name or ""])
        learned = dict(zip(names, pairs.values(), strict=True))
        return learned, self._apply(variables, learned, context)

    def _apply(self, variables: Variables, learned: Any, context: Context) -> Variables:
        with np.errstate(over="ignore", invalid="ignore"):
            products = {
                name: Numbers(name, np.multiply(variables[a].numbers, variables[b].numbers, dtype=np.float64))
                for name, (a, b) in learned.items()
            }
        return variables | products

    def _facts(self, learned: Any) -> list[Fact]:
        return [Fact(name, "added") for name in learned]

    def _trace(self, learned: Any, sources: Sources) -> Sources:
        pairs = {name: (sources[a], sources[b]) for name, (a, b) in learned.items()}
        return sources | {name: a and b and a | b for name, (a, b) in pairs.items()}
