"""Picks a way to predict, and spreads the rows over threads."""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import Compressed, SparseColumns
from yanagi.core.types import Floats
from yanagi.parallel.threads import Threads, checkpoint, spans
from yanagi.trees.nodes import LEAF, NO_SET, Trees
from yanagi.trees.predict.bit_sweep import BATCH, Addends, Stages
from yanagi.trees.predict.descent import MOST_KEYS_FETCHED, Descent, add_leaves
from yanagi.trees.predict.one_row import RowLayout, add_row, row_layout
from yanagi.trees.predict.stages import Sweeper, addends_of, stages_of
from yanagi.trees.predict.sweep import MOST_LEAVES
from yanagi.trees.predict.sweep_layout import ByteLanes, Encoder, Sweep, lay_out
from yanagi.trees.predict.walk import walk_rows
from yanagi.trees.predict.zero_runs import ZeroRuns, run_rows

Span = tuple[int, int]
Layout = NDArray[np.int64]
Scores = Floats
Leaves = NDArray[np.int32]

_FEWEST_WALKS = 4000  # of a row down a tree: fewer are done before a layout or a thread would be ready
_FEWEST_SWEPT_ROWS = 4  # a block costs the same however few rows it holds
_ROWS_WORTH_A_LAYOUT = 32
_WALKS_WORTH_A_LAYOUT = 40_000
_FEWEST_DESCENDING_ROWS = 200
_NODES_REWRITTEN_FOR_A_WALK = 64  # as costly as one row's plain walk down a deep tree
_NODES_REWRITTEN_FOR_MISSES = 32  # as costly as one walk's waits for keys that are neither cached nor fetched ahead
_WALKS_IN_A_CALL = 4_000_000  # short enough for Ctrl-C
_SWEPT_WALKS_IN_A_CALL = 20_000_000
_KEYS_IN_A_SPAN = 2**19
_CELLS_FILLED_AT_ONCE = 2**20
_FEWEST_FILLED_ROWS = 256
_ZEROS_WORTH_A_RUN = 12  # for each cell that a row has
_RUNS_IN_A_CALL = 100_000


class Predictor:
    """An ensemble's arrays, with the layouts that are derived from them on first need."""

    def __init__(self, trees: Trees, baseline: Floats, n_features: int) -> None:
        self.trees = trees
        self._baseline = baseline
        self._n_features = n_features
        self._n_trees = len(trees.tree_outputs)
        self.most_nodes = int(np.diff(trees.tree_starts).max(initial=1))
        self._rows_seen = 0

    @functools.cached_property
    def swept(self) -> tuple[ByteLanes, Sweep] | None:
        """The layout for shallow trees, if these are."""
        return lay_out(*self.trees) if self.most_nodes < 2 * MOST_LEAVES else None

    @functools.cached_property
    def stages(self) -> Stages:
        """What prediction needs besides `swept`."""
        assert self.swept
        return stages_of(*self.swept)

    @functools.cached_property
    def _addends(self) -> Addends:
        assert self.swept
        return addends_of(self.swept[1], self._baseline)

    def sweeper(self) -> Sweeper:
        """For one thread, if the trees are `swept`."""
        assert self.swept
        return Sweeper(self.swept[1], self.stages, self._addends, self._baseline)

    @functools.cached_property
    def tests(self) -> NDArray[np.int64]:
        """The lanes that `Descent` needs."""
        nodes = self.trees.nodes
        n_features = self._n_features
        if len(self.trees.level_sets.starts) == 1 and n_features <= 64:
            return np.arange(0, 2 * n_features, 2)  # a few spare lanes cost less than a look at every node
        used = np.zeros(2 * (n_features - LEAF), np.bool_)
        used[2 * nodes.feature + (nodes.level_set != NO_SET)] = True  # leaves mark the last two
        used[0] = True  # a row at a leaf reads the first lane
        return np.flatnonzero(used[:-2])

    def scores(self, columns: Columns, n_jobs: int | None) -> Floats:
        scores = np.empty((columns.n_rows, len(self._baseline)))
        scores[:] = self._baseline
        self._fill(columns, n_jobs, scores, np.empty((columns.n_rows, 0), np.int32))
        return scores

    @functools.cached_property
    def _row_layout(self) -> RowLayout | None:
        return row_layout(self.trees, self._n_features)

    def row_scores(self, cells: list[float]) -> Floats:
        """`scores` of a single row. The first call makes a layout for the many that are to follow."""
        layout = self._row_layout
        if layout is None or len(cells) != self._n_features:
            return self.scores(Columns(np.array([cells])), 1)
        scores = self._baseline.copy()
        add_row(*layout, np.array(cells, np.float64), scores)
        return scores[None]

    def leaves(self, columns: Columns, n_jobs: int | None) -> NDArray[np.int32]:
        leaves = np.empty((columns.n_rows, self._n_trees), np.int32)
        self._fill(columns, n_jobs, np.empty((columns.n_rows, 0)), leaves)
        return leaves

    def layout_of(self, columns: Columns) -> NDArray[np.int64]:
        """The columns' layout, once it is sure that a kernel will find every column in it."""
        self._check_width(columns)
        return columns.layout

    def _check_width(self, columns: Columns) -> None:
        if columns.n_columns != self._n_features:
            raise ValueError(f"the trees take {self._n_features} columns, not {columns.n_columns}")

    @functools.cached_property
    def _narrowed(self) -> tuple[NDArray[np.int32], "Predictor"]:
        """The columns that some split reads, and the same trees for a table of just those."""
        nodes = self.trees.nodes
        is_used = np.zeros(self._n_features - LEAF, np.bool_)
        is_used[nodes.feature] = True
        places = np.cumsum(is_used, dtype=np.int32) - 1
        places[LEAF] = LEAF
        used = np.flatnonzero(is_used[:LEAF]).astype(np.int32)
        trees = self.trees._replace(nodes=nodes._replace(feature=places[nodes.feature]))
        return used, Predictor(trees, self._baseline, len(used))

    @functools.cached_property
    def _zero_runs(self) -> ZeroRuns:
        return ZeroRuns.of(self.trees, self._n_features)

    def _fill_sparse(self, columns: SparseColumns, n_jobs: int | None, scores: Scores, leaves: Leaves) -> None:
        self._check_width(columns)
        is_deep = self.most_nodes >= 2 * MOST_LEAVES
        if is_deep and _ZEROS_WORTH_A_RUN * columns.matrix.nnz < columns.n_rows * columns.n_columns:
            self._run_past_zeros(columns, n_jobs, scores, leaves)
        else:
            self._fill_in_zeros(columns, n_jobs, scores, leaves)

    def _run_past_zeros(self, columns: SparseColumns, n_jobs: int | None, scores: Scores, leaves: Leaves) -> None:
        runs = self._zero_runs
        matrix = Compressed.of(columns.matrix)
        threads = Threads(n_jobs)

        def run(span: Span) -> None:
            has = np.zeros(self._n_features + 1, np.bool_)
            rows = slice(*span)
            run_rows(self.trees, runs, matrix, span[0], has, np.empty(len(has)), scores[rows], leaves[rows])

        walks = columns.n_rows * self._n_trees
        n_spans = 1 if walks < _FEWEST_WALKS else threads.count * (1 + walks // _RUNS_IN_A_CALL)
        threads.map(run, spans(columns.n_rows, n_spans))

    def _fill_in_zeros(self, columns: SparseColumns, n_jobs: int | None, scores: Scores, leaves: Leaves) -> None:
        """Only the columns that the trees read get their zeros, and only for a block of rows at a time."""
        used, narrowed = self._narrowed
        matrix = columns.matrix[:, used]
        step = max(_CELLS_FILLED_AT_ONCE // (len(used) + 1) // BATCH * BATCH, _FEWEST_FILLED_ROWS)

        def fill_block(start: int) -> None:
            rows = slice(start, start + step)
            block = matrix if step >= columns.n_rows else matrix[rows]
            narrowed._fill(Columns(block.toarray(order="F")), 1, scores[rows], leaves[rows])  # noqa: SLF001

        Threads(n_jobs).map(fill_block, range(0, columns.n_rows, step))

    def _fill(self, columns: Columns, n_jobs: int | None, scores: Floats, leaves: NDArray[np.int32]) -> None:
        if isinstance(columns, SparseColumns):
            self._fill_sparse(columns, n_jobs, scores, leaves)
            return
        layout = self.layout_of(columns)
        n_rows = columns.n_rows
        if n_rows <= 1 or n_rows * self._n_trees < _FEWEST_WALKS:
            walk_rows(*self.trees, layout, 0, scores, leaves)
            return
        threads = Threads(n_jobs)
        self._rows_seen += n_rows  # a layout is made once the walks have cost as much as it will
        is_worth_a_layout = self._rows_seen >= _ROWS_WORTH_A_LAYOUT + _WALKS_WORTH_A_LAYOUT // self._n_trees
        if n_rows >= _FEWEST_SWEPT_ROWS and scores.shape[1] and is_worth_a_layout and self.swept:
            way = self._sweep
            parts = self.block_spans(n_rows, threads.count)[::-1]  # the last is longest, and this thread starts first
        elif self._n_features and n_rows >= threads.count * (
            _FEWEST_DESCENDING_ROWS + self.most_nodes // _NODES_REWRITTEN_FOR_A_WALK
        ):
            way = self._descend
            parts = self.descent_spans(n_rows, threads.count)
        else:
            way = self._walk
            parts = spans(n_rows, threads.count * (1 + n_rows * self._n_trees // _WALKS_IN_A_CALL))
        threads.map(lambda span: way(layout, span, scores[slice(*span)], leaves[slice(*span)]), parts)

    def _walk(self, layout: Layout, span: Span, scores: Scores, leaves: Leaves) -> None:
        walk_rows(*self.trees, layout, span[0], scores, leaves)

    def _sweep(self, layout: Layout, span: Span, scores: Scores, leaves: Leaves) -> None:
        assert self.swept
        encoder = Encoder(self.swept[0], len(scores))
        sweeper = self.sweeper()
        for start in range(0, len(scores), encoder.n_rows):
            part = scores[start : start + encoder.n_rows]
            sweeper.fill(encoder.encode(layout, span[0] + start, span[0] + start + len(part)), part)

    def _descend(self, layout: Layout, span: Span, scores: Scores, leaves: Leaves) -> None:
        nodes, sets, starts, outputs = self.trees
        work = Descent.make(self.tests, layout, span, self.most_nodes)
        for tree, (root, end) in enumerate(itertools.pairwise(starts.tolist())):
            checkpoint()
            work.from_root(nodes, sets, root, end)
            if scores.shape[1]:
                add_leaves(nodes.value[root:end], work.at, int(outputs[tree]), scores)
            else:
                leaves[:, tree] = work.at + root

    def block_spans(self, n_rows: int, n_threads: int, passes: int = 1) -> list[Span]:
        """Spans of whole blocks, each worth handing to a thread."""
        n_blocks = -(-n_rows // BATCH)
        walks = n_rows * self._n_trees * passes
        n_spans = min(
            n_threads * (1 + walks // (n_threads * _SWEPT_WALKS_IN_A_CALL)), 1 + walks // (50 * _FEWEST_WALKS)
        )
        return [(start * BATCH, min(stop * BATCH, n_rows)) for start, stop in spans(n_blocks, n_spans)]

    def descent_spans(self, n_rows: int, n_threads: int, copies: int = 1) -> list[Span]:
        """Spans whose keys stay in the cache. Very large trees get longer ones, since each span rewrites them."""
        cached = 1 + _KEYS_IN_A_SPAN // ((len(self.tests) + 1) * copies)
        longest = min(max(cached, self.most_nodes // 4), 8 * cached)
        if len(self.tests) > MOST_KEYS_FETCHED and self.most_nodes < _NODES_REWRITTEN_FOR_MISSES * cached:
            longest = cached
        return spans(n_rows, n_threads * (1 + n_rows // (n_threads * longest)))
