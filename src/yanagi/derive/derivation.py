"""All of a model's derived columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.data.schema import Schema
from yanagi.derive.base import Derived
from yanagi.derive.calendar import CalendarPart
from yanagi.derive.levels import LevelMeans
from yanagi.derive.pairs import NumberPair
from yanagi.derive.text import TextScores
from yanagi.storage.checks import checked_number, require

KINDS: tuple[type[Derived], ...] = (TextScores, CalendarPart, LevelMeans, NumberPair)
"""In the order in which a model tries them."""


def appended(features: Columns, more: Sequence[Floats]) -> Columns:
    """The features, and then more columns."""
    return Columns([*map(features.column, range(features.n_columns)), *more]) if more else features


def _applier(part: Derived, features: Columns, varied: list[int]) -> Callable[[dict[int, float]], list[Floats]]:
    """From one value of each varied feature to a part's columns. Rows that agree in its other sources are done once."""
    group = np.zeros(features.n_rows, np.int64)
    examples = group[:1]
    for j in set(part.sources).difference(varied):
        bits = np.asarray(features.column(j), np.float64).view(np.int64)  # a new level is a NaN of its own
        keys = group * features.n_rows + np.unique(bits, return_inverse=True)[1]
        distinct, group = np.unique(keys, return_inverse=True)
        examples = np.empty(len(distinct), np.intp)
        examples[group] = np.arange(len(group))
    cells = [np.empty(len(examples))] * (max(part.sources) + 1)
    for j in part.sources:
        cells[j] = features.column(j)[examples]

    def apply(values: dict[int, float]) -> list[Floats]:
        at_point = {j: np.full(len(examples), values[j]) for j in part.sources if j in varied}
        return [column[group] for column in part.apply(Columns(cells).replace(at_point))]

    return apply


@dataclass(frozen=True, eq=False)
class Derivation:
    """A model reads its features, and after them the columns of each part in turn."""

    parts: tuple[Derived, ...] = ()

    @cached_property
    def sources(self) -> list[tuple[int, ...]]:
        """For each derived column, the features that it is made from."""
        return [part.sources for part in self.parts for _ in range(part.width)]

    def extend(self, features: Columns) -> Columns:
        """The features of new rows, and then their derived columns."""
        return appended(features, [column for part in self.parts for column in part.apply(features)])

    def extend_row(self, features: list[float]) -> list[float]:
        """The same for one row."""
        cells = features.copy()
        for part in self.parts:
            cells += part.apply_to_row(features)
        return cells

    def along(self, extended: Columns, points: Columns, varied: list[int]) -> Iterator[dict[int, Floats]]:
        """For each point, the columns of some rows that change when the `varied` features take its values.

        The rows and the points are both as `extend` gives them.
        """
        alone = list(varied)
        mixed = {}
        first = extended.n_columns - len(self.sources)
        for part in self.parts:
            if set(part.sources) <= set(varied):
                alone += range(first, first + part.width)
            elif not set(part.sources).isdisjoint(varied):
                mixed[first] = _applier(part, extended, varied)
            first += part.width
        for point in range(points.n_rows):
            values = {j: points.column(j)[point] for j in alone}
            changed = {j: np.broadcast_to(value, extended.n_rows) for j, value in values.items()}
            for first, apply in mixed.items():
                changed.update(enumerate(apply(values), first))
            yield changed

    def by_feature(self, amounts: Floats) -> Floats:
        """From an amount for each column of `extend`. A derived column's sources share its amount equally."""
        n_features = len(amounts) - len(self.sources)
        totals = np.array(amounts[:n_features], np.float64)
        for sources, amount in zip(self.sources, amounts[n_features:], strict=True):
            totals[list(sources)] += amount / len(sources)
        return totals

    def to_state(self) -> list[dict[str, Any]]:
        return [{"kind": part.kind, "sources": part.sources, **part.to_state()} for part in self.parts]

    @classmethod
    def from_state(cls, states: list[dict[str, Any]], schema: Schema) -> Self:
        """The reverse of `to_state`, for a model with these features."""
        kinds = {kind.kind: kind for kind in KINDS}
        parts = []
        for state in states:
            require(state["kind"] in kinds, "it holds a kind of derived column that this version does not know")
            sources = tuple(checked_number(j, 0, len(schema) - 1, whole=True) for j in state["sources"])
            require(0 < len(set(sources)) == len(sources), "a derived column's sources are not valid")
            parts.append(kinds[state["kind"]].from_state(sources, state, schema))
        return cls(tuple(parts))
