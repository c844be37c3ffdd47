"""The zip around a model's JSON and arrays."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from yanagi import __version__
from yanagi.core.atomic import writing
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_MODEL_BYTES, MOST_MODEL_JSON_BYTES, check_limit
from yanagi.core.paths import quoted
from yanagi.storage.checks import checked_number, require
from yanagi.storage.migrations import FORMAT_VERSION
from yanagi.storage.tree import flatten, rebuild

_MANIFEST = "model.json"
_CHUNK = 2**24
_TRIAL_BYTES = 2**14
_QUICKLY_DEFLATED = 2**18
_DAMAGE = (
    ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError, EOFError, OSError, MemoryError,
    zipfile.BadZipFile, zlib.error,
)  # fmt: skip


def _check_sizes(manifest_bytes: int, total_bytes: int) -> None:
    check_limit(total_bytes, MOST_MODEL_BYTES, "bytes in the unpacked model", "Use fewer or smaller trees.")
    check_limit(manifest_bytes, MOST_MODEL_JSON_BYTES, "bytes of names and levels", "Leave out free-text columns.")


def write(model: object, path: str | os.PathLike[str]) -> None:
    """Save `model`. A failure leaves any earlier file whole."""
    content = packed(model)
    with writing(path) as file:
        file.write(content)


def packed(model: object) -> bytes:
    """A model file's content. The same model always gives the same bytes."""
    arrays: list[NDArray[Any]] = []
    tree = {"format": "yanagi", "version": FORMAT_VERSION, "written_by": __version__, "model": flatten(model, arrays)}
    manifest = json.dumps(tree, allow_nan=False, separators=(",", ":")).encode()
    _check_sizes(len(manifest), len(manifest) + sum(array.nbytes for array in arrays))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(_member(_MANIFEST), manifest, zipfile.ZIP_DEFLATED, 1)
        for number, array in enumerate(arrays):
            raw = array.reshape(-1).view("u1").data
            archive.writestr(_member(f"arrays/{number}"), raw, _method_for(raw), 1)
    return content.getvalue()


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.create_system = 3  # Unix. Left alone, it would make the file's bytes differ on Windows.
    return member


def _method_for(raw: memoryview) -> int:
    """Deflating is slowest where it gains least, as on most floats. So a piece from the middle is tried first."""
    if len(raw) < _QUICKLY_DEFLATED:
        return zipfile.ZIP_DEFLATED
    piece = raw[len(raw) // 2 :][:_TRIAL_BYTES]
    return zipfile.ZIP_DEFLATED if len(zlib.compress(piece, 1)) < 0.6 * len(piece) else zipfile.ZIP_STORED


def read(path: str | os.PathLike[str]) -> Any:
    """Open a model file."""
    name = quoted(path)
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as problem:
        raise YanagiError(f"Cannot read {name}: {problem.strerror}.") from problem
    try:
        with file, zipfile.ZipFile(file) as archive:
            tree = _read_manifest(archive)
            version = checked_number(tree["version"], 1, whole=True)
            if version <= FORMAT_VERSION:
                return rebuild(tree["model"], _array_reader(archive), version)
    except _DAMAGE as problem:
        explained = type(problem) is ValueError or isinstance(problem, YanagiError)
        cause = f" ({' '.join(str(problem).split())[:200].rstrip('.')!a})" if explained else ""
        remedy = "Copy it again, or refit."
        if isinstance(problem, zipfile.BadZipFile):
            remedy += " For another library's model, use yanagi.from_model and save the result."
        raise YanagiError(f"{name} is damaged or is not a yanagi model{cause}. {remedy}") from problem
    raise YanagiError(f"{name} is in the newer format {version}; this yanagi reads up to {FORMAT_VERSION}. Upgrade it.")


def model_file(path: Path) -> Path:
    """The path itself, or the model in the folder that `yanagi fit` wrote."""
    return path / "model.yanagi" if path.is_dir() else path


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file looks like a model, whatever its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except _DAMAGE:
        return False


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    members = archive.infolist()
    manifest = archive.getinfo(_MANIFEST)
    require(
        all(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members),
        "it is packed in an unknown way",
    )
    _check_sizes(manifest.file_size, sum(member.file_size for member in members))
    tree = json.loads(_unpack(archive, manifest))
    require(tree["format"] == "yanagi", "it is another kind of zip")
    return tree


def _array_reader(archive: zipfile.ZipFile) -> Callable[[int, int], bytearray]:
    unread = {member.filename: member for member in archive.infolist()}

    def read_array(number: int, n_bytes: int) -> bytearray:
        member = unread.pop(f"arrays/{number}")  # once only, or the limit on size would not hold
        require(member.file_size == n_bytes, "an array has the wrong length")
        return _unpack(archive, member)

    return read_array


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytearray:
    """In pieces, so that memory follows neither a size that is claimed falsely nor one that is hidden."""
    content = bytearray()
    with archive.open(member) as stream:
        for piece in iter(lambda: stream.read(_CHUNK), b""):
            content += piece
    return content
