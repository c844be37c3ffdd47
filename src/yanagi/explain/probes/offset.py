"""A model with an offset keeps the fast paths of its family: the offset is added to what they answer."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.explain.background import Background
from yanagi.explain.probes.focus import Focus, Parts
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

    def _own_shap(self, columns: Columns, background: Background) -> tuple[Floats, Floats]:
        """Shapley values add over the parts of a sum, so the offset's are found apart."""
        sources = sorted(self.offset.sources)
        rows = background.rows(self)
        values = np.zeros((columns.n_rows, columns.n_columns, 1))
        values[:, sources] = enumerated(self._offsets, columns, rows, sources)
        return values, self._offsets(rows).mean(axis=0)

    def exact_shap(self, columns: Columns, background: Background) -> Attribution | None:
        found = self.learned.exact_shap(columns, background)
        if found is None or len(self.offset.sources) > MOST_ENUMERATED:
            return None
        values, base = self._own_shap(columns, background)
        return Attribution(found.values + values, found.base + base, found.method)

    def quick_shap(self, columns: Columns, background: Background, focus: Focus) -> Parts | None:
        if focus.n_outputs > 1 or len(self.offset.sources) > MOST_ENUMERATED:
            return None
        found = self.learned.quick_shap(columns, background, focus)
        if found is None:
            return None
        values, base = self._own_shap(columns, background)
        return Parts(found.values + values[..., 0], found.base + base, found.method)
