"""What derived columns are learned from, and which rows may teach which."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.folds import follows_time
from yanagi.arrays.holdouts import folds
from yanagi.arrays.row_set import RowSet
from yanagi.core.types import Floats, Indices
from yanagi.data.schema import Schema
from yanagi.losses.base import Loss

Mask = NDArray[np.bool_]

_LEAST_HESSIAN = 1e-12


@dataclass(frozen=True, eq=False, kw_only=True)
class Residuals:
    """What some scores leave unexplained, as (output, row).

    For any rows, the sum of `gradients` over the sum of `hessians` is the Newton step of their scores. With squared
    error that is their mean residual, and with Poisson's loss and an offset it is observed over expected, less 1.
    """

    gradients: Floats
    """Minus the loss's derivatives, times the rows' weights."""
    hessians: Floats
    """Times the rows' weights."""

    @classmethod
    def of(cls, rows: RowSet, loss: Loss, scores: Floats) -> Self:
        """`scores` are (output, row), and include any offset."""
        gradients, hessians = loss.gradient_hessian(rows.outcome, scores)
        weights = 1.0 if rows.weights is None else rows.weights
        return cls(gradients=-gradients * weights, hessians=np.maximum(hessians, _LEAST_HESSIAN) * weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class Pilot:
    """What a quick model found, which says where derived columns may help."""

    importance: Floats
    """Each feature's gain."""
    rows: Indices
    """A sample of the rows, without those that will judge what is proposed."""
    merits: Callable[[Sequence[Floats]], Floats]
    """From candidate columns for those rows, each one's share of the splits in a model that also has the features."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Lesson:
    rows: RowSet
    schema: Schema
    """Describes `rows.features`."""
    usable: tuple[int, ...]
    """The features that may enter a derived column. One under a constraint may not."""
    residuals: Residuals
    """Of the best constant."""
    seed: int
    pilot: Callable[[], Pilot] | None = None
    """It is fitted when it is first asked for. Without one, no pairs of numbers are proposed."""

    @classmethod
    def of(cls, rows: RowSet, schema: Schema, loss: Loss, seed: int) -> Self:
        """A lesson in which every feature is usable."""
        offset = None if rows.offset is None else np.atleast_2d(rows.offset.T)
        constant = loss.best_constant(rows.outcome, rows.weights, offset)
        scores = np.repeat(constant[:, None], rows.n_rows, axis=1) + (0.0 if offset is None else offset)
        residuals = Residuals.of(rows, loss, scores)
        return cls(rows=rows, schema=schema, usable=tuple(range(len(schema))), residuals=residuals, seed=seed)

    def thinned(self, most_rows: int) -> Self:
        """The same lesson from evenly spaced rows."""
        kept = np.linspace(0, self.rows.n_rows, most_rows, endpoint=False, dtype=np.intp)
        residuals = Residuals(gradients=self.residuals.gradients[:, kept], hessians=self.residuals.hessians[:, kept])
        return replace(self, rows=replace(self.rows.take(kept), numbers=None), residuals=residuals, pilot=None)

    @cached_property
    def follows_time(self) -> bool:
        """If so, a row is taught by earlier folds only. Otherwise all other folds teach it."""
        return follows_time(self.rows)

    def fold_of_row(self, n_folds: int) -> Indices:
        """Stretches of time in order, or else random folds that keep groups and copied rows whole."""
        rows = self.rows
        if self.follows_time:
            times = np.asarray(rows.time)
            return np.sort(times).searchsorted(times) * n_folds // rows.n_rows
        if rows.numbers is None:
            rows = RowSet(features=rows.features, **rows.arrays, numbers=np.arange(rows.n_rows))
        # Another seed than the model's own folds have, or these would lie within those.
        return np.argmax([fold.mask for fold in folds(rows, n_folds, self.seed + 1, by_class=False)], axis=0)

    def splits(self, n_folds: int) -> Iterator[tuple[Mask, Mask]]:
        """For each fold, the rows that may teach it, of which there may be none, and its own rows."""
        fold_of_row = self.fold_of_row(n_folds)
        for fold in np.unique(fold_of_row):
            yield (fold_of_row < fold if self.follows_time else fold_of_row != fold), fold_of_row == fold
