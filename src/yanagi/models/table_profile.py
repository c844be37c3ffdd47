"""What a family sees of a table, in order to choose its settings and judge its cost. Never the clock."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.data.schema import Schema

MOST_COMPARED = 100_000
"""A longer table's models are compared on a sample, so their settings must mean the same on both."""

MOST_LEVELS = 100
"""The levels of one column that count toward a table's width."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TableProfile:
    """The size and make-up of the training rows."""

    n_rows: int
    schema: Schema
    """Of the predictors."""
    outcome_label: str
    class_counts: NDArray[np.intp]
    """Empty for a numeric outcome."""
    weights: Floats | None
    n_copies: float = 1.0
    """How often the table holds each of its distinct rows, on average. Rows that agree by chance are no copies."""
    is_multiplicative: bool = False
    """Whether the outcome is a count or an amount, whose models are on the log link. `analyze` sets their loss."""
    effort: str = "normal"
    """As `analyze` was given it. For "best", a family may propose costlier models, or more of them."""

    @property
    def n_classes(self) -> int:
        return len(self.class_counts)

    @property
    def has_missing_values(self) -> bool:
        return any(column.has_missing for column in self.schema)

    @property
    def width(self) -> int:
        """The number of columns, counting each level as one."""
        return sum(min(len(column.levels), MOST_LEVELS) or 1 for column in self.schema)

    @property
    def width_text(self) -> str:
        text = Message("{width:counted column}", width=self.width)
        return (
            Message("{columns} (counting each level as one)", columns=text) if self.width > len(self.schema) else text
        )

    @property
    def out_of_proportion(self) -> str:
        """The usual answer of `Family.too_costly`."""
        sizes = [Message("{n_rows:counted training row}", n_rows=self.n_rows), self.width_text]
        if self.n_classes > 2:
            sizes.append(Message("{n_classes:,} classes", n_classes=self.n_classes))
        return Message("as the cost would be out of proportion with {sizes:and}", sizes=sizes)
