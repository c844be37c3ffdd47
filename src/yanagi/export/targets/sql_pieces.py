"""Pieces of SQL, whose names, strings and functions sqlglot spells for the engine.

A model has too many nodes for sqlglot's own trees, so each distinct template is translated once and joined as text.
What the user wrote is only ever a part of a piece, and is never searched or parsed.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

from yanagi.export.dialects import Dialect
from yanagi.export.refusal import refusal

_LONGEST_PLAIN_LIST = 3
_BRANCHES = 12  # of one CASE in a search


class Piece:
    """Text around other pieces."""

    __slots__ = ("depth", "is_atom", "is_column", "parts")

    def __init__(self, parts: "Sequence[str | Piece]", *, depth: int = 1, is_atom: bool = False) -> None:
        """`depth` is how far it nests its pieces, in CASEs. An atom is repeated wherever it is needed."""
        self.parts = parts
        self.depth = depth
        self.is_atom = is_atom
        self.is_column = False
        """Whether it must be computed in a step of its own, as one that is used twice is."""

    @property
    def arguments(self) -> "list[Piece]":
        return [part for part in self.parts if isinstance(part, Piece)]


def atom(text: str) -> Piece:
    return Piece([text], is_atom=True)


@cache
def _translated(template: str, read: str | None, write: str) -> list[str]:
    """Text at the even positions, and an argument's number at the odd ones."""
    spelled = template if read == write else sqlglot.transpile(template, read=read, write=write)[0]
    return re.split(r"arg(\d)", spelled)


class Speller:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._as_text: dict[Piece, Piece] = {}
        self._generator = sqlglot.Dialect.get_or_raise(dialect.name).generator()
        self.double = exp.DataType.build("DOUBLE").sql(dialect.name)

    def standard(self, template: str, *arguments: Piece, depth: int = 1) -> Piece:
        """From a template in sqlglot's own SQL."""
        return _filled(_translated(template, None, self.dialect.name), arguments, depth)

    def native(self, template: str, *arguments: Piece) -> Piece:
        """From a template in the engine's SQL."""
        if template == "arg0":
            return arguments[0]
        return _filled(_translated(template, self.dialect.name, self.dialect.name), arguments, 2)

    def name(self, name: str) -> str:
        return self._spelled(exp.to_identifier(name, quoted=True), name)

    def string(self, text: str) -> str:
        return self._spelled(exp.Literal.string(text), text)

    def _spelled(self, expression: Any, text: str) -> str:
        if "\0" in text:
            raise refusal(f"{text!r} to SQL, which cannot hold its NUL character", "Remove that, and fit again.")
        return self._generator.generate(expression, copy=False)

    def number(self, value: float, *, is_exact: bool = True) -> str:
        """A literal that is read as a double, or is exactly converted to one."""
        value = float(value)
        if math.isnan(value):
            return f"CAST(NULL AS {self.double})"
        if math.isinf(value):
            return self.dialect.infinity if value > 0 else f"(-{self.dialect.infinity})"
        # SQLite may misread the last bit of the shortest spelling, but not of one so near the double itself.
        text = f"{value:.19g}" if is_exact and self.dialect.name == "sqlite" else repr(value).removesuffix(".0")
        if self.dialect.name == "duckdb":
            return text if "e" in text else f"{text}e0"
        return text if "e" in text or "." in text else f"{text}.0"

    def typed(self, literal: str) -> str:
        """A number that makes a double of the expression around it."""
        return f"CAST({literal} AS {self.double})" if self.dialect.has_decimal_literals else literal

    def is_among(self, x: Piece, codes: Sequence[int]) -> "list[str | Piece]":
        """DuckDB makes a join of each longer IN, and takes minutes to plan thousands. So it searches text instead."""
        if self.dialect.name != "duckdb" or len(codes) <= _LONGEST_PLAIN_LIST:
            return [x, f" IN ({', '.join(map(str, codes))})"]
        if x not in self._as_text:
            self._as_text[x] = self.native("' ' || CAST(CAST(arg0 AS DOUBLE) AS TEXT)", x)
        return [f"CONTAINS('{''.join(f' {code}.0' for code in codes)}', ", self._as_text[x], ")"]

    def case(
        self, branches: "Sequence[tuple[Sequence[str | Piece], str | Piece]]", otherwise: "str | Piece", depth: int = 1
    ) -> Piece:
        """From (condition, result) pairs. A result that is text is a number.

        With a `depth` above 1, the other results are CASEs that nothing else uses, and they join this one piece.
        """
        parts: list[str | Piece] = ["CASE"]
        for condition, result in branches:
            results = result.parts if depth > 1 and isinstance(result, Piece) else [result]
            parts += [" WHEN ", *condition, " THEN ", *results]
        parts += [" ELSE ", self.typed(otherwise) if isinstance(otherwise, str) else otherwise, " END"]
        return Piece(parts, depth=depth)

    def search(
        self, x: Piece, edges: Sequence[str], results: "Callable[[int], str | Piece]", first: int = 0
    ) -> "str | Piece":
        """The result for the number of rising edges that are at most `x`, in few comparisons."""
        if not edges:
            return results(first)
        step = math.ceil((len(edges) + 1) / _BRANCHES)
        starts = range(0, len(edges) + 1, step)
        found = [self.search(x, edges[start : start + step - 1], results, first + start) for start in starts]
        conditions: list[list[str | Piece]] = [[x, f" < {edges[start - 1]}"] for start in starts[1:]]
        return self.case(list(zip(conditions, found, strict=False)), found[-1])


def _filled(translated: list[str], arguments: Sequence[Piece], depth: int) -> Piece:
    return Piece([arguments[int(part)] if k % 2 else part for k, part in enumerate(translated)], depth=depth)
