"""Refuses a small file that would fill the memory. Its reader holds every cell of a rectangle, however empty."""

import os
import re
import zipfile
from collections.abc import Iterable
from functools import partial

from yanagi.limits import MOST_BYTES_READ_WHOLE, MOST_SPARSE_CELLS, check_limit
from yanagi.table.files.source import Source

_SAMPLE_BYTES = 2**18
_STATED_RANGE = re.compile(rb'dimension ref="([A-Z]{1,3})(\d{1,9}):([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*><(?!/)')
_KEY = re.compile(rb'[{,]\s*"([^"]*)"\s*:')


def check_workbook(source: Source) -> None:
    """One stray cell in a sheet's far corner makes billions of cells."""
    if not zipfile.is_zipfile(source.file):
        return
    with zipfile.ZipFile(source.file) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()), source, "CSV")
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                stated = _STATED_RANGE.search(sheet.read(_SAMPLE_BYTES))
                if stated and _area([stated.group(1, 2), stated.group(3, 4)]) > MOST_SPARSE_CELLS:
                    sheet.seek(0)  # the stated range includes cells that are only formatted
                    pieces = iter(partial(sheet.read, 2**22), b"")
                    area = _area(cell for piece in pieces for cell in _FILLED_CELL.findall(piece))
                    remedy = "Clear any stray cell far from the table, or save the sheet as CSV."
                    check_limit(area, MOST_SPARSE_CELLS, f"cells in a sheet of {source.name}", remedy)


def _area(cells: Iterable[tuple[bytes, ...]]) -> int:
    """Of the rectangle around cells given as (letters, row)."""
    columns, rows = set(), set()
    for letters, row in cells:
        columns.add(letters)
        rows.add(int(row))
    numbers = [sum((code - ord("@")) * 26**k for k, code in enumerate(letters[::-1])) for letters in columns]
    return (max(numbers) - min(numbers) + 1) * (max(rows) - min(rows) + 1) if rows else 0


def whole_json(source: Source) -> bytes:
    """The rest of a file that holds one list of records."""
    _check_bytes(os.fstat(source.file.fileno()).st_size, source, "JSON Lines")
    check_records(content := source.file.read(), content.count(b"{"), source)
    return content


def check_records(content: bytes, n_records: int, source: Source) -> None:
    """Where each record has keys of its own, the cells grow with the square of the rows."""
    n_cells = n_records * len(set(_KEY.findall(content[:_SAMPLE_BYTES])))
    remedy = "Its records share few keys. Give ids as values, not as keys."
    check_limit(n_cells, max(MOST_SPARSE_CELLS, 10 * len(content)), f"cells in {source.name}", remedy)


def _check_bytes(n_bytes: int, source: Source, other_format: str) -> None:
    check_limit(n_bytes, MOST_BYTES_READ_WHOLE, f"bytes in {source.name}, unpacked", f"Save it as {other_format}.")
