"""What the network says about itself."""

from typing import TYPE_CHECKING, Any

from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.models.estimator import clone
from yanagi.models.family import Family, Space, Structure
from yanagi.models.regression_losses import settings_of_other_losses
from yanagi.models.table_profile import TableProfile
from yanagi.network.training import BATCH_SIZE, usual_steps

if TYPE_CHECKING:
    from yanagi.models.network.base import NetworkModel

_MOST_COLUMNS = 500
_PILOT_WIDTH = 64
_PILOT_STEPS = 1200
_PILOT_HOLDOUT = 0.125


class NetworkFamily(Family["NetworkModel"]):
    name: str = Message("a neural network")
    simpler_when_smaller = ("width", "depth")
    simpler_when_larger = ("dropout", "weight_decay")
    takes_infinities = True
    predicts_slowly = True

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        return {
            "width": (32, 256, "log"),
            "depth": (1, 4),
            "learning_rate": (0.001, 0.02, "log"),
            "weight_decay": (0.01, 1.0, "log"),
            "dropout": (0.0, 0.4),
        }

    def made_idle_by(self, setting: str) -> dict[str, Any]:
        return settings_of_other_losses(self.model.get_params()) if setting == "loss" else {}

    def too_costly(self, table: TableProfile) -> str | None:
        return table.out_of_proportion if len(table.schema) > _MOST_COLUMNS else None

    def pilot(self, table: TableProfile) -> "NetworkModel":
        """One narrow network on a short run costs about a twelfth as much. Settings of the user's own stay."""
        cheaper = {
            "n_networks": 1,
            "width": _PILOT_WIDTH,
            "max_steps": min(usual_steps(table.n_rows, BATCH_SIZE), _PILOT_STEPS),
            "validation_fraction": _PILOT_HOLDOUT,
        }
        given = self.model.get_params()
        usual = type(self.model)().get_params()
        return clone(self.model).set_params(**{name: cheaper[name] for name in cheaper if given[name] == usual[name]})

    @property
    def has_own_folds(self) -> bool:
        """Several networks each leave out a fold."""
        has_folds = self.model.n_networks != 1 and self.model.validation_fraction == "auto"
        return has_folds and not self.is_rewritten("_predict", "predict", "predict_proba")

    def out_of_fold(self) -> Floats | None:
        return self.model.oof_prediction_

    @property
    def structure(self) -> Structure | None:
        return None if self.is_rewritten("_predict") else "network"
