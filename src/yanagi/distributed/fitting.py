"""Fitting a Dask DataFrame."""

from collections.abc import Callable
from typing import Any

from yanagi.core.errors import YanagiError
from yanagi.core.progress import steps
from yanagi.distributed.boosting import fit_boosting
from yanagi.distributed.connecting import connected
from yanagi.distributed.forest import fit_forest
from yanagi.distributed.linear import fit_least_squares, fit_ridge
from yanagi.distributed.training import Spread, spread
from yanagi.models.base import ROWS_FOR_ERRORS, Model
from yanagi.models.boosting.base import Boosting
from yanagi.models.internals import keep_errors, refitting
from yanagi.models.linear.least_squares import LinearRegression
from yanagi.models.linear.ridge import Ridge
from yanagi.models.tree.forest import ForestClassifier, ForestRegressor
from yanagi.parallel.threads import limited_to

_FITTERS: dict[Any, Callable[[Any, Spread], None]] = {
    Boosting: fit_boosting,
    ForestRegressor | ForestClassifier: fit_forest,
    LinearRegression: fit_least_squares,
    Ridge: fit_ridge,
}


def fit(model: Model, data: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> None:
    """On the current client."""
    fitter = next((fitter for kind, fitter in _FITTERS.items() if isinstance(model, kind)), None)
    if fitter is None:
        raise YanagiError(
            f"{type(model).__name__} cannot fit a Dask DataFrame; boosting, forests, LinearRegression and Ridge can. "
            "Use one of those, or pass data.compute() or a sample of it."
        )
    with connected(None) as client, limited_to(getattr(model, "n_jobs", None)):
        with steps("Reading the partitions", None):
            table = spread(client, model, data, y, sample_weight, groups, time)
        try:
            sample = table.sample(ROWS_FOR_ERRORS) if table.outcome.transformed else None
            with refitting(model, table.factors, table.outcome, table.n_rows):
                fitter(model, table)
                if sample is not None:
                    keep_errors(model, sample)
        finally:
            table.parts.release()
