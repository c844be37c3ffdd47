"""The scores when one group of columns at a time takes its values from other rows."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Indices
from yanagi.jit.simd import aligned_zeros
from yanagi.parallel.threads import Threads, checkpoint
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.changes import add_block_changes, find_restarts
from yanagi.trees.predict.descent import Descent, descend
from yanagi.trees.predict.predictor import Span
from yanagi.trees.predict.sweep import BLOCK
from yanagi.trees.predict.sweep_layout import Encoder

Changes = Floats


class Shuffler:
    """For groups of columns that do not overlap."""

    def __init__(self, ensemble: TreeEnsemble, groups: list[list[int]]) -> None:
        self._predictor = ensemble.predictor
        self._groups = groups
        self._n_outputs = ensemble.n_outputs
        self._group_of = np.full(ensemble.n_features, -1, np.int64)
        for number, group in enumerate(groups):
            self._group_of[group] = number

    def changes(self, columns: Columns, orders: list[Indices], n_jobs: int | None = None) -> Changes:
        """(groups, orders, rows, outputs): how far the scores move when a group's columns are put in each order."""
        predictor = self._predictor
        threads = Threads(n_jobs)
        n_rows = columns.n_rows
        padded = -(-n_rows // BLOCK) * BLOCK + 8  # the odd cache line keeps groups out of each other's sets
        changes = np.zeros((len(self._groups), len(orders), self._n_outputs, padded))
        if predictor.swept:
            way = self._sweep_again
            parts = predictor.block_spans(n_rows, threads.count, passes=2 * len(orders))
        else:
            way = self._descend_again
            parts = predictor.descent_spans(n_rows, threads.count, copies=4)

        def change(span: Span) -> None:
            own = columns.take(slice(*span))
            way([own, *(self._shuffled(own, columns, order[slice(*span)]) for order in orders)], span[0], changes)

        threads.map(change, parts)
        return changes[..., :n_rows].transpose(0, 1, 3, 2)

    def _shuffled(self, own: Columns, columns: Columns, rows: Indices) -> Columns:
        moving = np.flatnonzero(self._group_of >= 0).tolist()
        if 2 * len(moving) > columns.n_columns:  # whole rows are quicker to fetch, and the others are never read
            return columns.take(rows)
        return own.replace({j: columns.column(j)[rows] for j in moving})

    @cached_property
    def _tops(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """What `add_block_changes` takes: the splits with no other on their group above them, and each step's group."""
        assert self._predictor.swept
        sweep = self._predictor.swept[1]
        group_of = self._group_of[sweep.feature]
        n_steps = len(sweep.feature)
        steps = np.flatnonzero(group_of >= 0)
        steps = steps[np.argsort(group_of[steps], kind="stable")]
        places = group_of[steps] * n_steps + steps
        covered_until = np.maximum.accumulate(np.append(0, places + sweep.extent[steps]))[:-1]
        steps = steps[places >= covered_until]
        trees = sweep.starts.searchsorted(steps, "right") - 1
        tops = np.column_stack([trees, group_of[steps], steps])[np.argsort(trees, kind="stable")]
        return np.vstack([tops, [-1, -1, -1]]), group_of

    def _sweep_again(self, tables: list[Columns], first_row: int, changes: Changes) -> None:
        """`tables` are some rows as they are, and then in each order."""
        assert self._predictor.swept
        lanes, sweep = self._predictor.swept
        tops, group_of = self._tops
        n_rows = tables[0].n_rows
        layouts = list(map(self._predictor.layout_of, tables))
        positions = aligned_zeros((2 * BLOCK,), np.int8)
        encoder = Encoder(lanes, n_rows)
        codes = aligned_zeros((encoder.n_rows // BLOCK, len(tables), lanes.n_lanes, BLOCK), np.int8)
        for start in range(0, n_rows, encoder.n_rows):
            stop = min(start + encoder.n_rows, n_rows)
            blocks = codes[: -(-(stop - start) // BLOCK)]
            for k, layout in enumerate(layouts):
                blocks[:, k] = encoder.encode(layout, start, stop)
            for row, block in zip(range(first_row + start, first_row + stop, BLOCK), blocks, strict=True):
                checkpoint()
                add_block_changes(
                    sweep=sweep,
                    tops=tops,
                    group_of=group_of,
                    codes=block[0],
                    shuffled_codes=block[1:],
                    positions=positions,
                    first_row=row,
                    changes=changes,
                )

    def _descend_again(self, tables: list[Columns], first_row: int, changes: Changes) -> None:
        predictor = self._predictor
        n_rows = tables[0].n_rows
        nodes, sets, starts, outputs = predictor.trees
        work, *twins = (
            Descent.make(predictor.tests, predictor.layout_of(table), (0, n_rows), predictor.most_nodes)
            for table in tables
        )
        own_keys, *shuffled_keys = (each.keys.T.copy() for each in (work, *twins))
        lanes_of = [np.flatnonzero(self._group_of[predictor.tests >> 1] == k) for k in range(len(self._groups))]
        parents = np.empty(predictor.most_nodes, np.int64)
        restarts = np.empty((len(lanes_of), n_rows), np.uint32)
        for root, end, output in zip(starts[:-1], starts[1:], outputs, strict=True):
            has_sets = work.from_root(nodes, sets, root, end)
            values = nodes.value[root:end]
            restarts[:] = work.at
            old_values = values.take(work.at, axis=0)
            find_restarts(
                nodes=nodes,
                root=root,
                end=end,
                group_of=self._group_of,
                leaves=work.at,
                parents=parents,
                restarts=restarts,
            )
            of_tree = changes[:, :, output : output + values.shape[1], first_row : first_row + n_rows]
            for group in np.flatnonzero((restarts != work.at).any(axis=1)):
                checkpoint()
                lanes = lanes_of[group]
                for keys, moves in zip(shuffled_keys, of_tree[group], strict=True):
                    work.at[:] = restarts[group]
                    work.keys.T[lanes] = keys[lanes]
                    descend(sets.levels, has_sets, work)
                    moves += (values.take(work.at, axis=0) - old_values).T
                work.keys.T[lanes] = own_keys[lanes]
