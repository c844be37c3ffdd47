"""The command's standard streams, which may be closed, broken, or in a code page that lacks a character."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from yanagi.core.terminal import STAND_IN

_BROKEN_PIPE_STATUS = 141  # what the shell reports of any other program whose reader has gone


class _Messages(io.TextIOWrapper):
    """Standard error. A message that cannot be shown is no reason to lose the work."""

    def write(self, text: str) -> int:
        with suppress(OSError):
            super().write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            super().flush()


def _fill_closed_streams() -> None:
    """Or the next file to be opened would take a closed stream's number, and receive what is meant for it."""
    descriptor = os.open(os.devnull, os.O_RDWR)
    while descriptor <= 2:
        os.set_inheritable(descriptor, True)
        descriptor = os.open(os.devnull, os.O_RDWR)
    os.close(descriptor)
    if sys.stdin is None:
        sys.stdin = io.TextIOWrapper(io.BytesIO())
    if sys.stderr is None:
        sys.stderr = io.StringIO()


def _drop_unwritten_output() -> None:
    """Or Python would try it again at exit, and complain."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def safe_streams() -> Iterator[None]:
    """Let text be written whatever the streams are. A closed `sys.stdout` stays None, for a command to refuse."""
    _fill_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors=STAND_IN)
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr = _Messages(sys.stderr.buffer, sys.stderr.encoding, STAND_IN, line_buffering=True)
    try:
        yield
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):
            sys.exit(_BROKEN_PIPE_STATUS)
        raise
    finally:
        _drop_unwritten_output()
