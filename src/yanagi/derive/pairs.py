"""Differences, rotations, ratios and products of two numbers, which trees could only approach in many steps."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.schema import Schema
from yanagi.derive.base import Derived, Proposal
from yanagi.derive.lesson import Lesson
from yanagi.storage.checks import checked_number, require

_OPERATIONS = ("sum", "ratio", "product")
_MOST_STRONG = 8  # each of which is paired with each other
_MOST_WITH_TWINS = 40  # each of which is paired with the two columns that follow it most closely
_MOST_COMPARED = 100
_TWINS_CORRELATION = 0.5
_MOST_RATIO_OF_LIKE_SPREADS = 2.0
_COPYS_CORRELATION = 0.97
_ROWS_COMPARED = 1000
_MOST_KEPT = 12
_MOST_OF_A_PAIR = 2
_LEAST_MERIT = 0.008


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberPair(Derived):
    """Of sources `a` and `b`: the sum `a + factor * b`, the ratio `a / b`, or the product `a * b`.

    The ratio is missing where `b` is 0.
    """

    kind = "number_pair"
    margin = 0.7  # pairs blur explanations, and some always look useful

    operation: str
    factor: float = 1.0

    @classmethod
    def propose(cls, lesson: Lesson) -> list[Proposal]:
        numbers = [j for j in lesson.usable if _is_quantity(lesson.schema[j])]
        if lesson.pilot is None or len(numbers) < 2:
            return []
        pilot = lesson.pilot()
        numbers.sort(key=lambda j: -pilot.importance[j])
        n_used = np.count_nonzero(pilot.importance[numbers])
        features = lesson.rows.features.take(pilot.rows)
        few_rows = features.take(slice(None, None, 1 + features.n_rows // _ROWS_COMPARED))
        candidates = _candidates(few_rows, numbers[:_MOST_COMPARED], int(n_used))
        if not candidates:
            return []
        merits = pilot.merits([candidate.apply(features)[0] for candidate in candidates])
        kept = []
        of_pair = Counter[tuple[int, ...]]()
        for k in np.argsort(-merits, kind="stable"):
            candidate = candidates[k]
            of_pair[candidate.sources] += 1
            if merits[k] >= _LEAST_MERIT and of_pair[candidate.sources] <= _MOST_OF_A_PAIR:
                kept.append(candidate)
        return [Proposal.without_outcomes(candidate, lesson) for candidate in kept[:_MOST_KEPT]]

    @property
    def width(self) -> int:
        return 1

    def apply(self, features: Columns) -> list[Floats]:
        first, second = (np.asarray(features.column(j), np.float64) for j in self.sources)
        with np.errstate(all="ignore"):
            if self.operation == "sum":
                return [first + self.factor * second]
            if self.operation == "product":
                return [first * second]
            return [first / np.where(second == 0, np.nan, second)]

    def apply_to_row(self, features: list[float]) -> list[float]:
        first = features[self.sources[0]]
        second = features[self.sources[1]]
        if self.operation == "sum":
            return [first + self.factor * second]
        if self.operation == "product":
            return [first * second]
        return [first / second if second else np.nan]

    def to_state(self) -> dict[str, Any]:
        return {"operation": self.operation, "factor": self.factor}

    @classmethod
    def from_state(cls, sources: tuple[int, ...], state: dict[str, Any], schema: Schema) -> Self:
        require(len(sources) == 2 and state["operation"] in _OPERATIONS, "a pair of numbers is not valid")
        return cls(sources=sources, operation=state["operation"], factor=checked_number(state["factor"]))


def _is_quantity(column: Column) -> bool:
    """A number that is neither constant nor a flag."""
    if column.kind != "number" or column.low is None or column.high is None:
        return False
    return column.high > column.low + (1 if column.whole else 0)


def _candidates(features: Columns, numbers: list[int], n_used: int) -> list[NumberPair]:
    """From the positions of some numbers, the strongest first, of which the pilot used so many."""
    standard, spreads = _standardised([features.column(j) for j in numbers])
    found = []
    places = []
    for a, b in _pairs(standard, min(n_used, len(numbers))):
        if spreads[a] and spreads[b]:
            for candidate in _operations((numbers[a], numbers[b]), spreads[a] / spreads[b]):
                found.append(candidate)
                places.append([a, b])
    if not found:
        return []
    # One that only echoes a source adds nothing, and would hand half of that source's credit to the other.
    made, _ = _standardised([candidate.apply(features)[0] for candidate in found])
    echoes = np.abs(np.einsum("cr,csr->cs", made, standard[np.array(places)])).max(axis=1)
    return list(itertools.compress(found, echoes < _COPYS_CORRELATION))


def _standardised(columns: list[Floats]) -> tuple[Floats, list[float]]:
    """As (column, row), so that a dot product is a correlation that no outlier sways. And each column's spread."""
    values = np.array(columns, np.float64)
    values[~(np.abs(values) < 1e100)] = np.nan
    n_known = np.count_nonzero(~np.isnan(values), axis=1)
    ranks = (n_known[:, None] * [0.02, 0.5, 0.98]).astype(np.intp)
    low, median, high = np.nan_to_num(np.take_along_axis(np.sort(values), ranks, axis=1)).T[..., None]
    values = np.where(np.isnan(values), median, values).clip(low, high) - median
    values -= values.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.square(values).sum(axis=1))
    return values / np.where(spreads > 0, spreads, 1)[:, None], spreads.tolist()


def _pairs(standard: Floats, n_used: int) -> list[tuple[int, int]]:
    """Of the strongest columns, and of twins, in which what counts may be how they differ."""
    pairs = set(itertools.combinations(range(min(n_used, _MOST_STRONG)), 2))
    correlations = np.einsum("ar,br->ab", standard[: min(n_used, _MOST_WITH_TWINS)], standard)
    for a, likeness in enumerate(np.abs(correlations)):
        likeness[a] = 0
        for b in np.argsort(-likeness, kind="stable")[:2].tolist():
            if likeness[b] > _TWINS_CORRELATION:
                pairs.add((min(a, b), max(a, b)))
    return sorted(pairs)


def _operations(sources: tuple[int, int], ratio_of_spreads: float) -> Iterator[NumberPair]:
    """Columns of like spread may share a unit, and are added as they are. Others are first brought to one spread."""
    are_alike = 1 / _MOST_RATIO_OF_LIKE_SPREADS < ratio_of_spreads < _MOST_RATIO_OF_LIKE_SPREADS
    factor = 1.0 if are_alike else float(f"{ratio_of_spreads:.3g}")
    yield NumberPair(sources=sources, operation="sum", factor=-factor)
    yield NumberPair(sources=sources, operation="sum", factor=factor)
    yield NumberPair(sources=sources, operation="ratio")
    yield NumberPair(sources=sources, operation="product")
