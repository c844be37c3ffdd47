"""Where compiled kernels are kept between runs.

Numba's own cache misses a change to a callee in another file, and its index can be corrupted by
two processes that compile at once. Here each signature has a file of its own, named for every
source that went into it.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import caching

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (yanagi\.[\w.]+) import", re.MULTILINE)


@functools.cache
def _source(module: str) -> str:
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text(encoding="utf-8")


@functools.cache
def source_digest(module: str) -> str:
    """A hash of a module and of all that it imports with `from yanagi... import`."""
    modules = [module]
    for name in modules:
        modules.extend(found for found in _IMPORT.findall(_source(name)) if found not in modules)
    versions = [sys.version, numba.__version__, np.__version__]
    return _digest("".join([*versions, *map(_source, modules)]))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def cache_folder() -> Path:
    """`YANAGI_CACHE_DIR`, or the user's cache folder."""
    return Path(os.environ.get("YANAGI_CACHE_DIR") or platformdirs.user_cache_dir("yanagi"))


def is_cold(kernel: Any) -> bool:
    """Whether a kernel has yet to be compiled from today's source, and could be kept if it were."""
    folder = cache_folder()
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return os.access(folder, os.W_OK) and not any(folder.glob(f"{_stem(kernel.py_func)}-*.kernel"))


def _stem(function: Any) -> str:
    return f"{function.__module__}.{function.__name__}-{source_digest(function.__module__)}"


class KernelCache(caching.NullCache):
    """Numba's cache interface. Where the folder cannot be read or written, kernels just compile again."""

    def __init__(self, function: Any, allocates: bool) -> None:
        self._function, self._allocates = function, allocates

    def _path(self, signature: Any, context: Any) -> Path:
        target = _digest(f"{signature}{context.codegen().magic_tuple()}")
        return cache_folder() / f"{_stem(self._function)}-{target}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            payload = pickle.loads(self._path(sig, target_context).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        if self._allocates:  # this starts Numba's runtime, and a third of a second of imports
            target_context.refresh()
        return numba.core.compiler.CompileResult._rebuild(target_context, *payload)

    def save_overload(self, sig: Any, data: Any) -> None:
        path = self._path(sig, data.target_context)
        draft = path.with_suffix(f".{os.getpid()}")
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            draft.write_bytes(numba.core.serialize.dumps(data._reduce()))
            draft.replace(path)
