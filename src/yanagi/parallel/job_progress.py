"""How a job on a thread or a cluster moves the progress bar of whoever started it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

job_done: ContextVar[Callable[[int], None] | None] = ContextVar("job_done", default=None)
"""Moves the progress bar. A cluster passes the steps on as each task ends."""


@contextmanager
def jobs_reporting_to(advance: Callable[[int], None]) -> Iterator[None]:
    """Set `job_done` inside this block."""
    token = job_done.set(advance)
    try:
        yield
    finally:
        job_done.reset(token)


def report_done(n_steps: int) -> None:
    """Move the bar, if there is one."""
    advance = job_done.get()
    if advance:
        advance(n_steps)
