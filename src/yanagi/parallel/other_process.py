"""Work for a second Python process, which is how to compile on a second core: Numba compiles one thing at a time."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO

_SCRIPT = """
import {here} as here
here.begin()
from {module} import {function}
{function}(*{arguments!r})
"""


@contextmanager
def other_process(
    function: Callable[..., None],
    *arguments: object,
    environment: Mapping[str, str] | None = None,
    output: IO[bytes] | None = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a call, which is ended with the block or with this process. Its arguments are plain values.

    All that it prints, its traceback included, goes to the file `output`.
    """
    script = _SCRIPT.format(here=__name__, module=function.__module__, function=function.__name__, arguments=arguments)
    with subprocess.Popen(
        [sys.executable, "-P", "-c", script],
        stdin=subprocess.PIPE,
        stdout=output or subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        env={**os.environ, **(environment or {})},
    ) as other:
        try:
            yield other
        finally:
            other.kill()


def begin() -> None:
    """What the other process does first."""
    from yanagi.core.process import own

    own()
    # On Windows, a library can hang as it loads while a thread is reading standard input. So the pipe is moved.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with_the_parent, args=[pipe], daemon=True).start()


def _end_with_the_parent(pipe: int) -> None:
    """Its end of the pipe closes however it ends, even if it is killed outright."""
    os.read(pipe, 1)
    os._exit(1)
