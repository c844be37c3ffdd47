"""What the linear models say about themselves."""

from numbers import Real
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from yanagi.core.translation import Message
from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.dataset import Dataset
from yanagi.models.family import Family, M, Space, Structure, penalty_scale
from yanagi.models.linear.batch import Batch
from yanagi.models.linear.glm_families import FAMILIES, SETTING_OF_FAMILY
from yanagi.models.table_profile import TableProfile

if TYPE_CHECKING:
    from yanagi.models.linear.glm import GLM  # noqa: F401
    from yanagi.models.linear.lasso import ElasticNet  # noqa: F401
    from yanagi.models.linear.least_squares import LinearRegression  # noqa: F401
    from yanagi.models.linear.logistic import LogisticRegression
    from yanagi.models.linear.path_model import PathModel
    from yanagi.models.linear.ridge import Ridge

Penalised = TypeVar("Penalised", bound="Ridge | LogisticRegression | PathModel")
OnAPath = TypeVar("OnAPath", bound="PathModel")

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
    def is_readable(self) -> bool:
        return not self.model.get_params().get("splines")

    @property
    def structure(self) -> Structure | None:
        return None if self.is_rewritten("_predict") else "linear"

    @property
    def has_readable_coefficients(self) -> bool:
        return self.model.outcome_.task.n_outputs == 1


class LeastSquaresFamily(LinearFamily["LinearRegression"]):
    name: str = Message("linear regression")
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
    settings_that_fill_in = ("splines",)

    @property
    def name_without_splines(self) -> str:
        raise NotImplementedError

    @property
    def name(self) -> str:
        name = self.name_without_splines
        return Message("{model} on splines", model=name) if self.model.splines else name

    @property
    def has_readable_coefficients(self) -> bool:
        return super().has_readable_coefficients and not self.model.splines

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        scale = penalty_scale(weights)
        return {"alpha": (1e-3 * scale, 10.0 * n_rows * scale, "log"), "splines": [False, True]}

    def made_idle_by(self, setting: str) -> dict[str, Any]:
        alpha = self.model.alpha
        if setting != "alpha" or isinstance(alpha, str) or np.size(alpha) > 1:
            return {}
        has_rule = hasattr(self.model, "one_standard_error")
        return {"folds": None, "one_standard_error": False} if has_rule else {"folds": None}

    def analysis_space(self, table: TableProfile) -> Space | None:
        """A model that was asked for without a penalty stays so, and keeps its standard errors."""
        alpha = self.model.alpha
        return {} if not isinstance(alpha, str) and np.array_equal(alpha, 0) else super().analysis_space(table)

    def too_costly(self, table: TableProfile) -> str | None:
        if self.model.splines:
            is_costly = _seconds(table, _SPLINE_WIDTH * count_curved(table)) > _MOST_SPLINE_WORK
        else:
            is_costly = _seconds(table, 0) > _MOST_LINEAR_WORK
        return table.out_of_proportion if is_costly else None


class RidgeFamily(PenalisedFamily["Ridge"]):
    name_without_splines: str = Message("ridge regression")


class LogisticFamily(PenalisedFamily["LogisticRegression"]):
    @property
    def name_without_splines(self) -> str:
        return _with_penalty(Message("logistic regression"), self.model.l1_ratio)

    @property
    def takes_missing_values(self) -> bool:
        return bool(self.model.impute)


def _with_penalty(name: str, l1_ratio: float) -> str:
    if not l1_ratio:
        return name
    return Message("lasso {model}", model=name) if l1_ratio == 1 else Message("elastic-net {model}", model=name)


class PathFamily(PenalisedFamily[OnAPath]):
    """A model whose alpha goes with the mean loss, and so with the outcome's units."""

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        """A path finds its own alpha, and one that was given is searched around."""
        if not self.model.is_penalised:
            return {}
        space: Space = {"splines": [False, True]}
        if "l1_ratio" in self.model.get_params():
            space["l1_ratio"] = (0.05, 1.0)
        if isinstance(self.model.alpha, Real):
            space["alpha"] = (float(self.model.alpha) / 100, float(self.model.alpha) * 100, "log")
        return space


class ElasticNetFamily(PathFamily["ElasticNet"]):
    @property
    def name_without_splines(self) -> str:
        ratio = self.model.l1_ratio
        return _with_penalty(Message("regression"), ratio) if ratio else Message("ridge regression")


class GeneralisedFamily(PathFamily["GLM"]):
    augments_with_weights = True

    @property
    def name_without_splines(self) -> str:
        family = FAMILIES.get(self.model.family)
        name = Message("{family} regression", family=family.title) if family else "GLM"
        return _with_penalty(name, self.model.l1_ratio)

    @property
    def takes_missing_values(self) -> bool:
        return bool(self.model.impute)

    @property
    def structure(self) -> Structure | None:
        """On other links, no scale that explains a number is a sum of the terms."""
        return super().structure if self.model.link_ in ("identity", "log") else None

    @property
    def exported_structure(self) -> Structure | None:
        return super().structure

    def made_idle_by(self, setting: str) -> dict[str, Any]:
        if setting == "family":
            return {name: "auto" for family, name in SETTING_OF_FAMILY.items() if family != self.model.family}
        if setting == "alpha" and not self.model.is_penalised:
            return super().made_idle_by(setting) | {"l1_ratio": 0.0, "standardize": "auto"}
        return super().made_idle_by(setting)

    def coefficient_scale(self, predicted: str) -> str:
        link = self.model.link_
        if link == "identity":
            return predicted
        words = {
            "log": Message("log"),
            "logit": Message("log odds"),
            "cloglog": Message("complementary log-log"),
            "sqrt": Message("square root"),
            "inverse": Message("inverse"),
        }
        return Message("the {link} of the expected {outcome}", link=words.get(link, link), outcome=predicted)
