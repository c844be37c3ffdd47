"""Who the players are in a Shapley game among the columns that trees read."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.explain.probes.probe import Lineage

SHARED_NOTE = "; a feature made from two columns gives half of its value to each"


@dataclass(frozen=True, eq=False, kw_only=True)
class Players:
    """The user's columns, and after them each set of those from which derived columns are made."""

    of_part: NDArray[np.int64]
    n_columns: int
    sets: list[frozenset[int]]

    @classmethod
    def of(cls, lineage: Lineage, n_features: int, n_columns: int) -> Self | None:
        """The parts past `n_features` are derived. None if one of the others is made of several columns."""
        if any(len(columns) != 1 for columns in lineage.sources[:n_features]):
            return None
        sets = list(dict.fromkeys(columns for columns in lineage.sources if len(columns) > 1))
        of_part = [
            min(columns) if len(columns) == 1 else n_columns + sets.index(columns) for columns in lineage.sources
        ]
        return cls(of_part=np.array(of_part, np.int64), n_columns=n_columns, sets=sets)

    @property
    def count(self) -> int:
        return self.n_columns + len(self.sets)

    @property
    def note(self) -> str:
        """For the end of an explanation's `method`."""
        if not self.sets:
            return ""
        thirds = ", and one made from more gives equal shares" if any(len(each) > 2 for each in self.sets) else ""
        return SHARED_NOTE + thirds

    def by_column(self, values: Floats) -> Floats:
        """From (rows, players, outputs) to (rows, columns, outputs). The columns of a set share its value equally."""
        if not self.sets:
            return values
        shared = values[:, : self.n_columns].copy()
        for player, columns in enumerate(self.sets, self.n_columns):
            shared[:, sorted(columns)] += values[:, [player]] / len(columns)
        return shared
