"""Steps that leave columns out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from yanagi.errors import check_number
from yanagi.workflow.steps.base import ColumnStep, Context, Fact, numbers_of
from yanagi.workflow.steps.numbers import mean_and_deviation


@dataclass(frozen=True, repr=False)
class Drop(ColumnStep):
    name = "drop"

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        return []

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        return [Fact(name, "dropped", *(state or ()))]


@dataclass(frozen=True, repr=False)
class DropConstant(Drop):
    name = "drop_constant"

    def learn_columns(self, frame: pl.DataFrame, names: list[str], context: Context) -> dict[str, Any]:
        return {name: None for name in names if frame[name].n_unique() <= 1}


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
        correlations, kept, dropped = self._correlations(frame, names, context), list[int](), {}
        strengths = np.abs(correlations)
        for j in np.argsort(strengths.mean(axis=0).round(10), kind="stable").tolist():  # the most distinct ones first
            if kept and strengths[j, twin := kept[strengths[j, kept].argmax()]] >= self.threshold - 1e-12:
                dropped[names[j]] = [names[twin], float(correlations[j, twin])]
            else:
                kept.append(j)
        return dropped

    def _correlations(self, frame: pl.DataFrame, names: list[str], context: Context) -> Any:
        """Pearson's, with a gap at its column's mean."""
        weights, scores = context.weights(len(frame)), np.empty((len(names), len(frame)))
        for j, name in enumerate(names):
            self.require_numbers(frame[name])
            numbers = numbers_of(frame[name])
            mean, deviation = mean_and_deviation(numbers, weights)
            scores[j] = np.where(np.isfinite(numbers), (numbers - mean) / deviation, 0) * np.sqrt(weights)
        products = scores @ scores.T
        lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
        return products / lengths / lengths[:, None]
