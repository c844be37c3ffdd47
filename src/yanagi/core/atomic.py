"""Writing a file so that a reader, a kill or a full disk finds either the old one or the whole new one."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from yanagi.core.errors import YanagiError
from yanagi.core.paths import quoted

_IN_USE = "it is open in another program, such as Excel, or is read-only. Close it, or choose another name"


def check_replaceable(path: Path) -> None:
    """Refuse a file that Windows will not let go of, before the work whose result it is to hold."""
    if sys.platform == "win32" and path.is_file():
        try:
            path.open("r+b").close()
        except PermissionError as problem:
            raise _refusal(path, _IN_USE) from problem


def _refusal(path: str | os.PathLike[str], cause: object) -> YanagiError:
    return YanagiError(f"Cannot write {quoted(path)}: {cause}. Nothing was overwritten.")


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only if the block finishes."""
    try:
        given = Path(path).expanduser()
        if given.exists() and not given.is_file():  # a pipe or a device cannot be replaced
            with given.open("wb") as file:
                yield file
            return
        check_replaceable(given)
        target = given.resolve()
        partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as problem:
        cause = "its folder does not exist" if isinstance(problem, FileNotFoundError) else problem.strerror or problem
        if sys.platform == "win32" and isinstance(problem, PermissionError) and problem.filename2:  # from `replace`
            cause = _IN_USE
        raise _refusal(path, cause) from problem
