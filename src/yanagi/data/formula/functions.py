"""The fixed list of functions that a formula may call.

Each takes a `Memory`, then its arguments: `Values` for whatever varies by row, and plain Python values for
constants and lists. It returns `Values`, whose array may have several columns, or a constant.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.rounding import centred, is_constant
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.core.wording import listing
from yanagi.data.column import learn_levels
from yanagi.data.formula import bases
from yanagi.data.formula.expression import Expression
from yanagi.data.frames.series import values_of
from yanagi.data.frames.values import DATED, LEVELLED, Values
from yanagi.data.matching import UNMATCHED, Matcher
from yanagi.data.zones import from_clock


@dataclass(frozen=True)
class Memory:
    """What one call learns from the training rows and replays on later ones, as JSON."""

    key: str
    learned: dict[str, Any]
    learning: bool

    def __call__(self, learn: Callable[[], Any]) -> Any:
        if self.key not in self.learned:
            if not self.learning:
                raise YanagiError("it depends on the other rows, which only a predictor may do")
            self.learned[self.key] = learn()
        return self.learned[self.key]


def numbers(operand: Any) -> Floats:
    """An argument as float64."""
    if isinstance(operand, str | list) or (isinstance(operand, Values) and operand.kind in LEVELLED):
        raise YanagiError("it needs numbers, and was given text, categories or a list")
    return np.asarray(operand.array if isinstance(operand, Values) else operand, np.float64)


def _result(array: NDArray[Any]) -> Any:
    return Values("number", array) if np.ndim(array) else float(array)


def _truth(holds: NDArray[Any], missing: NDArray[Any]) -> Any:
    return Values("boolean", np.where(missing, np.nan, holds)) if np.ndim(holds) else bool(holds)


def _elementwise(function: Callable[..., Any], arity: int = 1) -> Callable[..., Any]:
    def apply(_: Memory, *operands: Any) -> Any:
        if len(operands) != arity:
            raise TypeError
        return _result(function(*map(numbers, operands)))

    return apply


def _signed(function: np.ufunc) -> Callable[..., Any]:
    return lambda _, a, b=None: _result(function(0.0, numbers(a)) if b is None else function(numbers(a), numbers(b)))


def _comparison(function: np.ufunc) -> Callable[..., Any]:
    def compare(memory: Memory, left: Any, right: Any) -> Any:
        if function in (np.equal, np.not_equal) and isinstance(right, Values) and not isinstance(left, Values):
            return compare(memory, right, left)
        if function in (np.equal, np.not_equal) and isinstance(left, Values) and not isinstance(right, Values):
            left = left.as_labels()
        if isinstance(left, Values) and left.kind in LEVELLED and not isinstance(right, Values):
            if function in (np.equal, np.not_equal):
                return _truth(function(_is_in(memory, left, [right]).array, 1), left.missing)
            if left.kind == "ordered":
                return _truth(function(left.array, _code(left.levels, right)), left.missing)
        if isinstance(left, Values) and left.kind in DATED and isinstance(right, str):
            right = days_at(right, left.time_zone)
        a = numbers(left)
        b = numbers(right)
        return _truth(function(a, b), np.isnan(a) | np.isnan(b))

    return compare


def days_at(text: str, zone: str | None) -> float:
    """The moment at which a zone's clocks show a date or a time in ISO form."""
    clock_time = values_of(np.array([text], "M8[us]"), "")
    return float(from_clock(clock_time.array, zone)[0])


def _code(levels: tuple[Any, ...], level: Any) -> int:
    (code,), _ = Matcher(levels).match([level])
    if code == UNMATCHED:
        raise YanagiError(f"{level!r} is not among the levels, which are {listing(levels)}")
    return code


def _is_in(_: Memory, column: Values, wanted: Any) -> Values:
    column = column.as_levels()
    codes = Matcher(column.levels).match(wanted if isinstance(wanted, list) else [wanted])[0]
    return _truth(np.isin(column.array, codes), column.missing)


def _summary(function: Callable[[Floats], Any]) -> Callable[..., float]:
    def summarise(memory: Memory, column: Values) -> float:
        x = numbers(column)
        return float(memory(lambda: _of_finite(function, x)))

    return summarise


def _of_finite(function: Callable[[Floats], Any], x: Floats) -> float:
    finite = x[np.isfinite(x)]
    return float(function(finite)) if len(finite) else np.nan


def _deviation(x: Floats) -> float:
    return 0.0 if is_constant(x.min(), x.max()) else float(x.std(ddof=1))


def _finite(column: Values) -> Floats:
    """The finite numbers to learn from, all equal if they differ only by rounding."""
    x = numbers(column)
    x = x[np.isfinite(x)]
    return np.full(len(x), x[0]) if len(x) and is_constant(x.min(), x.max(), column.array.dtype) else x


def _center(memory: Memory, column: Values) -> Values:
    return _result(centred(numbers(column), _summary(np.mean)(memory, column)))


def _scale(memory: Memory, column: Values) -> Values:
    x = numbers(column)
    mean, deviation = memory(lambda: [_of_finite(np.mean, x), _of_finite(_deviation, _finite(column)) or 1.0])
    if deviation == 1:  # as a constant's is
        return _result(centred(x, mean, column.array.dtype))
    return _result((x - mean) / deviation)


def _poly(memory: Memory, column: Values, degree: int = 1, raw: bool = False) -> Values:
    x = numbers(column)
    bases.check_size("the degree", degree)
    if raw:
        return _result(x[:, None] ** np.arange(1, degree + 1))
    return _result(bases.polynomials(x, memory(lambda: bases.learn_polynomials(_finite(column), degree))))


def _knots(memory: Memory, column: Values, n_inner: int, inner: Any, boundary: Any) -> Floats:
    inner = [inner] if isinstance(inner, int | float) else inner
    return bases.checked_knots(memory(lambda: bases.learn_knots(_finite(column), n_inner, inner, boundary)))


def _bs(
    memory: Memory,
    column: Values,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    Boundary_knots: Any = None,
) -> Values:
    x = numbers(column)
    bases.check_size("the degree", degree)
    df = degree if df is None else df
    bases.check_size("df", df, least=degree)
    return _result(bases.b_splines(x, _knots(memory, column, df - degree, knots, Boundary_knots), degree)[:, 1:])


def _ns(memory: Memory, column: Values, df: int = 1, knots: Any = None, Boundary_knots: Any = None) -> Values:
    x = numbers(column)
    bases.check_size("df", df)
    return _result(bases.natural_splines(x, _knots(memory, column, df - 1, knots, Boundary_knots)))


def _factor(memory: Memory, column: Values, ref: Any = None) -> Values:
    column = column.as_levels()._replace(kind="category")
    if ref is None or not memory.learning:  # later rows are matched to the learned levels by value
        return column
    levels, positions = learn_levels(column, memory.key, sort=not column.declared)
    first = _code(levels, ref)
    codes = np.array([*positions, -1])[column.array]
    codes = np.where(codes == first, 0, codes + ((codes >= 0) & (codes < first)))
    return Values("category", codes, (levels[first], *levels[:first], *levels[first + 1 :]), declared=True)


def _log(_: Memory, x: Any, base: Any = None) -> Any:
    return _result(np.log(numbers(x)) if base is None else np.log(numbers(x)) / np.log(numbers(base)))


def _as_numeric(_: Memory, x: Any) -> Any:
    ordered = isinstance(x, Values) and x.kind == "ordered"
    return _result(np.where(x.missing, np.nan, x.array + 1.0) if ordered else numbers(x))


def _if_else(_: Memory, test: Any, yes: Any, no: Any) -> Any:
    return _result(np.where(np.isnan(numbers(test)), np.nan, np.where(numbers(test), numbers(yes), numbers(no))))


def label_columns(expressions: Iterable[Expression]) -> set[str]:
    """The columns whose values these take as labels, as `factor(id)` and `id == 7` do, and not as amounts."""
    found: set[str] = set()
    for call in (node for expression in expressions if not expression.is_column for node in expression.walk()):
        is_matched = call.head in ("==", "!=") and any(not part.columns for part in call.arguments)
        if is_matched or call.head in (*FACTOR_NAMES, "is_in"):
            found.update(part.value for part in call.arguments if part.is_column)
    return found


FACTOR_NAMES = ("C", "factor", "as_factor", "relevel")
_ELEMENTWISE = "log2 log10 log1p exp expm1 sqrt cbrt abs sign floor ceil sin cos tan tanh arcsinh"
COMPARED: dict[str, np.ufunc] = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal,
    "&": np.logical_and, "|": np.logical_or,
}  # fmt: skip

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": _signed(np.add),
    "-": _signed(np.subtract),
    "*": _elementwise(np.multiply, 2),
    "/": _elementwise(np.divide, 2),
    "^": _elementwise(np.power, 2),
    "!": lambda _, x: _truth(numbers(x) == 0, np.isnan(numbers(x))),
    **{symbol: _comparison(function) for symbol, function in COMPARED.items()},
    **{name: _elementwise(getattr(np, name)) for name in _ELEMENTWISE.split()},
    "I": lambda _, x: x,
    "c": lambda _, *items: list(items),
    "log": _log,
    "asinh": _elementwise(np.arcsinh),
    "ceiling": _elementwise(np.ceil),
    "pmin": _elementwise(np.minimum, 2),
    "pmax": _elementwise(np.maximum, 2),
    "ifelse": _if_else,
    "is_na": lambda _, x: Values("boolean", x.missing.astype(np.float64)),
    "is_in": _is_in,
    "as_numeric": _as_numeric,
    **dict.fromkeys(FACTOR_NAMES, _factor),
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "sd": _summary(_deviation),
    "min": _summary(np.min),
    "max": _summary(np.max),
    "center": _center,
    "scale": _scale,
    "poly": _poly,
    "bs": _bs,
    "ns": _ns,
}
