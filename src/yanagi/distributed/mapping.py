"""A fitted model over the partitions of a Dask DataFrame. The results are lazy, and keep the frame's index."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd

from yanagi.core.notices import YanagiWarning, collected
from yanagi.data.frames.table import Table
from yanagi.distributed.frames import checked_frame, without_rows
from yanagi.models.base import Model
from yanagi.parallel.threads import limited_to


def mapped(function: Callable[[Any], Any], data: dd.DataFrame, meta: Any) -> Any:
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
    for notice in warnings:
        distributed.warn(YanagiWarning(notice))  # it reaches the client
    if isinstance(meta, pd.Series):
        return pd.Series(values, frame.index, name=meta.name)
    return pd.DataFrame(values, frame.index, meta.columns)


def snapshot(model: Model, data: Any) -> Model:
    """A copy, since the work may run after the model was fitted again. Absent columns are refused now."""
    model.check_fitted()
    with collected():
        model.schema_.names_in(Table(without_rows(checked_frame(data))), type(model).__name__)
    return copy.copy(model)


def floats(data: dd.DataFrame, columns: Any) -> pd.DataFrame:
    return pd.DataFrame(index=without_rows(data).index, columns=columns, dtype=float)


def predict(model: Model, data: Any, scale: str | None) -> dd.Series:
    model = snapshot(model, data)
    outcome = model.outcome_
    example = outcome.task.answers(np.ones((1, *outcome.task.prediction_shape)), scale)  # for its type
    meta = pd.Series(example, name=outcome.name if scale else outcome.label).iloc[:0].set_axis(without_rows(data).index)
    return mapped(functools.partial(model.predict, scale=scale), data, meta)


def predict_proba(model: Model, data: Any) -> dd.DataFrame:
    model = snapshot(model, data)
    return mapped(model.predict_proba, data, floats(data, model.classes_))


def sample_of(data: Any, most: int, seed: int) -> tuple[pd.DataFrame, Any, int]:
    """Up to `most` rows at random, the same whatever the partitions; their positions; and the frame's length."""
    counts = np.asarray(checked_frame(data).map_partitions(len).compute(), np.int64)
    n_rows = int(counts.sum())
    starts = np.cumsum(counts) - counts
    rows = np.sort(np.random.default_rng(seed).choice(n_rows, min(most, n_rows), replace=False))
    own = [found - start for found, start in zip(np.split(rows, rows.searchsorted(starts[1:])), starts, strict=True)]
    pieces = [dask.delayed(pd.DataFrame.take)(*pair) for pair in zip(data.to_delayed(), own, strict=True)]
    return dd.from_delayed(pieces, without_rows(data), verify_meta=False).compute(), rows, n_rows
