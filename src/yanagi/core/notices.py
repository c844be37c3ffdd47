"""What yanagi tells users when it drops or guesses something, as data that is put into words only when it is shown."""

import inspect
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yanagi.core.catalogue import SENTENCES
from yanagi.core.translation import ENGLISH, Message, in_language, tr
from yanagi.core.wording import listing

_PACKAGE = str(Path(__file__).parents[1])


@dataclass(frozen=True, kw_only=True)
class Examples:
    """The first few of some values, so that a notice stays small however many there are."""

    first: tuple[Hashable, ...]
    n_more: int

    @classmethod
    def of(cls, values: Iterable[Any], most: int = 5) -> "Examples":
        every = list(values)
        first = tuple(value.item() if hasattr(value, "item") else value for value in every[:most])
        return cls(first=first, n_more=len(every) - len(first))

    def __str__(self) -> str:
        shown = listing(self.first, most=len(self.first))
        return f"{shown} and {self.n_more:,} more" if self.n_more else shown


@dataclass(frozen=True, init=False)
class Notice:
    """What a warning is about. `str(notice)` is its message.

    Parameters
    ----------
    code : str
        The kind of notice, such as `"missing_outcome"`.
    column : str, optional
        The column that it is about, where that is one column.
    count : int, optional
        The number of rows that it is about.
    **details
        Whatever else its sentence names.

    Attributes
    ----------
    code, column, count, details
        As given.

    Examples
    --------
    >>> import warnings
    >>> import yanagi as yg
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always")
    ...     model = yg.LinearRegression("y ~ x").fit({"x": [1, 2, 3, 4], "y": [1.0, None, 2.0, 4.0]})
    >>> notice = caught[0].message.notice
    >>> notice.code, notice.column, notice.count
    ('missing_outcome', 'y', 1)
    """

    code: str
    column: str | None
    count: int | None
    details: dict[str, Hashable]

    def __init__(self, code: str, *, column: str | None = None, count: int | None = None, **details: Hashable) -> None:
        object.__setattr__(self, "code", code)
        object.__setattr__(self, "column", column)
        object.__setattr__(self, "count", count)
        object.__setattr__(self, "details", details)

    def __hash__(self) -> int:
        return hash((self.code, self.column, self.count, frozenset(self.details.items())))

    def __str__(self) -> str:
        with in_language(ENGLISH):
            return self.translated()

    def translated(self) -> str:
        """Put it into words for a page.

        Returns
        -------
        str
            The message, in the language of the page that is being written.
        """
        return tr(SENTENCES[self.code], column=self.column, count=self.count, **self.details)

    def as_message(self) -> str:
        """Keep it among other text.

        Returns
        -------
        str
            The message in English, which a page can still translate.
        """
        return Message(SENTENCES[self.code], column=self.column, count=self.count, **self.details)

    def with_count(self, count: int | None) -> "Notice":
        return Notice(self.code, column=self.column, count=count, **self.details)


class YanagiWarning(UserWarning):
    """Something was dropped or guessed. The message gives the column, the cause and the count.

    Parameters
    ----------
    message : str or Notice
        What to say.

    Attributes
    ----------
    notice : Notice or None
        The same facts as data. Every warning that yanagi gives has one.

    Examples
    --------
    >>> import warnings
    >>> import yanagi as yg
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", yg.YanagiWarning)
    ...     model = yg.LinearRegression("y ~ x").fit({"x": [1, 2, 3, 4], "y": [1.0, None, 2.0, 4.0]})
    """

    def __init__(self, message: str | Notice) -> None:
        super().__init__(str(message))
        self.notice = message if isinstance(message, Notice) else None


_collector: ContextVar[list[Notice] | None] = ContextVar("collector", default=None)


def warn(notice: Notice) -> None:
    """Warn, pointing at the user's own line."""
    gathered = _collector.get()
    if gathered is not None:
        gathered.append(notice)
        return
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(YanagiWarning(notice), stacklevel=level)


@contextmanager
def collected() -> Iterator[list[Notice]]:
    """Gather our notices in place of warning. Unlike `catch_warnings`, it leaves other threads alone."""
    notices: list[Notice] = []
    token = _collector.set(notices)
    try:
        yield notices
    finally:
        _collector.reset(token)


def totalled(notices: Iterable[Notice]) -> list[Notice]:
    """The notices that count rows, with those that differ only in their counts as one."""
    totals = Counter[Notice]()
    for notice in notices:
        if notice.count is not None:
            totals[notice.with_count(None)] += notice.count
    return [notice.with_count(total) for notice, total in totals.items()]


def topic(notice: Notice) -> Hashable:
    """What a notice is about, without the numbers and examples that differ from one sample of rows to the next."""
    subjects: list[Hashable] = []
    for detail in notice.details.values():
        for part in detail if isinstance(detail, tuple) else [detail]:
            if isinstance(part, Notice):
                subjects.append(topic(part))
            elif isinstance(part, str):
                subjects.append(part)
    return notice.code, notice.column, *subjects
