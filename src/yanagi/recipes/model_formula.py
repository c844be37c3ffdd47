"""The formula of the model in a workflow, which is written over the baked columns."""

from yanagi.core.errors import YanagiError
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.expression import disguise, parse_expression
from yanagi.data.formula.functions import label_columns
from yanagi.data.formula.parsing import parse_formula


def labels_in(formula: object) -> set[str]:
    """The columns that the formula takes as levels. It is read before the baked columns are known."""
    if not isinstance(formula, str):
        return set()
    aliases: dict[str, str] = {}
    disguise(formula, aliases)
    named = [key[1:] for key in aliases if key.startswith("v")]
    return label_columns(parse_formula(formula, named).factors) if named else set()


def right_side(formula: str, outcome: Outcome) -> str:
    """The recipe gives the outcome, so the model's formula may at most repeat it."""
    left, _, right = formula.rpartition("~")
    if left.strip() and parse_expression(left).label not in (outcome.label, outcome.name):
        raise YanagiError(
            f"The recipe's outcome is {outcome.label}, but the model's formula has {left.strip()}. "
            f"Write the model's formula as '~{right}'."
        )
    return f"~{right}"
