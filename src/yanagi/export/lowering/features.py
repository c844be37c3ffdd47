"""A column on its way through a model, and the matching of raw values to levels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.data.column import UNSEEN, Column
from yanagi.data.frames.values import DATED, LONG_INTEGER, Level, level_text
from yanagi.data.new_levels import SortedLevels, placed
from yanagi.export.form import MISSING, Node, TextKeys, equal, find, is_missing, lookup, rank, where
from yanagi.export.refusal import refusal

Placing = Callable[[Floats], Node]
"""From the thresholds at which trees split a column's codes to a node that falls among them as a new level does."""


@dataclass(frozen=True, eq=False)
class Feature:
    """What an encoded column is to `predict`."""

    column: Column
    node: Node
    """The number. Of a column with levels, the slot: a level's code, then one for a new level and one for missing."""
    placing: Placing | None = None

    @cached_property
    def value(self) -> Node:
        """The number or the code, which is missing for a new level too."""
        return lookup(self.node, slot_codes(self.column)) if self.column.has_levels else self.node

    @cached_property
    def is_new(self) -> Node:
        return equal(self.node, len(self.column.levels))

    @cached_property
    def slot(self) -> Node:
        """A boolean has slots too, as if its levels were False and True."""
        return self.node if self.column.has_levels else _slot_among(self.node, [0, 1])

    def placed_among(self, thresholds: Floats) -> Node:
        """`value`, with a new level between the codes of its neighbours."""
        if self.placing is None or not len(thresholds):
            return self.value
        return where(self.is_new, self.placing(thresholds), self.value)


def has_slots(column: Column) -> bool:
    return column.has_levels or column.kind == "boolean"


def slot_codes(column: Column) -> NDArray[np.float32]:
    """The encoded value of each slot. Whatever depends on one such column alone is computed for these, as a table."""
    return np.array([*range(len(column.levels) or 2), UNSEEN, np.nan], np.float32)


def from_table(column: Column, slot: Node, encoded: NDArray[Any], placing: Placing | None = None) -> Feature:
    """The feature that has these encoded values in the slots of another."""
    if not column.has_levels:
        return Feature(column, lookup(slot, encoded))
    n_levels = len(column.levels)
    slots = np.where(np.isnan(encoded), np.where(np.signbit(encoded), n_levels, n_levels + 1), encoded)
    places = placed(encoded)
    if placing is None and not np.array_equal(places, encoded, equal_nan=True):
        return Feature(column, lookup(slot, slots), lambda thresholds: lookup(slot, places))
    return Feature(column, lookup(slot, slots), placing)


def read(column: Column) -> Feature:
    """One of the user's columns."""
    raw = Node("input", (), column)
    if column.is_open:
        return _whole_strings(column, raw)
    if not column.has_levels:
        return Feature(column, raw)
    if all(type(level) in (int, float) and abs(float(level)) < LONG_INTEGER for level in column.levels):
        return matched(column, Node("parse", (raw,)))
    texts = [level_text(level) for level in column.levels]
    # A level matches loosely unless another differs from it only in case or spaces.
    loose = column.matcher.match([f"\t{text} " for text in texts])[1]
    slot = Node("find_text", (raw,), TextKeys(texts, loose))
    are_texts = any(isinstance(level, str) for level in column.levels)
    return Feature(column, slot, _placing(column, raw if are_texts else Node("parse", (raw,))))


def _whole_strings(column: Column, raw: Node) -> Feature:
    """Free text, for a model that does not read its words. Any but a few shared strings is a missing value."""
    if not column.has_levels:
        return Feature(column, MISSING)
    n_levels = len(column.levels)
    slot = Node("find_text", (raw,), TextKeys([level_text(level) for level in column.levels], ()))
    return Feature(column, lookup(slot, [*range(n_levels), n_levels + 1, n_levels + 1]))


def matched(column: Column, number: Node) -> Feature:
    """Numbers as the levels of a column."""
    return Feature(column, slot_of_number(number, column.levels), _placing(column, number))


def slot_of_number(number: Node, levels: Sequence[Level]) -> Node:
    """The levels are numbers or booleans, or those as text."""
    return _slot_among(number, [number_in(level) for level in levels])


def number_in(level: Level) -> float:
    """NaN for a word."""
    try:
        return float({"True": 1, "False": 0}.get(str(level), level))
    except ValueError:
        return np.nan


def check_not_dated(column: Column, what: str) -> None:
    if column.kind in DATED:
        raise refusal(f"{what}, which takes dates as levels", "Make them a column of text beforehand.")


def _slot_among(number: Node, keys: Sequence[float]) -> Node:
    known = np.flatnonzero(~np.isnan(keys))
    found = lookup(find(number, np.take(keys, known)), [*known, len(keys)])
    return where(is_missing(number), len(keys) + 1, found)


def _placing(column: Column, raw: Node) -> Placing:
    is_text = raw.operation == "input" and raw.data.has_levels

    def placing(thresholds: Floats) -> Node:
        keys: list[Any] = sorted(map(level_text, column.levels) if is_text else column.levels)
        before_all = "" if is_text else -np.inf
        places = placed(SortedLevels(column.levels).codes_of_new([before_all, *keys])).astype(np.float64)
        # Only the levels at which the answer of some split changes need be compared with.
        changes = np.flatnonzero(np.diff(thresholds.searchsorted(places)))
        edges = [keys[k] for k in changes]
        table = places[[0, *(changes + 1)]]
        if is_text:
            return lookup(Node("rank_text", (raw,), edges), table)
        return lookup(rank(raw, edges), table)

    return placing
