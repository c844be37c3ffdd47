"""Whether this process is the `yanagi` command, which may take liberties that a library may not."""

import atexit
import gc

_owned = False


def own() -> None:
    """Declare that only yanagi's code runs here. Call it before importing any model."""
    global _owned
    _owned = True
    gc.set_threshold(400_000)  # collecting the imports' objects would cost a fifth of a short run
    atexit.register(gc.freeze)


def is_owned() -> bool:
    return _owned
