"""What the linear models say about themselves."""

from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.dataset import Dataset
from yanagi.models.family import Family, M, Space, Structure, penalty_scale
from yanagi.models.linear.batch import Batch
from yanagi.models.table_profile import TableProfile

if TYPE_CHECKING:
    from yanagi.models.linear.least_squares import LinearRegression  # noqa: F401
    from yanagi.models.linear.logistic import LogisticRegression
    from yanagi.models.linear.ridge import Ridge

Penalised = TypeVar("Penalised", bound="Ridge | LogisticRegression")

_SPLINE_WIDTH = 8  # about the terms that a numeric column becomes
_LEVELS_COST = 4  # a column of levels, in terms
# about the seconds of one fit on one core
_MOST_LINEAR_WORK = 8
_MOST_SPLINE_WORK = 2.5


def count_curved(table: TableProfile) -> int:
    """The number of columns that splines would bend."""
    return sum(column.kind in ("number", "date", "datetime") for column in table.schema)


def _seconds(table: TableProfile, n_more_terms: int) -> float:
    n_dense = sum(_LEVELS_COST if column.has_levels else 1 for column in table.schema) + n_more_terms
    if table.n_classes:
        return table.n_rows * n_dense * table.n_classes / 1e7
    return (table.n_rows * n_dense**2 + 2.5 * (table.width + n_more_terms) ** 3) / 1.2e10


class LinearFamily(Family[M]):
    """Any model whose scores are a sum of terms."""

    @property
    def structure(self) -> Structure | None:
        return None if self.is_rewritten("_predict") else "linear"

    @property
    def has_readable_coefficients(self) -> bool:
        return self.model.outcome_.task.n_outputs == 1


class LeastSquaresFamily(LinearFamily["LinearRegression"]):
    name = "linear regression"
    takes_missing_values = False
    augments_with_weights = True
    nothing_to_tune = "nothing_to_tune_unpenalised"

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        return {}

    def fit_groups(self, dataset: Dataset, codes: Indices, n_groups: int) -> Batch | None:
        return Batch.fit(self.model, dataset, codes, n_groups) if self.is_built_in else None


class PenalisedFamily(LinearFamily[Penalised]):
    """A model with the settings `alpha` and `splines`."""

    simpler_when_smaller = ("splines",)
    name_without_splines: str

    @property
    def name(self) -> str:
        return f"{self.name_without_splines} on splines" if self.model.splines else self.name_without_splines

    @property
    def has_readable_coefficients(self) -> bool:
        return super().has_readable_coefficients and not self.model.splines

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        scale = penalty_scale(weights)
        return {"alpha": (1e-3 * scale, 10.0 * n_rows * scale, "log"), "splines": [False, True]}

    def made_idle_by(self, setting: str) -> dict[str, Any]:
        alpha = self.model.alpha
        if setting == "alpha" and not isinstance(alpha, str) and np.size(alpha) == 1:
            return {"folds": None}
        return {}

    def analysis_space(self, table: TableProfile) -> Space | None:
        """A model that was asked for without a penalty stays so, and keeps its standard errors."""
        return {} if self.model.alpha == 0 else super().analysis_space(table)

    def too_costly(self, table: TableProfile) -> str | None:
        if self.model.splines:
            is_costly = _seconds(table, _SPLINE_WIDTH * count_curved(table)) > _MOST_SPLINE_WORK
        else:
            is_costly = _seconds(table, 0) > _MOST_LINEAR_WORK
        return table.out_of_proportion if is_costly else None


class RidgeFamily(PenalisedFamily["Ridge"]):
    name_without_splines = "ridge regression"


class LogisticFamily(PenalisedFamily["LogisticRegression"]):
    name_without_splines = "logistic regression"

    @property
    def takes_missing_values(self) -> bool:
        return bool(self.model.impute)
