"""Writing a file so that a reader, a kill or a full disk finds either the old one or the whole new one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from yanagi.core.errors import YanagiError


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only if the block finishes."""
    try:
        given = Path(path).expanduser()
        if given.exists() and not given.is_file():  # a pipe or a device cannot be replaced
            with given.open("wb") as file:
                yield file
            return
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
        raise YanagiError(f"Cannot write {os.fspath(path)!r}: {cause}. Nothing was overwritten.") from problem
