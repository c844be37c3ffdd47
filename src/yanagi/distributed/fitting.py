"""Fitting a Dask DataFrame."""

from typing import Any

from yanagi.core.progress import steps
from yanagi.distributed.connecting import connected
from yanagi.distributed.training import spread
from yanagi.models.base import Model
from yanagi.models.internals import check_fits_partitions, fit_partitions
from yanagi.parallel.threads import limited_to


def fit(model: Model, data: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> None:
    """On the current client."""
    check_fits_partitions(model)
    with connected(None) as client, limited_to(getattr(model, "n_jobs", None)):
        with steps("Reading the partitions", None):
            table = spread(client, model, data, y, sample_weight, groups, time)
        try:
            fit_partitions(model, table.factors, table.outcome, table.rows)
        finally:
            table.parts.release()
