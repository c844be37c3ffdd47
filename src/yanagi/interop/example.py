"""Rows that a model can predict. They tell what its library does not keep, such as the names of levels."""

from collections.abc import Collection

from yanagi.core.errors import YanagiError
from yanagi.core.wording import counted, listing
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import Values
from yanagi.data.names import match_names
from yanagi.models.foreign.converted import with_spaces

ASK_FOR_ROWS = "Pass some training rows as data=, in the table that the model was fitted on."


class Example:
    """A table, of which the columns in `others` are no predictors.

    If it `has_every_level`, the model will never be asked about a level that is not in it.
    """

    def __init__(self, table: Table, others: Collection[str], has_every_level: bool = False) -> None:
        self.table = table
        self.has_every_level = has_every_level
        self._others = others

    def predictors(self, names: list[str] | None, count: int) -> list[str]:
        """What the table calls each of a model's columns. Those that have no names are taken in order."""
        if names is not None and self.table.named:
            return match_names(with_spaces(names, self.table.names), self.table.names)
        found = [name for name in self.table.names if name not in self._others]
        if len(found) != count:
            raise YanagiError(
                f"The model takes {counted(count, 'column')} by position, but the table has {len(found):,}: "
                f"{listing(found, most=12)}. Give it just those, in their order, and the outcome."
            )
        return found

    def columns(self, names: list[str] | None, count: int) -> list[Values]:
        """The values in each of a model's columns."""
        return self.table.several(self.predictors(names, count))
