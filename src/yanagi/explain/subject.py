"""What every explanation starts from: a model of any kind, and the rows that it is explained on."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import ColumnLike, Floats, Indices, SeedLike, TableLike
from yanagi.core.wording import listing
from yanagi.data.fitting.training import read_weights
from yanagi.data.frames.conversion import to_polars
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import is_pandas
from yanagi.data.names import unique_names
from yanagi.data.schema import Schema
from yanagi.data.text.opening import strings_of, widened
from yanagi.explain.probes.probe import CELLS_IN_A_BATCH, Grid, Probe, count_points
from yanagi.explain.probes.structure import probe_for
from yanagi.interop.convert import convert
from yanagi.interop.example import Example
from yanagi.interop.reading import reader_of
from yanagi.interop.source import NotConvertible
from yanagi.models.base import Model
from yanagi.models.foreign.fitted import as_model
from yanagi.models.rates import as_rate
from yanagi.parallel.threads import spans
from yanagi.tasks.scale import Scale

_ROWS_IN_A_RUG = 150


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A model with the rows that count: those that have a prediction and a weight above 0."""

    model: Model
    probe: Probe
    columns: Columns
    rows: Indices
    """Their positions in the user's table."""
    weights: Floats | None

    @staticmethod
    def of(
        model: Model,
        table: Table,
        *,
        sample_weight: ColumnLike | None = None,
        max_rows: int | None = None,
        random_state: SeedLike = 0,
        among: NDArray[np.bool_] | None = None,
    ) -> "Subject":
        """With `max_rows`, a random sample of the rows, or of those that `among` marks."""
        check_number("max_rows", max_rows, at_least=1, whole=True, also=(None,))
        probe = probe_for(model)
        columns = model.encode(table)
        weights = read_weights(table, sample_weight)
        wanted = np.ones(table.n_rows, np.bool_) if among is None else among
        rows = np.flatnonzero(wanted if weights is None else wanted & (weights > 0))
        if max_rows is not None and len(rows) > max_rows:
            rows = np.sort(np.random.default_rng(seed_from(random_state)).choice(rows, max_rows, replace=False))
        columns = columns.take(rows) if len(rows) < table.n_rows else columns
        predicted = probe.predicts(columns) if len(rows) else np.zeros(0, np.bool_)
        if not predicted.any():
            raise YanagiError("The model predicts none of the rows given, so there is nothing to explain.")
        if not predicted.all():
            warn(Notice("rows_not_explained", count=int((~predicted).sum())))
            rows = rows[predicted]
            columns = columns.take(predicted)
        return Subject(
            model=model, probe=probe, columns=columns, rows=rows, weights=None if weights is None else weights[rows]
        )

    @property
    def schema(self) -> Schema:
        return self.model.schema_

    @cached_property
    def shares(self) -> Floats:
        """The rows' weights, which add up to 1."""
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights
        return weights / weights.sum()

    def take(self, chosen: NDArray[Any] | slice) -> "Subject":
        weights = None if self.weights is None else self.weights[chosen]
        return replace(self, columns=self.columns.take(chosen), rows=self.rows[chosen], weights=weights)

    def rug(self, j: int) -> Floats:
        """A few of a column's values, to draw beneath its effect."""
        return self.columns.column(j)[:: 1 + len(self.rows) // _ROWS_IN_A_RUG].astype(np.float64)

    def predict(self, columns: Columns, scale: Scale) -> Floats:
        """(rows, outputs) on a scale."""
        return scale(self.probe.scores(columns), self.probe.link)

    def curves(self, grid: Grid, scale: Scale) -> Floats:
        """(rows, points, outputs) on a scale."""
        return scale(self.probe.curves(self.columns, grid), self.probe.link)

    def mean_curve(self, grid: Grid, scale: Scale) -> Floats:
        """(points, outputs): the average of the rows' curves, in bounded memory."""
        n_cells = len(self.rows) * count_points(grid) * math.prod(scale.outcome.task.prediction_shape)
        parts = [slice(*span) for span in spans(len(self.rows), 1 + n_cells // CELLS_IN_A_BATCH)]
        shares = self.shares
        if scale.is_linear_in(self.probe.link):
            sums = [self.probe.summed_curve(self.columns.take(part), grid, shares[part]) for part in parts]
            return scale(np.sum(sums, axis=0), self.probe.link)
        return np.sum([np.tensordot(shares[part], self.take(part).curves(grid, scale), 1) for part in parts], axis=0)


def dressed(
    model: object,
    table: Table,
    y: ColumnLike | None = None,
    *,
    reserved: tuple[ColumnLike | None, ...] = (),
    other: TableLike | None = None,
    keeps_exposure: bool = False,
) -> Model:
    """Any fitted model or function as one of ours. A foreign one learns its levels from the `other` table too.

    One with an exposure becomes the model of its rate, so that no explanation credits the exposure.
    """
    if table.n_rows == 0:
        raise YanagiError("The table has no rows, so there is nothing to explain.")
    foreign = not isinstance(model, Model)
    if foreign and other is not None:
        table = Table(_stacked(table, Table.of(other)))
    if reader_of(model) is not None and not hasattr(model, "fit"):
        model = _from_booster(model, table, y, reserved)
    model = as_model(model, table, y, reserved=reserved)
    if foreign and y is None:  # its outcome has no known name, and "y" may well be a predictor's
        name = model.outcome_.task.served_by(regressor="prediction", classifier="class")
        model.outcome_ = model.outcome_.renamed(*unique_names([name], table.names))
    if not keeps_exposure:
        model = as_rate(model)
    if not len(model.schema_):
        raise YanagiError("The model has no predictors, so there is nothing to explain.")
    return with_strings_of(model, [table] if other is None else [table, Table.of(other)])


def _from_booster(booster: Any, table: Table, y: ColumnLike | None, reserved: tuple[ColumnLike | None, ...]) -> Any:
    """A bare booster is no estimator, and only its trees tell whether it has classes."""
    example = Example(table, [name for name in (y, *reserved) if isinstance(name, str)])
    truth = None if y is None else table.beside(y, "y")
    try:
        return convert(booster, example, target=y if isinstance(y, str) else None, truth=truth)
    except NotConvertible:
        return getattr(booster, "inplace_predict", booster)  # XGBoost's `predict` takes no table


def with_strings_of(model: Model, tables: list[Table]) -> Model:
    """A model that predicts the same, to which every string of these tables is a level of its text column."""
    return with_schema(model, widened(model.schema_, strings_of(model.schema_, tables)))


def with_schema(model: Model, schema: Schema) -> Model:
    """The model with a schema that is `widened`."""
    if schema is model.schema_:
        return model
    wider = copy.copy(model)
    wider.schema_ = schema
    return wider


def _stacked(table: Table, other: Table) -> Any:
    if not table.named and not other.named and len(table.names) == len(other.names):
        return np.vstack([table.data, other.data])
    names = [name for name in table.names if name in other.positions]
    if not names or table.named != other.named:
        raise YanagiError("The two tables must have the same columns.")
    if not is_pandas(table.data, "DataFrame"):
        return pl.concat([table.data.select(names), to_polars(other).select(names)], how="vertical_relaxed")
    import pandas as pd

    first = table.data.iloc[:, [table.positions[name] for name in names]]
    second = other.data if is_pandas(other.data, "DataFrame") else pd.DataFrame(other.data.to_dict(as_series=False))
    return pd.concat([first, second[first.columns]])


def positions_of(schema: Schema, features: Any) -> list[int]:
    """One column or several, each by name or by position."""
    single = isinstance(features, str) or not hasattr(features, "__iter__")
    positions = [_position(schema, feature) for feature in ([features] if single else features)]
    if not positions:
        raise YanagiError("Name at least one column.")
    repeated = {schema.names[j] for j in positions if positions.count(j) > 1}
    if repeated:
        raise YanagiError(f"Name each column once; {listing(sorted(repeated))} is repeated.")
    return positions


def _position(schema: Schema, feature: Any) -> int:
    if isinstance(feature, str):
        return schema.index(feature)
    check_number("A column's position", feature, at_least=0, below=schema.array_width or len(schema), whole=True)
    return schema.index(f"x{feature}") if schema.array_width else int(feature)
