"""A sheet of a workbook as cells of text."""

from functools import partial
from typing import Any

import fastexcel
import polars as pl

from yanagi.errors import YanagiError, listing
from yanagi.native.threads import Threads
from yanagi.table.files.layout import HEAD_ROWS, Cells, Layout, find_layout, without_blank_rows
from yanagi.table.files.options import ReadOptions, option
from yanagi.table.files.sizes import STRAY_REMEDY, check_workbook
from yanagi.table.files.source import Source
from yanagi.table.files.standard import looks_grouped


def read_sheet(source: Source, options: ReadOptions) -> tuple[Layout, Cells]:
    """The table in the sheet that the user names, or else in the first that holds one."""
    check_workbook(source)
    source.file.seek(0)
    try:
        load = partial(_chosen_sheet, source.file.read(), source, options.sheet)
        as_text, as_numbers = Threads().map(load, ("string", "float"))
    except fastexcel.FastExcelError as problem:
        cause = str(problem).splitlines()[0]
        raise YanagiError(f"Cannot read {source.name} as a workbook: {cause}. {STRAY_REMEDY}") from problem
    source.facts["sheet"] = as_text.name
    text, numbers = as_text.to_polars(), as_numbers.to_polars()
    head = text.head(HEAD_ROWS + (options.header_row or 0)).fill_null("")
    layout = find_layout(list(map(list, head.rows())), source, options)
    columns = zip(layout.names, text[layout.first_row :], numbers[layout.first_row :], strict=True)
    frame = pl.DataFrame({name: _exact_text(cells, values, options.decimal) for name, cells, values in columns})
    return layout, without_blank_rows(Cells(frame, pl.int_range(layout.first_row + 1, len(text) + 1, eager=True)))


def _chosen_sheet(content: bytes, source: Source, wanted: str | int | None, dtype: Any) -> Any:
    book = fastexcel.read_excel(content)
    load, names = partial(book.load_sheet, header_row=None, skip_rows=0, dtypes=dtype), book.sheet_names
    if wanted is not None:
        numbers = [str(k + 1) for k in range(len(names))]
        if wanted not in names and str(wanted) not in numbers:
            raise YanagiError(f"{source.name} has no sheet {wanted!r}. Its sheets are {listing(names, most=20)}.")
        return load(wanted if wanted in names else int(wanted) - 1)
    filled = [sheet for sheet in map(load, names) if sheet.visible == "visible" and sheet.height]
    if not filled:
        raise YanagiError(f"{source.name} is empty.")
    chosen = next((sheet for sheet in filled if sheet.width > 1 and sheet.height > 1), filled[0])
    if others := [sheet.name for sheet in filled if sheet is not chosen]:
        source.note(
            f"Read the sheet {chosen.name!r} of {source.name}, which also has {listing(others)}. To choose, pass "
            f"{option('sheet', others[0])}."
        )
    return chosen


def _exact_text(cells: pl.Series, numbers: pl.Series, decimal: str | None) -> pl.Series:
    """The workbook's reader rounds a number to nine decimals when it gives it as text."""
    shown = cells.cast(pl.Float64, strict=False)
    rounded = shown != numbers
    exact = numbers.cast(pl.String).zip_with(rounded, cells) if rounded.any() else cells
    if decimal == "," and not looks_grouped(cells):  # those are text cells
        exact = exact.zip_with(shown.is_null(), exact.str.replace(".", ",", literal=True))
    if shown.null_count() == cells.null_count():
        return exact
    dates = exact.str.strip_suffix(" 00:00:00")
    return exact if dates.str.contains(r"^\d{4}-\d\d-\d\d \d\d:").any() else dates
