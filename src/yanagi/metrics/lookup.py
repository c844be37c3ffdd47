"""From a name or a user's function to a `Metric` that knows its outcome and its direction."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.wording import listing
from yanagi.metrics import classification, regression
from yanagi.metrics.functions import Call, function_name, parameters_of, with_labels, with_probabilities
from yanagi.metrics.regression import Array

_FOR_NUMBERS: dict[str, Callable[..., float]] = {
    "rmse": regression.rmse,
    "mae": regression.mae,
    "r_squared": regression.r_squared,
    "mse": regression.mse,
    "mape": regression.mape,
    "median_absolute_error": regression.median_absolute_error,
    "max_error": regression.max_error,
    "poisson_deviance": regression.poisson_deviance,
    "gamma_deviance": regression.gamma_deviance,
}
_FOR_CLASSES: dict[str, Callable[..., float]] = {
    "accuracy": classification.accuracy,
    "log_loss": classification.log_loss,
    "roc_auc": classification.roc_auc,
    "brier": classification.brier,
    "average_precision": classification.average_precision,
    "balanced_accuracy": classification.balanced_accuracy,
    "precision": classification.precision,
    "recall": classification.recall,
    "specificity": classification.specificity,
    "f1": classification.f1,
    "kappa": classification.kappa,
    "mcc": classification.mcc,
}
_SMALLER_IS_BETTER = {*_FOR_NUMBERS, "log_loss", "brier"} - {"r_squared"}
_OF_PROBABILITIES = {"log_loss", "roc_auc", "brier", "average_precision"}
_OTHER_NAMES = {
    "r2": "r_squared",
    "rsq": "r_squared",
    "root_mean_squared_error": "rmse",
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
    "auc": "roc_auc",
    "pr_auc": "average_precision",
    "sensitivity": "recall",
}
# These take a number at the end of their name. Each has its function, that number's name, and its limits.
_WITH_A_NUMBER: dict[str, tuple[Callable[..., float], str, dict[str, Any]]] = {
    "pinball": (regression.pinball, "quantile", {"above": 0, "below": 1}),
    "huber": (regression.huber, "delta", {"above": 0}),
    "tweedie_deviance": (regression.tweedie_deviance, "power", {"at_least": 1, "at_most": 2}),
}
_EXAMPLES = ("pinball_0.9", "huber_2", "tweedie_deviance_1.5")


@dataclass(frozen=True, kw_only=True)
class UserMetric:
    """A user's function and what they have said about it. See `metric`."""

    function: Callable[..., float]
    name: str
    greater_is_better: bool | None
    probabilities: bool


MetricLike = str | Callable[..., float] | UserMetric


@documented()
def metric(
    function: Callable[..., float],
    *,
    name: str | None = None,
    greater_is_better: bool | None = None,
    probabilities: bool | None = None,
) -> UserMetric:
    """Describe a function of your own for use as a metric. A bare function gets these defaults.

    Parameters
    ----------
    function : function
        It takes `(truth, prediction)` and returns a number. Weights are passed to it as `sample_weight`, and the
        positive class as `pos_label` if it takes that.
    name : str, optional
        What tables call the metric. By default it is the function's name.
    greater_is_better : bool, optional
        The metric's direction. By default it is found by scoring perfect predictions against poor ones.
    probabilities : bool, optional
        For classes, whether the function gets probabilities in place of labels. It then gets 0/1 and the positive
        class's probability or, for many classes, codes and a matrix. By default it does if its second parameter has
        `prob` or `score` in its name, or if the function is named `log_loss`.

    Returns
    -------
    UserMetric
        What to pass as `metrics=` or `metric=`.

    Examples
    --------
    $diamonds
    >>> bias = yg.metric(lambda truth, fitted: abs((fitted - truth).mean()), name="bias", greater_is_better=False)
    >>> model = yg.LinearRegression("price ~ carat").fit(diamonds)
    >>> round(yg.evaluate(model, diamonds, metrics=bias)["estimate"].item(), 6)
    0.0
    """
    check_choice("greater_is_better", greater_is_better, (None, True, False))
    check_choice("probabilities", probabilities, (None, True, False))
    if type(function).__name__.endswith("Scorer"):
        raise YanagiError("A scikit-learn scorer is not a metric. Pass the function inside it, such as f1_score.")
    if probabilities is None:
        second = "".join(list(parameters_of(function))[1:2])
        is_log_loss = function_name(function) == "log_loss"  # older scikit-learn calls its probabilities y_pred
        probabilities = "prob" in second or "score" in second or is_log_loss
    own_name = function_name(function).strip("<>") or "metric"
    return UserMetric(
        function=function, name=name or own_name, greater_is_better=greater_is_better, probabilities=probabilities
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """A metric for one outcome: `metric(truth, prediction, weights)` is a float, NaN where it is undefined.

    The arrays are numbers, or class codes and a matrix of probabilities. They are not empty and have no missing values.
    """

    name: str
    compute: Callable[[Array, Array, Array | None], float]
    needs_probabilities: bool
    n_classes: int
    direction: bool | None

    def __call__(self, truth: Array, prediction: Array, weights: Array | None = None) -> float:
        return float(self.compute(truth, prediction, weights))

    def of_groups(self, truth: Array, prediction: Array, weights: Array | None) -> Any:
        """A score for each of several equally large groups, which lie along a further, first axis."""
        if self.compute in regression.OF_STACKS:
            return self.compute(truth, prediction, weights)
        return [self(truth[k], prediction[k], None if weights is None else weights[k]) for k in range(len(truth))]

    @functools.cached_property
    def greater_is_better(self) -> bool:
        """As declared, or else the way in which the score moves from poor predictions to perfect ones."""
        if self.direction is not None:
            return self.direction
        truth: Array
        if self.n_classes:
            truth = np.arange(2 * self.n_classes) % self.n_classes
            perfect = 0.98 * np.eye(self.n_classes)[truth] + 0.02 / self.n_classes
        else:
            truth = np.arange(1.0, 7.0)
            perfect = truth
        gain = self(truth, perfect) - self(truth, np.roll(perfect, 1, axis=0))
        if not abs(gain) > 0:
            raise YanagiError(
                f"It is unclear whether a greater {self.name!r} is better: "
                "pass yanagi.metric(function, greater_is_better=...)."
            )
        return gain > 0

    @property
    def sign(self) -> int:
        """1 or -1, so that `sign * value` is a loss: smaller is better."""
        return -1 if self.greater_is_better else 1


def _call_users(
    user: UserMetric,
    classes: Array,
    positive: int | None,
    truth: Array,
    prediction: Array,
    weights: Array | None,
) -> float:
    parameters = parameters_of(user.function)
    call = Call(truth, prediction, {})
    if len(classes):
        with_form = with_probabilities if user.probabilities else with_labels
        call = with_form(user.function, truth, prediction, parameters=parameters, classes=classes, positive=positive)
    if weights is not None:
        if not any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters.values()):
            raise YanagiError(f"The metric {user.name!r} cannot take the weights: give it a parameter sample_weight.")
        call.options["sample_weight"] = weights
    return float(user.function(call.truth, call.prediction, **call.options))


def name_and_number(name: str) -> tuple[str, float | None]:
    """`pinball_0.9` as `("pinball", 0.9)`. A name that takes no number comes back whole, with None."""
    found = re.fullmatch(r"(\w+)_(\d*\.?\d+(?:e[-+]?\d+)?)", name)
    if found is None or found[1] not in _WITH_A_NUMBER:
        return name, None
    return found[1], float(found[2])


def _with_a_number(name: str) -> Metric | None:
    family, number = name_and_number(name)
    if number is None:
        return None
    function, parameter, limits = _WITH_A_NUMBER[family]
    check_number(f"The {parameter} of the metric {name!r}", number, **limits)
    return Metric(
        name=name,
        compute=functools.partial(function, **{parameter: number}),
        needs_probabilities=False,
        n_classes=0,
        direction=False,
    )


def number_metric(wanted: MetricLike | Metric) -> Metric:
    """The metric of this name or function, for a numeric outcome."""
    if isinstance(wanted, Metric):
        return wanted
    if callable(wanted) or isinstance(wanted, UserMetric):
        return _users(wanted, np.empty(0), None)
    numbered = _with_a_number(wanted) if isinstance(wanted, str) else None
    if numbered is not None:
        return numbered
    name = _known_name(wanted, [*_FOR_NUMBERS, *_EXAMPLES], "a numeric outcome")
    return _named(name, _FOR_NUMBERS[name], n_classes=0)


def class_metric(wanted: MetricLike | Metric, classes: Array, positive: int | None = None) -> Metric:
    """The same for these classes. `positive` is a code, by default the last of two classes."""
    if isinstance(wanted, Metric):
        return wanted
    if positive is None and len(classes) == 2:
        positive = 1
    if callable(wanted) or isinstance(wanted, UserMetric):
        return _users(wanted, classes, positive)
    name = _known_name(wanted, list(_FOR_CLASSES), "classes")
    return _named(name, functools.partial(_FOR_CLASSES[name], positive=positive), n_classes=len(classes))


def _known_name(wanted: object, names: list[str], subject: str) -> str:
    name = _OTHER_NAMES.get(wanted, wanted) if isinstance(wanted, str) else ""
    if name not in names:
        raise YanagiError(
            f"{wanted!r} is not a metric for {subject}. "
            f"Use one of {listing(names, most=20)}, or a function of (truth, prediction)."
        )
    return name


def _named(name: str, compute: Callable[..., float], n_classes: int) -> Metric:
    return Metric(
        name=name,
        compute=compute,
        needs_probabilities=name in _OF_PROBABILITIES,
        n_classes=n_classes,
        direction=name not in _SMALLER_IS_BETTER,
    )


def _users(given: Callable[..., float] | UserMetric, classes: Array, positive: int | None) -> Metric:
    """A number has no `classes`."""
    user = given if isinstance(given, UserMetric) else metric(given)
    return Metric(
        name=user.name,
        compute=functools.partial(_call_users, user, classes, positive),
        needs_probabilities=user.probabilities and len(classes) > 0,
        n_classes=len(classes),
        direction=user.greater_is_better,
    )


def several_metrics(wanted: Any, find: Callable[[Any], Metric]) -> list[Metric]:
    """Metrics from one name or function, a list of them, or a dict of named functions."""
    if isinstance(wanted, Mapping) and wanted:
        return [replace(find(each), name=str(name)) for name, each in wanted.items()]
    if isinstance(wanted, str) or not isinstance(wanted, Iterable):
        wanted = [wanted]
    found = [find(each) for each in wanted]
    names = [each.name for each in found]
    if not names or len(set(names)) < len(names):
        raise YanagiError(
            f"Give at least one metric, each with a name of its own (a dict names functions); got {names}."
        )
    return found
