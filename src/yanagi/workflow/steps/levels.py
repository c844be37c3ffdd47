"""Steps that turn levels into numbers, or into fewer levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.errors import YanagiError, check_choice, check_number, counted, listing, warn
from yanagi.limits import check_limit
from yanagi.table.names import unique_names
from yanagi.table.partition import Units, dealt_folds
from yanagi.table.values import level_text, values_of
from yanagi.workflow.steps.base import ColumnStep, Context, Fact, Floats, unnamed

_MOST_DUMMIES = 10_000
_GAP, _OTHER = -1, -2


def _positions(series: pl.Series, levels: Sequence[str]) -> NDArray[np.intp]:
    """Each row's position among `levels`, or `_GAP`, or `_OTHER`."""
    values, known = values_of(series, series.name).as_levels(), {level: k for k, level in enumerate(levels)}
    return np.array([*(known.get(level_text(level), _OTHER) for level in values.levels), _GAP])[values.array]


def _totals(series: pl.Series, context: Context) -> dict[str, float]:
    """The levels that occur, in order, with the weight of their rows."""
    values = context.levels_of(series)
    totals = np.bincount(values.array + 1, context.weights(len(series)), len(values.levels) + 1)[1:].tolist()
    return {str(level): total for level, total in zip(values.levels, totals, strict=True) if total}


def _known_positions(series: pl.Series, levels: Sequence[str]) -> pl.Series:
    """Positions, with a null for a gap and, after a warning, for any other level."""
    positions = _positions(series, levels)
    if (other := positions == _OTHER).any():
        examples, rows = (
            listing(unnamed(series).filter(other).unique(maintain_order=True)),
            counted(int(other.sum()), "row"),
        )
        warn(f"Column {series.name!r}: {examples} ({rows}) never seen in training, and treated as missing.")
    return pl.Series(series.name, np.where(positions < 0, np.nan, positions), nan_to_null=True).cast(pl.Int32)


@dataclass(frozen=True, repr=False)
class OrdinalScore(ColumnStep):
    name = "ordinal_score"
    order: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.order is not None:
            object.__setattr__(self, "order", tuple(map(level_text, self.order)))

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        if self.order is not None:
            if absent := [level for level in _totals(series, context) if level not in self.order]:
                raise YanagiError(f"Column {series.name!r} holds {listing(absent)}, which order= does not list.")
            return list(self.order)
        if not isinstance(series.dtype, pl.Enum):
            raise YanagiError(
                f"Column {series.name!r} has no declared order, so it has no ordinal score. Pass order=[...], "
                "make it a Polars Enum or an ordered pandas category, or use dummy."
            )
        return series.dtype.categories.to_list()

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        if self.order is None:
            return [(unnamed(series).to_physical().cast(pl.Int32) + 1).alias(series.name)]
        return [_known_positions(series, state) + 1]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "score", level, score) for score, level in enumerate(state, 1)]


@dataclass(frozen=True, repr=False)
class Dummy(ColumnStep):
    name = "dummy"
    one_hot: bool = False

    def __post_init__(self) -> None:
        check_choice("one_hot", self.one_hot, (False, True))

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        levels = list(_totals(series, context))
        check_limit(len(levels), _MOST_DUMMIES, f"dummies for {series.name!r}", "Use lump or target_encode first.")
        return levels

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        positions = _known_positions(series, state).alias("position").to_frame()
        wanted = range(0 if self.one_hot else 1, len(state))
        dummies = positions.select((pl.first() == k).cast(pl.Int8).alias(str(k)) for k in wanted)
        return [dummy.alias(f"{series.name}_{state[k]}") for k, dummy in zip(wanted, dummies, strict=True)]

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
        totals = _totals(series, context)
        least = self.threshold * (sum(totals.values()) * (1 - 1e-12) if self.threshold < 1 else 1)
        kept = {level: total for level, total in totals.items() if total >= least}
        lumped = sum(total for level, total in totals.items() if level not in kept)
        (other,) = unique_names([level_text(self.other)], kept)
        return {"kept": kept, "other": other if lumped else None, "lumped": lumped}

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        positions, levels = _positions(series, list(state["kept"])), [*state["kept"], state["other"], None]
        if series.name in context.unseen:
            positions[context.unseen[series.name] & (positions == _GAP)] = _OTHER
        return [pl.Series("", levels, pl.String).gather(positions % len(levels)).alias(series.name)]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        kept = [Fact(name, "kept", level, total) for level, total in state["kept"].items()]
        return kept + [Fact(name, "lumped", state["other"], state["lumped"])] * bool(state["lumped"])


@dataclass(frozen=True, repr=False)
class TargetEncode(ColumnStep):
    """Its table has a row for each level, then one for any other level, then one for a gap."""

    name = "target_encode"
    smoothing: float = 10
    folds: int = 5
    random_state: int = 0

    def __post_init__(self) -> None:
        check_number("smoothing", self.smoothing, at_least=0)
        check_number("folds", self.folds, at_least=2, whole=True)
        check_number("random_state", self.random_state, at_least=0, whole=True)

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        if context.outcome is None:
            raise YanagiError("target_encode needs the outcome. Give the recipe a formula such as 'y ~ .', or pass y.")
        levels, classes = list(_totals(series, context)), context.outcome.classes or ()
        means = self._means(_positions(series, levels), len(levels), slice(None), context)
        return {"levels": levels, "means": means, "classes": list(map(level_text, classes)) if len(classes) > 2 else []}

    def _means(self, positions: NDArray[np.intp], n_levels: int, rows: Any, context: Context) -> Floats:
        """From these rows, shrunk to the mean of all rows. That of a fold would tell a model which fold a row is in."""
        assert context.training is not None and context.outcome is not None
        truth, n_classes = context.training.outcome, context.training.n_classes
        targets = (truth == k for k in (range(n_classes) if n_classes > 2 else [context.outcome.positive]))
        weights, slots = context.weights(len(truth)), positions[rows] % (n_levels + 2)
        totals, columns = np.bincount(slots, weights[rows], n_levels + 2) + self.smoothing, []
        for target in targets if n_classes else [truth]:
            prior = np.average(target, weights=weights)
            excess = np.bincount(slots, (weights * (target - prior))[rows], n_levels + 2)
            columns.append(prior + excess / np.where(totals > 0, totals, 1))
        return np.column_stack(columns)

    def _cross_fitted(self, positions: NDArray[np.intp], means: Floats, context: Context) -> Floats:
        """No training row's own outcome goes into its value."""
        assert context.training is not None
        units = Units.of(len(positions), None, context.training.groups)
        units.require(2, "target_encode")
        encoded = np.empty((len(positions), means.shape[1]))
        for fit, held in dealt_folds(
            units, min(self.folds, len(units.sizes)), np.random.default_rng(self.random_state)
        ):
            encoded[held] = self._means(positions, len(means) - 2, fit, context)[positions[held]]
        return encoded

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        names = [f"{series.name}_{label}" for label in state["classes"]] or [series.name]
        positions = _positions(series, state["levels"])
        means = np.reshape(np.asarray(state["means"], np.float64), (len(state["levels"]) + 2, len(names)))
        if series.name in context.unseen:
            positions[context.unseen[series.name] & (positions == _GAP)] = _OTHER
        encoded = means[positions] if context.training is None else self._cross_fitted(positions, means, context)
        return [pl.Series(name, column) for name, column in zip(names, encoded.T, strict=True)]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        rows = [*(("mean", level) for level in state["levels"]), ("new level", None), ("missing", None)]
        return [
            Fact(output, statistic, level, mean)
            for output, means in zip(outputs, state["means"].T.tolist(), strict=True)
            for (statistic, level), mean in zip(rows, means, strict=True)
        ]
