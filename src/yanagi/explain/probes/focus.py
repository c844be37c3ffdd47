"""Of a model with a score for each class, reasons explain one number for each row: the probability of one class."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Indices
from yanagi.losses.links import IDENTITY, Link
from yanagi.parallel.threads import spans

_STEP = 1e-6  # of a slope, where a row's score is the base's
_VALUES_IN_A_STRETCH = 2**22


class Parts(NamedTuple):
    """In each row, the `base` and the `values` add up to one number."""

    values: Floats
    """(rows, columns)"""
    base: Floats
    """(rows,)"""
    method: str


@dataclass(frozen=True, kw_only=True)
class Focus:
    """What is explained of each row: the only score, or else the probability of the row's class."""

    link: Link
    n_outputs: int
    classes: Indices
    """By row, and idle where there is one output."""
    scores: Callable[[], Floats]
    """The rows' scores, up to a constant for each row. They are found only if they are needed."""
    effort: float = 1.0
    """The model's weight in a blend. Its errors count for that much, and so it gets that share of the time."""

    @property
    def is_linear(self) -> bool:
        """Whether a row's number is simply one of its scores."""
        return self.n_outputs == 1 or self.link == IDENTITY

    def take(self, rows: slice) -> Self:
        return replace(self, classes=self.classes[rows], scores=lambda: self.scores()[rows])

    def base(self, base: Floats) -> Floats:
        """(rows,): the number at the base scores."""
        if self.n_outputs == 1:
            return np.full(len(self.classes), base[0])
        return (base if self.is_linear else self.link.inverse(base[None])[0])[self.classes]

    def weights(self, base: Floats, scores: Floats | None = None) -> Floats:
        """(rows, outputs): the slope by each score, on the way from the base to the rows' scores or to those given.

        A class's probability is one over the sum of every class's odds against it. Each step has its secant.
        """
        if self.n_outputs == 1:
            return np.ones((len(self.classes), 1))
        if self.is_linear:
            return np.eye(self.n_outputs)[self.classes]
        scores = self.scores() if scores is None else scores
        own = np.arange(len(scores)), self.classes
        base_gaps = base - base[self.classes, None]
        gaps = scores - scores[own][:, None]
        weights = -secant(np.exp, base_gaps, gaps - base_gaps)
        weights[own] = 0
        weights[own] = -weights.sum(axis=1)
        return weights / (np.exp(base_gaps).sum(axis=1) * np.exp(gaps).sum(axis=1))[:, None]

    def usual_weights(self, base: Floats, scores: Floats) -> Floats:
        """Those of other rows, each for its likeliest class, and scaled so that the class has 1."""
        weights = replace(self, classes=scores.argmax(axis=1)).weights(base, scores)
        return weights / weights.max(axis=1, keepdims=True)

    def parts(self, explain: Callable[[Columns], tuple[Floats, Floats, str]], columns: Columns, n_parts: int) -> Parts:
        """From the SHAP values of every output, which are held for only a stretch of the rows at a time."""
        if self.n_outputs == 1:
            values, base, method = explain(columns)
            return Parts(values[..., 0], self.base(base), method)
        focused = np.empty((columns.n_rows, n_parts))
        for span in spans(columns.n_rows, 1 + focused.size * self.n_outputs // _VALUES_IN_A_STRETCH):
            rows = slice(*span)
            values, base, method = explain(columns.take(rows))
            weights = self.take(rows).weights(base, base + values.sum(axis=1))
            focused[rows] = np.einsum("rco,ro->rc", values, weights)
        return Parts(focused, self.base(base), method)


def settled(values: Floats, totals: Floats, sizes: Floats) -> Floats:
    """Estimates that add up to each row's total: what is missing is shared in proportion to the sizes."""
    sizes = sizes + np.finfo(float).tiny
    return values + sizes / sizes.sum(axis=1, keepdims=True) * (totals - values.sum(axis=1))[:, None]


def secant(function: Callable[[Floats], Floats], start: Floats, change: Floats) -> Floats:
    """The slope of a function over a change."""
    change = np.where(np.abs(change) < _STEP, _STEP, change)
    return (function(start + change) - function(start)) / change
