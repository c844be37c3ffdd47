"""Progress bars and notes on stderr. Library code reports its steps; whoever starts a job turns the display on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def showing(enabled: bool = True) -> Iterator[None]:
    """Draw the steps that are reported inside this block, in a terminal or a notebook with ipywidgets."""
    if not enabled or _display.get() is not None:
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    # In a notebook, Rich draws with ipywidgets, and without them warns at every bar.
    hidden = not (find_spec("ipywidgets") if console.is_jupyter else console.is_terminal)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden) as display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


@contextmanager
def steps(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Report a job of `total` steps. Yields a function that takes the number of steps just done."""
    display = _display.get()
    if display is None:
        yield lambda done: None
        return
    task = display.add_task(description, total=total)
    try:
        yield lambda done: display.advance(task, done)
    finally:
        display.remove_task(task)


def note(message: str) -> None:
    """Say something that is neither a result nor a problem. With no stderr to say it on, the work goes on."""
    if sys.stderr is not None:  # `print` would take None for stdout
        with suppress(OSError, ValueError):
            print(message, file=sys.stderr, flush=True)
