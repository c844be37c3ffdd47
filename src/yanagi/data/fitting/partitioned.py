"""Training rows in partitions: on a cluster's workers, or as one part in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays import copies
from yanagi.arrays.columns import Columns
from yanagi.arrays.row_set import joined
from yanagi.core.types import Indices
from yanagi.data.fitting.training import Training
from yanagi.parallel.partitions import InMemory, Partitions


@dataclass(frozen=True, eq=False, kw_only=True)
class PartitionedTraining:
    """What `_fit_partitions` learns from. Rows are numbered from 0, through all parts in turn."""

    parts: Partitions[Training]
    counts: Sequence[int]
    """Each part's rows, of which it has at least one."""
    header: Training
    """What holds for all rows: the levels, the weights' scale, the context, and which arrays are None.

    Its own arrays may be empty.
    """

    @staticmethod
    def of(rows: "Training | PartitionedTraining") -> "PartitionedTraining":
        """Rows in memory become the one part, without a copy."""
        if isinstance(rows, PartitionedTraining):
            return rows
        return PartitionedTraining(parts=InMemory([rows]), counts=[rows.n_rows], header=rows)

    @property
    def n_rows(self) -> int:
        return sum(self.counts)

    @property
    def whole(self) -> Training | None:
        """All rows, if they are one part in this process."""
        return self.parts.whole

    def changed(self, change: Callable[[Training], Training]) -> "PartitionedTraining":
        """With a change that keeps every row made to each part."""
        if self.whole is not None:
            return self.of(change(self.whole))
        return replace(self, parts=self.parts.map(change), header=change(self.header))

    def split(self, numbers: Indices) -> list[Indices]:
        """Some rows' numbers, given in rising order, as positions within each part."""
        starts = self._starts
        pieces = np.split(numbers, numbers.searchsorted(starts[1:]))
        return [piece - start for piece, start in zip(pieces, starts, strict=True)]

    @property
    def _starts(self) -> list[int]:
        return list(np.cumsum([0, *self.counts[:-1]]).tolist())

    def take(self, numbers: Indices | slice) -> Training:
        """Bring some rows here, by their numbers in rising order. A slice gives only a step."""
        each: Sequence[Any]
        if isinstance(numbers, slice):
            step = numbers.step or 1
            if step == 1:
                return self.gathered()
            each = [slice(-start % step, None, step) for start in self._starts]
        elif len(numbers) == self.n_rows:
            return self.gathered()
        else:
            each = self.split(numbers)
        return self._joined(self.parts.map(Training.take, each).gather())

    def sample(self, most: int) -> Training:
        """Bring evenly spaced rows here."""
        return self.take(slice(None, None, -(-self.n_rows // most)))

    def gathered(self) -> Training:
        """Bring all rows here."""
        return self._joined(self.parts.gather()) if self.whole is None else self.whole

    def without_features(self) -> Training:
        """Bring the outcome of all rows here, with their weights, groups and times."""
        return self.changed(_without_features).gathered()

    def _joined(self, pieces: list[Training]) -> Training:
        rows = joined(pieces)
        positions = None
        if rows.n_rows != self.header.n_table_rows:
            positions = np.concatenate([np.asarray(piece.rows) for piece in pieces])
        return replace(self.header, features=rows.features, rows=positions, **rows.arrays)

    def group_codes(self) -> NDArray[Any]:
        """The groups that have rows, in rising order. There are none where `fit` was given none."""
        if self.header.groups is None:
            return np.arange(0)
        return self.parts.map(_group_codes).reduce(lambda pieces: np.unique(np.concatenate(pieces)))

    def find_copies(self) -> Indices | None:
        """A code for each row that its copies share, in whichever part. None if rows repeat only by chance."""
        if self.whole is not None:  # where a column or two mostly settle it
            return copies.find_copies(self.whole.features, self.whole.outcome)
        screened = self.take(copies.screened_rows(self.n_rows))
        columns = map(screened.features.column, range(screened.features.n_columns))
        if not copies.shows_copies([screened.outcome, *columns], self.n_rows):
            return None
        keys = self.parts.map(lambda part: copies.copy_keys(part.features, part.outcome))
        return copies.codes_of_copies(np.concatenate(keys.gather()))


def _without_features(part: Training) -> Training:
    return replace(part, features=Columns([], part.n_rows))


def _group_codes(part: Training) -> NDArray[Any]:
    return np.flatnonzero(np.bincount(np.asarray(part.groups)))
