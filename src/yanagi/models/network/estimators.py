"""Neural networks for a number and for classes."""

from yanagi.arrays.row_set import RowSet
from yanagi.core.docstrings import documented
from yanagi.core.types import ClassWeightLike, Label, SeedLike
from yanagi.data.fitting.training import Training
from yanagi.losses.base import Loss
from yanagi.losses.classification import log_loss_for
from yanagi.models.base import Classifier, Regressor
from yanagi.models.class_weights import with_class_weights
from yanagi.models.help_text import MODELS
from yanagi.models.network.base import NetworkModel
from yanagi.models.network.help_text import NETWORK
from yanagi.models.regression_losses import REGRESSION_LOSSES, named_loss


@documented(MODELS, NETWORK, REGRESSION_LOSSES)
class NetworkRegressor(NetworkModel, Regressor):
    """A neural network for a number. It does best where the outcome is a smooth function of many columns.

    $method

    Parameters
    ----------
    $formula
    loss : str, default="squared_error"
        It is `"squared_error"`, `"absolute_error"`, `"huber"`, `"quantile"`, `"poisson"`, `"gamma"` or `"tweedie"`.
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
    >>> train, test = yg.initial_split(diamonds)
    >>> model = yg.NetworkRegressor("log(price) ~ .", width=32).fit(train)
    >>> model.score(test) > 0.9
    True
    """

    def __init__(
        self,
        formula: str | None = None,
        *,
        loss: str = "squared_error",
        width: int = 128,
        depth: int = 3,
        n_networks: int = 4,
        max_steps: int | str = "auto",
        batch_size: int = 128,
        learning_rate: float = 0.006,
        weight_decay: float = 0.04,
        dropout: float | str = "auto",
        validation_fraction: float | str = "auto",
        derive: bool = True,
        quantile: float | str = "auto",
        huber_delta: float | str = "auto",
        tweedie_power: float | str = "auto",
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.formula = formula
        self.loss = loss
        self.width = width
        self.depth = depth
        self.n_networks = n_networks
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.validation_fraction = validation_fraction
        self.derive = derive
        self.quantile = quantile
        self.huber_delta = huber_delta
        self.tweedie_power = tweedie_power
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _loss(self, training: Training) -> Loss:
        return named_loss(self.get_params(deep=False), training.outcome, training.weights)


@documented(MODELS, NETWORK)
class NetworkClassifier(NetworkModel, Classifier):
    """A neural network for two classes or many, fitted by log loss. Many classes cost little more than two.

    $method

    Parameters
    ----------
    $formula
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
    >>> model = yg.NetworkClassifier("cut ~ depth + table", width=32).fit(diamonds)
    >>> model.predict({"depth": [61.5], "table": [55.0]}).tolist()
    ['Ideal']
    """

    def __init__(
        self,
        formula: str | None = None,
        *,
        width: int = 128,
        depth: int = 3,
        n_networks: int = 4,
        max_steps: int | str = "auto",
        batch_size: int = 128,
        learning_rate: float = 0.006,
        weight_decay: float = 0.04,
        dropout: float | str = "auto",
        validation_fraction: float | str = "auto",
        derive: bool = True,
        class_weight: ClassWeightLike | None = None,
        positive: Label | None = None,
        threshold: float | None = None,
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.formula = formula
        self.width = width
        self.depth = depth
        self.n_networks = n_networks
        self.max_steps = max_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.validation_fraction = validation_fraction
        self.derive = derive
        self.class_weight = class_weight
        self.positive = positive
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _loss(self, training: Training) -> Loss:
        return log_loss_for(training.n_classes)

    def _reweighed(self, rows: RowSet, training: Training) -> RowSet:
        return with_class_weights(rows, self.class_weight, self.outcome_, training)
