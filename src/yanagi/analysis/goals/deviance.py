"""Counts and amounts need models whose effects multiply, fitted by the deviance that judges them."""

from collections.abc import Mapping
from typing import Any

from yanagi.core.errors import YanagiError
from yanagi.metrics import MetricLike
from yanagi.metrics.lookup import name_and_number
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.models.internals import takes_offset
from yanagi.models.regression_losses import tweedie_power_of
from yanagi.tasks.base import Task

_POWERS = {"poisson": 1.0, "quasipoisson": 1.0, "negative_binomial": 1.0, "gamma": 2.0}
LOG_LINKED = (*_POWERS, "tweedie")
"""The values of `loss` and `family` whose scores are the log of the mean."""


def power_asked(task: Task, settings: Mapping[str, Any], metric: MetricLike | None) -> float | None:
    """The Tweedie power to fit with: by the settings, or else the metric, or else the task. None for other tasks."""
    if task.variance_power is None:
        return None
    named = [settings[name] for name in ("loss", "family") if name in settings]
    wrong = [each for each in named if each not in LOG_LINKED]
    if settings.get("link", "log") not in ("auto", "log"):
        wrong.append(settings["link"])
    if wrong:
        raise YanagiError(
            f"The effects on {task.name} multiply, which they do not with {wrong[0]!r:.80}. "
            "Use 'poisson' or 'tweedie', on the log link."
        )
    if "tweedie" in named or settings.get("tweedie_power", "auto") != "auto":
        return tweedie_power_of(settings)
    if named:
        return _POWERS[named[0]]
    family, number = name_and_number(task.metric(metric).name if isinstance(metric, str) else "")
    if family == "pinball":
        raise YanagiError(f"A model of {task.name} predicts the mean, and no quantile. Choose another metric.")
    if family == "tweedie_deviance":
        return number
    return _POWERS.get(family.removesuffix("_deviance"), task.variance_power)


def deviance_name(power: float) -> str:
    """The metric of this power."""
    return {1.0: "poisson_deviance", 2.0: "gamma_deviance"}.get(power, f"tweedie_deviance_{power:.12g}")


def settings_for(power: float, known: Mapping[str, Any]) -> dict[str, Any] | None:
    """What makes a model with these settings fit that deviance, or None if nothing does.

    A model that has a loss of that kind already keeps it.
    """
    name = next((name for name in ("loss", "family") if name in known), None)
    if name is None or "tweedie_power" not in known or known.get("link", "auto") not in ("auto", "log"):
        return None
    if known[name] in LOG_LINKED:
        return {}
    if known[name] not in ("squared_error", "gaussian"):
        return None
    if power == 1 and known["tweedie_power"] == "auto":
        return {name: "poisson"}
    return {name: "tweedie", "tweedie_power": power}


def fits_deviances(model: Model) -> bool:
    """Whether each of its members can be set to fit one, over an exposure."""
    members = family_of(model).members
    return all(takes_offset(member) and settings_for(1.0, member.get_params()) is not None for member in members)
