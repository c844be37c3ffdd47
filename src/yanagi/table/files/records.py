"""JSON Lines, or one JSON list of records, as frames."""

import json
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from yanagi.errors import YanagiError
from yanagi.table.files.delimited import next_block
from yanagi.table.files.sizes import check_records, whole_json
from yanagi.table.files.source import Source
from yanagi.table.files.text import tidy_text

_TELLING_LINES = 100


def record_frames(source: Source, n_bytes: int) -> Iterator[pl.DataFrame]:
    """A frame for each block of about this size, with the block's own keys and types."""
    source.file.seek(3 if source.start().startswith(b"\xef\xbb\xbf") else 0)
    if source.format == "json":
        yield pl.read_json(whole_json(source), infer_schema_length=None).rename(tidy_text)
    lines_before = 0
    while block := next_block(source.file, n_bytes, quoted=False):
        n_lines = block.count(b"\n")
        if not block.isspace():
            check_records(block, n_lines, source)
            yield _lines(block, lines_before, source).rename(tidy_text)
        lines_before += n_lines


def _parsed(lines: bytes) -> pl.DataFrame:
    """Finding the types from every line triples the time, and the first lines most often tell.

    Polars refuses a later value of another type, but drops a later key without a word. So the values are counted.
    It also drops the items of a list that was empty at first, which no count shows.
    """
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_ndjson(lines, infer_schema_length=_TELLING_LINES)
        unread = lines.count(b'":') - sum(len(series) - series.null_count() for series in frame)
        is_countable = b'" :' not in lines and not any(dtype.is_nested() for dtype in frame.dtypes)
        if is_countable and (not unread or unread == lines.count(b'":null') + lines.count(b'": null')):
            return frame
    return pl.read_ndjson(lines, infer_schema_length=None)


def _lines(block: bytes, lines_before: int, source: Source) -> pl.DataFrame:
    """Python writes NaN and Infinity, which only its own parser takes. That one also knows the line at fault."""
    with suppress(pl.exceptions.PolarsError):
        return _parsed(block)
    lines = []
    for number, line in enumerate(block.splitlines(), lines_before + 1):
        try:
            if line.strip():
                lines.append(json.dumps({**json.loads(line, parse_constant=str)}))
        except (ValueError, TypeError, RecursionError):
            raise YanagiError(f"Cannot read {source.name}: line {number:,} is not one JSON object.") from None
    return pl.read_ndjson("\n".join(lines).encode(), infer_schema_length=None)
