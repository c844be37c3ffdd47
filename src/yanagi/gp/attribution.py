"""Each input's part in how far a process's mean at a row lies from its mean over a background.

The mean is a sum of kernels, each a function of a squared distance, to which every input adds its own term. From a
reference to a row, a kernel's change is shared among the inputs as the change in that squared distance is. A row's
parts are those from some references, less the mean parts of the background rows, so they add up to the right total.
"""

import numpy as np

from yanagi.core.types import Floats
from yanagi.gp.exact import ExactPosterior
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads

_REFERENCES = 16
_CELLS_IN_A_BLOCK = 2**14
_SHORTEST_SECANT = 1e-6  # below this, rounding would spoil the slope


def shared_by_distance(posterior: ExactPosterior, points: Floats, background: Floats, n_jobs: int | None) -> Floats:
    """(rows, inputs), for a kernel that is a function of the distance between its `places`."""
    kernel = posterior.kernel
    centres = kernel.places(posterior.rows.points)
    with_ones = np.column_stack([centres, np.ones(len(centres))]) * posterior.coefficients[:, None]

    def seen_from_centres(rows: Floats) -> tuple[Floats, Floats, Floats]:
        places = kernel.places(rows)
        squares = (places**2).sum(axis=1, keepdims=True) - 2 * places @ centres.T  # less what the centre alone adds
        return places, squares, kernel.matrix(rows, posterior.rows.points)

    def from_references(rows: Floats) -> Floats:
        places, squares, covariances = seen_from_centres(rows)
        parts = np.zeros_like(places)
        runs, slopes = np.empty((2, *squares.shape))
        for start, start_squares, start_covariances in references:
            np.subtract(squares, start_squares, out=runs)
            runs[np.abs(runs) < _SHORTEST_SECANT] = np.inf
            np.subtract(covariances, start_covariances, out=slopes)
            slopes /= runs
            sums = slopes @ with_ones
            # The change in an input's term is (x - c)² - (r - c)², which is (x - r)(x + r - 2c).
            parts += (places - start) * ((places + start) * sums[:, -1:] - 2 * sums[:, :-1])
        return parts / len(references)

    step = 1 + _CELLS_IN_A_BLOCK // len(centres)
    with blas_threads(1):
        chosen = np.unique(np.arange(_REFERENCES) * len(background) // _REFERENCES)
        references = list(zip(*seen_from_centres(background[chosen]), strict=True))
        blocks = [points[start : start + step] for start in range(0, len(points), step)]
        return np.concatenate(Threads(n_jobs).map(from_references, blocks)) - from_references(background).mean(axis=0)
