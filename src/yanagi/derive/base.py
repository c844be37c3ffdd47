"""The interface of a kind of derived column."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.data.schema import Schema
from yanagi.derive.lesson import Lesson, Mask


@dataclass(frozen=True, eq=False, kw_only=True)
class Derived(ABC):
    """Numeric columns that are made from a few features. A subclass holds plain data: tables and coefficients."""

    kind: ClassVar[str]
    """Its name in a model file."""
    margin: ClassVar[float] = 0.0
    """By how many standard errors the held-out loss must fall for this kind to be kept."""

    sources: tuple[int, ...]
    """The positions of the features that it reads."""

    @classmethod
    @abstractmethod
    def propose(cls, lesson: Lesson) -> list["Proposal"]:
        """Learn those of this kind that look promising. The model then decides whether to keep them."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many columns it makes."""

    @abstractmethod
    def apply(self, features: Columns) -> list[Floats]:
        """Its columns for new rows. A new level comes as a NaN with its sign set, or as a code that is not whole."""

    def apply_to_row(self, features: list[float]) -> Sequence[float]:
        """The same for one row. Arrays of one cell are slow, so a kind may do it in plain numbers, to the same bits."""
        return [column.item() for column in self.apply(Columns(np.array([features])))]

    @abstractmethod
    def to_state(self) -> dict[str, Any]:
        """All but its kind and its sources."""

    @classmethod
    @abstractmethod
    def from_state(cls, sources: tuple[int, ...], state: dict[str, Any], schema: Schema) -> Self:
        """The reverse of `to_state`. The file may be damaged, so check it. The sources are checked already."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Proposal:
    """Derived columns that were learned from all of a lesson's rows, and their values for those same rows."""

    derived: Derived
    held_out: Callable[[Mask | None], list[Floats]]
    """Values in which no row's own outcome has a part.

    It is given the rows that will judge a model, if any. Their outcomes should then have no part in any value,
    unless that would cost too much and they could give little away.
    """

    @classmethod
    def without_outcomes(cls, derived: Derived, lesson: Lesson) -> Self:
        """For columns whose values follow from the features alone."""
        values = derived.apply(lesson.rows.features)
        return cls(derived=derived, held_out=lambda hidden: values)
