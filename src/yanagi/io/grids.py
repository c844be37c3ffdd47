"""Every format as the same thing: named columns of cells, in batches."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_COLUMNS, check_limit
from yanagi.core.notices import Examples, Notice
from yanagi.io.cells import Cells
from yanagi.io.formats.csv import Delimited
from yanagi.io.formats.json import Records, record_blocks
from yanagi.io.formats.parquet import can_read_orders, scan_parquet, with_ordered_levels
from yanagi.io.layout.footer import first_rows
from yanagi.io.options import ReadOptions, option
from yanagi.io.source import Source, explaining

_FORMAT_NAMES = {"excel": "Excel", "parquet": "Parquet", "arrow": "Arrow", "jsonl": "JSON Lines", "json": "JSON"}
_BYTES_A_CELL = 8
_JSON_BLOCK_BYTES = 2**24
_JSON_BYTES_KEPT = 2**28
_INDEX_NAMES = "__index_level_0__", "__null_dask_index__"  # what pandas and Dask call an index that has no name


@dataclass(frozen=True, kw_only=True)
class Grid:
    """A file's cells, which are text unless the format has types of its own."""

    source: Source
    names: list[str]
    read: Callable[[int], Iterator[Cells]]
    unnamed: list[str] = field(default_factory=list)
    """The columns whose names were made up."""
    separator: str | None = None

    @property
    def is_columnar(self) -> bool:
        """Whether each column has one type of its own, so that even its text is taken as it is."""
        return self.source.format in ("parquet", "arrow")

    def batches(self, n_bytes: int) -> Iterator[Cells]:
        """One pass over the file, in one batch or more of about this size."""
        with explaining(self.source.name):
            yield from self.read(n_bytes)


def grid_of(source: Source, options: ReadOptions, keep_text: bool = True) -> Grid:
    """Open the grid of any format. Unless `keep_text`, plain columns of text may come parsed, which is quicker."""
    source.facts = {"format": _FORMAT_NAMES.get(source.format, "delimited text"), **source.facts}
    _check_options_apply(source, options)
    with explaining(source.name):
        opener = {"excel": _excel, "parquet": _columnar, "arrow": _columnar, "jsonl": _json, "json": _json}.get(
            source.format
        )
        grid = opener(source, options) if opener else _text(source, options, keep_text)
    check_limit(len(grid.names), MOST_COLUMNS, "columns", "Is the table transposed?")
    if options.rows is None:
        return grid
    return replace(grid, read=lambda n_bytes: first_rows(grid.read(n_bytes), options.rows or 0))


def _check_options_apply(source: Source, options: ReadOptions) -> None:
    is_text = source.format not in _FORMAT_NAMES
    applies = {
        "sheet": source.format == "excel",
        "separator": is_text,
        "quoting": is_text,
        "header_row": is_text or source.format == "excel",
        "encoding": is_text or source.format in ("json", "jsonl"),
    }
    for name, does_apply in applies.items():
        value = getattr(options, name)
        if value is not None and not does_apply:
            kind = _FORMAT_NAMES.get(source.format, "delimited text")
            raise YanagiError(f"{option(name, value)} does not apply to {source.name}, which is {kind}. Leave it out.")


def _text(source: Source, options: ReadOptions, keep_text: bool) -> Grid:
    text = Delimited(source, options, keep_text)
    layout = text.layout
    return Grid(source=source, names=layout.names, read=text.batches, unnamed=layout.unnamed, separator=text.separator)


def _numbered(frames: Iterator[pl.DataFrame], schema: pl.Schema) -> Iterator[Cells]:
    count = 0
    for frame in frames:
        yield Cells(frame, pl.int_range(count + 1, count + 1 + len(frame), eager=True))
        count += len(frame)
    if not count:
        yield Cells(schema.to_frame(), pl.Series(dtype=pl.Int64))


def _columnar(source: Source, options: ReadOptions) -> Grid:
    if source.folder:
        scan = source.folder.scan()
    else:
        is_parquet = source.format == "parquet"
        source.file.seek(0)
        scan = scan_parquet(source.file) if is_parquet else pl.scan_ipc(source.file)
        scan = with_ordered_levels(scan, [source.file], is_parquet)
    schema = scan.collect_schema()
    settled = {*options.order, *options.categorical, *options.text}
    may_be_ordered = [name for name, dtype in schema.items() if dtype == pl.Categorical and name not in settled]
    if may_be_ordered and not source.is_scored and not can_read_orders():
        source.note(Notice("orders_not_read", file=source.name, columns=Examples.of(may_be_ordered)))

    def read(n_bytes: int) -> Iterator[Cells]:
        return _numbered(
            iter(scan.collect_batches(chunk_size=n_bytes // (_BYTES_A_CELL * len(schema) + 1) + 1)), schema
        )

    return Grid(
        source=source, names=schema.names(), read=read, unnamed=[name for name in schema if name in _INDEX_NAMES]
    )


def _json(source: Source, _: ReadOptions) -> Grid:
    """The columns are known only at the end of the file. A long one is then read again, to spare the memory."""
    is_kept = source.format == "json" or source.file.seek(0, io.SEEK_END) < _JSON_BYTES_KEPT
    kept = []
    empties = []
    with_decimals = set()
    for block in record_blocks(source, _JSON_BLOCK_BYTES):
        kept += [block] if is_kept else []
        empties.append(block.frame.clear())
        with_decimals |= {*block.numbers, *(series.name for series in block.frame if series.dtype.is_float())}
    if not empties:
        raise YanagiError(f"{source.name} is empty.")
    empty = pl.concat(empties, how="diagonal_relaxed")
    mixed = [name for name in with_decimals if empty.schema[name] == pl.String]

    def numbers(block: Records, name: str) -> pl.Series:
        if name in block.frame and block.frame[name].dtype.is_numeric():
            return block.frame[name].alias("").cast(pl.Float64)
        return block.numbers.get(name, pl.Series(dtype=pl.Float64).clear(len(block.frame)))

    def read(n_bytes: int) -> Iterator[Cells]:
        count = 0
        for block in kept or record_blocks(source, min(n_bytes, _JSON_BLOCK_BYTES)):
            frame = block.frame
            if frame.schema != empty.schema:
                frame = pl.concat([empty, frame], how="diagonal_relaxed")
            rows = pl.int_range(count + 1, count + 1 + len(frame), eager=True)
            yield Cells(frame, rows, {name: numbers(block, name) for name in mixed})
            count += len(frame)

    return Grid(source=source, names=empty.columns, read=read)


def _excel(source: Source, options: ReadOptions) -> Grid:
    from yanagi.io.formats.excel import read_sheet

    layout, cells = read_sheet(source, options)
    return Grid(source=source, names=layout.names, read=lambda _: iter([cells]), unnamed=layout.unnamed)
