"""Reads the setting `interaction_cst`."""

from collections.abc import Collection, Sequence

from yanagi.core.errors import YanagiError
from yanagi.data.formula.factors import Factors
from yanagi.models.constraints import check_other_terms, is_list, position_of
from yanagi.trees.boosting.settings import Interactions

InteractionsLike = str | Sequence[Collection[int | str]]

_MOST_COLUMNS = {"no_interactions": 1, "pairwise": 2}


def interactions_of(given: InteractionsLike, factors: Factors) -> Interactions:
    if isinstance(given, str) and given in _MOST_COLUMNS:
        return Interactions(most_columns=_MOST_COLUMNS[given])
    if not is_list(given) or not all(map(is_list, given)):
        raise YanagiError(
            "interaction_cst must be a list of lists of columns, such as [['a', 'b'], ['c']], 'pairwise' or "
            "'no_interactions'.",
            setting="interaction_cst",
        )
    names = list(factors.features.names)
    groups = tuple(
        tuple(sorted({position_of(column, names, "interaction_cst") for column in group})) for group in given
    )
    constrained = {names[j] for group in groups for j in group}
    check_other_terms("interaction_cst", constrained, factors, "Put that term in a group too")
    return Interactions(groups=groups)
