"""Many charts to SVG. The renderer is slow to start and holds the GIL, so a second core needs a second process."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence

from yanagi.native.threads import thread_count
from yanagi.plots.chart import Plot

Renderer = Callable[[Sequence[Plot]], list[str]]

_OTHER_PROCESS = """
import json
from vl_convert import vegalite_to_svg
vegalite_to_svg({"mark": "text", "data": {"values": [{}]}, "encoding": {"text": {"value": "warm up"}}})
print(json.dumps([vegalite_to_svg(spec) for spec in json.loads(input())]))
"""


def _here(plots: Sequence[Plot]) -> list[str]:
    return [plot.to_svg() for plot in plots]


@contextlib.contextmanager
def renderer() -> Iterator[Renderer]:
    """Yields a function to call once, with all the charts. Enter before making them, to give it a head start."""
    if thread_count() < 2:
        yield _here
        return
    command, pipe = [sys.executable, "-P", "-c", _OTHER_PROCESS], subprocess.PIPE
    with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as other:

        def shared(plots: Sequence[Plot]) -> list[str]:
            ours, theirs = plots[: len(plots) // 3], plots[len(plots) // 3 :]
            assert other.stdin is not None
            with contextlib.suppress(OSError):
                other.stdin.write(json.dumps([plot.to_dict(validate=False) for plot in theirs]).encode() + b"\n")
            first, rest = _here(ours), other.communicate()[0]
            return first + (_here(theirs) if other.returncode else json.loads(rest))

        try:
            yield shared
        finally:
            other.kill()
