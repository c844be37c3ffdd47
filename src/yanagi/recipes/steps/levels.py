"""Steps that turn levels into numbers, or into fewer levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.limits import check_limit
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.wording import listing
from yanagi.data.frames.values import Values, level_text
from yanagi.data.names import unique_names
from yanagi.recipes.steps.base import ColumnStep, Context, Fact
from yanagi.recipes.variables import Integers, Levels, Variable

_MOST_DUMMIES = 10_000


def _slots(variable: Variable, levels: Sequence[str]) -> NDArray[np.intp]:
    values = variable.values.as_levels()
    known = {level: k for k, level in enumerate(levels)}
    lookup = [known.get(level_text(level), len(levels)) for level in values.levels]
    return np.array([*lookup, len(levels) + 1], np.intp).take(values.array)


def slots_of(variable: Variable, levels: Sequence[str], context: Context) -> NDArray[np.intp]:
    """Each row's position among `levels`, followed by one for any other level and one for a missing value."""
    slots = _slots(variable, levels)
    if variable.name in context.unseen:
        slots[context.unseen[variable.name] & (slots > len(levels))] = len(levels)
    return slots


def level_totals(variable: Variable, context: Context) -> dict[str, float]:
    """The levels that occur, in order, with the weight of their rows."""
    values = context.levels_of(variable)
    totals = np.bincount(values.array + 1, context.weights, len(values.levels) + 1)[1:].astype(np.float64).tolist()
    return {str(level): total for level, total in zip(values.levels, totals, strict=True) if total}


def _known_positions(variable: Variable, levels: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Positions among `levels`, and the rows that have none: the missing and, after a warning, any other level."""
    slots = _slots(variable, levels)
    without = np.flatnonzero(slots >= len(levels))
    others = without[slots[without] == len(levels)]
    if len(others):
        unseen = Examples.of(variable.to_series().alias("").gather(others).unique(maintain_order=True))
        warn(Notice("unseen_as_missing", column=variable.name, count=len(others), levels=unseen))
    return slots, without


@dataclass(frozen=True, repr=False)
class OrdinalScore(ColumnStep):
    name = "ordinal_score"
    order: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.order is not None:
            object.__setattr__(self, "order", tuple(map(level_text, self.order)))

    def learn_column(self, variable: Variable, context: Context) -> Any:
        if self.order is not None:
            absent = [level for level in level_totals(variable, context) if level not in self.order]
            if absent:
                raise YanagiError(f"Column {variable.name!r} holds {listing(absent)}, which order= does not list.")
            return list(self.order)
        if variable.dtype != pl.Enum:
            raise YanagiError(
                f"Column {variable.name!r} has no declared order, so it has no ordinal score. Pass order=[...], "
                "make it a Polars Enum or an ordered pandas category, or use dummy."
            )
        return list(variable.levels)

    def convert(self, variable: Variable, state: Any, context: Context) -> list[Variable]:
        if self.order is None:
            positions = variable.values.array
            missing_rows = np.flatnonzero(positions < 0)
        else:
            positions, missing_rows = _known_positions(variable, state)
        return [Integers(variable.name, np.add(positions, 1, dtype=np.int32), missing_rows)]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "score", level, score) for score, level in enumerate(state, 1)]


@dataclass(frozen=True, repr=False)
class Dummy(ColumnStep):
    name = "dummy"
    one_hot: bool = False

    def __post_init__(self) -> None:
        check_choice("one_hot", self.one_hot, (False, True))

    def learn_column(self, variable: Variable, context: Context) -> Any:
        levels = list(level_totals(variable, context))
        check_limit(len(levels), _MOST_DUMMIES, f"dummies for {variable.name!r}", "Use lump or target_encode first.")
        return levels

    def convert(self, variable: Variable, state: Any, context: Context) -> list[Variable]:
        positions, missing_rows = _known_positions(variable, state)
        first = 0 if self.one_hot else 1
        narrow = positions.astype(np.int16)  # quicker to compare, and wide enough for the most dummies
        flags = (narrow == np.arange(first, len(state), dtype=np.int16)[:, None]).view(np.int8)
        named = zip(state[first:], flags, strict=True)
        return [Integers(f"{variable.name}_{level}", own, missing_rows) for level, own in named]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "dummy" if k or self.one_hot else "reference", level) for k, level in enumerate(state)]


@dataclass(frozen=True, repr=False)
class Lump(ColumnStep):
    name = "lump"
    threshold: float = 0.05
    other: str = "other"

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold, at_least=0)

    def learn_column(self, variable: Variable, context: Context) -> Any:
        totals = level_totals(variable, context)
        least = self.threshold * (sum(totals.values()) * (1 - 1e-12) if self.threshold < 1 else 1)
        kept = {level: total for level, total in totals.items() if total >= least}
        lumped = sum(total for level, total in totals.items() if level not in kept)
        (other,) = unique_names([level_text(self.other)], kept)
        return {"kept": kept, "other": other if lumped else None, "lumped": lumped}

    def convert(self, variable: Variable, state: Any, context: Context) -> list[Variable]:
        kept = tuple(state["kept"])
        others = () if state["other"] is None else (state["other"],)
        codes = np.array([*range(len(kept)), len(kept) if others else -1, -1], np.int32)
        values = Values("category", codes.take(slots_of(variable, kept, context)), kept + others)
        return [Levels(variable.name, values)]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        kept = [Fact(name, "kept", level, total) for level, total in state["kept"].items()]
        return [*kept, Fact(name, "lumped", state["other"], state["lumped"])] if state["lumped"] else kept
