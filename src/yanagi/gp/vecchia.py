"""The scaled Vecchia approximation: each row depends only on its nearest neighbours, measured in length scales.

Rows come in random order. The likelihood is the product of each row's density given neighbours among the
rows before it, which is exact when those are all of them.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import scipy

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.gp.exact import NOT_A_COVARIANCE
from yanagi.gp.held_out import MOST_HELD_OUT, HeldOutErrors
from yanagi.gp.kernel import Kernel
from yanagi.gp.observations import Observations
from yanagi.gp.small_solves import factor_room, pair_up, regress_last
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads

Result = TypeVar("Result")

PREDICTION_FACTOR = 4
"""A prediction uses this many times the neighbours of a term of the likelihood."""
_CHUNK_CELLS = 2**18
_LEAST_NOISE = 1e-10  # as a share of the variance; small blocks have no second try at a factorisation
_SLACK = 1.0  # a neighbour may be up to 1 + this times as far as the true one of its rank; few are
_NO_ROW = -1


def _tree(places: Floats) -> "scipy.spatial.KDTree":
    return scipy.spatial.KDTree(places, leafsize=48, balanced_tree=False, compact_nodes=False)


def _nearest(tree: "scipy.spatial.KDTree", places: Floats, count: int) -> Indices:
    count = min(count, tree.n)
    return tree.query(places, count, eps=_SLACK)[1].reshape(len(places), count)


def _cells(block_size: int, rows: Observations) -> int:
    return block_size * max(block_size, rows.points.shape[1] // 2)


def _in_chunks(work: Callable[[slice], Result], n_blocks: int, block_cells: int, n_jobs: int | None) -> list[Result]:
    """Chunks stay in cache, and do not depend on the number of threads."""
    step = max(1, _CHUNK_CELLS // block_cells)
    with blas_threads(1):
        return Threads(n_jobs).map(work, [slice(start, start + step) for start in range(0, max(1, n_blocks), step)])


def conditioning_sets(kernel: Kernel, points: Floats, chosen: Indices, count: int, n_jobs: int | None) -> Indices:
    """For each of the ascending `chosen` rows: its nearest earlier rows, padded with -1, and last the row itself."""
    places = kernel.places(points)
    count = min(count, len(points) - 1)
    sets = np.full((len(chosen), count + 1), _NO_ROW)
    sets[:, -1] = chosen

    def search(tree: "scipy.spatial.KDTree", some: Indices) -> None:
        found = _nearest(tree, places[some[:, -1]], int((count + 6) * tree.n / max(some[0, -1], tree.n / 2)))
        earlier = found < some[:, -1:]
        rank = np.cumsum(earlier, axis=1)
        row, column = np.nonzero(earlier & (rank <= count))
        some[row, rank[row, column] - 1] = found[row, column]

    def search_range(start: int, stop: int) -> None:
        some = sets[np.searchsorted(chosen, start) : np.searchsorted(chosen, stop)]
        if len(some):
            tree = _tree(places[:stop])
            _in_chunks(lambda chunk: search(tree, some[chunk]), len(some), (count + 1) ** 2, n_jobs)

    stop = len(points)
    while stop:  # in a tree of twice the rows, at least half of those found are earlier ones
        start = stop // 2 if stop > 2 * count else 0
        search_range(start, stop)
        stop = start
    return sets


def _jitter(kernel: Kernel, noise: float, rows: Observations) -> float:
    least = _LEAST_NOISE * float(kernel.diagonal(rows.points[:1000]).mean())
    return least if noise / rows.weights.max() < least else 0.0


def _regress(matrices: Floats, noise: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
    """Each block's last row on its others: see `regress_last`."""
    contrasts = np.empty_like(noise)
    solved = targets.copy()
    variances = np.empty(len(noise))
    regress_last(
        matrices, noise, factor=factor_room(noise.shape[1]), targets=solved, contrasts=contrasts, variances=variances
    )
    if not np.isfinite(contrasts).all():
        raise YanagiError(NOT_A_COVARIANCE)
    return contrasts, solved, variances


def vecchia_likelihood(
    kernel: Kernel, noise: float, rows: Observations, sets: Indices, n_jobs: int | None, with_gradient: bool = True
) -> tuple[float, Floats]:
    """The sum of the sets' terms, and its gradient in the logs of the kernel's hyperparameters and of the noise."""
    jitter = _jitter(kernel, noise, rows)

    def terms(chunk: slice) -> Any:
        points, targets, row_weights = rows.take(sets[chunk])
        noises = np.where(sets[chunk] == _NO_ROW, np.inf, noise / row_weights + jitter)
        matrices = kernel.stacked(points)
        contrasts, solved, variances = _regress(matrices, noises, targets)
        if not np.all(variances > 0):
            raise YanagiError(NOT_A_COVARIANCE)
        residuals = np.einsum("bi,bi->b", contrasts, targets)
        ratios = residuals / variances
        value = -0.5 * (np.log(2 * np.pi * variances) + residuals * ratios).sum()
        if not with_gradient:
            return [value]
        # A term changes by contrasts' dK partners.
        partners = (0.5 * (ratios**2 - 1 / variances))[:, None] * contrasts + ratios[:, None] * solved
        weights = matrices
        pair_up(contrasts, partners, weights)
        return [value, *kernel.gradient(points, weights), (contrasts * partners * noise / row_weights).sum()]

    total = np.sum(_in_chunks(terms, len(sets), _cells(sets.shape[1], rows), n_jobs), axis=0)
    return float(total[0]), total[1:]


class VecchiaPosterior:
    """A process that predicts each new row from its nearest training rows."""

    def __init__(self, kernel: Kernel, noise: float, rows: Observations, n_neighbors: int) -> None:
        self.kernel = kernel
        self.noise = noise
        self.rows = rows
        self.n_neighbors = n_neighbors
        self.jitter = _jitter(kernel, noise, rows)
        self._count = min(PREDICTION_FACTOR * n_neighbors, len(rows.points))
        self._block_cells = _cells(self._count + 1, rows)
        self._tree = _tree(kernel.places(rows.points))
        self._log_likelihood: float | None = None
        self._held_out: HeldOutErrors | None = None

    def log_likelihood(self, n_jobs: int | None = None) -> float:
        """The approximate log marginal likelihood of all rows. It costs more than the fit, so it waits to be asked."""
        if self._log_likelihood is None:
            points = self.rows.points
            sets = conditioning_sets(self.kernel, points, np.arange(len(points)), self.n_neighbors, n_jobs)
            self._log_likelihood = vecchia_likelihood(
                self.kernel, self.noise, self.rows, sets, n_jobs, with_gradient=False
            )[0]
        return self._log_likelihood

    def predict(self, points: Floats, with_variance: bool, n_jobs: int | None = None) -> tuple[Floats, Floats]:
        """The function's mean and its variance, which costs nothing more."""
        chunks = _in_chunks(lambda chunk: self._krige(points[chunk])[:2], len(points), self._block_cells, n_jobs)
        mean, variance = map(np.concatenate, zip(*chunks, strict=True))
        return mean, np.maximum(variance, 0)

    def joint(self, points: Floats, n_jobs: int | None = None) -> tuple[Floats, Floats]:
        """The means of `predict`, and the covariance of their errors, whose diagonal is `predict`'s variance."""
        chunks = _in_chunks(lambda chunk: self._krige(points[chunk]), len(points), self._block_cells, n_jobs)
        mean, _, neighbours, contrasts = map(np.concatenate, zip(*chunks, strict=True))
        used, positions = np.unique(neighbours, return_inverse=True)
        everything = np.vstack([self.rows.points[used], points])
        n_new = len(points)
        noise = np.append(self.noise / self.rows.weights[used] + self.jitter, np.zeros(n_new))
        positions = np.column_stack([positions.reshape(neighbours.shape), len(used) + np.arange(n_new)])
        errors = scipy.sparse.csc_array(
            (contrasts.ravel(), (np.arange(n_new).repeat(self._count + 1), positions.ravel()))
        )
        covariance = ((errors * noise) @ errors.T).toarray()
        step = max(1, 16 * _CHUNK_CELLS // len(everything))
        for start in range(0, len(everything), step):
            block = self.kernel.matrix(everything, everything[start : start + step])
            covariance += errors[:, start : start + step] @ (errors @ block).T
        return mean, (covariance + covariance.T) / 2

    def held_out(self, n_jobs: int | None = None) -> HeldOutErrors:
        """The last rows are left out together."""
        n_held = min(MOST_HELD_OUT, len(self.rows.points) // 5)
        if not n_held:
            return HeldOutErrors(np.zeros(1), np.ones(1), np.ones(1))
        if self._held_out is None:
            held = self.rows.take(slice(-n_held, None))
            others = self.rows.take(slice(-n_held))
            without = VecchiaPosterior(self.kernel, self.noise, others, self.n_neighbors)
            mean, variance = without.predict(held.points, True, n_jobs)
            self._held_out = HeldOutErrors(held.targets - mean, variance + self.noise / held.weights, held.weights)
        return self._held_out

    def _krige(self, points: Floats) -> tuple[Floats, Floats, Indices, Floats]:
        neighbours = _nearest(self._tree, self.kernel.places(points), self._count)
        near = self.rows.take(neighbours)
        last = ((0, 0), (0, 1))
        blocks = np.concatenate([near.points, points[:, None]], axis=1)
        targets = np.pad(near.targets, last)
        noise = np.pad(self.noise / near.weights + self.jitter, last)
        contrasts, _, variances = _regress(self.kernel.stacked(blocks), noise, targets)
        return -np.einsum("bi,bi->b", contrasts, targets), variances, neighbours, contrasts
