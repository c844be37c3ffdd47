"""The additive model that `analyze` tries."""

from yanagi.models.additive.estimators import AdditiveClassifier, AdditiveRegressor
from yanagi.models.base import Model
from yanagi.models.table_profile import TableProfile


def additive(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """The default one."""
    if not by_name:
        return {}
    return {"additive": AdditiveClassifier() if table.n_classes else AdditiveRegressor()}
