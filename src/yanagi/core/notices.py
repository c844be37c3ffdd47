"""What yanagi tells users when it drops or guesses something."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_PACKAGE = str(Path(__file__).parents[1])
_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


class YanagiWarning(UserWarning):
    """Something was dropped or guessed. The message gives the column, the cause and the count."""


def warn(message: str) -> None:
    """Warn, pointing at the user's own line."""
    messages = _collector.get()
    if messages is not None:
        messages.append(message)
        return
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, YanagiWarning, stacklevel=level)


@contextmanager
def collected() -> Iterator[list[str]]:
    """Gather our warnings in place of issuing them. Unlike `catch_warnings`, it leaves other threads alone."""
    messages: list[str] = []
    token = _collector.set(messages)
    try:
        yield messages
    finally:
        _collector.reset(token)
