"""JSON Lines, or one JSON list of records, as frames."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.data.spelling.text import tidy_text
from yanagi.io.formats.csv import next_block
from yanagi.io.sizes import check_records, whole_json
from yanagi.io.source import Source

_TELLING_LINES = 100


class Records(NamedTuple):
    """A block of records, with its own keys and types."""

    frame: pl.DataFrame
    numbers: dict[str, pl.Series]
    """For a key that has both numbers and text, which Polars makes all text: the numbers, and null for the rest."""


def record_blocks(source: Source, n_bytes: int) -> Iterator[Records]:
    """The file in blocks of about this size."""
    source.file.seek(3 if source.start().startswith(b"\xef\xbb\xbf") else 0)
    if source.format == "json":
        content = whole_json(source)
        yield _with_numbers(pl.read_json(content, infer_schema_length=None), content, is_list=True)
    lines_before = 0
    for block in iter(lambda: next_block(source.file, n_bytes, quoted=False), b""):
        n_lines = block.count(b"\n")
        if not block.isspace():
            check_records(block, n_lines, source)
            yield _with_numbers(_lines(block, lines_before, source), block, is_list=False)
        lines_before += n_lines


def _with_numbers(frame: pl.DataFrame, content: bytes, is_list: bool) -> Records:
    mixed = [series.name for series in frame if _may_hold_numbers(series, content)]
    numbers = {}
    if mixed:
        lines = [content] if is_list else filter(bytes.strip, content.splitlines())
        parsed = [json.loads(line, parse_constant=str, parse_int=float) for line in lines]
        records = parsed[0] if is_list else parsed
        for name in mixed:
            cells = (record.get(name) if isinstance(record, dict) else None for record in records)
            values = [cell if isinstance(cell, float) else None for cell in cells]
            numbers[tidy_text(name)] = pl.Series("", values, pl.Float64)
    return Records(frame.rename(tidy_text), numbers)


def _may_hold_numbers(series: pl.Series, content: bytes) -> bool:
    """Only one with decimals could be misread as text."""
    if series.dtype != pl.String:
        return False
    cells = series.alias("")
    if not cells.filter(cells.cast(pl.Float64, strict=False).is_not_null()).str.contains(".", literal=True).any():
        return False
    keys = {json.dumps(series.name, ensure_ascii=escaped).encode() for escaped in (True, False)}
    return any(re.search(re.escape(key) + rb"\s*:\s*-?\d+\.", content) for key in keys)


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
