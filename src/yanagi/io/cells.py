"""Rows of a file as they were, before any column has a meaning."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

_FEW_COLUMNS = 10


@dataclass(frozen=True)
class Cells:
    """Some rows of a file, and the number of each in the file."""

    frame: pl.DataFrame
    rows: pl.Series
    typed: dict[str, pl.Series] = field(default_factory=dict)
    """For a column that mixes text cells with numbers or dates: the values of those, and null for a text cell.

    `frame` has every cell of such a column as text.
    """

    def columns(self) -> dict[str, pl.Series]:
        """Each without its name, since Polars would take a name such as `*` for a pattern."""
        return {series.name: series.alias("") for series in self.frame}

    @staticmethod
    def joined(parts: Sequence["Cells"]) -> "Cells":
        typed = {name: pl.concat([part.typed[name] for part in parts]) for name in parts[0].typed}
        return Cells(pl.concat([part.frame for part in parts]), pl.concat([part.rows for part in parts]), typed)

    def keep(self, mask: pl.Series) -> "Cells":
        typed = {name: values.filter(mask) for name, values in self.typed.items()}
        return Cells(self.frame.filter(mask), self.rows.filter(mask), typed)

    def head(self, n_rows: int) -> "Cells":
        typed = {name: values.head(n_rows) for name, values in self.typed.items()}
        return Cells(self.frame.head(n_rows), self.rows.head(n_rows), typed)

    def texts(self, start: int, n_rows: int) -> list[list[str]]:
        """A few rows as text, without outer spaces."""
        return [[cell_text(cell).strip() for cell in row] for row in self.frame.slice(start, n_rows).rows()]

    def without_blank_rows(self) -> "Cells":
        """Less the rows of nothing but spaces and separators."""
        first = map(self.frame.to_series, range(min(self.frame.width, _FEW_COLUMNS)))
        if any(column.dtype != pl.String and not column.has_nulls() for column in first):
            return self
        blank = None  # the positions of the rows that are blank so far
        for column in sorted(self.frame, key=lambda column: (column.null_count(), column.dtype == pl.String)):
            column = column.alias("") if blank is None else column.alias("").gather(blank)
            here = _blank_places(column)
            blank = here if blank is None else blank.gather(here)
            if blank.is_empty():
                return self
        return self if blank is None else self.keep(pl.repeat(True, len(self.rows), eager=True).scatter(blank, False))


def _blank_places(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null().arg_true()
    places = ((column < "!") | (column > "~")).fill_null(True).arg_true()  # comparing is far quicker than stripping
    return places.filter(column.gather(places).str.strip_chars().fill_null("") == "")


def cell_text(cell: Any) -> str:
    """A cell of any type in its plain spelling, with every digit."""
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    if isinstance(cell, dt.timedelta):
        hours, rest = divmod(abs(cell), dt.timedelta(hours=1))
        sign = "-" if cell.days < 0 else ""
        return f"{sign}{hours}:{str(rest).partition(':')[2]}"
    return str(cell)
