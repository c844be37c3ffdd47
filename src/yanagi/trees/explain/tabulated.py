"""Cuts trees into the chunks of `lookups`, and takes many rows through their tables."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.runs import bounds_of
from yanagi.core.progress import steps
from yanagi.core.types import Floats
from yanagi.jit.simd import aligned_zeros
from yanagi.parallel.threads import Threads, checkpoint, spans
from yanagi.trees.cutting import pruned
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.explain.lookups import (
    BITS,
    LINE,
    MOST_BITS,
    Groups,
    Integers,
    Outline,
    Room,
    add_lines,
    add_shapley_lines,
    find_patterns,
    form_groups,
    mark_players,
    rank_players,
)
from yanagi.trees.nodes import LEAF
from yanagi.trees.predict.sweep import BLOCK, number_nodes
from yanagi.trees.predict.sweep_layout import ByteLanes, Encoder, Sweep, lay_out

Layout = tuple[ByteLanes, Sweep]
Fill = Callable[[int, int, Floats], None]
"""Adds the lines of the groups from one until another to their tables."""

# These keep a batch's tables, and the sums and patterns of the rows that pass through them, in the second cache.
_CHUNKS_IN_A_GROUP = 16
_TREES_IN_A_GROUP = 8
_NUMBERS_IN_A_BATCH = 2**18
_SUMS_IN_A_PASS = 2**16
_ROWS_FOR_A_LINE = 16
_BYTES_IN_A_SPAN = 2**26  # of a span's sums and codes. Each span fills the tables again.


def bits_worth_tables(n_rows: int, has_background: bool) -> int:
    """A table of deep leaves must have far fewer lines than there are rows, unless the other way is a slow one."""
    return MOST_BITS if has_background else min(max((n_rows // _ROWS_FOR_A_LINE).bit_length() - 1, BITS), MOST_BITS)


def outline_of(ensemble: TreeEnsemble, player_of: Integers) -> Outline:
    nodes = ensemble.nodes
    n_nodes = len(nodes.feature)
    roots = ensemble.tree_starts[:-1]
    step, n_leaves, first_leaf, n_met, rank = np.zeros((5, n_nodes), np.int64)
    number_nodes(
        feature=nodes.feature, left=nodes.left, roots=roots, n_leaves=n_leaves, first_leaf=first_leaf, order=step
    )
    first_leaf += np.repeat(bounds_of(n_leaves[roots])[:-1], np.diff(ensemble.tree_starts))
    is_leaf = nodes.feature == LEAF
    leaves = np.empty(is_leaf.sum(), np.int64)
    leaves[first_leaf[is_leaf]] = np.flatnonzero(is_leaf)
    player = np.append(player_of, 0)[nodes.feature]
    outline = Outline(np.full(n_nodes, -1), step, n_leaves, first_leaf, n_met, rank, player, leaves)
    rank_players(nodes.left, outline)
    return outline


def _player_sets(ensemble: TreeEnsemble, outline: Outline, n_players: int) -> Integers:
    """By node: a bit for each player above it or beneath it. Rarer players have higher bits."""
    n_splits = np.bincount(outline.player[outline.n_leaves > 1], minlength=n_players)
    places = np.argsort(np.argsort(-n_splits, kind="stable"))
    marks = np.zeros(len(outline.player), np.int64)
    mark_players(ensemble.nodes.left, outline, 1 << places, marks)
    return marks


@dataclass(frozen=True, eq=False, kw_only=True)
class Tables:
    """The plan of an ensemble's tables. They are filled a batch at a time, and not kept."""

    ensemble: TreeEnsemble
    lanes: ByteLanes
    sweep: Sweep
    outline: Outline
    groups: Groups
    n_players: int

    @classmethod
    def of_chunks(cls, ensemble: TreeEnsemble, player_of: Integers, n_players: int, most_bits: int) -> Self | None:
        """The largest chunks, if the trees can be laid out. A leaf with over `most_bits` players is in none."""
        layout = ensemble.predictor.swept or lay_out(*ensemble.predictor.trees)
        if layout is None:
            return None
        outline = outline_of(ensemble, player_of)
        bits = outline.n_met + outline.n_leaves - 1
        fits = bits <= np.where(outline.n_leaves <= 2, most_bits, BITS)
        is_top = (bits > 0) & fits & ((outline.parent < 0) | ~fits[outline.parent])
        tops = np.flatnonzero(is_top)
        # A group costs as much as a few chunks, so chunks with players in common are brought together. Those that are
        # neighbours in a tree have many, and so have those whose rarest players are the same.
        keys = _player_sets(ensemble, outline, n_players) if n_players < 64 else outline.first_leaf
        tops = tops[np.argsort(keys[tops], kind="stable")]
        return cls._of(ensemble, layout, outline, player_of, n_players, tops, 1 << bits[tops], by_leaf=False)

    @classmethod
    def of_trees(
        cls,
        ensemble: TreeEnsemble,
        layout: Layout,
        outline: Outline,
        player_of: Integers,
        n_players: int,
        roots: Integers,
    ) -> Self:
        """With a line for each leaf of these trees, which must be shallow."""
        return cls._of(ensemble, layout, outline, player_of, n_players, roots, outline.n_leaves[roots], by_leaf=True)

    @classmethod
    def _of(
        cls,
        ensemble: TreeEnsemble,
        layout: Layout,
        outline: Outline,
        player_of: Integers,
        n_players: int,
        tops: Integers,
        n_patterns: Integers,
        *,
        by_leaf: bool,
    ) -> Self:
        lanes, sweep = layout
        outputs = ensemble.tree_outputs[np.searchsorted(ensemble.tree_starts, tops, "right") - 1].astype(np.int64)
        order = np.argsort(outputs, kind="stable")
        most_players = outline.n_met[tops].sum() + outline.n_leaves[tops].sum() + LINE * len(tops)
        groups = Groups(
            chunks=tops[order],
            outputs=outputs[order],
            offsets=bounds_of(n_patterns[order]),
            starts=np.empty(len(tops) + 1, np.int64),
            player_starts=np.empty(len(tops) + 1, np.int64),
            players=np.full(most_players, n_players),
            table_starts=np.empty(0, np.int64),
            by_leaf=by_leaf,
        )
        count = form_groups(
            outline=outline,
            step_players=player_of[sweep.feature],
            groups=groups,
            most_chunks=_TREES_IN_A_GROUP if by_leaf else _CHUNKS_IN_A_GROUP,
            seen=np.full((2, n_players), -1),
            own=np.empty(n_players, np.int64),
        )
        starts = groups.starts[: count + 1]
        player_starts = groups.player_starts[: count + 1]
        sizes = np.diff(groups.offsets[starts]) * np.diff(player_starts) * ensemble.nodes.value.shape[1]
        groups = groups._replace(starts=starts, player_starts=player_starts, table_starts=bounds_of(sizes))
        return cls(ensemble=ensemble, lanes=lanes, sweep=sweep, outline=outline, groups=groups, n_players=n_players)

    def left_over(self, most_bits: int) -> TreeEnsemble | None:
        """Trees whose only values are those of the leaves that are in no chunk, if there are any."""
        ensemble = self.ensemble
        is_left = (self.outline.n_leaves == 1) & (self.outline.n_met > most_bits)
        if not is_left.any():
            return None
        rest = replace(ensemble, nodes=ensemble.nodes._replace(value=ensemble.nodes.value * is_left[:, None]))
        is_kept = is_left.copy()
        above = np.flatnonzero(is_left)
        while len(above):
            above = np.unique(self.outline.parent[above])
            above = above[above >= 0]
            is_kept[above] = True
        return pruned(rest, is_kept & ~is_left, rest.nodes.value)

    def shap(self, columns: Columns, background: Columns | None, n_jobs: int | None) -> Floats:
        """(rows, players, outputs): the chunks' exact values, which are path-dependent without a background."""
        n_background = 0 if background is None else background.n_rows
        others = np.empty((0, 0, BLOCK), np.int8) if background is None else self._codes(background, 0, n_background)

        def fill(first: int, last: int, tables: Floats) -> None:
            add_shapley_lines(
                nodes=self.ensemble.nodes,
                outline=self.outline,
                groups=self.groups,
                first=first,
                last=last,
                background=self._patterns(others, first, last),
                n_background=n_background,
                room=_room(self.n_players),
                tables=tables,
            )

        return self.looked_up(columns, fill, n_jobs)

    def looked_up(self, columns: Columns, fill: Fill, n_jobs: int | None) -> Floats:
        """(rows, players, outputs): the sum of each row's lines."""
        groups = self.groups
        width = self.ensemble.nodes.value.shape[1]
        shape = (self.ensemble.n_outputs, self.n_players + 1, BLOCK)
        values = np.empty((columns.n_rows, self.n_players, self.ensemble.n_outputs))
        edges = np.unique(groups.table_starts[:-1] // _NUMBERS_IN_A_BATCH, return_index=True)[1].tolist()
        batches = list(itertools.pairwise([*edges, len(groups.starts) - 1]))
        most_numbers = max(
            (groups.table_starts[last] - groups.table_starts[first] for first, last in batches), default=0
        )
        blocks_in_a_pass = max(2, _SUMS_IN_A_PASS // (width * math.prod(shape[1:])))

        def explain(span: tuple[int, int]) -> None:
            rows = range(span[0] * BLOCK, min(span[1] * BLOCK, columns.n_rows))
            codes = self._codes(columns, rows.start, rows.stop)
            phi = aligned_zeros((len(codes), *shape), np.float64)
            tables = aligned_zeros((most_numbers,), np.float64)
            for first, last in batches:
                checkpoint()
                tables[:] = 0
                fill(first, last, tables)
                for start in range(0, len(codes), blocks_in_a_pass):
                    blocks = slice(start, start + blocks_in_a_pass)
                    add_lines(
                        groups, first, last, width, tables, self._patterns(codes[blocks], first, last), phi[blocks]
                    )
                advance(len(rows))
            for start, sums in zip(rows[::BLOCK], phi, strict=True):
                values[start : start + BLOCK] = sums[:, :-1, : rows.stop - start].T

        threads = Threads(n_jobs)
        n_blocks = -(-columns.n_rows // BLOCK)
        n_bytes = n_blocks * (8 * math.prod(shape) + BLOCK * self.lanes.n_lanes)
        n_spans = threads.count * (1 + n_bytes // (threads.count * _BYTES_IN_A_SPAN))
        with steps("SHAP values", columns.n_rows * len(batches)) as advance:
            threads.map(explain, spans(n_blocks, n_spans))
        return values

    def _codes(self, columns: Columns, start: int, stop: int) -> NDArray[np.int8]:
        encoder = Encoder(self.lanes, stop - start, most_codes=(stop - start) * (1 + self.lanes.n_lanes))
        return encoder.encode(self.ensemble.predictor.layout_of(columns), start, stop)

    def _patterns(self, codes: NDArray[np.int8], first: int, last: int) -> NDArray[np.int16]:
        tops = self.groups.chunks[self.groups.starts[first] : self.groups.starts[last]]
        patterns = np.empty((len(codes), len(tops), BLOCK), np.int16)
        find_patterns(self.sweep, self.outline, tops, self.groups.by_leaf, codes, patterns)
        return patterns


def _shapley_weights() -> Floats:
    weights = np.zeros((MOST_BITS + 1, 2, MOST_BITS + 1))
    for count in range(1, MOST_BITS + 1):
        by_size = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
        weights[count, 0, :count] = -by_size
        weights[count, 1, 1 : count + 1] = by_size
    return weights


_WEIGHTS = _shapley_weights()
_SIZES = np.array([players.bit_count() for players in range(1 << MOST_BITS)], np.int64)


def _room(n_players: int) -> Room:
    return Room(
        weights=_WEIGHTS,
        slot_of=np.empty(n_players + 1, np.int64),
        bit_of=np.empty(2 * LINE, np.int64),
        masks=np.empty(2 * LINE, np.int64),
        wanted=np.empty(2 * LINE, np.int64),
        shares=np.empty(2 * LINE),
        followed=np.empty(1 << MOST_BITS, np.int64),
        sizes=_SIZES,
        chances=np.empty(1 << MOST_BITS),
        lines=aligned_zeros((LINE << MOST_BITS,), np.float64),
        counts=np.empty(1 << MOST_BITS),
    )
