"""Second-order gradient boosting."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.data.training import Training
from yanagi.models.base import Classifier, Regressor
from yanagi.models.boosting.base import Boosting
from yanagi.models.class_weights import class_weights
from yanagi.parallel.shards import Shards
from yanagi.trees.boosting import losses
from yanagi.trees.boosting.own_loss import OwnLoss
from yanagi.trees.boosting.summary import Summary, reweigh_classes

_REGRESSION_LOSSES = "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"
_LOSS_OF_SETTING = {"quantile": "quantile", "huber_delta": "huber", "tweedie_power": "tweedie"}
_HUBER_IN_MEDIAN_DEVIATIONS = 2.0  # 1.345 standard deviations of a normal outcome


class BoostingRegressor(Boosting, Regressor):
    """Boosted trees for a number.

    By default it chooses its own settings and number of trees from held-out rows. A number for `n_estimators`
    gives the textbook model, in which each "auto" takes the value in brackets.

    Args:
        formula: the outcome and the columns, such as "log(price) ~ . - id".
        loss: "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie", or a function of
            (y, scores) that returns the gradients and the hessians.
        n_estimators: the number of rounds, or "auto".
        learning_rate: multiplies each leaf's value [0.1].
        max_leaf_nodes: the most leaves a tree, or None [31, or None if there is a `max_depth`].
        max_depth: the most splits from the root to a leaf, or None.
        min_samples_leaf: the least weight in a leaf, estimated from hessians where those vary [1].
        min_child_weight: the least sum of hessians in a leaf.
        l2_regularization: λ, the penalty on squared leaf values. A number acts on the weights as they are given;
            "auto" is 1, or the mean weight if that is lower.
        leaf_penalty: γ, the least gain for a split. XGBoost's `gamma` is twice this.
        subsample: the share of rows that each round draws [1].
        max_features: the columns that each node draws: a count, a share, "sqrt" or "log2" [all].
        max_bins: the most bins for a numeric column, or None to try every split point.
        monotonic_cst: 1, -1 or 0 for each column, or a dict by name, to make predictions rise or fall with it.
        early_stopping: whether held-out rows may choose fewer than `n_estimators` rounds. With "auto" they do if `fit`
            is given `X_val`, or if either of the next two is set.
        n_iter_no_change: stop after this many rounds without a better held-out loss [40].
        validation_fraction: hold out this share of the rows, once [0.2].
        quantile, huber_delta, tweedie_power: belong to those losses, and are refused with any other [0.5; twice the
            outcome's median absolute deviation; 1.5]. `huber_delta` is in the outcome's units.
        random_state, n_jobs: the seed, and the number of threads, which does not change the model.
    """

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
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())

    def _loss(self, summary: Summary, n_outputs: int) -> losses.Loss:
        if not callable(self.loss):
            check_choice("loss", self.loss, _REGRESSION_LOSSES)
        check_number("quantile", self.quantile, above=0, below=1, also=("auto",))
        check_number("huber_delta", self.huber_delta, above=0, also=("auto",))
        check_number("tweedie_power", self.tweedie_power, at_least=1, at_most=2, also=("auto",))
        for setting, loss in _LOSS_OF_SETTING.items():
            if getattr(self, setting) != "auto" and self.loss != loss:
                raise YanagiError(f"{setting} belongs to loss={loss!r}. Set that loss, or leave out {setting}.")
        if callable(self.loss):
            return OwnLoss(function=self.loss)
        match self.loss:
            case "squared_error":
                return losses.SquaredError()
            case "absolute_error" | "quantile":
                return losses.Quantile(0.5 if self.quantile == "auto" else float(self.quantile))
            case "huber":
                return losses.Huber(_usual_delta(summary) if self.huber_delta == "auto" else float(self.huber_delta))
        usual_power = {"poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}[self.loss]
        return losses.Tweedie(usual_power if self.tweedie_power == "auto" else float(self.tweedie_power))


def _usual_delta(summary: Summary) -> float:
    deviations = np.abs(summary.sample.outcome - summary.quantile(0.5))
    return _HUBER_IN_MEDIAN_DEVIATIONS * (summary.quantile(0.5, deviations) or float(deviations.mean()) or 1.0)


class BoostingClassifier(Boosting, Classifier):
    """Boosted trees for two classes or many. Its settings are `BoostingRegressor`'s, but for these.

    Args:
        loss: "log_loss", or a function of (class codes, scores) that returns the gradients and the hessians. Scores are
            the second class's log-odds, or a column for each class if there are more than two.
        class_weight: None, "balanced", or a dict by class. It multiplies the rows' weights.
        positive: the class that metrics, explanations and `monotonic_cst` speak of; by default the last.
    """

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
        positive: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())

    def _loss(self, summary: Summary, n_outputs: int) -> losses.Loss:
        log_loss = losses.Softmax(n_outputs=n_outputs) if n_outputs > 1 else losses.Logistic()
        if callable(self.loss):
            return OwnLoss(n_outputs=n_outputs, link=log_loss.link, function=self.loss, like=log_loss)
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
