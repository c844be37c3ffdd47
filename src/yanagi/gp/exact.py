"""The exact process: one Cholesky factor of all rows' covariance.

The upper triangle of a C matrix is the lower triangle of its transpose, which LAPACK takes without a copy.
"""

import ctypes
import os
import sys
from pathlib import Path

import numpy as np
from scipy.linalg import blas, lapack

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.gp.held_out import MOST_HELD_OUT, HeldOutErrors
from yanagi.gp.kernel import Kernel
from yanagi.gp.observations import Observations
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import checkpoint, thread_count

_JITTERS = (0.0, 1e-10, 1e-8, 1e-6, 1e-4)  # as shares of the mean variance
_LEAST_PIVOT = 1e-13  # a smaller share of a row's variance is rounding error
_BLOCK_CELLS = 2**22
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
NOT_A_COVARIANCE = (
    "The kernel's matrix on these rows is not a covariance: it is not positive definite, or not finite. "
    "Check the kernel, raise noise, or use normalize=True."
)


def _memory_bytes() -> int:
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # a MEMORYSTATUSEX, which begins with its size; the total comes next
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return int(status[1])
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(total, int(limit)) if limit.isdigit() else total


def check_matrices_fit(n_rows: int, n_matrices: int, job: str, remedy: str) -> None:
    """Refuse square matrices that would take more than half of the machine's memory."""
    needed = 8 * n_rows**2 * n_matrices
    allowed = _memory_bytes() // 2
    if needed > allowed:
        raise YanagiError(
            f"{job} on {n_rows:,} rows needs {needed / 1e9:,.1f} GB of memory, and the limit here is "
            f"{allowed / 1e9:,.1f} GB, half of the machine's. {remedy}"
        )


def _factorise(kernel: Kernel, noise: float, rows: Observations) -> tuple[Floats, float]:
    """The lower Cholesky factor, and the least jitter with which it could be trusted."""
    for share in _JITTERS:
        matrix = kernel.stacked(rows.points[None])[0]
        jitter = share * float(matrix.diagonal().mean())
        diagonal = matrix.diagonal() + noise / rows.weights + jitter
        np.fill_diagonal(matrix, diagonal)
        factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if not failed and np.all(factor.diagonal() ** 2 > _LEAST_PIVOT * diagonal):
            return factor, jitter
    raise YanagiError(NOT_A_COVARIANCE)


class ExactPosterior:
    """A process conditioned on all its rows."""

    n_neighbors = None

    def __init__(self, kernel: Kernel, noise: float, rows: Observations, n_jobs: int | None = None) -> None:
        self.kernel = kernel
        self.noise = noise
        self.rows = rows
        with blas_threads(thread_count(n_jobs)):
            self.factor, self.jitter = _factorise(kernel, noise, rows)
        whitened = blas.dtrsv(self.factor, rows.targets, lower=True)
        self.coefficients = blas.dtrsv(self.factor, whitened, lower=True, trans=True)
        log_determinant = 2 * np.log(self.factor.diagonal()).sum()
        self._log_likelihood = -0.5 * float((whitened**2).sum() + log_determinant + len(whitened) * np.log(2 * np.pi))
        self._held_out: HeldOutErrors | None = None

    def log_likelihood(self, n_jobs: int | None = None) -> float:
        """The log marginal likelihood of the rows."""
        return self._log_likelihood

    def predict(self, points: Floats, with_variance: bool, n_jobs: int | None = None) -> tuple[Floats, Floats]:
        """The function's mean, and its variance if asked for."""
        mean = np.empty(len(points))
        variance = np.zeros(len(points))
        step = max(256, _BLOCK_CELLS // len(self.factor))
        with blas_threads(thread_count(n_jobs)):
            for start in range(0, len(points), step):
                checkpoint()
                block = slice(start, start + step)
                mean[block], whitened = self._project(points[block], with_variance)
                if with_variance:
                    variance[block] = self.kernel.diagonal(points[block]) - np.einsum("ij,ij->j", whitened, whitened)
        return mean, np.maximum(variance, 0)

    def joint(self, points: Floats, n_jobs: int | None = None) -> tuple[Floats, Floats]:
        """The function's mean and its full covariance."""
        with blas_threads(thread_count(n_jobs)):
            mean, whitened = self._project(points, whiten=True)
            return mean, self.kernel.matrix(points, points) - whitened.T @ whitened

    def held_out(self, n_jobs: int | None = None) -> HeldOutErrors:
        """Each of the last rows is left out in turn. That needs only the last corner of the factor's inverse."""
        if self._held_out is None:
            last = slice(-MOST_HELD_OUT, None)
            with blas_threads(thread_count(n_jobs)):
                inverse = lapack.dtrtri(self.factor[last, last], lower=True)[0]
            variances = 1 / np.einsum("ij,ij->j", inverse, inverse)
            self._held_out = HeldOutErrors(self.coefficients[last] * variances, variances, self.rows.weights[last])
        return self._held_out

    def _project(self, points: Floats, whiten: bool) -> tuple[Floats, Floats]:
        cross = self.kernel.matrix(points, self.rows.points)
        mean = np.einsum("ij,j->i", cross, self.coefficients)
        return mean, blas.dtrsm(1.0, self.factor, cross.T, lower=True, overwrite_b=True) if whiten else cross


def exact_likelihood(kernel: Kernel, noise: float, rows: Observations) -> tuple[float, Floats]:
    """The log marginal likelihood, and its gradient in the logs of the kernel's hyperparameters and of the noise.

    The whole gradient comes from one matrix, (αα' - K⁻¹) / 2, which takes the factor's place in memory.
    """
    posterior = ExactPosterior(kernel, noise, rows)
    inverse = lapack.dpotri(posterior.factor, lower=True, overwrite_c=True)[0]
    weights = blas.dsyr(-1.0, posterior.coefficients, a=inverse, lower=True, overwrite_a=True).T
    np.fill_diagonal(weights, weights.diagonal() / 2)  # each entry above it stands for two
    by_noise = (weights.diagonal() * noise / rows.weights).sum()
    return posterior.log_likelihood(), -np.append(kernel.gradient(rows.points[None], weights[None]), by_noise)
