"""From a recipe and a table to the outcome, the learned steps and the rows that a model is fitted on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import Label
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome, read_outcome
from yanagi.data.fitting.preparation import learn_target, prepare
from yanagi.data.fitting.training import Prepared, Target
from yanagi.recipes.baking import Baked, Baker, logged, steps_on_outcome
from yanagi.recipes.steps.text import read_as_text
from yanagi.tasks.base import Task
from yanagi.tasks.registry import Undecided
from yanagi.tasks.regression.task import Regression

if TYPE_CHECKING:
    from yanagi.recipes.recipe import Recipe

_STEPS_ON_LEVELS = ("dummy", "lump", "ordinal_score", "target_encode")


@dataclass(frozen=True, kw_only=True)
class LearnedRecipe:
    """What a recipe makes of its training rows."""

    prepared: Prepared
    """The table as the formula reads it."""
    baker: Baker
    baked: Baked
    """The training rows after the steps."""


def outcome_name(outcome: Outcome, predictors: Sequence[str]) -> str | None:
    """The name by which a step picks the outcome. An unnamed outcome is `y`, which may be a predictor's name."""
    names = outcome.expression.columns
    return names[0] if len(names) == 1 and names[0] not in predictors else None


def learn_recipe_target(recipe: "Recipe", dataset: Dataset, task: type[Task], positive: Label | None) -> Target:
    """The outcome as the formula and the steps make it."""
    target = learn_target(dataset, recipe.formula, task=task, positive=positive)
    steps = steps_on_outcome(recipe.steps, outcome_name(target.outcome, target.predictors))
    if not steps:
        return target
    if task.estimator_type == "classifier":
        raise YanagiError(f"{steps[0].name} cannot take the outcome {target.outcome.label!r}, which holds classes.")
    expression = logged(target.outcome.expression, steps)
    outcome, values = Regression.learn(expression, read_outcome(expression, dataset.table, dataset.y), target.rows)
    return replace(target, outcome=outcome, values=values)


def learn_recipe(
    recipe: "Recipe",
    dataset: Dataset,
    *,
    task: type[Task] = Undecided,
    positive: Label | None = None,
    labels: Collection[str] = (),
) -> LearnedRecipe:
    """Learn the formula, and then the steps.

    `labels` are the columns that the model's own formula will take as levels.
    """
    names_outcome = bool((recipe.formula or "~").partition("~")[0].strip())
    supervised = task is not Undecided or dataset.y is not None or names_outcome
    if not supervised:
        dataset = replace(dataset, y=np.zeros(dataset.n_rows))
    labels = {*labels, *_taken_as_levels(recipe, dataset.table.names)}
    reads_words = partial(read_as_text, recipe.steps)
    prepared = prepare(dataset, recipe.formula, task=task, positive=positive, labels=labels, reads_words=reads_words)
    formula = prepared.factors.formula
    schema = prepared.factors.features
    if not formula.intercept or not formula.terms or any(len(term) > 1 for term in formula.terms):
        raise YanagiError(
            "A recipe's formula only lists the predictors. Put interactions and '0 +' in the model's own formula, "
            "or use the interact step."
        )
    name = outcome_name(prepared.outcome, prepared.factors.inputs.names) if supervised else None
    if steps_on_outcome(recipe.steps, name):
        with collected():  # `prepare` has given these warnings
            target = learn_recipe_target(recipe, dataset, task, positive)
        training = replace(prepared.training, outcome=target.values, n_classes=0)
        summary = prepared.factors.summary
        factors = replace(prepared.factors, summary=summary and summary.with_outcome(target.values))
        prepared = replace(prepared, factors=factors, outcome=target.outcome, training=training)
    outcome = prepared.outcome if supervised else None
    baker, baked = Baker.learn(recipe.steps, schema, prepared.training, outcome, name)
    baked.inherit(prepared.factors.inputs.origin)
    return LearnedRecipe(prepared=prepared, baker=baker, baked=baked)


def _taken_as_levels(recipe: "Recipe", names: Sequence[str]) -> list[str]:
    """The columns that a step on levels picks even if they hold integers."""
    pickers = [step.columns for step in recipe.steps if step.name in _STEPS_ON_LEVELS]
    types = (pl.Int64, pl.String)
    return [name for picker in pickers for name in names if all(picker.holds(name, dtype) for dtype in types)]
