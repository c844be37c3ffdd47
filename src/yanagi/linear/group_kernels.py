"""One small least-squares problem for each group of rows."""

import numpy as np

from yanagi.core.types import Floats, Indices
from yanagi.jit.decorators import kernel


@kernel
def sort_by_group(groups: Indices, next_place: Indices, order: Indices) -> None:
    """A counting sort. `next_place` starts as each group's first position."""
    for row in range(len(groups)):
        order[next_place[groups[row]]] = row
        next_place[groups[row]] += 1


@kernel(reorder=True)
def factor_groups(block: Floats, bounds: Indices, factors: Floats) -> None:
    """Fill in each group's R factor by modified Gram-Schmidt. The rows of `block` are the columns, and are used up."""
    for group in range(len(factors)):
        start = np.uint64(bounds[group])
        stop = np.uint64(bounds[group + 1])
        for pivot in range(block.shape[0]):
            squares = 0.0
            for column in range(pivot, block.shape[0]):
                product = 0.0
                for row in range(start, stop):
                    product += block[pivot, row] * block[column, row]
                if column == pivot:
                    squares = product
                if squares == 0:
                    break
                factors[group, pivot, column] = product / np.sqrt(squares)
                if column > pivot:
                    share = product / squares
                    for row in range(start, stop):
                        block[column, row] -= share * block[pivot, row]
