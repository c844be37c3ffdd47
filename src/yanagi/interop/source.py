"""What every reader gives: another library's model, described in the same terms."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.data.frames.values import Level
from yanagi.losses.links import LOGIT, MULTINOMIAL_LOGIT, Link


class NotConvertible(YanagiError):
    """Our trees cannot predict what this model does."""

    def __init__(self, reason: str, remedy: str = "Explanations still take the fitted model, and sample it.") -> None:
        super().__init__(f"Cannot convert the model: {reason}. {remedy}")
        self.reason = reason


@dataclass(frozen=True, kw_only=True)
class SourceTrees:
    """The nodes of all trees, in the library's own order. Each tree's root comes first."""

    sizes: Indices
    outputs: Indices
    """A tree adds its values to the outputs from this one on."""
    left: Indices
    """Counted from the tree's root, as `right` is. It is negative at a leaf."""
    right: Indices
    feature: Indices
    threshold: Floats
    """A float64 that is at most this goes left."""
    missing_left: NDArray[np.bool_]
    weight: Floats
    value: Floats
    """(nodes, width). Values and weights are read at the leaves only."""
    gain: Floats | None = None
    sets: dict[int, Indices] = field(default_factory=dict)
    """For each node that splits a category, the codes that go one way. All other codes go the other."""
    sets_go_left: bool = True


@dataclass(frozen=True, kw_only=True)
class Source:
    """A model that predicts `link.inverse(baseline + sum of leaves)`."""

    library: str
    trees: SourceTrees
    baseline: Floats
    link: Link
    n_classes: int
    """0 for a regressor."""
    classes: list[Level] | None = None
    """In the order of the outputs, if the library keeps them."""
    n_features: int
    names: list[str] | None
    levels: dict[int, tuple[Level, ...]] = field(default_factory=dict)
    """For each column whose levels are known by value, the level of each code."""
    ordered: frozenset[int] = frozenset()
    """Of those columns, the ones whose codes are split as numbers."""
    codes: dict[int, Indices] = field(default_factory=dict)
    """For each category that came as bare codes, those known to have occurred."""
    new_level_columns: frozenset[int] = frozenset()
    """The categories in which a new level does not follow the missing values."""
    missing_ranges: dict[int, tuple[float, float]] = field(default_factory=dict)
    """For some columns, the lowest and the highest number that stand for a missing value."""
    takes_missing_values: bool = True


def count_classes(link: Link, n_outputs: int) -> int:
    """How many classes a boosted model with this link has; 0 if it predicts a number."""
    return {LOGIT: 2, MULTINOMIAL_LOGIT: n_outputs}.get(link, 0)


def last_rounding_to(limits: Any) -> Floats:
    """For each limit, the largest float64 whose float32 is at most the limit.

    So our trees compare a float64 as it is, and turn as those do that round it first.
    """
    limits = np.asarray(limits, np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        below = limits.astype(np.float32)
        below = np.where(below > limits, np.nextafter(below, np.float32(-np.inf)), below)
        above = np.nextafter(below, np.float32(np.inf))
        halfway = (below.astype(np.float64) + above) / 2
        halfway = np.where(np.isfinite(halfway), halfway, below)
        return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))


def set_bits(words: NDArray[np.uint32]) -> Indices:
    """The members of a bitset."""
    return np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), bitorder="little").nonzero()[0]
