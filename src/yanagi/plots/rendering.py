"""Many charts to SVG. The renderer runs in a process of its own.

It is slow to start, it holds the GIL, and where it cannot reserve memory it ends its process with no error to catch.

This module imports no chart library, so that a command can start that process before its own imports.
"""

import contextlib
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TYPE_CHECKING

from yanagi.core.errors import YanagiError

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

Renderer = Callable[["Plot"], Callable[[], str]]
"""Takes a chart, and returns a function that waits for its SVG."""

_running: ContextVar[Renderer | None] = ContextVar("renderer", default=None)

_OTHER_PROCESS = """
import json, sys
from vl_convert import vegalite_to_svg
position = {"field": "x", "type": "quantitative"}
for mark in ("line", "bar", "circle"):  # loads the libraries, while there is nothing else to do
    vegalite_to_svg({"mark": mark, "data": {"values": [{"x": 1}]}, "encoding": {"x": position, "y": position}})
for line in sys.stdin:
    print(json.dumps(vegalite_to_svg(json.loads(line))), flush=True)
"""


def _stopped(status: int) -> YanagiError:
    if status >= 0:
        return YanagiError(f"The chart renderer stopped with status {status}.")
    return YanagiError(
        f"The chart renderer was ended by signal {-status}, as it is under a limit on memory such as ulimit -v."
    )


@contextlib.contextmanager
def renderer() -> Iterator[Renderer]:
    """Draws each chart while the caller makes the next. Enter early for a head start: inner blocks share it."""
    running = _running.get()
    if running:
        yield running
        return
    command = [sys.executable, "-P", "-c", _OTHER_PROCESS]
    pipe = subprocess.PIPE
    try:
        other = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
    except OSError as problem:
        cause = problem.strerror
        other = None
    if other is None:  # which matters only once there is a chart to draw

        def refuse(_: "Plot") -> Callable[[], str]:
            raise YanagiError(f"The chart renderer could not be started: {cause}.")

        yield refuse
        return
    with other, ThreadPoolExecutor(1) as courier:

        def there(spec: str) -> str:
            assert other and other.stdin and other.stdout
            with contextlib.suppress(OSError):
                print(spec, file=other.stdin, flush=True)
            line = other.stdout.readline()
            if not line.endswith("\n"):
                raise _stopped(other.wait())
            return str(json.loads(line))

        def draw(plot: "Plot") -> Callable[[], str]:
            return courier.submit(there, json.dumps(plot.to_dict(validate=False))).result

        token = _running.set(draw)
        try:
            yield draw
        finally:
            _running.reset(token)
            other.kill()
            courier.shutdown(cancel_futures=True)
            with contextlib.suppress(OSError):
                other.stdin.close()  # type: ignore[union-attr]
