"""What SHAP compares a row with: rows that the user gives, or else what the model learned of its training columns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.data.summary import Summary
from yanagi.models.base import Model
from yanagi.models.foreign.adapter import ForeignModel
from yanagi.models.foreign.converted import ConvertedModel

FROM_THE_DATA = "against background rows from the data"
_ROWS_FROM_THE_DATA = 100


class Predicting(Protocol):
    """What a background asks of a model's probe."""

    def predicts(self, columns: Columns) -> NDArray[np.bool_]:
        """Which rows have a prediction."""


@dataclass(frozen=True, kw_only=True)
class Background:
    """The first that there is of `given`, the model's summary and `explained`, in the user's columns, encoded."""

    given: Columns | None
    model: Model
    n_rows: int
    """How many rows to make up from the summary."""
    explained: Columns

    @property
    def learned(self) -> Summary | None:
        """The summary, if that is what serves."""
        return self.model.factors_.summary if self.given is None else None

    @property
    def words(self) -> str:
        """For `.method`."""
        if self.given is not None:
            return "against background rows"
        if self.learned is not None:
            return "against the background learned in fit"
        return f"{FROM_THE_DATA}, as {why_no_summary(self.model)}"

    def rows(self, probe: Predicting, every_row: bool = False) -> Columns:
        """Rows that the model can predict. With `every_row`, those that are explained are not sampled."""
        if self.given is not None:
            return self.given
        if self.learned is not None:
            return typical_rows(probe, self.learned, self.n_rows)
        rows = np.flatnonzero(probe.predicts(self.explained))
        if len(rows) < 2:
            raise YanagiError("SHAP compares a row with others. Pass more rows, or some training rows as background=.")
        if len(rows) > _ROWS_FROM_THE_DATA and not every_row:
            rows = np.sort(np.random.default_rng(0).choice(rows, _ROWS_FROM_THE_DATA, replace=False))
        return self.explained if len(rows) == self.explained.n_rows else self.explained.take(rows)


def why_no_summary(model: Model) -> str:
    """Why a model's explanations must draw on the data."""
    if isinstance(model, ForeignModel | ConvertedModel):
        return "yanagi did not fit the model"
    return "a model saved in format 1 has no background of its own"


def typical_rows(probe: Predicting, summary: Summary, count: int) -> Columns:
    """Up to `count` made-up rows that the model can predict."""
    rows = summary.typical_rows(count)
    with collected():  # warnings about made-up rows would only mislead
        if probe.predicts(rows).all():
            return rows
        rows = summary.typical_rows(count, complete=True)  # the model cannot take a missing value
        predicted = probe.predicts(rows)
    if not predicted.any():
        raise YanagiError("The model predicts none of its made-up background. Pass some training rows as background=.")
    return rows.take(predicted)
