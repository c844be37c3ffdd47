"""The exact fast paths of trees, forests and boosted models."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.explain.background import Background
from yanagi.explain.probes.focus import Focus, Parts
from yanagi.explain.probes.players import Players
from yanagi.explain.probes.probe import (
    CELLS_IN_A_BATCH,
    Attribution,
    Grid,
    Lineage,
    Orders,
    Probe,
    Route,
    at_points,
    count_points,
)
from yanagi.parallel.threads import spans
from yanagi.trees.explain.curves import curves, swept_curves
from yanagi.trees.explain.shap import background_shap, path_shap
from yanagi.trees.explain.shuffling import Shuffler
from yanagi.trees.explain.walks import walk_scores
from yanagi.trees.predict.sweep import BLOCK

if TYPE_CHECKING:
    from yanagi.models.tree.ensemble_model import EnsembleModel

_MOST_POINTS_PREDICTED = 8  # shallow trees predict this many in less time than it takes to trace a curve
_MOST_STEPS_PREDICTED = 40  # likewise, of a walk


class TreeProbe(Probe):
    """A fast path needs the features that change to be made only of the columns that change."""

    def __init__(self, model: "EnsembleModel", route: Route) -> None:
        super().__init__(model, route)
        self.ensemble = model.ensemble_
        self.link = model.ensemble_.link
        self.n_jobs = model.n_jobs
        self._tree_columns = model.tree_columns
        self._derivation = model.derivation_
        self._derived_from = model.derivation_.sources

    @cached_property
    def lineage(self) -> Lineage:
        """The user's columns behind each of the model's features, and then behind each derived column."""
        own = super().lineage.sources
        return Lineage(own + [frozenset[int]().union(*(own[j] for j in sources)) for sources in self._derived_from])

    def features(self, columns: Columns) -> Columns:
        return self._tree_columns(super().features(columns))

    def scores(self, columns: Columns) -> Floats:
        return self.ensemble.scores(self.features(columns), self.n_jobs)

    def predicts(self, columns: Columns) -> NDArray[np.bool_]:
        return np.ones(columns.n_rows, np.bool_)

    def _traced(self, columns: Columns, grid: Grid, weights: Floats | None) -> Floats | None:
        few_points = count_points(grid) <= _MOST_POINTS_PREDICTED and self.ensemble.predictor.swept
        varied = None if few_points else self.lineage.made_of(list(grid))
        if not varied:
            return None
        points = self.features(at_points(columns, grid))
        return curves(
            self.ensemble, self.features(columns), {j: points.column(j) for j in varied}, weights, self.n_jobs
        )

    def curves(self, columns: Columns, grid: Grid) -> Floats:
        traced = self._traced(columns, grid, None)
        return self._point_by_point(columns, grid) if traced is None else traced

    def _point_by_point(self, columns: Columns, grid: Grid) -> Floats:
        """A column that is derived from a varied feature and from another has a value for each row and point."""
        derivation = self._derivation
        n_features = self.ensemble.n_features - len(derivation.sources)
        varied = Lineage(self.lineage.sources[:n_features]).made_of(list(grid))
        if not (varied and derivation.parts and self.ensemble.predictor.swept):
            return super().curves(columns, grid)
        points = self.features(at_points(columns, grid))
        changes_of = partial(derivation.along, points=points, varied=varied)
        return swept_curves(self.ensemble, self.features(columns), changes_of, points.n_rows, self.n_jobs)

    def summed_curve(self, columns: Columns, grid: Grid, weights: Floats) -> Floats:
        traced = self._traced(columns, grid, weights)
        return super().summed_curve(columns, grid, weights) if traced is None else traced[0]

    def shuffled(self, columns: Columns, groups: list[list[int]], orders: Orders) -> Iterator[Floats]:
        features = self.features(columns)
        scores = self.ensemble.scores(features, self.n_jobs)
        n_changes = len(groups) * len(orders) * (len(scores) + BLOCK) * scores.shape[1]
        for span in spans(len(groups), 1 + n_changes // (8 * CELLS_IN_A_BATCH)):
            batch = groups[slice(*span)]
            found = [self.lineage.made_of(group) for group in batch]
            changes = Shuffler(self.ensemble, [own or [] for own in found]).changes(features, orders, self.n_jobs)
            for group, own, of_group in zip(batch, found, changes, strict=True):
                if own is None:
                    yield from super().shuffled(columns, [group], orders)
                else:
                    yield from (scores + change for change in of_group)

    def walks(self, columns: Columns, others: Columns, turns: NDArray[np.int64]) -> Floats:
        owners = None if columns.n_columns <= _MOST_STEPS_PREDICTED else self.lineage.owners
        if owners is None:
            return super().walks(columns, others, turns)
        ends = self.features(columns), self.features(others)
        return walk_scores(self.ensemble, *ends, turns[:, owners], columns.n_columns + 1, self.n_jobs)[:, 1:-1]

    def exact_shap(self, columns: Columns, background: Background) -> Attribution | None:
        players = Players.of(self.lineage, len(self.model.factors_.features), columns.n_columns)
        if players is None:
            return None
        features = self.features(columns)
        settings = (players.of_part, players.count, self.n_jobs)
        if background.given is None:
            values, base = path_shap(self.ensemble, features, *settings)
            reference = "path-dependent"
        else:
            values, base = background_shap(self.ensemble, features, self.features(background.given), *settings)
            reference = background.words
        return Attribution(players.by_column(values), base, f"exact, {reference}{players.note}")

    def quick_shap(self, columns: Columns, background: Background, focus: Focus) -> Parts | None:
        from yanagi.explain.probes.tree_reasons import tree_parts

        # A feature that the formula makes of several columns is shared among them, as a derived one is.
        players = Players.of(self.lineage, 0, columns.n_columns) if all(self.lineage.sources) else None
        if players is None or background.given is not None:
            return None

        def typical_scores() -> Floats:
            if background.learned is None:
                return np.empty((0, focus.n_outputs))
            return self.scores(background.rows(self))

        return tree_parts(self.ensemble, self.features(columns), players, focus, typical_scores, self.n_jobs)
