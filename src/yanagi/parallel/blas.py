"""Keeps BLAS and LAPACK, which have threads of their own, within our budget."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

_lock = threading.Lock()
_limits: list[int] = []
_usual: list[int] = []


@functools.cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy brings a second BLAS, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _apply_limits() -> None:
    for library, usual in zip(_libraries(), _usual, strict=True):
        library.set_num_threads(min([usual, *_limits]))


@contextlib.contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Let BLAS use at most `count` threads. The limit is the process's, so overlapping calls get the lowest."""
    with _lock:
        if not _limits:
            _usual[:] = [library.get_num_threads() for library in _libraries()]
        _limits.append(count)
        _apply_limits()
    try:
        yield
    finally:
        with _lock:
            _limits.remove(count)
            _apply_limits()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
