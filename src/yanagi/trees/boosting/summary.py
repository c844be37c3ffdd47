"""What boosting must know of the whole table before it starts, gathered so that sharding changes no bit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from yanagi.arrays.holdouts import Listed, folds
from yanagi.arrays.row_set import RowSet, joined
from yanagi.core.types import Floats
from yanagi.parallel.shards import Shards
from yanagi.trees.binning import sample_rows
from yanagi.trees.levels import MOST_REPEATS


class Extent(NamedTuple):
    """One shard's size and extremes."""

    n_rows: int
    lowest: float
    highest: float
    heaviest: float  # 0 without weights
    whole_weights: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingSummary:
    n_rows: int
    total_weight: float
    weights_repeat: bool  # none, or whole numbers few enough to act exactly as repeated rows
    lowest: float
    highest: float
    means: Floats  # of the outcome, or each class's share
    sample: RowSet
    _folds: dict[tuple[int, int, bool], list[Listed]] = field(default_factory=dict, init=False, repr=False)

    def folds(self, n_folds: int, seed: int, by_class: bool) -> list[Listed]:
        """Of the sample. They are kept, since each pilot of the default model asks for them again."""
        key = n_folds, seed, by_class
        if key not in self._folds:
            self._folds[key] = folds(self.sample, *key)
        return self._folds[key]

    def quantile(self, level: float, values: Floats | None = None) -> float:
        """Of the sample's outcomes, or of other values for the same rows."""
        values = self.sample.outcome if values is None else values
        return float(np.quantile(values, level, weights=self.sample.weights, method="inverted_cdf"))


def reweigh_classes(shards: Shards, n_classes: int, factors_of: Callable[[Floats], Floats]) -> tuple[float, Floats]:
    """Multiply each row's weight by its class's factor, which follows from the classes' total weights.

    Returns what the weights were then divided by, to average at least 1, and the factors.
    """
    extents: list[Extent] = shards.ask("extent")
    sums = shards.ask("sums", n_classes, max(extent.heaviest for extent in extents), max(n_classes, 2))
    totals = np.array([float(sum(parts)) for parts in zip(*sums, strict=True)])[1 : n_classes + 1]
    factors = factors_of(totals)
    mean = math.fsum(factors * totals) / sum(extent.n_rows for extent in extents)
    shards.ask("reweigh", factors / min(mean, 1))
    return min(mean, 1), factors


def summarise(shards: Shards, n_outputs: int, seed: int) -> TrainingSummary:
    """Three questions to the shards. With several outputs, the outcome holds class codes."""
    extents: list[Extent] = shards.ask("extent")
    *first_rows, n_rows = np.cumsum([0, *(extent.n_rows for extent in extents)]).tolist()
    lowest = min(extent.lowest for extent in extents)
    highest = max(extent.highest for extent in extents)
    heaviest = max(extent.heaviest for extent in extents)
    weight, *sums = map(sum, zip(*shards.ask("sums", max(-lowest, highest), heaviest, n_outputs), strict=True))
    means = np.array([float(total / weight) for total in sums])
    whole = all(extent.whole_weights for extent in extents)
    return TrainingSummary(
        n_rows=n_rows,
        total_weight=float(weight),
        weights_repeat=heaviest == 0 or (whole and weight <= MOST_REPEATS),
        lowest=lowest,
        highest=highest,
        means=np.clip(means, lowest, highest) if n_outputs == 1 else means,
        sample=joined(shards.ask("sample", first_rows, sample_rows(n_rows, seed))),
    )
