"""Products with some rows of a sparse matrix, each in one pass. Place 0 of a vector is for a column of ones."""

from yanagi.arrays.sparse import Compressed
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel


@kernel
def add_sums(rows: Compressed, start: int, stop: int, residuals: Floats, curvatures: Floats, sums: Floats) -> None:
    """Add residual × x, curvature × x and curvature × x² to each column's three sums."""
    for row in range(U(start), U(stop)):
        residual = residuals[row]
        curvature = curvatures[row]
        sums[0, 0] += residual
        sums[0, 1] += curvature
        sums[0, 2] += curvature
        for cell in range(U(rows.starts[row]), U(rows.starts[row + U(1)])):
            place = U(rows.indices[cell]) + U(1)
            value = rows.values[cell]
            sums[place, 0] += residual * value
            sums[place, 1] += curvature * value
            sums[place, 2] += curvature * value * value


@kernel
def add_curved(
    rows: Compressed, start: int, stop: int, direction: Floats, curvatures: Floats, moved: Floats, product: Floats
) -> None:
    """Set `moved` to X times `direction`, and add X' (curvatures × moved) to `product` while a row is in the cache."""
    indices = rows.indices
    values = rows.values
    slopes = direction[1:]
    by_column = product[1:]
    for row in range(U(start), U(stop)):
        first = U(rows.starts[row])
        last = U(rows.starts[row + U(1)])
        even = direction[0]  # two sums, so that an addition need not wait for the one before
        odd = 0.0
        cell = first
        while cell + U(1) < last:
            even += values[cell] * slopes[U(indices[cell])]
            odd += values[cell + U(1)] * slopes[U(indices[cell + U(1)])]
            cell += U(2)
        if cell < last:
            even += values[cell] * slopes[U(indices[cell])]
        moved[row] = even + odd
        curved = (even + odd) * curvatures[row]
        product[0] += curved
        for cell in range(first, last):
            by_column[U(indices[cell])] += curved * values[cell]
