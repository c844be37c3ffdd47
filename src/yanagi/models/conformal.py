"""Conformal prediction intervals from held-out errors, wider where the errors are larger.

A small boosted model learns the size of the errors. Each error is divided by the size that was predicted for it
without its help, and the quantiles of those ratios, times a new row's predicted size, give the row's interval.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.row_set import RowSet
from yanagi.arrays.sparse import SparseColumns
from yanagi.arrays.widened import Widened
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.losses.links import LOG
from yanagi.models.rare_levels import without_rare_levels
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.packing import pack, unpack

_MOST_ROWS = 10_000
_FEWEST_KEPT = 1_000
_MOST_CELLS = 2_000_000
FEWEST_FOR_SIZES = 100
ROWS_FOR_ERRORS = 20_000  # of a fit's own residuals
_SIZE_FLOOR = 0.05  # as a share of the mean error, so that no interval shrinks to nothing


def calibration_rows(n_rows: int, n_columns: int) -> Indices:
    """The positions of as many rows as calibration has use for."""
    most = min(max(_MOST_CELLS // max(n_columns, 1), _FEWEST_KEPT), _MOST_ROWS)
    return np.arange(n_rows) if n_rows <= most else np.sort(np.random.default_rng(0).choice(n_rows, most, False))


def _widened(features: Columns, predictions: Floats) -> Columns:
    if isinstance(features, SparseColumns):
        return features.with_column(predictions)
    return Widened(features, predictions)


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration:
    sizes: TreeEnsemble | None
    """Predicts the size of an error, from the features and then the prediction. None where one size fits all."""
    ratios: Floats
    """Each error over its predicted size, in rising order."""
    weights: Floats
    floor: float
    """0 if no outcome was negative."""

    def interval(self, features: Columns, predictions: Floats, level: float) -> Floats:
        """The low and high ends for each row."""
        check_number("level", level, above=0, below=1)
        n_rows = len(self.ratios)
        rank = math.ceil((n_rows + 1) * (1 + level) / 2 - 1e-9)
        if rank > n_rows:
            raise YanagiError(
                f"An interval at level {level:g} needs {math.ceil((1 + level) / (1 - level) - 1e-9):,} held-out rows, "
                f"but the model has {n_rows:,}. Ask for a lower level, or calibrate on more rows."
            )
        ends = [
            side * np.quantile(side * self.ratios, (rank - 0.5) / n_rows, weights=self.weights, method="inverted_cdf")
            for side in (-1, 1)
        ]
        sizes = np.ones((1, 1)) if self.sizes is None else self.sizes.predict(_widened(features, predictions))
        return np.maximum(predictions[:, None] + sizes * ends, np.where(predictions < 0, -np.inf, self.floor)[:, None])

    def to_state(self) -> dict[str, Any]:
        sizes = None if self.sizes is None else pack(self.sizes)
        return {"sizes": sizes, "ratios": self.ratios, "weights": self.weights, "has_floor": self.floor == 0}

    @staticmethod
    def from_state(state: dict[str, Any], n_features: int) -> "Calibration":
        sizes = None if state["sizes"] is None else unpack(state["sizes"])
        fits = sizes is None or (sizes.n_features, sizes.n_outputs, sizes.link) == (n_features + 1, 1, LOG)
        ratios = storage.checked_array(state["ratios"], np.float64, None, finite=True)
        weights = storage.checked_array(state["weights"], np.float64, len(ratios), finite=True)
        storage.require(fits and bool(((weights > 0) & (weights <= 1)).all()), "the calibration does not fit the model")
        return Calibration(sizes=sizes, ratios=ratios, weights=weights, floor=0.0 if state["has_floor"] else -np.inf)


@dataclass(frozen=True, eq=False, kw_only=True)
class Residuals:
    """A model's errors on some of its training rows, for `scale="mean"`."""

    rows: Indices
    """Their positions among the training rows."""
    errors: Floats
    weights: Floats
    predictions: Floats | None
    """Made without those rows. None where the errors are those of the fit itself."""


class HeldOut:
    """A copy of some rows, with predictions that were made without them.

    Most fits are never asked for an interval, so the calibration is learned when it is first needed. Saving and
    pickling keep the calibration, and never the rows.
    """

    def __init__(
        self,
        *,
        features: Columns,
        n_levels: NDArray[Any],
        truth: Floats,
        predictions: Floats,
        weights: Floats | None,
        positions: Indices | None = None,
    ) -> None:
        """Where the rows are a sample of the training rows, `positions` says which."""
        rows = np.flatnonzero(np.isfinite(truth - predictions))
        rows = rows[calibration_rows(len(rows), features.n_columns)]
        rows = rows if weights is None else rows[weights[rows] > 0]
        self._features = _widened(features.take(rows), predictions[rows])
        self._n_levels = np.append(n_levels, 0)
        self._floor = 0.0 if (truth[rows] >= 0).all() else -np.inf
        self.errors = truth[rows] - predictions[rows]
        self.weights = np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].max(initial=0)
        self.residuals = Residuals(
            rows=rows if positions is None else positions[rows],
            errors=self.errors,
            weights=self.weights,
            predictions=predictions[rows],
        )

    @cached_property
    def calibration(self) -> Calibration:
        sizes = None
        own_sizes = 1.0
        if len(self.errors) >= FEWEST_FOR_SIZES and self.errors.any():
            features = without_rare_levels(self._features, self._n_levels)
            sizes, own_sizes = _learn_sizes(features, self._n_levels, np.abs(self.errors))
        ratios = self.errors / own_sizes
        order = np.argsort(ratios, kind="stable")
        return Calibration(sizes=sizes, ratios=ratios[order], weights=self.weights[order], floor=self._floor)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Calibration, **vars(self.calibration)), ()


def _learn_sizes(features: Columns, n_levels: NDArray[Any], sizes: Floats) -> tuple[TreeEnsemble, Any]:
    """The model of the errors' sizes, and each row's size by the folds that did not learn from it."""
    from yanagi.arrays import holdouts
    from yanagi.losses.regression import HalfTweedieDeviance
    from yanagi.parallel.shards import LocalShards
    from yanagi.trees.boosting import callbacks, fitting, problem, settings, summary
    from yanagi.trees.boosting.shards import shard

    sizes = sizes + _SIZE_FLOOR * sizes.mean()
    shards = LocalShards([shard.Shard(RowSet(features=features, outcome=sizes))])
    binned = problem.prepare(shards, summary.summarise(shards, 1, 0), n_levels, HalfTweedieDeviance(2.0), max_bins=32)
    growth = settings.Growth(
        learning_rate=0.15, max_leaf_nodes=4, min_samples_leaf=20 + len(sizes) // 200, subsample=0.7, level_penalty=1.0
    )
    folds = holdouts.folds(binned.summary.sample, 4, 0, by_class=False)
    boosted: Any = fitting.fit_held_out(
        binned, growth, 0, folds, most_rounds=100, stopping=callbacks.EarlyStopping(patience=10)
    )
    return boosted.ensemble, np.exp(boosted.held_out_scores[:, 0])
