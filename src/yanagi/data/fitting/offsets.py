"""Offsets: a known part of each row's score, such as the log of an exposure.

An offset is computed from columns, by the formula's `offset()` or a column's name, or it is given as an array. Those
columns are inputs of the model, but no features. What leaves this module is on the scale of the model's own scores:
(rows,), or (rows, classes) for more than two classes. Of two classes, that is the log-odds of the second.
"""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.factors import Factors
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import Values


def training_offset(
    dataset: Dataset, factors: Factors, outcome: Outcome, columns: Columns, rows: Indices | None = None
) -> Floats | None:
    """Of the `rows` that count, whose encoded `columns` are given."""
    if not factors.has_offset:
        return None
    if factors.formula.offset is None:
        offset = _read(dataset.table, dataset.offset, "offset")
        offset = offset if rows is None else offset[rows]
    else:
        offset = factors.evaluate_offset(columns)
    check_finite(
        offset, rows if dataset.positions is None else dataset.positions[slice(None) if rows is None else rows]
    )
    return as_scores(offset, outcome)


def encode_with_offset(
    data: Any, given: Any, factors: Factors, outcome: Outcome, *, owner: str, argument: str, n_jobs: int | None = None
) -> tuple[Columns, Floats | None]:
    """New rows and their offset. One that is `given` replaces the model's own, whose columns may then be absent."""
    if given is None:
        columns = factors.inputs.encode(data, n_jobs, owner)
        return columns, offset_of_columns(columns, factors, outcome, argument)
    if not factors.has_offset:
        raise YanagiError(f"{owner} is fitted without an offset, so it takes no {argument}. Leave it out.")
    if isinstance(data, Columns):
        columns = data
        table = Table(np.empty((data.n_rows, 0)))
    else:
        table = Table.of(data)
        columns = factors.encode_predictors(table, n_jobs, owner)
    if isinstance(given, Real):
        shape = (table.n_rows, outcome.n_classes) if outcome.n_classes > 2 else (table.n_rows,)
        return columns, as_scores(np.full(shape, float(given)), outcome)
    return columns, as_scores(_missing_if_infinite(_read(table, given, argument)), outcome)


def offset_of_columns(columns: Columns, factors: Factors, outcome: Outcome, argument: str = "offset") -> Floats | None:
    """The model's own offset for new rows, or None if it has none. It is NaN where it is missing."""
    if factors.formula.offset is not None and outcome.exposure is not None:
        return _log_of_exposure(columns.column(factors.inputs.index(outcome.exposure)), outcome.exposure)
    if factors.formula.offset is not None:
        return as_scores(_missing_if_infinite(factors.evaluate_offset(columns)), outcome)
    if factors.has_offset:
        raise YanagiError(
            f"The model is fitted with an array as its offset, so it needs these rows' offset too. Pass {argument}=, "
            "or fit with the offset in a column, as offset='name', which every later step finds by itself."
        )
    return None


def as_scores(offset: Floats, outcome: Outcome) -> Floats:
    """From the user's offset to the model's. The user's speaks of the positive class, so this is its own reverse."""
    n_classes = outcome.n_classes
    if n_classes > 2 and offset.shape[1:] != (n_classes,):
        raise YanagiError(f"With {n_classes} classes, the offset must be an array with a column for each class.")
    if n_classes <= 2 and offset.ndim > 1:
        raise YanagiError(f"The offset must hold one number a row; its shape is {offset.shape}.")
    return -offset if n_classes == 2 and outcome.positive == 0 else offset


def check_finite(offset: Floats, positions: Indices | None = None) -> None:
    """Refuse an offset that a fit cannot use. `positions` are the rows' places in the user's table."""
    unusable = _unusable(offset)
    if unusable.any():
        row = int(unusable.argmax() if positions is None else positions[unusable.argmax()])
        raise YanagiError(
            f"The offset must be a finite number in every row, but is not in row {row + 1:,}. Fill it in, or remove "
            "such rows, as those with an exposure of 0."
        )


def _log_of_exposure(exposures: NDArray[Any], name: str) -> Floats:
    """An exposure of 0 gives minus infinity, and so a prediction of 0."""
    is_usable = (exposures >= 0) & (exposures < np.inf)
    if not is_usable.all():
        warn(Notice("no_exposure", column=name, count=int((~is_usable).sum())))
    with np.errstate(divide="ignore"):
        return np.log(np.where(is_usable, exposures, np.nan), dtype=np.float64)


def _read(table: Table, given: Any, argument: str) -> Floats:
    shape: tuple[int, ...] = () if isinstance(given, str | Values) else np.shape(given)
    if len(shape) == 2 and shape[1] > 1:
        table.check_aligned(**{argument: given})
        by_class = Table.of(given)
        return np.column_stack([_read(table, by_class.values(name), argument) for name in by_class.names])
    values = table.beside(given, argument)
    if values.kind != "number" and not values.missing.all():
        raise YanagiError(f"{argument} must be numbers.")
    return np.where(values.missing, np.nan, values.array).astype(np.float64, copy=False)


def _unusable(offset: Floats) -> NDArray[np.bool_]:
    finite = np.isfinite(offset)
    return ~np.asarray(finite if offset.ndim == 1 else finite.all(axis=1))


def _missing_if_infinite(offset: Floats) -> Floats:
    unusable = _unusable(offset)
    if not unusable.any():
        return offset
    warn(Notice("missing_offset", count=int(unusable.sum())))
    offset = offset.copy()
    offset[unusable] = np.nan
    return offset
