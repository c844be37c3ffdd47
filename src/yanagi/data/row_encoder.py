"""One row's cells as numbers, without the cost of making a table of them."""

import datetime
from collections.abc import Mapping
from typing import Any

from yanagi.data.column import Column
from yanagi.data.frames.table import vector_values
from yanagi.data.frames.values import DATED, is_pandas
from yanagi.data.zones import MICROSECONDS_A_DAY

_MISSING = float("nan")
_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_ISO_DATE_LENGTH = len("2024-01-31")


class RowEncoder:
    """The usual cells take a short way. Any other goes through `Column.encode`, with its warnings and errors."""

    def __init__(self, columns: tuple[Column, ...]) -> None:
        self._columns = [(column.name, _shortcuts(column), column) for column in columns]

    def encode(self, row: Mapping[str, Any]) -> list[float]:
        """Raises KeyError for a column that the row lacks."""
        cells = []
        for name, codes, column in self._columns:
            cell = row[name]
            kind = type(cell)
            if codes is None:
                cells.append(float(cell) if kind is float or kind is int else _unusual(column, cell))
            elif (kind is str or kind is int) and cell in codes:
                cells.append(codes[cell])
            else:
                cells.append(_unusual(column, cell))
        return cells


def _shortcuts(column: Column) -> dict[Any, float] | None:
    """The code of each string or integer that is a level, or None for a column whose numbers are their own encoding."""
    if not column.has_levels and column.kind in ("number", "boolean"):
        return None
    return {level: float(code) for code, level in enumerate(column.levels) if type(level) in (str, int)}


def _unusual(column: Column, cell: Any) -> float:
    if cell is None or (type(cell) is float and cell != cell):
        return _MISSING
    if type(cell) is bool and column.kind == "boolean":
        return float(cell)
    if is_pandas(cell, "Interval"):  # a band of `pandas.cut`, which a table's category holds as text
        cell = str(cell)
    if type(cell) in (str, int) and column.has_levels and not column.takes_any_string:
        return column.encode_level(cell)
    if column.kind in DATED and column.time_zone is None:
        moment = _moment(cell)
        if moment is not None:
            return (moment - _EPOCH) // _MICROSECOND / MICROSECONDS_A_DAY
    return float(column.encode(vector_values([cell], column.name))[0])


def _moment(cell: Any) -> datetime.datetime | None:
    """A date, a time without a zone, or a date as JSON carries it."""
    if type(cell) is str and len(cell) == _ISO_DATE_LENGTH and cell[4] == cell[7] == "-":
        try:
            return datetime.datetime.fromisoformat(cell)
        except ValueError:
            return None
    if type(cell) is datetime.date:
        return datetime.datetime(cell.year, cell.month, cell.day)
    return cell if type(cell) is datetime.datetime and cell.tzinfo is None else None
