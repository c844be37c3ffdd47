"""Refuses a small file that would fill the memory. Its reader holds every cell of a rectangle, however empty."""

import os
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

from yanagi.core.limits import MOST_BYTES_READ_WHOLE, MOST_SPARSE_CELLS, check_limit
from yanagi.io.source import Source

STRAY_REMEDY = "Clear any stray cell far from the table, or save the sheet as CSV."
_SAMPLE_BYTES = 2**18
_PIECE_BYTES = 2**22
_STATED_RANGE = re.compile(rb'dimension ref="([A-Z]{1,3})(\d{1,9}):([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*><(?!/)')
_FAR_COLUMN = re.compile(rb' r="[A-Z][A-Z]')
_BINARY_RANGE = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)
# the kinds of record in an .xlsb sheet
_BINARY_ROW = 0
_BINARY_FILLED_CELLS = range(2, 12)
_KEY = re.compile(rb'[{,]\s*"([^"]*)"\s*:')

Place = tuple[int, int]


def check_workbook(source: Source) -> None:
    """One stray cell in a sheet's far corner makes billions of cells.

    An .xls sheet cannot be that large, and the reader of .ods has the same limit.
    """
    if not zipfile.is_zipfile(source.file):
        return
    with zipfile.ZipFile(source.file) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()), source, "CSV")
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                area = _area(_binary_cells(sheet) if name.endswith(".bin") else _xml_cells(sheet))
            check_limit(area, MOST_SPARSE_CELLS, f"cells in a sheet of {source.name}", STRAY_REMEDY)


def _area(cells: Iterable[Place]) -> int:
    """Of the rectangle around the cells."""
    columns = set()
    rows = set()
    for column, row in cells:
        columns.add(column)
        rows.add(row)
    return (max(columns) - min(columns) + 1) * (max(rows) - min(rows) + 1) if rows else 0


def pieces(sheet: IO[bytes]) -> Iterator[bytes]:
    """All of a sheet's XML, in pieces that overlap, since a cell may lie across a cut."""
    sheet.seek(0)
    piece = b""
    for more in iter(lambda: sheet.read(_PIECE_BYTES), b""):
        piece = piece[-200:] + more
        yield piece


def _xml_cells(sheet: IO[bytes]) -> Iterator[Place]:
    """The filled cells of a sheet that may be too large. Its stated range also counts those only formatted."""

    def place(letters: bytes, row: bytes) -> Place:
        return sum((code - ord("@")) * 26**k for k, code in enumerate(letters[::-1])), int(row)

    stated = _STATED_RANGE.search(sheet.read(_SAMPLE_BYTES))
    if stated:
        may_be_large = _area([place(*stated.group(1, 2)), place(*stated.group(3, 4))]) > MOST_SPARSE_CELLS
    else:
        may_be_large = any(map(_FAR_COLUMN.search, pieces(sheet)))
    for piece in pieces(sheet) if may_be_large else ():
        cells = _FILLED_CELL.findall(piece)  # in order of rows, so the first and each column's last are enough
        yield from (place(letters, row) for letters, row in (*cells[:1], *dict(cells).items()))


def _binary_cells(sheet: IO[bytes]) -> Iterator[Place]:
    """The same for .xlsb, in which a record is its kind, its length and then its content."""

    def number() -> int:
        """Seven bits from each of up to four bytes, or -1 at the end of the sheet."""
        found = 0
        for shift in (0, 7, 14, 21):
            byte = sheet.read(1)
            if not byte:
                return -1
            found |= (byte[0] & 0x7F) << shift
            if not byte[0] & 0x80:  # the top bit says that another byte follows
                break
        return found

    stated = _BINARY_RANGE.search(sheet.read(_SAMPLE_BYTES))
    if stated:
        top, bottom, left, right = struct.unpack("<4I", stated[1])
        if _area([(left, top), (right, bottom)]) <= MOST_SPARSE_CELLS:
            return
    row = sheet.seek(0)
    for kind in iter(number, -1):
        position = int.from_bytes(sheet.read(number())[:4], "little")
        if kind == _BINARY_ROW:
            row = position
        elif kind in _BINARY_FILLED_CELLS:
            yield position, row


def whole_json(source: Source) -> bytes:
    """The rest of a file that holds one list of records."""
    _check_bytes(os.fstat(source.file.fileno()).st_size, source, "JSON Lines")
    content = source.file.read()
    check_records(content, content.count(b"{"), source)
    return content


def check_records(content: bytes, n_records: int, source: Source) -> None:
    """Where each record has keys of its own, the cells grow with the square of the rows."""
    n_cells = n_records * len(set(_KEY.findall(content[:_SAMPLE_BYTES])))
    remedy = "Its records share few keys. Give ids as values, not as keys."
    check_limit(n_cells, max(MOST_SPARSE_CELLS, 10 * len(content)), f"cells in {source.name}", remedy)


def _check_bytes(n_bytes: int, source: Source, other_format: str) -> None:
    check_limit(n_bytes, MOST_BYTES_READ_WHOLE, f"bytes in {source.name}, unpacked", f"Save it as {other_format}.")
