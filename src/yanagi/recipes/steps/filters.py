"""Steps that leave columns out."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi.arrays.rounding import is_constant
from yanagi.core.checks import check_number
from yanagi.core.types import Floats
from yanagi.recipes.steps.base import ColumnStep, Context, Fact
from yanagi.recipes.steps.numbers import mean_and_deviation, write_z_scores
from yanagi.recipes.variables import Variable, Variables, n_rows_of


@dataclass(frozen=True, repr=False)
class Drop(ColumnStep):
    name = "drop"

    def convert(self, variable: Variable, state: Any, context: Context) -> list[Variable]:
        return []

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "dropped", *(state or ()))]


def _is_constant(variable: Variable) -> bool:
    """A missing value counts as one more value."""
    array = variable.numbers if variable.dtype.is_float() else variable.values.as_labels().array
    low = array.min()
    high = array.max()
    if np.isnan(low):
        return bool(np.isnan(array).all())
    if variable.dtype.is_float() and -np.inf < low and high < np.inf:
        return is_constant(low, high, array.dtype)
    return bool(low == high)


@dataclass(frozen=True, repr=False)
class DropConstant(Drop):
    name = "drop_constant"

    def learn_columns(self, variables: Variables, names: list[str], context: Context) -> dict[str, Any]:
        return {name: None for name in names if _is_constant(variables[name])}


@dataclass(frozen=True, repr=False)
class DropCorrelated(Drop):
    """A dropped column's state is the kept one that it follows most closely, and their correlation."""

    name = "drop_correlated"
    threshold: float = 0.9

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold, above=0, at_most=1)

    def learn_columns(self, variables: Variables, names: list[str], context: Context) -> dict[str, Any]:
        if len(names) < 2:
            return {}
        correlations = self._correlations(variables, names, context)
        kept = np.zeros(len(names), np.bool_)
        dropped = {}
        strengths = np.abs(correlations)
        for j in np.argsort(strengths.mean(axis=0).round(10), kind="stable").tolist():  # the most distinct ones first
            twin = (strengths[j] * kept).argmax()
            if kept[twin] and strengths[j, twin] >= self.threshold - 1e-12:
                dropped[names[j]] = [names[twin], float(correlations[j, twin])]
            else:
                kept[j] = True
        return dropped

    def _correlations(self, variables: Variables, names: list[str], context: Context) -> Floats:
        """Pearson's, with a missing value at its column's mean."""
        scores = np.empty((len(names), n_rows_of(variables)))
        for own, name in zip(scores, names, strict=True):
            self._require_numbers(variables[name])
            numbers = variables[name].numbers
            write_z_scores(numbers, *mean_and_deviation(numbers, context.weights), out=own)
            own[~np.isfinite(own)] = 0
        if context.weights is not None:
            scores *= np.sqrt(context.weights)
        products = scores @ scores.T
        lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
        return products / np.outer(lengths, lengths)
