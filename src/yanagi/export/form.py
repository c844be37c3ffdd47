"""The one form in which a model is exported: a graph of expressions, each of which has a value in every row.

A value is a float64, which may be missing, unless the table says otherwise. Arithmetic hands a missing value on, and
a comparison with one does not hold. Nodes take Python's operators and NumPy's functions, so a link or an outcome's
inverse, which were written for arrays, lower themselves.

| operation | its `data` | its value |
|---|---|---|
| `constant` | a number, or one for each column of a matrix | |
| `input` | a `Column` | text if the column has levels; else its number, or its days since 1970 |
| `add`, `subtract`, `multiply`, `divide`, `power`, `log`, `exp`, `sqrt`, `abs`, `floor`, `sin`, `cos` | | as NumPy's |
| `sum` | | of any number of arguments |
| `less`, `less_equal`, `equal`, `is_missing`, `either`, `both` | | a truth |
| `where` | | the second argument where the first holds, and else the third |
| `fill` | | the first argument, or the second where that is missing |
| `lookup` | a table | its entry at a position, which is never missing |
| `rank` | rising edges | how many are at most the argument; anything for a missing one |
| `find` | rising keys | the argument's position among them, or else their number |
| `find_text` | `TextKeys` | the same for text; one more for a missing value |
| `rank_text` | rising strings | as `rank`, by code points |
| `parse` | | the number that some text holds |
| `label` | the classes | the class at a position, which may be missing |
| `trees` | a `TreeEnsemble` | a matrix: the sums of the leaves, without the baseline |
| `stack`, `matmul`, `pick` | none, weights, a position | columns side by side; their product; one column of a matrix |
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.lib.mixins import NDArrayOperatorsMixin

from yanagi.core.types import Floats
from yanagi.data.column import Column

_SMALL = 1e-5  # below this, two terms of a series are better than a function that has lost its digits
_FEW_ROUNDINGS = 1e-15


class TextKeys(NamedTuple):
    """Levels to look for."""

    texts: Sequence[str]
    loose: Sequence[int]
    """The positions of those that also match in another case, or between spaces."""


class Rise(NamedTuple):
    """Says that a node is `function(source)`, to the last bit as NumPy has it, and never falls as its source rises."""

    source: "Node"
    function: Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False, repr=False)
class Node(NDArrayOperatorsMixin):
    """An operation and its arguments."""

    operation: str
    arguments: tuple["Node", ...] = ()
    data: Any = None
    rise: Rise | None = None
    """Kept after a function whose last bit differs among engines, so that trees can split its source instead."""

    __eq__ = object.__eq__
    __ne__ = object.__ne__
    __hash__ = object.__hash__

    def __array_ufunc__(self, function: np.ufunc, method: str, /, *operands: Any, **options: Any) -> Any:
        nodes = [node_of(operand) for operand in operands]  # `out` is ignored, so `a += b` makes a new node
        if all(node.is_constant for node in nodes):
            with np.errstate(all="ignore"):
                return node_of(function(*(node.data for node in nodes)))
        name = function.__name__
        made = _COMPOSED[name](*nodes) if name in _COMPOSED else Node(_PRIMITIVE[name], tuple(nodes))
        return _with_rise(made, function, nodes)

    @property
    def is_constant(self) -> bool:
        return self.operation == "constant"


class Program(NamedTuple):
    """A whole model."""

    inputs: Sequence[Column]
    columns: dict[str, Node]
    """What `yanagi predict` adds to a table. The first is the prediction, or the `label` of the predicted class."""
    probabilities: Sequence[Node] = ()
    has_threshold: bool = False


def node_of(value: Any) -> Node:
    """A node as it is, or numbers as a constant."""
    return value if isinstance(value, Node) else Node("constant", (), np.asarray(value, np.float64)[()])


MISSING = node_of(np.nan)


def in_order(roots: Iterable[Any], arguments_of: Callable[[Any], Iterable[Any]]) -> list[Any]:
    """Each node beneath the roots once, after its arguments. A graph may be deeper than Python's stack."""
    done: dict[Any, None] = {}
    waiting = [(root, False) for root in reversed(list(roots))]
    while waiting:
        node, is_opened = waiting.pop()
        if is_opened:
            done[node] = None
        elif node not in done:
            waiting.append((node, True))
            waiting += [(argument, False) for argument in reversed(list(arguments_of(node))) if argument not in done]
    return list(done)


def where(test: Node, yes: Any, no: Any) -> Node:
    if test.is_constant:
        return node_of(yes if test.data else no)
    return Node("where", (test, node_of(yes), node_of(no)))


def is_missing(x: Any) -> Any:
    return np.isnan(x)


def equal(a: Any, b: Any) -> Any:
    return np.equal(a, b)


def fill(x: Node, value: Any) -> Node:
    return where(is_missing(x), value, x) if x.is_constant else Node("fill", (x, node_of(value)))


def missing_with(sources: Iterable[Node], value: Any) -> Node:
    """The value, unless one of the sources is missing."""
    for source in sources:
        value = where(is_missing(source), MISSING, value)
    return node_of(value)


def finite(x: Node) -> Node:
    """Missing where it is infinite."""
    return where(abs(x) < np.inf, x, MISSING)


def clip(x: Node, low: float | None, high: float | None) -> Node:
    raised = x if low is None else where(x < low, low, x)
    return raised if high is None else where(x > high, high, raised)


def total(terms: Iterable[Any]) -> Node:
    nodes = tuple(map(node_of, terms))
    if all(node.is_constant for node in nodes):
        return node_of(sum(node.data for node in nodes))
    return nodes[0] if len(nodes) == 1 else Node("sum", nodes)


def lookup(position: Node, table: Any) -> Node:
    """A table of two dimensions gives a matrix."""
    table = np.asarray(table, np.float64)
    if position.operation == "lookup":
        return lookup(position.arguments[0], table[position.data.astype(np.intp)])
    if position.is_constant:
        return node_of(table[int(position.data)])
    if table.ndim == 1 and np.array_equal(table, np.full_like(table, table[0]), equal_nan=True):
        return node_of(table[0])
    if np.array_equal(table, np.arange(len(table))):
        return position
    return Node("lookup", (position,), table)


def rank(x: Node, edges: Any) -> Node:
    return Node("rank", (x,), np.asarray(edges, np.float64)) if len(edges) else node_of(0)


def find(x: Node, keys: Any) -> Node:
    """The keys may come in any order."""
    keys = np.asarray(keys, np.float64)
    if not len(keys):
        return node_of(0)
    order = np.argsort(keys)
    return lookup(Node("find", (x,), keys[order]), [*order, len(keys)])


def polynomial(x: Node, coefficients: Sequence[Any]) -> Node:
    """The constant comes first."""
    value = node_of(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        value = value * x + coefficient
    return value


def rising(made: Node, x: Node, function: Callable[[Floats], Floats]) -> Node:
    """`made`, which is this rising function of `x`, with the `rise` of `x` carried on."""
    earlier = x.rise
    if earlier is None:
        return made
    return replace(made, rise=Rise(earlier.source, lambda values: function(earlier.function(values))))


def _with_rise(made: Node, function: np.ufunc, nodes: list[Node]) -> Node:
    name = function.__name__
    x, *others = nodes
    if name in _INEXACT_AND_RISING:
        return replace(made, rise=Rise(x, function)) if x.rise is None else rising(made, x, function)
    if name in ("add", "multiply") and x.is_constant:
        x, *others = nodes[::-1]
    if x.rise is None or not others or not others[0].is_constant or np.ndim(others[0].data):
        return made
    constant = others[0].data
    if name in ("add", "subtract") or (name in ("multiply", "divide") and constant > 0):
        return rising(made, x, lambda values: function(values, constant))
    return made


# NumPy's other functions, from the few that every engine has in double precision.


def _power(x: Any, exponent: Any) -> Any:
    if exponent.is_constant and exponent.data in (1, 2, 0.5, -1):  # NumPy has exact ways for these too
        return {1: x, 2: x * x, 0.5: np.sqrt(x), -1: 1 / x}[exponent.data]
    return Node("power", (x, exponent))


def _sign(x: Any) -> Node:
    return where(x > 0, 1, where(x < 0, -1, x))


def _whole_if_near(x: Any) -> Node:
    """So that the `floor` of `log10(1000)` is 3."""
    whole = np.floor(x + 0.5)
    return where(abs(x - whole) < _FEW_ROUNDINGS * abs(x), whole, x)


def _expm1(x: Any) -> Any:
    return where(abs(x) < _SMALL, x + x * x / 2, np.exp(x) - 1)


def _log1p(x: Any) -> Any:
    return where(abs(x) < _SMALL, x - x * x / 2, np.log(1 + x))


def _tanh(x: Any) -> Any:
    fall = _expm1(-2 * abs(x))
    return _sign(x) * -fall / (2 + fall)


def _arcsinh(x: Any) -> Any:
    size = abs(x)
    return where(size < _SMALL, x, _sign(x) * np.log(size + np.sqrt(size * size + 1)))


@cache
def _tail_coefficients() -> Any:
    """Of the smooth function that `_normal_probability` needs, which this polynomial matches to 12 digits."""

    def smooth(u: Any) -> Any:
        t = (u + 1) / 2
        return np.asarray(np.log(scipy.special.erfcx(2 / t - 2) / t))

    return np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(smooth, 20))


def _normal_probability(x: Any) -> Any:
    z = abs(x) / np.sqrt(2)
    t = 2 / (2 + z)
    tail = t * np.exp(polynomial(2 * t - 1, list(_tail_coefficients())) - z * z) / 2
    return where(x < 0, tail, 1 - tail)


def _truths(operation: str, deciding: bool) -> Callable[[Node, Node], Node]:
    def join(a: Node, b: Node) -> Node:
        for one, other in ((a, b), (b, a)):
            if one.is_constant:
                return one if bool(one.data) == deciding else other
        return Node(operation, (a, b))

    return join


_INEXACT_AND_RISING = ("log", "log2", "log10", "log1p", "exp", "expm1", "cbrt", "tanh", "arcsinh")
_SAME_NAMES = "add subtract multiply divide log exp sqrt floor sin cos less less_equal equal"
_PRIMITIVE = {"absolute": "abs", "isnan": "is_missing"} | {name: name for name in _SAME_NAMES.split()}
_COMPOSED: dict[str, Callable[..., Any]] = {
    "greater": lambda a, b: b < a,
    "greater_equal": lambda a, b: b <= a,
    "bitwise_or": _truths("either", True),
    "bitwise_and": _truths("both", False),
    "negative": lambda x: 0 - x,
    "square": lambda x: x * x,
    "power": _power,
    "sign": _sign,
    "ceil": lambda x: -np.floor(-x),
    "minimum": lambda a, b: missing_with([b], where(b < a, b, a)),
    "maximum": lambda a, b: missing_with([b], where(b > a, b, a)),
    "log2": lambda x: _whole_if_near(np.log(x) / np.log(2)),
    "log10": lambda x: _whole_if_near(np.log(x) / np.log(10)),
    "cbrt": lambda x: _whole_if_near(_sign(x) * abs(x) ** (1 / 3)),
    "exp2": lambda x: np.exp(x * np.log(2)),
    "log1p": _log1p,
    "expm1": _expm1,
    "tan": lambda x: np.sin(x) / np.cos(x),
    "tanh": _tanh,
    "sinh": lambda x: (_expm1(x) - _expm1(-x)) / 2,
    "arcsinh": _arcsinh,
    "ndtr": _normal_probability,
}
