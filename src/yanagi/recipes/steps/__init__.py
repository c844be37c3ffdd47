"""The steps of a recipe. Each is a frozen set of settings; what it learns is kept apart, as plain values."""

from yanagi.recipes.steps.base import Context, Fact, Step
from yanagi.recipes.steps.dates import DateParts
from yanagi.recipes.steps.filters import Drop, DropConstant, DropCorrelated
from yanagi.recipes.steps.impute import Impute
from yanagi.recipes.steps.levels import Dummy, Lump, OrdinalScore
from yanagi.recipes.steps.numbers import Interact, Log, Normalize
from yanagi.recipes.steps.target import TargetEncode
from yanagi.recipes.steps.text import Text
from yanagi.recipes.steps.users import UsersStep

STEPS: dict[str, type[Step]] = {
    step.name: step
    for step in (
        *(Log, Normalize, Impute, DateParts, Interact),
        *(OrdinalScore, Dummy, Lump, TargetEncode, Text),
        *(Drop, DropConstant, DropCorrelated, UsersStep),
    )
}

__all__ = ["STEPS", "Context", "Fact", "Step"]
