"""The step that replaces a level by its mean outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi.arrays.copies import find_copies
from yanagi.arrays.folds import Units, dealt_folds
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.training import Training
from yanagi.data.frames.values import level_text
from yanagi.recipes.steps.base import ColumnStep, Context, Fact, Replacements
from yanagi.recipes.steps.levels import level_totals, slots_of
from yanagi.recipes.variables import Numbers, Variable, Variables, n_rows_of


class _Truth:
    """The outcomes of some training rows, to be averaged by level."""

    def __init__(self, training: Training, positive: int, rows: Indices | slice) -> None:
        outcome = training.outcome
        weights = training.weights
        self._n_classes = training.n_classes
        self._rows = rows
        self._outcome = outcome[rows]
        self._weights = None if weights is None else weights[rows]
        self._outputs = slice(None) if self._n_classes > 2 else [positive]
        # The mean of all rows. That of a fold would tell a model which fold a row is in.
        if self._n_classes:
            totals = np.bincount(outcome, weights, self._n_classes)
            self._prior = totals / totals.sum()
        else:
            self._prior = np.average(outcome, weights=weights, keepdims=True)
            self._excess = (self._outcome - self._prior) * (1 if self._weights is None else self._weights)

    def means(self, slots: Indices, n_slots: int, smoothing: float) -> Floats:
        """(slots, outputs), shrunk to the overall mean."""
        slots = slots[self._rows]
        width = self._n_classes
        if width:
            by_class = np.bincount(slots * width + self._outcome, self._weights, n_slots * width).reshape(-1, width)
            totals = by_class.sum(axis=1, keepdims=True)
            excess = by_class - totals * self._prior
        else:
            totals = np.bincount(slots, self._weights, n_slots)[:, None]
            excess = np.bincount(slots, self._excess, n_slots)[:, None]
        return (self._prior + excess / np.where(totals > 0, totals + smoothing, 1))[:, self._outputs]


@dataclass(frozen=True, repr=False)
class TargetEncode(ColumnStep):
    """Its table has a row for each level, then one for any other level, then one for a missing value."""

    name = "target_encode"
    smoothing: float = 10
    folds: int = 5
    random_state: int = 0

    def __post_init__(self) -> None:
        check_number("smoothing", self.smoothing, at_least=0)
        check_number("folds", self.folds, at_least=2, whole=True)
        check_number("random_state", self.random_state, at_least=0, whole=True)

    def learn_and_convert(
        self, variables: Variables, names: list[str], context: Context
    ) -> tuple[dict[str, Any], Replacements]:
        """No training row's own outcome goes into its value."""
        if not names:
            return {}, {}
        if context.outcome is None or context.training is None:
            raise YanagiError("target_encode needs the outcome. Give the recipe a formula such as 'y ~ .', or pass y.")
        training = context.training
        positive = context.outcome.positive or 0
        classes = context.outcome.classes or ()
        together = find_copies(training.features, training.outcome) if training.groups is None else training.groups
        units = Units.of(n_rows_of(variables), None, together)
        units.require(2, "target_encode")
        folds = dealt_folds(units, min(self.folds, len(units.sizes)), np.random.default_rng(self.random_state))
        whole = _Truth(training, positive, slice(None))
        parts = [_Truth(training, positive, fit) for fit, _ in folds]
        labels = list(map(level_text, classes)) if len(classes) > 2 else []
        states = {}
        made: Replacements = {}
        for name in names:
            levels = list(level_totals(variables[name], context))
            slots = slots_of(variables[name], levels, context)
            n_slots = len(levels) + 2
            states[name] = {"levels": levels, "means": whole.means(slots, n_slots, self.smoothing), "classes": labels}
            encoded = np.empty((len(labels) or 1, len(slots)))
            for others, (_, held) in zip(parts, folds, strict=True):
                encoded[:, held] = others.means(slots, n_slots, self.smoothing).T.take(slots[held], axis=1)
            made[name] = list(map(Numbers, _names(name, states[name]), encoded))
        return states, made

    def convert(self, variable: Variable, state: Any, context: Context) -> list[Variable]:
        names = _names(variable.name, state)
        slots = slots_of(variable, state["levels"], context)
        means = np.reshape(np.asarray(state["means"], np.float64), (len(state["levels"]) + 2, len(names)))
        return list(map(Numbers, names, means.T.take(slots, axis=1)))

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        rows = [*(("mean", level) for level in state["levels"]), ("new level", None), ("missing", None)]
        return [
            Fact(output, statistic, level, mean)
            for output, means in zip(outputs, state["means"].T.tolist(), strict=True)
            for (statistic, level), mean in zip(rows, means, strict=True)
        ]


def _names(name: str, state: Any) -> list[str]:
    return [f"{name}_{label}" for label in state["classes"]] or [name]
