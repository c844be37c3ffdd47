"""The models to compare: those that the families propose for the table, or the user's own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from yanagi.analysis.effort import Effort, is_challenger
from yanagi.analysis.goals.deviance import fits_deviances, settings_for
from yanagi.analysis.goals.goal import Goal
from yanagi.analysis.large import LargeTable
from yanagi.analysis.own_models import settings_holder
from yanagi.analysis.problem import Problem
from yanagi.analysis.requirements import (
    NO_DEVIANCE,
    multiplying,
    note_on_skipped,
    obeying,
    taking_infinities,
)
from yanagi.core.errors import YanagiError
from yanagi.core.translation import Message
from yanagi.core.wording import listing
from yanagi.data.formula.expression import quoted
from yanagi.data.formula.parsing import parse_formula
from yanagi.models.base import Classifier, Model, Regressor
from yanagi.models.family import family_of
from yanagi.models.internals import assign_task
from yanagi.models.peer_names import check_names
from yanagi.models.registry import FAMILY_NAMES, proposed
from yanagi.models.table_profile import TableProfile
from yanagi.recipes.recipe import Recipe
from yanagi.recipes.workflow import Workflow

_SET_BY_ANALYZE = {"formula", "random_state", "positive"}


def candidates(
    problem: Problem,
    choice: str | Mapping[str, Model | str],
    goal: Goal,
    *,
    effort: Effort,
    seed: int,
    infinities: str | None,
    large: LargeTable | None,
) -> tuple[dict[str, Model], list[str]]:
    """Unfitted models by name, and a note for each that was skipped. `choice` is from `named_models`."""
    table = replace(problem.profile, effort=effort.name)
    if isinstance(choice, str):
        models, notes = _affordable(table, effort)
        given = []
    else:
        models = {name: _model_for(each, table) for name, each in choice.items()}
        notes = []
        given = [name for name, each in choice.items() if isinstance(each, Model)]
    if large:
        models = large.usable(models, asked_for=not isinstance(choice, str))
        notes = [large.note]
        left_out = [] if isinstance(choice, str) else [name for name in choice if name not in models]
        if left_out:
            notes.append(note_on_skipped(left_out, Message("which a cluster cannot fit")))
    if goal.power is not None:
        own = [models[name] for name in given if name in models]
        models = multiplying(problem.outcome, own).met_by(models, notes)
    if goal.demands:
        models = obeying(goal, len(models)).met_by(models, notes)
    if infinities:
        models = taking_infinities(infinities).met_by(models, notes)
    _check_settings(models, goal)

    shared = {"formula": problem.formula, "random_state": seed, "positive": problem.unusual_positive}
    # A cluster cannot fit the absolute loss, but its models can still be ranked by it.
    preferred = {} if large and goal.preferred.get("loss") == "absolute_error" else goal.preferred
    for name, model in models.items():
        for member in family_of(model).members:
            if isinstance(member, Regressor | Classifier):
                assign_task(member, problem.outcome.task_type)
        # A setting that asks a model to leave incomplete rows out must not be undone by imputing.
        took_missing_values = family_of(model).takes_missing_values
        _set_known(model, goal.settings if name in given else {**shared, **preferred, **goal.settings})
        if goal.power is not None:
            for member in family_of(model).members:
                member.set_params(**settings_for(goal.power, member.get_params()) or {})
        takes_missing_values = took_missing_values or family_of(model).takes_missing_values
        if problem.profile.has_missing_values and not takes_missing_values:
            models[name] = _imputing(model, problem)
    if large:
        models = large.usable(models, asked_for=True)
    return models, notes


def _model_for(choice: Model | str, table: TableProfile) -> Model:
    if isinstance(choice, Model):
        return choice
    return proposed(choice, table, by_name=True)[choice]


def _affordable(table: TableProfile, effort: Effort) -> tuple[dict[str, Model], list[str]]:
    """What every family proposes, simplest first, less those that would cost too much."""
    models = {}
    skipped: dict[str, list[str]] = {}
    for family in FAMILY_NAMES:
        for name, model in proposed(family, table, by_name=False).items():
            if is_challenger(model) and not effort.tries_challengers:
                continue
            is_unsuited = table.is_multiplicative and not fits_deviances(model)
            reason = NO_DEVIANCE if is_unsuited else family_of(model).too_costly(table)
            if reason is None:
                models[name] = model
            else:
                skipped.setdefault(reason, []).append(name)
    return models, [note_on_skipped(names, reason) for reason, names in skipped.items()]


def _check_settings(models: dict[str, Model], goal: Goal) -> None:
    known = {name for model in models.values() for name in settings_holder(model).get_params()} - _SET_BY_ANALYZE
    unknown = [name for name in goal.settings if name not in known]
    if unknown:
        if "max_features_per_tree" in known:  # boosting is among the models
            check_names(unknown)
        raise YanagiError(
            f"{listing(unknown)} is not a setting of {listing(models)}. Use one of {listing(sorted(known), most=50)}."
        )


def _set_known(model: Model, settings: Mapping[str, Any]) -> None:
    holder = settings_holder(model)
    known = holder.get_params()
    holder.set_params(**{name: value for name, value in settings.items() if name in known})


def _imputing(model: Model, problem: Problem) -> Model:
    """The model behind a recipe that fills missing values, so that it predicts every row."""
    columns = " + ".join(map(quoted, problem.predictors))
    terms = parse_formula(problem.formula, problem.data.columns)
    if terms.offset is not None:
        columns += f" + offset({terms.offset.text})"
    recipe = Recipe(f"{problem.outcome.expression.text} ~ {columns}").impute()
    right = " + ".join([str(int(terms.intercept)), *(":".join(factor.text for factor in term) for term in terms.terms)])
    return Workflow(recipe, model.set_params(formula=f"~ {right}"))
