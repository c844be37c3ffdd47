"""The exact fast paths of linear models, whose scores are a sum of terms."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.data.summary import Summary
from yanagi.explain.background import Background
from yanagi.explain.probes.focus import Focus, Parts
from yanagi.explain.probes.probe import Attribution, Grid, Lineage, Orders, Probe, Route, at_points, quietly
from yanagi.explain.shapley import MOST_ENUMERATED, enumerated

if TYPE_CHECKING:
    from yanagi.models.linear.base import LinearModel


class LinearProbe(Probe):
    """Columns that share no term with the rest have an effect of their own, the same in every row."""

    model: "LinearModel"

    def __init__(self, model: "LinearModel", route: Route) -> None:
        super().__init__(model, route)
        self.link = model.score_link

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage([self.route.sources_of(*term) for term in self.model.factors_.formula.terms])

    def scores(self, columns: Columns) -> Floats:
        return self.model.linear_scores(self.features(columns)).reshape(columns.n_rows, -1)

    def _term_scores(self, columns: Columns) -> Floats:
        scores = self.model.term_scores(self.features(columns))
        return scores if scores.ndim == 3 else scores[..., None]

    def _offsets_and_curve(self, columns: Columns, grid: Grid) -> tuple[Floats, Floats]:
        """How far each row's curve lies above the first row's, and that curve."""
        as_first_row = columns.replace({j: np.broadcast_to(columns.column(j)[0], columns.n_rows) for j in grid})
        scores = self.scores(as_first_row)
        return scores - scores[0], self.scores(at_points(columns, grid))

    def curves(self, columns: Columns, grid: Grid) -> Floats:
        if self.lineage.made_of(list(grid)) is None:
            return super().curves(columns, grid)
        offsets, curve = self._offsets_and_curve(columns, grid)
        return offsets[:, None] + curve

    def summed_curve(self, columns: Columns, grid: Grid, weights: Floats) -> Floats:
        if self.lineage.made_of(list(grid)) is None:
            return super().summed_curve(columns, grid, weights)
        offsets, curve = self._offsets_and_curve(columns, grid)
        return np.einsum("r,ro->o", weights, offsets) + weights.sum() * curve

    def shuffled(self, columns: Columns, groups: list[list[int]], orders: Orders) -> Iterator[Floats]:
        scores = self.scores(columns)
        term_scores = self._term_scores(columns)
        for group in groups:
            terms = self.lineage.made_of(group)
            if terms is None:
                yield from super().shuffled(columns, [group], orders)
                continue
            effect = term_scores[terms[0]] if len(terms) == 1 else term_scores[terms].sum(axis=0)
            for order in orders:
                moved = effect.take(order, axis=0)
                moved -= effect
                yield np.add(moved, scores, out=moved)

    def _own_effects(self, columns: Columns) -> Floats:
        """(columns, rows, outputs): the sum of the terms that are made of one column alone."""
        term_scores = self._term_scores(columns)
        if np.array_equal(self.lineage.owners, np.arange(columns.n_columns)):  # type: ignore[arg-type]
            return term_scores
        effects = np.zeros((columns.n_columns, *term_scores.shape[1:]))
        for sources, effect in zip(self.lineage.sources, term_scores, strict=True):
            if len(sources) == 1:
                effects[min(sources)] += effect
        return effects

    def walks(self, columns: Columns, others: Columns, turns: NDArray[np.int64]) -> Floats:
        if self.lineage.owners is None:
            return super().walks(columns, others, turns)
        order = turns.argsort(axis=1)[:, :-1]
        gains = self._own_effects(columns)[order]
        gains -= self._own_effects(others)[order, np.arange(len(turns))[:, None], None]
        gains[:, 0] += self.scores(others)[:, None]
        return gains.cumsum(axis=1, out=gains)

    def _mean_effects(self, summary: Summary) -> Floats:
        """(columns, outputs): the mean of each column's own effect, over those of its values that have one."""
        cells, shares = summary.support
        effects = quietly(self._own_effects, cells)
        shares = np.where(np.isnan(effects).any(axis=2), 0, shares)
        totals = shares.sum(axis=1, keepdims=True)
        return np.einsum("cr,cro->co", shares / np.where(totals > 0, totals, 1), np.nan_to_num(effects))

    def quick_shap(self, columns: Columns, background: Background, focus: Focus) -> Parts | None:
        """The exact values are quick."""
        return None

    def exact_shap(self, columns: Columns, background: Background) -> Attribution | None:
        """Shapley values add over terms, so only the columns within one term are ever mixed."""
        if max(map(len, self.lineage.sources), default=0) > MOST_ENUMERATED:
            return None
        shared = {sources for sources in self.lineage.sources if len(sources) > 1}
        scores = self.scores(columns)
        effects = self._own_effects(columns)
        summary = background.learned
        if summary is None:
            rows = background.rows(self, every_row=not shared)
            means = (effects if rows is columns else self._own_effects(rows)).mean(axis=1)
        else:  # it knows each column more finely than a few rows can show
            rows = background.rows(self) if shared else columns
            means = self._mean_effects(summary)
        base = self.model.intercept_scores() + means.sum(axis=0)
        values = (effects - means[:, None]).transpose(1, 0, 2)
        for sources in sorted(shared, key=sorted):
            terms = [term for term, own in enumerate(self.lineage.sources) if own == sources]

            def of_terms(mixed: Columns, terms: list[int] = terms) -> Floats:
                return self._term_scores(mixed)[terms].sum(axis=0)

            base += of_terms(rows).mean(axis=0)
            values[:, sorted(sources)] += enumerated(of_terms, columns, rows, sorted(sources))
        values[np.isnan(scores).any(axis=1)] = np.nan
        return Attribution(values, base, f"exact, {background.words}")
