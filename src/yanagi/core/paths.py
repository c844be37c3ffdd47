"""A path as a message shows it."""

import os


def quoted(path: str | os.PathLike[str]) -> str:
    """In quotes, with control characters spelled out, and with each backslash single, so that it can be pasted."""
    return repr(os.fspath(path)).replace("\\\\", "\\")
