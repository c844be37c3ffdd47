"""Second-order gradient boosting."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from yanagi.core.checks import check_choice
from yanagi.core.docstrings import documented
from yanagi.core.types import ClassWeightLike, ColumnLike, Floats, Label, SeedLike, TableLike
from yanagi.losses.base import Loss
from yanagi.losses.classification import log_loss_for
from yanagi.losses.custom import CustomLoss
from yanagi.models.base import Classifier, Regressor
from yanagi.models.boosting.base import Boosting
from yanagi.models.boosting.help_text import BOOSTING
from yanagi.models.boosting.interactions import InteractionsLike
from yanagi.models.boosting.monitoring import MetricsLike
from yanagi.models.boosting.quantiles import QuantileBoosting
from yanagi.models.class_weights import class_weights
from yanagi.models.help_text import MODELS
from yanagi.models.peer_names import refusing_peer_names
from yanagi.models.regression_losses import REGRESSION_LOSSES, check_loss_settings, named_loss
from yanagi.parallel.shards import Shards
from yanagi.trees.boosting.summary import TrainingSummary, reweigh_classes


@documented(MODELS, BOOSTING, REGRESSION_LOSSES)
class BoostingRegressor(QuantileBoosting, Regressor):
    """Second-order gradient boosting of trees, for a number.

    $modes

    Parameters
    ----------
    $formula
    loss : str or function, default="squared_error"
        It is `"squared_error"`, `"absolute_error"`, `"huber"`, `"quantile"`, `"poisson"`, `"gamma"`, `"tweedie"`, or a
        function of `(y, scores)` that returns the gradients and the hessians.
    $settings
    quantile : float, list or "auto", default="auto"
        The level that `loss="quantile"` predicts. `"auto"` is 0.5. With a rising list, `predict` gives a column for
        each level, and they never cross. This and the next two are refused with another loss.
    $huber_and_tweedie
    $random_state
    $n_jobs

    Attributes
    ----------
    by_quantile_ : dict or None
        Where `quantile` is a list, a model of each level alone, to score, explain or export.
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

    huber_delta: float | str
    tweedie_power: float | str

    @refusing_peer_names
    def __init__(
        self,
        formula: str | None = None,
        *,
        loss: str | Callable[..., Any] = "squared_error",
        n_estimators: int | str = "auto",
        derive: bool = True,
        learning_rate: float | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: int | str = "auto",
        min_child_weight: float = 1e-3,
        l1_regularization: float = 0.0,
        l2_regularization: float | str = "auto",
        leaf_penalty: float = 0.0,
        subsample: float | str = "auto",
        max_features: float | str | None = "auto",
        max_features_per_tree: float | str | None = None,
        max_bins: int | None = 255,
        monotonic_cst: Sequence[int] | Mapping[str, int] | None = None,
        interaction_cst: InteractionsLike | None = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int | str = "auto",
        validation_fraction: float | str = "auto",
        eval_metric: MetricsLike | None = None,
        verbose: bool | int = False,
        warm_start: bool = False,
        quantile: float | Sequence[float] | str = "auto",
        huber_delta: float | str = "auto",
        tweedie_power: float | str = "auto",
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())

    def _loss(self, summary: TrainingSummary) -> Loss:
        settings = self.get_params(deep=False)
        if callable(self.loss):
            check_loss_settings(settings)
            return CustomLoss(function=self.loss)
        sample = summary.sample
        unexplained = sample.outcome if sample.offset is None else sample.outcome - sample.offset
        return named_loss(settings, unexplained, sample.weights)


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
    $threshold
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

    class_weight: ClassWeightLike | None

    @refusing_peer_names
    def __init__(
        self,
        formula: str | None = None,
        *,
        loss: str | Callable[..., Any] = "log_loss",
        n_estimators: int | str = "auto",
        derive: bool = True,
        learning_rate: float | str = "auto",
        max_leaf_nodes: int | str | None = "auto",
        max_depth: int | None = None,
        min_samples_leaf: int | str = "auto",
        min_child_weight: float = 1e-3,
        l1_regularization: float = 0.0,
        l2_regularization: float | str = "auto",
        leaf_penalty: float = 0.0,
        subsample: float | str = "auto",
        max_features: float | str | None = "auto",
        max_features_per_tree: float | str | None = None,
        max_bins: int | None = 255,
        monotonic_cst: Sequence[int] | Mapping[str, int] | None = None,
        interaction_cst: InteractionsLike | None = None,
        early_stopping: bool | str = "auto",
        n_iter_no_change: int | str = "auto",
        validation_fraction: float | str = "auto",
        eval_metric: MetricsLike | None = None,
        verbose: bool | int = False,
        warm_start: bool = False,
        class_weight: ClassWeightLike | None = None,
        positive: Label | None = None,
        threshold: float | None = None,
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())

    @documented(MODELS)
    def decision_function(self, X: TableLike, *, offset: ColumnLike | float | None = None) -> Floats:
        """Give the scores that the trees add up to, before they become probabilities.

        Parameters
        ----------
        $new_X
        $new_offset

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            Of two classes, the log-odds of the second of `classes_`, whichever is positive. Of more, a score for each.
        """
        return self._class_scores(X, offset)

    @documented(MODELS)
    def staged_predict_proba(self, X: TableLike, *, offset: ColumnLike | float | None = None) -> Iterator[Floats]:
        """Predict the probabilities after each round in turn, as `staged_predict` does the classes.

        Parameters
        ----------
        $new_X
        $new_offset

        Returns
        -------
        iterator of ndarray
            What `predict_proba` would give with one round, with two, and so on up to `n_estimators_`.
        """
        return self._stages("staged_predict_proba", X, offset)

    def _loss(self, summary: TrainingSummary) -> Loss:
        log_loss = log_loss_for(len(self.classes_))
        if callable(self.loss):
            return CustomLoss(function=self.loss, log_loss=log_loss)
        check_choice("loss", self.loss, ["log_loss"])
        return log_loss

    def _reweigh(self, shards: Shards) -> tuple[float, Floats | None]:
        if self.class_weight is None:
            return 1.0, None
        return reweigh_classes(shards, len(self.classes_), partial(class_weights, self.class_weight, self.outcome_))
