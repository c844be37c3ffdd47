"""The loss that minimises a metric, and the metric that measures a loss."""

from collections.abc import Mapping
from typing import Any

from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.core.wording import listing
from yanagi.metrics import MetricLike
from yanagi.metrics.lookup import name_and_number
from yanagi.models.regression_losses import quantile_of, tweedie_power_of, usual_huber_delta
from yanagi.tasks.base import Task

_OF_THE_LOSS = ("loss", "criterion", "quantile", "huber_delta", "tweedie_power")
_METRIC_OF_LOSS = {"absolute_error": "mae", "poisson": "poisson_deviance", "gamma": "gamma_deviance"}
_LOSS_OF_FAMILY = {
    **dict.fromkeys(("poisson", "quasipoisson", "negative_binomial"), "poisson"),
    "gamma": "gamma",
    "tweedie": "tweedie",
}
_LOSS_OF_METRIC = {metric: loss for loss, metric in _METRIC_OF_LOSS.items()}
# A metric whose name ends in a number: boosting's loss, and the setting that takes the number.
_NUMBERED_LOSSES = {
    "pinball": ("quantile", "quantile"),
    "huber": ("huber", "huber_delta"),
    "tweedie_deviance": ("tweedie", "tweedie_power"),
}


def loss_for(metric: MetricLike | None, task: Task, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that make boosting minimise a metric, unless the user has chosen a loss."""
    if not isinstance(metric, str) or any(name in settings for name in _OF_THE_LOSS):
        return {}
    family, number = name_and_number(task.metric(metric).name)
    if family in _NUMBERED_LOSSES:
        loss, setting = _NUMBERED_LOSSES[family]
        return {"loss": loss, setting: number}
    if family == "mae" and (settings.get("monotonic_cst") is not None or settings.get("max_bins", 1) is None):
        return {}  # which the absolute loss cannot keep to
    return {"loss": _LOSS_OF_METRIC[family]} if family in _LOSS_OF_METRIC else {}


def metric_of_loss(settings: Mapping[str, Any], truth: Floats, weights: Floats | None) -> str | None:
    """The name of the metric that these settings minimise, or None for the squared error or a function."""
    losses = [settings.get("loss"), settings.get("criterion")]
    if all(isinstance(loss, str) for loss in losses) and losses[0] != losses[1]:
        raise YanagiError(f"loss and criterion ask for different things, {listing(losses)}. Give one of them.")
    loss = next((loss for loss in losses if isinstance(loss, str)), "")
    if not loss and settings.get("link", "auto") in ("auto", "log"):  # on other links, a GLM's mean may be negative
        loss = _LOSS_OF_FAMILY.get(str(settings.get("family")), "")
    if loss == "quantile":
        return f"pinball_{quantile_of(settings):.12g}"
    if loss == "tweedie":
        return f"tweedie_deviance_{tweedie_power_of(settings):.12g}"
    if loss == "huber":
        usual = float(f"{usual_huber_delta(truth, weights):.3g}")  # the metric's name shows it
        delta = _or_usual(settings.get("huber_delta"), usual)
        check_number("huber_delta", delta, above=0)
        return f"huber_{float(delta):.12g}"
    return _METRIC_OF_LOSS.get(loss)


def _or_usual(value: Any, usual: float) -> Any:
    return usual if value is None or value == "auto" else value
