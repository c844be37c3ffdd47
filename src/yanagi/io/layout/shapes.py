"""What a row of cells looks like: figures or words. The header and the end of a table are both found by that."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest

from yanagi.data.spelling.spellings import IN_DIGITS
from yanagi.data.spelling.text import MISSING_WORDS

Row = list[str]

_TELLING_ROWS = 20
_NO_ANSWER = re.compile(
    r"unknown|unk|undisclosed|unavailable|pending|refused|withheld|tb[acd]|n\.?[dk]\.?|no (?:data|answer)"
    r"|not \w+|don.t know|k\.a\.|unbekannt|inconnue?|desconocido|不明|不詳|未定|なし|無回答",
    re.IGNORECASE,
)


def is_figure(cell: str) -> bool:
    """A number, a date or a time in digits."""
    return bool(IN_DIGITS.fullmatch(cell))


def has_figures(row: Iterable[str]) -> bool:
    return any(map(is_figure, row))


def is_no_answer(cell: str, missing: Sequence[str] = ()) -> bool:
    """Whether this is what people put in a row of data for a value that they do not have."""
    return cell.lower() in MISSING_WORDS or cell in missing or bool(_NO_ANSWER.fullmatch(cell))


def is_prose(row: Row) -> bool:
    """Whether the row says something, as a note does, rather than naming something."""
    return any(len(cell.split()) > 3 or re.search(r"[^\d\s] ?(?::(?: |$)|：)|。", cell) for cell in row)


def n_filled(row: Row) -> int:
    return sum(map(bool, row))


def figure_columns(body: Sequence[Row]) -> list[int]:
    """The columns that hold figures in most of the first rows. A cell alone in its row may be a note."""
    rows = list(islice((row for row in body if n_filled(row) > 1), _TELLING_ROWS)) or body[:_TELLING_ROWS]
    return [j for j, cells in enumerate(zip_longest(*rows, fillvalue="")) if _are_figures(cells)]


def _are_figures(cells: Sequence[str]) -> bool:
    if all(map(IN_DIGITS.fullmatch, cells[:3])):  # enough, and a wide table has many columns
        return True
    if not any(map(IN_DIGITS.fullmatch, set(cells))):
        return False
    return 2 * sum(map(is_figure, cells)) > sum(not is_no_answer(cell) for cell in cells)


def shown(row: Iterable[str]) -> str:
    """A row, for a message."""
    return repr(", ".join(cell for cell in row if cell)[:60])
