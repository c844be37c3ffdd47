"""What a user can say about a file, to settle or override what would be worked out."""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.wording import listing

FORMATS = ("csv", "tsv", "excel", "parquet", "arrow", "jsonl", "json")
_LAST_HEADER_ROW = 100_000


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """`read_table` describes each option."""

    format: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | Sequence[int] | None = None
    rows: int | None = None
    quoting: bool | None = None
    day_first: bool | None = None
    year_first: bool | None = None
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    order: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    rename_duplicates: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ReadOptions":
        """Check the options. None stands for one that was not given."""
        known = [option.name for option in fields(cls)]
        unknown = [name for name in given if name not in known]
        if unknown:
            raise YanagiError(f"There is no option {listing(unknown)}. The options are {listing(known, most=20)}.")
        given = {name: value for name, value in given.items() if value is not None}
        for name in ("missing", "categorical", "text"):
            if name in given:
                given[name] = [str(word) for word in ([given[name]] if isinstance(given[name], str) else given[name])]
        if given.get("separator") in ("tab", "\\t"):
            given["separator"] = "\t"
        if given.get("format") in ("xlsx", "xls"):
            given["format"] = "excel"
        if given.get("format") in ("feather", "ipc"):
            given["format"] = "arrow"
        if isinstance(given.get("header_row"), str):
            given["header_row"] = _row_numbers(given["header_row"])
        options = cls(**given)
        options._check()
        return options

    @property
    def header_rows(self) -> list[int]:
        """The rows that `header_row` names, in order."""
        if isinstance(self.header_row, Sequence):
            return sorted(set(self.header_row))
        return [self.header_row] if self.header_row else []

    def _check(self) -> None:
        check_choice("format", self.format, (*FORMATS, None))
        check_choice("decimal", self.decimal, (".", ",", None))
        check_choice("day_first", self.day_first, (True, False, None))
        check_choice("year_first", self.year_first, (True, False, None))
        check_choice("quoting", self.quoting, (True, False, None))
        check_number("rows", self.rows, at_least=1, whole=True, also=(None,))
        if isinstance(self.header_row, Sequence) and self.header_row:
            for number in self.header_row:
                check_number("each header_row", number, at_least=1, at_most=_LAST_HEADER_ROW, whole=True)
        else:
            check_number("header_row", self.header_row, at_least=0, at_most=_LAST_HEADER_ROW, whole=True, also=(None,))
        both = [name for name in self.text if name in (*self.categorical, *self.order)]
        if both:
            raise YanagiError(f"{listing(both)} is to be both free text and a category. Choose one.")
        mark = self.separator
        if mark is not None and not (isinstance(mark, str) and len(mark.encode()) == 1 and mark not in '"\r\n'):
            raise YanagiError(f"separator must be one ASCII character, or 'tab'; got {mark!r}.")
        if not isinstance(self.order, Mapping):
            raise YanagiError(
                f"order must give each column its levels, as in {{'size': ['S', 'L']}}; got {self.order!r}."
            )
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, TypeError):
            raise YanagiError(f"There is no encoding {self.encoding!r}. Try 'utf-8', 'cp1252' or 'cp932'.") from None


def _row_numbers(text: str) -> int | list[int]:
    """The command's spellings: `3`, `1-3` and `1,3`."""
    if re.fullmatch(r"\d+", text):
        return int(text)
    if re.fullmatch(r"\d+(?:, ?\d+)+", text):
        return [int(number) for number in text.split(",")]
    ends = re.fullmatch(r"(\d{1,6})-(\d{1,6})", text)
    if not ends or int(ends[1]) > int(ends[2]):
        raise YanagiError(f"header_row must be a row's number, or several, as in 1-3 or 1,3; got {text!r}.")
    return list(range(int(ends[1]), int(ends[2]) + 1))


def option(name: str, value: Any) -> str:
    """An option as Python and as the command spell it, for a message."""
    value = list(dict.fromkeys(value)) if isinstance(value, list) else value
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        command = flag if value else flag.replace("--", "--no-")
    elif name == "header_row" and isinstance(value, list):
        command = f"{flag} {value[0]}-{value[-1]}"
    else:
        words = map(str, value if isinstance(value, list) else [value])
        command = " ".join(f"{flag} {word if word.replace('_', '').isalnum() else repr(word)}" for word in words)
    return f"{name}={value!r} ({command})"
