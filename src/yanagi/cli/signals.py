"""Makes every request to stop act as Ctrl-C does, so that partial files and child processes are cleared away."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_REQUESTS_TO_STOP = ("SIGTERM", "SIGHUP", "SIGBREAK")  # each system has two of them
_SECONDS_BEFORE_REPEATING = 0.01


class _Stop:
    """The first signal that asked for a stop, and whether its KeyboardInterrupt is on its way up."""

    def __init__(self) -> None:
        self.number: int | None = None
        self.unwinding = False

    def on_signal(self, number: int, _: object) -> None:
        if self.unwinding:  # `timeout` and a closing terminal signal twice, which must not cut the clearing short
            return
        self.number = self.number or number
        self.unwinding = True
        raise KeyboardInterrupt

    def on_lost_error(self, lost: Any) -> None:
        """Python drops what a callback or a destructor raises. While compiling, that is where most signals land."""
        if not isinstance(lost.exc_value, KeyboardInterrupt):
            if self.number is None:
                sys.__unraisablehook__(lost)
            return
        self.number = self.number or signal.SIGINT
        repeat = threading.Timer(_SECONDS_BEFORE_REPEATING, self._repeat, [self.number])
        repeat.daemon = True
        repeat.start()

    def _repeat(self, number: signal.Signals) -> None:
        self.unwinding = False
        _thread.interrupt_main(number)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """After a signal, unwind the block and exit with the shell's status for that signal: 128 plus its number."""
    stop = _Stop()
    for number in [getattr(signal, name) for name in _REQUESTS_TO_STOP if hasattr(signal, name)]:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under `nohup`
            signal.signal(number, stop.on_signal)
    sys.unraisablehook = stop.on_lost_error
    try:
        yield
    finally:
        stop.unwinding = True  # nothing is left to stop
        if stop.number is not None:
            sys.exit(128 + stop.number)  # any other error is only a result of the interruption
