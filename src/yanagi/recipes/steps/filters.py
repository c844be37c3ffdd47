"""Steps that leave columns out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from yanagi.arrays.rounding import is_constant
from yanagi.core.checks import check_number
from yanagi.core.types import Floats
from yanagi.recipes.steps.base import ColumnStep, Context, Fact, numbers_of
from yanagi.recipes.steps.numbers import mean_and_deviation, z_scores


@dataclass(frozen=True, repr=False)
class Drop(ColumnStep):
    name = "drop"

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        return []

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "dropped", *(state or ()))]


def _is_constant(series: pl.Series) -> bool:
    if series.has_nulls():
        return series.null_count() == len(series)
    if series.dtype.is_float():
        numbers = series.to_numpy()
        if np.isfinite(numbers).all():
            return is_constant(numbers.min(), numbers.max(), numbers.dtype)
    return series[0] == series[-1] and series.n_unique() == 1


@dataclass(frozen=True, repr=False)
class DropConstant(Drop):
    name = "drop_constant"

    def learn_columns(self, frame: pl.DataFrame, names: list[str], context: Context) -> dict[str, Any]:
        return {name: None for name in names if _is_constant(frame[name])}


@dataclass(frozen=True, repr=False)
class DropCorrelated(Drop):
    """A dropped column's state is the kept one that it follows most closely, and their correlation."""

    name = "drop_correlated"
    threshold: float = 0.9

    def __post_init__(self) -> None:
        check_number("threshold", self.threshold, above=0, at_most=1)

    def learn_columns(self, frame: pl.DataFrame, names: list[str], context: Context) -> dict[str, Any]:
        if len(names) < 2:
            return {}
        correlations = self._correlations(frame, names, context)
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

    def _correlations(self, frame: pl.DataFrame, names: list[str], context: Context) -> Floats:
        """Pearson's, with a missing value at its column's mean."""
        scores = np.empty((len(names), len(frame)))
        for own, name in zip(scores, names, strict=True):
            self._require_numbers(frame[name])
            numbers = numbers_of(frame[name])
            own[:] = z_scores(numbers, *mean_and_deviation(numbers, context.weights))
            own[~np.isfinite(own)] = 0
        if context.weights is not None:
            scores *= np.sqrt(context.weights)
        products = scores @ scores.T
        lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
        return products / np.outer(lengths, lengths)
