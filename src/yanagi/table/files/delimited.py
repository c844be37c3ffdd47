"""Delimited text as a grid of cells, a block of lines at a time."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import accumulate, islice, takewhile
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.errors import YanagiError
from yanagi.native.threads import Threads
from yanagi.table.files.layout import HEAD_ROWS, Cells, Layout, Row, find_layout, without_blank_rows
from yanagi.table.files.options import ReadOptions, option
from yanagi.table.files.source import Source
from yanagi.table.files.standard import plain_type

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SNIFFED_CHARACTERS = 30_000
_LONGEST_CELL = 2**24
_CACHED_BYTES = 2**18
_PIECES = 32
_FOOTNOTE_BYTES = 4_000

Read = tuple[Cells, int]
"""The rows that are not blank, and how many there were in all."""


class Delimited:
    """Polars reads the blocks that follow the standard, and the csv module reads those that people typed."""

    def __init__(self, source: Source, options: ReadOptions, keep_text: bool) -> None:
        """Unless `keep_text`, columns that are plainly decimals or booleans may come back parsed."""
        self.source = source
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self.separator = options.separator or ("\t" if options.format == "tsv" else self._sniff())
        source.facts["separator"] = _SEPARATORS.get(self.separator, repr(self.separator))
        self._offset, head, offsets = 0, [], [0]
        for row in islice(self._records(self._lines(), 0), HEAD_ROWS + (options.header_row or 0)):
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
        if stated := re.match(r'"?sep=([ -~\t])"?\n', sample):
            return stated[1]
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

    def _records(self, lines: Iterator[str], rows_before: int) -> Iterator[Row]:
        ended = []

        def watched() -> Iterator[str]:
            yield from lines
            ended.append(True)

        number = rows_before
        try:
            for row in csv.reader(watched(), delimiter=self.separator, skipinitialspace=True):
                if ended:  # only an open quote makes the reader ask for a line past the last
                    raise csv.Error
                number += 1
                yield row
        except csv.Error:
            raise YanagiError(f"Row {number + 1:,} of {self.source.name} opens a quote that is never closed.") from None

    def batches(self, n_bytes: int) -> Iterator[Cells]:
        """At least one batch, though it may be empty."""
        offset, rows_before, file = self._start, self.layout.first_row, self.source.file
        if offset < (size := file.seek(0, io.SEEK_END)) <= n_bytes and (whole := self._read_at_once()):
            yield whole
            return
        while True:
            file.seek(offset)  # another pass may be under way
            block = next_block(file, min(n_bytes, size + 1), quoted=True)
            if _CACHED_BYTES <= len(block) <= size <= n_bytes:  # Polars has just refused it whole
                cells, n_records = self._read_in_pieces(block, rows_before)
            else:
                cells, n_records = self._read_block(block, rows_before, self._read_in_pieces)
            yield cells
            if len(block) < n_bytes:
                return
            offset, rows_before = offset + len(block), rows_before + n_records

    def _read_block(self, block: bytes, rows_before: int, otherwise: Callable[[bytes, int], Read]) -> Read:
        # The line in front keeps Polars from taking the block's first bytes for a BOM or for compression.
        standard = block and self._read_standard(b"\n" + block, np.frombuffer(block, np.uint8), 1, rows_before, {})
        return standard or otherwise(block, rows_before)

    def _read_in_pieces(self, block: bytes, rows_before: int) -> Read:
        """So that one odd line, such as a footnote, does not leave a long file to the slow reader."""
        if len(block) < _CACHED_BYTES:
            return self._read_typed(block, rows_before)
        stream, found, n_records = io.BytesIO(block), [], 0
        try:
            while piece := next_block(stream, len(block) // _PIECES, quoted=True):
                cells, count = self._read_block(piece, rows_before + n_records, self._read_typed)
                found.append(cells)
                n_records += count
        except YanagiError:  # a stray quote may have put a cut inside a cell
            return self._read_typed(block, rows_before)
        return Cells.joined(found), n_records

    def _read_at_once(self) -> Cells | None:
        """Polars maps the file, so nothing is copied. It is strict, so one odd cell makes it give up a type."""
        above, body = self.source.start(self._start), np.memmap(self.source.file, mode="r", offset=self._start)
        if above.count(b"\r") > above.count(b"\r\n"):
            return None
        for types in [self._types, {}] if self._types else [{}]:
            self.source.file.seek(0)
            if read := self._read_standard(self.source.file, body, above.count(b"\n"), self.layout.first_row, types):
                return read[0]
        return None

    def _numbered(self, frame: pl.DataFrame, rows_before: int) -> Read:
        rows = pl.int_range(rows_before + 1, rows_before + 1 + len(frame), eager=True)
        return without_blank_rows(Cells(frame, rows)), len(frame)

    def _read_standard(
        self, content: Any, body: NDArray[np.uint8], n_skipped: int, rows_before: int, types: dict[str, Any]
    ) -> Read | None:
        if f'{self.separator} "'.encode() in body[:_SNIFFED_CHARACTERS].tobytes():
            return None
        schema = dict.fromkeys(self.layout.names, pl.String) | types
        try:
            frame = pl.read_csv(
                content, has_header=False, separator=self.separator, schema=schema, skip_lines=n_skipped
            )
        except pl.exceptions.PolarsError:
            return None
        cells, n_records = self._numbered(frame, rows_before)
        open_ended = cells.frame.to_series(-1).null_count()  # Polars pads a short row without a word
        open_ended -= open_ended and self._count_footnotes(body)
        return None if open_ended and not self._has_empty_ends(body, open_ended) else (cells, n_records)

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
        names, rows = self.layout.names, list(self._records(io.StringIO(self._text(block), newline=""), rows_before))
        n_named = max((j + 1 for j, header in enumerate(self.layout.headers) if header), default=0)
        for number, row in enumerate(rows, rows_before + 1):
            if len(row) == len(names):
                continue
            if "".join(row[len(names) :]).strip():
                raise YanagiError(
                    f"Row {number:,} of {self.source.name} has {len(row)} cells, but the header has {len(names)}. Put "
                    f"quotes around text that holds {self.separator!r}, or name the separator, as in "
                    f"{option('separator', ';')}."
                )
            if 1 < len(row) < n_named and "short rows" not in self.source.facts:
                self.source.facts["short rows"] = f"from row {number:,}"
                self.source.note(
                    f"Some rows of {self.source.name}, from row {number:,}, end early. Their last cells are gaps."
                )
            row[:] = (row + [""] * len(names))[: len(names)]
        frame = pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")
        return self._numbered(frame.select(pl.all().replace("", None)), rows_before)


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
    pieces, extra = [block, file.readline()], 0
    inside = quoted and sum(piece.count(b'"') for piece in pieces if b'"' in piece) % 2
    while inside and extra < _LONGEST_CELL and (line := file.readline()):
        pieces.append(line)
        inside, extra = line.count(b'"') % 2 == 0, extra + len(line)
    return b"".join(pieces)
