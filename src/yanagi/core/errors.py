"""The one error and the one warning that yanagi raises, and checks of settings."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from pathlib import Path
from typing import Any

_PACKAGE = str(Path(__file__).parents[1])
_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


class YanagiError(ValueError):
    """A mistake in the input. The message names the cause and the remedy."""


class YanagiWarning(UserWarning):
    """Something was dropped or guessed. The message gives the column, the cause and the count."""


def warn(message: str) -> None:
    """Warn, pointing at the user's own line."""
    messages = _collector.get()
    if messages is not None:
        messages.append(message)
        return
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, YanagiWarning, stacklevel=level)


@contextmanager
def collected() -> Iterator[list[str]]:
    """Gather our warnings in place of issuing them. Unlike `catch_warnings`, it leaves other threads alone."""
    messages: list[str] = []
    token = _collector.set(messages)
    try:
        yield messages
    finally:
        _collector.reset(token)


def listing(values: Iterable[Any], most: int = 5) -> str:
    """Quote a few values for a message: `'a', 'b' and 3 more`."""
    quoted = [repr(value.item() if hasattr(value, "item") else value) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_number(
    name: str,
    value: Any,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    whole: bool = False,
    also: tuple[str | None, ...] = (),
) -> None:
    """Refuse a setting that is neither a finite number in range nor one of the words in `also`."""
    if (value is None or isinstance(value, str)) and value in also:
        return
    if (
        isinstance(value, Integral if whole else Real)
        and not isinstance(value, bool)
        and abs(number := float(value)) < float("inf")
        and (at_least is None or number >= at_least)
        and (above is None or number > above)
        and (at_most is None or number <= at_most)
        and (below is None or number < below)
    ):
        return
    limits = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    span = " and ".join(f"{words} {limit:,}" for words, limit in limits.items() if limit is not None)
    wanted = ("a whole number" if whole else "a number") + (f", {span}" if span else "")
    raise YanagiError(f"{name} must be {wanted}{''.join(f', or {word!r}' for word in also)}; got {value!r}.")


def check_choice(name: str, value: Any, choices: Iterable[str | bool | None]) -> None:
    """Refuse a setting that is not one of `choices`."""
    choices = list(choices)
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise YanagiError(f"{name} must be one of {listing(choices, most=20)}; got {value!r}.")
