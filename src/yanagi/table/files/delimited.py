"""Delimited text as a grid of cells, a block of lines at a time."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from yanagi.errors import YanagiError
from yanagi.table.files.layout import HEAD_ROWS, Cells, Layout, Row, find_layout, without_blank_rows
from yanagi.table.files.options import ReadOptions, option
from yanagi.table.files.source import Source

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_SNIFFED_CHARACTERS = 30_000
_LONGEST_CELL = 2**24


class Delimited:
    """Polars reads the blocks that follow the standard, and the csv module reads those that people typed."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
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
        offset, rows_before = self._start, self.layout.first_row
        while True:
            self.source.file.seek(offset)  # another pass may be under way
            block = next_block(self.source, n_bytes, quoted=True)
            cells = self._read_standard(block, rows_before) or self._read_typed(block, rows_before)
            yield without_blank_rows(cells)
            if len(block) < n_bytes:
                return
            offset, rows_before = offset + len(block), rows_before + len(cells.rows)

    def _numbered(self, frame: pl.DataFrame, rows_before: int) -> Cells:
        return Cells(frame, pl.int_range(rows_before + 1, rows_before + 1 + len(frame), eager=True))

    def _read_standard(self, block: bytes, rows_before: int) -> Cells | None:
        schema, mark, quotes = dict.fromkeys(self.layout.names, pl.String), self.separator.encode(), b'"' in block
        if not block or (quotes and mark + b' "' in block) or block.startswith((b"\x1f\x8b", b"x\x01", b"x^")):
            return None  # Polars would take those first bytes for compression
        try:
            frame = pl.read_csv(block, has_header=False, separator=self.separator, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        if frame.to_series(-1).has_nulls():  # Polars pads a short row without a word
            inside = (
                frame.select(pl.sum_horizontal(pl.all().str.count_matches(self.separator, literal=True).sum())).item()
                if quotes
                else 0
            )
            n_rows = len(without_blank_rows(self._numbered(frame, 0)).rows)
            if block.count(mark) - inside < n_rows * (frame.width - 1):
                return None
        return self._numbered(frame, rows_before)

    def _read_typed(self, block: bytes, rows_before: int) -> Cells:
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


def next_block(source: Source, n_bytes: int, quoted: bool) -> bytes:
    """About `n_bytes` of whole lines. If `quoted`, it does not end inside quotes."""
    block = source.file.read(n_bytes)
    if len(block) < n_bytes:
        return block
    pieces, extra = [block, source.file.readline()], 0
    inside = quoted and sum(piece.count(b'"') for piece in pieces if b'"' in piece) % 2
    while inside and extra < _LONGEST_CELL and (line := source.file.readline()):
        pieces.append(line)
        inside, extra = line.count(b'"') % 2 == 0, extra + len(line)
    return b"".join(pieces)
