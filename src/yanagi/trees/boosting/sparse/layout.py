"""A binned sparse matrix, laid out for boosting.

A common column has a histogram in each leaf, as a dense one has. For the many rare columns that would take far more
time and memory than their cells do, so a leaf keeps only a bound on what each could gain (see `bounds`).

A leaf's slot in the grower's store holds the rare columns' bounds, then the common columns' histograms, then room
for one rare column's histogram for each share. A share is a run of columns that one thread searches.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import bounds_of, starts_of
from yanagi.arrays.sparse import SparseColumns
from yanagi.core.types import Floats, Indices
from yanagi.jit.numba_internals.calls import address_of
from yanagi.parallel.threads import Threads, thread_count
from yanagi.trees.boosting.shards.kernels import ShardArrays, answer
from yanagi.trees.boosting.shards.messages import Message, Reply, record
from yanagi.trees.sparse_binning import CodedCells, SparseBins

_CELLS_IF_COMMON = 100
_CELLS_A_BIN_IF_COMMON = 2
_CELLS_IN_A_SHARE = 200_000
_CELLS_AS_COSTLY_AS_A_COLUMN = 20

RARE = record(
    column=np.int64,
    below_zero=np.int64,  # where its cells in lower bins than 0 end
    above_zero=np.int64,  # and where those in higher bins begin
)


class ByRow(NamedTuple):
    """Of some columns: in share `s`, row `i` has `places[starts[s, i]:starts[s, i + 1]]`."""

    starts: NDArray[np.int64]
    places: NDArray[np.uint32]
    shares: NDArray[np.int64]
    """Where each share's columns begin among these, then where the last one's end."""


class SparseLayout(NamedTuple):
    cells: CodedCells
    common: NDArray[np.int64]
    rare: NDArray[Any]  # RARE
    common_by_row: ByRow  # a cell's place is that of its bin in a slot
    rare_by_row: ByRow  # and here that of its column in `rare`
    in_store: NDArray[np.int64]  # where each column's histogram begins in a slot
    first_spare: int  # of the histograms of rare columns


class SparseReply(NamedTuple):
    """What one booster's kernels work in. It takes the place of a `Reply`, which the grower reads for its tallies."""

    tallies: NDArray[np.int64]
    plain: Reply
    answer: int  # the address of the kernel that answers a message for dense rows
    rows: ShardArrays
    layout: SparseLayout
    row_labels: NDArray[np.int32]  # the drawn rows of a leaf share a label, which its larger child keeps
    node_labels: NDArray[np.int32]
    departed: Floats  # (rare column, 4): sums over the cells of a smaller child, all 0 between uses


def lay_out(bins: SparseBins, table: SparseColumns) -> SparseLayout:
    cells = bins.code(table)
    lengths = np.diff(cells.starts)
    # Zeros that stand alone cannot be split. Missing values can go either way, which a bound does not foresee.
    varies = lengths > 0
    has_missing = varies.copy()
    has_missing[varies] = cells.codes[cells.starts[1:][varies] - 1] == bins.counts[varies] - 1
    is_common = has_missing | (lengths >= _CELLS_IF_COMMON + _CELLS_A_BIN_IF_COMMON * bins.counts)
    common = np.flatnonzero(is_common)
    rare = np.flatnonzero(varies & ~is_common)

    costs = bounds_of(lengths + _CELLS_AS_COSTLY_AS_A_COLUMN * varies)
    n_shares = max(1, min(thread_count(), len(cells.rows) // _CELLS_IN_A_SHARE))
    shares = np.append(costs.searchsorted(np.arange(n_shares) * costs[-1] // n_shares), table.n_columns)
    first_spare = len(rare) + int(bins.counts[common].sum())
    share_of_column = np.repeat(np.arange(n_shares), np.diff(shares))
    in_store = first_spare + share_of_column * bins.counts[rare].max(initial=0)
    in_store[common] = len(rare) + starts_of(bins.counts[common])

    first_places = in_store.astype(np.uint32)
    first_places[rare] = np.arange(len(rare))
    places = first_places.repeat(lengths) + cells.codes * is_common.repeat(lengths)
    by_row = Threads().map(lambda columns: _by_row(cells, places, table.n_rows, columns, shares), [common, rare])
    return SparseLayout(
        cells=cells,
        common=common,
        rare=_described(cells, rare),
        common_by_row=by_row[0],
        rare_by_row=by_row[1],
        in_store=in_store,
        first_spare=first_spare,
    )


def _by_row(cells: CodedCells, places: NDArray[np.uint32], n_rows: int, columns: Indices, shares: Indices) -> ByRow:
    from scipy.sparse import csc_array

    index_type = np.int32 if len(places) < 2**31 else np.int64
    arrays = places, cells.rows.view(np.int32), cells.starts.astype(index_type)
    whole = csc_array(arrays, shape=(n_rows, len(cells.zero_codes)))
    bounds = columns.searchsorted(shares)
    pieces = [whole[:, own].tocsr() for own in np.split(columns, bounds[1:-1])]
    firsts = starts_of([piece.nnz for piece in pieces])
    return ByRow(
        starts=np.array([piece.indptr for piece in pieces], np.int64) + firsts[:, None],
        places=np.concatenate([piece.data for piece in pieces]),
        shares=bounds,
    )


def _described(cells: CodedCells, rare: Indices) -> NDArray[Any]:
    described = np.zeros(len(rare), RARE)
    described["column"] = rare
    zero_codes = cells.zero_codes.repeat(np.diff(cells.starts))
    for field, is_before in (("below_zero", cells.codes < zero_codes), ("above_zero", cells.codes <= zero_codes)):
        before = np.flatnonzero(is_before).searchsorted(cells.starts)
        described[field] = cells.starts[rare] + np.diff(before)[rare]
    return described


def sparse_reply(layout: SparseLayout, rows: ShardArrays, message: Message, plain: Reply) -> SparseReply:
    return SparseReply(
        tallies=plain.tallies,
        plain=plain,
        answer=address_of(answer, rows, message, plain, 0),
        rows=rows,
        layout=layout,
        row_labels=np.empty(len(rows.outcome), np.int32),
        node_labels=np.zeros(rows.ranges.shape[1], np.int32),
        departed=np.zeros((len(layout.rare), 4)),
    )
