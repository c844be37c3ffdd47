"""What a user can say about a file, to settle or override what would be worked out."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from yanagi.errors import YanagiError, check_choice, check_number, listing

FORMATS = ("csv", "tsv", "excel", "parquet", "jsonl", "json")


@dataclass(frozen=True)
class ReadOptions:
    """`read_table` describes each option."""

    format: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    day_first: bool | None = None
    missing: Sequence[str] = ()
    categorical: Sequence[str] = ()
    order: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    rename_duplicates: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "ReadOptions":
        """Check the options. None stands for one that was not given."""
        known = [option.name for option in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise YanagiError(f"There is no option {listing(unknown)}. The options are {listing(known, most=20)}.")
        given = {name: value for name, value in given.items() if value is not None}
        for name in ("missing", "categorical"):
            if name in given:
                given[name] = [str(word) for word in ([given[name]] if isinstance(given[name], str) else given[name])]
        if given.get("separator") in ("tab", "\\t"):
            given["separator"] = "\t"
        if given.get("format") in ("xlsx", "xls"):
            given["format"] = "excel"
        options = cls(**given)
        options._check()
        return options

    def _check(self) -> None:
        check_choice("format", self.format, (*FORMATS, None))
        check_choice("decimal", self.decimal, (".", ",", None))
        check_choice("day_first", self.day_first, (True, False, None))
        check_number("header_row", self.header_row, at_least=0, at_most=100_000, whole=True, also=(None,))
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


def option(name: str, value: Any) -> str:
    """An option as Python and as the command spell it, for a message."""
    flag = "--" + name.replace("_", "-")
    if value is not True:
        shown = str(value[0] if isinstance(value, list) else value)
        flag += f" {shown}" if shown.replace("_", "").isalnum() else f" {shown!r}"
    return f"{name}={value!r} ({flag})"
