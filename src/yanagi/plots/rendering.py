"""Many charts to SVG. The renderer is slow to start and holds the GIL, so a second core needs a second process.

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

from yanagi.native.threads import thread_count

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


@contextlib.contextmanager
def renderer() -> Iterator[Renderer]:
    """Draws each chart while the caller makes the next. Enter early for a head start: inner blocks share it."""
    if (running := _running.get()) or thread_count() < 2:
        yield running or (lambda plot: plot.to_svg)
        return
    command, pipe = [sys.executable, "-P", "-c", _OTHER_PROCESS], subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as other,
        ThreadPoolExecutor(1) as courier,
    ):

        def there(spec: str) -> str:
            """Empty if the other process has ended."""
            assert other.stdin and other.stdout
            with contextlib.suppress(OSError):
                print(spec, file=other.stdin, flush=True)
            return other.stdout.readline()

        def draw(plot: "Plot") -> Callable[[], str]:
            reply = courier.submit(there, json.dumps(plot.to_dict(validate=False)))
            return lambda: json.loads(line) if (line := reply.result()).endswith("\n") else plot.to_svg()

        token = _running.set(draw)
        try:
            yield draw
        finally:
            _running.reset(token)
            other.kill()
            courier.shutdown(cancel_futures=True)
            with contextlib.suppress(OSError):
                other.stdin.close()  # type: ignore[union-attr]
