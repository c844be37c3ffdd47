"""A weighted average of models."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.translation import Message
from yanagi.core.types import Floats, Label
from yanagi.core.wording import listing
from yanagi.data.fitting.training import Prepared, Training
from yanagi.data.formula.factors import Factors
from yanagi.models.base import Classifier, Model, Regressor
from yanagi.models.conformal import Residuals
from yanagi.models.cutoff import check_two_classes
from yanagi.models.estimator import clone
from yanagi.models.family import Family, Space, family_of
from yanagi.models.help_text import MODELS
from yanagi.models.internals import (
    adopt,
    fit_prepared,
    formula_of,
    has_plain_predict,
    positive_of,
    predict_cells,
    predict_features,
    reads_text,
    residuals,
    restore,
    takes_offset,
    takes_validation,
    task_of,
    unneeded_levels,
    with_factors,
)
from yanagi.models.rare_levels import LevelMask
from yanagi.storage import checked_number, require
from yanagi.tasks.base import Task
from yanagi.tasks.registry import Undecided

_ENOUGH_ERRORS = 1_000


def _given_members(blend: "Blend") -> dict[str, Model]:
    """The setting `models`, without whatever `fit` will refuse."""
    given = blend.models if isinstance(blend.models, dict) else {}
    return {name: each for name, each in given.items() if isinstance(each, Model)}


class BlendFamily(Family["Blend"]):
    """A blend with other weights has the same members, so a search fits them once."""

    @property
    def name(self) -> str:
        if not self.model.__sklearn_is_fitted__():
            return Message("a blend")
        families = [family_of(each).name for each in self._named.values()]
        parts = []
        for name, family in zip(self._named, families, strict=True):
            share = self.model.weights_[name]
            if families.count(family) == 1:
                parts.append(Message("{model} ({share:.0%})", model=family, share=share))
            else:  # only their names tell them apart
                parts.append(Message("{model} ({name!r}, {share:.0%})", model=family, name=name, share=share))
        return Message("a blend of {parts:and}", parts=parts)

    @property
    def takes_missing_values(self) -> bool:
        return all(family_of(each).takes_missing_values for each in self._named.values())

    @property
    def members(self) -> list[Model]:
        return [member for each in self._named.values() for member in family_of(each).members]

    @property
    def _named(self) -> dict[str, Model]:
        return self.model.models_ if self.model.__sklearn_is_fitted__() else _given_members(self.model)

    def search_space(self, n_rows: int, weights: Floats | None) -> Space | None:
        """Each member takes a tenth to nine tenths, and the others share the rest."""
        names = list(self._named)
        if len(names) < 2:
            return {} if names else None
        mixes = []
        for lead in names if len(names) > 2 else names[:1]:
            for tenths in range(1, 10):
                rest = (1 - tenths / 10) / (len(names) - 1)
                mixes.append({name: round(tenths / 10 if name == lead else rest, 4) for name in names})
        return {"weights": mixes}

    def nested_settings(self) -> list[str]:
        weights = self.model.weights
        if weights is None:
            return ["weights"] if self._named else []
        complete = isinstance(weights, dict) and set(weights) == set(self._named)
        valid = complete and all(isinstance(each, Real) and 0 < float(each) < np.inf for each in weights.values())
        return ["weights"] if valid else []

    def as_each(self, models: Sequence["Blend"]) -> Iterator["Blend"]:
        for each in models:
            weights = each.weights or dict.fromkeys(self._named, 1)
            self.model.weights_ = {name: weights[name] / sum(weights.values()) for name in self._named}
            yield self.model


@documented(MODELS)
class Blend(Model):
    """A weighted average of several models' values or probabilities.

    Parameters
    ----------
    models : dict of models, optional
        The members by name, which `fit` needs. They are yanagi's models, and either all regressors or all classifiers.
        Each is copied, and fitted to the same rows.
    weights : dict of float, optional
        A positive number for each name. By default the members have equal shares.
    $formula
        The members share it, so they are always on one scale.
    $positive
    $threshold

    Attributes
    ----------
    models_ : dict of models
        The fitted members.
    weights_ : dict of float
        Their shares, which add up to 1.
    $fitted

    Examples
    --------
    $diamonds
    >>> members = {"linear": yg.LinearRegression(), "tree": yg.TreeRegressor(max_depth=4)}
    >>> blend = yg.Blend(members, {"linear": 3, "tree": 1}, formula="log(price) ~ carat").fit(diamonds)
    >>> blend.weights_
    {'linear': 0.75, 'tree': 0.25}
    """

    Family = BlendFamily

    models_: dict[str, Model]
    weights_: dict[str, float]

    def __init__(
        self,
        models: dict[str, Model] | None = None,
        weights: dict[str, float] | None = None,
        *,
        formula: str | None = None,
        positive: Label | None = None,
        threshold: float | None = None,
    ) -> None:
        self.models = models
        self.weights = weights
        self.formula = formula
        self.positive = positive
        self.threshold = threshold

    @property
    def _task(self) -> type[Task]:  # type: ignore[override]
        return next(map(task_of, _given_members(self).values()), Undecided)

    def _fit(self, training: Training) -> None:
        models = self._checked_models()
        if self.positive is not None and self._has_values():
            raise YanagiError("positive names a class, but this is a blend of regressors. Leave it out.")
        if self.threshold is not None:
            check_two_classes("threshold", self.outcome_)
        weights = dict.fromkeys(models, 1.0) if self.weights is None else self.weights
        if not isinstance(weights, dict) or set(weights) != set(models):
            raise YanagiError(f"weights must be a dict with a number for each of {listing(models)}.")
        for name, weight in weights.items():
            check_number(f"The weight of {name!r}", weight, above=0)
        self.weights_ = {name: float(weights[name] / sum(weights.values())) for name in models}
        self.models_ = {}
        for name, model in models.items():
            own = training if takes_validation(model) else training.validated_by(None)
            self.models_[name] = fit_prepared(clone(model), Prepared(self.factors_, self.outcome_, own))

    @property
    def _takes_validation(self) -> bool:
        """The members that can use validation rows get them."""
        return any(map(takes_validation, _given_members(self).values()))

    @property
    def _reads_text(self) -> bool:
        """The members share their columns, so to the others a rare string is then a missing value."""
        family = family_of(self)
        return any(map(reads_text, family.members)) and family.takes_missing_values

    @property
    def _takes_offset(self) -> bool:
        """It is handed on to the members, which refuse it under their own names."""
        return any(map(takes_offset, _given_members(self).values()))

    @property
    def _name_in_messages(self) -> str:
        return f"This blend of {listing(self.models)}" if isinstance(self.models, dict) else "This blend"

    def averaged(self) -> list[tuple[float, Model]]:
        """List the fitted members with their shares, by which explanations take the blend apart.

        Returns
        -------
        list of (float, Model)
            Each member's share, and the member.
        """
        return [(self.weights_[name], model) for name, model in self.models_.items()]

    def _residuals(self, training: Training) -> Residuals | None:
        """The average of the members' errors, on the rows for which each of them has one."""
        members = [(share, residuals(model, training)) for share, model in self.averaged()]
        known = [(share, own) for share, own in members if own is not None]
        if len(known) < len(members):
            return None
        rows = functools.reduce(np.intersect1d, [own.rows for _, own in known])
        if len(rows) < min(_ENOUGH_ERRORS, len(training.outcome) / 10):
            return None
        errors = np.zeros(len(training.outcome))
        for share, own in known:
            errors[own.rows] += share * own.errors
        is_held_out = any(own.predictions is not None for _, own in known)
        return Residuals(
            rows=rows,
            errors=errors[rows],
            weights=np.ones(len(rows)) if training.weights is None else training.weights[rows],
            predictions=training.outcome[rows] - errors[rows] if is_held_out else None,
        )

    def _checked_models(self) -> dict[str, Model]:
        models = self.models
        if not (isinstance(models, dict) and models and all(isinstance(model, Model) for model in models.values())):
            raise YanagiError("models must be a dict of yanagi's models, such as {'forest': ForestRegressor()}.")
        for name, model in models.items():
            if task_of(model) is Undecided or task_of(model).estimator_type != self._task.estimator_type:
                raise YanagiError(f"A blend takes only regressors or only classifiers, and {name!r} does not fit in.")
            if formula_of(model) not in (None, self.formula):
                raise YanagiError(f"The members of a blend share its formula. Give it to the blend, not to {name!r}.")
            positive = positive_of(model)
            # A class that a fold lacks has the code -1.
            if positive is not None and self.outcome_.codes_of([positive])[0] not in (-1, self.outcome_.positive):
                raise YanagiError(
                    f"The members of a blend share its positive class. Give it to the blend, not to {name!r}."
                )
            if self._has_classes() and getattr(model, "threshold", None) is not None:
                raise YanagiError(f"A blend averages probabilities. Give the threshold to the blend, not to {name!r}.")
            if self._has_classes() and not has_plain_predict(model):
                raise YanagiError(f"A blend averages probabilities, so it cannot follow the predict of {name!r}.")
        return models

    def _predict(self, features: Columns) -> Floats:
        return self._predict_with_offset(features, None)

    def _predict_cells(self, features: list[float]) -> Floats:
        if type(self)._predict is not Blend._predict:  # noqa: SLF001
            return super()._predict_cells(features)
        return np.sum([weight * predict_cells(model, features) for weight, model in self.averaged()], axis=0)

    def _predict_with_offset(self, features: Columns, offset: Floats | None) -> Floats:
        return np.sum([weight * predict_features(model, features, offset) for weight, model in self.averaged()], axis=0)

    def tidy(self) -> pl.DataFrame:
        """List the members.

        Returns
        -------
        polars.DataFrame
            A row for each member, with its name as `model`, and its `weight`.
        """
        self.check_fitted()
        return pl.DataFrame({"model": list(self.weights_), "weight": list(self.weights_.values())})

    def _levels_like_new(self, feature: int) -> LevelMask:
        return np.asarray(np.all([unneeded_levels(model, feature) for model in self.models_.values()], axis=0))

    def _with_factors(self, factors: Factors) -> Self:
        blend = super()._with_factors(factors)
        blend.models_ = {name: with_factors(model, factors) for name, model in self.models_.items()}
        return blend

    def _state(self) -> dict[str, Any]:
        return {"models": self.models_, "weights": self.weights_}

    def _restore(self, state: dict[str, Any]) -> None:
        self.models_ = dict(state["models"])
        self.weights_ = dict(state["weights"])
        total = sum(checked_number(weight, 0, 1) for weight in self.weights_.values())
        require(list(self.models_) == list(self.weights_) and abs(total - 1) < 1e-9, "the blend's weights are wrong")
        for model in self.models_.values():
            fitted = isinstance(model, Model) and model.__sklearn_is_fitted__()
            same = fitted and (model.factors_.features, model.outcome_) == (self.factors_.features, self.outcome_)
            require(same, "a member does not belong to the blend")

    def __sklearn_tags__(self) -> Any:
        kinds = {"classifier": Classifier, "regressor": Regressor, None: Model}
        return kinds[self._task.estimator_type]().__sklearn_tags__()


def assembled(plan: Blend, members: dict[str, Model]) -> Blend:
    """A copy of the blend as `fit` would leave it, from members that have been fitted to the same rows already."""
    blend = clone(plan)
    first = next(iter(members.values()))
    adopt(blend, first.factors_, replace(first.outcome_, errors=()), first.n_rows_)
    restore(blend, {"models": members, "weights": plan.weights})
    return blend
