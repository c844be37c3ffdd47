"""A process conditioned on its rows, exactly or by Vecchia's approximation."""

from yanagi.gp.exact import ExactPosterior
from yanagi.gp.kernel import Kernel
from yanagi.gp.observations import Observations
from yanagi.gp.vecchia import VecchiaPosterior

Posterior = ExactPosterior | VecchiaPosterior


def condition(
    kernel: Kernel, noise: float, rows: Observations, *, n_neighbors: int | None, n_jobs: int | None
) -> Posterior:
    """The posterior, which is exact where `n_neighbors` is None."""
    if n_neighbors is None:
        return ExactPosterior(kernel, noise, rows, n_jobs)
    return VecchiaPosterior(kernel, noise, rows, n_neighbors)
