"""A network's derived columns. It takes all that are proposed, since it learns a gain for each input."""

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.row_set import RowSet
from yanagi.data.schema import Schema
from yanagi.derive.base import Proposal
from yanagi.derive.calendar import CalendarPart
from yanagi.derive.derivation import Derivation, appended
from yanagi.derive.lesson import Lesson, Mask
from yanagi.derive.text import TextScores
from yanagi.losses.base import Loss

_KINDS = (TextScores, CalendarPart)  # it learns the effects of levels, and of pairs of numbers, as well by itself
_FEWEST_ROWS = 100


class Widened:
    """Training rows' features, followed by the columns that are derived from them."""

    def __init__(self, rows: RowSet, schema: Schema, loss: Loss, seed: int, derives: bool) -> None:
        self._features = rows.features
        self._proposals: list[Proposal] = []
        if derives and rows.n_rows >= _FEWEST_ROWS:
            loss.check_range(float(rows.outcome.min()), float(rows.outcome.max()))
            lesson = Lesson.of(rows, schema, loss, seed)
            self._proposals = [proposal for kind in _KINDS for proposal in kind.propose(lesson)]
        self.derivation = Derivation(tuple(proposal.derived for proposal in self._proposals))

    def hiding(self, judges: Mask | None) -> Columns:
        """No row's own outcome has a part in its values, nor have those of the rows that will judge the network."""
        return appended(self._features, [column for each in self._proposals for column in each.held_out(judges)])


def levels_with(derivation: Derivation, schema: Schema) -> NDArray[np.int64]:
    """The number of levels of each column that a network reads. A derived one is a number, and has none."""
    return np.pad(schema.n_levels, (0, len(derivation.sources)))
