"""Text for a page, in the reader's language. The terminal and errors stay English.

`tr` gives a text in the current language. A `Message` is for text that is made before the language is known. Each
language is one gettext catalogue in `locale/`, which is read only when that language is asked for.

Beside Python's own formats, a field may be `{names:and}` for `a, b and c`, `{names:quoted}` for `'a', 'b' and 3 more`,
`{count:counted row}` for `1,200 rows`, and `{findings:clauses}` for `a; b`.
"""

import functools
import gettext
import html
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from string import Formatter
from typing import Any, Self

from yanagi.core.checks import check_choice

ENGLISH = "en"
LOCALE_FOLDER = Path(__file__).parents[1] / "locale"

_MOST_QUOTED = 5

_language: ContextVar[str] = ContextVar("language", default=ENGLISH)


def languages() -> tuple[str, ...]:
    return (ENGLISH, *sorted(path.stem for path in LOCALE_FOLDER.glob("*.po")))


def check_language(language: str) -> None:
    if language != ENGLISH:
        check_choice("language", language, languages())


def current_language() -> str:
    return _language.get()


@contextmanager
def in_language(language: str) -> Iterator[None]:
    """Other threads keep their own language."""
    check_language(language)
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


@functools.cache
def _translations(language: str) -> gettext.NullTranslations:
    """The catalogue, compiled in memory."""
    if language == ENGLISH:
        return gettext.NullTranslations()
    import polib

    catalogue = polib.pofile(str(LOCALE_FOLDER / f"{language}.po"), encoding="utf-8")
    return gettext.GNUTranslations(io.BytesIO(catalogue.to_binary()))


def tr(text: str, /, **fields: Any) -> str:
    """A text in the current language, with its fields filled in. If one of those is HTML, so is the result."""
    return _filled(_translations(current_language()).gettext(text), fields)


def trn(singular: str, plural: str, n: int, /, **fields: Any) -> str:
    """The same for a text whose form follows a number, which is its field `n`."""
    return _filled(_translations(current_language()).ngettext(singular, plural, n), {"n": n, **fields})


def translatable(text: str) -> str:
    """Mark a text for the catalogue, where it is given to `tr` later."""
    return text


class Deferred(str):
    """An English string that can also say itself in the current language."""

    def translated(self) -> str:
        raise NotImplementedError

    def with_fields(self, change: Callable[[str], str]) -> Self:
        """The same, with a change to each piece of the user's text in it."""
        raise NotImplementedError


class Message(Deferred):
    """Takes what `tr` takes. Give it to another as a field, since `+` and f-strings keep only the English."""

    text: str
    fields: dict[str, Any]

    def __new__(cls, text: str, /, **fields: Any) -> Self:
        with in_language(ENGLISH):
            message = super().__new__(cls, tr(text, **fields))
        message.text = text
        message.fields = fields
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, Any]]:
        return (self.text,), self.fields

    def translated(self) -> str:
        return tr(self.text, **self.fields)

    def with_fields(self, change: Callable[[str], str]) -> Self:
        return type(self)(self.text, **{name: changed(value, change) for name, value in self.fields.items()})


def changed(value: Any, change: Callable[[str], str]) -> Any:
    """A message, a list or a plain string, with a change to each plain string in it."""
    if isinstance(value, Deferred):
        return value.with_fields(change)
    if isinstance(value, list | tuple):
        return [changed(each, change) for each in value]
    return change(value) if isinstance(value, str) and not hasattr(value, "translated") else value


def translated(value: Any) -> Any:
    """A message or a notice in the current language. Anything else, such as a user's name, stays as it is."""
    return value.translated() if hasattr(type(value), "translated") else value


def listed(values: Iterable[Any]) -> str:
    """`a, b and c`."""
    *firsts, last = [str(translated(value)) for value in values] or [""]
    if not firsts:
        return last
    return tr("{firsts} and {last}", firsts=_comma_separated(firsts), last=last)


def sentences(*parts: str | None) -> str:
    """Whole sentences as one paragraph, less the empty ones. Japanese puts no space between them."""
    present: list[str] = [translated(part) for part in parts if part] or [""]
    return functools.reduce(_one_after_another, present)


def _one_after_another(first: str, second: str) -> str:
    return tr("{sentence} {next_sentence}", sentence=first, next_sentence=second)


def _comma_separated(items: list[str]) -> str:
    return functools.reduce(lambda first, second: tr("{item}, {next_item}", item=first, next_item=second), items)


def _quoted(values: Iterable[Any]) -> str:
    every = [value.item() if hasattr(value, "item") else value for value in values]
    shown = _comma_separated([tr("{name!r}", name=value) for value in every[:_MOST_QUOTED]] or [""])
    n_more = len(every) - _MOST_QUOTED
    return tr("{names} and {n_more:,} more", names=shown, n_more=n_more) if n_more > 0 else shown


def _clauses(values: Iterable[Any]) -> str:
    every = [str(translated(value)) for value in values] or [""]
    return functools.reduce(
        lambda first, second: tr("{clause}; {next_clause}", clause=first, next_clause=second), every
    )


_LIST_FORMATS = {"and": listed, "quoted": _quoted, "clauses": _clauses}


class _Fields(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("counted "):
            one = "{n:,} " + format_spec.removeprefix("counted ")
            return trn(one, one + "s", value)
        if format_spec in _LIST_FORMATS:
            return _LIST_FORMATS[format_spec](value)
        return format(translated(value), format_spec)


class _HtmlFields(_Fields):
    def parse(self, format_string: str) -> Iterator[Any]:
        for literal, *field in super().parse(format_string):
            yield html.escape(literal, quote=False), *field

    def format_field(self, value: Any, format_spec: str) -> str:
        return value.__html__() if hasattr(value, "__html__") else html.escape(super().format_field(value, format_spec))


def _filled(text: str, fields: dict[str, Any]) -> str:
    if not any(hasattr(value, "__html__") for value in fields.values()):
        return _Fields().vformat(text, (), fields)
    from markupsafe import Markup

    return Markup(_HtmlFields().vformat(text, (), fields))
