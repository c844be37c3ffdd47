"""Additive boosting for a number and for classes."""

from collections.abc import Mapping, Sequence

from yanagi.arrays.row_set import RowSet
from yanagi.core.checks import check_choice
from yanagi.core.docstrings import documented
from yanagi.core.types import ClassWeightLike, ColumnLike, Floats, Label, SeedLike, TableLike
from yanagi.data.fitting.training import Training
from yanagi.losses.base import Loss
from yanagi.losses.classification import log_loss_for
from yanagi.models.additive.base import AdditiveModel, PairsLike
from yanagi.models.additive.help_text import ADDITIVE
from yanagi.models.base import Classifier, Regressor
from yanagi.models.class_weights import with_class_weights
from yanagi.models.help_text import MODELS
from yanagi.models.regression_losses import REGRESSION_LOSSES, named_loss


@documented(MODELS, ADDITIVE, REGRESSION_LOSSES)
class AdditiveRegressor(AdditiveModel, Regressor):
    """A sum of one curve for each column and a few surfaces for pairs, for a number.

    $method

    Parameters
    ----------
    $formula
    loss : str, default="squared_error"
        It is `"squared_error"`, `"absolute_error"`, `"huber"`, `"quantile"`, `"poisson"`, `"gamma"` or `"tweedie"`.
        With the last three the terms add up to the log of the prediction.
    $settings
    $loss_settings
    $random_state
    $n_jobs

    Attributes
    ----------
    $learned
    $fitted

    Examples
    --------
    $diamonds
    >>> model = yg.AdditiveRegressor("log(price) ~ carat + color + clarity", max_lines=30).fit(diamonds)
    >>> model.tidy()["term"][0], len(model.scorecard())
    ('carat', 30)
    """

    def __init__(
        self,
        formula: str | None = None,
        *,
        loss: str = "squared_error",
        interactions: PairsLike = "auto",
        monotonic_cst: Sequence[int] | Mapping[str, int] | None = None,
        max_lines: int | str = "auto",
        max_bins: int = 1024,
        quantile: float | str = "auto",
        huber_delta: float | str = "auto",
        tweedie_power: float | str = "auto",
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())

    def _loss(self, training: Training) -> Loss:
        return named_loss(self.get_params(deep=False), training.outcome, training.weights)


@documented(MODELS, ADDITIVE)
class AdditiveClassifier(AdditiveModel, Classifier):
    """A sum of one curve for each column and a few surfaces for pairs, for the log-odds of two classes or many.

    $method

    Parameters
    ----------
    $formula
    loss : str, default="log_loss"
        There is no other.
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
    >>> model = yg.AdditiveClassifier("cut ~ depth + table").fit(diamonds)
    >>> model.predict({"depth": [61.5], "table": [55.0]}).tolist()
    ['Ideal']
    """

    loss: str
    class_weight: ClassWeightLike | None

    def __init__(
        self,
        formula: str | None = None,
        *,
        loss: str = "log_loss",
        interactions: PairsLike = "auto",
        monotonic_cst: Sequence[int] | Mapping[str, int] | None = None,
        max_lines: int | str = "auto",
        max_bins: int = 1024,
        class_weight: ClassWeightLike | None = None,
        positive: Label | None = None,
        threshold: float | None = None,
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())

    def _loss(self, training: Training) -> Loss:
        check_choice("loss", self.loss, ("log_loss",))
        return log_loss_for(training.n_classes)

    def _reweighed(self, training: Training) -> RowSet:
        return with_class_weights(training, self.class_weight, self.outcome_, training)

    @documented(MODELS)
    def decision_function(self, X: TableLike, *, offset: ColumnLike | float | None = None) -> Floats:
        """Add up each row's points, before they become probabilities.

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
