"""The linear models that `analyze` tries."""

from yanagi.models.base import Model
from yanagi.models.estimator import clone
from yanagi.models.linear.family import count_curved
from yanagi.models.linear.glm import GLM
from yanagi.models.linear.lasso import ElasticNet, Lasso
from yanagi.models.linear.least_squares import LinearRegression
from yanagi.models.linear.logistic import LogisticRegression
from yanagi.models.linear.ridge import Ridge
from yanagi.models.table_profile import MOST_LEVELS, TableProfile


def unpenalised(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """The model with standard errors. The automatic choice has the penalised one in its place."""
    if not by_name:
        return {}
    if table.is_multiplicative:
        return {"linear": GLM(impute=table.has_missing_values)}
    return {"linear": LogisticRegression(impute=table.has_missing_values) if table.n_classes else LinearRegression()}


def penalised(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """The model that chooses its own penalty. The automatic choice also tries it on splines."""
    model = _on_a_path(table, 0.0) or Ridge()
    if by_name:
        return {"ridge": model}
    models = {"linear": model.set_params(max_levels=MOST_LEVELS)}
    if count_curved(table):
        models["splines"] = clone(model).set_params(splines=True)
    return models


def generalised(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """Only by name, since its `family` is the user's to set. For classes it is logistic regression."""
    kind = LogisticRegression if table.n_classes else GLM
    return {"glm": kind(impute=table.has_missing_values)} if by_name else {}


def lasso(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """Only by name."""
    model = _on_a_path(table, 1.0) or Lasso()
    return {"lasso": model} if by_name else {}


def elastic_net(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """Only by name."""
    model = _on_a_path(table, 0.5) or ElasticNet()
    return {"elastic_net": model} if by_name else {}


def _on_a_path(table: TableProfile, l1_ratio: float) -> Model | None:
    """The penalised model of classes, counts or amounts. None for a plain number."""
    if not (table.n_classes or table.is_multiplicative):
        return None
    kind = LogisticRegression if table.n_classes else GLM
    return kind(alpha="auto", l1_ratio=l1_ratio, impute=True)
