"""What additive boosting says about itself."""

from typing import TYPE_CHECKING, Any

from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.models.family import Space
from yanagi.models.regression_losses import settings_of_other_losses
from yanagi.models.table_profile import TableProfile
from yanagi.models.tree.ensemble_family import EnsembleFamily

if TYPE_CHECKING:
    from yanagi.models.additive.base import AdditiveModel  # noqa: F401

_MOST_CURVES = 500  # counting each of many classes apart


class AdditiveFamily(EnsembleFamily["AdditiveModel"]):
    name: str = Message("an additive model")
    simpler_when_smaller = ("interactions", "max_lines", "max_bins")

    @property
    def is_readable(self) -> bool:
        return True

    @property
    def has_scorecard(self) -> bool:
        return self.structure is not None

    @property
    def scorecard_steps(self) -> list[str]:
        return self.model._scorecard.steps  # noqa: SLF001  (the family is part of its model)

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        return {"interactions": (0, 60), "max_bins": (16, 2048, "log")}

    def made_idle_by(self, setting: str) -> dict[str, Any]:
        return settings_of_other_losses(self.model.get_params()) if setting == "loss" else {}

    def too_costly(self, table: TableProfile) -> str | None:
        n_curves = len(table.schema) * (table.n_classes if table.n_classes > 2 else 1)
        return table.out_of_proportion if n_curves > _MOST_CURVES else None

    @property
    def has_own_folds(self) -> bool:
        """A limit on the lines is met with all rows, so its cost is measured in outer folds."""
        return self.model.max_lines == "auto" and not self.is_rewritten("_predict", "predict", "predict_proba")

    def out_of_fold(self) -> Floats | None:
        return self.model.oof_prediction_
