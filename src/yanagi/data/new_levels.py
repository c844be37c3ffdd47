"""A level that training never saw is encoded as a missing value, which also says where the level would sort.

The place is kept in the NaN's spare bits, so it goes wherever the code is copied, and only trees ever read it.
"""

from bisect import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.data.frames.values import Level, level_text

_UNSEEN_BITS = 0xFFC00000  # of a float32 NaN with its sign set
_PLACE_BITS = 0x003FFFFF  # 0 for no place, 1 for before all levels, and 2 + a known level's code for just after it


class SortedLevels:
    """A column's known levels, sorted as numbers if they all are, and otherwise as text."""

    def __init__(self, known: Sequence[Level]) -> None:
        self._are_numbers = not any(isinstance(level, str) for level in known)
        keys: list[Any] = list(known) if self._are_numbers else [level_text(level) for level in known]
        self._codes = sorted(range(len(keys)), key=keys.__getitem__)
        self._keys = [keys[code] for code in self._codes]

    def codes_of_new(self, levels: Sequence[Level]) -> NDArray[np.float32]:
        """The NaN that stands for each of these new levels."""
        places = np.array([self._place(level) for level in levels], np.uint32)
        places[places > _PLACE_BITS] = 0
        return (places | np.uint32(_UNSEEN_BITS)).view(np.float32)

    def _place(self, level: Level) -> int:
        try:
            n_before = bisect(self._keys, float(level) if self._are_numbers else level_text(level))
        except ValueError:  # a word among numbers
            return 0
        return 2 + self._codes[n_before - 1] if n_before else 1


def placed(codes: NDArray[Any]) -> NDArray[Any]:
    """The codes, with each new level halfway past the known one that it follows. The same array if there are none."""
    rows = np.flatnonzero(np.isnan(codes))
    bits = codes[rows].astype(np.float32).view(np.uint32)
    has_place = bits > _UNSEEN_BITS
    if not has_place.any():
        return codes
    moved = codes.copy()
    moved[rows[has_place]] = (bits[has_place] & _PLACE_BITS) - 1.5
    return moved
