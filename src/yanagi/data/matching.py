"""Matching new names and levels to known ones: exactly, or else but for case and outer spaces."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat

from yanagi.data.frames.values import Level, level_text

UNMATCHED = -1


def _loosely(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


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
        for position, key in enumerate(map(_loosely, map(level_text, self._known))):
            found[key] = UNMATCHED if key in found else position
        return found

    def match(self, values: Sequence[Level]) -> tuple[list[int], list[int]]:
        """Each value's position or UNMATCHED, and which of the values matched only loosely."""
        positions = list(map(self._exact.get, values, repeat(UNMATCHED)))
        loose = list[int]()
        if UNMATCHED not in positions:
            return positions, loose
        by_text = self._by_text
        by_loose_text = self._by_loose_text
        for index, value in enumerate(values):
            if positions[index] == UNMATCHED:
                text = value if isinstance(value, str) else level_text(value)
                if text in by_text:
                    positions[index] = by_text[text]
                    continue
                positions[index] = by_loose_text.get(_loosely(text), UNMATCHED)
                if positions[index] != UNMATCHED:
                    loose.append(index)
        return positions, loose
