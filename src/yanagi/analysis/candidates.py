"""The models to compare. Their settings, and which are left out, follow from the table's size and never the clock."""

import math
from typing import Any

import numpy as np

from yanagi.analysis.goal import Goal
from yanagi.analysis.large import LargeTable
from yanagi.analysis.problem import Problem
from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.wording import counted, listing
from yanagi.data.formula.expression import quoted
from yanagi.data.formula.parsing import parse_formula
from yanagi.data.schema import Schema
from yanagi.models.base import Model
from yanagi.models.boosting.estimators import BoostingClassifier, BoostingRegressor
from yanagi.models.estimator import clone
from yanagi.models.gp.gaussian_process import GaussianProcess
from yanagi.models.linear.least_squares import LinearRegression
from yanagi.models.linear.logistic import LogisticRegression
from yanagi.models.linear.ridge import Ridge
from yanagi.models.tree.decision_tree import TreeClassifier, TreeRegressor
from yanagi.models.tree.forest import ForestClassifier, ForestRegressor
from yanagi.recipes.recipe import Recipe
from yanagi.recipes.workflow import Workflow
from yanagi.report.wording import joined

MODELS = ("auto", "boosting", "forest", "tree", "linear", "ridge", "gp")

MOST_COMPARED = 100_000
"""A longer table's models are compared on a sample, so their settings must mean the same on both."""

_TREES = ("tree", "forest", "boosting")
_MOST_LEVELS = 100
_SPLINE_WIDTH = 8  # about the terms that a numeric column becomes
_LEVELS_COST = 4  # a column of levels, in terms
# about the seconds of one fit on one core
_MOST_LINEAR_WORK = 8
_MOST_SPLINE_WORK = 2.5
_FOREST_ROWS = 12_000  # drawn for each tree
_MOST_FOREST_WORK = 4e6  # rows drawn x columns tried
_GP_ROWS = 1_500
_GP_WIDTH = 60
_FEWEST_IN_A_LEAF = 3  # a leaf of one row would keep that row's outcome, and the way to it the row's other values


def candidates(
    problem: Problem, choice: str, goal: Goal, seed: int, infinities: str | None, large: LargeTable | None
) -> tuple[dict[str, Model], list[str]]:
    """Unfitted models by name, simplest first, and a note for each that was skipped."""
    check_choice("model", choice, MODELS)
    schema = problem.encoded[0]
    if choice == "auto":
        models, notes = _affordable(problem, schema)
    else:
        models = {choice: _named(choice, problem, schema)}
        notes = []
    if large:
        models = large.usable(models)
        notes = [large.note]
    if goal.demands:
        models, notes = _obedient(models, notes, goal)
    if infinities and (unable := [name for name in models if name not in _TREES]):
        if choice != "auto":
            raise YanagiError(f"{infinities}. Correct or clear such cells, or use a model of trees.")
        models = {name: model for name, model in models.items() if name in _TREES}
        notes.append(f"Skipped {joined(unable)}, as {infinities}.")
    shared = {"formula": problem.formula, "random_state": seed, "positive": _positive(problem)}
    known = {name for model in models.values() for name in model.get_params()} - set(shared)
    unknown = [name for name in goal.settings if name not in known]
    if unknown:
        raise YanagiError(
            f"{listing(unknown)} is not a setting of {listing(models)}. Use one of {listing(sorted(known), most=50)}."
        )
    # A cluster cannot fit the absolute loss, but its models can still be ranked by it.
    preferred = {} if large and goal.preferred.get("loss") == "absolute_error" else goal.preferred
    settings = {**shared, **preferred, **goal.settings}
    for model in models.values():
        own = model.get_params()
        model.set_params(**{name: value for name, value in settings.items() if name in own})
    plain = models.get("linear")
    if isinstance(plain, LinearRegression) and _has_gaps(schema):
        models["linear"] = _imputing(plain, problem)
    return large.usable(models) if large else models, notes


def _obedient(models: dict[str, Model], notes: list[str], goal: Goal) -> tuple[dict[str, Model], list[str]]:
    """The models that have every setting which the goal demands, and the notes with one on the others."""
    able = {name: model for name, model in models.items() if set(goal.demands) <= set(model.get_params())}
    demanded = joined(list(goal.demands.values()))
    if not able:
        remedy = "Use other settings." if len(models) > 1 else "Leave the choice of model to yanagi (--model auto)."
        raise YanagiError(f"{listing(models)} cannot obey {demanded}. {remedy}")
    unable = [name for name in models if name not in able]
    if unable:
        notes = [*notes, f"Skipped {joined(unable)}, which cannot obey {demanded}."]
    return able, notes


def _positive(problem: Problem) -> Any:
    """The positive class, unless it is the one that a model would take anyway."""
    return None if problem.outcome.positive == problem.n_classes - 1 else problem.outcome.positive_class


def _has_gaps(schema: Schema) -> bool:
    return any(column.has_gaps for column in schema)


def _imputing(model: LinearRegression, problem: Problem) -> Model:
    """Least squares that predicts every row, and keeps its standard errors."""
    columns = " + ".join(map(quoted, problem.predictors))
    recipe = Recipe(f"{problem.outcome.expression.text} ~ {columns}").impute()
    terms = parse_formula(problem.formula, problem.data.columns)
    right = " + ".join([str(int(terms.intercept)), *(":".join(factor.text for factor in term) for term in terms.terms)])
    return Workflow(recipe, model.set_params(formula=f"~ {right}"))


def _named(name: str, problem: Problem, schema: Schema) -> Model:
    classify = bool(problem.n_classes)
    match name:
        case "boosting":
            return BoostingClassifier() if classify else BoostingRegressor()
        case "forest":
            return _forest(problem, len(schema))
        case "tree":
            return _tree(problem)
        case "linear":
            return LogisticRegression(impute=_has_gaps(schema)) if classify else LinearRegression()
        case "ridge":
            return LogisticRegression(alpha="auto", impute=True) if classify else Ridge()
    if classify:
        raise YanagiError(f"A Gaussian process needs a numeric outcome, but {problem.outcome.label!r} has classes.")
    return GaussianProcess()


def _rarity(problem: Problem) -> float:
    """The rows that it takes to meet one outside the commonest class, within what the table affords.

    Smaller leaves would mostly be of one class, and log loss makes such certainty pay dearly.
    """
    n_others = len(problem) - np.bincount(problem.truth).max()
    return float(min(len(problem) / n_others, len(problem) / 100, 40))


def _leaf_weight(problem: Problem, n_rows: int) -> int:
    """A `min_samples_leaf` for this many rows. That setting counts weight, so it must be more than any one row has."""
    n_rows = max(n_rows, _FEWEST_IN_A_LEAF)
    if problem.weights is None:
        return n_rows
    weights = problem.weights / min(problem.weights.mean(), 1)  # as a model rescales them
    return max(round(n_rows * weights.mean()), math.floor(weights.max()) + 1)


def leaf_range(problem: Problem, most_rows: int) -> tuple[int, int, str]:
    """The `min_samples_leaf` of a tree or a forest that tuning may try."""
    least = _leaf_weight(problem, 1)
    return least, max(_leaf_weight(problem, most_rows), 2 * least), "log"


def _leaf_share(problem: Problem, n_rows: int) -> float:
    """The same as a share of the weight, which means as much on the compared sample as on the whole table."""
    heaviest = 0.0 if problem.weights is None else problem.weights.max() / problem.weights.sum()
    return float(min(max(n_rows / MOST_COMPARED, 2 * heaviest), 0.5))


def _tree(problem: Problem) -> Model:
    root = math.sqrt(min(len(problem), MOST_COMPARED))
    rows = round(max(root / 2, 10 * _rarity(problem)) if problem.n_classes else root / 6)
    leaf = _leaf_weight(problem, rows) if len(problem) <= MOST_COMPARED else _leaf_share(problem, rows)
    if problem.n_classes:
        return TreeClassifier(min_samples_leaf=leaf, max_leaf_nodes=problem.n_classes + int(root / 6), smoothing=2)
    return TreeRegressor(min_samples_leaf=leaf)


def _forest(problem: Problem, n_columns: int) -> Model:
    n_rows = len(problem)
    drawn = _FOREST_ROWS if n_rows > MOST_COMPARED else round(_FOREST_ROWS / n_rows, 3)  # a fold may have fewer
    shared: dict[str, Any] = {
        "n_estimators": 200 if n_rows < 2_000 else 100 if n_rows < 5_000 else 50,
        "max_samples": None if n_rows <= _FOREST_ROWS else drawn,
        "oob_score": False,
    }
    if problem.n_classes:
        return ForestClassifier(
            max_features=math.ceil(math.sqrt(n_columns)),
            min_samples_leaf=_leaf_weight(problem, round(_rarity(problem) / 2)),
            smoothing=0.1,
            **shared,
        )
    return ForestRegressor(max_features=math.ceil(0.4 * n_columns), min_samples_leaf=_leaf_weight(problem, 1), **shared)


def _affordable(problem: Problem, schema: Schema) -> tuple[dict[str, Model], list[str]]:
    n_rows = len(problem)
    n_classes = problem.n_classes
    width = sum(min(len(column.levels), _MOST_LEVELS) or 1 for column in schema)
    n_curved = sum(column.kind in ("number", "date", "datetime") for column in schema)
    n_dense = sum(_LEVELS_COST if column.has_levels else 1 for column in schema)

    def linear_work(n_more: int) -> float:
        if n_classes:
            return n_rows * (n_dense + n_more) * n_classes / 1e7
        return (n_rows * (n_dense + n_more) ** 2 + 2.5 * (width + n_more) ** 3) / 1.2e10

    ridge = _named("ridge", problem, schema).set_params(max_levels=_MOST_LEVELS)
    models = {"linear": ridge, **({"splines": clone(ridge).set_params(splines=True)} if n_curved else {})}
    models |= {name: _named(name, problem, schema) for name in _TREES}
    too_costly = {
        "linear": linear_work(0) > _MOST_LINEAR_WORK,
        "splines": n_curved and linear_work(_SPLINE_WIDTH * n_curved) > _MOST_SPLINE_WORK,
        "forest": min(n_rows, _FOREST_ROWS) * (models["forest"].max_features + n_classes) > _MOST_FOREST_WORK,
    }
    notes = []
    terms = counted(width, "column") + " (counting each level as one)" * (width > len(schema))
    skipped = [name for name, costly in too_costly.items() if costly]
    if skipped:
        size = joined([counted(n_rows, "training row"), terms, *[f"{n_classes:,} classes"] * (n_classes > 2)])
        notes.append(f"Skipped {joined(skipped)}, as the cost would be out of proportion with {size}.")
    if not n_classes and n_rows > _GP_ROWS:
        notes.append(f"Skipped gp, which is tried only up to {_GP_ROWS:,} training rows.")
    elif not n_classes and width > _GP_WIDTH:
        notes.append(f"Skipped gp, which is tried only up to {_GP_WIDTH} columns; there are {terms}.")
    elif not n_classes:
        models["gp"] = GaussianProcess(method="centres")  # or its file would hold the rows
    return {name: model for name, model in models.items() if name not in skipped}, notes
