"""Each column's finite range and whether it has missing values, in one pass over the table."""

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns, read_block
from yanagi.core.types import Floats
from yanagi.jit.decorators import kernel
from yanagi.parallel.threads import Threads, spans

_BLOCK = 256
_CELLS_A_THREAD = 500_000


@kernel
def _scan(layout: NDArray[np.int64], start: int, stop: int, block: Floats, found: Floats) -> None:
    for first in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - first)
        for column in range(layout.shape[0]):
            read_block(layout, column, first, count, block)
            low = found[column, 0]
            high = found[column, 1]
            unusual = 0
            for k in range(count):
                unusual += not (low <= block[k]) & (block[k] <= high)
            if unusual:  # counting vectorises, and a running minimum does not
                for k in range(count):
                    value = block[k]
                    if value != value:
                        found[column, 2] = 1.0
                    elif abs(value) < np.inf:
                        low = value if value < low else low
                        high = value if value > high else high
                found[column, 0] = low
                found[column, 1] = high


def ranges(columns: Columns, n_jobs: int | None = None) -> Floats:
    """[lowest, highest, 1 if any is missing] for each column. Lowest is above highest where nothing is finite."""
    wide = columns.wide_matrix
    if wide is not None:
        found = np.column_stack([wide.min(axis=0), wide.max(axis=0), np.zeros(columns.n_columns)])
        if np.isfinite(found).all():
            return found
    layout = columns.layout

    def scan(span: tuple[int, int]) -> Floats:
        found = np.empty((columns.n_columns, 3))
        found[:] = np.inf, -np.inf, 0
        _scan(layout, span[0], span[1], np.empty(_BLOCK), found)
        return found

    if columns.n_rows * columns.n_columns < 2 * _CELLS_A_THREAD:
        return scan((0, columns.n_rows))
    threads = Threads(n_jobs)
    parts = np.array(threads.map(scan, spans(columns.n_rows, threads.count)))
    return np.column_stack([parts[:, :, 0].min(axis=0), parts[:, :, 1:].max(axis=0)])
