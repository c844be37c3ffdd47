"""A model with an offset keeps the fast paths of its family: the offset is added to what they answer."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.explain.background import Background
from yanagi.explain.probes.probe import Attribution, Grid, KnownPart, Orders, Probe
from yanagi.explain.shapley import MOST_ENUMERATED, enumerated


class OffsetProbe(Probe):
    """The columns of the offset are explained like any other, so that the parts add up to the prediction."""

    def __init__(self, learned: Probe, offset: KnownPart) -> None:
        super().__init__(learned.model, learned.route)
        self.learned = learned
        """Answers for the scores without the offset."""
        self.offset = offset
        self.link = learned.link

    def _offsets(self, columns: Columns) -> Floats:
        return self.offset(columns)[:, None]

    def scores(self, columns: Columns) -> Floats:
        return self.learned.scores(columns) + self._offsets(columns)

    def predicts(self, columns: Columns) -> NDArray[np.bool_]:
        return self.learned.predicts(columns) & ~np.isnan(self.offset(columns))

    def curves(self, columns: Columns, grid: Grid) -> Floats:
        if not self.offset.sources.isdisjoint(grid):
            return super().curves(columns, grid)
        return self.learned.curves(columns, grid) + self._offsets(columns)[:, None]

    def summed_curve(self, columns: Columns, grid: Grid, weights: Floats) -> Floats:
        if not self.offset.sources.isdisjoint(grid):
            return super().summed_curve(columns, grid, weights)
        return self.learned.summed_curve(columns, grid, weights) + weights @ self._offsets(columns)

    def shuffled(self, columns: Columns, groups: list[list[int]], orders: Orders) -> Iterator[Floats]:
        offsets = self._offsets(columns)
        learned = self.learned.shuffled(columns, groups, orders)
        for group in groups:
            for order in orders:
                if self.offset.sources.isdisjoint(group):
                    yield next(learned) + offsets
                else:
                    yield next(learned) + self._offsets(columns.replace({j: columns.column(j)[order] for j in group}))

    def exact_shap(self, columns: Columns, background: Background) -> Attribution | None:
        """Shapley values add over the parts of a sum, so the offset's are found apart."""
        found = self.learned.exact_shap(columns, background)
        sources = sorted(self.offset.sources)
        if found is None or len(sources) > MOST_ENUMERATED:
            return None
        rows = background.rows(self)
        values = found.values
        values[:, sources] += enumerated(self._offsets, columns, rows, sources)
        return Attribution(values, found.base + self._offsets(rows).mean(axis=0), found.method)
