"""A caution in two parts, so that advice on the command's options stays out of a client's way."""

from collections.abc import Callable
from typing import Self

from yanagi.core.translation import Deferred, changed, sentences


class Caution(Deferred):
    """What any `reader` should know, and what only the `analyst` needs. A plain message is for any reader."""

    reader: str
    analyst: str

    def __new__(cls, *, reader: str = "", analyst: str = "") -> Self:
        caution = super().__new__(cls, f"{reader} {analyst}".strip())
        caution.reader = reader
        caution.analyst = analyst
        return caution

    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, str]]:
        return (), {"reader": self.reader, "analyst": self.analyst}

    def translated(self) -> str:
        return sentences(self.reader, self.analyst)

    def with_fields(self, change: Callable[[str], str]) -> Self:
        return type(self)(reader=changed(self.reader, change), analyst=changed(self.analyst, change))


def for_the_reader(cautions: list[str]) -> list[str]:
    return [text for each in cautions if (text := each.reader if isinstance(each, Caution) else each)]


def for_the_analyst(cautions: list[str]) -> list[str]:
    """Each in full, so that its advice makes sense."""
    return [each for each in cautions if isinstance(each, Caution) and each.analyst]
