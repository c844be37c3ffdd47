"""Monotone constraints: from the user's columns to the features that a formula makes of them, and back."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from yanagi.analysis.problem import Problem
from yanagi.core.errors import YanagiError
from yanagi.core.wording import listing
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import Factors
from yanagi.data.names import match_names

_DIRECTIONS = {"up": 1, "increasing": 1, "+1": 1, "1": 1, "down": -1, "decreasing": -1, "-1": -1, "0": 0}
_RISING = {"I", "log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "cbrt", "asinh", "arcsinh", "center", "scale"}


def with_constraints(
    settings: Mapping[str, Any], monotone: Mapping[str, str | int] | None, problem: Problem
) -> dict[str, Any]:
    """The settings, with a `monotonic_cst` that holds every feature which is made from a constrained column."""
    given = settings.get("monotonic_cst")
    if not isinstance(monotone, Mapping | None):
        raise YanagiError(f"monotone must be a dict, such as {{'income': 'down'}}; got {monotone!r:.80}.")
    if monotone and given is not None:
        raise YanagiError("Give the constraints either as monotone (--monotone) or as monotonic_cst, not both.")
    if not monotone and not isinstance(given, Mapping):
        return dict(settings)

    factors = problem.factors()[0]
    if monotone:
        names = match_names([str(name) for name in monotone], problem.data.columns)
        by_column = dict(zip(names, map(_direction, monotone.values()), strict=True))
        by_feature = {}
    else:
        assert given is not None
        by_column = {name: _direction(way) for name, way in given.items() if name in problem.predictors}
        by_feature = {name: way for name, way in given.items() if name not in by_column}
    for name, direction in by_column.items():
        if direction:
            by_feature |= dict.fromkeys(_features_of(name, factors), direction)
    if by_feature and problem.outcome.task.n_outputs > 1:
        raise YanagiError(
            f"A monotone constraint needs a number or two classes, but {problem.outcome.label!r} has "
            f"{problem.n_classes} classes."
        )
    others = {name: value for name, value in settings.items() if name != "monotonic_cst"}
    return others | {"monotonic_cst": by_feature} if by_feature else others


def _direction(given: object) -> int:
    key = f"{given:g}" if isinstance(given, Real) and not isinstance(given, bool) else str(given).strip().lower()
    if key not in _DIRECTIONS:
        raise YanagiError(f"A monotone direction is 'up' or 'down', or 1 or -1; got {given!r}.")
    return _DIRECTIONS[key]


def _features_of(name: str, factors: Factors) -> list[str]:
    """The features that are made from a column, all of which must rise with it."""
    made = [factor for factor in factors.spans if name in factor.columns]
    if not made:
        raise YanagiError(
            f"{name!r} cannot be monotone, as it is not among the predictors, which are "
            f"{listing(factors.inputs.names, most=12)}."
        )
    if factors.inputs[name].is_nominal:
        raise YanagiError(f"{name!r} cannot be monotone, as its levels have no order. Give them one (--order).")
    others = [factor.text for factor in made if not _rises(factor)]
    if others:
        raise YanagiError(
            f"{name!r} cannot be kept monotone while the formula has {listing(others)}. Use the column as it is, "
            "or its log or square root."
        )
    return [factors.features.names[factors.spans[factor][0]] for factor in made]


def _rises(factor: Expression) -> bool:
    """Whether a factor is one column, or a function that rises with it."""
    if factor.is_column:
        return True
    return factor.head in _RISING and len(factor.arguments) == 1 and not factor.keywords and _rises(factor.arguments[0])


def constraints_in(setting: Any, problem: Problem) -> dict[str, int]:
    """`constraints_of`, for a model that is yet to be fitted."""
    return {} if setting is None else constraints_of(setting, problem.factors()[0])


def constraints_of(setting: Any, factors: Factors) -> dict[str, int]:
    """The columns in which a model with this `monotonic_cst` is sure to be monotone, each with 1 or -1."""
    if setting is None or isinstance(setting, str | Real):
        return {}
    names = factors.features.names
    by_feature = setting if isinstance(setting, Mapping) else dict(zip(names, setting, strict=False))
    ways: dict[str, set[Any]] = {}
    for factor, span in factors.spans.items():
        for column in factor.columns:
            ways.setdefault(column, set()).add(by_feature.get(names[span[0]], 0) if _rises(factor) else 0)
    return {column: int(found.pop()) for column, found in ways.items() if found in ({1}, {-1})}
