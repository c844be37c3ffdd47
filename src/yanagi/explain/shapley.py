"""Shapley values of any function of a table, from rows that mix a row's cells with a background row's."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from yanagi.errors import YanagiError
from yanagi.explain.probe import CELLS_IN_A_BATCH, Floats, Probe
from yanagi.native.columns import Columns
from yanagi.native.threads import checkpoint, spans
from yanagi.progress import steps

Function = Callable[[Columns], Floats]

MOST_ENUMERATED = 10
"""Columns whose every subset may be tried."""
BACKGROUND_ROWS = 100


def reference_rows(probe: Probe, columns: Columns, every_row: bool = False) -> Columns:
    """The background when none is given: the rows that are explained, or a fixed sample of them."""
    rows = np.flatnonzero(probe.predicts(columns))
    if len(rows) < 2:
        raise YanagiError("SHAP compares a row with others. Pass more rows, or some training rows as background=.")
    if len(rows) > BACKGROUND_ROWS and not every_row:
        rows = np.sort(np.random.default_rng(0).choice(rows, BACKGROUND_ROWS, replace=False))
    return columns.take(rows)


def _mixed(function: Function, columns: Columns, other: Floats, known: NDArray[np.bool_]) -> Floats:
    """(mixes, rows, outputs). A mix has the row's cells where it is `known`, and elsewhere those of `other`."""
    n_rows, parts = columns.n_rows, []
    for span in spans(len(known), 1 + known.size * n_rows // CELLS_IN_A_BATCH):
        checkpoint()
        masks = known[slice(*span)].T[..., None]
        stacked = [np.where(mask, columns.column(j), other[j]).ravel() for j, mask in enumerate(masks)]
        parts.append(function(Columns(stacked)).reshape(span[1] - span[0], n_rows, -1))
    return np.concatenate(parts)


def enumerated(function: Function, columns: Columns, background: Columns, players: list[int]) -> Floats:
    """(rows, players, outputs), exactly, from every subset of the players. Other columns must not matter."""
    n_players = len(players)
    subsets = np.array(list(itertools.product([False, True], repeat=n_players)))
    known = np.zeros((len(subsets), columns.n_columns), np.bool_)
    known[:, players] = subsets
    by_size = np.array([1 / (n_players * math.comb(n_players - 1, size)) for size in range(n_players)])
    weights = by_size[subsets.sum(axis=1, keepdims=True) - subsets] * np.where(subsets, 1, -1)
    worths = sum(_mixed(function, columns, other, known) for other in background.to_matrix())
    return np.tensordot(weights.T, worths, 1).transpose(1, 0, 2) / background.n_rows


def sampled(function: Function, columns: Columns, background: Columns, n_repeats: int, seed: int) -> Floats:
    """(rows, columns, outputs). Each walk turns a background row into the row, one column at a time.

    A walk's gains add up exactly. Every order is also walked backwards, which is exact for interactions of two.
    """
    rng, n_columns = np.random.default_rng(seed), columns.n_columns
    ends, starts = function(columns), function(background)
    total = np.zeros((n_columns, *ends.shape))
    with steps("SHAP values", background.n_rows * n_repeats) as advance:
        for (other, start), _ in itertools.product(zip(background.to_matrix(), starts, strict=True), range(n_repeats)):
            turn = rng.permutation(n_columns)
            known = turn < np.arange(1, n_columns)[:, None]
            forward, backward = np.split(_mixed(function, columns, other, np.vstack([known, ~known[::-1]])), 2)
            for between, order in ((forward, turn), (backward, n_columns - 1 - turn)):
                total += np.diff(between, axis=0, prepend=np.broadcast_to(start, ends.shape)[None], append=ends[None])[
                    order
                ]
            advance(1)
    return total.transpose(1, 0, 2) / (2 * background.n_rows * n_repeats)
