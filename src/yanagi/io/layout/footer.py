"""Where a table ends: above its totals and notes, or after as many rows as the user says."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice
from yanagi.io.cells import Cells
from yanagi.io.layout.shapes import (
    Row,
    figure_columns,
    has_figures,
    is_figure,
    is_no_answer,
    is_prose,
    n_filled,
    shown,
)
from yanagi.io.layout.totals import above_totals
from yanagi.io.options import ReadOptions, option
from yanagi.io.source import Source

_FOOT_ROWS = 200
_TELLING_ROWS = 20
_CODE = re.compile(r"(?=.*\d)\w[-\w./]*", re.ASCII)  # such as C1234 or AB-12
_NOTE_MARK = re.compile(
    r"```$|[*†‡※©]+ ?\w|[(（]?(?:sources?|(?:foot)?notes?|quelle|fuente|出典|資料|注\d*) ?[:：)）]|(?:foot)?notes$",
    re.IGNORECASE,
)


def first_rows(batches: Iterator[Cells], n_rows: int) -> Iterator[Cells]:
    """The batches, as far as so many rows."""
    for batch in batches:
        yield batch.head(n_rows)
        n_rows -= len(batch.rows)
        if n_rows <= 0:
            return


def table_rows(batches: Iterator[Cells], source: Source, options: ReadOptions) -> Iterator[Cells]:
    """The same batches, less any totals and notes at the end. Empty rows stay only if they are scored."""
    if not source.is_scored:
        batches = (batch.without_blank_rows() for batch in batches)
    kept = _without_footer(batches, source, options) if options.rows is None else first_rows(batches, options.rows)
    n_rows = 0
    first_empty = None
    first = None
    last = 0
    for batch in kept:
        if len(batch.rows):
            first = first or batch.rows[0]
            last = batch.rows[-1]
            if first_empty is None and last - first >= n_rows + len(batch.rows):
                in_turn = first + n_rows + np.arange(len(batch.rows))
                first_empty = int(in_turn[np.argmax(batch.rows.to_numpy() != in_turn)])
            n_rows += len(batch.rows)
        yield batch
    if first and first_empty:
        source.note(
            Notice(
                "empty_rows",
                count=last - first + 1 - n_rows,
                file=source.name,
                row=first_empty,
                option=option("rows", first_empty - first),
            )
        )


def _without_footer(batches: Iterator[Cells], source: Source, options: ReadOptions) -> Iterator[Cells]:
    held: list[Cells] = []  # the batches that may hold the footer
    shape = None
    n_before = 0
    for batch in batches:
        held.append(batch)
        while sum(len(later.rows) for later in held[1:]) >= _FOOT_ROWS:
            shape = shape or _Shape(Cells.joined(held), source, options)
            ready = held.pop(0)
            shape.check_one_table(ready, len(ready.rows), n_before)
            n_before += len(ready.rows)
            yield ready
    last = Cells.joined(held)
    filled = last.without_blank_rows() if source.is_scored else last
    shape = shape or _Shape(filled, source, options)
    end = shape.table_end(filled)
    shape.check_one_table(last, _count_to(last, filled, end), n_before)
    if end == len(filled.rows):
        yield last
        return
    source.note(
        Notice(
            "footer",
            count=len(filled.rows) - end,
            file=source.name,
            row=filled.rows[end],
            cells=shown(filled.texts(end, 1)[0]),
            option=option("rows", n_before + _count_to(last, filled, end + 1)),
        )
    )
    yield last.head(_count_to(last, filled, end))


def _count_to(cells: Cells, filled: Cells, n_filled_rows: int) -> int:
    """How many of the rows reach as far as so many of those that are not empty."""
    if cells is filled or not n_filled_rows:
        return n_filled_rows
    return int((cells.rows <= filled.rows[n_filled_rows - 1]).sum())


def _is_marked(row: Row) -> bool:
    return bool(_NOTE_MARK.match(next(filter(None, row), "")))


class _Shape:
    """What the rows of a table look like, from its first ones."""

    def __init__(self, cells: Cells, source: Source, options: ReadOptions) -> None:
        self.source = source
        self.missing = (*options.missing, *source.missing)
        self._top = cells.head(_TELLING_ROWS)
        self._as_text = {*options.categorical, *options.order, *source.text_columns}

    @cached_property
    def _rows(self) -> list[Row]:
        top = self._top.without_blank_rows()
        return top.texts(0, next((at for at in _after_empty_rows(top) if at > 1), len(top.rows)))

    @cached_property
    def figures(self) -> set[int]:
        names = self._top.frame.columns
        return {j for j in figure_columns(self._rows) if names[j] not in self._as_text}

    @cached_property
    def width(self) -> int:
        return max(map(n_filled, self._rows), default=0)

    def misfits(self, row: Row) -> list[str]:
        """The words in columns of figures."""
        cells = (row[j] for j in sorted(self.figures))
        return [cell for cell in cells if not is_figure(cell) and not is_no_answer(cell, self.missing)]

    def fits(self, row: Row) -> bool:
        """Whether this looks like a row of the table."""
        if any(cell in self.source.levels for cell in row if cell):
            return True
        if _is_marked(row):
            return False
        n_figures = sum(is_figure(row[j]) for j in self.figures)
        if self.width == 1:
            return not self.misfits(row)
        if n_figures > 1 and n_figures > len(self.misfits(row)):
            return True
        if self.misfits(row) or n_filled(row) == 1:
            return False
        if n_figures and (self.source.is_scored or any(row[2:])):  # or else it may be a numbered note
            return True
        is_sparse = 2 * n_filled(row) <= self.width or (self.figures and not n_figures)
        return not (is_sparse and is_prose(row))

    def is_note(self, row: Row, set_apart: bool) -> bool:
        """Whether a row that does not fit is surely no data. For scoring, it must also read like a note."""
        words = [word for word in self.misfits(row) if word[0].isalpha() or " " in word]
        if not set_apart and n_filled(row) > 1:
            return _is_marked(row) and bool(self.misfits(row))
        if _is_marked(row) or (is_prose(row) and (set_apart or bool(words))):
            return True
        if set_apart and any(len(word.split()) > 1 for word in words if word[0].isalpha()):
            return True
        if self.source.is_scored or n_filled(row) > 1 or any(map(_CODE.fullmatch, row)):
            return False
        return bool(words) or (set_apart and not has_figures(row) and (bool(self.figures) or " " in "".join(row)))

    def table_end(self, cells: Cells) -> int:
        """How many of the rows come before the totals and notes."""
        start = len(cells.rows)
        if start < 2:
            return start
        last = cells.texts(start - 1, 1)[0]
        if not _has_empty_rows(cells) and n_filled(last) > 1 and not _is_marked(last):  # as most tables end
            return above_totals(cells, lambda: self.figures, self.source)
        rows = {}
        while start > max(1, len(cells.rows) - _FOOT_ROWS):
            rows[start - 1] = cells.texts(start - 1, 1)[0]
            if self.fits(rows[start - 1]):
                break
            start -= 1
        end = len(cells.rows)
        for at in range(end - 1, start - 1, -1):
            if cells.rows[at] > cells.rows[at - 1] + 1:  # all that follows an empty row goes together
                if any(self.is_note(rows[below], True) for below in range(at, len(cells.rows))):
                    end = at
            elif at == end - 1 and self.is_note(rows[at], False):
                end = at
        return above_totals(cells.head(end), lambda: self.figures, self.source)

    def check_one_table(self, cells: Cells, end: int, n_before: int) -> None:
        """Refuse a second header below an empty row, with which another table begins."""
        filled = cells.head(end).without_blank_rows() if self.source.is_scored else cells.head(end)
        if not _has_empty_rows(filled) or not self.figures:
            return
        for at in _after_empty_rows(filled)[:_TELLING_ROWS]:
            below = filled.texts(at, 3)
            k = next((k for k, row in enumerate(below) if n_filled(row) > 1), 0)  # it may have a title
            words = self.misfits(below[k])
            if n_filled(below[k]) > 1 and not has_figures(below[k]) and any(word[0].isalpha() for word in words):
                raise YanagiError(
                    f"Row {filled.rows[at + k]:,} of {self.source.name} ({shown(below[k])}) seems to begin another "
                    f"table. Pass {option('rows', n_before + _count_to(cells, filled, at))} for the one above, "
                    f"{option('header_row', filled.rows[at + k])} for this one, or {option('missing', words)} if it "
                    "is a row of data."
                )


def _has_empty_rows(cells: Cells) -> bool:
    return len(cells.rows) > 1 and cells.rows[-1] - cells.rows[0] >= len(cells.rows)


def _after_empty_rows(cells: Cells) -> list[int]:
    return (np.flatnonzero(np.diff(cells.rows.to_numpy()) > 1) + 1).tolist()
