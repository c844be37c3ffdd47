"""Where compiled kernels are kept between runs.

Numba's own cache misses a change to a callee in another file, and its index can be corrupted by
two processes that compile at once. Here each signature has a file of its own, named for every
source and setting that went into it. A file begins with a checksum, since damaged machine code would crash.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, config

from yanagi.core.progress import note
from yanagi.jit.numba_internals.processors import Processor, own_processor, stand_ins

_CHECKSUM_BYTES = hashlib.sha256().digest_size
# Numba's settings that leave our code as it is. Any other, known today or not, is part of a file's name.
# The last three only choose the processor, which has its own part of the name.
_HARMLESS_SETTING = re.compile("CUDA|THREAD|CACHE|WARN|DUMP|COLOR|DISABLE_JIT|CPU_NAME|CPU_FEATURES|ENABLE_AVX")
_settings_compiled_with: set[str] = set()
_ignored_when_saving = [OSError]


def cache_folder() -> Path:
    """`YANAGI_CACHE_DIR`, or the user's cache folder."""
    return Path(os.environ.get("YANAGI_CACHE_DIR") or platformdirs.user_cache_dir("yanagi"))


def require_saving() -> None:
    """Make it an error if a kernel cannot be saved, as on a full disk. Otherwise that only costs later runs time."""
    _ignored_when_saving.clear()


def keep_on_disk(kernel: Any, function: Callable[..., Any], digest: str, allocates: bool) -> None:
    """Give the kernel that was made from `function` our cache in place of Numba's."""
    kernel._cache = KernelCache(function, digest, allocates)


def is_cold(kernel: Any) -> bool:
    """Whether a kernel has yet to be compiled from today's source, and could be kept if it were."""
    if not isinstance(kernel._cache, KernelCache):
        return False
    folder = cache_folder()
    return _can_write(folder) and not any(folder.glob(f"{kernel._cache.stem()}-*.kernel"))


def _can_write(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder.is_dir() and os.access(folder, os.W_OK)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@functools.cache
def _changes_code(name: str) -> bool:
    return name.isupper() and name[0] != "_" and not _HARMLESS_SETTING.search(name)


def _settings() -> str:
    """The compiler's versions and settings, whether from the environment, a file or the user's program."""
    chosen = [(name, value) for name, value in sorted(vars(config).items()) if _changes_code(name)]
    return repr([sys.version, numba.__version__, llvmlite.__version__, np.__version__, chosen])


def _checksum(path: Path, content: bytes) -> bytes:
    """It covers the name too, so that one kernel's file never passes for another's."""
    return hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> bytes | None:
    """What `_write` was given, or None if the file is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[_CHECKSUM_BYTES:]
    return content if stored[:_CHECKSUM_BYTES] == _checksum(path, content) else None


def _write(path: Path, content: bytes) -> None:
    draft = path.with_suffix(f".{os.urandom(4).hex()}")  # containers that share the folder may share a process id
    with contextlib.suppress(*_ignored_when_saving):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            draft.write_bytes(_checksum(path, content) + content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@functools.cache
def _announce_once() -> None:
    """Say why the user waits."""
    folder = cache_folder()
    if _can_write(folder):
        note("yanagi is compiling for this processor. It takes some seconds, and is kept for later runs.")
    else:
        note(
            f"yanagi is compiling for this processor, and will again in each run, as it cannot write to {folder}. "
            "Set YANAGI_CACHE_DIR to a folder that it can write, or that `yanagi compile --portable` has filled."
        )


class KernelCache(caching.NullCache):
    """Numba's cache interface. Where a file cannot be read, trusted or written, the kernel just compiles again."""

    def __init__(self, function: Any, source_digest: str, allocates: bool) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._source_digest = source_digest
        self._allocates = allocates

    def stem(self) -> str:
        """How the names of this kernel's files begin, whatever the signature and the processor."""
        return f"{self._name}-{_digest(self._source_digest + _settings())}"

    def _path(self, signature: Any, context: Any, processor: Processor) -> Path:
        system = context.codegen().magic_tuple()[0]
        target = _digest(f"{signature}{system}{processor}")
        return cache_folder() / f"{self.stem()}-{target}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        paths = (self._path(sig, target_context, processor) for processor in [own_processor(), *stand_ins()])
        content = next(filter(None, map(_read, paths)), None)
        if content is None:
            _announce_once()
            return None
        if self._allocates:  # this starts Numba's runtime, and a third of a second of imports
            target_context.refresh()
        return numba.core.compiler.CompileResult._rebuild(target_context, *pickle.loads(content))

    def save_overload(self, sig: Any, data: Any) -> None:
        # A subroutine is compiled once a process. After a change of settings, a kernel may hold code of both kinds.
        _settings_compiled_with.add(_settings())
        if len(_settings_compiled_with) == 1:
            path = self._path(sig, data.target_context, own_processor())
            _write(path, numba.core.serialize.dumps(data._reduce()))
