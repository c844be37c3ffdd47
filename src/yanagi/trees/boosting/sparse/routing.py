"""How sparse rows answer a message: as dense ones do, once the column of a split is written out."""

from typing import Any

import numpy as np

from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.numba_internals.calls import call_at
from yanagi.trees.boosting.shards.kernels import ShardArrays
from yanagi.trees.boosting.shards.messages import SPLIT, START, Message
from yanagi.trees.boosting.sparse.layout import SparseReply
from yanagi.trees.sparse_binning import CodedCells


@kernel
def answer_sparse(rows: ShardArrays, message: Message, reply: SparseReply, part: int) -> None:
    """All rows are one part. The histograms are left to `search_sparse`."""
    if part:
        return
    kind = message.order[0].kind
    split = message.splits[0]
    cells = reply.layout.cells
    written = rows.wide[0]
    rows.terms[0].column_shares = 1
    if kind == SPLIT:
        _write_column(cells, split.column, written, message.goes_left[0])
    call_at(reply.answer, (rows, message, reply.plain, np.int64(0)))
    if kind == START:
        for row in range(U(len(reply.row_labels))):
            reply.row_labels[row] = 0
    elif kind == SPLIT:
        for cell in range(U(cells.starts[split.column]), U(cells.starts[split.column + 1])):
            written[cells.rows[cell]] = 0
        reply.node_labels[2 * split.left + 1 - split.small] = reply.node_labels[split.node]
        reply.node_labels[split.small] = split.small
        for k in range(U(rows.ranges[0, split.small, 0]), U(rows.ranges[0, split.small, 1])):
            reply.row_labels[rows.sample_indices[k]] = split.small


@subroutine
def _write_column(cells: CodedCells, column: int, written: Any, goes_left: Any) -> None:
    """`written` is all 0 between uses, so the bin of the absent cells trades places with bin 0."""
    zero = cells.zero_codes[column]
    goes_left[0], goes_left[zero] = goes_left[zero], goes_left[0]
    for cell in range(U(cells.starts[column]), U(cells.starts[column + 1])):
        code = cells.codes[cell]
        written[cells.rows[cell]] = 0 if code == zero else (zero if code == 0 else code)
