"""A sheet of a workbook as cells that keep their types."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotLoaded,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice
from yanagi.core.wording import listing
from yanagi.io.cells import Cells, cell_text
from yanagi.io.layout.footer import table_rows
from yanagi.io.layout.header import Layout, find_layout, head_length
from yanagi.io.options import ReadOptions, option
from yanagi.io.sizes import STRAY_REMEDY, check_workbook, pieces
from yanagi.io.source import Source

_DTYPES = {
    float: pl.Float64,
    int: pl.Float64,
    bool: pl.Boolean,
    dt.date: pl.Date,
    dt.datetime: pl.Datetime,
    dt.time: pl.Time,
    dt.timedelta: pl.Duration,
}
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d?)M(\d\d?(?:\.\d+)?)S")

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of its first cell and of its last, from 0."""


def read_sheet(source: Source, options: ReadOptions) -> tuple[Layout, Cells]:
    """The table in the sheet that the user names, or else in the first that holds one."""
    check_workbook(source)
    source.file.seek(0)
    try:
        sheet = _chosen_sheet(source, options.sheet)
    except CalamineError as problem:
        cause = str(problem).splitlines()[0]
        raise YanagiError(f"Cannot read {source.name} as a workbook: {cause}. {STRAY_REMEDY}") from problem
    source.facts["sheet"] = sheet.name
    n_above, n_left = sheet.start or (0, 0)
    rows: list[list[Any]] = sheet.to_python(preserve_errors=True, empty_as_none=True)
    if _is_ods(source):
        rows = [list(map(_with_ods_duration, row)) for row in rows]
    rows[:0] = [[None] * sheet.width for _ in range(n_above)]
    while rows and not any(map(_text, rows[-1])):
        rows.pop()
    merges = [
        (top, min(bottom + 1, len(rows)), left - n_left, min(right - n_left + 1, sheet.width))
        for (top, left), (bottom, right) in _merges(sheet, source)
        if top < len(rows) and 0 <= left - n_left < sheet.width
    ]
    del sheet
    for top, bottom, left, _ in merges:
        if bottom > top + 1 and not _is_alone(rows[top:bottom], left):
            for row in rows[top:bottom]:
                row[left] = rows[top][left]
    head = [list(map(_text, row)) for row in rows[: head_length(options)]]
    layout = find_layout(head, source, options, [(range(top, bottom), left) for top, bottom, left, _ in merges])
    for top, bottom, left, right in merges:
        if top >= layout.first_row and right > left + 1 and not _is_alone(rows[top:bottom], left):
            for row in rows[top:bottom]:
                row[left + 1 : right] = [row[left] if header else None for header in layout.headers[left + 1 : right]]
    numbers = pl.int_range(layout.first_row + 1, len(rows) + 1, eager=True)
    cells = _cells(rows[layout.first_row :], numbers, layout.names)
    (table,) = table_rows(iter([cells]), source, options)
    if len(table.rows) < len(cells.rows):  # what was left out has no say in the types
        table = _cells([rows[number - 1] for number in table.rows], table.rows, layout.names)
    return layout, table


def _is_alone(rows: list[list[Any]], column: int) -> bool:
    """Whether a merged cell has its rows to itself, as a title or a note does."""
    return len(rows[0]) > 1 and all(cell is None for row in rows for j, cell in enumerate(row) if j != column)


def _chosen_sheet(source: Source, wanted: str | int | None) -> CalamineSheet:
    book = CalamineWorkbook.from_filelike(source.file)
    names = book.sheet_names
    with_merges = not _is_ods(source) and _may_have_merges(source)

    def load(name: str) -> CalamineSheet:
        return book.get_sheet_by_name(name, load_merged_cells=with_merges)

    if wanted is not None:
        numbers = [str(k + 1) for k in range(len(names))]
        if wanted not in names and str(wanted) not in numbers:
            raise YanagiError(f"{source.name} has no sheet {wanted!r}. Its sheets are {listing(names, most=20)}.")
        return load(str(wanted) if wanted in names else names[int(wanted) - 1])
    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    filled = [sheet for sheet in map(load, visible) if sheet.height]
    if not filled:
        raise YanagiError(f"{source.name} is empty.")
    chosen = next((sheet for sheet in filled if sheet.width > 1 and sheet.height > 1), filled[0])
    others = [sheet.name for sheet in filled if sheet is not chosen]
    if others:
        source.note(
            Notice(
                "sheet_chosen",
                file=source.name,
                sheet=chosen.name,
                others=Examples.of(others),
                option=option("sheet", others[0]),
            )
        )
    return chosen


def _is_ods(source: Source) -> bool:
    if not zipfile.is_zipfile(source.file):
        return False
    with zipfile.ZipFile(source.file) as archive:
        return "content.xml" in archive.namelist()


def _may_have_merges(source: Source) -> bool:
    """To list them, calamine parses a sheet a second time. A search is far quicker."""
    if not zipfile.is_zipfile(source.file):
        return True
    with zipfile.ZipFile(source.file) as archive:
        sheets = [name for name in archive.namelist() if name.startswith("xl/worksheets/")]
        for name in sheets:
            with archive.open(name) as sheet:
                if name.endswith(".bin") or any(b"mergeCell" in piece for piece in pieces(sheet)):
                    return True
    return not sheets


def _merges(sheet: CalamineSheet, source: Source) -> list[Merge]:
    try:
        return list(_ods_merges(source, sheet.name)) if _is_ods(source) else sheet.merged_cell_ranges
    except MergedCellsNotLoaded:
        return []


def _ods_merges(source: Source, sheet: str) -> Iterator[Merge]:
    """Calamine reports those of every other format."""

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS_TABLE}number-{what}", "1"))

    with zipfile.ZipFile(source.file) as archive:
        content = archive.read("content.xml")
    if b"-spanned=" not in content:
        return
    for table in ElementTree.fromstring(content).iter(f"{_ODS_TABLE}table"):
        top = 0
        for row in table.iter(f"{_ODS_TABLE}table-row") if table.get(f"{_ODS_TABLE}name") == sheet else ():
            left = 0
            for cell in row:
                last = top + count(cell, "rows-spanned") - 1, left + count(cell, "columns-spanned") - 1
                if last != (top, left):
                    yield (top, left), last
                left += count(cell, "columns-repeated")
            top += count(row, "rows-repeated")


def _with_ods_duration(cell: Any) -> Any:
    """Calamine leaves a duration that is no time of day as it is stored, such as PT36H00M00S."""
    match = _ODS_DURATION.fullmatch(cell) if isinstance(cell, str) else None
    if not match:
        return cell
    duration = dt.timedelta(hours=int(match[2]), minutes=int(match[3]), seconds=float(match[4]))
    return -duration if match[1] else duration


def _text(cell: Any) -> str:
    return cell.value if isinstance(cell, CellError) else cell_text(cell)


def _cells(rows: list[list[Any]], numbers: pl.Series, names: list[str]) -> Cells:
    columns = {}
    typed: dict[str, pl.Series] = {}
    for j, name in enumerate(names):
        cells = [row[j] for row in rows]
        kinds = set(map(type, cells)) - {type(None)}
        values = _typed_values(cells, kinds) if kinds & _DTYPES.keys() else None
        if values is None or (len(kinds) > 1 and values.has_nulls()):
            texts = cells if kinds <= {str} else list(map(_text, cells))
            text = pl.Series("", texts, pl.String).replace("", None)
            if values is None or values.null_count() > text.null_count():
                columns[name] = text
                typed |= {} if values is None else {name: values}
                continue
        columns[name] = values
    return Cells(pl.DataFrame(columns), numbers, typed)


def _typed_values(cells: list[Any], kinds: set[type]) -> pl.Series:
    """The cells of the column's commonest type but text, with null for the others."""
    if len(kinds & _DTYPES.keys()) > 1:
        if kinds & {dt.time, dt.timedelta}:
            cells = list(map(_as_duration, cells))
        if dt.datetime in kinds:  # a moment at midnight comes as a date
            cells = [dt.datetime.combine(cell, dt.time()) if type(cell) is dt.date else cell for cell in cells]
    if len(kinds) == 1:
        dtype = _DTYPES[next(iter(kinds))]
    else:
        dtypes = [_DTYPES.get(type(cell)) for cell in cells]
        dtype = max(dict.fromkeys(_DTYPES.values()), key=dtypes.count)
        cells = [cell if found is dtype else None for cell, found in zip(cells, dtypes, strict=True)]
    values = pl.Series("", cells, dtype)
    if dtype == pl.Float64 and ((values == values.floor()) & (values.abs() < 2**53)).all():
        return values.cast(pl.Int64)
    return values


def _as_duration(cell: Any) -> Any:
    """A cell formatted as a time of day comes as a date once it passes 24 hours, counted from the calendar's start."""
    if isinstance(cell, dt.time):
        return dt.datetime.combine(dt.date.min, cell) - dt.datetime.min
    if isinstance(cell, dt.date) and cell.year in (1900, 1904):
        moment = cell if isinstance(cell, dt.datetime) else dt.datetime.combine(cell, dt.time())
        return moment - (dt.datetime(1904, 1, 1) if cell.year == 1904 else dt.datetime(1899, 12, 31))
    return cell
