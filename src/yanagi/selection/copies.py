"""The copies among the rows of a user's table, which a random split keeps on one side."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.copies import codes_of_copies, comparable, row_keys, screened_rows, shows_copies
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import Floats, Indices
from yanagi.data.frames.table import Table, take_rows
from yanagi.data.frames.values import Values


def copies_in(
    table: Table, rows: Indices | None, outcome: NDArray[Any] | None = None, predictors: Sequence[str] | None = None
) -> Indices | None:
    """For each of `rows`, or of all for None, a code that its copies share. None if there are none to speak of.

    `outcome` has a number for every row of the table. Where the `predictors` are known, rows that differ only in
    other columns, such as an id, are copies too.
    """
    if table.is_sparse:
        table = Table(comparable(table.sparse).to_matrix())
        predictors = predictors if table.has(predictors or ()) else None
    choices = [table.names]
    if predictors is not None and len(predictors) < len(table.names):
        choices.insert(0, list(predictors))
    n_rows = table.n_rows if rows is None else len(rows)
    screened = screened_rows(n_rows) if rows is None else rows[screened_rows(n_rows)]
    with collected():  # whatever is odd about a column is said where it is used
        for names in choices:
            if shows_copies(_columns(table, names, outcome, screened), n_rows):
                codes = codes_of_copies(row_keys(_columns(table, names, outcome, rows), n_rows))
                if codes is not None:
                    return codes
    return None


def comparable_numbers(values: Values) -> Floats:
    """Numbers that are equal where the values are."""
    values = values.as_labels()
    return np.where(values.missing, np.nan, values.array)


def _columns(
    table: Table, names: Sequence[str], outcome: NDArray[Any] | None, rows: Indices | None
) -> Iterator[NDArray[Any]]:
    if outcome is not None:
        yield outcome if rows is None else outcome[rows]
    if rows is not None and len(rows) < table.n_rows:
        table = Table(take_rows(table.data, rows))
    for name in names:
        try:
            values = table.values(name)
        except YanagiError:  # lists, say, which no model reads either
            continue
        yield comparable_numbers(values)
