"""Excel workbooks that are ready to hand over: a frozen header, filters, widths that fit, and number formats."""

import math
import os
import re
import tempfile
import unicodedata
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, Any

import polars as pl

from yanagi.core.atomic import writing
from yanagi.core.limits import check_limit
from yanagi.core.number_format import Shown
from yanagi.data.spelling.spellings import SIGNS
from yanagi.io.flat_types import flat

_EXCEL_ROWS = 1_048_575
_EXCEL_COLUMNS = 16_384
_EXCEL_CHARACTERS = 32_767
_EXCEL_DIGITS = 15
_EXCEL_FIRST_YEAR = 1900
_REMEDY = "Write a .csv or .parquet file instead."
_CLOCK_PATTERNS: dict[Any, str] = {
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
    pl.Duration: "[h]:mm:ss",
}
_DIGITS_SHOWN = 4
_MOST_DECIMALS = 8
_ROWS_MEASURED = 1000
_NARROWEST = 10
_WIDEST = 60
_GENERAL_WIDTH = 12  # Excel shows no more of a number that has no format
_FILTER_BUTTON = 3
_SHOWN_NUMBER = re.compile(r'[+-]?[0-9][0-9,]*(?P<decimals>\.[0-9]+)?(?P<percent>%?)(?P<unit>[^0-9"]*)')
FORMATTABLE = re.compile(
    rf"^[-+]?(?P<before>[{SIGNS}] ?)?-?(?P<digits>0(?:[.,]\d+)?|[1-9](?:[\d.,'\s]{{0,13}}[\d.,])?)"
    rf"(?P<after>\s?(?:[%{SIGNS}円年歳人個]|[A-Za-z°/]{{1,7}}|[kmc]?m[23]))?$"
)
"""A cell that a number and its format can stand for: it has no leading zero, no digit to lose, and no 万."""


def write_workbook(path: str | os.PathLike[str], sheets: Mapping[str, pl.DataFrame]) -> None:
    """Write each of our own tables on a sheet of that name."""
    with writing(path) as file, workbook(file) as add_sheet:
        for name, table in sheets.items():
            add_sheet(name).write(table, {}, 0)


@contextmanager
def workbook(file: IO[bytes]) -> Iterator[Callable[[str | None], "Sheet"]]:
    """Yield a function that adds a sheet. Rows wait on disk, so memory does not grow with them."""
    import xlsxwriter

    with tempfile.TemporaryDirectory() as folder:
        options = {"constant_memory": True, "tmpdir": folder, "nan_inf_to_errors": True, "remove_timezone": True}
        book = xlsxwriter.Workbook(file, options)
        try:
            yield lambda name: Sheet(book, name)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as problem:
            raise problem.args[0] from None
        finally:
            for sheet in book.worksheets():  # Windows cannot remove the folder while a file in it is open
                sheet.row_data_fh.close()


class Sheet:
    """One table, written a batch at a time. The first batch sets the widths and the formats."""

    def __init__(self, book: Any, name: str | None) -> None:
        self._book = book
        self._sheet = book.add_worksheet(name)
        self._sheet.add_write_handler(str, self._write_text)
        self._styles: list[Any] | None = None
        self._unit_styles: dict[str, Any] = {}
        self._n_rows = 0

    def write(self, frame: pl.DataFrame, mixed: Mapping[str, pl.Series], n_given: int) -> None:
        """Add rows. The first `n_given` columns are the user's own, whose numbers are shown as they are.

        `mixed` has the numbers and dates of the columns that mix those with text.
        """
        check_limit(self._n_rows + len(frame), _EXCEL_ROWS, "rows for Excel", _REMEDY)
        check_limit(frame.width, _EXCEL_COLUMNS, "columns for Excel", _REMEDY)
        if self._styles is None:
            self._styles = [
                self._start_column(j, series, mixed.get(series.name), is_ours=j >= n_given)
                for j, series in enumerate(frame)
            ]
            self._sheet.freeze_panes(1, 0)
        columns = [_for_excel(series, mixed.get(series.name)) for series in frame]
        own_styles = {
            j: self._styles_of_units(series, mixed[series.name])
            for j, series in enumerate(frame)
            if series.dtype == pl.String and series.name in mixed and mixed[series.name].dtype.is_numeric()
        }
        for i, row in enumerate(zip(*columns, strict=True)):
            self._n_rows += 1
            for j, cell in enumerate(row):
                if cell is not None:
                    self._sheet.write(self._n_rows, j, cell, own_styles[j][i] if j in own_styles else self._styles[j])
        self._sheet.autofilter(0, 0, self._n_rows, frame.width - 1)

    def write_as_shown(self, headers: Sequence[str], rows: Sequence[Sequence[str]], numeric: Container[int]) -> None:
        """Write a whole table of text. In the `numeric` columns, `1,200` or `+4.5%` becomes a number that looks so.

        Where the text is a `Shown`, the cell holds every digit.
        """
        for j, header in enumerate(headers):
            self._start_column(j, pl.Series(header, [row[j] for row in rows], pl.String), None, is_ours=False)
        self._sheet.freeze_panes(1, 0)
        for i, row in enumerate(rows, 1):
            for j, text in enumerate(row):
                found = _as_number(text) if j in numeric else None
                if found is None:
                    self._sheet.write(i, j, str(text)[:_EXCEL_CHARACTERS])
                else:
                    self._sheet.write(i, j, found[0], self._book.add_format({"num_format": found[1]}))

    def _styles_of_units(self, texts: pl.Series, numbers: pl.Series) -> list[Any]:
        """For each cell, the style that shows its number with the unit of its text, or None."""
        patterns = [_unit_pattern(text, number) for text, number in zip(texts, numbers, strict=True)]
        for pattern in dict.fromkeys(patterns):
            if pattern and pattern not in self._unit_styles:
                self._unit_styles[pattern] = self._book.add_format({"num_format": pattern})
        return [self._unit_styles.get(pattern) for pattern in patterns]

    def _start_column(self, j: int, series: pl.Series, typed: pl.Series | None, *, is_ours: bool) -> Any:
        """Write its header, set its width, and return the style of its cells."""
        pattern = _CLOCK_PATTERNS.get((series if typed is None else typed).dtype.base_type())
        if is_ours and series.dtype.is_numeric():
            pattern = _number_pattern(series)
        width = max(_NARROWEST, _text_width(series.name) + _FILTER_BUTTON, _cells_width(series, pattern))
        self._sheet.set_column(j, j, min(_WIDEST, width + 2))
        header = self._book.add_format({"bold": True, "bg_color": "#EEF1F4", "bottom": 1})
        self._sheet.write(0, j, series.name, header)
        return None if pattern is None else self._book.add_format({"num_format": pattern})

    def _write_text(self, _: Any, row: int, column: int, text: str, style: Any = None) -> int:
        """The default would make formulas and links of some text."""
        check_limit(len(text), _EXCEL_CHARACTERS, "characters in one Excel cell", _REMEDY)
        if text.startswith("<r>") and text.endswith("</r>"):  # it would pass for the writer's own markup
            return self._sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        return self._sheet.write_string(row, column, text, style)


def _as_number(text: str) -> tuple[float, str] | None:
    """The number in a text, and the format that shows it so."""
    found = _SHOWN_NUMBER.fullmatch(text)
    if found is None:  # such as <0.1%, or one with an exponent
        return (text.value, "0.000%" if text.endswith("%") else "General") if isinstance(text, Shown) else None
    pattern = "#,##0" + re.sub("[0-9]", "0", found["decimals"] or "") + found["percent"]
    if isinstance(text, Shown):
        return text.value, pattern + (found["unit"] and f'"{found["unit"]}"')
    return None if found["unit"] else (float(text.replace(",", "").replace("%", "e-2")), pattern)


def _unit_pattern(text: str | None, number: float | None) -> str:
    """The format that shows the number as `22%` or `€1,200.50` was written. Empty for a cell without a unit."""
    found = FORMATTABLE.match(text or "")
    if number is None or found is None or not (found["before"] or found["after"]):
        return ""
    before, after = (f'"{unit}"' if unit else "" for unit in found.group("before", "after"))
    if "%" in after:  # unquoted, it multiplies by 100
        after = "%"
        number = round(100 * number, _MOST_DECIMALS)
    # The marks do not tell 1,200 from 1,2 by themselves, but the number does.
    decimals = sum(map(str.isdigit, found["digits"])) - len(f"{abs(number):f}".partition(".")[0])
    return f"{before}#,##0{'.' + '0' * decimals if decimals > 0 else ''}{after}"


def _number_pattern(series: pl.Series) -> str:
    """Probabilities in percent, and other numbers to a few digits of a typical one. The cells keep every digit."""
    if series.name.startswith("prob_"):
        return "0.0%"
    sizes = _sizes(series)
    if series.dtype.is_integer() or sizes.is_empty():
        return "#,##0"
    typical = float(sizes.quantile(0.25) or 1)
    decimals = _DIGITS_SHOWN - 1 - math.floor(math.log10(typical))
    if decimals > _MOST_DECIMALS:
        return "0.000E+00"
    return "#,##0" + ("." + "0" * decimals if decimals > 0 else "")


def _sizes(series: pl.Series) -> pl.Series:
    """The absolute values that are finite and not 0."""
    sizes = series.alias("").cast(pl.Float64).abs()
    return sizes.filter(sizes.is_finite() & (sizes > 0))


def _cells_width(series: pl.Series, pattern: str | None) -> int:
    if pattern is not None and not series.dtype.is_numeric():
        return len(pattern)
    if pattern is not None:
        largest = max(_sizes(series).top_k(1), default=0)
        return len(f"-{largest:,.0f}.") + len(pattern.partition(".")[2])
    cells = flat(series.head(_ROWS_MEASURED)).to_list()
    width = max((_text_width(str(cell)) for cell in cells if cell is not None), default=0)
    return min(width, _GENERAL_WIDTH) if series.dtype.is_float() else width


def _text_width(text: str) -> int:
    """In Latin characters, two of which make a Japanese one."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text[:_WIDEST])


def _has_long_numbers(series: pl.Series) -> bool:
    cells = series.alias("")
    if cells.dtype.is_decimal():
        digits = cells.cast(pl.String).str.replace_all(r"\D", "").str.strip_chars("0")
        return (digits.str.len_bytes() > _EXCEL_DIGITS).any()
    return cells.dtype.is_integer() and (cells.cast(pl.Float64).abs() >= 10.0**_EXCEL_DIGITS).any()


def _for_excel(series: pl.Series, typed: pl.Series | None) -> list[Any]:
    if _has_long_numbers(series):
        return series.alias("").cast(pl.String).to_list()
    if series.dtype == pl.Duration:  # in days, which is how Excel holds one
        return [None if cell is None else cell.total_seconds() / 86_400 for cell in series]
    cells = flat(series).to_list()
    if series.dtype in (pl.Date, pl.Datetime):
        return [str(cell) if cell and cell.year < _EXCEL_FIRST_YEAR else cell for cell in cells]
    if typed is None:
        return cells
    return [cell if value is None else value for cell, value in zip(cells, _for_excel(typed, None), strict=True)]
