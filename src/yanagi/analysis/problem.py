"""What is to be predicted, from which columns and rows, and how those rows may be divided."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import find_copies
from yanagi.arrays.folds import Fold
from yanagi.core.translation import Message
from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.factors import Factors
from yanagi.data.formula.parsing import parse_formula
from yanagi.data.frames.conversion import like
from yanagi.data.frames.origin import inheriting
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import Level
from yanagi.data.schema import Schema
from yanagi.data.text.opening import opened
from yanagi.data.text.texts import texts_of, with_texts
from yanagi.explain.exploration.explore import Exploration
from yanagi.models.base import Model
from yanagi.models.estimator import clone
from yanagi.models.internals import fit_dataset
from yanagi.models.table_profile import TableProfile
from yanagi.selection.splits import split_rows, time_folds, vfold


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """Rows that have an outcome and a weight above 0, and all that goes with each."""

    dataset: Dataset
    """A Polars frame, with its weights, groups and time as arrays, and its rows' positions."""
    formula: str
    predictors: list[str]
    outcome: Outcome
    truth: NDArray[Any]
    units: NDArray[Any] | None
    """What no split divides: the groups, or else the copies of a row."""
    declared: Any
    """The user's pandas categories, if any have levels that are listed but not ranked, which Polars cannot hold."""
    shared_levels: Mapping[str, list[str]] = field(default_factory=dict)
    """For each column whose rare levels no model may know, its other levels."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def data(self) -> pl.DataFrame:
        return cast("pl.DataFrame", self.dataset.table.data)

    @property
    def rows(self) -> Indices:
        """Each row's position in the user's table."""
        return cast("Indices", self.dataset.positions)

    @property
    def weights(self) -> Floats | None:
        return cast("Floats | None", self.dataset.sample_weight)

    @property
    def groups(self) -> NDArray[Any] | None:
        return cast("NDArray[Any] | None", self.dataset.groups)

    @property
    def time(self) -> Floats | None:
        return cast("Floats | None", self.dataset.time)

    def with_roles(self, **roles: Any) -> "Problem":
        """The same rows, with other weights, groups or time."""
        return replace(self, dataset=replace(self.dataset, **roles))

    @property
    def n_classes(self) -> int:
        return self.outcome.n_classes

    def take(self, rows: Indices) -> "Problem":
        """Some of the rows."""
        units = None if self.units is None else self.units[rows]
        return replace(self, dataset=self.dataset.take(rows), truth=self.truth[rows], units=units)

    def split(self, prop: float, seed: int) -> tuple["Problem", "Problem"]:
        """Rows to learn from, and the others: the latest ones, or whole groups, in the outcome's proportions."""
        strata = self.outcome.task.strata(self.truth)
        by = {"time": self.time} if self.time is not None else {"strata": strata, "groups": self.units}
        first, second = split_rows(len(self), prop, **by, random_state=seed)
        return self.take(first), self.take(second)

    def folds(self, most: int, seed: int) -> list[Fold]:
        """Folds that divide the rows as `split` does."""
        if self.time is not None:
            return time_folds(min(most, len(np.unique(self.time)) - 1), self.time).split(self.data)
        n_units = len(self) if self.units is None else len(np.unique(self.units))
        strata = self.outcome.task.strata(self.truth)
        return vfold(min(most, n_units), strata=strata, groups=self.units, random_state=seed).split(self.data)

    @cached_property
    def learnable(self) -> pl.DataFrame:
        """What models learn from: `data`, with missing values for the levels that they may not know."""
        columns = []
        for name, levels in self.shared_levels.items():
            values = self.data[name].alias("").cast(pl.String)  # Polars would take a name such as ^a$ for a pattern
            columns.append(values.set(~values.is_in(levels).fill_null(True), None).alias(name))
        return inheriting(self.data.with_columns(columns), self.data) if columns else self.data

    @cached_property
    def encoded(self) -> tuple[Schema, Columns]:
        """The predictors, for looking at. Each model learns its own schema."""
        schema, columns = Schema.learn_and_encode(self.learnable, self.predictors)
        return opened(schema, columns, [column.name for column in schema if column.kind == "text"])

    @property
    def compared_cells(self) -> Columns:
        """Beside the outcome, what rows must share in order to be copies: the predictors and any exposure."""
        columns = self.encoded[1]
        if self.outcome.exposure is None:
            return columns
        exposures = Table(self.data).values(self.outcome.exposure).array
        return with_texts(Columns([*map(columns.column, range(columns.n_columns)), exposures]), texts_of(columns))

    @cached_property
    def profile(self) -> TableProfile:
        """What the model families see of these rows."""
        copies = find_copies(self.compared_cells, self.truth)
        return TableProfile(
            n_rows=len(self),
            schema=self.encoded[0],
            outcome_label=self.outcome.label,
            class_counts=np.bincount(self.truth, minlength=self.n_classes) if self.n_classes else np.arange(0),
            weights=self.weights,
            is_multiplicative=self.outcome.task.variance_power is not None,
            n_copies=1.0 if copies is None else len(self) / len(np.unique(copies)),
        )

    @property
    def unusual_positive(self) -> Level | None:
        """The positive class, unless it is the one that a model would take anyway."""
        return None if self.outcome.positive == self.n_classes - 1 else self.outcome.positive_class

    def explored(self) -> Exploration:
        return Exploration(self.outcome, self.truth, *self.encoded)

    def factors(self) -> tuple[Factors, Columns]:
        """What the formula makes of the predictors."""
        return Factors.learn(parse_formula(self.formula, self.data.columns), *self.encoded)

    def infinities(self) -> str | None:
        """Where the first infinite predictor is, by the user's own row numbers. Only trees can take one."""
        factors, features = self.factors()
        for j, name in enumerate(factors.features.names):
            rows = self.rows[np.isinf(features.column(j))]
            if len(rows):
                return Message(
                    "{name!r} is infinite in {n_rows:counted row}, first in row {first:,}",
                    name=name,
                    n_rows=len(rows),
                    first=int(rows[0]) + 1,
                )
        return None

    def fit(self, model: Model) -> Model:
        """A copy of `model`, fitted to these rows."""
        data = self.learnable
        if self.declared is not None:
            own = self.declared.iloc[self.rows]
            data = inheriting(like(own, data), data)
            for name in own:
                data[name] = own[name].array
        return fit_dataset(clone(model), replace(self.dataset, table=Table(data)))
