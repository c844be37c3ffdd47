"""The rows that sum a table up at its end: totals, averages and the like."""

import math
import re
from collections.abc import Callable, Collection
from typing import Any

import polars as pl

from yanagi.core.notices import Notice
from yanagi.io.cells import Cells
from yanagi.io.layout.shapes import Row, has_figures, is_figure, shown
from yanagi.io.source import Source

_LABELS = {
    "sum": r"(?:grand )?totals?|sum|summe|gesamt|合計|総計|計",
    "mean": r"average|avg|mean|mittelwert|durchschnitt|平均値?",
    "median": r"median|中央値",
    "min": r"min(?:imum)?|最小値?",
    "max": r"max(?:imum)?|最大値?",
    "std": r"sd|st(?:an)?d(?:ard)?\.? ?(?:dev(?:iation)?)?|標準偏差",
    "count": r"count|件数",
}
"""By the name of the method of a Polars series that computes it."""
_LABEL = re.compile(f"(?:{'|'.join(f'(?P<{name}>{words})' for name, words in _LABELS.items())})[.:]?", re.IGNORECASE)
_TELLING_ALONE = ("sum", "mean")  # Max is also a name, and SD a state
_FEWEST_ROWS = 3  # that can bear out a row which no label calls a total
_SUM_TOLERANCE = 1e-4
_ROUNDING = 0.01


def above_totals(cells: Cells, figures: Callable[[], Collection[int]], source: Source) -> int:
    """How many of the rows come before those that sum them up. `figures` finds the columns of figures."""
    end = len(cells.rows)
    start = end
    while start > 2 and _statistic(cells, start - 1, source):
        start -= 1
    doubtful = None
    for at in range(start, end):
        statistic = _statistic(cells, at, source)
        if statistic and (statistic in _TELLING_ALONE or at < end - 1):
            if _is_summary(cells, at, statistic, figures(), source):
                return at
            if doubtful is None and statistic in _TELLING_ALONE:
                doubtful = at
    if start == end > _FEWEST_ROWS and _is_unlabelled_total(cells):
        if not source.is_scored:
            return end - 1
        doubtful = end - 1
    if doubtful is not None:
        row = cells.texts(doubtful, 1)[0]
        source.note(Notice("maybe_totals", file=source.name, row=cells.rows[doubtful], cells=shown(row)))
    return end


def _label(row: Row) -> str:
    return next(filter(None, row), "")


def _statistic(cells: Cells, at: int, source: Source) -> str | None:
    """What a row's label says that it holds. A label that the model or another row has is a level."""
    row = cells.texts(at, 1)[0]
    label = _label(row)
    match = _LABEL.fullmatch(label)
    if not match or not has_figures(row) or label in source.levels:
        return None
    labels = cells.frame.to_series(row.index(label)).alias("")
    return match.lastgroup if (labels.str.strip_chars() == label).sum() == 1 else None


def _is_summary(cells: Cells, at: int, statistic: str, figures: Collection[int], source: Source) -> bool:
    """The figures must bear the label out, unless that is a total in a file to learn from, or stands among figures."""
    row = cells.texts(at, 1)[0]
    if row.index(_label(row)) in figures or (statistic == "sum" and not source.is_scored):
        return True
    columns = [cells.frame.to_series(j).head(at + 1) for j in figures if row[j]]
    n_borne_out = sum(_ends_with(statistic, column) for column in columns)
    if statistic == "sum":
        return n_borne_out > 0  # its other cells may be rates
    return at >= _FEWEST_ROWS and 2 * n_borne_out > len(columns)


def _is_unlabelled_total(cells: Cells) -> bool:
    """Whether the last row holds only sums, and leaves empty a column that every other row fills."""
    row = cells.texts(len(cells.rows) - 1, 1)[0]
    if all(row) or not all(is_figure(cell) for cell in row if cell):
        return False
    columns = list(zip(row, cells.frame, strict=True))
    if not any(not cell and column.head(-1).null_count() == 0 for cell, column in columns):
        return False
    filled = [column for cell, column in columns if cell]
    return all(_ends_with("sum", column) and not _ends_with("max", column) for column in filled)


def _ends_with(statistic: str, column: pl.Series) -> bool:
    """Whether the last cell is this statistic of those above, with either decimal mark."""
    column = column.alias("")
    readings = [column] if column.dtype.is_numeric() else []
    for mark in ".," if column.dtype == pl.String else "":
        digits = column.str.replace_all(f"[^-0-9{mark}]", "").str.replace(",", ".", literal=True)
        readings.append(digits.cast(pl.Float64, strict=False))
    compute: Callable[[pl.Series], Any] = getattr(pl.Series, statistic)
    tolerance = _SUM_TOLERANCE if statistic == "sum" else _ROUNDING
    for values in readings:
        expected = compute(values.head(-1))
        if values[-1] is None or expected is None or (statistic == "sum" and not expected):
            continue
        if math.isclose(expected, values[-1], rel_tol=tolerance):
            return True
    return False
