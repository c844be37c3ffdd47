"""The arithmetic inside a formula, such as `log(x + 1)`, as a tree. Python's parser reads it; nothing runs it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from yanagi.core.errors import YanagiError
from yanagi.core.limits import DEEPEST_FORMULA, MOST_FORMULA_CHARACTERS, check_limit

_NAME = r"(?:[^\W\d]|\.(?=[^\W\d]))[\w.]*"
_TOKEN = re.compile(
    rf"""`(?P<quoted>(?:[^`]|``)*)`
    | (?P<string>"(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*')
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    | (?P<name>{_NAME}) (?P<role>\s*(?:\(|=(?!=)))?
    | (?P<symbol>%in% | \*\* | [=!<>]= | && | \|\| | \S)""",
    re.VERBOSE,
)
_CONSTANTS = {"TRUE": "True", "True": "True", "FALSE": "False", "False": "False"}
_SPELLINGS = {"^": "**", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "%in%": "in"}
_SYMBOLS = {*"+-*/:~.,()[]<>", "**", "==", "!=", "<=", ">=", *_SPELLINGS}
_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.USub: "-", ast.UAdd: "+",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.And: "&", ast.Or: "|", ast.Not: "!",
}  # fmt: skip
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_BINDING = {"|": 1, "&": 2, "!": 3, **dict.fromkeys(_COMPARISONS, 4), "+": 5, "-": 5, "*": 6, "/": 6, "^": 8}
_SIGN_BINDING = 7
_TIGHTEST = 9


@dataclass(frozen=True)
class Expression:
    """A column, a constant, or a function or operator with its arguments."""

    head: str
    """`<column>`, `<constant>`, an operator or a function's name. A list is a call of `c`."""
    value: Any = None
    """The column's name, or the constant."""
    arguments: tuple["Expression", ...] = ()
    keywords: tuple[tuple[str, "Expression"], ...] = ()

    @staticmethod
    def column(name: str) -> "Expression":
        return Expression("<column>", name)

    @property
    def is_column(self) -> bool:
        return self.head == "<column>"

    @property
    def is_constant(self) -> bool:
        return self.head == "<constant>"

    @property
    def label(self) -> str:
        """For people: a plain column's own name, or else the text."""
        return self.value if self.is_column else self.text

    @cached_property
    def text(self) -> str:
        """What `parse_expression` reads back."""
        if self.is_column:
            return quoted(self.value)
        if self.is_constant:
            is_text = isinstance(self.value, str)
            return "'" + re.sub(r"([\\'])", r"\\\1", self.value) + "'" if is_text else repr(self.value)
        if self.head not in _BINDING:
            parts = [part.text for part in self.arguments] + [f"{key}={part.text}" for key, part in self.keywords]
            return f"{self.head}({', '.join(parts)})"
        *left, right = self.arguments
        power = self.head == "^"
        comparison = self.head in _COMPARISONS
        right_text = right.text_within(self._binding + (bool(left) and not power))
        if not left:
            return self.head + right_text
        operator = "^" if power else f" {self.head} "
        return left[0].text_within(self._binding + (power or comparison)) + operator + right_text

    @property
    def _binding(self) -> int:
        return _SIGN_BINDING if self.head in "+-" and len(self.arguments) == 1 else _BINDING.get(self.head, _TIGHTEST)

    def text_within(self, binding: int) -> str:
        """As an operand of an operator that binds so tightly."""
        return self.text if self._binding >= binding else f"({self.text})"

    def walk(self) -> Iterator["Expression"]:
        """This node and all beneath it."""
        yield self
        for part in (*self.arguments, *(part for _, part in self.keywords)):
            yield from part.walk()

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return tuple(dict.fromkeys(node.value for node in self.walk() if node.is_column))


def quoted(name: str) -> str:
    """A column's name as a formula must spell it."""
    plain = re.fullmatch(_NAME, name) and name not in _CONSTANTS
    return name if plain else "`" + name.replace("`", "``") + "`"


def disguise(text: str, aliases: dict[str, str]) -> str:
    """Respell for Python's parser, with an alias for each column and string, so that any name is safe.

    `aliases` maps "v" and a column's name, or "s" and a string, to its alias. It is filled in here.
    """
    check_limit(len(text), MOST_FORMULA_CHARACTERS, "characters in the formula", "Write . for all other columns.")
    pieces = []
    depth = 0
    for token in _TOKEN.finditer(text):
        name = token["name"]
        symbol = token["symbol"]
        if token["role"]:
            pieces.append("f_" + name.removeprefix("np.").replace(".", "_") + token["role"].strip())
        elif token["string"]:
            pieces.append(alias(aliases, "s", re.sub(r"\\([\\'\"])", r"\1", token["string"][1:-1])))
        elif name in _CONSTANTS or token["number"]:
            pieces.append(_CONSTANTS.get(name, token[0]))
        elif symbol is None:
            pieces.append(alias(aliases, "v", name or token["quoted"].replace("``", "`")))
        elif symbol in _SYMBOLS:
            pieces.append(_SPELLINGS.get(symbol, symbol))
        else:
            raise YanagiError(f"Cannot read {symbol!r} in the formula. Put a column's unusual name in `backticks`.")
        depth += (pieces[-1][-1] in "([") - (pieces[-1] in ")]")
        check_limit(depth, DEEPEST_FORMULA, "nested brackets in the formula", "Compute the column beforehand.")
    return " ".join(pieces)


def alias(aliases: dict[str, str], prefix: str, original: str) -> str:
    return aliases.setdefault(prefix + original, f"{prefix}{len(aliases)}")


def originals_of(aliases: dict[str, str]) -> dict[str, str]:
    return {short: original[1:] for original, short in aliases.items()}


@lru_cache(maxsize=512)
def parse_expression(text: str) -> Expression:
    """Read one expression, in which `^` is a power and unusual names stand in backticks."""
    if quoted(text) == text:
        return Expression.column(text)
    aliases: dict[str, str] = {}
    return parse_disguised(disguise(text, aliases), originals_of(aliases), text)


def parse_disguised(code: str, originals: dict[str, str], source: str) -> Expression:
    """Read what `disguise` wrote. `source` is for the message."""

    def convert(node: ast.AST, depth: int) -> Expression:
        check_limit(depth, DEEPEST_FORMULA, "nested operations in the formula", "Compute the column beforehand.")

        def call(head: str, *parts: ast.AST, keywords: Any = ()) -> Expression:
            named = tuple((keyword.arg[2:], convert(keyword.value, depth + 1)) for keyword in keywords)
            return Expression(head, None, tuple(convert(part, depth + 1) for part in parts), named)

        match node:
            case ast.Name(name) if name in originals:
                return Expression("<column>" if name[0] == "v" else "<constant>", originals[name])
            case ast.Constant(int() | float() as value) if abs(value) < 1e308:
                return Expression("<constant>", value)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
                type(operator) in _OPERATORS
            ):
                return call(_OPERATORS[type(operator)], left, right)
            case ast.Compare(left, [ast.In()], [right]):
                return call("is_in", left, right)
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return call(_OPERATORS[type(sign)], operand)
            case ast.BoolOp(joiner, [*most, last]):
                return call(_OPERATORS[type(joiner)], ast.BoolOp(joiner, most) if most[1:] else most[0], last)
            case ast.List(items) | ast.Tuple(items):
                return call("c", *items)
            case ast.Call(ast.Name(name), parts, keywords) if name[:2] == "f_" and all(key.arg for key in keywords):
                return call(name[2:], *parts, keywords=keywords)
        raise SyntaxError

    try:
        return convert(ast.parse(code.strip(), mode="eval").body, 0)
    except (SyntaxError, RecursionError, MemoryError):
        raise unreadable(source) from None


def unreadable(source: str) -> YanagiError:
    return YanagiError(
        f"Cannot read the formula {source.strip()[:200]!r}. Write it as in 'log(y) ~ a + I(b^2) + `a long name`'."
    )
