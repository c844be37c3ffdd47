"""R's formulas, read into an outcome and terms. formulaic expands the operators and evaluates nothing."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_FORMULA_TERMS, check_limit
from yanagi.core.wording import listing
from yanagi.data.formula.expression import (
    Expression,
    alias,
    disguise,
    originals_of,
    parse_disguised,
    parse_expression,
    unreadable,
)
from yanagi.data.names import no_such_column

Term = tuple[Expression, ...]
_SUM_OF_COLUMNS = re.compile(r"(?:\.|v\d+)(?: [-+] v\d+)*")  # as `disguise` spells it
_MOST_PRODUCTS = 200 * MOST_FORMULA_TERMS  # that a power may try: a second or two


@dataclass(frozen=True)
class Formula:
    """A formula with `.`, `-` and `*` worked out. As in R, terms of fewer factors come first."""

    outcome: Expression | None
    terms: tuple[Term, ...]
    intercept: bool = True
    offset: Expression | None = None
    """The sum of what stands in `offset()`. It is no term."""

    @cached_property
    def factors(self) -> tuple[Expression, ...]:
        """Each expression that some term uses, once."""
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term))

    @cached_property
    def columns(self) -> frozenset[str]:
        """The columns that the terms and the offset read."""
        return self.predictors.union(self.offset.columns if self.offset else ())

    @cached_property
    def predictors(self) -> frozenset[str]:
        """The columns that the terms read."""
        return frozenset(name for factor in self.factors for name in factor.columns)

    @cached_property
    def columns_in_functions(self) -> frozenset[str]:
        """Those that some term reads other than as they are."""
        return frozenset(name for factor in self.factors if not factor.is_column for name in factor.columns)

    def to_json(self) -> dict[str, Any]:
        terms = [[factor.text for factor in term] for term in self.terms]
        saved = {"outcome": self.outcome and self.outcome.text, "terms": terms, "intercept": self.intercept}
        return saved if self.offset is None else {**saved, "offset": self.offset.text}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Formula":
        """Rebuild a formula without formulaic, which is slow to import, or raise ValueError."""
        check_limit(len(saved["terms"]), MOST_FORMULA_TERMS, "terms in the formula", "")
        terms = tuple(tuple(map(parse_expression, term)) for term in saved["terms"])
        if not all(terms):
            raise ValueError("a term of the formula is empty")
        outcome = None if saved["outcome"] is None else parse_expression(saved["outcome"])
        offset = parse_expression(saved["offset"]) if "offset" in saved else None
        return cls(outcome, terms, saved["intercept"], offset)


def parse_formula(text: str | None, names: Sequence[str], reserved: Sequence[str] = ()) -> Formula:
    """Read a formula against a table's columns. None is `~ .`.

    `.` is all but the outcome's columns, the offset's and the `reserved`.
    """
    if not isinstance(text, str | None):
        raise YanagiError(f"formula must be text such as 'y ~ a + b', or None; got {text!r}.")
    return _parse("~ ." if text is None else text, tuple(names), tuple(reserved))


@lru_cache(maxsize=128)
def _parse(text: str, names: tuple[str, ...], reserved: tuple[str, ...]) -> Formula:
    aliases: dict[str, str] = {}
    left, _, right = map(str.strip, disguise(text, aliases).rpartition("~"))
    known = set(names)
    absent = [key[1:] for key in aliases if key[0] == "v" and key[1:] not in known]
    if absent:
        unusual = [name for name in names if absent[0] in name and name in text]
        if unusual:
            raise YanagiError(f"In a formula, put the name {unusual[0]!r} in backticks: `{unusual[0]}`.")
        raise no_such_column(absent, names)
    outcome = parse_disguised(left, originals_of(aliases), text) if left else None
    if outcome and not outcome.columns:
        raise YanagiError(f"The outcome {outcome.text} names no column. Put a name that is a number in `backticks`.")
    excluded = {*reserved, *(outcome.columns if outcome else ())}
    others = [name for name in names if name not in excluded]
    if right == ".":
        return Formula(outcome, tuple((Expression.column(name),) for name in others))
    formula = _read_right(right, others, aliases, text)
    if formula.offset is not None:
        formula = _read_right(right, [name for name in others if name not in formula.offset.columns], aliases, text)
    clash = sorted(formula.predictors.intersection(reserved))
    if clash:
        raise YanagiError(
            f"{listing(clash)} gives the outcome, weights, groups or offset, so it cannot be a predictor too."
        )
    if outcome and len(outcome.columns) == 1 and outcome.columns[0] in formula.columns:
        raise YanagiError(f"{outcome.columns[0]!r} is the outcome, so it cannot be a predictor too.")
    return replace(formula, outcome=outcome)


def _read_right(right: str, others: list[str], aliases: dict[str, str], text: str) -> Formula:
    """The disguised right side, in which `.` stands for the `others`."""
    dot = [alias(aliases, "v", name) for name in others]
    terms = _summed(right, dot) if _SUM_OF_COLUMNS.fullmatch(right) else _expand(right, dot, text)
    originals = originals_of(aliases)
    factors = {
        code: parse_disguised(code, originals, text) for code in {code for term in terms for code in term} - {"1"}
    }
    constants = [factor.text for factor in factors.values() if not factor.columns]
    if constants:
        raise YanagiError(f"The term {constants[0]} names no column. For arithmetic, write it as in I(2 * x).")
    read = (tuple(factors[code] for code in term if code != "1") for term in terms)
    offset = None
    kept = []
    for term in sorted(dict.fromkeys(filter(None, read)), key=len):
        if all(factor.head != "offset" for factor in term):
            kept.append(term)
        elif len(term) > 1 or len(term[0].arguments) != 1 or term[0].keywords:
            raise YanagiError("offset() takes one argument and stands alone, as in 'y ~ a + offset(log(exposure))'.")
        else:
            part = term[0].arguments[0]
            offset = part if offset is None else Expression("+", None, (offset, part))
    return Formula(None, tuple(kept), ["1"] in terms, offset)


def _summed(code: str, others: list[str]) -> list[list[str]]:
    """What `_expand` gives for `. - id` or `a + b`, without half a second of imports."""
    words = f"+ {code}".split()
    kept = dict[str, None]()
    for sign, word in zip(words[::2], words[1::2], strict=True):
        if sign == "+":
            kept |= dict.fromkeys(others if word == "." else [word])
        else:
            kept.pop(word, None)
    return [["1"], *([name] for name in kept)]


def _expand(code: str, others: list[str], text: str) -> list[list[str]]:
    import formulaic  # noqa: F401  (first, or two threads can each get a half-imported part of it)
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser
    from formulaic.parser.types import Operator

    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    context = {"__formulaic_variables_available__": others, "__formulaic_variables_used_lhs__": []}
    try:
        tree = parser.get_ast(code or ")", context=context)
        _check_size(tree, others)
        for node in _nodes_of(tree):
            if _symbol(node) == "**":
                node.operator = Operator("**", arity=2, precedence=node.operator.precedence, to_terms=_power)
        return [[factor.expr for factor in term.factors] for term in tree.to_terms(context=context)]
    except YanagiError:
        raise
    except (
        FormulaicError,
        SyntaxError,
        ValueError,
        TypeError,
        AttributeError,
        StopIteration,
        RecursionError,
        MemoryError,
    ):
        raise unreadable(text) from None


def _power(base: Any, exponent: Any) -> Any:
    """`(a + b + c)^k`, one degree at a time. formulaic would try all n^k products, which mostly repeat."""
    bits: dict[Any, int] = {}
    # A term's key has a bit for each of its factors.
    own = {sum(bits.setdefault(factor, 1 << len(bits)) for factor in term.factors): term for term in base}
    terms = own
    for _ in range(int(str(next(iter(exponent)))) - 1):
        products: dict[int, Any] = {}
        for held, term in terms.items():
            for added, other in own.items():
                both = held | added
                if both not in products:
                    products[both] = terms[both] if both in terms else term * other
        if len(products) == len(terms):
            break
        terms = products
    return type(base)(terms.values())


def _nodes_of(tree: Any) -> list[Any]:
    """Each node comes before its arguments."""
    nodes = [tree]
    for node in nodes:
        nodes.extend(getattr(node, "args", ()))
    return nodes


def _symbol(node: Any) -> str | None:
    return node.operator.symbol if hasattr(node, "operator") else None


def _check_size(tree: Any, others: list[str]) -> None:
    """Bound the number of terms before making any, since `.^9` would fill the memory."""
    sizes: dict[int, int] = {}
    for node in reversed(_nodes_of(tree)):
        parts = [sizes[id(part)] for part in getattr(node, "args", ())]
        match _symbol(node):
            case None:
                size = 1
            case ".":
                size = len(others)
            case ":":
                size = parts[0] * parts[1]
            case "*":
                size = parts[0] * parts[1] + sum(parts)
            case "**":
                size = _size_of_power(node, parts[0], others)
            case _:
                size = sum(parts)
        check_limit(size, MOST_FORMULA_TERMS, "terms in the formula", "Use fewer interactions.")
        sizes[id(node)] = size


def _size_of_power(node: Any, n_terms: int, others: list[str]) -> int:
    """A product takes each term at most once, and holds each factor at most once."""
    base, exponent = node.args
    degree = int(exponent.token)
    if degree < 1:
        raise ValueError("a power must be at least 1")
    factors: set[str] = set()
    for part in _nodes_of(base):
        if _symbol(part) == ".":
            factors.update(others)
        elif _symbol(part) is None:
            factors.add(part.token)
    degree = min(degree, len(factors), 40)
    size = sum(math.comb(n_terms, k) for k in range(1, degree + 1))
    size = min(size, 2 ** len(factors) - 1, 10**18)
    if size <= MOST_FORMULA_TERMS:
        n_products = n_terms * sum(min(size, n_terms**k) for k in range(1, degree))
        check_limit(n_products, _MOST_PRODUCTS, "products of terms in the formula", "Simplify it.")
    return int(size)
