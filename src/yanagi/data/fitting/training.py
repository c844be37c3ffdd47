"""The records of a fit, and the readers of its weights, groups and time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.ranks import ranked
from yanagi.arrays.row_set import RowSet
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats, Indices
from yanagi.core.wording import counted
from yanagi.data.column import Column, learn_levels
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.factors import Factors
from yanagi.data.formula.parsing import Formula
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import LEVELLED, Values
from yanagi.data.zones import UTC


@dataclass(frozen=True, kw_only=True)
class FitContext:
    """What steers a fit, beside the rows that it learns from."""

    validation: RowSet | None = None
    """Rows that judge the fit, encoded as the training rows are, with their weights as given."""
    callbacks: tuple[Callable[[Any], bool | None], ...] = ()
    """A model that learns in rounds calls each after every round, and stops if one returns True."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Training(RowSet):
    """What `_fit` learns from: the rows that have an outcome and a weight above 0.

    `outcome` is float64, or int32 class codes. `weights` are positive, and at least 1 on average.
    """

    n_levels: NDArray[np.int64]
    n_classes: int = 0
    """0 for regression."""
    weight_scale: float = 1.0
    """`weights * weight_scale` are the weights as they were given."""
    rows: Indices | None = None
    """Each row's position in the user's table, or None if no row was left out."""
    n_table_rows: int = 0
    source: Dataset | None = None
    """What the rows were read from, for settings that name its columns or number its rows."""
    context: FitContext = FitContext()

    @property
    def weight_column(self) -> str | None:
        """The column that gave the weights, if one did."""
        given = None if self.source is None else self.source.sample_weight
        return given if isinstance(given, str) else None

    @property
    def given_weights(self) -> Floats | None:
        """The weights as the user gave them."""
        if self.weight_scale == 1:
            return self.weights
        return (np.ones(self.n_rows) if self.weights is None else self.weights) * self.weight_scale

    def take(self, rows: slice | NDArray[Any]) -> Self:
        """Some rows, which remember their positions in the user's table."""
        positions = np.arange(self.n_rows) if self.rows is None else self.rows
        return replace(super().take(rows), rows=positions[rows])

    def in_table_order(self, values: Floats) -> Floats:
        """Values for the training rows, spread over the rows of the user's table. Those left out get NaN."""
        if self.rows is None:
            return values
        spread = np.full((self.n_table_rows, *values.shape[1:]), np.nan)
        spread[self.rows] = values
        return spread

    def row_number(self, row: int) -> int:
        """A training row's number in the user's table, from 1, for a message."""
        position = row if self.rows is None else self.rows[row]
        if self.source is not None and self.source.positions is not None:
            position = self.source.positions[position]
        return 1 + int(position)

    def validated_by(self, validation: RowSet | None) -> Self:
        """The same rows, with other validation rows or none."""
        return replace(self, context=replace(self.context, validation=validation))


@dataclass(frozen=True, kw_only=True)
class Target:
    """The outcome's side of a fit, which is known before any predictor is read."""

    formula: Formula
    predictors: list[str]
    """The columns that the formula's terms read, in the table's order."""
    outcome: Outcome
    values: NDArray[Any]
    """The encoded outcome of the rows that count."""
    weights: Floats | None
    """Their weights as given."""
    rows: Indices | None
    """Their positions in the table, or None for all."""


@dataclass(frozen=True)
class Prepared:
    """All that a fit learns before the model's own mathematics. Models with one formula can share it."""

    factors: Factors
    outcome: Outcome
    training: Training


def read_weights(data: Any, given: Any, is_part: bool = False) -> Floats | None:
    """Weights, from an array or a column's name, as they were given. In a part of a table, all may be 0."""
    if given is None:
        return None
    values = Table.of(data).beside(given, "sample_weight")
    if values.kind not in ("number", "boolean"):
        raise YanagiError("The weights must be numbers.")
    weights = np.ascontiguousarray(values.array, np.float64)
    valid = (weights >= 0) & (weights < np.inf)
    if not valid.all():
        row = int(valid.argmin())
        raise YanagiError(
            f"A weight must be finite and not negative, but row {row + 1:,} has {Column(name='').text(weights[row])}."
        )
    if not (weights.any() or is_part):
        raise YanagiError("Every weight is zero. At least one row must count.")
    return weights


def read_new_weights(data: Any, given: Any) -> Floats | None:
    """`read_weights` for rows to predict, where all may be 0 and a missing value stays NaN."""
    if given is None:
        return None
    values = Table.of(data).beside(given, "sample_weight")
    missing = values.missing
    filled = np.where(missing, 0, values.array) if values.kind in ("number", "boolean") or missing.all() else given
    return np.where(missing, np.nan, np.asarray(read_weights(data, filled, is_part=True)))


def interval_weights(weights: Floats | None, usual: float) -> Floats | float:
    """New rows' weights, with the `usual` one wherever none is given."""
    if weights is None:
        return usual
    n_missing = int(np.isnan(weights).sum())
    if n_missing:
        warn(Notice("missing_weight", count=n_missing, usual=usual))
    return np.nan_to_num(weights, nan=usual)


def read_groups(data: Any, given: Any, rows: NDArray[Any] | None = None) -> NDArray[np.int32] | None:
    """Group codes from 0, in the groups' sorted order, from an array or a column's name."""
    if given is None:
        return None
    values = Table.of(data).beside(given, "groups").take(rows).as_labels()
    n_missing = int(values.missing.sum())
    if n_missing:
        warn(Notice("missing_group", count=n_missing))
    if values.kind in LEVELLED:
        levels, positions = learn_levels(values, "groups", sort=True)
        return np.array([*positions, len(levels)], np.int32).take(values.array)
    distinct, codes = ranked(values.array)
    return (np.where(codes < 0, len(distinct), codes) if n_missing else codes).astype(np.int32, copy=False)


def read_time(data: Any, given: Any, rows: NDArray[Any] | None = None) -> Floats | None:
    """Numbers that put the rows in order of time, from an array or a column's name."""
    if given is None:
        return None
    values = Table.of(data).beside(given, "time").take(rows)
    if values.kind == "category":
        try:
            values = Values("datetime", Column(name="time", kind="datetime", low=0.0, time_zone=UTC).encode(values))
        except YanagiError:
            raise YanagiError("The time must be dates, numbers or ordered levels, but it is other text.") from None
    n_missing = int(values.missing.sum())
    if n_missing:
        raise YanagiError(f"The time is missing in {counted(n_missing, 'row')}. Fill it in, or remove those rows.")
    return np.ascontiguousarray(values.array, np.float64)


def rows_that_count(outcome: Values, weights: Floats | None, label: str, is_part: bool = False) -> Indices | None:
    """The rows with an outcome and a weight above 0, or None for all. A part of a table may have none."""
    missing = outcome.missing if weights is None else outcome.missing & (weights > 0)
    left_out = missing if weights is None else missing | (weights == 0)
    if not left_out.any():
        return None
    if left_out.all() and not is_part:
        raise YanagiError(f"The outcome {label!r} is missing in every row, so there is nothing to learn from.")
    if missing.any():
        warn(Notice("missing_outcome", column=label, count=int(missing.sum())))
    return np.flatnonzero(~left_out)


def weight_scale_of(lightest: float, heaviest: float, mean: Callable[[], Any]) -> tuple[float, bool]:
    """What to divide weights by so that they average at least 1, and whether they still matter then."""
    if lightest == heaviest <= 1:
        return float(heaviest), False
    return 1.0 if lightest >= 1 else min(float(mean()), 1.0), True
