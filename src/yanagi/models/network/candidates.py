"""The network that `analyze` fits when it is asked for."""

from yanagi.models.base import Model
from yanagi.models.table_profile import TableProfile


def network(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """The automatic choice does not try it, and so does not import it."""
    if not by_name:
        return {}
    from yanagi.models.network.estimators import NetworkClassifier, NetworkRegressor

    return {"network": NetworkClassifier() if table.n_classes else NetworkRegressor()}
