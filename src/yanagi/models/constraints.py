"""Reads the settings that name a model's features: `monotonic_cst`, and groups of columns."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.core.wording import counted, listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.factors import Factors


def monotone_directions(
    given: Sequence[int] | Mapping[str, int], factors: Factors, outcome: Outcome
) -> tuple[int, ...]:
    """From `monotonic_cst`: the way in which the model's own score may move with each feature, or 0."""
    features = factors.features
    if isinstance(given, Mapping):
        unknown = [name for name in given if name not in features.names]
        if unknown:
            raise YanagiError(
                f"monotonic_cst names {listing(unknown)}; the columns are {listing(features.names)}.",
                setting="monotonic_cst",
            )
        given = [given.get(name, 0) for name in features.names]
    if np.shape(given) != (len(features),) or any(direction not in (-1, 0, 1) for direction in given):
        raise YanagiError(
            f"monotonic_cst must give 1, -1 or 0 for each of {counted(len(features), 'column')}.",
            setting="monotonic_cst",
        )
    unordered = [column.name for column, sign in zip(features, given, strict=True) if sign and column.n_levels]
    if unordered:
        raise YanagiError(
            f"monotonic_cst names {listing(unordered)}, whose levels have no order.", setting="monotonic_cst"
        )
    if outcome.task.n_outputs > 1 and any(given):
        raise YanagiError(
            f"monotonic_cst needs a number or two classes, but there are {outcome.n_classes} classes.",
            setting="monotonic_cst",
        )
    constrained = {name for name, direction in zip(features.names, given, strict=True) if direction}
    check_other_terms("monotonic_cst", constrained, factors, "Give that term a direction too")
    flip = -1 if outcome.positive == 0 else 1
    return tuple(flip * int(direction) for direction in given)


def check_other_terms(setting: str, constrained: Collection[str], factors: Factors, remedy: str) -> None:
    """In `y ~ a + I(a^2)`, trees could get round a constraint on `a` through the other term."""
    names = factors.features.names
    for factor, span in factors.spans.items():
        held = [column for column in factor.columns if column in constrained]
        free = [names[j] for j in span if names[j] not in constrained]
        if held and free:
            raise YanagiError(
                f"{setting} cannot hold for {listing(held)}, which also enters through {listing(free)}. "
                f"{remedy}, or leave it out of the formula.",
                setting=setting,
            )


def is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def position_of(column: Any, names: list[str], setting: str) -> int:
    """Of a feature that a setting gives by name or by position."""
    if isinstance(column, str):
        if column not in names:
            raise YanagiError(f"{setting} names {column!r}; the columns are {listing(names)}.", setting=setting)
        return names.index(column)
    if isinstance(column, bool) or not isinstance(column, Integral) or not 0 <= int(column) < len(names):
        raise YanagiError(
            f"{setting} holds {column!r}, which is no name, and no position among {counted(len(names), 'column')}.",
            setting=setting,
        )
    return int(column)
