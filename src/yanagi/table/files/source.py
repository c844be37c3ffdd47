"""From a path or a stream to plain bytes that can be read more than once: unpacked, and text in UTF-8."""

import bz2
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
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any

import polars as pl

from yanagi.errors import YanagiError, listing
from yanagi.table.files.folder import Folder
from yanagi.table.files.options import ReadOptions, option
from yanagi.table.forking import check_polars_runs

_PACKINGS: dict[bytes, tuple[str, Callable[..., Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    **{b"BZh%d1AY&SY" % level: ("bzip2", bz2.open) for level in range(1, 10)},
    b"\xfd7zXZ\x00": ("xz", lzma.open),
}
_ZSTD, _ZIP, _OLD_EXCEL, _PARQUET = b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15"
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp932": "CP932", "cp1252": "Windows-1252"}
_BROKEN = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pl.exceptions.PolarsError)
_JAPANESE = r"(?<![A-Za-z])[①-鿿](?![A-Za-z])|[ぁ-ヿ]|[ｦ-ﾟ]{3}"
_CHUNK = 2**20
_SAMPLE_BYTES, _SAMPLE_LINES = 4_000, 200


@dataclass
class Source:
    """An open file, and what has been found out about it."""

    name: str
    file: IO[bytes]
    format: str = "csv"
    facts: dict[str, str] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)
    """Warnings, each once however often the file is read."""
    folder: Folder | None = None
    """In place of `file`."""

    def note(self, message: str) -> None:
        self.notes[message] = None

    def start(self, n_bytes: int = 16) -> bytes:
        """The first bytes. The file is left at its start."""
        self.file.seek(0)
        head = self.file.read(n_bytes)
        self.file.seek(0)
        return head


@contextmanager
def opened(given: Any, options: ReadOptions) -> Iterator[Source]:
    """Open a path, "-" for standard input, or a stream. A library's failure to read it becomes a YanagiError."""
    check_polars_runs()
    if folder := Folder.at(given):
        yield Source(folder.name, io.BytesIO(), "parquet", {"files": f"{len(folder.files):,}"}, folder=folder)
        return
    is_path = isinstance(given, str | os.PathLike)
    if not is_path and not hasattr(given, "read"):
        raise YanagiError(f"Expected a file's path, '-' or an open file; got a {type(given).__name__}.")
    piped = is_path and os.fspath(given) == "-"
    name = "standard input" if piped else repr(os.fspath(given)) if is_path else "the stream"
    with ExitStack() as stack, explaining(name):
        file: Any = (
            sys.stdin if piped else stack.enter_context(Path(given).expanduser().open("rb")) if is_path else given
        )
        file = getattr(file, "buffer", file) if piped else file
        if isinstance(file.read(0), str):
            file = io.BytesIO(file.read().encode())
        source = Source(name, file if is_path and not piped and file.seekable() else _spooled(file, stack))
        _unpack(source, stack)
        source.format = options.format or _binary_format(source) or ""
        if source.format not in ("parquet", "excel"):
            _decode(source, options.encoding, stack)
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
            source.file, source.facts["compression"] = _spooled(unpacker(source.file), stack), packing
    if head.startswith(_ZSTD):
        spool = _spooled(io.BytesIO(), stack)
        pl.scan_lines(source.file).sink_csv(spool, include_header=False, quote_style="never")
        source.file, source.facts["compression"] = spool, "zstd"
    if head.startswith(_ZIP):
        with zipfile.ZipFile(source.file) as archive:
            members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if "[Content_Types].xml" in members or "mimetype" in members:
                return
            if len(members) != 1:
                raise YanagiError(f"{source.name} holds {listing(members)}. Unpack it, and name one file.")
            try:
                source.file, source.facts["compression"] = _spooled(archive.open(members[0]), stack), "zip"
            except RuntimeError as problem:  # a password, or a method that Python lacks
                raise YanagiError(f"Cannot unpack {source.name}: {problem}.") from problem


def _telling_sample(source: Source) -> bytes:
    """The first lines that are not ASCII, wherever in the file they lie."""
    if (head := source.start()).startswith((b"\xff\xfe", b"\xfe\xff")):
        return head[:2] + b"  "  # the mark says it all, and a longer piece might end inside a character
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (chunk := source.file.read(_CHUNK)):
        if not chunk.isascii():
            lines = (chunk + source.file.readline(_CHUNK)).splitlines(keepends=True)
            sample += b"".join(islice((line for line in lines if not line.isascii()), _SAMPLE_LINES))
    return sample


def _detect(source: Source) -> str:
    sample = _telling_sample(source)
    with suppress(UnicodeDecodeError):
        sample.decode()
        return "utf_8"
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=list(_ENCODINGS), threshold=100.0, preemptive_behaviour=False)
    # In CP932, £ is a half-width kana and the él of élan is a kanji. Japanese has words that stand clear of Latin ones.
    fits = [match for match in matches if match.encoding != "cp932" or re.search(_JAPANESE, str(match))]
    if not fits:
        raise _undecodable(source, "UTF-8, UTF-16, CP932 or Windows-1252")
    best = min(fits, key=lambda match: not match.encoding.startswith("utf"))
    if not best.encoding.startswith("utf"):
        example = re.search(r"\w{0,12}[^\x00-\x7f]\w{0,12}", str(best))
        source.note(
            f"{source.name} is not in UTF-8, and was read as {_ENCODINGS[best.encoding]}. "
            f"If {example and example[0]!r} looks wrong, name the encoding, as in {option('encoding', 'cp1251')}."
        )
    return best.encoding


def _undecodable(source: Source, tried: str) -> YanagiError:
    return YanagiError(
        f"{source.name} is not text in {tried}. Name its encoding, as in {option('encoding', 'cp1251')}, "
        "or save it as CSV in UTF-8."
    )


def _decode(source: Source, given: str | None, stack: ExitStack) -> None:
    encoding = given or _detect(source)
    shown = _ENCODINGS.get(encoding, encoding)
    source.facts["encoding"] = shown + " with a BOM" * source.start().startswith(b"\xef\xbb\xbf")
    if encoding != "utf_8":
        text, source.file = io.TextIOWrapper(source.file, encoding, newline=""), _spooled(io.BytesIO(), stack)
        try:
            text.seek(0)
            while piece := text.read(_CHUNK):
                source.file.write(piece.encode())
        except UnicodeError:
            raise _undecodable(source, shown) from None
        finally:
            text.detach()
    if (head := source.start(4096)).count(b"\0") > max(1, len(head) // 4) or len(re.findall(rb"[\1-\10]", head)) > 8:
        raise _undecodable(source, shown)
