"""Delimited text as a grid of cells, a block of lines at a time."""

import csv
import io
import mmap
import re
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from itertools import accumulate, islice, takewhile
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice
from yanagi.io.cells import Cells
from yanagi.io.inference.standard import plain_type
from yanagi.io.layout.footer import table_rows
from yanagi.io.layout.header import Layout, find_layout, head_length
from yanagi.io.layout.shapes import Row, is_figure, is_no_answer
from yanagi.io.options import ReadOptions, option
from yanagi.io.source import Source
from yanagi.parallel.threads import Threads

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SNIFFED_CHARACTERS = 30_000
_LONGEST_CELL = 2**24
_CACHED_BYTES = 2**18
_PIECES = 32
_FOOTNOTE_BYTES = 4_000
_EMPTY_LINE = re.compile(rb"\n *\r?(?=\n)")

Read = tuple[Cells, int]
"""The rows, and how many there were with any empty lines that are left out."""


class Delimited:
    """Polars reads the blocks that follow the standard, and the csv module reads those that people typed."""

    def __init__(self, source: Source, options: ReadOptions, keep_text: bool) -> None:
        """Unless `keep_text`, columns that are plainly decimals or booleans may come back parsed."""
        self.source = source
        self.options = options
        self._has_quotes = options.quoting is not False and _holds(source, b'"')
        self._long_rows: dict[int, int] = {}  # their numbers, and how many cells they have
        self._short_rows: set[int] = set()
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self.separator = options.separator or ("\t" if options.format == "tsv" else self._sniff())
        source.facts["separator"] = _SEPARATORS.get(self.separator, repr(self.separator))
        self._offset = 0
        head = []
        offsets = [0]
        for row, _ in islice(self._records(self._lines(), 0), head_length(options)):
            head.append(row)
            offsets.append(self._offset)
        self.layout: Layout = find_layout(head, source, options)
        self._start = offsets[self.layout.first_row]
        plain = not (keep_text or options.missing or options.categorical or options.order or options.decimal)
        columns = zip(self.layout.names, zip(*head[self.layout.first_row :], strict=False), strict=False)
        types = {name: plain_type(cells) for name, cells in columns if plain and self.separator == ","}
        self._types = {name: dtype for name, dtype in types.items() if dtype}

    def _lines(self) -> Iterator[str]:
        self.source.file.seek(0)
        for piece in self.source.file:
            for line in piece.splitlines(keepends=True):
                self._offset += len(line)
                yield self._text(line).removeprefix("\ufeff")

    def _text(self, content: bytes) -> str:
        try:
            return content.decode()
        except UnicodeDecodeError:
            raise YanagiError(
                f"{self.source.name} mixes UTF-8 with another encoding. Save it again as UTF-8."
            ) from None

    def _sniff(self) -> str:
        self._offset = 0
        sample = "".join(line[:2000].rstrip("\r\n") + "\n" for line in islice(self._lines(), 50))[:_SNIFFED_CHARACTERS]
        stated = re.match(r'"?sep=([ -~\t])"?\n', sample)
        if stated:
            return stated[1]
        sample = _without_notes(sample)
        lines = [line for line in sample.split("\n") if line.strip()] or [""]
        present = [mark for mark in _SEPARATORS if mark in lines[0] or sum(mark in line for line in lines) > 1] or [","]
        in_first = [mark for mark in present if mark in lines[0]]
        if len(in_first) == 1 and len({line.count(in_first[0]) for line in lines}) == 1:
            return in_first[0]
        if len(present) > 1 or (present[0] in sample.partition("\n")[2] and present[0] not in lines[0]):
            from clevercsv import Sniffer  # slow to import, and most files leave it nothing to choose

            dialect = Sniffer().sniff(sample, delimiters=present)
            return dialect.delimiter if dialect and dialect.delimiter in present else ","
        return present[0]

    def _records(self, lines: Iterator[str], rows_before: int) -> Iterator[tuple[Row, list[str]]]:
        """Each row, with the lines that it was read from."""
        taken: list[str] = []

        def watched() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line
            if taken:  # only an open quote makes the reader ask for more
                raise csv.Error

        number = rows_before
        quoting: Any = csv.QUOTE_NONE if self.options.quoting is False else csv.QUOTE_MINIMAL
        try:
            for row in csv.reader(watched(), delimiter=self.separator, skipinitialspace=True, quoting=quoting):
                number += 1
                yield row, taken.copy()
                taken.clear()
        except csv.Error:
            raise YanagiError(
                f"Row {number + 1:,} of {self.source.name} opens a quote that is never closed. Close it, or pass "
                f"{option('quoting', False)} if quotes are plain text in this file."
            ) from None

    def batches(self, n_bytes: int) -> Iterator[Cells]:
        """The table's rows: at least one batch, though it may be empty. Notes below it may have any length."""
        for cells in table_rows(self._all_rows(n_bytes), self.source, self.options):
            last = cells.rows[-1] if len(cells.rows) else 0
            number = min(self._long_rows, default=last + 1)
            if number <= last:
                raise YanagiError(
                    f"Row {number:,} of {self.source.name} has {self._long_rows[number]} cells, but the header has "
                    f"{len(self.layout.names)}. Put quotes around text that holds {self.separator!r}, or name the "
                    f"separator, as in {option('separator', ';')}, or say how many rows the table has with rows= "
                    "(--rows)."
                )
            number = min(self._short_rows, default=last + 1)
            if number <= last:
                self.source.facts["short rows"] = f"from row {number:,}"
                self.source.note(Notice("short_rows", file=self.source.name, row=number))
            yield cells

    def _all_rows(self, n_bytes: int) -> Iterator[Cells]:
        offset = self._start
        rows_before = self.layout.first_row
        file = self.source.file
        size = file.seek(0, io.SEEK_END)
        whole = self._read_at_once() if offset < size <= n_bytes else None
        if whole:
            yield whole
            return
        while True:
            file.seek(offset)  # another pass may be under way
            block = next_block(file, min(n_bytes, size + 1), self._has_quotes)
            if _CACHED_BYTES <= len(block) <= size <= n_bytes:  # Polars has just refused it whole
                cells, n_records = self._read_in_pieces(block, rows_before)
            else:
                cells, n_records = self._read_block(block, rows_before, self._read_in_pieces)
            yield cells
            if len(block) < n_bytes:
                return
            offset += len(block)
            rows_before += n_records

    def _read_block(self, block: bytes, rows_before: int, otherwise: Callable[[bytes, int], Read]) -> Read:
        # The line in front keeps Polars from taking the block's first bytes for a BOM or for compression.
        standard = block and self._read_standard(b"\n" + block, np.frombuffer(block, np.uint8), 1, rows_before, {})
        return standard or otherwise(block, rows_before)

    def _read_in_pieces(self, block: bytes, rows_before: int) -> Read:
        """So that one odd line, such as a footnote, does not leave a long file to the slow reader."""
        if len(block) < _CACHED_BYTES:
            return self._read_typed(block, rows_before)
        stream = io.BytesIO(block)
        found = []
        n_records = 0
        long_rows = self._long_rows.copy()
        short_rows = self._short_rows.copy()
        try:
            for piece in iter(lambda: next_block(stream, len(block) // _PIECES, self._has_quotes), b""):
                cells, count = self._read_block(piece, rows_before + n_records, self._read_typed)
                found.append(cells)
                n_records += count
        except YanagiError:  # a stray quote may have put a cut inside a cell
            self._long_rows = long_rows
            self._short_rows = short_rows
            return self._read_typed(block, rows_before)
        return Cells.joined(found), n_records

    def _read_at_once(self) -> Cells | None:
        """Polars maps the file, so nothing is copied. It is strict, so one odd cell makes it give up a type."""
        above = self.source.start(self._start)
        body = np.memmap(self.source.file, mode="r", offset=self._start)
        if above.count(b"\r") > above.count(b"\r\n"):
            return None
        for types in [self._types, {}] if self._types else [{}]:
            self.source.file.seek(0)
            read = self._read_standard(self.source.file, body, above.count(b"\n"), self.layout.first_row, types)
            if read:
                return read[0]
        return None

    def _numbered(self, frame: pl.DataFrame, rows_before: int) -> Read:
        rows = pl.int_range(rows_before + 1, rows_before + 1 + len(frame), eager=True)
        return Cells(frame, rows), len(frame)

    def _read_standard(
        self, content: Any, body: NDArray[np.uint8], n_skipped: int, rows_before: int, types: dict[str, Any]
    ) -> Read | None:
        if f'{self.separator} "'.encode() in body[:_SNIFFED_CHARACTERS].tobytes():
            return None
        schema = dict.fromkeys(self.layout.names, pl.String) | types
        quote = '"' if self._has_quotes else None
        try:
            frame = pl.read_csv(
                content,
                has_header=False,
                separator=self.separator,
                schema=schema,
                skip_lines=n_skipped,
                quote_char=quote,
            )
        except pl.exceptions.PolarsError:
            return None
        if self._has_quotes and self.options.quoting is None:
            n_lines = _occurrences(np.asarray(body), b"\n") + int(body[-1] != ord("\n"))
            if n_lines > len(frame) and any(map(self._may_hold_rows, frame)):
                return None
        cells, n_records = self._numbered(frame, rows_before)
        filled = cells.without_blank_rows()
        open_ended = filled.frame.to_series(-1).null_count()  # Polars pads a short row without a word
        open_ended -= open_ended and self._count_footnotes(body)
        if open_ended and not self._has_empty_ends(body, open_ended):
            return None
        if not self.source.is_scored:
            return filled, n_records
        n_blank = n_records - len(filled.rows)  # Polars does not tell `,` from an empty line
        n_empty_lines = n_blank and len(_EMPTY_LINE.findall(b"\n" + body.tobytes()))
        if not n_empty_lines or not self._n_separators:
            return cells, n_records
        return (filled, n_records) if n_empty_lines == n_blank and not self._has_quotes else None

    def _may_hold_rows(self, column: pl.Series) -> bool:
        """Whether a cell has several lines, and separators enough for a whole row."""
        if column.dtype != pl.String:
            return False
        cells = column.alias("")
        cells = cells.filter(cells.str.contains("\n", literal=True))
        return len(cells) > 0 and (cells.str.count_matches(self.separator, literal=True) >= self._n_separators).any()

    @property
    def _n_separators(self) -> int:
        return len(self.layout.names) - 1

    @cached_property
    def _well_quoted(self) -> re.Pattern[str]:
        """A row in which each quote that opens a cell is closed at the cell's end."""
        mark = re.escape(self.separator)
        cell = rf'(?: *"(?:[^"]++|"")*+" *|(?! *")[^{mark}\r\n]*+)'
        return re.compile(rf"{cell}(?:{mark}{cell})*+[\r\n]*")

    def _with_plain_quotes(self, line: str, row: Row) -> Row:
        """The cells of a line such as `"Heroes" by Bowie,10`, whose quotes are part of the text."""
        cells = line.rstrip("\r\n").split(self.separator)
        if len(cells) != len(self.layout.names):
            return row
        return [cell[1:-1] if re.fullmatch(r'"[^"]*"', cell) else cell for cell in cells]

    def _check_quotes(self, lines: list[str], number: int) -> None:
        """Refuse a row of several lines that a stray quote made out of several rows."""
        if self._well_quoted.fullmatch("".join(lines)):
            rows = [line.strip("\r\n").split(self.separator) for line in lines if line.strip()]
            if not self._n_separators or any(len(row) != len(self.layout.names) for row in rows):
                return
            figures = [row[j].strip(' "') for row in rows for j in self.layout.figures if j < len(row)]
            if not all(is_figure(figure) or is_no_answer(figure) for figure in figures):
                return
            if not figures and len(rows) == 2 and self.separator == ",":  # as an address may be
                return
        raise YanagiError(
            f"A quote in row {number:,} of {self.source.name} ({lines[0].strip()[:60]!r}) joins {len(lines):,} lines "
            f"into one row. Pass {option('quoting', False)} if quotes are plain text in this file, or "
            f"{option('quoting', True)} if that is one row."
        )

    def _count_footnotes(self, body: NDArray[np.uint8]) -> int:
        """The last lines that are plainly one cell. To pad those loses nothing."""
        lines = body[-_FOOTNOTE_BYTES:].tobytes().decode(errors="replace").replace("\r\n", "\n").split("\n")[:0:-1]
        notes = takewhile(lambda line: not {self.separator, '"', "\r"}.intersection(line), lines)
        return sum(bool(line.strip()) for line in notes)

    def _has_empty_ends(self, body: NDArray[np.uint8], count: int) -> bool:
        """Whether so many lines do end in an empty cell."""
        empties = self.separator.encode(), b'""'
        at_the_very_end = body[-2:].tobytes().endswith(empties)
        found = (_occurrences(np.asarray(body), empty + end) for empty in empties for end in (b"\n", b"\r\n"))
        return any(total >= count for total in accumulate(found, initial=int(at_the_very_end)))

    def _read_typed(self, block: bytes, rows_before: int) -> Read:
        names = self.layout.names
        n_named = max((j + 1 for j, header in enumerate(self.layout.headers) if header), default=0)
        rows = []
        numbers = []
        number = rows_before
        for row, lines in self._records(io.StringIO(self._text(block), newline=""), rows_before):
            number += 1
            if self.options.quoting is None and '"' in lines[0]:
                if len(lines) > 1:
                    self._check_quotes(lines, number)
                elif not self._well_quoted.fullmatch(lines[0]):
                    row = self._with_plain_quotes(lines[0], row)
            if len(row) < 2 and not lines[0].strip() and len(names) > 1:
                continue  # in a table of one column, an empty line is a missing value
            if len(row) != len(names):
                if "".join(row[len(names) :]).strip():
                    self._long_rows[number] = len(row)
                elif 1 < len(row) < n_named and "".join(row).strip():
                    self._short_rows.add(number)
                row = (row + [""] * len(names))[: len(names)]
            rows.append(row)
            numbers.append(number)
        frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row").select(pl.all().replace("", None))
        return Cells(frame, pl.Series(numbers, dtype=pl.Int64)), number - rows_before


def _holds(source: Source, mark: bytes) -> bool:
    if not source.start():
        return False
    source.file.seek(0, io.SEEK_END)  # empties its buffer, since on Windows mapping a file rewinds it unseen
    with mmap.mmap(source.file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(mark) >= 0


def _without_notes(sample: str) -> str:
    """Up to the empty line below the first lines that agree on a separator. The commas of notes would mislead."""
    for empty in re.finditer(r"\n[,;| \t]*\n", sample):
        above = sample[: empty.start() + 1]
        lines = above.splitlines()[-3:]
        counts = ({line.count(mark) for line in lines} for mark in _SEPARATORS)
        if len(lines) == 3 and any(len(found) == 1 and 0 not in found for found in counts):
            has_table_below = len(re.findall(r'(?m)[,;|\t]"?-?\d.*$', sample[len(above) :])) > 1
            return sample if has_table_below else above
    return sample


def _occurrences(body: NDArray[np.uint8], pattern: bytes) -> int:
    """Like `bytes.count`, but vectorised and on threads."""

    def count(start: int) -> int:
        stop = min(start + _CACHED_BYTES, len(body) - len(pattern) + 1)
        matches = (body[start + k : stop + k] == byte for k, byte in enumerate(pattern))
        return int(np.count_nonzero(reduce(np.logical_and, matches)))

    starts = range(0, len(body) - len(pattern) + 1, _CACHED_BYTES)
    return sum(Threads(None if starts[1:] else 1).map(count, starts))


def next_block(file: IO[bytes], n_bytes: int, quoted: bool) -> bytes:
    """About `n_bytes` of whole lines. If `quoted`, it does not end inside quotes."""
    block = file.read(n_bytes)
    if len(block) < n_bytes:
        return block
    pieces = [block, file.readline()]
    extra = 0
    inside = quoted and sum(piece.count(b'"') for piece in pieces if b'"' in piece) % 2
    while inside and extra < _LONGEST_CELL:
        line = file.readline()
        if not line:
            break
        pieces.append(line)
        inside = line.count(b'"') % 2 == 0
        extra += len(line)
    return b"".join(pieces)
