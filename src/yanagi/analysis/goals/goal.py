"""What the user asks of the model: the settings that a candidate must obey, and the metric that judges it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.analysis.goals.deviance import LOG_LINKED, deviance_name, power_asked
from yanagi.analysis.goals.loss_metrics import loss_for, metric_of_loss
from yanagi.analysis.goals.monotone import constraints_in, constraints_of, with_constraints
from yanagi.analysis.problem import Problem
from yanagi.core.errors import YanagiError
from yanagi.core.translation import Message
from yanagi.core.types import ClassWeightLike, Floats
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.frames.values import Level
from yanagi.metrics import Metric, MetricLike
from yanagi.metrics.classification import log_loss
from yanagi.models.base import Model
from yanagi.models.class_weights import class_weights
from yanagi.models.family import family_of
from yanagi.tasks.counts.task import Amounts, Counts

WEIGHTED_LOG_LOSS = "weighted_log_loss"
# With any other value than these, a setting changes what the model must do, and not just how well it does it.
_FREE_VALUES: dict[str, tuple[Any, ...]] = {
    "monotonic_cst": (None,),
    "class_weight": (None,),
    "loss": ("squared_error", "log_loss"),
    "family": ("gaussian",),
    "link": ("auto",),
    "criterion": ("squared_error", "gini", "entropy"),
    "quantile": (),
    "huber_delta": (),
    "tweedie_power": (),
    "quantiles": (False,),
}


@dataclass(frozen=True, kw_only=True)
class Goal:
    """The empty goal is the usual one: the least RMSE or log loss, by any model."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    """Each goes to every candidate that has it, and some candidate must."""
    demands: Mapping[str, str] = field(default_factory=dict)
    """The settings that a candidate must have in order to compete, each with the user's words for it."""
    preferred: Mapping[str, Any] = field(default_factory=dict)
    """Settings that suit the metric, for the candidates that have them."""
    metric: MetricLike | None = None
    """The user's own choice: a name or a function."""
    loss_metric: str | None = None
    """The metric that is the loss in `settings`."""
    power: float | None = None
    """For counts and amounts, that of the Tweedie deviance which every candidate fits."""
    class_weights: Mapping[Level, float] | None = None
    monotone: Mapping[str, int] = field(default_factory=dict)
    """1 or -1 for each constrained column."""

    @classmethod
    def asked(
        cls,
        problem: Problem,
        settings: Mapping[str, Any] | None,
        monotone: Mapping[str, str | int] | None,
        metric: MetricLike | None,
    ) -> "Goal":
        """From `analyze`'s arguments."""
        if not isinstance(settings, Mapping | None):
            raise YanagiError(f"settings must be a dict, such as {{'max_depth': 3}}; got {settings!r:.80}.")
        settings = with_constraints(settings or {}, monotone, problem)
        if problem.n_classes == 2:
            settings = _without_the_binomial(settings)
        demands = {name: name for name, value in settings.items() if _is_a_demand(name, value)}
        if monotone and "monotonic_cst" in demands:
            demands["monotonic_cst"] = Message("a monotone constraint")
        power = power_asked(problem.outcome.task, settings, metric)
        if power:  # each candidate has its own word for that loss
            demands = {name: words for name, words in demands.items() if name not in ("loss", "family", "link")}
        preferred = {} if power else loss_for(metric, problem.outcome.task, settings)
        if preferred.get("loss") == "quantile":  # no model of the mean is an answer to this question
            settings = {**settings, **preferred}
            demands["loss"] = Message("the quantile loss that the metric {metric!r} asks for", metric=metric)
        goal = cls(
            settings=settings,
            demands=demands,
            preferred=preferred,
            metric=metric,
            power=power,
            **_consequences(settings, problem),
        )
        goal.check_defined(problem)
        return goal

    @classmethod
    def of_model(cls, model: Model, truth: Floats, weights: Floats | None = None) -> "Goal":
        """What a fitted model was asked to do, by its settings. `truth` has the known outcomes of some rows."""
        members = family_of(model).members
        shared = _shared_settings(members)
        is_wrapped = family_of(model).inner is not model
        monotone = {} if is_wrapped else constraints_of(shared.get("monotonic_cst"), members[0].factors_)
        if not len(truth):
            return cls(monotone=monotone)
        return cls(monotone=monotone, **_judged_by(shared, model.outcome_, truth, weights))

    def judging(self, choice: str | Mapping[str, Model | str], problem: Problem) -> "Goal":
        """With the loss, class weights and constraints that all of the user's own models have, as if in `settings`."""
        if isinstance(choice, str):
            return self
        if list(choice.values()) == ["glm"]:
            return self._with_a_family(problem)
        models = [each for each in choice.values() if isinstance(each, Model)]
        if len(models) < len(choice):
            return self
        own = _shared_settings([member for model in models for member in family_of(model).members])
        if any(family_of(model).inner is not model for model in models):
            own.pop("monotonic_cst", None)  # a recipe may turn a column round
        goal = replace(self, **_consequences({**own, **self.settings}, problem))
        goal.check_defined(problem)
        return goal

    def _with_a_family(self, problem: Problem) -> "Goal":
        """Who asks for a GLM of counts, or of amounts with many zeros, and names no family, means no Gaussian one."""
        if {"family", "link"} & set(self.settings):
            return self
        for task, family in {Counts: "poisson", Amounts: "tweedie"}.items():
            if task.suggestion(problem.outcome, problem.truth, []) is not None:
                settings = {**self.settings, "family": family}
                return replace(self, settings=settings, **_consequences(settings, problem))
        return self

    def metrics(self, outcome: Outcome) -> list[Any] | None:
        """What to measure for this outcome, the deciding metric first. None is the usual ones."""
        asked: list[MetricLike | Metric] = [each for each in (self.metric, self.loss_metric) if each is not None]
        if self.class_weights is not None:
            # The last factor is for any class that training never saw.
            factors = np.append(self.class_factors(outcome), 1.0)
            compute = functools.partial(_weighted_log_loss, factors)
            asked.append(
                Metric(
                    name=WEIGHTED_LOG_LOSS,
                    compute=compute,
                    needs_probabilities=True,
                    n_classes=outcome.n_classes,
                    direction=False,
                )
            )
        if not asked:
            return None
        by_name: dict[str, Any] = {}
        for each in [*asked, *outcome.task.usual_metrics]:
            by_name.setdefault(outcome.task.metric(each).name, each)
        return list(by_name.values())

    def class_factors(self, outcome: Outcome) -> Floats:
        """The weight of each of this outcome's classes."""
        return np.array([(self.class_weights or {}).get(label, 1.0) for label in outcome.classes or ()])

    def deciding(self, outcome: Outcome) -> Metric:
        """The metric by which models of this outcome are ranked and judged."""
        return outcome.task.metric((self.metrics(outcome) or [None])[0])

    def check_defined(self, problem: Problem) -> None:
        metric = self.deciding(problem.outcome)
        metric.sign  # noqa: B018  (an unclear direction is refused before any fit)
        if problem.outcome.task.estimator_type != "regressor" or not isinstance(self.metric or self.loss_metric, str):
            return
        if np.isnan(metric(problem.truth, np.full(len(problem), problem.truth.mean()))):
            raise YanagiError(
                f"{metric.name} is undefined for {problem.outcome.label!r}, which has values of 0 or less (the lowest "
                f"is {problem.truth.min():g}). Choose another loss or metric."
            )


def _without_the_binomial(settings: Mapping[str, Any]) -> dict[str, Any]:
    """For two classes, where the GLM is a logistic regression, which has no other family or link."""
    implied = {"family": ("binomial",), "link": ("auto", "logit")}
    for name, values in implied.items():
        if name in settings and settings[name] not in values:
            raise YanagiError(
                f"For two classes the GLM is logistic regression, so {name} cannot be {settings[name]!r:.80}. For "
                "another, write the outcome as 0 and 1, and give task='regression' (--task) with family='binomial'."
            )
    return {name: value for name, value in settings.items() if name not in implied}


def _consequences(settings: Mapping[str, Any], problem: Problem) -> dict[str, Any]:
    """The fields of a goal that say how a model with these settings is judged, and what it promises."""
    judged_by = _judged_by(settings, problem.outcome, problem.truth, problem.weights)
    return judged_by | {"monotone": constraints_in(settings.get("monotonic_cst"), problem)}


def _judged_by(
    settings: Mapping[str, Any], outcome: Outcome, truth: NDArray[Any], weights: Floats | None
) -> dict[str, Any]:
    """A regressor is judged by its loss, and a classifier with its class weights."""
    is_log_linked = all(settings.get(name, "poisson") in LOG_LINKED for name in ("loss", "family"))
    if outcome.task.variance_power is not None and is_log_linked and settings.get("link", "log") in ("auto", "log"):
        name = deviance_name(power_asked(outcome.task, settings, None) or 1.0)
        return {"loss_metric": None if name == outcome.task.leading_metric else name}
    if outcome.task.estimator_type == "regressor":
        return {"loss_metric": metric_of_loss(settings, truth, weights)}
    return {"class_weights": _by_label(settings.get("class_weight"), outcome, truth.astype(np.intp), weights)}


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


def _by_label(
    setting: ClassWeightLike | None, outcome: Outcome, codes: NDArray[Any], weights: Floats | None
) -> dict[Level, float] | None:
    """The `class_weight` setting as a number for each class."""
    if setting is None or outcome.classes is None:
        return None
    n_classes = len(outcome.classes)
    totals = np.bincount(codes, weights, n_classes).astype(np.float64)
    totals[totals == 0] = totals[totals > 0].mean()
    return dict(zip(outcome.classes, class_weights(setting, outcome, totals).tolist(), strict=True))


def _weighted_log_loss(factors: Floats, truth: NDArray[Any], probabilities: Floats, weights: Floats | None) -> float:
    return log_loss(truth, probabilities, factors[truth] * (1.0 if weights is None else weights), None)
