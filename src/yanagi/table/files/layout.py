"""Where the table lies in a grid of cells: below titles and units, above totals and footnotes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from yanagi.errors import YanagiError, counted, listing
from yanagi.limits import MOST_COLUMNS, check_limit
from yanagi.table.files.options import ReadOptions, option
from yanagi.table.files.source import Source
from yanagi.table.files.text import GAP_WORDS, tidy_text
from yanagi.table.names import unique_names

HEAD_ROWS = 100
_FOOT_ROWS = 10
_FIGURE = re.compile(r"[-+(−$€£¥ ]*\d[\d.,:/' -]*(?:[eE][-+]?\d+)?[ %)$€£]*")
_PLAIN_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt|合計|総計|計", re.IGNORECASE)
_NO_NAME = re.compile(r"|Unnamed: 0|\.\.\.1")

Row = list[str]


class Cells(NamedTuple):
    """Some rows of a file, as they were, and the number of each in the file."""

    frame: pl.DataFrame
    rows: pl.Series

    def columns(self) -> dict[str, pl.Series]:
        """Each without its name, since Polars would take a name such as `*` for a pattern."""
        return {series.name: series.alias("") for series in self.frame}

    @staticmethod
    def joined(parts: Sequence["Cells"]) -> "Cells":
        return Cells(pl.concat([part.frame for part in parts]), pl.concat([part.rows for part in parts]))

    def keep(self, mask: pl.Series) -> "Cells":
        return Cells(self.frame.filter(mask), self.rows.filter(mask))


@dataclass(frozen=True)
class Layout:
    """The header, and where the rows begin."""

    headers: list[str]
    """As they were written, with "" for a column that has none."""
    names: list[str]
    """Tidy and unique."""
    first_row: int
    """From 0."""

    @property
    def unnamed(self) -> list[str]:
        return [
            name for name, header in zip(self.names, self.headers, strict=True) if _NO_NAME.fullmatch(header.strip())
        ]


def _filled(row: Row) -> int:
    count = sum(map(bool, row))
    return count + (len(row) > 1 and not row[0] and count >= len(row) - 1)  # an index has no name


def _has_figures(row: Row) -> bool:
    return any(_FIGURE.fullmatch(cell) for cell in row)


def _is_labels(row: Row) -> bool:
    return not _has_figures(row) and not any(cell.lower() in GAP_WORDS for cell in row if cell)


def _shown(row: Iterable[str | None]) -> str:
    return repr(", ".join(cell for cell in row if cell)[:60])


def _find_header(head: list[Row]) -> int:
    """The first row that spans most of the table, unless a better one follows, as below group names or details."""
    present = [at for at, row in enumerate(head) if any(row)]
    width = len({j for at in present[len(present) // 2 :] for j, cell in enumerate(head[at]) if cell})
    header = next((at for at in present if 2 * _filled(head[at]) > width), present[0])
    fullest = _filled(head[header])
    for at, below in pairwise(at for at in present[:40] if at > header):
        row, after_blank = head[at], not any(head[at - 1])
        details = head[header][0].endswith(":") or _has_figures(head[header])
        if _is_labels(row) and (
            (_filled(row) > fullest and (after_blank or _has_figures(head[below])))
            or (_filled(row) == fullest and after_blank and details and _has_figures(head[below]))
        ):
            return at
        if _filled(row) >= width > 2:
            break
        fullest = max(fullest, _filled(row))
    return header


def _figure_columns(body: list[Row], width: int) -> list[int]:
    columns = ([row[j] for row in body[:20] if j < len(row) and row[j].lower() not in GAP_WORDS] for j in range(width))
    return [j for j, cells in enumerate(columns) if cells and all(map(_FIGURE.fullmatch, cells))]


def _looks_like_data(header: Row, body: list[Row]) -> bool:
    """Numbers do name columns, but then they count up: positions, years or wavelengths."""
    cells = [header[j] for j in _figure_columns(body, len(header)) if header[j]] if _has_figures(header) else []
    if not cells or not all(map(_FIGURE.fullmatch, cells)):
        return False
    if not (plain := [float(cell.replace(",", ".")) for cell in cells if _PLAIN_NUMBER.fullmatch(cell)]):
        return len(cells) == 1 or cells != sorted(set(cells))
    rising, years = plain == sorted(set(plain)), all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    positions = list(filter(None, header)) == [str(j) for j in range(len(cells))]
    return not ((years and len(set(plain)) == len(plain) > 1) or positions or (rising and len(plain) > 5))


def _is_units(row: Row, body: list[Row], width: int) -> bool:
    if _has_figures(row):
        return False
    units = [row[j] for j in _figure_columns(body, width) if j < len(row) and row[j].lower() not in GAP_WORDS]
    dashes = all(not cell.strip("-") for cell in row)
    return dashes or (bool(units) and not any(re.search(r"(?<![a-zA-Z^])\d", unit) for unit in units))


def find_layout(raw: list[Row], source: Source, options: ReadOptions) -> Layout:
    """Find the header among a file's first rows."""
    head = [list(map(str.strip, row)) for row in raw]
    if not any(map(any, head)):
        raise YanagiError(f"{source.name} is empty.")
    if options.header_row == 0:
        source.facts["header"] = "none"
        names = [f"column_{j + 1}" for j in range(max(map(len, head)))]
        return Layout(names, names, 0)
    at = options.header_row - 1 if options.header_row else _find_header(head)
    if at >= len(head) or not any(head[at]):
        raise YanagiError(f"Row {at + 1:,} of {source.name} is empty, so it cannot be the header.")
    check_limit(len(head[at]), MOST_COLUMNS, "columns", "Is the table transposed?")
    source.facts["header"] = f"row {at + 1}"
    headers, first_row, body = raw[at], at + 1, [row for row in head[at + 1 :] if any(row)]
    if options.header_row is None:
        if _looks_like_data(head[at], body):
            raise YanagiError(
                f"Row {at + 1} of {source.name} ({_shown(head[at])}) looks like data, not like a header. Pass "
                f"{option('header_row', 0)} if there is none, or {option('header_row', at + 1)} if this is it."
            )
        if above := [row for row in head[:at] if any(row) and not row[0].startswith(("sep=", "```"))]:
            source.note(
                f"Skipped {counted(len(above), 'row')} above the header of {source.name}, from {_shown(above[0])}. "
                f"To choose the header, pass {option('header_row', 1)}."
            )
    if len(body) > 2 and body[0] is head[first_row] and _is_units(body[0], body[1:], len(headers)):
        first_row += 1
        source.note(f"Skipped row {first_row} of {source.name} ({_shown(body.pop(0))}), which seems to give units.")
    one_longer = body and all(len(row) == len(headers) + 1 for row in body) and any(row[-1] for row in body)
    if one_longer and len({row[0] for row in body}) == len(body) and (_quoted_as_r(source) or body[0][0] == "1"):
        headers = ["", *headers]  # R's write.table gives its row names no header cell
    return Layout(headers, _names(headers, source, options), first_row)


def _quoted_as_r(source: Source) -> bool:
    return source.start().startswith(b'"')


def _names(headers: list[str], source: Source, options: ReadOptions) -> list[str]:
    names = [tidy_text(header) for header in headers]
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated and not options.rename_duplicates:
        raise YanagiError(
            f"More than one column of {source.name} is named {listing(repeated)}. Rename them, or pass "
            f"{option('rename_duplicates', True)} to number the later ones."
        )
    first = {name: j for j, name in reversed(list(enumerate(names))) if name}
    stand_ins = {j: name or f"column_{j + 1}" for j, name in enumerate(names) if first.get(name) != j}
    renamed = dict(zip(stand_ins, unique_names(stand_ins.values(), first), strict=True))
    return [renamed.get(j, name) for j, name in enumerate(names)]


def without_blank_rows(cells: Cells) -> Cells:
    """Rows of nothing but spaces and separators are no part of a table."""
    blank = None  # the positions of the rows that are blank so far
    for column in sorted(cells.frame, key=lambda column: (column.null_count(), column.dtype == pl.String)):
        column = column.alias("") if blank is None else column.alias("").gather(blank)
        here = column.is_null() | (column.dtype == pl.String and column.str.strip_chars() == "")
        blank = here.arg_true() if blank is None else blank.filter(here)
        if blank.is_empty():
            return cells
    return cells if blank is None else cells.keep(pl.repeat(True, len(cells.rows), eager=True).scatter(blank, False))


def without_footer(batches: Iterator[Cells], source: Source) -> Iterator[Cells]:
    """The same batches, less a row of totals and any notes at the very end."""
    last = next(batches)
    for batch in batches:
        if len(batch.rows) > 2 * _FOOT_ROWS:
            yield last
            last = batch
        else:
            last = Cells.joined([last, batch])
    n_kept = len(last.rows) - _footer_length(last, source)
    yield Cells(last.frame.head(n_kept), last.rows.head(n_kept))


def _footer_length(cells: Cells, source: Source) -> int:
    rows = cells.frame.tail(2 * _FOOT_ROWS).rows()
    numbers, end = cells.rows.tail(len(rows)).to_list(), len(rows)

    @cache
    def text(at: int) -> Row:
        return ["" if cell is None else str(cell).strip() for cell in rows[at]]

    for at in range(len(rows) - 1, max(0, len(rows) - 1 - _FOOT_ROWS), -1):
        first, *others = row = text(at)
        label = next(filter(None, row), "")
        if _TOTAL.fullmatch(label) and _has_figures(row):
            once = (cells.frame.to_series(row.index(label)).alias("").str.strip_chars() == label).sum() == 1
            end = at if once and at > 1 else end
            break
        if any(others) or _FIGURE.fullmatch(first):
            break
        among_figures = all(_FIGURE.fullmatch(above[0]) for above in map(text, range(at)) if any(above[1:]))
        set_apart = numbers[at] > numbers[at - 1] + 1 and " " in first
        if first == "```" or (others and first.lower() not in GAP_WORDS and (among_figures or set_apart)):
            end = at
    if dropped := len(rows) - end:
        what = f"from row {numbers[end]:,} ({_shown(text(end))})"
        source.note(f"Left out {counted(dropped, 'row')} of totals or notes at the end of {source.name}, {what}.")
    return dropped
