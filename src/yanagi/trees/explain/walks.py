"""The scores at every step of turning a background row into a row, from one pass through each tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel
from yanagi.parallel.threads import Threads, spans
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.predict.walk import goes_right

_PASSES_IN_A_CALL = 2_000_000  # of a walk through a tree: short enough for Ctrl-C


@kernel
def add_walk_gains(
    nodes: Any,
    sets: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    row: Floats,
    others: Floats,
    turns: NDArray[np.int64],
    stack: NDArray[np.int64],
    gains: Floats,
) -> None:
    """Add to `gains[walk, step, output]` the score at a step less that at the one before, if there is one."""
    for tree in range(U(len(tree_outputs))):
        for walk in range(U(len(others))):
            stack[0, 0] = tree_starts[tree]
            stack[0, 1] = 0
            stack[0, 2] = gains.shape[1] - 1
            top = 1
            while top > 0:  # the steps from `low` until `high` reach this node
                top -= 1
                node = U(stack[top, 0])
                low = stack[top, 1]
                high = stack[top, 2]
                while nodes.feature[node] >= 0:
                    feature = U(nodes.feature[node])
                    left = U(nodes.left[node])
                    change = turns[walk, feature] + 1
                    side = goes_right(nodes, sets, node, row[feature] if change <= low else others[walk, feature])
                    if low < change < high and goes_right(nodes, sets, node, row[feature]) != side:
                        stack[top, 0] = left + U(not side)
                        stack[top, 1] = change
                        stack[top, 2] = high
                        top = top + 1
                        high = change
                    node = left + U(side)
                for j in range(U(nodes.value.shape[1])):
                    gains[walk, U(low), U(tree_outputs[tree]) + j] += nodes.value[node, j]
                    gains[walk, U(high), U(tree_outputs[tree]) + j] -= nodes.value[node, j]


def walk_scores(
    ensemble: TreeEnsemble,
    columns: Columns,
    others: Columns,
    turns: NDArray[np.int64],
    n_steps: int,
    n_jobs: int | None = None,
) -> Floats:
    """(walks, steps, rows, outputs). At step s, a walk has the row's own cell where `turns[walk, column] < s`."""
    rows, starts = (np.ascontiguousarray(each.to_matrix()) for each in (columns, others))
    gains = np.zeros((len(rows), len(starts), n_steps + 1, ensemble.n_outputs))
    turns = np.ascontiguousarray(turns)

    def trace(job: tuple[int, slice]) -> None:
        row, walks = job
        stack = np.empty((n_steps, 3), np.int64)
        add_walk_gains(
            *ensemble.predictor.trees,
            row=rows[row],
            others=starts[walks],
            turns=turns[walks],
            stack=stack,
            gains=gains[row, walks],
        )

    parts = spans(len(starts), 1 + len(starts) * ensemble.n_trees // _PASSES_IN_A_CALL)
    Threads(n_jobs).map(trace, [(row, slice(*part)) for row in range(len(rows)) for part in parts])
    gains[:, :, 0] += ensemble.baseline
    return gains.cumsum(axis=2, out=gains)[:, :, :-1].transpose(1, 2, 0, 3)
