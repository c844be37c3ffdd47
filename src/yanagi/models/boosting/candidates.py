"""The boosted model that `analyze` tries."""

from yanagi.models.base import Model
from yanagi.models.boosting.estimators import BoostingClassifier, BoostingRegressor
from yanagi.models.table_profile import TableProfile


def boosting(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """The default model, which chooses its own settings."""
    return {"boosting": BoostingClassifier() if table.n_classes else BoostingRegressor()}
