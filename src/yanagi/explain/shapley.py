"""Shapley values of any function of a table, from rows that mix a row's cells with a background row's."""

import functools
import itertools
import math

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.progress import steps
from yanagi.core.types import Floats
from yanagi.explain.probes.probe import CELLS_IN_A_BATCH, Function, Probe, mixed
from yanagi.parallel.threads import spans
from yanagi.tasks.scale import Scale

MOST_ENUMERATED = 10
"""Columns whose every subset may be tried."""
_SCORES_IN_A_BATCH = 2**20


def enumerated(function: Function, columns: Columns, background: Columns, players: list[int]) -> Floats:
    """(rows, players, outputs), exactly, from every subset of the players. Other columns must not matter."""
    n_players = len(players)
    subsets = np.array(list(itertools.product([False, True], repeat=n_players)))
    known = np.zeros((len(subsets), columns.n_columns), np.bool_)
    known[:, players] = subsets
    by_size = np.array([1 / (n_players * math.comb(n_players - 1, size)) for size in range(n_players)])
    weights = by_size[subsets.sum(axis=1, keepdims=True) - subsets] * np.where(subsets, 1, -1)

    def against(span: tuple[int, int]) -> Floats:
        other, subset = np.divmod(np.arange(span[0] * len(known), span[1] * len(known)), len(known))
        worths = mixed(function, columns, background, other, lambda part: known[subset[part]])
        return np.tensordot(weights[subset].T, worths, 1)

    parts = spans(background.n_rows, 1 + background.n_rows * known.size * columns.n_rows // CELLS_IN_A_BATCH)
    values = functools.reduce(np.add, map(against, parts))
    return values.transpose(1, 0, 2) / background.n_rows


def sampled(probe: Probe, scale: Scale, columns: Columns, background: Columns, *, n_repeats: int, seed: int) -> Floats:
    """(rows, columns, outputs). Each walk turns a background row into the row, one column at a time.

    A walk's gains add up exactly. Every order is also walked backwards, which is exact for interactions of two.
    """
    rng = np.random.default_rng(seed)
    n_columns = columns.n_columns
    orders = (rng.permutation(n_columns) for _ in range(background.n_rows * n_repeats))
    turns = np.array([way for turn in orders for way in (turn, n_columns - 1 - turn)], np.int64)
    start_of = np.arange(len(turns)) // (2 * n_repeats)
    ends = scale(probe.scores(columns), probe.link)
    starts = scale(probe.scores(background), probe.link)
    total = np.zeros((n_columns, *ends.shape))
    n_cells = columns.n_rows * n_columns * math.prod(scale.outcome.task.prediction_shape)  # of one walk
    row_spans = spans(columns.n_rows, 1 + n_cells // _SCORES_IN_A_BATCH)
    walk_spans = spans(len(turns), 1 + len(turns) * n_cells // _SCORES_IN_A_BATCH)
    with steps("SHAP values", len(row_spans) * len(walk_spans)) as advance:
        for rows, walks in itertools.product(*(itertools.starmap(slice, each) for each in (row_spans, walk_spans))):
            ways = scale(probe.walks(columns.take(rows), background.take(start_of[walks]), turns[walks]), probe.link)
            for way, start, turn in zip(ways, starts[start_of[walks]], turns[walks], strict=True):
                first = np.broadcast_to(start, way[:1].shape)
                total[:, rows] += np.diff(way, axis=0, prepend=first, append=ends[None, rows])[turn]
            advance(1)
    return total.transpose(1, 0, 2) / len(turns)
