"""The additive model that `analyze` tries."""

from yanagi.models.additive.estimators import AdditiveClassifier, AdditiveRegressor
from yanagi.models.base import Model
from yanagi.models.table_profile import TableProfile


def additive(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """It is there to be read, so short of the best effort it has fewer and coarser terms than the default one."""
    model = AdditiveClassifier() if table.n_classes else AdditiveRegressor()
    if table.effort != "best":
        model.set_params(interactions=8, max_bins=128)
    return {"additive": model}
