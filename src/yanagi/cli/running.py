"""Running a command as a process: its warnings, its errors and its exit status."""

import shlex
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from yanagi.cli.app import app
from yanagi.cli.commands.shared import as_unicode
from yanagi.cli.signals import stopping_cleanly
from yanagi.cli.streams import safe_streams
from yanagi.core import process
from yanagi.core.errors import YanagiError
from yanagi.core.notices import YanagiWarning
from yanagi.core.progress import note
from yanagi.core.terminal import printable


def _complain(kind: str, message: object) -> None:
    note(f"{kind}: {printable(str(message))}")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command, and exit: with status 2 after a user's mistake, and 130 after Ctrl-C.

    Given `arguments`, it runs inside another program, whose signals and streams it leaves as they are.
    """
    if arguments is not None:
        _run(list(arguments))
        return
    process.own()
    with stopping_cleanly(), safe_streams():
        _run(sys.argv[1:])


def _run(arguments: list[str]) -> None:
    said = set()

    def warn_once(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            _complain("Warning", message)

    with warnings.catch_warnings():
        warnings.simplefilter("always", YanagiWarning)
        warnings.showwarning = warn_once
        try:
            app(arguments, prog_name="yanagi", obj=as_unicode(shlex.join(["yanagi", *arguments])))
        except (YanagiError, OSError) as mistake:
            _complain("Error", mistake)
            sys.exit(2)
        except KeyboardInterrupt:
            sys.exit(130)
