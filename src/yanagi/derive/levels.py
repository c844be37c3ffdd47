"""How common a level is, and what the outcome is like in its rows. Likewise for pairs and triples of levels."""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.types import Floats, Indices
from yanagi.data.schema import Schema
from yanagi.derive.base import Derived, Proposal
from yanagi.derive.lesson import Lesson, Mask
from yanagi.storage.checks import checked_array, require

Sources = tuple[int, ...]

_MANY_LEVELS = 16
_FOLDS = 10
_PRIOR_ROWS = 2.0  # a mean is drawn toward 0 as if by so many more rows
_MOST_OUTPUTS = 6
_MOST_STRONG = 8  # columns that enter pairs and triples
_MOST_GROWN = 5  # pairs that are grown into triples
_MOST_SETS = 16
_MOST_ROWS_SEARCHED = 60_000
_LEAST_GAIN = 30.0  # where chance gives about 1


@dataclass(frozen=True, eq=False, kw_only=True)
class LevelMeans(Derived):
    """A table that gives a count of rows, and then a mean residual for each output. It gives 0 for what it lacks.

    The means are in units of the residuals' mean size.
    """

    kind = "level_means"

    sizes: tuple[int, ...]
    """For each source, its number of levels and one more for a missing value."""
    keys: NDArray[np.int64]
    """Rising. A key's digits, to the bases `sizes`, are the sources' codes plus 1, or 0 for a missing value."""
    values: NDArray[np.float32]
    """(column, key)."""

    @classmethod
    def propose(cls, lesson: Lesson) -> list[Proposal]:
        columns = [j for j in lesson.usable if lesson.schema[j].has_levels]
        many = [j for j in columns if lesson.schema[j].n_levels > _MANY_LEVELS]
        if not many:
            return []
        search = _Search(lesson)
        if lesson.rows.n_rows <= _MOST_ROWS_SEARCHED:
            sets = search.best_sets(columns)
        else:
            sets = _Search(lesson.thinned(_MOST_ROWS_SEARCHED)).best_sets(columns)
        tallies = [search.tally(sources) for sources in [*((j,) for j in many), *sets]]
        return [Proposal(derived=tally.table(), held_out=tally.held_out) for tally in tallies if len(tally.keys) > 1]

    @property
    def width(self) -> int:
        return len(self.values)

    def apply(self, features: Columns) -> list[Floats]:
        places = _places(self.keys, _keys_of(features, self.sources, self.sizes))
        return list(self._with_default[:, places])

    def apply_to_row(self, features: list[float]) -> Sequence[float]:
        codes = self._pick(features)
        found = self._by_codes.get(codes)
        if found is not None:
            return found
        if not math.isnan(sum(codes)):
            return self._zeros
        # A missing value equals nothing, so the table has -1 for it. A new level is NaN too, but has its sign set.
        known = tuple(-1.0 if code != code and math.copysign(1, code) > 0 else code for code in codes)
        return self._by_codes.get(known, self._zeros)

    @cached_property
    def _zeros(self) -> list[float]:
        return [0.0] * self.width

    @cached_property
    def _pick(self) -> Callable[[list[float]], tuple[float, ...]]:
        """Takes the sources' cells. The first comes twice, since a getter of one item gives no tuple."""
        return operator.itemgetter(*self.sources, self.sources[0])

    @cached_property
    def _by_codes(self) -> dict[tuple[float, ...], list[float]]:
        codes = [(digits - 1.0).tolist() for digits in np.unravel_index(self.keys, self.sizes)]
        return dict(zip(zip(*codes, codes[0], strict=True), self.values.T.tolist(), strict=True))

    @cached_property
    def _with_default(self) -> Floats:
        return np.pad(self.values.astype(np.float64), ((0, 0), (0, 1)))

    def to_state(self) -> dict[str, Any]:
        return {"keys": self.keys, "values": self.values}

    @classmethod
    def from_state(cls, sources: Sources, state: dict[str, Any], schema: Schema) -> Self:
        sizes = _sizes_of(schema, sources)
        keys = checked_array(state["keys"], np.int64, None)
        values = checked_array(state["values"], np.float32, None, len(keys))
        are_valid = len(keys) and keys[0] >= 0 and (np.diff(keys) > 0).all() and keys[-1] < math.prod(sizes) < 2**63
        require(are_valid and min(sizes) > 1, "a table of levels is not valid")
        return cls(sources=sources, sizes=sizes, keys=keys, values=values)


def _sizes_of(schema: Schema, sources: Sources) -> tuple[int, ...]:
    return tuple(len(schema[j].levels) + 1 for j in sources)


def _keys_of(features: Columns, sources: Sources, sizes: tuple[int, ...]) -> NDArray[np.int64]:
    """-1 for a row with a new level."""
    keys = np.zeros(features.n_rows, np.int64)
    is_new = np.zeros(features.n_rows, np.bool_)
    for j, size in zip(sources, sizes, strict=True):
        codes = features.column(j)
        is_new |= np.signbit(codes) | (np.floor(codes) < codes)
        keys = keys * size + (np.fmax(codes, -1) + 1).astype(np.int64)
    return np.where(is_new, -1, keys)


def _places(known: NDArray[np.int64], keys: NDArray[np.int64]) -> Indices:
    """Each key's position among the known ones, or the position after them all."""
    places = known.searchsorted(keys)
    return np.where(np.append(known, -2)[places] == keys, places, len(known))


class _Search:
    """Finds the sets of columns whose means say more than those of their parts."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self.n_folds = 2 * _FOLDS if lesson.follows_time else _FOLDS
        self.fold_of_row = lesson.fold_of_row(self.n_folds)
        residuals = lesson.residuals
        outputs = np.argsort(-residuals.hessians.sum(axis=1), kind="stable")[:_MOST_OUTPUTS]
        # In units of the usual row's hessian, so that a prior can be counted in rows.
        usual = residuals.hessians[outputs].mean(axis=1, keepdims=True)
        gradients = residuals.gradients[outputs] / usual
        self.gradients = gradients / (np.abs(gradients).mean() or 1.0)  # so that any outcome's means fit in 32 bits
        self.hessians = residuals.hessians[outputs] / usual
        self._tallies: dict[Sources, _Tally] = {}

    def tally(self, sources: Sources) -> "_Tally":
        if sources not in self._tallies:
            self._tallies[sources] = _Tally(self, sources)
        return self._tallies[sources]

    def best_sets(self, columns: list[int]) -> list[Sources]:
        singles = sorted(((j,) for j in columns), key=lambda single: -self._explained(single))[:_MOST_STRONG]
        gains: dict[Sources, float] = {}
        grown: list[Sources] = list(singles)
        for _ in ("pairs", "triples"):
            for start, single in itertools.product(grown, singles):
                united = tuple(sorted({*start, *single}))
                if united in self._tallies or math.prod(_sizes_of(self.lesson.schema, united)) >= 2**63:
                    continue
                if len(self.tally(united).keys) > _MANY_LEVELS:
                    gains[united] = self._explained(start, single, united) - self._explained(start, single)
            grown = sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST_GROWN]
        best = sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST_SETS]
        return [sources for sources in best if gains[sources] > _LEAST_GAIN]

    def _explained(self, *sets: Sources) -> float:
        """What least squares on these sets' held-out means explains, in units of one row's variance."""
        explained = 0.0
        for output, (gradients, hessians) in enumerate(zip(self.gradients, self.hessians, strict=True)):
            means = np.array([self.tally(sources).means[output] for sources in sets], np.float64)
            sums = np.einsum("sr,r->s", means, gradients)
            steps = np.linalg.lstsq(np.einsum("sr,tr->st", means * hessians, means), sums)[0]
            # A negative step would only be reading the means' own noise.
            explained += float(steps.clip(0) @ sums.clip(0)) / (np.mean(gradients**2 / hessians) or 1.0)
        return explained / len(self.gradients)


class _Tally:
    """The training rows by their levels of some columns."""

    def __init__(self, search: _Search, sources: Sources) -> None:
        self._search = search
        self._sources = sources
        self._sizes = _sizes_of(search.lesson.schema, sources)
        of_row = _keys_of(search.lesson.rows.features, sources, self._sizes)
        for j in sources:
            if search.lesson.schema[j].is_open:  # its rare strings are missing now, and will be new levels later
                of_row[np.isnan(search.lesson.rows.features.column(j))] = -1
        keys, inverse, counts = np.unique(of_row, return_inverse=True, return_counts=True)
        is_kept = (counts >= FEWEST_ROWS_TO_NAME) & (keys >= 0)
        self.keys = keys[is_kept]
        self._places = np.where(is_kept, np.cumsum(is_kept) - 1, len(self.keys))[inverse]
        self._cells = self._places * search.n_folds + search.fold_of_row

    def _taught(self, amounts: Floats | None) -> Floats:
        """For each row, the sum over the rows of its level that may teach it."""
        n_folds = self._search.n_folds
        sums = np.bincount(self._cells, amounts, (len(self.keys) + 1) * n_folds).reshape(-1, n_folds)
        sums[-1] = 0  # the rare levels
        reach = sums.cumsum(axis=1) if self._search.lesson.follows_time else sums.sum(axis=1, keepdims=True)
        return (reach - sums).take(self._cells)

    @cached_property
    def _counts(self) -> Floats:
        """Scaled up to the whole table, and 0 where a table of the teaching rows would lack the level."""
        search = self._search
        sizes = np.bincount(search.fold_of_row)
        n_teachers = (sizes.cumsum() if search.lesson.follows_time else sizes.sum()) - sizes
        counts = self._taught(None)
        scales = sizes.sum() / n_teachers.clip(1)
        return np.where(counts >= FEWEST_ROWS_TO_NAME, counts * scales[search.fold_of_row], 0).astype(np.float32)

    @cached_property
    def means(self) -> list[Floats]:
        """For each output, each row's mean from the rows that may teach it."""
        return self._taught_means(1.0)

    def _taught_means(self, shown: Mask | float) -> list[Floats]:
        means: list[NDArray[Any]] = []
        for gradients, hessians in zip(self._search.gradients, self._search.hessians, strict=True):
            mean = self._taught(gradients * shown) / (self._taught(hessians * shown) + _PRIOR_ROWS)
            means.append(np.where(self._counts > 0, mean, 0).astype(np.float32))
        return means

    def _level_means(self, shown: Mask | float) -> list[Floats]:
        """For each output, each level's mean over all its rows that are shown."""
        pairs = zip(self._search.gradients, self._search.hessians, strict=True)
        return [self._totals(g * shown) / (self._totals(h * shown) + _PRIOR_ROWS) for g, h in pairs]

    def _totals(self, amounts: Floats | None) -> NDArray[Any]:
        return np.bincount(self._places, amounts, len(self.keys) + 1)[:-1]

    def held_out(self, hidden: Mask | None) -> list[Floats]:
        if hidden is None:
            return [self._counts, *self.means]
        means = self._taught_means(~hidden)
        judges = np.flatnonzero(hidden & (self._counts > 0))
        for mean, of_level in zip(means, self._level_means(~hidden), strict=True):
            mean[judges] = of_level[self._places[judges]]  # as new rows will get them
        return [self._counts, *means]

    def table(self) -> LevelMeans:
        values = np.array([self._totals(None), *self._level_means(1.0)], np.float32)
        return LevelMeans(sources=self._sources, sizes=self._sizes, keys=self.keys, values=values)
