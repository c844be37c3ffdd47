"""The one list of yanagi's own models. It holds only names, and imports a model when that is first needed."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from yanagi.models.base import Model
    from yanagi.models.table_profile import TableProfile

# Simplest first. The key is what `analyze(model=)` and `--model` take. Then come, within `yanagi.models`, the function
# that proposes the family's models for a table, and the classes that a model file may hold.
_FAMILIES = {
    "linear": ("linear.candidates.unpenalised", "linear.least_squares.LinearRegression"),
    "glm": ("linear.candidates.generalised", "linear.glm.GLM"),
    "lasso": ("linear.candidates.lasso", "linear.lasso.Lasso"),
    "elastic_net": ("linear.candidates.elastic_net", "linear.lasso.ElasticNet"),
    "ridge": ("linear.candidates.penalised", "linear.ridge.Ridge", "linear.logistic.LogisticRegression"),
    "tree": ("tree.candidates.tree", "tree.decision_tree.TreeRegressor", "tree.decision_tree.TreeClassifier"),
    "additive": (
        "additive.candidates.additive",
        "additive.estimators.AdditiveRegressor",
        "additive.estimators.AdditiveClassifier",
    ),
    "forest": ("tree.candidates.forest", "tree.forest.ForestRegressor", "tree.forest.ForestClassifier"),
    "boosting": (
        "boosting.candidates.boosting",
        "boosting.estimators.BoostingRegressor",
        "boosting.estimators.BoostingClassifier",
    ),
    "gp": ("gp.candidates.gaussian_process", "gp.gaussian_process.GaussianProcess"),
    "network": (
        "network.candidates.network",
        "network.estimators.NetworkRegressor",
        "network.estimators.NetworkClassifier",
    ),
}
_SAVED_PATHS = [
    *(f"yanagi.models.{path}" for _, *paths in _FAMILIES.values() for path in paths),
    "yanagi.models.blend.Blend",
    "yanagi.models.foreign.converted.ConvertedRegressor",
    "yanagi.models.foreign.converted.ConvertedClassifier",
    "yanagi.forecasting.model.Forecaster",
    "yanagi.recipes.recipe.Recipe",
    "yanagi.recipes.workflow.Workflow",
]

FAMILY_NAMES = tuple(_FAMILIES)

SAVED_KINDS = {path.rpartition(".")[2]: path for path in _SAVED_PATHS}
"""The closed table of what a model file may hold. Each class has `_to_state()` and `_from_state(state)`."""


def _imported(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def is_saved_kind(kind: type) -> bool:
    """Whether a model file may hold this very class. A subclass is code, which a file never holds."""
    return SAVED_KINDS.get(kind.__name__) == f"{kind.__module__}.{kind.__name__}"


def saved_class(kind: str) -> Any:
    """The class for a name in `SAVED_KINDS`."""
    return _imported(SAVED_KINDS[kind])


def proposed(family: str, table: "TableProfile", *, by_name: bool) -> "dict[str, Model]":
    """A family's unfitted models for a table, under their names in the leaderboard.

    A family that the user asked for `by_name` gives one model or refuses. Otherwise it gives any number.
    """
    propose: Callable[[TableProfile, bool], dict[str, Model]] = _imported(f"yanagi.models.{_FAMILIES[family][0]}")
    return propose(table, by_name)
