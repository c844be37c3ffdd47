"""How one factor of a formula becomes columns of a model matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.types import Floats, Indices
from yanagi.data.column import Column
from yanagi.data.formula import bases

UNKNOWN = -1
"""The position of a level that has no coefficient. As an index it reads the last entry."""

_INNER_KNOTS = 3
_TAIL = 0.01


@dataclass(frozen=True, kw_only=True)
class Numbers:
    """One numeric feature, or the several of a polynomial or spline."""

    features: range
    names: tuple[str, ...]
    means: tuple[float, ...] | None = None
    """What fills each column's missing values; None leaves them."""
    knots: tuple[float, ...] = ()
    """With knots, a feature is held within `bounds`, and is followed by B-splines that are flat beyond the knots."""
    bounds: tuple[float | None, float | None] = (None, None)

    @classmethod
    def learn_splines(cls, feature: int, column: Column, values: NDArray[Any]) -> "Numbers":
        """Splines for a feature that has enough distinct values, from a sample of it."""
        sample = values.astype(np.float64)
        sample = sample[~np.isnan(sample)]
        knots = []
        if len(np.unique(sample[:1000])) > 2 or len(np.unique(sample)) > 2:
            # Outer knots at the extremes would give an outlier a spline of its own.
            low, high = np.quantile(sample, [_TAIL, 1 - _TAIL], method="nearest")
            knots = bases.learn_knots(sample, _INNER_KNOTS, boundary=(low, high) if low < high else None)
        return cls.of(range(feature, feature + 1), [column], None, knots)

    @classmethod
    def of(cls, features: range, described: list[Column], means: Any, knots: Any) -> "Numbers":
        names = [column.name for column in described]
        if knots:
            names += [f"{names[0]}[spline {k + 1}]" for k in range(len(knots) + 2)]
        return cls(
            features=features,
            names=tuple(names),
            means=means and tuple(means),
            knots=tuple(knots),
            bounds=(described[0].low, described[0].high),
        )

    def columns(self, features: Columns, may_have_missing: bool = True) -> list[NDArray[Any]]:
        """An array for each of `names`."""
        columns = [features.column(j) for j in self.features]
        if self.knots:
            x = np.clip(columns[0].astype(np.float64), *self.bounds)
            knots = np.array(self.knots)
            columns = [x, *np.ascontiguousarray(bases.b_splines(np.clip(x, knots[0], knots[-1]), knots, 3).T)]
        if self.means is None or not may_have_missing:
            return columns
        return [_filled(column, mean) for column, mean in zip(columns, self.means, strict=True)]

    def to_json(self) -> dict[str, Any]:
        return {"means": self.means, "knots": self.knots}

    @classmethod
    def from_json(cls, features: range, described: list[Column], saved: dict[str, Any]) -> "Numbers":
        means = None if saved["means"] is None else [float(mean) for mean in saved["means"]]
        numbers = cls.of(features, described, means, saved["knots"] and bases.checked_knots(saved["knots"]).tolist())
        if (means is not None and len(means) != len(numbers.names)) or (numbers.knots and len(features) > 1):
            raise ValueError("a numeric term is not valid")
        return numbers


def _filled(column: NDArray[Any], mean: float) -> NDArray[Any]:
    missing = np.isnan(column)
    return np.where(missing, np.float64(mean), column) if missing.any() else column


@dataclass(frozen=True)
class PlainNumbers(Sequence[Numbers]):
    """The codings of features that are each one number. Thousands of those are fitted without being spelled out."""

    columns: Sequence[Column]
    means: list[float] | None

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, j: Any) -> Any:
        return Numbers.of(range(j, j + 1), [self.columns[j]], self.means and self.means[j : j + 1], ())


@dataclass(frozen=True, kw_only=True)
class Levels:
    """A feature with levels. Its positions are the `codes`, then the lumped levels, then missing values, if any."""

    feature: int
    column: Column
    codes: tuple[int, ...]
    """The levels that have a dummy of their own."""
    lumped: tuple[int, ...] = ()
    has_missing: bool = False
    shares: tuple[float, ...] | None = None
    """Each position's share of the rows, which makes the average level; with None, an unknown one gives NaN."""

    @classmethod
    def learn(cls, feature: int, column: Column, totals: Floats, most_levels: int | None) -> "Levels":
        """From the weight of each level, and then of the missing values.

        With `most_levels`, missing values are a level and rare levels are lumped. Without it there must be none.
        """
        n = len(column.levels)
        codes = np.flatnonzero(totals[:n])
        if most_levels is None:
            return cls(feature=feature, column=column, codes=tuple(codes.tolist()))
        cutoff = np.sort(totals[codes])[-most_levels - 1] if len(codes) > most_levels else 0
        lumped = codes[totals[codes] <= cutoff]
        codes = codes[totals[codes] > cutoff]
        if len(lumped):
            warn(Notice("rare_levels_lumped", column=column.name, most=most_levels, n_lumped=len(lumped)))
        shares = (
            np.append(totals[codes], [total for total in (totals[lumped].sum(), totals[n]) if total]) / totals.sum()
        )
        return cls(
            feature=feature,
            column=column,
            codes=tuple(codes.tolist()),
            lumped=tuple(lumped.tolist()),
            has_missing=bool(totals[n]),
            shares=tuple(shares.tolist()),
        )

    def with_new_as_rare(self) -> "Levels":
        """An unknown level is then one of the lumped ones or, where none are, a level that has no coefficient."""
        shares = np.zeros(self.size)
        if self.lumped:
            shares[len(self.codes)] = 1
        return replace(self, shares=tuple(shares.tolist()))

    @property
    def size(self) -> int:
        return len(self.codes) + bool(self.lumped) + self.has_missing

    @cached_property
    def names(self) -> tuple[str, ...]:
        texts = [self.column.text(code) for code in self.codes]
        if self.lumped:
            texts.append("(other)")
        if self.has_missing:
            texts.append("(missing)")
        return tuple(f"{self.column.name}[{text}]" for text in texts)

    @cached_property
    def lookup(self) -> NDArray[np.int32]:
        """Each level's position, and then UNKNOWN."""
        lookup = np.full((len(self.column.levels) or 2) + 1, UNKNOWN, np.int32)
        lookup[list(self.codes)] = np.arange(len(self.codes))
        lookup[list(self.lumped)] = len(self.codes)
        return lookup

    def positions(self, features: Columns) -> NDArray[np.int32]:
        """Each row's position, or UNKNOWN."""
        values = features.column(self.feature)
        positions = self.lookup.take(np.fmin(values, len(self.lookup) - 1).astype(np.intp), mode="clip")
        if self.has_missing:
            positions[np.isnan(values) & ~np.signbit(values)] = self.size - 1
        return positions

    def warn_of_unfitted(self, features: Columns, skipped_rows: Indices) -> None:
        """The schema warns of levels that it never saw. Others were declared, or had only incomplete rows."""
        if len(self.codes) + len(self.lumped) < len(self.column.levels):
            unknown = np.where(self.positions(features) == UNKNOWN, features.column(self.feature), np.nan)
            unknown[skipped_rows] = np.nan
            found = unknown[~np.isnan(unknown)]
            if len(found):
                levels = Examples.of(self.column.levels[int(code)] for code in np.unique(found))
                treated = "unfitted_as_missing" if self.shares is None else "unfitted_as_average"
                warn(Notice(treated, column=self.column.name, count=len(found), levels=levels))

    def to_json(self) -> dict[str, Any]:
        return {"codes": self.codes, "lumped": self.lumped, "has_gaps": self.has_missing, "shares": self.shares}

    @classmethod
    def from_json(cls, feature: int, column: Column, saved: dict[str, Any]) -> "Levels":
        shares = None if saved["shares"] is None else tuple(map(float, saved["shares"]))
        levels = cls(
            feature=feature,
            column=column,
            codes=tuple(saved["codes"]),
            lumped=tuple(saved["lumped"]),
            has_missing=bool(saved["has_gaps"]),
            shares=shares,
        )
        known = range(len(column.levels) or 2)
        if not (
            (column.has_levels or column.kind == "boolean")
            and all(type(code) is int and code in known for code in levels.codes + levels.lumped)
            and levels.size > 0
            and (shares is None or len(shares) == levels.size)
        ):
            raise ValueError("a term's levels are not valid")
        return levels
