"""The columns that a default model derives from its features."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from yanagi.data.frames.values import LONG_INTEGER
from yanagi.derive.derivation import Derivation
from yanagi.export.form import MISSING, Node, equal, find, finite, lookup, total, where
from yanagi.export.lowering.calendar import Clock
from yanagi.export.lowering.features import Feature
from yanagi.export.refusal import refusal

_IN_POLARS = {"day_of_month": "day", "day_of_year": "ordinal_day"}


def derived_columns(derivation: Derivation, features: Sequence[Feature]) -> list[Node]:
    """As `Derivation.extend` appends them."""
    clocks: dict[int, Clock] = {}
    columns = []
    part: Any
    for part in derivation.parts:
        sources = [features[j] for j in part.sources]
        if part.kind == "calendar":
            clock = clocks.setdefault(part.sources[0], Clock(finite(sources[0].value), part.time_zone, rounds=True))
            name = _IN_POLARS.get(part.part, part.part)
            columns.append(clock.seconds / 3600 if name == "hour" else clock.part(name))
        elif part.kind == "level_means" and math.prod(part.sizes) < LONG_INTEGER:
            columns += _level_means(part, sources)
        elif part.kind == "number_pair":
            columns.append(_number_pair(part, *(source.value for source in sources)))
        else:
            names = " and ".join(repr(source.column.name) for source in sources)
            raise refusal(f"the {part.kind.replace('_', ' ')} of {names}", "Fit with derive=False.")
    return columns


def _level_means(part: Any, sources: list[Feature]) -> list[Node]:
    digits = []
    for k, (source, size) in enumerate(zip(sources, part.sizes, strict=True)):
        by_slot = np.array([*range(1, size), np.nan, 0])  # a new level makes a key that no table has
        digits.append(lookup(source.slot, by_slot * math.prod(part.sizes[k + 1 :])))
    position = find(total(digits), part.keys)
    return [lookup(position, np.append(values, 0)) for values in part.values]


def _number_pair(part: Any, first: Node, second: Node) -> Node:
    if part.operation == "sum":
        return first + part.factor * second
    if part.operation == "product":
        return first * second
    return first / where(equal(second, 0), MISSING, second)
