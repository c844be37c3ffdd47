"""The network that `analyze` tries."""

from yanagi.models.base import Model
from yanagi.models.network.estimators import NetworkClassifier, NetworkRegressor
from yanagi.models.table_profile import MOST_COMPARED, TableProfile
from yanagi.network.training import BATCH_SIZE, usual_steps

_FEWEST_ROWS = 250


def network(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """The default one, or for the best effort twice as many networks, each of which may train twice as long."""
    if table.n_rows < _FEWEST_ROWS and not by_name:
        return {}
    model = NetworkClassifier() if table.n_classes else NetworkRegressor()
    if table.effort == "best":
        model.set_params(n_networks=8)
        if table.n_rows <= MOST_COMPARED:  # a number of steps would mean less on the whole table than on a sample
            model.set_params(max_steps=2 * usual_steps(table.n_rows, BATCH_SIZE))
    return {"network": model}
