"""Where a table begins in a grid of cells: its header, which may be several rows, below any titles."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise, takewhile
from typing import Literal

from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_COLUMNS, check_limit
from yanagi.core.notices import Examples, Notice
from yanagi.data.names import unique_names
from yanagi.data.spelling.text import MISSING_WORDS, tidy_text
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
from yanagi.io.options import ReadOptions, option
from yanagi.io.source import Source

_HEAD_ROWS = 100
_MOST_HEADER_ROWS = 6
_PLAIN_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NO_NAME = re.compile(r"|Unnamed: 0|\.\.\.1")
_LOOSE_DIGIT = re.compile(r"(?<![a-zA-Z^])\d")  # not that of m2 or Q1
_UNIT = re.compile(
    r"[(\[（].*[)\]）]|[%°℃$€£¥µ]\w{0,2}|\w{1,4}/\w{1,4}|[kmcn]?[mgls][23²³]?|[kM]?Wh?|h|min|ft|lbs?|USD|EUR|GBP|JPY"
    r"|years|months|days|hours|minutes|seconds|[円人個歳]"
)
_SURVEY_MONKEY = ("Response", "Open-Ended Response")
_QUALTRICS = '{"ImportId":'

Span = tuple[range, int]
"""The rows that a workbook's merged cell covers, and its first column."""


@dataclass(frozen=True)
class Layout:
    """The header, and where the rows begin."""

    headers: list[str]
    """As they were written, with "" for a column that has none."""
    names: list[str]
    """Tidy and unique."""
    first_row: int
    """From 0."""
    figures: list[int]
    """The columns whose first cells are figures."""

    @property
    def unnamed(self) -> list[str]:
        return [
            name for name, header in zip(self.names, self.headers, strict=True) if _NO_NAME.fullmatch(header.strip())
        ]


def head_length(options: ReadOptions) -> int:
    """How many rows `find_layout` wants to see."""
    return _HEAD_ROWS + max(options.header_rows, default=0)


def find_layout(raw: list[Row], source: Source, options: ReadOptions, merged: Sequence[Span] = ()) -> Layout:
    """Find the header among a file's first rows."""
    head = [list(map(str.strip, row)) for row in raw]
    if not any(map(any, head)):
        raise YanagiError(f"{source.name} is empty.")
    if options.header_row == 0:
        source.facts["header"] = "none"
        names = [f"column_{j + 1}" for j in range(max(map(len, head)))]
        return Layout(names, names, 0, figure_columns(head))
    check_limit(max(map(len, head)), MOST_COLUMNS, "columns", "Is the table transposed?")
    rows = _header_rows(head, source, options, merged)
    source.facts["header"] = _rows_text(rows)
    headers = raw[rows[0]] if len(rows) == 1 else _joined([head[at] for at in rows])
    body = _body(head, rows[-1] + 1)
    one_longer = body and all(len(row) == len(headers) + 1 for row in body) and any(row[-1] for row in body)
    if one_longer and len({row[0] for row in body}) == len(body) and (_quoted_as_r(source) or body[0][0] == "1"):
        headers = ["", *headers]  # R's write.table gives its row names no header cell
    return Layout(headers, _names(headers, source, options), rows[-1] + 1, figure_columns(body))


def _rows_text(rows: list[int]) -> str:
    return f"row {rows[0] + 1}" if len(rows) == 1 else f"rows {rows[0] + 1} to {rows[-1] + 1}"


def _header_rows(head: list[Row], source: Source, options: ReadOptions, merged: Sequence[Span]) -> list[int]:
    """Their positions. A list from the user is taken as it is, and one number as the row of names."""
    rows = [number - 1 for number in options.header_rows]
    for at in rows[:1] + rows[-1:]:
        if at >= len(head) or not any(head[at]):
            raise YanagiError(f"Row {at + 1:,} of {source.name} is empty, so it cannot be the header.")
    if rows and not isinstance(options.header_row, int):
        return rows
    if not rows:
        rows = _survey_header(head, source) or _with_rows_above(head, _row_of_names(head))
        if len(rows) == 1 and _looks_like_data(head[rows[0]], _body(head, rows[0] + 1)):
            raise YanagiError(
                f"Row {rows[0] + 1} of {source.name} ({shown(head[rows[0]])}) looks like data, not like a header. "
                f"Pass {option('header_row', 0)} if there is none, or {option('header_row', rows[0] + 1)} if this "
                "is it."
            )
        above = [row for row in head[: rows[0]] if any(row) and not row[0].startswith(("sep=", "```"))]
        if above:
            source.note(
                Notice(
                    "rows_above_header",
                    count=len(above),
                    file=source.name,
                    cells=shown(above[0]),
                    option=option("header_row", 1),
                )
            )
    else:
        survey = _survey_header(head[rows[0] :], source)
        if survey:
            rows = [rows[0] + at for at in survey]
    rows += _rows_merged_below(head, rows[-1], merged)
    rows += _rows_below(head, rows, source, options)
    if len(rows) > 1:
        source.note(
            Notice(
                "header_of_several_rows",
                file=source.name,
                first=rows[0] + 1,
                last=rows[-1] + 1,
                cells=shown(head[rows[-1]]),
                option=option("header_row", [at + 1 for at in rows[:-1]]),
            )
        )
    return rows


def _body(head: list[Row], start: int) -> list[Row]:
    """The rows from `start`, up to an empty one that has two rows above it, as notes may follow that."""
    body: list[Row] = []
    for row in head[start:]:
        if any(row):
            body.append(row)
        elif len(body) > 1:
            break
    return body


def _filled(row: Row) -> int:
    count = n_filled(row)
    has_index = len(row) > 1 and not row[0] and count >= len(row) - 1  # an index has no name
    return count + 1 if has_index else count


def _is_labels(row: Row) -> bool:
    return not has_figures(row) and not any(cell.lower() in MISSING_WORDS for cell in row if cell)


def _row_of_names(head: list[Row]) -> int:
    """The first row that spans most of the table, unless a better one follows, as below group names or details."""
    present = [at for at, row in enumerate(head) if any(row)]
    wide = [at for at in present if n_filled(head[at]) > 1]
    if wide and not has_figures(head[wide[-1]]) and is_prose(head[wide[-1]]):
        with_figures = [at for at in wide if has_figures(head[at])]
        while len(with_figures) > 1 and wide[-1] > with_figures[-1] and is_prose(head[wide[-1]]):
            wide.pop()
    if len(wide) > 1:  # the notes below a short table say nothing of its width
        end = next((at for at in range(wide[-1], len(head)) if not any(head[at])), len(head))
        present = [at for at in present if at < end]
    width = len({j for at in present[len(present) // 2 :] for j, cell in enumerate(head[at]) if cell})
    header = next((at for at in present if 2 * _filled(head[at]) > width), present[0])
    fullest = _filled(head[header])
    for at, below in pairwise(at for at in present[:40] if at > header):
        row = head[at]
        after_blank = not any(head[at - 1])
        details = head[header][0].endswith(":") or has_figures(head[header])
        if _is_labels(row) and (
            (_filled(row) > fullest and (after_blank or has_figures(head[below])))
            or (_filled(row) == fullest and after_blank and details and has_figures(head[below]))
        ):
            return at
        if _filled(row) >= width > 2 or (_filled(row) >= width > 1 and has_figures(row) and not details):
            break
        fullest = max(fullest, _filled(row))
    return header


def _survey_header(head: list[Row], source: Source) -> list[int]:
    """Qualtrics and SurveyMonkey each mark the last row of their header. The answers below may all be text."""
    present = [at for at, row in enumerate(head) if any(row)]
    for k, at in enumerate(present[1:_MOST_HEADER_ROWS], 1):
        row = head[at]
        if all(cell.startswith(_QUALTRICS) for cell in row if cell):
            return present[max(0, k - 2) : k + 1]
        words = set(filter(None, row))
        is_translated = len(words) == 1 and n_filled(row) == len(row) - 1 > 1 and len(present) > k + 3
        marked = words.intersection(_SURVEY_MONKEY) or (words if is_translated and not source.is_scored else set())
        is_answer = any(is_figure(word) or is_no_answer(word) or word in source.levels for word in marked)
        recurs = is_answer or any(marked.intersection(below) for below in head[at + 1 :])
        is_below_names = n_filled(head[at - 1]) > 1 and all(n_filled(above) < 2 for above in head[: at - 1])
        if marked and not recurs and not row[0] and is_below_names:
            return [at - 1, at]
    return []


def _is_partial(rows: list[Row]) -> bool:
    """Whether these rows leave a column without a name of its own. An index needs none."""
    names = rows[0] if len(rows) == 1 else _joined(rows)
    return not all(names[1:]) or len(set(names)) < len(names)


def _with_rows_above(head: list[Row], at: int) -> list[int]:
    """The row of names, and the rows of group names above it that it needs to tell its columns apart."""
    rows = [at]
    while rows[0] and len(rows) < _MOST_HEADER_ROWS:
        above = head[rows[0] - 1]
        if not any(above[1:]) or above[0].endswith(":") or len(above) > len(head[at]):
            break
        names = _joined([head[k] for k in rows])
        if len(set(filter(None, _joined([above, *(head[k] for k in rows)])))) <= len(set(filter(None, names))):
            break
        rows.insert(0, rows[0] - 1)
    return rows


def _rows_merged_below(head: list[Row], at: int, merged: Sequence[Span]) -> range:
    """The header is as tall as its first cell. A merged cell further right may be a remark beside the table."""
    first = next(j for j, cell in enumerate(head[at]) if cell)
    for rows, column in merged:
        if column == first and at in rows and len(rows) <= _MOST_HEADER_ROWS:
            return range(at + 1, min(rows.stop, len(head)))
    return range(0)


def _rows_below(head: list[Row], rows: list[int], source: Source, options: ReadOptions) -> list[int]:
    """The header's further rows, such as units: words, above columns of figures."""
    below = [at for at in range(rows[-1] + 1, len(head)) if any(head[at])][:_MOST_HEADER_ROWS]
    header = [head[at] for at in rows]
    if len(below) > 1 and _names_years(head[below[0]], header) and head[below[1]][0]:
        return below[:1]
    worded = list(takewhile(lambda at: not has_figures(head[at]), below))
    if not worded or worded == below:
        return []
    body = _body(head, worded[-1] + 1)
    as_text = {*options.categorical, *options.order, *source.text_columns}
    named_as_text = {j for row in header for j, name in enumerate(row) if name in as_text}
    figures = [j for j in figure_columns(body) if j not in named_as_text]
    found: list[int] = []
    for at in worded:
        verdict = _judge(head[at], header, body, figures, source, options)
        if verdict == "data":
            break
        if verdict == "doubtful" and source.is_scored:
            numbers = [k + 1 for k in (*rows, *found, at)]
            words = [head[at][j] for j in figures if j < len(head[at]) and head[at][j]]
            raise YanagiError(
                f"Row {at + 1} of {source.name} ({shown(head[at])}) has words where the rows below have figures. Pass "
                f"{option('header_row', numbers)} if it belongs to the header, or {option('missing', words)} if it "
                "is data."
            )
        found.append(at)
        header.append(head[at])
    return found


def _names_years(row: Row, header: list[Row]) -> bool:
    """As in `Region,Sales,` above `,2023,2024`."""
    years = list(dropwhile(lambda cell: not cell, row))
    return 1 < len(years) < len(row) and all(map(_YEAR.fullmatch, years)) and _is_partial(header)


def _judge(
    row: Row, header: list[Row], body: list[Row], figures: list[int], source: Source, options: ReadOptions
) -> Literal["header", "data", "doubtful"]:
    """What a row without figures is, between a header and the rows with figures."""
    if n_filled(row) > 1 and all(re.fullmatch(r":?-{3,}:?|", cell) for cell in row):
        return "header"  # a rule
    cells = {j: cell for j, cell in enumerate(row) if cell and cell.lower() not in MISSING_WORDS}
    if len(header) > 1 and list(cells) == [0] and not any(above[0] for above in header):
        return "header"  # where pandas puts the name of the index
    words = [cell for j, cell in cells.items() if j in figures]
    texts = {j: cell for j, cell in cells.items() if j not in figures}
    recurs = any(below[j : j + 1] == [cell] for below in body for j, cell in cells.items())
    is_known = recurs or any(cell in source.levels for cell in texts.values())
    if not words or is_known or any(is_no_answer(word, (*options.missing, *source.missing)) for word in words):
        return "data"
    if all(map(_UNIT.fullmatch, words)):
        return "header"
    with_digits = [word for word in words if re.search(r"\d", word) and not is_prose([word])]
    if any(map(_LOOSE_DIGIT.search, with_digits)) or (with_digits and texts and not _is_partial(header)):
        return "data"  # such as <0.1 or the code A1, but not a question
    if len(set(words)) > 1 and (not texts or _is_partial(header)):
        return "header"
    if _is_partial(header) and not _is_partial([*header, row]):
        return "header"
    return "doubtful" if len(body) > 1 else "data"


def _joined(rows: list[Row]) -> Row:
    """One name for each column, from a header of several rows.

    A row that names every column differently is enough. Otherwise a name is the column's cells from the top down,
    as many as tell it from the others, and a group's name reaches over the empty cells to its right.
    """
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows if any(row)]
    n_named = sum(map(any, zip(*rows, strict=True)))
    for row in rows:
        if len(set(filter(None, row))) == n_named:
            return row
    is_one_word = n_filled(rows[0]) > 1 and len(set(filter(None, rows[0]))) == 1
    if is_one_word and sum(map(any, zip(*rows[1:], strict=True))) == n_named:
        return _joined(rows[1:])  # such as the one station of a weather table
    paths: list[Row] = []
    for cells in zip(*rows, strict=True):
        top = next((k for k, cell in enumerate(cells) if cell), 0)
        paths.append([*paths[-1][:top], *cells[top:]] if paths else list(cells))
    parts = [tuple(dict.fromkeys(filter(None, path))) for path in paths]
    n_sharing = Counter(path[:length] for path in parts for length in range(1, len(path) + 1))
    lengths = (next((n for n in range(1, len(path)) if n_sharing[path[:n]] == 1), len(path)) for path in parts)
    return [" ".join(path[:length]) for path, length in zip(parts, lengths, strict=True)]


def _looks_like_data(header: Row, body: list[Row]) -> bool:
    """Numbers do name columns, but then they count up: positions, years or wavelengths."""
    figures = figure_columns(body) if has_figures(header) else []
    cells = [header[j] for j in figures if j < len(header) and header[j]]
    if not cells or not all(map(is_figure, cells)):
        return False
    plain = [float(cell.replace(",", ".")) for cell in cells if _PLAIN_NUMBER.fullmatch(cell)]
    if not plain:
        return len(cells) == 1 or cells != sorted(set(cells))
    rising = plain == sorted(set(plain))
    years = all(map(_YEAR.fullmatch, cells))
    positions = list(filter(None, header)) == [str(j) for j in range(len(cells))]
    return not ((years and len(set(plain)) == len(plain) > 1) or positions or (rising and len(plain) > 5))


def _quoted_as_r(source: Source) -> bool:
    return source.start().startswith(b'"')


def _names(headers: list[str], source: Source, options: ReadOptions) -> list[str]:
    names = [tidy_text(header) for header in headers]
    first = {name: j for j, name in reversed(list(enumerate(names))) if name}
    stand_ins = {j: name or f"column_{j + 1}" for j, name in enumerate(names) if first.get(name) != j}
    renamed = dict(zip(stand_ins, unique_names(stand_ins.values(), first), strict=True))
    numbered = [new for j, new in renamed.items() if names[j]]
    if numbered and not options.rename_duplicates:
        repeated = dict.fromkeys(names[j] for j in renamed if names[j])
        source.note(
            Notice("repeated_names", file=source.name, names=Examples.of(repeated), numbered=Examples.of(numbered))
        )
    return [renamed.get(j, name) for j, name in enumerate(names)]
