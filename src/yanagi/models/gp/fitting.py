"""The steps of fitting a Gaussian process: its rows, its method, its hyperparameters and its held-out errors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import find_copies
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.training import Training
from yanagi.gp.centres import ROWS_IN_A_CENTRE
from yanagi.gp.exact import check_matrices_fit
from yanagi.gp.held_out import optimism
from yanagi.gp.kernel import Kernel
from yanagi.gp.learning import learn
from yanagi.gp.observations import Observations
from yanagi.gp.posterior import condition
from yanagi.gp.search_space import SearchSpace, typical_noise
from yanagi.models.conformal import Residuals
from yanagi.models.gp.process import Process

MOST_EXACT_ROWS = 5000
"""`method="auto"` is exact up to here."""
MOST_NEIGHBORS = 2000


class Learned(NamedTuple):
    """Hyperparameters in scaled units, and the factor by which learning the noise understates a new row's variance."""

    kernel: Kernel
    noise: float
    optimism: float = 1.0


def without_copies(training: Training) -> tuple[Training, Indices]:
    """One of each set of copies, with their mean weight, and the positions of those rows.

    Rows that agree exactly would teach that there is no noise.
    """
    copies = find_copies(training.features, training.outcome)
    if copies is None:
        return training, np.arange(training.n_rows)
    _, firsts, sizes = np.unique(copies, return_index=True, return_counts=True)
    warn(Notice("exact_repeats", count=len(copies) - len(firsts)))
    weights = None if training.weights is None else np.bincount(copies, training.weights) / sizes
    return replace(training.take(firsts), weights=weights), firsts


def choose_method(asked: str, kernel: Kernel, n_rows: int) -> str:
    """Settle "auto", and refuse a method that does not suit so many rows."""
    if asked == "vecchia":
        return "vecchia"
    if asked == "auto" and n_rows > MOST_EXACT_ROWS:
        warn(Notice("vecchia", most=MOST_EXACT_ROWS))
        return "vecchia"
    if asked == "centres" and n_rows < ROWS_IN_A_CENTRE:
        raise YanagiError(
            f"method='centres' needs {ROWS_IN_A_CENTRE} rows or more; got n_samples={n_rows}.", setting="method"
        )
    check_exact_fits(kernel, n_rows)
    return "centres" if asked == "centres" else "exact"


def check_exact_fits(kernel: Kernel, n_rows: int) -> None:
    """Refuse an exact process that memory cannot hold."""
    n_matrices = 2 * len(kernel.parts()) - 1
    check_matrices_fit(n_rows, n_matrices, "An exact Gaussian process", "Use method='vecchia'.")


def learn_hyperparameters(
    kernels: list[Kernel],
    rows: Observations,
    *,
    noise: float | None,
    optimize: bool | str,
    sources: Indices,
    pooling: float,
    most_rows: int | None,
    n_neighbors: int | None,
    n_jobs: int | None,
) -> Learned:
    """The likeliest of the `kernels` on the first `most_rows`, as far as `optimize` allows. No `noise` means "auto"."""
    start = typical_noise(rows) if noise is None else noise
    learns_noise = optimize is True and start > 0
    if not (optimize and (learns_noise or kernels[0].hyperparameters())):
        return Learned(kernels[0], start)
    rows = rows.take(slice(most_rows))
    if learns_noise and noise is None:
        start *= float(rows.weights.mean())
    spaces = [
        SearchSpace(kernel, noise=start, learn_noise=learns_noise, rows=rows, sources=sources, pooling=pooling)
        for kernel in kernels
    ]
    kernel, learned_noise = learn(spaces, rows, n_neighbors, n_jobs)
    if not learns_noise:
        return Learned(kernel, start)
    return Learned(kernel, learned_noise, optimism(len(spaces[0].given), len(rows.targets)))


def held_out_residuals(process: Process, outcome: Floats, positions: Indices) -> Residuals:
    """Each row's error when it is left out. `positions` are those of the posterior's rows in `outcome`."""
    posterior = process.posterior
    rows = posterior.rows
    copies = find_copies(Columns(rows.points), rows.targets)
    if copies is not None:  # as one row of their summed weight they give the same fit, and leave together
        firsts = np.unique(copies, return_index=True)[1]
        positions = positions[firsts]
        merged = rows.take(firsts)._replace(weights=np.bincount(copies, rows.weights).astype(np.float64))
        posterior = condition(
            posterior.kernel, posterior.noise, merged, n_neighbors=posterior.n_neighbors, n_jobs=process.n_jobs
        )
    scaled_errors, _, weights = posterior.held_out(process.n_jobs)
    errors = scaled_errors * process.scaling.outcome_spread
    last = positions[-len(errors) :]
    return Residuals(rows=last, errors=errors, weights=weights, predictions=outcome[last] - errors)
