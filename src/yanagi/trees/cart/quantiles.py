"""Quantile regression forests: a row's outcome is distributed as those of the training rows in its leaves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel
from yanagi.parallel.threads import Threads, spans
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF

_BLOCK_CELLS = 20_000_000


@dataclass(frozen=True, eq=False, kw_only=True)
class LeafMates:
    """The training rows, in the order of their outcomes."""

    leaves: NDArray[np.int32]  # (rows, trees)
    outcomes: Floats
    weights: Floats

    @staticmethod
    def of(leaves: NDArray[np.int32], outcomes: Floats, weights: Floats | None) -> "LeafMates":
        order = np.argsort(outcomes, kind="stable")
        return LeafMates(
            leaves=leaves[order],
            outcomes=outcomes[order],
            weights=np.ones(len(order)) if weights is None else weights[order],
        )

    def suits(self, ensemble: TreeEnsemble) -> bool:
        """Whether these can be the rows that the trees were grown on."""
        starts = ensemble.tree_starts
        if not ((starts[:-1] <= self.leaves) & (self.leaves < starts[1:])).all() or (self.weights <= 0).any():
            return False
        reached = np.bincount(self.leaves.ravel(), minlength=starts[-1]) > 0
        return bool((reached == (ensemble.nodes.feature == LEAF)).all())

    def quantiles(self, ensemble: TreeEnsemble, columns: Columns, wanted: Floats, n_jobs: int | None) -> Floats:
        """(rows, quantiles): the lowest outcome that has that share of the row's weight at or below it."""
        if "_shares" not in vars(self):
            vars(self)["_shares"] = self._shares_in_leaves(len(ensemble.nodes.feature))
        shares = vars(self)["_shares"]
        threads = Threads(n_jobs)
        found = np.empty((columns.n_rows, len(wanted)), np.int64)
        mates_a_row = self.leaves.size * 2 * ensemble.n_trees / shares.shape[0]

        def find(span: tuple[int, int]) -> None:
            leaves = ensemble.leaves(columns.take(slice(*span)))
            mates = _marking(leaves, np.full(leaves.size, 1 / ensemble.n_trees), shares.shape[0]) @ shares
            mates.sort_indices()
            _first_to_reach(mates.indptr.astype(np.int64), mates.data, wanted, found[slice(*span)])
            found[slice(*span)] = mates.indices[found[slice(*span)]]

        n_blocks = max(threads.count, int(columns.n_rows * mates_a_row / _BLOCK_CELLS) + 1)
        threads.map(find, spans(columns.n_rows, n_blocks))
        return self.outcomes[found]

    def _shares_in_leaves(self, n_nodes: int) -> Any:
        """Sparse (nodes, rows): each row's share of the weight in its leaves."""
        leaves = self.leaves.ravel()
        weights = np.repeat(self.weights, self.leaves.shape[1])
        return _marking(self.leaves, weights / np.bincount(leaves, weights)[leaves], n_nodes).T.tocsr()


def _marking(leaves: NDArray[np.int32], marks: Floats, n_nodes: int) -> Any:
    from scipy.sparse import csr_array

    starts = np.arange(len(leaves) + 1) * leaves.shape[1]
    return csr_array((marks, leaves.ravel(), starts), shape=(len(leaves), n_nodes))


@kernel
def _first_to_reach(starts: NDArray[np.int64], shares: Floats, wanted: Floats, found: NDArray[np.int64]) -> None:
    for row in range(len(found)):
        for k in range(len(wanted)):
            at = starts[row]
            total = shares[U(at)]
            while total < wanted[k] - 1e-12 and at + 1 < starts[row + 1]:
                at += 1
                total += shares[U(at)]
            found[row, k] = at
