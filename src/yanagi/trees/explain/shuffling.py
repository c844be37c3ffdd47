"""The scores when one group of columns at a time takes its values from another table."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from yanagi.native.columns import Columns
from yanagi.native.threads import Threads, checkpoint
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.changes import add_block_changes, find_restarts
from yanagi.trees.predict.descent import Descent, descend
from yanagi.trees.predict.predictor import Layout, Span
from yanagi.trees.predict.sweep import BLOCK
from yanagi.trees.predict.sweep_layout import Encoder


class Shuffler:
    """For groups of columns that do not overlap."""

    def __init__(self, ensemble: TreeEnsemble, groups: list[list[int]]) -> None:
        self._predictor, self._groups, self._n_outputs = ensemble.predictor, groups, ensemble.n_outputs
        self._group_of = np.full(ensemble.n_features, -1, np.int64)
        for number, group in enumerate(groups):
            self._group_of[group] = number

    def changes(self, columns: Columns, changed: Columns, n_jobs: int | None = None) -> NDArray[np.float64]:
        """(groups, rows, outputs): how far the scores move when a group's columns come from `changed`."""
        predictor, threads = self._predictor, Threads(n_jobs)
        layouts = predictor.layout_of(columns), predictor.layout_of(changed)
        changes = np.zeros((len(self._groups), columns.n_rows, self._n_outputs))
        if predictor.swept:
            way, parts = self._sweep_again, predictor.block_spans(columns.n_rows, threads.count, passes=10)
        else:
            way, parts = self._descend_again, predictor.descent_spans(columns.n_rows, threads.count, copies=4)
        threads.map(lambda span: way(layouts, span, changes), parts)
        return changes

    @cached_property
    def _tops(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """What `add_block_changes` takes: the splits with no other on their group above them, and each step's group."""
        assert self._predictor.swept
        sweep = self._predictor.swept[1]
        group_of, n_steps = self._group_of[sweep.feature], len(sweep.feature)
        steps = np.flatnonzero(group_of >= 0)
        steps = steps[np.argsort(group_of[steps], kind="stable")]
        places = group_of[steps] * n_steps + steps
        covered_until = np.maximum.accumulate(np.append(0, places + sweep.extent[steps]))[:-1]
        steps = steps[places >= covered_until]
        trees = sweep.starts.searchsorted(steps, "right") - 1
        tops = np.column_stack([trees, group_of[steps], steps])[np.argsort(trees, kind="stable")]
        return np.vstack([tops, [-1, -1, -1]]), group_of

    def _sweep_again(self, layouts: tuple[Layout, Layout], span: Span, changes: NDArray[np.float64]) -> None:
        assert self._predictor.swept
        lanes, sweep = self._predictor.swept
        encoders, positions = [Encoder(lanes, span[1] - span[0]) for _ in layouts], np.zeros(2 * BLOCK, np.int8)
        for start in range(*span, encoders[0].n_rows):
            stop = min(start + encoders[0].n_rows, span[1])
            both = [encoder.encode(layout, start, stop) for encoder, layout in zip(encoders, layouts, strict=True)]
            for row, codes, changed_codes in zip(range(start, stop, BLOCK), *both, strict=True):
                block = np.zeros((len(self._groups), self._n_outputs, BLOCK))
                add_block_changes(sweep, *self._tops, codes, changed_codes, positions, block)
                changes[:, row : min(row + BLOCK, stop)] = block.transpose(0, 2, 1)[:, : stop - row]

    def _descend_again(self, layouts: tuple[Layout, Layout], span: Span, changes: NDArray[np.float64]) -> None:
        predictor, groups = self._predictor, self._groups
        nodes, sets, starts, outputs = predictor.trees
        work, twin = (Descent.make(predictor.tests, layout, span, predictor.most_nodes) for layout in layouts)
        lanes_of = [np.flatnonzero(self._group_of[predictor.tests >> 1] == number) for number in range(len(groups))]
        own_keys, twin_keys = work.keys.T.copy(), twin.keys.T.copy()
        parents, restarts = np.empty(predictor.most_nodes, np.int64), np.empty((len(groups), len(work.at)), np.uint32)
        for root, end, output in zip(starts[:-1], starts[1:], outputs, strict=True):
            checkpoint()
            has_sets, values = work.from_root(nodes, sets, root, end), nodes.value[root:end]
            restarts[:], old_values = work.at, values.take(work.at, axis=0)
            find_restarts(nodes, root, end, self._group_of, work.at, parents, restarts)
            for number in np.flatnonzero((restarts != work.at).any(axis=1)):
                lanes = lanes_of[number]
                work.at[:], work.keys.T[lanes] = restarts[number], twin_keys[lanes]
                descend(sets.levels, has_sets, work)
                work.keys.T[lanes] = own_keys[lanes]
                moved = changes[number, slice(*span), output : output + values.shape[1]]
                moved += values.take(work.at, axis=0) - old_values
