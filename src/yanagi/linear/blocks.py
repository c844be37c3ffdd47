"""A regression in blocks of rows, one for each partition of the table."""

import functools
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats
from yanagi.linear.qr import QRFactor, qr_factor
from yanagi.parallel.partitions import Partitions


@dataclass(frozen=True, eq=False, kw_only=True)
class Block:
    """Some rows of the model matrix, with all that goes with each."""

    matrix: Matrix
    outcome: Floats
    weights: Floats | None = None
    groups: NDArray[Any] | None = None

    @functools.cached_property
    def augmented(self) -> Matrix:
        """The matrix with the outcome as its last column."""
        return self.matrix.with_column(self.outcome)

    def take(self, rows: slice | NDArray[Any]) -> "Block":
        return Block(
            matrix=self.matrix.take(rows),
            outcome=self.outcome[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def residuals(self, coefficients: Floats) -> Floats:
        """The intercept is the first coefficient."""
        return self.outcome - coefficients[0] - self.matrix.times(coefficients[1:, None])[0]


def qr_of_blocks(blocks: Partitions[Block]) -> QRFactor:
    """A blocked QR: each block gives an R factor, and R factors merge. The outcome is the last column."""
    of_blocks = blocks.map(lambda block: qr_factor(block.augmented, block.weights))
    return of_blocks.reduce(functools.partial(functools.reduce, QRFactor.merge))
