"""Undoing the transform of an outcome, such as `log(price + 1)`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from yanagi.core.types import Floats
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import evaluate

Inverse = Callable[[Floats], Floats]


def _root(z: Floats, power: float) -> Floats:
    return np.sign(z) * np.abs(z) ** (1 / power) if power % 2 == 1 else np.maximum(z, 0) ** (1 / power)


# Keyed by the function and by which of its arguments holds the column; `k` is the other argument.
_UNDO: dict[tuple[str, str], Callable[..., Any]] = {
    ("I", "x"): lambda z: z,
    ("+", "x"): lambda z: z,
    ("-", "x"): np.negative,
    ("log", "x"): np.exp,
    ("log2", "x"): np.exp2,
    ("log10", "x"): lambda z: 10**z,
    ("log1p", "x"): np.expm1,
    ("exp", "x"): np.log,
    ("expm1", "x"): np.log1p,
    ("sqrt", "x"): lambda z: np.maximum(z, 0) ** 2,
    ("cbrt", "x"): lambda z: z**3,
    ("asinh", "x"): np.sinh,
    ("arcsinh", "x"): np.sinh,
    ("log", "xk"): lambda z, k: k**z,
    ("+", "xk"): np.subtract,
    ("+", "kx"): np.subtract,
    ("-", "xk"): np.add,
    ("-", "kx"): lambda z, k: k - z,
    ("*", "xk"): np.divide,
    ("*", "kx"): np.divide,
    ("/", "xk"): np.multiply,
    ("/", "kx"): lambda z, k: k / z,
    ("^", "xk"): _root,
}


def inverse_of(expression: Expression) -> Inverse | None:
    """The way back to the column's own units, or None where there is none."""
    steps = []
    while not expression.is_column:
        parts = [*expression.arguments, *(part for _, part in expression.keywords)]
        undo = _UNDO.get((expression.head, "".join("x" if part.columns else "k" for part in parts)))
        if undo is None:
            return None
        constants = [evaluate(part, dict[str, Any]().__getitem__, {}, False) for part in parts if not part.columns]
        steps.append((undo, np.array(constants, np.float64)))
        expression = next(part for part in parts if part.columns)

    def inverse(z: Floats) -> Floats:
        with np.errstate(all="ignore"):
            for undo, constants in steps:
                z = undo(z, *constants)
        return z

    return inverse
