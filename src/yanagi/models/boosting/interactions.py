"""Reads the setting `interaction_cst`."""

from collections.abc import Collection, Iterable, Sequence

from yanagi.core.errors import YanagiError
from yanagi.core.wording import listing
from yanagi.data.formula.factors import Factors
from yanagi.models.constraints import is_list, position_of
from yanagi.trees.boosting.settings import Interactions

InteractionsLike = str | Sequence[Collection[int | str]]

_MOST_COLUMNS = {"no_interactions": 1, "pairwise": 2}


def interactions_of(given: InteractionsLike, factors: Factors) -> Interactions:
    if isinstance(given, str) and given in _MOST_COLUMNS:
        return Interactions(most_columns=_MOST_COLUMNS[given])
    if not is_list(given) or not all(map(is_list, given)):
        raise _error(
            "must be a list of lists of columns, such as [['a', 'b'], ['c']], 'pairwise' or 'no_interactions'."
        )
    names = list(factors.features.names)
    groups = tuple(
        tuple(sorted({position_of(column, names, "interaction_cst") for column in group})) for group in given
    )
    _check_other_terms(groups, factors)
    return Interactions(groups=groups)


def _error(complaint: str) -> YanagiError:
    return YanagiError(f"interaction_cst {complaint}", setting="interaction_cst")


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
