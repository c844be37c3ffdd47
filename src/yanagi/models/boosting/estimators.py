"""Second-order gradient boosting."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import ClassWeightLike, Floats, Label, SeedLike
from yanagi.data.fitting.training import Training
from yanagi.losses.base import Loss
from yanagi.losses.classification import log_loss_for
from yanagi.losses.custom import CustomLoss
from yanagi.losses.regression import HalfSquaredError, HalfTweedieDeviance, HuberLoss, PinballLoss
from yanagi.models.base import Classifier, Regressor
from yanagi.models.boosting.base import Boosting
from yanagi.models.boosting.family import LOSS_OF_SETTING
from yanagi.models.boosting.help_text import BOOSTING
from yanagi.models.class_weights import class_weights
from yanagi.models.help_text import MODELS
from yanagi.parallel.shards import Shards
from yanagi.trees.boosting.summary import TrainingSummary, reweigh_classes

_REGRESSION_LOSSES = "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"
_HUBER_IN_MEDIAN_DEVIATIONS = 2.0  # 1.345 standard deviations of a normal outcome


@documented(MODELS, BOOSTING)
class BoostingRegressor(Boosting, Regressor):
    """Second-order gradient boosting of trees, for a number.

    $modes

    Parameters
    ----------
    $formula
    loss : str or function, default="squared_error"
        It is `"squared_error"`, `"absolute_error"`, `"huber"`, `"quantile"`, `"poisson"`, `"gamma"`, `"tweedie"`, or a
        function of `(y, scores)` that returns the gradients and the hessians.
    $settings
    quantile : float or "auto", default="auto"
        The level that `loss="quantile"` predicts. `"auto"` is 0.5. This and the next two are refused with another loss.
    huber_delta : float or "auto", default="auto"
        The error, in the outcome's units, past which `loss="huber"` is linear. `"auto"` is twice the outcome's median
        absolute deviation.
    tweedie_power : float or "auto", default="auto"
        The power of `loss="tweedie"`, from 1 to 2. `"auto"` is 1.5.
    $random_state
    $n_jobs

    Attributes
    ----------
    $learned
    $fitted

    Examples
    --------
    $diamonds
    >>> train, test = yg.initial_split(diamonds)
    >>> model = yg.BoostingRegressor("log(price) ~ .", n_estimators=50).fit(train)
    >>> model.score(test) > 0.9
    True
    """

    quantile: float | str
    huber_delta: float | str
    tweedie_power: float | str

    def __init__(
        self,
        formula: str | None = None,
        *,
        loss: str | Callable[..., Any] = "squared_error",
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: int | str = "auto",
        min_child_weight: float = 1e-3,
        l2_regularization: float | str = "auto",
        leaf_penalty: float = 0.0,
        subsample: float | str = "auto",
        max_features: float | str | None = "auto",
        max_bins: int | None = 255,
        monotonic_cst: Sequence[int] | Mapping[str, int] | None = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int | str = "auto",
        validation_fraction: float | str = "auto",
        quantile: float | str = "auto",
        huber_delta: float | str = "auto",
        tweedie_power: float | str = "auto",
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())

    def _loss(self, summary: TrainingSummary) -> Loss:
        if not callable(self.loss):
            check_choice("loss", self.loss, _REGRESSION_LOSSES)
        check_number("quantile", self.quantile, above=0, below=1, also=("auto",))
        check_number("huber_delta", self.huber_delta, above=0, also=("auto",))
        check_number("tweedie_power", self.tweedie_power, at_least=1, at_most=2, also=("auto",))
        for setting, loss in LOSS_OF_SETTING.items():
            if getattr(self, setting) != "auto" and self.loss != loss:
                raise YanagiError(
                    f"{setting} belongs to loss={loss!r}. Set that loss, or leave out {setting}.", setting=setting
                )
        if callable(self.loss):
            return CustomLoss(function=self.loss)
        match self.loss:
            case "squared_error":
                return HalfSquaredError()
            case "absolute_error" | "quantile":
                return PinballLoss(0.5 if self.quantile == "auto" else float(self.quantile))
            case "huber":
                return HuberLoss(_usual_delta(summary) if self.huber_delta == "auto" else float(self.huber_delta))
        usual_power = {"poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}[self.loss]
        return HalfTweedieDeviance(usual_power if self.tweedie_power == "auto" else float(self.tweedie_power))


def _usual_delta(summary: TrainingSummary) -> float:
    deviations = np.abs(summary.sample.outcome - summary.quantile(0.5))
    return _HUBER_IN_MEDIAN_DEVIATIONS * (summary.quantile(0.5, deviations) or float(deviations.mean()) or 1.0)


@documented(MODELS, BOOSTING)
class BoostingClassifier(Boosting, Classifier):
    """Second-order gradient boosting of trees, for two classes or many.

    $modes

    Parameters
    ----------
    $formula
    loss : "log_loss" or function, default="log_loss"
        A function takes `(class codes, scores)` and returns the gradients and the hessians. The scores are the second
        class's log-odds, or a column for each class if there are more than two.
    $settings
    $class_weight
    $positive
    $random_state
    $n_jobs

    Attributes
    ----------
    $classes_
    $learned
    $fitted

    Examples
    --------
    $diamonds
    >>> model = yg.BoostingClassifier("cut ~ depth + table", n_estimators=20).fit(diamonds)
    >>> model.predict({"depth": [61.5], "table": [55.0]}).tolist()
    ['Ideal']
    """

    class_weight: ClassWeightLike

    def __init__(
        self,
        formula: str | None = None,
        *,
        loss: str | Callable[..., Any] = "log_loss",
        n_estimators: int | str = "auto",
        learning_rate: float | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: int | str = "auto",
        min_child_weight: float = 1e-3,
        l2_regularization: float | str = "auto",
        leaf_penalty: float = 0.0,
        subsample: float | str = "auto",
        max_features: float | str | None = "auto",
        max_bins: int | None = 255,
        monotonic_cst: Sequence[int] | Mapping[str, int] | None = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int | str = "auto",
        validation_fraction: float | str = "auto",
        class_weight: str | Mapping[Any, float] | None = None,
        positive: Label | None = None,
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())

    def _loss(self, summary: TrainingSummary) -> Loss:
        log_loss = log_loss_for(len(self.classes_))
        if callable(self.loss):
            return CustomLoss(function=self.loss, log_loss=log_loss)
        check_choice("loss", self.loss, ["log_loss"])
        return log_loss

    def _reweigh(self, shards: Shards) -> tuple[float, Floats | None]:
        n_classes = len(self.classes_)
        factors: Any = None

        def factors_of(totals: Any) -> Any:
            nonlocal factors
            a_row_each = Training(
                features=Columns([]),
                n_levels=np.arange(0),
                outcome=np.arange(n_classes),
                weights=totals,
                n_classes=n_classes,
            )
            factors = class_weights(self.class_weight, self.outcome_, a_row_each)
            return factors

        scale = 1.0 if self.class_weight is None else reweigh_classes(shards, n_classes, factors_of)
        return scale, factors
