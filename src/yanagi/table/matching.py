"""Matching new names and levels to known ones: exactly, or else but for case and outer spaces."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

from yanagi.table.values import Level, level_text

UNMATCHED = -1


def _loosely(level: Level) -> str:
    return unicodedata.normalize("NFKC", level_text(level)).strip().casefold()


class Matcher:
    """Finds a value's position among known ones."""

    def __init__(self, known: Sequence[Level]) -> None:
        self._known = known
        self._exact = {level: position for position, level in enumerate(known)}

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {level_text(level): position for position, level in enumerate(self._known)}

    @cached_property
    def _by_loose_text(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for position, key in enumerate(map(_loosely, self._known)):
            found[key] = UNMATCHED if key in found else position
        return found

    def match(self, values: Iterable[Level]) -> tuple[list[int], list[int]]:
        """Each value's position or UNMATCHED, and which of the values matched only loosely."""
        positions, loose = [], []
        for index, value in enumerate(values):
            position = self._exact.get(value)
            if position is None:
                position = self._by_text.get(level_text(value))
            if position is None:
                position = self._by_loose_text.get(_loosely(value), UNMATCHED)
                if position != UNMATCHED:
                    loose.append(index)
            positions.append(position)
        return positions, loose
