"""What the user asks of the model: the settings that a candidate must obey, and the metric that judges it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.analysis.monotone import constraints_in, constraints_of, with_constraints
from yanagi.analysis.problem import Problem
from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.core.wording import listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.training import Training
from yanagi.data.frames.values import Level
from yanagi.metrics import Metric
from yanagi.metrics.classification import log_loss
from yanagi.metrics.lookup import name_and_number
from yanagi.models.base import Model
from yanagi.models.baseline import Baseline
from yanagi.models.class_weights import class_weights
from yanagi.models.family import family_of
from yanagi.tasks.base import Task
from yanagi.tasks.registry import Undecided

# With any other value than these, a setting changes what the model must do, and not just how well it does it.
_FREE_VALUES: dict[str, tuple[Any, ...]] = {
    "monotonic_cst": (None,),
    "class_weight": (None,),
    "loss": ("squared_error", "log_loss"),
    "criterion": ("squared_error", "gini", "entropy"),
    "quantile": (),
    "huber_delta": (),
    "tweedie_power": (),
    "quantiles": (False,),
}
_OF_THE_LOSS = ("loss", "criterion", "quantile", "huber_delta", "tweedie_power")
_METRIC_OF_LOSS = {"absolute_error": "mae", "poisson": "poisson_deviance", "gamma": "gamma_deviance"}
_LOSS_OF_METRIC = {metric: loss for loss, metric in _METRIC_OF_LOSS.items()}
# A metric whose name ends in a number: boosting's loss, and the setting that takes the number.
_NUMBERED_LOSSES = {
    "pinball": ("quantile", "quantile"),
    "huber": ("huber", "huber_delta"),
    "tweedie_deviance": ("tweedie", "tweedie_power"),
}
_BEST_AT_THE_MEAN = ("rmse", "mse", "r_squared", "poisson_deviance", "gamma_deviance", "tweedie_deviance")


@dataclass(frozen=True, kw_only=True)
class Goal:
    """The empty goal is the usual one: the least RMSE or log loss, by any model."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    """Each goes to every candidate that has it, and some candidate must."""
    demands: Mapping[str, str] = field(default_factory=dict)
    """The settings that a candidate must have in order to compete, each with the user's words for it."""
    preferred: Mapping[str, Any] = field(default_factory=dict)
    """Settings that suit the metric, for the candidates that have them."""
    metric: Any = None
    """The user's own choice: a name or a function."""
    loss_metric: str | None = None
    """The metric that is the loss in `settings`."""
    class_weights: Mapping[Level, float] | None = None
    monotone: Mapping[str, int] = field(default_factory=dict)
    """1 or -1 for each constrained column."""

    @classmethod
    def asked(cls, problem: Problem, settings: Any, monotone: Any, metric: Any) -> "Goal":
        """From `analyze`'s arguments."""
        if not isinstance(settings, Mapping | None):
            raise YanagiError(f"settings must be a dict, such as {{'max_depth': 3}}; got {settings!r:.80}.")
        settings = with_constraints(settings or {}, monotone, problem)
        demands = {name: name for name, value in settings.items() if _is_a_demand(name, value)}
        if monotone and "monotonic_cst" in demands:
            demands["monotonic_cst"] = "a monotone constraint"
        preferred = _loss_for(metric, problem, settings)
        if preferred.get("loss") == "quantile":  # no model of the mean is an answer to this question
            settings |= preferred
            demands["loss"] = f"the quantile loss that the metric {metric!r} asks for"
        goal = cls(
            settings=settings,
            demands=demands,
            preferred=preferred,
            metric=metric,
            **_consequences(settings, problem),
        )
        goal.check_defined(problem)
        return goal

    @classmethod
    def of_model(cls, model: Model, truth: Floats) -> "Goal":
        """What a fitted model was asked to do, by its settings. `truth` has the known outcomes of some rows."""
        members = family_of(model).members
        shared = _shared_settings(members)
        is_wrapped = family_of(model).inner is not model
        monotone = {} if is_wrapped else constraints_of(shared.get("monotonic_cst"), members[0].factors_)
        if not len(truth):
            return cls(monotone=monotone)
        if model.outcome_.classes is None:
            return cls(monotone=monotone, loss_metric=_metric_of_loss(shared, truth, None))
        weights = _by_label(shared.get("class_weight"), model.outcome_, truth.astype(np.intp), None)
        return cls(monotone=monotone, class_weights=weights)

    def judging(self, choice: str | Mapping[str, Model | str], problem: Problem) -> "Goal":
        """With the loss, class weights and constraints that all of the user's own models have, as if in `settings`."""
        if isinstance(choice, str):
            return self
        models = [each for each in choice.values() if isinstance(each, Model)]
        if len(models) < len(choice):
            return self
        own = _shared_settings([member for model in models for member in family_of(model).members])
        if any(family_of(model).inner is not model for model in models):
            own.pop("monotonic_cst", None)  # a recipe may turn a column round
        goal = replace(self, **_consequences({**own, **self.settings}, problem))
        goal.check_defined(problem)
        return goal

    def metrics(self, outcome: Outcome) -> list[Any] | None:
        """What to measure for this outcome, the deciding metric first. None is the usual ones."""
        asked = [self.metric, self.loss_metric]
        if self.class_weights is not None:
            classes = outcome.classes or ()
            # The last factor is for any class that training never saw.
            factors = np.array([*(self.class_weights.get(label, 1.0) for label in classes), 1.0])
            compute = functools.partial(_weighted_log_loss, factors)
            asked.append(
                Metric(
                    name="weighted_log_loss",
                    compute=compute,
                    needs_probabilities=True,
                    n_classes=len(classes),
                    direction=False,
                )
            )
        asked = [each for each in asked if each is not None]
        if not asked:
            return None
        by_name: dict[str, Any] = {}
        for each in [*asked, *outcome.task.usual_metrics]:
            by_name.setdefault(outcome.task.metric(each).name, each)
        return list(by_name.values())

    def deciding(self, outcome: Outcome) -> Metric:
        """The metric by which models of this outcome are ranked and judged."""
        return outcome.task.metric((self.metrics(outcome) or [None])[0])

    def check_defined(self, problem: Problem) -> None:
        metric = self.deciding(problem.outcome)
        metric.sign  # noqa: B018  (an unclear direction is refused before any fit)
        if problem.n_classes or not isinstance(self.metric or self.loss_metric, str):
            return
        if np.isnan(metric(problem.truth, np.full(len(problem), problem.truth.mean()))):
            raise YanagiError(
                f"{metric.name} is undefined for {problem.outcome.label!r}, which has values of 0 or less (the lowest "
                f"is {problem.truth.min():g}). Choose another loss or metric."
            )


class BestConstant(Baseline):
    """The constant that meets a goal best: a quantile for the pinball loss, or the shares of weighted classes."""

    def __init__(
        self, formula: str | None = None, task: type[Task] = Undecided, positive: Any = None, goal: Any = None
    ) -> None:
        super().__init__(formula, task, positive)
        self.goal = goal

    def _fit(self, training: Training) -> None:
        super()._fit(training)
        metric = self.goal.deciding(self.outcome_)
        if metric.name == "weighted_log_loss":
            factors = [self.goal.class_weights.get(label, 1.0) for label in self.outcome_.classes or ()]
            self.constant_ = self.constant_ * factors / (self.constant_ @ factors)
        family, number = name_and_number(metric.name)
        if training.n_classes or family in _BEST_AT_THE_MEAN:
            return
        truth = training.outcome
        levels: Any = {"pinball": [number], "mae": [0.5]}.get(family, np.linspace(0, 1, 101))
        tried = [*np.quantile(truth, levels, weights=training.weights, method="inverted_cdf"), self.constant_]
        losses = [metric.sign * metric(truth, np.full(len(truth), value), training.weights) for value in tried]
        self.constant_ = np.asarray(tried[int(np.nan_to_num(losses, nan=np.inf).argmin())], np.float64)


def _consequences(settings: Mapping[str, Any], problem: Problem) -> dict[str, Any]:
    """The fields of a goal that say how a model with these settings is judged, and what it promises."""
    return {
        "loss_metric": None if problem.n_classes else _metric_of_loss(settings, problem.truth, problem.weights),
        "class_weights": _by_label(settings.get("class_weight"), problem.outcome, problem.truth, problem.weights),
        "monotone": constraints_in(settings.get("monotonic_cst"), problem),
    }


def _shared_settings(models: Sequence[Model]) -> dict[str, Any]:
    """Of the settings that can change what a model must do, those on which all of these agree."""
    if not models:
        return {}
    first, *others = (model.get_params(deep=False) for model in models)
    return {
        name: first[name]
        for name in _FREE_VALUES
        if name in first and all(repr(other.get(name)) == repr(first[name]) for other in others)
    }


def _is_a_demand(name: str, value: Any) -> bool:
    if name not in _FREE_VALUES:
        return False
    return not (isinstance(value, str | bool | None) and value in _FREE_VALUES[name])


def _loss_for(metric: Any, problem: Problem, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that make boosting minimise a metric, unless the user has chosen a loss."""
    if not isinstance(metric, str) or problem.n_classes or any(name in settings for name in _OF_THE_LOSS):
        return {}
    family, number = name_and_number(problem.outcome.task.metric(metric).name)
    if family in _NUMBERED_LOSSES:
        loss, setting = _NUMBERED_LOSSES[family]
        return {"loss": loss, setting: number}
    if family == "mae" and (settings.get("monotonic_cst") is not None or settings.get("max_bins", 1) is None):
        return {}  # which the absolute loss cannot keep to
    return {"loss": _LOSS_OF_METRIC[family]} if family in _LOSS_OF_METRIC else {}


def _metric_of_loss(settings: Mapping[str, Any], truth: Floats, weights: Floats | None) -> str | None:
    """The name of the metric that these settings minimise, or None for the squared error or a function."""
    losses = [settings.get("loss"), settings.get("criterion")]
    if all(isinstance(loss, str) for loss in losses) and losses[0] != losses[1]:
        raise YanagiError(f"loss and criterion ask for different things, {listing(losses)}. Give one of them.")
    loss = next((loss for loss in losses if isinstance(loss, str)), "")
    if loss == "quantile":
        quantile = _or_usual(settings.get("quantile"), 0.5)
        check_number("quantile", quantile, above=0, below=1)
        return f"pinball_{float(quantile):.12g}"
    if loss == "tweedie":
        power = _or_usual(settings.get("tweedie_power"), 1.5)
        check_number("tweedie_power", power, at_least=1, at_most=2)
        return f"tweedie_deviance_{float(power):.12g}"
    if loss == "huber":
        delta = _or_usual(settings.get("huber_delta"), _usual_delta(truth, weights))
        check_number("huber_delta", delta, above=0)
        return f"huber_{float(delta):.12g}"
    return _METRIC_OF_LOSS.get(loss)


def _or_usual(value: Any, usual: float) -> Any:
    return usual if value is None or value == "auto" else value


def _usual_delta(truth: Floats, weights: Floats | None) -> float:
    """Boosting's own, which is twice the median absolute deviation, to three figures."""

    def median(values: Floats) -> float:
        return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))

    deviations = np.abs(truth - median(truth))
    return float(f"{2 * (median(deviations) or deviations.mean() or 1.0):.3g}")


def _by_label(setting: Any, outcome: Outcome, codes: NDArray[Any], weights: Floats | None) -> dict[Level, float] | None:
    """The `class_weight` setting as a number for each class."""
    if setting is None or outcome.classes is None:
        return None
    n_classes = len(outcome.classes)
    totals = np.bincount(codes, weights, n_classes).astype(np.float64)
    totals[totals == 0] = totals[totals > 0].mean()
    a_row_each = Training(
        features=Columns([]), n_levels=np.arange(0), outcome=np.arange(n_classes), weights=totals, n_classes=n_classes
    )
    return dict(zip(outcome.classes, np.asarray(class_weights(setting, outcome, a_row_each)).tolist(), strict=True))


def _weighted_log_loss(factors: Floats, truth: NDArray[Any], probabilities: Floats, weights: Floats | None) -> float:
    return log_loss(truth, probabilities, factors[truth] * (1.0 if weights is None else weights), None)
