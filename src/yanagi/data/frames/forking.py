"""Polars' threads do not survive a fork: once it has run in a parent, any query in the child waits for ever."""

import functools
import os
import threading

import polars as pl

from yanagi.core.errors import YanagiError

_FIRST_PROCESS = os.getpid()
_PATIENCE_SECONDS = 10


def is_forked() -> bool:
    return os.getpid() != _FIRST_PROCESS


@functools.cache
def _answers(process: int) -> bool:
    probe = threading.Thread(target=lambda: pl.DataFrame({"x": ["b", "a"]}).unique().sort("x"), daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return not probe.is_alive()


def check_polars_runs() -> None:
    """Before work that only Polars can do: an error is better than a hang."""
    if is_forked() and not _answers(os.getpid()):
        raise YanagiError(
            "This needs Polars, which cannot run in a forked process. Start the workers with joblib, or with "
            "multiprocessing.get_context('spawn')."
        )
