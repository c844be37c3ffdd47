"""Ways for a recipe's step to pick its columns. The outcome is picked only by its own name."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.data.names import no_such_column
from yanagi.recipes.help_text import RECIPES
from yanagi.recipes.variables import PolarsType

_KINDS = {
    "numeric": lambda dtype: dtype.is_numeric(),
    "nominal": lambda dtype: dtype in (pl.String, pl.Categorical, pl.Enum),
    "free_text": lambda dtype: dtype == pl.String,
    "ordered": lambda dtype: dtype == pl.Enum,
    "dates": lambda dtype: dtype in (pl.Date, pl.Datetime),
    "everything": lambda dtype: True,
}
_PATTERNS = {
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "contains": str.__contains__,
    "matches": lambda name, pattern: re.search(pattern, name) is not None,
}


@dataclass(frozen=True)
class Selector:
    """A choice of columns. Combine with `|`, `&` and `-`, also with names, or invert with `~`."""

    rule: str
    parts: tuple[Any, ...] = ()

    @staticmethod
    def of(*choices: Any) -> "Selector":
        """The union of names, lists of names and selectors."""
        parts = []
        for choice in choices:
            if isinstance(choice, str | Selector):
                parts.append(Selector("name", (choice,)) if isinstance(choice, str) else choice)
            elif isinstance(choice, list | tuple):
                parts.append(Selector.of(*choice))
            else:
                raise YanagiError(f"Pick columns by name or with a selector such as yanagi.numeric(); got {choice!r}.")
        return parts[0] if len(parts) == 1 else Selector("|", tuple(parts))

    def __or__(self, other: Any) -> "Selector":
        return Selector.of(self, other)

    def __and__(self, other: Any) -> "Selector":
        return Selector("&", (self, Selector.of(other)))

    def __sub__(self, other: Any) -> "Selector":
        return Selector("-", (self, Selector.of(other)))

    def __invert__(self) -> "Selector":
        return everything() - self

    def __repr__(self) -> str:
        if self.rule in ("|", "&", "-"):
            return f" {self.rule} ".join(f"({p!r})" if p.rule in ("|", "&", "-") else repr(p) for p in self.parts)
        return repr(self.parts[0]) if self.rule == "name" else f"{self.rule}({', '.join(map(repr, self.parts))})"

    @cached_property
    def _names_and_rules(self) -> tuple[frozenset[str], list["Selector"]]:
        """The parts of a union. It may list thousands of names, which are then looked up and not gone through."""
        names = frozenset(part.parts[0] for part in self.parts if part.rule == "name")
        return names, [part for part in self.parts if part.rule != "name"]

    def holds(self, name: str, dtype: PolarsType | None) -> bool:
        """Whether a column is picked. The outcome has no `dtype` here, so that only its name picks it."""
        match self.rule:
            case "|":
                names, rules = self._names_and_rules
                return name in names or any(rule.holds(name, dtype) for rule in rules)
            case "&":
                return all(part.holds(name, dtype) for part in self.parts)
            case "-":
                return self.parts[0].holds(name, dtype) and not self.parts[1].holds(name, dtype)
            case "name":
                return bool(name == self.parts[0])
        if dtype is None:
            return False
        return bool(_KINDS[self.rule](dtype) if self.rule in _KINDS else _PATTERNS[self.rule](name, self.parts[0]))

    def pick(self, columns: Mapping[str, PolarsType], outcome: str | None) -> list[str]:
        """The picked predictors, in the table's order."""
        for leaf in _leaves(self):
            if leaf.rule == "name" and leaf.parts[0] not in columns and leaf.parts[0] != outcome:
                raise no_such_column([leaf.parts[0]], list(columns))
            if leaf.rule in _PATTERNS and not any(leaf.holds(*column) for column in columns.items()):
                warn(Notice("idle_selector", selector=repr(leaf)))
        return [name for name, dtype in columns.items() if self.holds(name, dtype)]

    def to_json(self) -> list[Any]:
        return [self.rule, *(part.to_json() if isinstance(part, Selector) else part for part in self.parts)]

    @classmethod
    def from_json(cls, saved: Iterable[Any]) -> "Selector":
        rule, *parts = saved
        return cls(rule, tuple(part if isinstance(part, str) else cls.from_json(part) for part in parts))


DETECTED_TEXT = Selector("free_text")
"""What the text step takes by default. A type cannot tell text from a category, so the step narrows it down."""

Choice = str | Selector | Sequence[str | Selector]
"""A column's name, a selector, or a list of them."""


@documented(RECIPES)
def numeric() -> Selector:
    """Pick the predictors that hold numbers.

    Returns
    -------
    $selector

    Examples
    --------
    $sales
    >>> yg.Recipe().drop(yg.numeric() - "unit_price").prep(sales).bake().columns
    ['day', 'shop', 'unit_price']
    """
    return Selector("numeric")


@documented(RECIPES)
def nominal() -> Selector:
    """Pick the predictors that hold text or categories, ordered or not.

    Returns
    -------
    $selector

    Examples
    --------
    $sales
    >>> yg.Recipe().drop(yg.nominal()).prep(sales).bake().columns
    ['day', 'unit_price', 'unit_cost']
    """
    return Selector("nominal")


@documented(RECIPES)
def ordered() -> Selector:
    """Pick the predictors whose levels have a declared order.

    Returns
    -------
    $selector

    Examples
    --------
    $diamonds
    >>> yg.Recipe().drop(~yg.ordered()).prep(diamonds).bake().columns
    ['cut', 'color', 'clarity']
    """
    return Selector("ordered")


@documented(RECIPES)
def dates() -> Selector:
    """Pick the predictors that hold dates, with or without a time.

    Returns
    -------
    $selector

    Examples
    --------
    $sales
    >>> yg.Recipe().drop(yg.dates()).prep(sales).bake().columns
    ['shop', 'unit_price', 'unit_cost']
    """
    return Selector("dates")


@documented(RECIPES)
def everything() -> Selector:
    """Pick all the predictors. The outcome is picked only by its own name.

    Returns
    -------
    $selector

    Examples
    --------
    $sales
    >>> yg.Recipe().drop(yg.everything() - "shop").prep(sales).bake().columns
    ['shop']
    """
    return Selector("everything")


@documented(RECIPES)
def starts_with(text: str) -> Selector:
    """Pick the predictors whose name starts with some text.

    Parameters
    ----------
    text : str
        The start of the name. Its case matters.

    Returns
    -------
    $selector

    Examples
    --------
    $sales
    >>> yg.Recipe().drop(yg.starts_with("unit_")).prep(sales).bake().columns
    ['day', 'shop']
    """
    return Selector("starts_with", (text,))


@documented(RECIPES)
def ends_with(text: str) -> Selector:
    """Pick the predictors whose name ends with some text.

    Parameters
    ----------
    text : str
        The end of the name. Its case matters.

    Returns
    -------
    $selector

    Examples
    --------
    $sales
    >>> yg.Recipe().drop(yg.ends_with("_cost")).prep(sales).bake().columns
    ['day', 'shop', 'unit_price']
    """
    return Selector("ends_with", (text,))


@documented(RECIPES)
def contains(text: str) -> Selector:
    """Pick the predictors whose name contains some text.

    Parameters
    ----------
    text : str
        A part of the name. Its case matters.

    Returns
    -------
    $selector

    Examples
    --------
    $sales
    >>> yg.Recipe().drop(yg.contains("price")).prep(sales).bake().columns
    ['day', 'shop', 'unit_cost']
    """
    return Selector("contains", (text,))


@documented(RECIPES)
def matches(pattern: str) -> Selector:
    """Pick the predictors whose name matches a regular expression.

    Parameters
    ----------
    pattern : str
        The expression, which may be found anywhere in the name.

    Returns
    -------
    $selector

    Examples
    --------
    $sales
    >>> yg.Recipe().drop(yg.matches("(price|cost)$")).prep(sales).bake().columns
    ['day', 'shop']
    """
    try:
        return Selector("matches", (re.compile(pattern).pattern,))
    except re.error as problem:
        raise YanagiError(f"{pattern!r} is not a regular expression ({problem}). Try yanagi.contains.") from None


def _leaves(selector: Selector) -> Iterator[Selector]:
    if selector.rule in ("|", "&", "-"):
        for part in selector.parts:
            yield from _leaves(part)
    else:
        yield selector
