"""How columns become a network's inputs. The coding is learned from the predictors alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.rounding import is_constant
from yanagi.core.types import Floats, Indices
from yanagi.parallel.threads import checkpoint, spans

MOST_RAMPS = 16
"""The pieces into which quantiles cut a number."""
MOST_DUMMIES = 16
"""A category with more levels is embedded."""

_FEWEST_ROWS_IN_A_RAMP = 5
_FEWEST_ROWS_TO_EMBED = 3
_CELLS_CODED_TOGETHER = 2**14
_RANKS = np.arange(MOST_RAMPS + 1.0)
SOFT_LIMIT = 3.0  # in interquartile ranges from the median
LARGEST_SCORE = 1e12


class Inputs(NamedTuple):
    """Coded rows. Each part is (rows, its width)."""

    plain: NDArray[Any]
    """What the first layer takes as it is."""
    ranks: NDArray[Any]
    """Where each curved number lies among its knots, from 0 to `MOST_RAMPS`."""
    places: NDArray[np.int32]
    """Each embedded level's row in the table of embeddings."""

    def take(self, rows: slice | Indices) -> "Inputs":
        if isinstance(rows, slice):
            return Inputs(*(part[rows] for part in self))
        return Inputs(*(part.take(rows, axis=0) for part in self))  # much quicker than indexing


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberCoding:
    """A number gives a robust score that levels off far out, perhaps a flag for missing, and perhaps a rank."""

    column: int
    centre: float
    half_spread: float
    """Half the interquartile range, or 0 for a constant. Halves cannot overflow."""
    knots: Floats
    """The scores of the distinct quantiles, or none where a straight line would pass through them all."""
    flags_missing: bool

    @classmethod
    def learn(cls, column: int, values: NDArray[Any]) -> "NumberCoding":
        flags_missing = bool(np.isnan(values).any())
        finite = np.sort(values[np.isfinite(values)]).astype(np.float64)
        if not len(finite) or is_constant(finite[0], finite[-1], values.dtype):
            return cls(column=column, centre=0.0, half_spread=0.0, knots=np.empty(0), flags_missing=flags_missing)

        def quantiles(n_pieces: int) -> Floats:
            return finite[np.arange(n_pieces + 1) * (len(finite) - 1) // n_pieces]

        lowest, low, centre, high, highest = quantiles(4).tolist()
        half_spread = highest / 4 - lowest / 4 if is_constant(low, high, values.dtype) else high / 2 - low / 2
        n_ramps = min(max(len(finite) // _FEWEST_ROWS_IN_A_RAMP, 1), MOST_RAMPS)
        knots = np.unique(_robust_scores(quantiles(n_ramps), centre, half_spread))
        return cls(
            column=column,
            centre=centre,
            half_spread=half_spread,
            knots=knots if len(knots) > 2 else np.empty(0),
            flags_missing=flags_missing,
        )


def _robust_scores(values: Floats, centre: Any, half_spread: Any) -> Floats:
    """Finite for any value, and 0 for a missing one or a constant. It takes one column, or one in each row."""
    with np.errstate(all="ignore"):
        scores = (values * 0.5 - centre / 2) / half_spread
    scores[np.isnan(scores) | (half_spread == 0)] = 0
    return scores.clip(-LARGEST_SCORE, LARGEST_SCORE)


@dataclass(frozen=True, eq=False, kw_only=True)
class DummyCoding:
    """A category of few levels gives a dummy for each, less the level's share.

    The last dummy is for missing and new levels. If training had none, such a row gets zeros: the average level.
    """

    column: int
    shares: Floats

    @cached_property
    def table(self) -> Floats:
        """The inputs of each level, and last those of a missing one."""
        table = np.eye(len(self.shares)) - self.shares
        if self.shares[-1]:
            return table
        table[-1] = 0
        return table[:, :-1]


@dataclass(frozen=True, eq=False, kw_only=True)
class EmbeddedCoding:
    """A category of many levels gives a learned vector. Rare, missing and new levels share one."""

    column: int
    is_common: NDArray[np.bool_]

    @cached_property
    def places(self) -> NDArray[np.int32]:
        """The vector of each level, and last that of a missing one. The shared one is 0."""
        return np.append(np.where(self.is_common, self.is_common.cumsum(), 0), 0).astype(np.int32)


def _level_codes(values: NDArray[Any], n_levels: int) -> Indices:
    """With `n_levels` for a missing value."""
    return np.where(np.isnan(values), n_levels, values).astype(np.intp)


@dataclass(frozen=True, eq=False, kw_only=True)
class Coding:
    """All columns' codings."""

    numbers: list[NumberCoding]
    dummies: list[DummyCoding]
    embedded: list[EmbeddedCoding]

    @classmethod
    def learn(cls, features: Columns, n_levels: NDArray[np.int64]) -> "Coding":
        coding = cls(numbers=[], dummies=[], embedded=[])
        for column, count in enumerate(n_levels.tolist()):
            checkpoint()
            values = features.column(column)
            if not count:
                coding.numbers.append(NumberCoding.learn(column, values))
                continue
            sizes = np.bincount(_level_codes(values, count), minlength=count + 1)
            if count <= MOST_DUMMIES:
                coding.dummies.append(DummyCoding(column=column, shares=sizes / len(values)))
            else:
                coding.embedded.append(EmbeddedCoding(column=column, is_common=sizes[:-1] >= _FEWEST_ROWS_TO_EMBED))
        return coding

    @cached_property
    def plain_columns(self) -> list[int]:
        """The column behind each plain input."""
        columns = []
        for number in self.numbers:
            columns += [number.column] * (2 if number.flags_missing else 1)
        for dummies in self.dummies:
            columns += [dummies.column] * dummies.table.shape[1]
        return columns

    @cached_property
    def curved_columns(self) -> list[int]:
        return [number.column for number in self.numbers if len(number.knots)]

    @property
    def embedded_columns(self) -> list[int]:
        return [embedded.column for embedded in self.embedded]

    @cached_property
    def first_places(self) -> Indices:
        """Where each embedded column's vectors start in their common table, and last the table's length."""
        return np.cumsum([0, *(1 + int(embedded.is_common.sum()) for embedded in self.embedded)])

    @cached_property
    def _centres_and_spreads(self) -> Floats:
        return np.array([[number.centre for number in self.numbers], [number.half_spread for number in self.numbers]])

    def encode(self, features: Columns, dtype: DTypeLike) -> Inputs:
        inputs = Inputs(
            np.empty((features.n_rows, len(self.plain_columns)), dtype),
            np.empty((features.n_rows, len(self.curved_columns)), dtype),
            np.empty((features.n_rows, len(self.embedded)), np.int32),
        )
        plain = iter(inputs.plain.T)
        ranks = iter(inputs.ranks.T)
        for start, stop in spans(len(self.numbers), 1 + len(self.numbers) * features.n_rows // _CELLS_CODED_TOGETHER):
            checkpoint()
            numbers = self.numbers[start:stop]
            values = np.array([features.column(number.column) for number in numbers], np.float64)
            values = values.reshape(len(numbers), features.n_rows)
            scores = _robust_scores(values, *self._centres_and_spreads[:, start:stop, None])
            levelled = scores / np.sqrt(1 + (scores / SOFT_LIMIT) ** 2)
            for k, number in enumerate(numbers):
                next(plain)[:] = levelled[k]
                if number.flags_missing:
                    next(plain)[:] = np.isnan(values[k])
                if len(number.knots):
                    next(ranks)[:] = np.interp(scores[k], number.knots, _RANKS[: len(number.knots)])
        first = len(self.plain_columns) - sum(dummies.table.shape[1] for dummies in self.dummies)
        for dummies in self.dummies:
            codes = _level_codes(features.column(dummies.column), len(dummies.shares) - 1)
            inputs.plain[:, first : first + dummies.table.shape[1]] = dummies.table.astype(dtype).take(codes, axis=0)
            first += dummies.table.shape[1]
        for k, embedded in enumerate(self.embedded):
            codes = _level_codes(features.column(embedded.column), len(embedded.is_common))
            inputs.places[:, k] = self.first_places[k] + embedded.places[codes]
        return inputs
