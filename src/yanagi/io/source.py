"""From a path or a stream to plain bytes that can be read more than once: unpacked, and text in UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice
from yanagi.core.paths import quoted
from yanagi.core.wording import listing
from yanagi.data.frames.forking import check_polars_runs
from yanagi.io.formats.parquet_folder import Folder
from yanagi.io.options import ReadOptions, option

if TYPE_CHECKING:
    from yanagi.data.schema import Schema

_PACKINGS: dict[bytes, tuple[str, Callable[..., Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    **{b"BZh%d1AY&SY" % level: ("bzip2", bz2.open) for level in range(1, 10)},
    b"\xfd7zXZ\x00": ("xz", lzma.open),
}
_ZSTD = b"\x28\xb5\x2f\xfd"
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1\x15"
_ARROW = b"ARROW1\0\0"
_ARROW_STREAM = b"\xff\xff\xff\xff"
_UNICODE = {"utf-8": "UTF-8", "utf-16": "UTF-16"}
_CODE_PAGES = {  # each further one takes some short Western files for its own
    "cp1252": "Windows-1252",
    "cp1251": "Windows-1251",
    "cp932": "CP932",
    "gb18030": "GBK",
    "big5hkscs": "Big5",
    "cp949": "EUC-KR",
}
_BROKEN = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pl.exceptions.PolarsError)
_CHUNK = 2**20
_SAMPLE_BYTES = 24
_SAMPLE_LINES = 200
_WORD = re.compile(rb"[@-\xff]+")  # the second byte of an Asian character may look like an ASCII letter
_LATIN_WORDS = b"name city price"


@dataclass(kw_only=True)
class Source:
    """An open file, and what has been found out about it."""

    name: str
    file: IO[bytes]
    format: str = "csv"
    facts: dict[str, str] = field(default_factory=dict)
    notices: dict[Notice, None] = field(default_factory=dict)
    """Warnings, each once however often the file is read."""
    folder: Folder | None = None
    """In place of `file`."""
    encoding: str | None = None
    """Python's name for that of a text file."""
    schema: "Schema | None" = None
    """That of the model for which the file is read."""
    missing: tuple[str, ...] = ()
    """The spellings of a missing value that the model was trained with."""

    @property
    def is_scored(self) -> bool:
        """Then no row that could be data is left out."""
        return self.schema is not None

    @cached_property
    def levels(self) -> frozenset[str]:
        """The model's levels of text. A row that holds one is data."""
        return frozenset(level for column in self.schema or () for level in column.levels if isinstance(level, str))

    @property
    def text_columns(self) -> list[str]:
        return [column.name for column in self.schema or () if column.has_levels or column.is_open]

    def note(self, notice: Notice) -> None:
        self.notices[notice] = None

    def start(self, n_bytes: int = 16) -> bytes:
        """The first bytes. The file is left at its start."""
        self.file.seek(0)
        head = self.file.read(n_bytes)
        self.file.seek(0)
        return head


@contextmanager
def opened(given: Any, options: ReadOptions, trained_encoding: str | None = None) -> Iterator[Source]:
    """Open a path, "-" for standard input, or a stream. A library's failure to read it becomes a YanagiError."""
    check_polars_runs()
    folder = Folder.at(given)
    if folder:
        yield Source(
            name=folder.name,
            file=io.BytesIO(),
            format="parquet",
            facts={"files": f"{len(folder.files):,}"},
            folder=folder,
        )
        return
    is_path = isinstance(given, str | os.PathLike)
    if not is_path and not hasattr(given, "read"):
        raise YanagiError(f"Expected a file's path, '-' or an open file; got a {type(given).__name__}.")
    piped = is_path and os.fspath(given) == "-"
    name = "standard input" if piped else quoted(given) if is_path else "the stream"
    with ExitStack() as stack, explaining(name):
        file: Any = (
            sys.stdin if piped else stack.enter_context(Path(given).expanduser().open("rb")) if is_path else given
        )
        file = getattr(file, "buffer", file) if piped else file
        if isinstance(file.read(0), str):
            file = io.BytesIO(file.read().encode())
        source = Source(name=name, file=file if is_path and not piped and file.seekable() else _spooled(file, stack))
        _unpack(source, stack)
        source.format = options.format or _binary_format(source) or ""
        if source.format not in ("parquet", "arrow", "excel"):
            _decode(source, options.encoding or _detect(source, trained_encoding), stack)
        if source.format == "arrow" and source.start().startswith(_ARROW_STREAM):
            table = pl.read_ipc_stream(source.file.read())
            source.file = _spooled(io.BytesIO(), stack)
            table.write_ipc(source.file)
        source.format = source.format or _text_format(source)
        closing = stack.pop_all()
    with closing:
        yield source


@contextmanager
def explaining(name: str) -> Iterator[None]:
    """Turn a library's complaint about a file into one line."""
    try:
        yield
    except (*_BROKEN, pl.exceptions.PanicException) as problem:
        cause = getattr(problem, "strerror", None) or str(problem).strip().partition("\n")[0][:200]
        raise YanagiError(f"Cannot read {name}: {cause.rstrip('.')}.") from problem


def _binary_format(source: Source) -> str | None:
    if source.start().startswith(_PARQUET):
        return "parquet"
    if source.start().startswith((_ARROW, _ARROW_STREAM)):
        return "arrow"
    return "excel" if source.start().startswith((_ZIP, _OLD_EXCEL)) else None


def _text_format(source: Source) -> str:
    head = source.start(1000).removeprefix(b"\xef\xbb\xbf")
    if re.match(rb'\s*\[\s*\{\s*"', head):
        return "json"
    return "jsonl" if re.match(rb'(?:[/#`].*)?\s*\{\s*"', head) else "csv"


def _spooled(stream: Any, stack: ExitStack) -> IO[bytes]:
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, spool, _CHUNK)
    spool.seek(0)
    return spool


def _unpack(source: Source, stack: ExitStack) -> None:
    head = source.start()
    for magic, (packing, unpacker) in _PACKINGS.items():
        if head.startswith(magic):
            source.file = _spooled(unpacker(source.file), stack)
            source.facts["compression"] = packing
    if head.startswith(_ZSTD):
        spool = _spooled(io.BytesIO(), stack)
        pl.scan_lines(source.file).sink_csv(spool, include_header=False, quote_style="never")
        source.file = spool
        source.facts["compression"] = "zstd"
    if head.startswith(_ZIP):
        with zipfile.ZipFile(source.file) as archive:
            members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if "[Content_Types].xml" in members or "mimetype" in members:
                return
            if len(members) != 1:
                raise YanagiError(f"{source.name} holds {listing(members)}. Unpack it, and name one file.")
            try:
                source.file = _spooled(archive.open(members[0]), stack)
                source.facts["compression"] = "zip"
            except RuntimeError as problem:  # a password, or a method that Python lacks
                raise YanagiError(f"Cannot unpack {source.name}: {problem}.") from problem


def _telling_sample(source: Source) -> bytes:
    """The first distinct words that are not ASCII, wherever in the file they lie.

    chardet is made for prose, and whole rows mislead it: it rules out Japanese where a few levels repeat, or where
    half-width kana outnumber the header. Without Latin words in front, it takes a lone `café` for Cyrillic.
    """
    head = source.start()
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return head[:2] + b"  "  # the mark says it all, and a longer piece might end inside a character
    lines: list[bytes] = []
    while len(lines) < _SAMPLE_LINES:
        chunk = source.file.read(_CHUNK)
        if not chunk:
            break
        if not chunk.isascii():
            more = (chunk + source.file.readline(_CHUNK)).splitlines()
            lines += islice((line for line in more if not line.isascii()), _SAMPLE_LINES)
    words = b""
    for word in dict.fromkeys(_WORD.findall(b"\n".join(lines))):
        if len(words) < _SAMPLE_BYTES and not word.isascii():
            words += b"\t" + word
    return words and _LATIN_WORDS + words + b"\t"


def _detect(source: Source, trained: str | None) -> str:
    """Unicode shows itself. Any other file is in the code page of training, or else in the likeliest common one."""
    sample = _telling_sample(source)
    if not sample:
        return "utf-8"
    import chardet

    code_page = trained if trained and not trained.startswith("utf") else None
    candidates = [*_UNICODE] if code_page else [*_UNICODE, *_CODE_PAGES]
    found = chardet.detect(sample, include_encodings=candidates, no_match_encoding=None, compat_names=False)
    encoding = found["encoding"] or code_page
    if encoding is None:
        raise _undecodable(source, "any common encoding")
    if encoding not in _UNICODE:
        example = sample.split(b"\t")[1].decode(encoding, errors="replace")[:24]
        source.note(
            Notice(
                "encoding_guessed",
                file=source.name,
                encoding=_CODE_PAGES.get(encoding, encoding),
                example=example,
                option=option("encoding", "cp1250"),
            )
        )
    return encoding


def _undecodable(source: Source, tried: str) -> YanagiError:
    return YanagiError(
        f"{source.name} is not text in {tried}. Name its encoding, as in {option('encoding', 'cp1250')}, "
        "or save it as CSV in UTF-8."
    )


def _decode(source: Source, encoding: str, stack: ExitStack) -> None:
    source.encoding = codecs.lookup(encoding).name
    shown = (_UNICODE | _CODE_PAGES).get(source.encoding, encoding)
    source.facts["encoding"] = f"{shown} with a BOM" if source.start().startswith(codecs.BOM_UTF8) else shown
    if source.encoding != "utf-8":
        text = io.TextIOWrapper(source.file, encoding, newline="")
        source.file = _spooled(io.BytesIO(), stack)
        try:
            text.seek(0)
            for piece in iter(lambda: text.read(_CHUNK), ""):
                source.file.write(piece.encode())
        except UnicodeError:
            raise _undecodable(source, shown) from None
        finally:
            text.detach()
    head = source.start(4096)
    if head.count(b"\0") > max(1, len(head) // 4) or len(re.findall(rb"[\1-\10]", head)) > 8:
        raise _undecodable(source, shown)
