"""`check`, on a table in memory or on a file of any size."""

import os
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected, warn
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.data.fitting.training import read_weights
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import DATED
from yanagi.data.names import names_found
from yanagi.data.zones import to_clock
from yanagi.io.scoring import read_batches
from yanagi.models.base import Model
from yanagi.models.internals import provenance_of
from yanagi.monitor.concluding import concluded
from yanagi.monitor.result import Check
from yanagi.monitor.watching import Watch
from yanagi.parallel.remote import is_partitioned


@documented()
def check(
    model: Model,
    data: TableLike | str | os.PathLike[str],
    y: ColumnLike | None = None,
    *,
    sample_weight: ColumnLike | None = None,
    time: ColumnLike | None = None,
) -> Check:
    """Compare new rows with those that a model was trained and tested on, and say whether it can still be trusted.

    Parameters
    ----------
    model : fitted model
        One of ours. One from `analyze` or `yanagi fit` also knows its test scores, and so shows a smaller decline.
    data : table, str or Path
        The new rows, with or without the outcome. A file is read a batch at a time.
    y : str or array, optional
        The outcome, if the table does not hold it under its own name.
    sample_weight : str or array, optional
        How much each row counts in the scores. By default it is the column that `analyze` was given, if the table has
        it.
    time : str or array, optional
        The dates by whose periods the figures are also given. By default they are the column that `analyze` was given
        as the time, or else the first column of dates.

    Returns
    -------
    Check
        Its `verdict` is `"ok"`, `"drifted"` or `"degraded"`.

    Examples
    --------
    $diamonds
    >>> train, test = yg.initial_split(diamonds)
    >>> model = yg.LinearRegression("log(price) ~ log(carat)").fit(train)
    >>> in_grams = test.with_columns(test["carat"] * 0.2)
    >>> yg.check(model, in_grams.drop("price")).verdict, yg.check(model, in_grams).verdict
    ('drifted', 'degraded')
    """
    if not isinstance(model, Model):
        raise YanagiError(f"check takes a model that yanagi fitted; got {model!r:.80}. For a file, use yanagi.load.")
    if is_partitioned(data):
        raise YanagiError("check takes a table in memory or a file. Pass the path of the Parquet folder, or a sample.")
    model.check_fitted()
    if isinstance(data, str | os.PathLike):
        if not all(isinstance(role, str | None) for role in (y, sample_weight, time)):
            raise YanagiError("With a file, y, sample_weight and time must be the names of its columns.")
        result = check_file(model, data, y=y, sample_weight=sample_weight, time=time)  # type: ignore[arg-type]
    else:
        result = check_table(model, data, y=y, sample_weight=sample_weight, time=time)
    for notice in result.cautions:
        if notice.code == "training_rows":
            warn(notice)
    return result


def check_table(model: Model, data: TableLike, **roles: ColumnLike | None) -> Check:
    """The same, with no warnings: the result holds all that they would say."""
    watch = Watch(model)
    table = Table.of(data)
    table.check_aligned(**roles)
    with collected():
        watch.add(model.encode(table), *_roles(model, table, **roles))
    return concluded(watch)


def check_file(
    model: Model,
    source: Any,
    *,
    y: str | None = None,
    sample_weight: str | None = None,
    time: str | None = None,
    **reading: Any,
) -> Check:
    """The options are those of `read_table`."""
    watch = Watch(model)
    dated = [column.name for column in model.schema_ if column.kind in DATED]
    wanted = [
        *model.outcome_.expression.columns,
        y,
        sample_weight,
        time,
        _remembered(model, "weights"),
        _remembered(model, "time"),
        *dated,
    ]
    names = [name for name in dict.fromkeys(wanted) if name is not None]
    with collected() as notices:
        for batch in read_batches(source, model.schema_, typed=time is None and not dated, also=names, **reading):
            others = [
                each for each in batch.typed() if each.dtype in (pl.Date, pl.Datetime) and each.name not in batch.others
            ]
            # The last column gives the table its rows, even if it has no other.
            table = Table(
                pl.DataFrame([*batch.others.values(), *others, pl.zeros(len(batch.cells), eager=True).alias("\0")])
            )
            watch.add(batch.data, *_roles(model, table, y=y, sample_weight=sample_weight, time=time))
    for notice in dict.fromkeys(notices):
        if notice.code != "unlike_training":  # the result says so, and how much that matters
            warn(notice)
    return concluded(watch)


def _remembered(model: Model, role: str) -> str | None:
    provenance = provenance_of(model)
    return None if provenance is None else provenance.arguments.get(role)


def _roles(
    model: Model,
    table: Table,
    *,
    y: ColumnLike | None = None,
    sample_weight: ColumnLike | None = None,
    time: ColumnLike | None = None,
) -> tuple[Floats | None, Floats | None, Floats | None]:
    """The truth, the weights and the dates of some rows, as far as the table has them."""
    sources = model.outcome_.expression.columns
    if y is None and len(sources) == 1 and not table.has(sources):
        others = [name for name in table.names if name not in model.schema_.names]
        y = names_found(sources, others).get(sources[0])
    truth = model.truth(table, y) if y is not None or table.has(sources) else None
    if sample_weight is None and table.has([_remembered(model, "weights") or ""]):
        sample_weight = _remembered(model, "weights")
    return truth, read_weights(table, sample_weight), _days(model, table, time)


def _days(model: Model, table: Table, time: ColumnLike | None) -> Floats | None:
    if time is not None:
        found = [table.beside(time, "time")]
        if found[0].kind not in DATED:
            raise YanagiError("time must hold dates, by whose periods the figures are given.", setting="time")
    elif table.matrix is not None:
        return None
    else:
        names = [_remembered(model, "time"), *(column.name for column in model.schema_ if column.kind in DATED)]
        names += [name for name in table.names if name not in model.schema_.names]
        found = (table.values(name) for name in names if name in table.positions)  # type: ignore[assignment]
    values = next((each for each in found if each.kind in DATED), None)
    return None if values is None else np.asarray(to_clock(values.array, values.time_zone), np.float64)
