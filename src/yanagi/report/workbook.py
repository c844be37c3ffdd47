"""A page's tables as a workbook. It shows what the page shows, so it hides what the page hides."""

import io
import re

from yanagi.core.translation import tr, translated
from yanagi.io.workbook import workbook
from yanagi.report.page import Page, TableBlock
from yanagi.report.wording import Range

_NOT_IN_A_SHEET_NAME = re.compile(r"[\[\]:*?/\\'\x00-\x1f\U00010000-\U0010ffff]")
_LONGEST_SHEET_NAME = 31


def page_workbook(page: Page) -> bytes:
    """The headlines and a list of the sheets, and then a sheet for each table. In the current language."""
    tables = list(page.tables())
    names = [_sheet_name(number, translated(title)) for number, (title, _) in enumerate(tables, 1)]
    opening = [[each.label, each.value, each.detail] for each in page.headlines]
    opening += [[title, name, table.caption] for name, (title, table) in zip(names, tables, strict=True)]
    file = io.BytesIO()
    with workbook(file) as add_sheet:
        headers = [page.title, tr("Figure or sheet"), tr("Note")]
        add_sheet(tr("Contents")).write_as_shown(headers, _in_words(opening), range(1, 2))
        for name, (_, table) in zip(names, tables, strict=True):
            add_sheet(name).write_as_shown(*_with_ends_apart(table))
    return file.getvalue()


def _in_words(rows: list[list[str]]) -> list[list[str]]:
    return [list(map(translated, row)) for row in rows]


def _with_ends_apart(table: TableBlock) -> tuple[list[str], list[list[str]], list[int]]:
    """The headers, the rows and the numeric columns, with two columns for each interval."""
    columns: list[list[str]] = []
    numeric: list[int] = []
    for j, (header, *cells) in enumerate(zip(*_in_words([table.headers, *table.rows]), strict=True)):
        parts = [[header, *cells]]
        if j in table.numeric and any(isinstance(cell, Range) for cell in cells):
            lows, highs = zip(*(cell.ends if isinstance(cell, Range) else (cell, cell) for cell in cells), strict=True)
            parts = [[tr("{interval}, from", interval=header), *lows], [tr("{interval}, to", interval=header), *highs]]
        if j in table.numeric:
            numeric += range(len(columns), len(columns) + len(parts))
        columns += parts
    headers, *rows = map(list, zip(*columns, strict=True))
    return headers, rows, numeric


def _sheet_name(number: int, title: str) -> str:
    """The number keeps it apart from others that begin alike."""
    return f"{number} {_NOT_IN_A_SHEET_NAME.sub(' ', title)}"[:_LONGEST_SHEET_NAME].strip()
