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
from yanagi.data.frames.series import values_of
from yanagi.data.frames.table import series_of
from yanagi.data.frames.values import level_text
from yanagi.data.names import unique_names
from yanagi.recipes.steps.base import ColumnStep, Context, Fact, Replacements, unnamed
from yanagi.recipes.steps.batches import batches, cut_up

_MOST_DUMMIES = 10_000
_MISSING = -1
_OTHER = -2


def _positions(series: pl.Series, levels: Sequence[str]) -> NDArray[np.intp]:
    """Each row's position among `levels`, or `_MISSING`, or `_OTHER`."""
    values = values_of(series, series.name).as_levels()
    known = {level: k for k, level in enumerate(levels)}
    return np.array([*(known.get(level_text(level), _OTHER) for level in values.levels), _MISSING])[values.array]


def slots_of(series: pl.Series, levels: Sequence[str], context: Context) -> NDArray[np.intp]:
    """Each row's position among `levels`, followed by one for any other level and one for a missing value."""
    positions = _positions(series, levels)
    if series.name in context.unseen:
        positions[context.unseen[series.name] & (positions == _MISSING)] = _OTHER
    return np.where(positions < 0, positions + len(levels) + 2, positions)


def level_totals(series: pl.Series, context: Context) -> dict[str, float]:
    """The levels that occur, in order, with the weight of their rows."""
    values = context.levels_of(series)
    totals = np.bincount(values.array + 1, context.weights, len(values.levels) + 1)[1:].astype(np.float64).tolist()
    return {str(level): total for level, total in zip(values.levels, totals, strict=True) if total}


def _known_positions(series: pl.Series, levels: Sequence[str]) -> NDArray[np.intp]:
    """Positions, which are negative for a missing value and, after a warning, for any other level."""
    positions = _positions(series, levels)
    other = positions == _OTHER
    if other.any():
        unseen = Examples.of(unnamed(series).filter(other).unique(maintain_order=True))
        warn(Notice("unseen_as_missing", column=series.name, count=int(other.sum()), levels=unseen))
    return positions


@dataclass(frozen=True, repr=False)
class OrdinalScore(ColumnStep):
    name = "ordinal_score"
    order: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.order is not None:
            object.__setattr__(self, "order", tuple(map(level_text, self.order)))

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        if self.order is not None:
            absent = [level for level in level_totals(series, context) if level not in self.order]
            if absent:
                raise YanagiError(f"Column {series.name!r} holds {listing(absent)}, which order= does not list.")
            return list(self.order)
        if not isinstance(series.dtype, pl.Enum):
            raise YanagiError(
                f"Column {series.name!r} has no declared order, so it has no ordinal score. Pass order=[...], "
                "make it a Polars Enum or an ordered pandas category, or use dummy."
            )
        return series.dtype.categories.to_list()

    def convert_columns(self, frame: pl.DataFrame, states: dict[str, Any], context: Context) -> Replacements:
        if self.order is not None:
            return super().convert_columns(frame, states, context)
        made: dict[str, pl.Series] = {}
        for names in batches({name: tuple(levels) for name, levels in states.items()}, len(frame)):
            grades = pl.concat([unnamed(frame.get_column(name)) for name in names], rechunk=True)
            made.update(zip(names, cut_up(grades.to_physical().cast(pl.Int32) + 1, names), strict=True))
        return {name: [made[name]] for name in states}

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        positions = _known_positions(series, state)
        return [series_of(series.name, np.where(positions < 0, np.nan, positions + 1)).cast(pl.Int32)]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "score", level, score) for score, level in enumerate(state, 1)]


@dataclass(frozen=True, repr=False)
class Dummy(ColumnStep):
    name = "dummy"
    one_hot: bool = False

    def __post_init__(self) -> None:
        check_choice("one_hot", self.one_hot, (False, True))

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        levels = list(level_totals(series, context))
        check_limit(len(levels), _MOST_DUMMIES, f"dummies for {series.name!r}", "Use lump or target_encode first.")
        return levels

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        positions = _known_positions(series, state)
        first = 0 if self.one_hot else 1
        rows = np.flatnonzero(positions >= 0)
        flags = np.zeros((len(state), len(series)), np.int8)
        flags[positions[rows], rows] = 1
        dummies = [pl.Series(str(k), flags[k]) for k in range(first, len(state))]
        if dummies and len(rows) < len(series):
            dummies = pl.DataFrame(dummies).select(pl.when(pl.Series(positions >= 0)).then(pl.all())).get_columns()
        return [dummy.alias(f"{series.name}_{level}") for dummy, level in zip(dummies, state[first:], strict=True)]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "dummy" if k or self.one_hot else "reference", level) for k, level in enumerate(state)]


@dataclass(frozen=True, repr=False)
class Lump(ColumnStep):
    name = "lump"
    threshold: float = 0.05
    other: str = "other"

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold, at_least=0)

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        totals = level_totals(series, context)
        least = self.threshold * (sum(totals.values()) * (1 - 1e-12) if self.threshold < 1 else 1)
        kept = {level: total for level, total in totals.items() if total >= least}
        lumped = sum(total for level, total in totals.items() if level not in kept)
        (other,) = unique_names([level_text(self.other)], kept)
        return {"kept": kept, "other": other if lumped else None, "lumped": lumped}

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        levels = pl.Series("", [*state["kept"], state["other"], None], pl.String)
        return [levels.gather(slots_of(series, list(state["kept"]), context)).alias(series.name)]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        kept = [Fact(name, "kept", level, total) for level, total in state["kept"].items()]
        return [*kept, Fact(name, "lumped", state["other"], state["lumped"])] if state["lumped"] else kept
