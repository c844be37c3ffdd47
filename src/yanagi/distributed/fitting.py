"""Fitting a Dask DataFrame."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from yanagi.core.progress import steps
from yanagi.core.types import ColumnLike, TableLike
from yanagi.data.fitting.training import FitContext
from yanagi.distributed.connecting import connected
from yanagi.distributed.training import spread
from yanagi.models.base import Model
from yanagi.models.internals import check_fits_partitions, fit_partitions
from yanagi.parallel.threads import limited_to


def fit(
    model: Model, data: TableLike, callbacks: tuple[Callable[[Any], bool | None], ...], **roles: ColumnLike | None
) -> None:
    """On the current client."""
    check_fits_partitions(model)
    with connected(None) as client, limited_to(getattr(model, "n_jobs", None)):
        with steps("Reading the partitions", None):
            table = spread(client, model, data, roles)
        header = replace(table.rows.header, context=FitContext(callbacks=callbacks))
        try:
            fit_partitions(model, table.factors, table.outcome, replace(table.rows, header=header))
        finally:
            table.parts.release()
