"""A table with the roles that its rows play in a fit."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from yanagi.core.types import ColumnLike, Indices, TableLike
from yanagi.data.frames.table import Table, take_rows

ROLES = "y", "sample_weight", "groups", "time", "offset"


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """The roles have the names of `fit`'s arguments. Each is a column's name, a value for each row, or None."""

    table: Table
    y: ColumnLike | None = None
    """The outcome, unless a formula names it."""
    sample_weight: ColumnLike | None = None
    groups: ColumnLike | None = None
    time: ColumnLike | None = None
    offset: ColumnLike | None = None
    positions: Indices | None = None
    """Each row's position in the user's table, if these are only some of its rows."""

    @classmethod
    def of(cls, data: Table | TableLike, **roles: Any) -> Self:
        """From what a user passed. pandas objects whose rows would be paired wrongly are refused."""
        table = Table.of(data)
        table.check_aligned(**roles)
        return cls(table=table, **roles)

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @property
    def roles(self) -> dict[str, Any]:
        """Those that are given, by name."""
        return {role: getattr(self, role) for role in ROLES if getattr(self, role) is not None}

    @property
    def reserved(self) -> list[str]:
        """The columns whose role keeps them from being predictors. The time may well be one."""
        return [given for role, given in self.roles.items() if isinstance(given, str) and role != "time"]

    def take(self, rows: Indices) -> Self:
        """Some rows, of the table and of every role."""
        if len(rows) == self.n_rows and np.array_equal(rows, np.arange(len(rows))):
            return self
        taken = {role: take_rows(given, rows) for role, given in self.roles.items() if not isinstance(given, str)}
        positions = rows if self.positions is None else self.positions[rows]
        return replace(self, table=Table(take_rows(self.table.data, rows)), positions=positions, **taken)
