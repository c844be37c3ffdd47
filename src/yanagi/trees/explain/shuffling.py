"""The scores when one group of columns at a time takes its values from another table."""

import numpy as np
from numpy.typing import NDArray

from yanagi.native.columns import Columns
from yanagi.native.threads import Threads, checkpoint
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.changes import add_block_changes, find_restarts
from yanagi.trees.predict.descent import Descent, descend
from yanagi.trees.predict.sweep import BLOCK
from yanagi.trees.predict.sweep_layout import Encoder


def score_changes(
    ensemble: TreeEnsemble, columns: Columns, changed: Columns, groups: list[list[int]], n_jobs: int | None = None
) -> NDArray[np.float64]:
    """(groups, rows, outputs): how far the scores move when a group's columns come from `changed`."""
    predictor, threads = ensemble.predictor, Threads(n_jobs)
    layouts = predictor.layout_of(columns), predictor.layout_of(changed)
    group_of = np.full(ensemble.n_features, -1, np.int64)
    for number, group in enumerate(groups):
        group_of[group] = number
    changes = np.zeros((len(groups), columns.n_rows, ensemble.n_outputs))

    def sweep_again(span: tuple[int, int]) -> None:
        assert predictor.swept
        lanes, sweep = predictor.swept
        encoders = [Encoder(lanes, span[1] - span[0]) for _ in layouts]
        positions, swept_until = np.zeros(2 * BLOCK, np.int8), np.empty(len(groups), np.int64)
        for start in range(*span, encoders[0].n_rows):
            stop = min(start + encoders[0].n_rows, span[1])
            both = [encoder.encode(layout, start, stop) for encoder, layout in zip(encoders, layouts, strict=True)]
            for row, *codes in zip(range(start, stop, BLOCK), *both, strict=True):
                block = np.zeros((len(groups), ensemble.n_outputs, BLOCK))
                add_block_changes(sweep, group_of, codes[0], codes[1], positions, swept_until, block)
                changes[:, row : min(row + BLOCK, stop)] = block.transpose(0, 2, 1)[:, : stop - row]

    def descend_again(span: tuple[int, int]) -> None:
        nodes, sets, starts, outputs = predictor.trees
        work, twin = (Descent.make(predictor.tests, layout.copy(), span, predictor.most_nodes) for layout in layouts)
        lanes_of = [np.flatnonzero(group_of[predictor.tests >> 1] == number) for number in range(len(groups))]
        own_keys, parents = work.keys.T.copy(), np.empty(predictor.most_nodes, np.int64)
        twin_keys, restarts = twin.keys.T.copy(), np.empty((len(groups), len(work.at)), np.uint32)
        for root, end, output in zip(starts[:-1], starts[1:], outputs, strict=True):
            checkpoint()
            has_sets, values = work.from_root(nodes, sets, root, end), nodes.value[root:end]
            restarts[:], old_values = work.at, values.take(work.at, axis=0)
            find_restarts(nodes, root, end, group_of, work.at, parents, restarts)
            for number in np.flatnonzero((restarts != work.at).any(axis=1)):
                group, lanes = groups[number], lanes_of[number]
                work.at[:] = restarts[number]
                work.keys.T[lanes], work.layout[group] = twin_keys[lanes], layouts[1][group]
                descend(nodes, sets, root, has_sets, work)
                work.keys.T[lanes], work.layout[group] = own_keys[lanes], layouts[0][group]
                moved = changes[number, slice(*span), output : output + values.shape[1]]
                moved += values.take(work.at, axis=0) - old_values

    if predictor.swept:
        threads.map(sweep_again, predictor.block_spans(columns.n_rows, threads.count, passes=10))
    else:
        threads.map(descend_again, predictor.descent_spans(columns.n_rows, threads.count, copies=4))
    return changes
