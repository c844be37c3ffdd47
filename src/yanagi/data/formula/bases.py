"""Orthogonal polynomials and splines, as R's `poly`, `bs` and `ns` define them."""

from typing import Any

import numpy as np

from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_BASIS_COLUMNS
from yanagi.core.types import Floats

_CACHED_ROWS = 4096


def check_size(name: str, value: Any, least: int = 1) -> None:
    """Refuse a degree or a number of columns."""
    check_number(name, value, at_least=least, at_most=MOST_BASIS_COLUMNS, whole=True)


def learn_polynomials(x: Floats, degree: int) -> dict[str, Any]:
    """The three-term recurrence of the polynomials that are orthonormal over `x`."""
    if len(np.unique(x[:10_000])) <= degree and len(np.unique(x)) <= degree:
        raise YanagiError("the degree must be less than the number of distinct values")
    mean = float(x.mean())
    found = [np.full(len(x), len(x) ** -0.5)]
    centres = []
    lengths = [len(x) ** 0.5]
    for _ in range(degree):
        following = (x - mean) * found[-1]
        centres.append(float(following @ found[-1]))
        for earlier in reversed(found):  # exact arithmetic would need only the last two
            following -= (following @ earlier) * earlier
        lengths.append(float(np.linalg.norm(following)))
        found.append(following / lengths[-1])
    return {"mean": mean, "centres": centres, "lengths": lengths}


def polynomials(x: Floats, learned: dict[str, Any]) -> Floats:
    """A column for each degree from 1."""
    centres = learned["centres"]
    lengths = learned["lengths"]
    x = x - learned["mean"]
    check_size("the degree", len(centres))
    found = [np.zeros(len(x)), np.full(len(x), 1 / lengths[0])]
    for k, centre in enumerate(centres):
        found.append(((x - centre) * found[-1] - lengths[k] * found[-2]) / lengths[k + 1])
    return np.where(np.isinf(x), x, found[2:]).T


def learn_knots(x: Floats, n_inner: int, inner: list[float] | None = None, boundary: Any = None) -> list[float]:
    """The two boundary knots with those between them, at quantiles unless given. Ties leave fewer."""
    low, high = boundary or ((x.min(), x.max()) if len(x) else (0, 0))
    if not low < high:
        raise YanagiError("a spline needs at least two distinct values")
    if inner is None:
        inner = np.quantile(x[(x >= low) & (x <= high)], np.arange(1, n_inner + 1) / (n_inner + 1)).tolist()
    elif not all(low < knot < high for knot in inner):
        raise YanagiError(f"the knots must lie between {low:g} and {high:g}")
    return sorted({float(knot) for knot in (low, *inner, high)})


def checked_knots(saved: Any) -> Floats:
    """Knots as an array. They may come from a damaged file."""
    knots = np.array(saved, np.float64)
    if not (knots.ndim == 1 and np.isfinite(knots).all() and (np.diff(knots) > 0).all()):
        raise YanagiError("the knots must be distinct numbers")
    check_size("the number of knots", len(knots), least=2)
    return knots


def b_splines(x: Floats, knots: Floats, degree: int, derivative: int = 0) -> Floats:
    """All B-splines on the knots, which add up to 1. Beyond the boundary the outer pieces carry on.

    This is de Boor's recurrence. SciPy's would add a quarter of a second of imports to every command.
    """
    padded = knots.take(np.arange(1 - degree, len(knots) + degree - 1), mode="clip")
    splines = np.zeros((len(knots) + degree - 1, len(x)))
    for start in range(0, len(x), _CACHED_ROWS):
        block = x[start : start + _CACHED_ROWS]
        piece = knots[1:-1].searchsorted(block, "right")
        rows = np.arange(start, start + len(block))
        with np.errstate(all="ignore"):
            found = _local_splines(block, [padded[j:].take(piece) for j in range(2 * degree)], derivative)
        places = piece * len(x) + rows
        for j, values in enumerate(found):
            splines[j:].ravel()[places] = values
    unusable = np.flatnonzero(~np.isfinite(x))
    splines[:, unusable] = np.abs(x[unusable])
    return splines.T


def _local_splines(x: Floats, knots: list[Floats], derivative: int) -> list[Any]:
    """The degree + 1 splines that are not zero at each x, from the `degree` knots on either side of it."""
    degree = len(knots) // 2
    splines = list[Any]([1.0])
    for k in range(1, degree + 1):
        higher: list[Any] = [0.0]
        for spline, left, right in zip(splines, knots[degree - k :], knots[degree:], strict=False):
            differentiates = k > degree - derivative
            falling = -k if differentiates else right - x
            rising = k if differentiates else x - left
            share = spline / (right - left)
            higher[-1:] = higher[-1] + falling * share, rising * share
        splines = higher
    return splines


def natural_splines(x: Floats, knots: Floats) -> Floats:
    """Cubic splines that are straight lines beyond the boundary."""
    ends = knots[[0, -1]]
    inside = np.clip(x, knots[0], knots[-1])
    straight = np.linalg.qr(b_splines(ends, knots, 3, derivative=2)[:, 1:].T, mode="complete")[0][:, 2:]
    values = np.einsum("ij,jk", b_splines(inside, knots, 3)[:, 1:], straight)  # BLAS's last bits depend on the rows
    slopes = (b_splines(ends, knots, 3, derivative=1)[:, 1:] @ straight)[(x > inside).astype(np.intp)]
    return np.where(np.isinf(x)[:, None], np.inf, values + (x - inside)[:, None] * slopes)
