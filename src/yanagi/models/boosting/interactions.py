"""Reads the setting `interaction_cst`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from yanagi.core.errors import YanagiError
from yanagi.core.wording import counted, listing
from yanagi.data.formula.factors import Factors
from yanagi.trees.boosting.settings import Interactions

InteractionsLike = str | Sequence[Collection[int | str]]

_MOST_COLUMNS = {"no_interactions": 1, "pairwise": 2}


def interactions_of(given: InteractionsLike, factors: Factors) -> Interactions:
    if isinstance(given, str) and given in _MOST_COLUMNS:
        return Interactions(most_columns=_MOST_COLUMNS[given])
    if not _is_list(given) or not all(map(_is_list, given)):
        raise _error(
            "must be a list of lists of columns, such as [['a', 'b'], ['c']], 'pairwise' or 'no_interactions'."
        )
    names = list(factors.features.names)
    groups = tuple(tuple(sorted({_position(column, names) for column in group})) for group in given)
    _check_other_terms(groups, factors)
    return Interactions(groups=groups)


def _error(complaint: str) -> YanagiError:
    return YanagiError(f"interaction_cst {complaint}", setting="interaction_cst")


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def _position(column: Any, names: list[str]) -> int:
    if isinstance(column, str):
        if column not in names:
            raise _error(f"names {column!r}; the columns are {listing(names)}.")
        return names.index(column)
    if isinstance(column, bool) or not isinstance(column, Integral) or not 0 <= int(column) < len(names):
        raise _error(f"holds {column!r}, which is no name, and no position among {counted(len(names), 'column')}.")
    return int(column)


def _check_other_terms(groups: Iterable[tuple[int, ...]], factors: Factors) -> None:
    """In `y ~ a + I(a^2) + b`, trees that keep `a` from `b` could still join them through the other term."""
    names = factors.features.names
    listed = {names[j] for group in groups for j in group}
    for factor, span in factors.spans.items():
        held = [column for column in factor.columns if column in listed]
        free = [names[j] for j in span if names[j] not in listed]
        if held and free:
            raise _error(
                f"cannot hold for {listing(held)}, which also enters through {listing(free)}. "
                "Put that term in a group too, or leave it out of the formula."
            )
