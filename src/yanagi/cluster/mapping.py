"""A fitted model over the partitions of a Dask DataFrame. The results are lazy, and keep the frame's index."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import polars as pl

from yanagi.cluster.training import checked_frame
from yanagi.errors import YanagiError, YanagiWarning, collected
from yanagi.explain import shap
from yanagi.explain.result import Explanation
from yanagi.models.base import Model
from yanagi.native.random import seed_from
from yanagi.native.threads import limited_to
from yanagi.table.frames import Table
from yanagi.table.values import level_text

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_SAMPLE_ROWS = 2_000
_ROWS_TO_TRY = 100


def _mapped(function: Callable[[Any], Any], data: dd.DataFrame, meta: Any) -> Any:
    """`function` gives an array with the columns of `meta`. It goes into the graph once."""
    once = dask.delayed(functools.partial(_labelled, function, meta), traverse=False, pure=False)
    return data.map_partitions(_call, once, meta=meta)


def _call(frame: pd.DataFrame, function: Callable[[Any], Any]) -> Any:
    return function(frame)


def _labelled(function: Callable[[Any], Any], meta: Any, frame: pd.DataFrame) -> Any:
    if not len(frame):
        return meta
    with limited_to(1), collected() as warnings:
        values = function(frame)
    for message in warnings:
        distributed.warn(message, YanagiWarning)  # it reaches the client
    if isinstance(meta, pd.Series):
        return pd.Series(values, frame.index, name=meta.name)
    return pd.DataFrame(values, frame.index, meta.columns)


def _snapshot(model: Model, data: Any) -> Model:
    """A copy, since the work may run after the model was fitted again. Absent columns are refused now."""
    model.check_fitted()
    with collected():
        model.schema_._names_in(Table(checked_frame(data)._meta), type(model).__name__)
    return copy.copy(model)


def _floats(data: dd.DataFrame, columns: Any) -> pd.DataFrame:
    return pd.DataFrame(index=data._meta.index, columns=columns, dtype=float)


def predict(model: Model, data: Any, scale: str | None) -> dd.Series:
    model = _snapshot(model, data)
    outcome = model.outcome_
    example = outcome.rescale(np.empty(0), scale) if outcome.classes is None else model.classes_
    meta = pd.Series(example, name=outcome.name if scale else outcome.label).iloc[:0].set_axis(data._meta.index)
    return _mapped(functools.partial(model.predict, scale=scale), data, meta)


def predict_proba(model: Model, data: Any) -> dd.DataFrame:
    model = _snapshot(model, data)
    return _mapped(model.predict_proba, data, _floats(data, model.classes_))


def sample_of(data: Any, most: int, seed: int) -> tuple[pd.DataFrame, Any, int]:
    """Up to `most` rows at random, the same whatever the partitions; their positions; and the frame's length."""
    counts = np.asarray(checked_frame(data).map_partitions(len).compute(), np.int64)
    n_rows, starts = int(counts.sum()), np.cumsum(counts) - counts
    rows = np.sort(np.random.default_rng(seed).choice(n_rows, min(most, n_rows), replace=False))
    own = [found - start for found, start in zip(np.split(rows, rows.searchsorted(starts[1:])), starts, strict=True)]
    pieces = [dask.delayed(pd.DataFrame.take)(*pair) for pair in zip(data.to_delayed(), own, strict=True)]
    return dd.from_delayed(pieces, data._meta, verify_meta=False).compute(), rows, n_rows


@dataclass(frozen=True, repr=False, eq=False)
class PartitionedShapValues(Explanation):
    """In each row, `base_value` and the `values` add up to the prediction on `scale`."""

    values: dd.DataFrame
    """Lazy, with a column for each feature, or one such as `carat[yes]` for each feature and class."""
    sample: shap.ShapValues
    """The values of up to 2,000 random rows. `table` and the plots are its own."""
    n_rows: int

    @property
    def base_value(self) -> Any:
        return self.sample.base_value

    @property
    def features(self) -> list[str]:
        return self.sample.features

    @property
    def scale(self) -> str:
        return self.sample.scale

    @property
    def method(self) -> str:
        return self.sample.method

    @property
    def table(self) -> pl.DataFrame:
        return self.sample.table

    @cached_property
    def importance(self) -> pl.DataFrame:
        """`feature` and `importance`, the mean absolute value over all rows, largest first."""
        sizes = self.values.abs().mean().compute().to_numpy().reshape(len(self.features), -1).mean(axis=1)
        table = pl.DataFrame({"feature": self.features, "importance": sizes})
        return table.sort("importance", descending=True, maintain_order=True)

    @property
    def _heading(self) -> str:
        return f"{self.sample._heading}, a sample of {self.n_rows:,}"

    @property
    def _shown(self) -> pl.DataFrame:
        return self.sample.importance

    def plot(self, *args: Any, **options: Any) -> "Plot":
        """A beeswarm of the sample."""
        return self.sample.plot(*args, **options)

    def plot_dependence(self, *args: Any, **options: Any) -> "Plot":
        """One feature's SHAP values in the sample against its own values."""
        return self.sample.plot_dependence(*args, **options)


def shap_values(model: Any, data: Any, background: Any, **options: Any) -> PartitionedShapValues:
    """Every partition is compared with the same background, so the values do not depend on the partitions."""
    if not isinstance(model, Model):
        raise YanagiError("On a Dask DataFrame, shap_values takes a yanagi model. Otherwise pass a sample of the rows.")
    model, options["random_state"] = _snapshot(model, data), (seed := seed_from(options["random_state"]))
    rows, _, n_rows = sample_of(data, _SAMPLE_ROWS, seed)
    explain: Any = functools.partial(shap.shap_values, model, **options, progress=False)
    with collected():  # the partitions warn of the same things
        if background is None and "background" in explain(rows.iloc[:_ROWS_TO_TRY]).method:
            background = rows
        sample = explain(rows, background)
    names = sample.features
    if sample.values.ndim > 2:
        names = [f"{name}[{level_text(label)}]" for name in names for label in model.outcome_.classes or ()]
    values = _mapped(
        lambda frame: explain(frame, background).values.reshape(len(frame), -1), data, _floats(data, names)
    )
    return PartitionedShapValues(values, sample, n_rows)
