"""A term of a model matrix: the product of some coded factors."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Indices
from yanagi.data.design.coding import UNKNOWN, Levels, Numbers
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.parsing import Formula


@dataclass(frozen=True)
class Term:
    """As in R, the first factor's columns vary fastest."""

    parts: tuple[Numbers | Levels, ...]
    skipped: tuple[int, ...]
    """1 for a factor whose first level is the reference, and otherwise 0."""
    start: int
    """The position of its first column."""

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(
            part.size - skip if isinstance(part, Levels) else len(part.names)
            for part, skip in zip(self.parts, self.skipped, strict=True)
        )

    @cached_property
    def span(self) -> range:
        return range(self.start, self.start + math.prod(self.shape))

    @property
    def names(self) -> list[str]:
        each = [part.names[skip:] for part, skip in zip(self.parts, self.skipped, strict=True)]
        return [":".join(reversed(names)) for names in itertools.product(*reversed(each))]

    @cached_property
    def levelled(self) -> list[tuple[Levels, int]]:
        """The factors with levels, each with what it skips."""
        return [(part, skip) for part, skip in zip(self.parts, self.skipped, strict=True) if isinstance(part, Levels)]

    @cached_property
    def places(self) -> Indices:
        """The columns' positions within the term: an axis for each factor with levels, then one for `products`."""
        axes = sorted(range(len(self.parts)), key=lambda k: (0, k) if isinstance(self.parts[k], Levels) else (1, -k))
        places = np.arange(len(self.span)).reshape(self.shape, order="F").transpose(axes)
        n = len(self.levelled)
        return places.reshape(*places.shape[:n], math.prod(places.shape[n:]))

    def products(self, features: Columns, may_have_missing: bool = True) -> list[Any]:
        """The products of the numeric factors' columns; [1.0] where there are none."""
        each = [part.columns(features, may_have_missing) for part in self.parts if isinstance(part, Numbers)]
        if len(each) < 2:
            return each[0] if each else [1.0]
        return [reduce(lambda a, b: np.multiply(a, b, dtype=float), row) for row in itertools.product(*each[::-1])]

    def cells(self, features: Columns) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """For each row, the position of the column for each of `products`, and whether its levels have columns."""
        padded = np.pad(
            self.places.astype(np.int32), [*((skip, 1) for _, skip in self.levelled), (0, 0)], constant_values=-1
        )
        at = padded[tuple(part.positions(features) for part, _ in self.levelled)]
        return np.maximum(at, 0), at[:, 0] >= 0

    def table(self, slopes: Floats) -> Floats:
        """Its own (columns, outputs) slopes, with the axes of `places` and then the outputs.

        Each axis of levels ends with an unknown one, which is the average level, or a missing value.
        """
        table = slopes[self.places]
        for axis, (part, skip) in enumerate(self.levelled):
            table = np.moveaxis(table, axis, 0)
            table = np.concatenate([np.zeros((skip, *table.shape[1:])), table])
            average = np.tensordot(np.full(part.size, np.nan) if part.shares is None else part.shares, table, 1)
            table = np.moveaxis(np.concatenate([table, average[None]]), 0, axis)
        return table

    def effect(self, features: Columns, slopes: Floats) -> Floats:
        """The term times its own (columns, outputs) slopes, as (rows, outputs)."""
        table = self.table(slopes)
        positions = tuple(part.positions(features) for part, _ in self.levelled)
        effect = np.zeros((features.n_rows, slopes.shape[1]))
        for k, values in enumerate(self.products(features)):
            effect += table[..., k, :][positions] * np.asarray(values)[..., None]
        return effect

    def has_unknown(self, features: Columns) -> NDArray[np.bool_]:
        """The rows in which some level is unknown."""
        return np.any([part.positions(features) == UNKNOWN for part, _ in self.levelled], axis=0)


def lay_out(formula: Formula, codings: Sequence[Numbers | Levels], contrasts: bool, intercept: bool) -> list[Term]:
    """R's rule: a factor has a reference level where an earlier term holds the rest of its own term.

    Without an intercept, the first factor that would have one has a dummy for every level instead.
    """
    by_factor = dict(zip(formula.factors, codings, strict=True))
    terms = []
    start = 0
    holders: dict[Expression, set[int]] = {factor: set() for factor in formula.factors}
    has_constant = intercept
    for index, factors in enumerate(formula.terms):
        skipped = []
        for factor in factors:
            rest = [holders[other] for other in factors if other != factor]
            skip = contrasts and isinstance(by_factor[factor], Levels) and (not rest or bool(set.intersection(*rest)))
            skipped.append(int(skip and has_constant))
            has_constant = has_constant or skip
        for factor in factors:
            holders[factor].add(index)
        terms.append(Term(tuple(by_factor[factor] for factor in factors), tuple(skipped), start))
        start += math.prod(terms[-1].shape)
    return terms
