"""The cross products of many dense columns, shifted and weighted as they are read.

With AVX-512 this beats a shifted copy and OpenBLAS's `syrk`, and by far where that uses only AVX2.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns, read_block
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.intrinsics import flat_element, load_float32, load_float64
from yanagi.jit.processor import compiled_for_avx512
from yanagi.jit.short_loops import add_into
from yanagi.jit.simd import aligned_zeros, store, vector_loader
from yanagi.parallel.threads import Threads, checkpoint, spans

_PANEL = 16  # columns that lie side by side
_TILE = 8  # columns whose products with a panel are summed in registers
_ROWS_A_BLOCK = 129  # not a power of two, which would put all panels in the same cache sets
_ROWS_A_CALL = 50 * _ROWS_A_BLOCK
_WIDTHS = range(64, 1200)  # fewer would waste much of a panel; more are better shared among threads by BLAS
_FEWEST_PRODUCTS = 2e8  # a smaller job is not worth the wait to compile
_PRODUCTS_IN_A_PIECE = 8e8  # each piece has a result of its own, and new memory is slow to touch
_MOST_PIECES = 16
_ZEROS = np.zeros(_PANEL)
_load_panel = vector_loader(_PANEL)


class _Room(NamedTuple):
    """What one thread reads a block of rows with."""

    n_adjacent: int  # the first so many columns lie side by side in memory, and are read a row at a time
    shift: Floats  # like `row`, it starts with the column of ones and is padded to whole panels
    row: Floats
    column: Floats
    panels: Floats  # (panel, row, _PANEL)


@kernel
def _has_wide_registers() -> bool:
    return bool(compiled_for_avx512())


def beats_blas(n_rows: int, n_columns: int) -> bool:
    """Whether to use `gram_matrix`."""
    return n_columns in _WIDTHS and n_rows * n_columns**2 >= _FEWEST_PRODUCTS and _has_wide_registers()


def gram_matrix(columns: Columns, shift: Floats, weights: Floats | None) -> Floats:
    """A'WA, where A is a column of ones and then the columns less `shift`. It does not depend on the threads."""
    layout = columns.layout
    n_doublings = round(math.log2(1 + columns.n_rows * columns.n_columns**2 / _PRODUCTS_IN_A_PIECE))
    pieces = spans(columns.n_rows, min(2**n_doublings, _MOST_PIECES))
    upper, *others = Threads().map(lambda span: _upper_triangle(layout, span, shift, weights), pieces)
    for other in others:
        upper += other
    return np.where(np.tri(len(upper), dtype=np.bool_), upper.T, upper)


def _upper_triangle(layout: NDArray[np.int64], span: tuple[int, int], shift: Floats, weights: Floats | None) -> Floats:
    width = len(layout) + 1
    padded = -(-width // _PANEL) * _PANEL
    like_first = layout[0] + np.outer(np.arange(len(layout)), [layout[0, 2], 0, 0])
    room = _Room(
        n_adjacent=int(np.append((layout == like_first).all(axis=1), False).argmin()),
        shift=np.pad(shift, (1, padded - width)),
        row=np.zeros(padded),
        column=np.empty(_ROWS_A_BLOCK),
        panels=aligned_zeros((padded // _PANEL, _ROWS_A_BLOCK, _PANEL), np.float64),
    )
    room.row[0] = 1
    products = aligned_zeros((padded, padded), np.float64)
    for start in range(*span, _ROWS_A_CALL):
        checkpoint()
        stop = min(start + _ROWS_A_CALL, span[1])
        roots = np.ones(stop - start) if weights is None else np.sqrt(weights[start:stop], dtype=np.float64)
        _add_products(layout, start, roots, room, products)
    return products[:width, :width]


@kernel
def _add_products(layout: NDArray[np.int64], start: int, roots: Floats, room: _Room, products: Floats) -> None:
    for first in range(0, len(roots), _ROWS_A_BLOCK):
        n_rows = min(_ROWS_A_BLOCK, len(roots) - first)
        _fill_panels(layout, start + first, roots[first : first + n_rows], room)
        for panel in range(len(room.panels)):
            for column in range(0, min((panel + 1) * _PANEL, len(layout) + 1), _TILE):
                _add_tile(room.panels, n_rows, panel, column, products)


@subroutine
def _fill_panels(layout: NDArray[np.int64], start: int, roots: Floats, room: _Room) -> None:
    panels = room.panels
    cells = room.row[1:]
    for row in range(len(roots)):
        address = layout[0, 0] + (start + row) * layout[0, 1]
        if layout[0, 2] == 4:
            for k in range(U(room.n_adjacent)):
                cells[k] = load_float32(address + np.int64(k) * 4)
        else:
            for k in range(U(room.n_adjacent)):
                cells[k] = load_float64(address + np.int64(k) * 8)
        for panel in range(room.n_adjacent // _PANEL + 1):
            shifted = _load_panel(room.row, panel * _PANEL) - _load_panel(room.shift, panel * _PANEL)
            store(panels, (panel * _ROWS_A_BLOCK + row) * _PANEL, shifted * roots[row])
    for column in range(U(room.n_adjacent), U(len(layout))):
        place = column + U(1)
        amount = room.shift[place]
        read_block(layout, column, start, len(roots), room.column)
        for k in range(U(len(roots))):
            panels[place // U(_PANEL), k, place % U(_PANEL)] = (room.column[k] - amount) * roots[k]


@subroutine(inline=True, reorder=True)
def _add_tile(panels: Floats, n_rows: int, panel: int, first: int, products: Floats) -> None:
    """The products of a panel with the `_TILE` columns from `first` on."""
    own = panel * _ROWS_A_BLOCK * _PANEL
    other = first // _PANEL * _ROWS_A_BLOCK * _PANEL + first % _PANEL
    sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = sum6 = sum7 = _load_panel(_ZEROS, 0)
    for row in range(n_rows):
        cells = _load_panel(panels, own + row * _PANEL)
        at = other + row * _PANEL
        sum0 = sum0 + cells * flat_element(panels, at)
        sum1 = sum1 + cells * flat_element(panels, at + 1)
        sum2 = sum2 + cells * flat_element(panels, at + 2)
        sum3 = sum3 + cells * flat_element(panels, at + 3)
        sum4 = sum4 + cells * flat_element(panels, at + 4)
        sum5 = sum5 + cells * flat_element(panels, at + 5)
        sum6 = sum6 + cells * flat_element(panels, at + 6)
        sum7 = sum7 + cells * flat_element(panels, at + 7)
    for k, sums in enumerate((sum0, sum1, sum2, sum3, sum4, sum5, sum6, sum7)):
        add_into(products, (first + k) * len(products) + panel * _PANEL, sums)
