"""A Gaussian process's part of a model file. It keeps its rows, and is conditioned on them again when it is read."""

from typing import Any

import numpy as np

from yanagi import storage
from yanagi.core.types import Floats
from yanagi.data.design.design import Design
from yanagi.data.formula.factors import Factors
from yanagi.gp.families import kernel_from_json, kernel_to_json
from yanagi.gp.observations import Observations
from yanagi.gp.posterior import condition
from yanagi.gp.scaling import Scaling
from yanagi.models.gp.fitting import MOST_NEIGHBORS, check_exact_fits
from yanagi.models.gp.process import Process

_LARGEST = np.finfo(float).max


def process_to_state(process: Process) -> dict[str, Any]:
    """JSON values and arrays."""
    posterior = process.posterior
    return {
        "design": process.design.to_json(),
        "scaling": vars(process.scaling),
        "kernel": kernel_to_json(posterior.kernel),
        "noise": posterior.noise,
        "optimism": process.optimism,
        "n_neighbors": posterior.n_neighbors,
        "rows": posterior.rows._asdict(),
    }


def process_from_state(state: dict[str, Any], factors: Factors, *, n_rows: int, n_jobs: int | None) -> Process:
    """The reverse, with every part checked. `n_rows` is how many rows, or centres, it should hold."""
    design = Design.from_json(factors, state["design"])
    scaling = Scaling(
        centres=_floats(state["scaling"]["centres"], design.width),
        spreads=_floats(state["scaling"]["spreads"], design.width),
        outcome_centre=storage.checked_number(state["scaling"]["outcome_centre"], -_LARGEST, _LARGEST),
        outcome_spread=storage.checked_number(state["scaling"]["outcome_spread"], np.nextafter(0, 1), _LARGEST),
    )
    rows = Observations(
        points=_floats(state["rows"]["points"], n_rows, design.width),
        targets=_floats(state["rows"]["targets"], n_rows),
        weights=_floats(state["rows"]["weights"], n_rows),
    )
    storage.require(rows.points.size and rows.weights.min() > 0 and scaling.spreads.min() > 0, "a scale is 0")
    kernel = kernel_from_json(state["kernel"]).for_columns(design.sources)
    n_neighbors = state["n_neighbors"]
    if n_neighbors is None:
        check_exact_fits(kernel, n_rows)
    else:
        storage.checked_number(n_neighbors, 1, MOST_NEIGHBORS, whole=True)
    optimism = storage.checked_number(state["optimism"], 1, 2)
    noise = storage.checked_number(state["noise"], 0, _LARGEST)
    posterior = condition(kernel, noise, rows, n_neighbors=n_neighbors, n_jobs=n_jobs)
    return Process(design=design, scaling=scaling, posterior=posterior, optimism=optimism, n_jobs=n_jobs)


def _floats(value: Any, *shape: int) -> Floats:
    return storage.checked_array(value, np.float64, *shape, finite=True)
