"""Each column's finite range and whether it has missing values, in one pass over a sparse matrix's cells."""

import numpy as np

from yanagi.arrays.sparse import Compressed, SparseColumns
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel


def sparse_ranges(columns: SparseColumns) -> Floats:
    """As `ranges`."""
    found = np.empty((columns.n_columns, 4))
    found[:] = np.inf, -np.inf, 0, 0
    _scan(Compressed.of(columns.matrix), found)
    has_zeros = found[:, 3] < columns.n_rows
    np.minimum(found[:, 0], 0, out=found[:, 0], where=has_zeros)
    np.maximum(found[:, 1], 0, out=found[:, 1], where=has_zeros)
    return found[:, :3]


@kernel
def _scan(rows: Compressed, found: Floats) -> None:
    """The last column of `found` counts the cells."""
    for cell in range(U(len(rows.values))):
        column = U(rows.indices[cell])
        value = rows.values[cell]
        found[column, 3] += 1.0
        if abs(value) < np.inf:
            found[column, 0] = value if value < found[column, 0] else found[column, 0]
            found[column, 1] = value if value > found[column, 1] else found[column, 1]
        elif value != value:
            found[column, 2] = 1.0
