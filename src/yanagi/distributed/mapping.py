"""A fitted model over the partitions of a Dask DataFrame. The results are lazy, and keep the frame's index."""

import copy
import functools
from collections.abc import Callable
from numbers import Real
from typing import Any

import dask
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd

from yanagi.core.errors import YanagiError
from yanagi.core.notices import YanagiWarning, collected
from yanagi.data.frames.table import Table
from yanagi.data.names import unique_names
from yanagi.distributed.frames import checked_frame, without_rows
from yanagi.models.base import Model
from yanagi.models.internals import check_one_prediction, encoded_with_offset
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


def snapshot(model: Model, data: Any, offset: Any = None) -> Model:
    """A copy, since the work may run after the model was fitted again. Absent columns are refused now."""
    model.check_fitted()
    with collected():
        empty = Table(without_rows(checked_frame(data)))
        if offset is None and not model.factors_.has_offset:
            model.schema_.names_in(empty, type(model).__name__)
        else:
            encoded_with_offset(model, empty, offset)
    return copy.copy(model)


def floats(data: dd.DataFrame, columns: Any) -> pd.DataFrame:
    return pd.DataFrame(index=without_rows(data).index, columns=columns, dtype=float)


def _with_offset(data: Any, offset: Any) -> tuple[Any, dict[str, Any]]:
    """The frame, and the argument by which each of its partitions finds its offset."""
    if offset is None:
        return data, {}
    if isinstance(offset, str | Real):
        return data, {"offset": offset}
    if not (isinstance(offset, dd.Series) and offset.npartitions == checked_frame(data).npartitions):
        raise YanagiError(
            "Beside a Dask DataFrame, offset must be a column's name or a Dask Series with the same partitions."
        )
    (name,) = unique_names(["offset"], list(map(str, data.columns)))
    return data.assign(**{name: offset}), {"offset": name}


def predict(model: Model, data: Any, scale: str | None, offset: Any = None) -> dd.Series:
    data, options = _with_offset(data, offset)
    model = snapshot(model, data, **options)
    check_one_prediction(model)
    outcome = model.outcome_
    example = outcome.task.answers(np.ones((1, *outcome.task.prediction_shape)), scale)  # for its type
    meta = pd.Series(example, name=outcome.name if scale else outcome.label).iloc[:0].set_axis(without_rows(data).index)
    return mapped(functools.partial(model.predict, scale=scale, **options), data, meta)


def predict_proba(model: Model, data: Any, offset: Any = None) -> dd.DataFrame:
    data, options = _with_offset(data, offset)
    model = snapshot(model, data, **options)
    return mapped(functools.partial(model.predict_proba, **options), data, floats(data, model.classes_))


def sample_of(data: Any, most: int, seed: int) -> tuple[pd.DataFrame, Any, int]:
    """Up to `most` rows at random, the same whatever the partitions; their positions; and the frame's length."""
    counts = np.asarray(checked_frame(data).map_partitions(len).compute(), np.int64)
    n_rows = int(counts.sum())
    starts = np.cumsum(counts) - counts
    rows = np.sort(np.random.default_rng(seed).choice(n_rows, min(most, n_rows), replace=False))
    own = [found - start for found, start in zip(np.split(rows, rows.searchsorted(starts[1:])), starts, strict=True)]
    pieces = [dask.delayed(pd.DataFrame.take)(*pair) for pair in zip(data.to_delayed(), own, strict=True)]
    return dd.from_delayed(pieces, without_rows(data), verify_meta=False).compute(), rows, n_rows
