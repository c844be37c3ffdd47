"""A model of counts over an exposure, seen as a model of their rate."""

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import Factors
from yanagi.data.formula.parsing import Formula
from yanagi.data.text.texts import texts_of, with_texts
from yanagi.models.base import Model, Regressor
from yanagi.models.family import Family, Handover, family_of


class RateFamily(Family["RateModel"]):
    @property
    def name(self) -> str:
        return family_of(self.model.counts).name

    @property
    def members(self) -> list[Model]:
        return family_of(self.model.counts).members

    def handover(self) -> Handover:
        counts = self.model.counts
        sources = [frozenset([name]) - {counts.outcome_.exposure} for name in counts.schema_.names]
        return Handover(model=counts, encode=self.model.with_exposure, sources=list(sources))


class RateModel(Regressor):
    """What the model of `counts` predicts at an exposure of 1. The exposure is none of its columns."""

    Family = RateFamily

    def __init__(self, counts: Model) -> None:
        self.counts = counts
        factors = counts.factors_
        self.position = factors.inputs.index(str(counts.outcome_.exposure))
        """Of the exposure, among the columns of `counts`."""
        inputs = factors.predictors
        own = Factors(
            formula=Formula(None, tuple((Expression.column(name),) for name in inputs.names)),
            inputs=inputs,
            features=inputs,
            widths=(1,) * len(inputs),
            learned={},
            summary=factors.summary and factors.summary.per_unit_of(self.position),
        )
        self._adopt(own, counts.outcome_.task.per_exposure, counts.n_rows_)

    def without_exposure(self, columns: Columns) -> Columns:
        """From the encoded columns of `counts` to this model's."""
        arrays = [columns.column(j) for j in range(columns.n_columns) if j != self.position]
        texts = {j - (j > self.position): each for j, each in texts_of(columns).items()}
        return with_texts(Columns(arrays, columns.n_rows), texts)

    def with_exposure(self, columns: Columns) -> Columns:
        """The reverse, with an exposure of 1."""
        arrays = [columns.column(j) for j in range(columns.n_columns)]
        arrays.insert(self.position, np.ones(columns.n_rows))
        texts = {j + (j >= self.position): each for j, each in texts_of(columns).items()}
        return with_texts(Columns(arrays), texts)

    def _predict(self, features: Columns) -> Floats:
        return self.counts.predict_encoded(self.with_exposure(features))

    def truth(self, data: TableLike, y: ColumnLike | None = None) -> Floats:
        """Each row's own rate."""
        return self.counts.truth(data, y) / np.asarray(self.counts.exposures(data))


def as_rate(model: Model) -> Model:
    """The model of the rate, or the model itself if it has no exposure."""
    return model if model.outcome_.exposure is None else RateModel(model)


def as_rate_with(model: Model, columns: Columns) -> tuple[Model, Columns]:
    """The same, with some encoded rows as it takes them."""
    rate = as_rate(model)
    return rate, rate.without_exposure(columns) if isinstance(rate, RateModel) else columns
