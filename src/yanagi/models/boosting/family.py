"""What boosting says about itself."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.models.estimator import clone
from yanagi.models.family import Space, penalty_scale
from yanagi.models.regression_losses import settings_of_other_losses
from yanagi.models.tree.ensemble_family import EnsembleFamily, is_count, largest_leaf
from yanagi.trees.cutting import first_trees

if TYPE_CHECKING:
    from yanagi.models.boosting.base import Boosting


def asks_for_several_quantiles(quantile: object) -> bool:
    return isinstance(quantile, list | tuple) or getattr(quantile, "ndim", 0) == 1


class BoostingFamily(EnsembleFamily["Boosting"]):
    """Boosting with fewer rounds is the start of boosting with more."""

    name: str = Message("gradient boosting")
    is_mainstay = True
    simpler_when_larger = ("leaf_penalty", "l1_regularization")

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        slowest = 0.02
        if is_count(self.model.n_estimators, 1):  # few rounds need large steps
            slowest = min(max(4 / int(self.model.n_estimators), 0.01), 0.15)
        scale = penalty_scale(weights)
        return {
            "max_leaf_nodes": (4, min(max(n_rows // 20, 8), 255), "log"),
            "learning_rate": (slowest, 0.3, "log"),
            "min_samples_leaf": (1, largest_leaf(n_rows), "log"),
            "l2_regularization": (0.01 * scale, 30.0 * scale, "log"),
            "subsample": (0.5, 1.0),
            "max_features": (0.3, 1.0),
        }

    def made_idle_by(self, setting: str) -> dict[str, Any]:
        given = self.model.get_params()
        if setting == "loss":
            return settings_of_other_losses(given)
        if setting == "early_stopping" and given.get("early_stopping") is False:
            return {"n_iter_no_change": "auto", "validation_fraction": "auto"}
        return {}

    def nested_settings(self) -> list[str]:
        is_fixed = is_count(self.model.n_estimators, 1) and not self.model.stops_early
        is_fixed = is_fixed and not asks_for_several_quantiles(getattr(self.model, "quantile", None))
        return ["n_estimators"] if is_fixed else []

    def covering(self, models: Sequence["Boosting"]) -> "Boosting":
        return clone(self.model).set_params(n_estimators=max(int(each.n_estimators) for each in models))

    def as_each(self, models: Sequence["Boosting"]) -> Iterator["Boosting"]:
        whole = self.model.ensemble_
        trees_a_round = whole.n_trees // self.model.n_estimators_
        for each in models:
            self.model.ensemble_ = first_trees(whole, trees_a_round * int(each.n_estimators))
            yield self.model

    @property
    def has_own_folds(self) -> bool:
        """The default model is an average of fold models."""
        return self.model.n_estimators == "auto" and not self.is_rewritten("_predict", "predict", "predict_proba")

    def out_of_fold(self) -> Floats | None:
        return self.model.oof_prediction_

    def cluster_obstacle(self) -> str | None:
        loss = self.model.get_params().get("loss")
        return "That loss" if callable(loss) or loss in ("absolute_error", "quantile") else None
