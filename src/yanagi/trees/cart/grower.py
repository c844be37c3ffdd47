"""One thread's room for growing trees, one after another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import random_below
from yanagi.jit.decorators import U, kernel
from yanagi.jit.simd import aligned_zeros
from yanagi.parallel.threads import checkpoint
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.growth import grow
from yanagi.trees.cart.objective import Objective
from yanagi.trees.cart.pruning import prune
from yanagi.trees.cart.records import CELL, NODE, PROGRESS, Limits, Samples, SortedRows, TreeState
from yanagi.trees.cart.routing import route
from yanagi.trees.cart.splits.levels import PENALTY_ALONE
from yanagi.trees.cart.splits.sort_rows import BLOCK, MOST_POOLS, TAG_ROOM
from yanagi.trees.cart.splits.split_simd import simd_buffers
from yanagi.trees.levels import DIGITS

_ROUNDING = 1 - 1e-12  # a sum of weights that should equal a limit meets it


def limits_of(
    max_features: int,
    *,
    max_depth: int | None = None,
    max_leaf_nodes: int | None = None,
    min_samples_split: float = 0,
    min_samples_leaf: float = 0,
    min_child_weight: float = 0,
    min_gain: float = -np.inf,
    shuffles: bool = False,
    level_penalty: float = PENALTY_ALONE,
) -> Limits:
    """Limits in the types that the kernel is compiled for. A split has to gain more than `min_gain`."""
    return Limits(
        max_depth=2**31 - 1 if max_depth is None else min(int(max_depth), 2**31 - 1),
        max_leaves=min(int(max_leaf_nodes or 0), 2**31 - 1),
        min_split_size=float(max(min_samples_split, 2 * min_samples_leaf)) * _ROUNDING,
        min_leaf_size=float(min_samples_leaf) * _ROUNDING,
        min_leaf_hessians=float(min_child_weight) * _ROUNDING,
        min_gain=float(min_gain),
        max_features=int(max_features),
        shuffles=bool(shuffles),
        level_penalty=float(level_penalty),
        as_copies=False,
    )


class CartGrower:
    """After `grow`, it holds that tree until the next."""

    def __init__(self, table: CodedTable, width: int) -> None:
        self.table = table.for_one_thread(width)
        n_rows = table.n_rows
        n_levels = table.most_levels
        n_keys = n_rows + 2 * BLOCK
        self._sorted_rows = SortedRows(
            members=aligned_zeros((n_rows,), CELL),
            keys=np.zeros(n_keys, np.int32),
            cells=aligned_zeros((n_keys,), CELL),
            cell_keys=np.empty(n_keys, np.int32),
            order=np.empty(n_keys, np.int32),
            scores=aligned_zeros((n_keys,), np.float64),
            pools=aligned_zeros((max(min(MOST_POOLS, 6 * n_rows), n_levels, width + 1),), CELL),
            words=np.empty(max(2 * n_keys, 3 * (n_levels + 1 + DIGITS)), np.int64),
            tags=np.empty(TAG_ROOM, np.int32),
            ranked=np.empty(n_levels + 1, np.int32),
            simd=simd_buffers(),
        )
        self.state = TreeState(
            nodes=np.zeros(2 * n_rows, NODE),
            values=np.empty((2 * n_rows, width)),
            levels=np.empty(16 * (n_levels + 1), np.int32),
            rows=np.empty(n_keys, np.uint32),
            spare_rows=np.empty(n_keys, np.uint32),
            draws=np.empty(n_rows, np.uint8),
            drawn=aligned_zeros((n_rows,), CELL),
            unseen=np.empty(n_keys, np.int32),
            waiting=np.empty(n_keys, np.int32),
            column_order=np.arange(table.n_columns + 16, dtype=np.int32)[: table.n_columns],
            in_set=np.zeros(n_levels, np.uint8),
            progress=np.zeros(4, PROGRESS)[:1],  # padded, so that threads share no cache line
        )
        self._left_out = np.empty(n_rows + 1, np.uint32)
        self.out_of_bag = self._left_out[:0]
        self.leaves = np.empty(n_rows, np.int32)

    @property
    def nodes(self) -> NDArray[Any]:
        return self.state.nodes[: self.state.progress["n_nodes"][0]]

    def grow(
        self, objective: Objective, limits: Limits, seed: int, rows: int | Any = slice(None), ccp_alpha: float = 0
    ) -> None:
        """`rows` selects the rows to grow on, or is how many to draw with replacement, up to as many as there are."""
        state = self.state
        n_draws = rows if isinstance(rows, int) else 0
        state.draws[:] = 0
        if not n_draws:
            state.draws[rows] = 1
        n_left_out = _plant(
            state,
            samples=objective.samples,
            row_order=objective.row_order,
            n_draws=n_draws,
            seed=seed,
            left_out=self._left_out,
        )
        self.out_of_bag = self._left_out[:n_left_out]
        if self.table.most_levels and isinstance(rows, slice):  # among drawn rows, a heavy row is one noisy row
            limits = limits._replace(as_copies=objective.weights_repeat)
        criterion, caller = objective.compiled(self._sorted_rows)
        while True:
            complete = grow(criterion, self.table.codes, limits, self._sorted_rows, self.state)
            if caller and caller.failure:
                raise caller.failure
            if complete:
                break
            checkpoint()
            if 2 * self.state.progress["n_pooled"][0] > len(self.state.levels):
                self.state = self.state._replace(levels=np.tile(self.state.levels, 4))
        if ccp_alpha > 0:
            prune(self.state, ccp_alpha)
        if objective.smoothing:
            values = self.state.values[: len(self.nodes)]
            weights = self.nodes["weight"][:, None]
            values += (values[0] - values) * (objective.smoothing / (weights + objective.smoothing))
        self.table.centre_thresholds(self.nodes)

    def route(self, rows: NDArray[np.uint32], table: CodedTable | None = None) -> None:
        """Set `leaves[rows]` to the leaves that those rows reach, in this table or in a changed one."""
        route((table or self.table).codes, self.state, rows, self.leaves)


@kernel
def _plant(
    state: TreeState,
    samples: Samples,
    row_order: NDArray[np.uint32],
    n_draws: int,
    seed: int,
    left_out: NDArray[np.uint32],
) -> int:
    """Draw the rows and start a root that holds them. Returns how many were left out."""
    draws = state.draws
    n_in = U(0)
    n_out = U(0)
    step = U(len(samples.weights) > 1)
    for k in range(n_draws):
        draws[U(random_below(~seed, k, len(draws)))] += 1
    for k in range(U(len(row_order))):
        state.rows[n_in] = left_out[n_out] = row = row_order[k]
        n_in += U(draws[row] > 0)
        n_out += U(draws[row] == 0)
        cell = state.drawn[row]
        weight = samples.weights[row * step]
        times = np.float64(draws[row])
        cell.sum_gradients = weight.gradient_scale * times
        cell.sum_hessians = weight.sum_hessians * times
        cell.size = weight.size
        cell.target = samples.targets[row]
    root = state.nodes[0]
    progress = state.progress[0]
    root.begin = 0
    root.end = n_in
    root.depth = 0
    root.seed = seed
    progress.n_nodes = 1
    progress.n_waiting = 0
    progress.n_pooled = 0
    progress.n_unseen = 1
    state.unseen[0] = 0
    return n_out
