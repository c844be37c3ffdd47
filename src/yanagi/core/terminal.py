"""Text and tables for a terminal, in which a user's names and levels stay text."""

import codecs
import re
import sys
import textwrap
from collections.abc import Container, Sequence

CONTROLS = "[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
"""What a terminal would obey rather than show."""

STAND_IN = "yanagi.stand_in"
"""For `errors=`, where text is encoded. What the code page lacks becomes its plain form, or else an escape."""

_WIDTH = 100
_PLAIN_FORMS = {"²": "2", "–": "-", "—": "-", "−": "-", "“": '"', "”": '"', "’": "'", "…": "...", "×": "x", "†": "+"}
_PLAIN_FORMS |= dict(zip("─═╌│┆┌┬┐├┼┤╞╪╡└┴┘", "-=-||++++++++++++", strict=True))  # the rules of a Polars table


def _stand_in(problem: UnicodeError) -> tuple[str, int]:
    assert isinstance(problem, UnicodeEncodeError)
    character = problem.object[problem.start]
    return _PLAIN_FORMS.get(character, ascii(character)[1:-1]), problem.start + 1


codecs.register_error(STAND_IN, _stand_in)


def fit_to_print(result: object) -> str:
    """A `__str__` that `print` cannot fail on: the `repr`, with stand-ins for what stdout's code page lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return repr(result).encode(encoding, STAND_IN).decode(encoding)


def printable(text: str) -> str:
    """One line, with control characters spelled out."""
    return re.sub(CONTROLS, lambda found: ascii(found[0])[1:-1], text)


def paragraph(text: str, bullet: str = "") -> str:
    """Printable, and in lines that fit a terminal."""
    indent = " " * len(bullet)
    return textwrap.fill(
        printable(text), _WIDTH, initial_indent=bullet, subsequent_indent=indent, break_on_hyphens=False
    )


def aligned(headers: Sequence[str], rows: Sequence[Sequence[str]], numeric: Container[int] = ()) -> str:
    """An indented table. The `numeric` columns are aligned on the right, and wide characters count twice."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (headers, *rows) if row]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(cell: str, j: int) -> str:
        spaces = " " * (widths[j] - cell_len(cell))
        return spaces + cell if j in numeric else cell + spaces

    return "\n".join("  " + "   ".join(padded(cell, j) for j, cell in enumerate(line)).rstrip() for line in lines)
