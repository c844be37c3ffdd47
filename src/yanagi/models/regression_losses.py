"""A regressor's `loss` setting, and the settings that each belong to one loss."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.losses.base import Loss
from yanagi.losses.regression import HalfSquaredError, HalfTweedieDeviance, HuberLoss, PinballLoss

_USUAL_QUANTILE = 0.5
USUAL_TWEEDIE_POWER = 1.5

_HUBER_AND_TWEEDIE = f"""
        huber_delta : float or "auto", default="auto"
            The error, in the outcome's units, past which `loss="huber"` is linear. `"auto"` is twice the outcome's
            median absolute deviation.
        tweedie_power : float or "auto", default="auto"
            The power of `loss="tweedie"`, from 1 to 2. `"auto"` is {USUAL_TWEEDIE_POWER}."""
REGRESSION_LOSSES = {
    "loss_settings": f"""
        quantile : float or "auto", default="auto"
            The level that `loss="quantile"` predicts. `"auto"` is {_USUAL_QUANTILE}. This and the next two are refused
            with another loss.{_HUBER_AND_TWEEDIE}""",
    "huber_and_tweedie": _HUBER_AND_TWEEDIE,
}
"""For docstrings."""

_NAMES = "squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"
_LOSS_OF_SETTING = {"quantile": "quantile", "huber_delta": "huber", "tweedie_power": "tweedie"}
_LIMITS: dict[str, dict[str, Any]] = {
    "quantile": {"above": 0, "below": 1},
    "huber_delta": {"above": 0},
    "tweedie_power": {"at_least": 1, "at_most": 2},
}
_HUBER_IN_MEDIAN_DEVIATIONS = 2.0  # 1.345 standard deviations of a normal outcome


def settings_of_other_losses(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a model's settings for which its loss has no use, each with its default."""
    return {name: "auto" for name, loss in _LOSS_OF_SETTING.items() if name in settings and settings["loss"] != loss}


def check_loss_settings(settings: Mapping[str, Any]) -> None:
    """Refuse one that is out of range, or that belongs to another loss."""
    for name, limits in _LIMITS.items():
        check_number(name, settings[name], **limits, also=("auto",))
    for name in settings_of_other_losses(settings):
        if settings[name] != "auto":
            raise YanagiError(
                f"{name} belongs to loss={_LOSS_OF_SETTING[name]!r}. Set that loss, or leave out {name}.", setting=name
            )


def named_loss(settings: Mapping[str, Any], outcome: Floats, weights: Floats | None) -> Loss:
    """The loss that a model's settings name. The outcomes, or a sample of them, give Huber's usual bend."""
    name = settings["loss"]
    check_choice("loss", name, _NAMES)
    check_loss_settings(settings)
    match name:
        case "squared_error":
            return HalfSquaredError()
        case "absolute_error" | "quantile":
            return PinballLoss(quantile_of(settings))
        case "huber":
            delta = settings["huber_delta"]
            return HuberLoss(usual_huber_delta(outcome, weights) if delta == "auto" else float(delta))
    return HalfTweedieDeviance({"poisson": 1.0, "gamma": 2.0}.get(name) or tweedie_power_of(settings))


def quantile_of(settings: Mapping[str, Any]) -> float:
    """The level that a model's settings give the quantile loss."""
    return _number_or(_USUAL_QUANTILE, settings, "quantile")


def tweedie_power_of(settings: Mapping[str, Any]) -> float:
    """The power that a model's settings give the Tweedie loss."""
    return _number_or(USUAL_TWEEDIE_POWER, settings, "tweedie_power")


def _number_or(usual: float, settings: Mapping[str, Any], name: str) -> float:
    given = settings.get(name, "auto")
    check_number(name, given, **_LIMITS[name], also=("auto",))
    return usual if given == "auto" else float(given)


def usual_huber_delta(outcome: Floats, weights: Floats | None) -> float:
    """What `huber_delta="auto"` stands for: twice the median absolute deviation."""

    def median(values: Floats) -> float:
        return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))

    deviations = np.abs(outcome - median(outcome))
    return _HUBER_IN_MEDIAN_DEVIATIONS * (median(deviations) or float(deviations.mean()) or 1.0)
