"""The fitted model: the average of several networks' scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.losses.links import Link
from yanagi.network.layers import Architecture, Network
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads

_ROWS_IN_A_BLOCK = 512


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkEnsemble:
    """It predicts `link(baseline + unit * the networks' mean outputs)`."""

    architecture: Architecture
    parameters: NDArray[np.float32]
    """(networks, parameters)"""
    baseline: Floats
    unit: float
    link: Link

    @cached_property
    def networks(self) -> list[Network]:
        """In float64. BLAS adds in an order that follows the number of rows, and in float32 that would show."""
        return [Network(self.architecture, parameters.astype(np.float64)) for parameters in self.parameters]

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "networks"}

    def scores(self, features: Columns, n_jobs: int | None = None) -> Floats:
        """(rows, outputs). The blocks are the same on any number of threads, and so are the results."""
        scores = np.empty((features.n_rows, self.architecture.n_outputs))
        networks = self.networks

        def fill(start: int) -> None:
            rows = slice(start, start + _ROWS_IN_A_BLOCK)
            inputs = self.architecture.coding.encode(features.take(rows), np.float64)
            total = sum(network.outputs(inputs) for network in networks)
            scores[rows] = self.baseline + self.unit / len(networks) * total

        with blas_threads(1):
            Threads(n_jobs).map(fill, range(0, features.n_rows, _ROWS_IN_A_BLOCK))
        return scores
