"""How the grower reads a column: all of a node's rows if it is dense, and if it is sparse only its cells.

A sparse column's zeros stand in the search as one row of each kind, which holds what the cells lack of the node's sums.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.dispatch import by_type
from yanagi.jit.simd import store
from yanagi.trees.cart.records import Limits, SortedRows, TreeState, load_cell
from yanagi.trees.cart.splits.sort_rows import gather_keys, place_of_column
from yanagi.trees.sparse_binning import CodedCells

_LINK_COST = 4  # in cells of a column that are looked through
_CELLS_ALWAYS_LINKED = 2000
_SEARCH_COST = 16  # of finding a column in one row, likewise
_BEFORE, _MEMBER, _CODE = range(3)  # of a link
_ROWS = 3  # where `totals` counts them, after a cell's three sums


class NodeRoom(NamedTuple):
    """One thread's room for the node that it searches."""

    written: NDArray[np.uint32]  # by row: the codes of the column that a node is split by
    members: NDArray[Any]  # the node's CELLs
    member_of_row: NDArray[np.uint32]  # from 1; all 0 between uses
    totals: Floats  # (the node or the column's cells, kind, sum)
    last_links: NDArray[np.uint32]  # by column; all 0 between uses
    links: NDArray[np.uint32]  # from 1: a small node's cells, each pointing to the one before in its column
    is_linked: NDArray[np.bool_]  # one


class SparseCodes(NamedTuple):
    """`Codes` in which every column's address is that of `room.written`."""

    columns: NDArray[Any]
    marks: Floats
    width: int
    exact: bool
    by_row: int
    sparse_rows: int
    cells: CodedCells
    row_starts: NDArray[np.int64]  # the same cells as a CSR matrix
    row_columns: NDArray[np.uint32]
    row_codes: NDArray[np.uint32]
    room: NodeRoom


@subroutine
def most_linked(n_cells: int, share_drawn: float) -> int:
    """Up to this many cells, it is quicker to link a node's own by column than to look through the drawn columns."""
    return max(int(n_cells * share_drawn) // _LINK_COST, _CELLS_ALWAYS_LINKED)


@by_type
def is_dense(codes: Any) -> bool:
    return True


@by_type
def enter_node(codes: Any, limits: Limits, sorted_rows: SortedRows, state: TreeState, node: Any, n_kinds: int) -> None:
    """Before any `gather_column`, and followed by `leave_node`."""


@by_type
def leave_node(codes: Any, state: TreeState, node: Any) -> None:
    """After the last `gather_column`."""


@by_type
def gather_column(
    codes: Any, sorted_rows: SortedRows, state: TreeState, node: Any, feature: int, n_kinds: int
) -> tuple[int, int, Any]:
    """Give each of `sorted_rows.members` its key. Returns the lowest key, the highest, and the number of members."""
    count = U(node.end) - U(node.begin)
    address, stride = place_of_column(codes, feature, count)
    low, high = gather_keys(address, stride, codes.width, state.rows, U(node.begin), count, sorted_rows.keys)
    return low, high, count


@by_type
def write_column(codes: Any, state: TreeState, node: Any) -> None:
    """Make sure that the codes of a node's rows in its own column lie at that column's address."""


@is_dense.register(SparseCodes)
def _is_dense(codes: Any) -> bool:
    return False


@subroutine(inline=True)
def _add_member(totals: Floats, member: Any, n_kinds: int) -> None:
    kind = U(np.int64(member.target) if n_kinds > 1 else 0)
    totals[kind, 0] += member.sum_gradients
    totals[kind, 1] += member.sum_hessians
    totals[kind, 2] += member.size
    totals[kind, _ROWS] += 1.0


@subroutine(inline=True)
def _clear(totals: Floats, n_kinds: int) -> None:
    for kind in range(U(n_kinds)):
        for place in range(4):
            totals[kind, place] = 0.0


@enter_node.register(SparseCodes)
def _enter_node(codes: Any, limits: Limits, sorted_rows: SortedRows, state: TreeState, node: Any, n_kinds: int) -> None:
    room = codes.room
    rows = state.rows[node.begin : node.end]
    most_cells = most_linked(len(codes.row_codes), min(limits.max_features / len(codes.columns), 1.0))
    n_cells = 0
    for row in rows:
        n_cells += codes.row_starts[U(row) + U(1)] - codes.row_starts[row]
        if n_cells > most_cells:
            break
    room.is_linked[0] = n_cells <= most_cells
    totals = room.totals[0]
    _clear(totals, n_kinds)
    for k in range(U(len(rows))):
        store(room.members, k, load_cell(sorted_rows.members, k))
        _add_member(totals, sorted_rows.members[k], n_kinds)
        room.member_of_row[rows[k]] = k + U(1)
    link = U(0)
    for k in range(U(len(rows) if room.is_linked[0] else 0)):
        for cell in range(U(codes.row_starts[rows[k]]), U(codes.row_starts[U(rows[k]) + U(1)])):
            link += U(1)
            column = codes.row_columns[cell]
            room.links[link, _BEFORE] = room.last_links[column]
            room.links[link, _MEMBER] = k
            room.links[link, _CODE] = codes.row_codes[cell]
            room.last_links[column] = link


@leave_node.register(SparseCodes)
def _leave_node(codes: Any, state: TreeState, node: Any) -> None:
    room = codes.room
    rows = state.rows[node.begin : node.end]
    for row in rows:
        room.member_of_row[row] = 0
    for k in range(U(len(rows) if room.is_linked[0] else 0)):
        for cell in range(U(codes.row_starts[rows[k]]), U(codes.row_starts[U(rows[k]) + U(1)])):
            room.last_links[codes.row_columns[cell]] = 0


@gather_column.register(SparseCodes)
def _gather_column(
    codes: Any, sorted_rows: SortedRows, state: TreeState, node: Any, feature: int, n_kinds: int
) -> tuple[int, int, Any]:
    room = codes.room
    cells = codes.cells
    keys = sorted_rows.keys
    found = sorted_rows.order
    count = U(0)
    if room.is_linked[0]:
        link = room.last_links[U(feature)]
        while link:
            found[count] = room.links[link, _MEMBER]
            keys[count] = room.links[link, _CODE]
            count += U(1)
            link = room.links[link, _BEFORE]
    else:
        for cell in range(U(cells.starts[U(feature)]), U(cells.starts[U(feature + 1)])):
            member = np.int64(room.member_of_row[cells.rows[cell]])
            found[count] = member - 1
            keys[count] = cells.codes[cell]
            count += U(member > 0)
    if count == U(0):
        return np.int64(0), np.int64(0), count  # type: ignore[return-value]
    return _with_zeros(room, sorted_rows, count, np.int64(cells.zero_codes[U(feature)]), n_kinds)


@subroutine
def _with_zeros(room: NodeRoom, sorted_rows: SortedRows, count: Any, zero_code: int, n_kinds: int) -> Any:
    """Fetch the members that are listed in `sorted_rows.order`, and add one of each kind for the zeros."""
    members = sorted_rows.members
    keys = sorted_rows.keys
    of_node = room.totals[0]
    of_cells = room.totals[1]
    _clear(of_cells, n_kinds)
    for k in range(count):
        store(members, k, load_cell(room.members, U(sorted_rows.order[k])))
        _add_member(of_cells, members[k], n_kinds)
    for kind in range(U(n_kinds)):
        if of_cells[kind, _ROWS] < of_node[kind, _ROWS]:
            zeros = members[count]
            zeros.sum_gradients = of_node[kind, 0] - of_cells[kind, 0]
            zeros.sum_hessians = max(of_node[kind, 1] - of_cells[kind, 1], 0.0)
            zeros.size = max(of_node[kind, 2] - of_cells[kind, 2], 1e-300)  # a pool of size 0 would count as empty
            zeros.target = kind
            keys[count] = zero_code
            count += U(1)
    low = high = np.int64(keys[0])
    for k in range(count):
        low = min(low, keys[k])
        high = max(high, keys[k])
    return low, high, count


@write_column.register(SparseCodes)
def _write_column(codes: Any, state: TreeState, node: Any) -> None:
    cells = codes.cells
    written = codes.room.written
    rows = state.rows[node.begin : node.end]
    first = cells.starts[node.feature]
    last = cells.starts[node.feature + 1]
    zero_code = cells.zero_codes[node.feature]
    for row in rows:
        written[row] = zero_code
    if last - first <= _SEARCH_COST * len(rows):
        for cell in range(U(first), U(last)):
            written[cells.rows[cell]] = cells.codes[cell]
        return
    for row in rows:
        at = codes.row_starts[row]
        left = codes.row_starts[U(row) + U(1)] - at
        while left > 1:
            half = left >> 1
            at += half * (codes.row_columns[U(at + half)] <= node.feature)
            left -= half
        if left and codes.row_columns[U(at)] == node.feature:
            written[row] = codes.row_codes[U(at)]
