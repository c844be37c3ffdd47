"""The exact fast paths of linear models, whose scores are a sum of terms."""

from collections.abc import Iterator

import numpy as np

from yanagi.explain.probe import Attribution, Floats, Grid, Lineage, Orders, Probe, Route, at_points
from yanagi.explain.shapley import MOST_ENUMERATED, enumerated, reference_rows
from yanagi.models.linear_model import LinearModel
from yanagi.native.columns import Columns


class LinearProbe(Probe):
    """Columns that share no term with the rest have an effect of their own, the same in every row."""

    model: LinearModel

    def __init__(self, model: LinearModel, route: Route) -> None:
        super().__init__(model, route)
        if (classes := model.outcome_.classes) is not None:
            self.link = "softmax" if len(classes) > 2 else "logistic"
        self.lineage = Lineage([route.sources_of(*term) for term in model.factors_.formula.terms])

    def scores(self, columns: Columns) -> Floats:
        return self.model.linear_scores(self.features(columns)).reshape(columns.n_rows, -1)

    def _term_scores(self, columns: Columns) -> Floats:
        scores = self.model.term_scores(self.features(columns))
        return scores if scores.ndim == 3 else scores[..., None]

    def curves(self, columns: Columns, grid: Grid) -> Floats:
        if self.lineage.made_of(list(grid)) is None:
            return super().curves(columns, grid)
        as_first_row = columns.replace({j: np.full(columns.n_rows, columns.column(j)[0]) for j in grid})
        scores = self.scores(as_first_row)
        return (scores - scores[0])[:, None] + self.scores(at_points(columns, grid))

    def shuffled(self, columns: Columns, groups: list[list[int]], orders: Orders) -> Iterator[Floats]:
        scores, term_scores = self.scores(columns), self._term_scores(columns)
        for group in groups:
            if (terms := self.lineage.made_of(group)) is None:
                yield from super().shuffled(columns, [group], orders)
            else:
                effect = term_scores[terms].sum(axis=0)
                yield from (scores + (effect[order] - effect) for order in orders)

    def exact_shap(self, columns: Columns, background: Columns | None) -> Attribution | None:
        """Shapley values add over terms, so only the columns within one term are ever mixed."""
        if max(map(len, self.lineage.sources), default=0) > MOST_ENUMERATED:
            return None
        shared = {sources for sources in self.lineage.sources if len(sources) > 1}
        if background is None:
            background = reference_rows(self, columns, every_row=not shared)
        scores, base = self.scores(columns), self.scores(background).mean(axis=0)
        values = np.zeros((columns.n_rows, columns.n_columns, len(base)))
        centred = self._term_scores(columns) - self._term_scores(background).mean(axis=1, keepdims=True)
        for sources, effect in zip(self.lineage.sources, centred, strict=True):
            if len(sources) == 1:
                values[:, min(sources)] += effect
        for sources in sorted(shared, key=sorted):
            terms = [term for term, own in enumerate(self.lineage.sources) if own == sources]

            def of_terms(mixed: Columns, terms: list[int] = terms) -> Floats:
                return self._term_scores(mixed)[terms].sum(axis=0)

            values[:, sorted(sources)] += enumerated(of_terms, columns, background, sorted(sources))
        values[np.isnan(scores).any(axis=1)] = np.nan
        return Attribution(values, base, "exact, against background rows")
