"""`analyze`'s argument `model`: a family's name, a model of the user's own, or a dict of either."""

from collections.abc import Mapping

from yanagi.analysis.problem import Problem
from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.types import Estimator
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.models.foreign.adapter import ForeignModel, adapted
from yanagi.models.internals import formula_of, positive_of
from yanagi.models.registry import FAMILY_NAMES
from yanagi.recipes.workflow import Workflow, check_parts, inner_task


def named_models(
    model: str | Estimator | Mapping[str, Estimator | str], problem: Problem, seed: int
) -> str | dict[str, Model | str]:
    """Either "auto", or by its name in the leaderboard each family's name and an unfitted copy of each model."""
    if isinstance(model, str):
        check_choice("model", model, ("auto", *FAMILY_NAMES))
        return model if model == "auto" else {model: model}
    if not isinstance(model, Mapping):
        own = _adapted_to(model, problem, seed)
        inner = family_of(own).inner
        return {type(inner.estimator if isinstance(inner, ForeignModel) else inner).__name__: own}
    if not model:
        raise YanagiError("model is an empty dict. Name at least one, as in {'ridge': yanagi.Ridge()}.")
    named: dict[str, Model | str] = {}
    for name, each in model.items():
        if not isinstance(name, str) or not name.strip() or name.split()[0] in ("baseline", "blend", "tuned"):
            raise YanagiError(
                f"A model cannot be named {name!r}. Give it some text that does not begin with 'baseline', 'blend' "
                "or 'tuned', which the leaderboard uses."
            )
        if isinstance(each, str):
            check_choice(f"model[{name!r}], unless it is a model,", each, FAMILY_NAMES)
        named[name] = each if isinstance(each, str) else _adapted_to(each, problem, seed)
    return named


def settings_holder(model: Model) -> Model:
    """The model that `analyze(settings=)` speaks of: that within a workflow, and otherwise the model itself."""
    inner = family_of(model).inner
    # Around another library's estimator, a workflow makes a new adapter each time, on which a setting would be lost.
    return model if isinstance(inner, ForeignModel) else inner


def _adapted_to(given: Estimator, problem: Problem, seed: int) -> Model:
    """An unfitted copy of a user's model, with the problem's formula and positive class, and a seed if it has none."""
    model = adapted(given)
    name = type(given).__name__
    if isinstance(model, Workflow):
        check_parts(model)
    formula = model.recipe.formula if isinstance(model, Workflow) else formula_of(model)
    if formula is not None:
        raise YanagiError(f"Give the formula {formula!r} to analyze, as formula=, and not to the {name}.")
    _check_outcome(model, name, problem)
    holder = settings_holder(model)
    if holder.get_params().get("random_state", 0) is None:
        holder.set_params(random_state=seed)
    positive = problem.unusual_positive
    if positive is not None and "positive" not in holder.get_params():
        if not isinstance(model, Workflow):
            model = ForeignModel(model)
        elif isinstance(model.model, Model):
            model.set_params(model=ForeignModel(model.model))
        else:
            model.set_params(model=adapted(model.model))
    return adapted(model, problem.formula, positive)


def _check_outcome(model: Model, name: str, problem: Problem) -> None:
    label = problem.outcome.label
    kind = inner_task(model).estimator_type
    needed = problem.outcome.task.estimator_type
    if kind == "classifier" and needed != kind:
        raise YanagiError(f"{name} is a classifier, but {label!r} is a number. Pass task='classification'.")
    if kind == "regressor" and needed != kind:
        raise YanagiError(
            f"{name} is a regressor, but {label!r} has classes. If they are numbers, pass task='regression'."
        )
    positive = positive_of(model)
    if positive is not None and positive != problem.outcome.positive_class:
        raise YanagiError(f"Give the positive class {positive!r} to analyze, as positive=, and not to the {name}.")
