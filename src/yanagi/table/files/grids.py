"""Every format as the same thing: named columns of cells, in batches."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from yanagi.errors import YanagiError, listing
from yanagi.limits import MOST_COLUMNS, check_limit
from yanagi.table.files.delimited import Delimited, next_block
from yanagi.table.files.layout import HEAD_ROWS, Cells, find_layout, without_blank_rows, without_footer
from yanagi.table.files.options import ReadOptions, option
from yanagi.table.files.sizes import check_records, check_workbook, whole_json
from yanagi.table.files.source import Source, explaining
from yanagi.table.files.standard import looks_grouped
from yanagi.table.files.text import tidy_name

_FORMAT_NAMES = {"excel": "Excel", "parquet": "Parquet", "jsonl": "JSON Lines", "json": "JSON"}
_BYTES_A_CELL = 8
_INDEX_NAMES = "__index_level_0__", "__null_dask_index__"  # what pandas and Dask call an index that has no name


@dataclass(frozen=True)
class Grid:
    """A file's cells, which are text unless the format has types of its own."""

    source: Source
    names: list[str]
    read: Callable[[int], Iterator[Cells]]
    unnamed: list[str] = field(default_factory=list)
    """The columns whose names were made up."""
    separator: str | None = None

    def batches(self, n_bytes: int) -> Iterator[Cells]:
        """One pass over the file, in one batch or more of about this size."""
        with explaining(self.source.name):
            yield from self.read(n_bytes)


def grid_of(source: Source, options: ReadOptions, keep_text: bool = True) -> Grid:
    """Open the grid of any format. Unless `keep_text`, plain columns of text may come parsed, which is quicker."""
    source.facts = {"format": _FORMAT_NAMES.get(source.format, "delimited text"), **source.facts}
    with explaining(source.name):
        opener = {"excel": _excel, "parquet": _parquet, "jsonl": _json, "json": _json}.get(source.format)
        grid = opener(source, options) if opener else _text(source, options, keep_text)
    check_limit(len(grid.names), MOST_COLUMNS, "columns", "Is the table transposed?")
    return grid


def _text(source: Source, options: ReadOptions, keep_text: bool) -> Grid:
    text = Delimited(source, options, keep_text)
    layout = text.layout
    return Grid(source, layout.names, lambda n: without_footer(text.batches(n), source), layout.unnamed, text.separator)


def _numbered(frames: Iterator[pl.DataFrame], schema: pl.Schema) -> Iterator[Cells]:
    count = 0
    for frame in frames:
        yield Cells(frame, pl.int_range(count + 1, count + 1 + len(frame), eager=True))
        count += len(frame)
    if not count:
        yield Cells(schema.to_frame(), pl.Series(dtype=pl.Int64))


def _parquet(source: Source, _: ReadOptions) -> Grid:
    scan = source.folder.scan() if source.folder else pl.scan_parquet(source.file)
    schema = scan.collect_schema()

    def read(n_bytes: int) -> Iterator[Cells]:
        return _numbered(
            iter(scan.collect_batches(chunk_size=n_bytes // (_BYTES_A_CELL * len(schema) + 1) + 1)), schema
        )

    return Grid(source, schema.names(), read, [name for name in schema if name in _INDEX_NAMES])


def _json(source: Source, _: ReadOptions) -> Grid:
    def frames(n_bytes: int) -> Iterator[pl.DataFrame]:
        source.file.seek(3 if source.start().startswith(b"\xef\xbb\xbf") else 0)
        if source.format == "json":
            yield pl.read_json(whole_json(source), infer_schema_length=None).rename(tidy_name)
        lines_before = 0
        while block := next_block(source, n_bytes, quoted=False):
            if block.strip():
                yield _json_lines(block, lines_before, source).rename(tidy_name)
            lines_before += block.count(b"\n")

    empties = [frame.clear() for frame in frames(2**24)]
    if not empties:
        raise YanagiError(f"{source.name} is empty.")
    empty = pl.concat(empties, how="diagonal_relaxed")

    def read(n_bytes: int) -> Iterator[Cells]:
        return _numbered((pl.concat([empty, frame], how="diagonal_relaxed") for frame in frames(n_bytes)), empty.schema)

    return Grid(source, empty.columns, read)


def _json_lines(block: bytes, lines_before: int, source: Source) -> pl.DataFrame:
    """Python writes NaN and Infinity, which only its own parser takes. That one also knows the line at fault."""
    check_records(block, block.count(b"\n"), source)
    with suppress(pl.exceptions.PolarsError):
        return pl.read_ndjson(block, infer_schema_length=None)
    lines = []
    for number, line in enumerate(block.splitlines(), lines_before + 1):
        try:
            if line.strip():
                lines.append(json.dumps({**json.loads(line, parse_constant=str)}))
        except (ValueError, TypeError, RecursionError):
            raise YanagiError(f"Cannot read {source.name}: line {number:,} is not one JSON object.") from None
    return pl.read_ndjson("\n".join(lines).encode(), infer_schema_length=None)


def _excel(source: Source, options: ReadOptions) -> Grid:
    import fastexcel

    check_workbook(source)
    try:
        source.file.seek(0)
        book = fastexcel.read_excel(source.file.read())
        sheet = _chosen_sheet(book, source, options.sheet)
        text = sheet.to_polars()
        numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as problem:
        raise YanagiError(f"Cannot read {source.name} as a workbook: {str(problem).splitlines()[0]}.") from problem
    source.facts["sheet"] = sheet.name
    layout = find_layout(
        [[cell or "" for cell in row] for row in text.head(HEAD_ROWS + (options.header_row or 0)).rows()],
        source,
        options,
    )
    columns = zip(layout.names, text[layout.first_row :], numbers[layout.first_row :], strict=True)
    frame = pl.DataFrame([_exact_text(cells, values, options.decimal).alias(name) for name, cells, values in columns])
    cells = without_blank_rows(Cells(frame, pl.int_range(layout.first_row + 1, len(text) + 1, eager=True)))
    return Grid(source, layout.names, lambda _: without_footer(iter([cells]), source), layout.unnamed)


def _chosen_sheet(book: Any, source: Source, wanted: str | int | None) -> Any:
    def load(name: str) -> Any:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

    names = book.sheet_names
    if wanted is not None:
        known = {str(k + 1): name for k, name in enumerate(names)} | (
            {} if isinstance(wanted, int) else {n: n for n in names}
        )
        if str(wanted) not in known:
            raise YanagiError(f"{source.name} has no sheet {wanted!r}. Its sheets are {listing(names, most=20)}.")
        return load(known[str(wanted)])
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
    exact = cells.zip_with((shown == numbers).fill_null(True), numbers.cast(pl.String))
    if decimal == "," and not looks_grouped(cells):  # those are text cells
        exact = exact.zip_with(shown.is_null(), exact.str.replace(".", ",", literal=True))
    dates = exact.str.strip_suffix(" 00:00:00")
    return exact if dates.str.contains(r"^\d{4}-\d\d-\d\d \d\d:").any() else dates
