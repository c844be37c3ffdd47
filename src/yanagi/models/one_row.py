"""The layer of every model that predicts a single row at once, as a web service must."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.data.frames.values import Level
from yanagi.models.help_text import MODELS
from yanagi.models.predicting import PredictingLearner


class RowLearner(PredictingLearner):
    """A model may write `_predict_cells`, if it knows a quicker way than a table of one row."""

    @documented(MODELS)
    def predict_row(self, row: Mapping[str, Any], scale: str | None = None) -> float | dict[Level, float]:
        """Predict one row in microseconds, with the answer that a table would get. Many threads may call it at once.

        Parameters
        ----------
        row : dict
            Each column's cell, with None for a missing value. Other keys are ignored.
        $scale

        Returns
        -------
        float or dict
            The value, or each class's probability by its label. It is NaN where the model has no prediction.
        """
        self.check_fitted()
        self._check_one_prediction()
        if type(row) is not dict and not isinstance(row, Mapping):
            raise YanagiError(
                f"predict_row takes a dict of one row's cells; got {row!r:.80}. For a table, use predict."
            )
        predictions = self._predict_one(row)
        outcome = self.outcome_
        if scale is not None:
            predictions = outcome.rescale(predictions, scale)
        if outcome.classes is None:
            return predictions.item()
        return dict(zip(outcome.classes, predictions[0].tolist(), strict=True))

    def _predict_one(self, row: Mapping[str, Any]) -> Floats:
        schema = self.schema_
        if schema.open_positions or overrides(self, "predict", "predict_proba", "encode"):
            return self._predictions(_as_table(row))
        try:
            cells = schema.row_encoder.encode(row)
        except KeyError:  # a table matches a name loosely, or says which is missing
            return self._predictions(_as_table(row))
        if self.factors_.plain and not self.factors_.has_offset:
            return self._predict_cells(cells)
        columns = Columns(np.array([cells]))
        if self.factors_.has_offset:
            return self.predict_encoded(columns)
        return self._predict_cells(self.factors_.evaluate(columns).to_matrix()[0].tolist())

    def _predict_cells(self, features: list[float]) -> Floats:
        """What `_predict` gives for one row of features."""
        return self._predict(Columns(np.array([features])))


def overrides(model: Any, *methods: str) -> bool:
    """Whether a model's class or a parent of it replaces one of these methods, which a shortcut would then bypass."""
    return _overrides(model.__class__, methods)


@functools.cache
def _overrides(model_type: type, methods: tuple[str, ...]) -> bool:
    return any(sum(name in vars(base) for base in model_type.__mro__) > 1 for name in methods)


def _as_table(row: Mapping[str, Any]) -> dict[str, list[Any]]:
    return {name: [cell] for name, cell in row.items()}
