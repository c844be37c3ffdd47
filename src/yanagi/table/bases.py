"""Orthogonal polynomials and splines, as R's `poly`, `bs` and `ns` define them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.errors import YanagiError, check_number
from yanagi.limits import MOST_BASIS_COLUMNS

Floats = NDArray[np.float64]


def check_size(name: str, value: Any, least: int = 1) -> None:
    """Refuse a degree or a number of columns."""
    check_number(name, value, at_least=least, at_most=MOST_BASIS_COLUMNS, whole=True)


def learn_polynomials(x: Floats, degree: int) -> dict[str, Any]:
    """The three-term recurrence of the polynomials that are orthonormal over `x`."""
    if len(np.unique(x[:10_000])) <= degree and len(np.unique(x)) <= degree:
        raise YanagiError("the degree must be less than the number of distinct values")
    mean, found = float(x.mean()), [np.full(len(x), len(x) ** -0.5)]
    centres, lengths = [], [len(x) ** 0.5]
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
    centres, lengths, x = learned["centres"], learned["lengths"], x - learned["mean"]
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


def _spline(knots: Floats, degree: int) -> Any:
    from scipy.interpolate import BSpline

    padded = np.concatenate([np.full(degree, knots[0]), knots, np.full(degree, knots[-1])])
    return BSpline.construct_fast(padded, np.eye(len(knots) + degree - 1), degree)


def b_splines(x: Floats, knots: Floats, degree: int) -> Floats:
    """All B-splines on the knots, which add up to 1. Beyond the boundary the outer pieces carry on."""
    return np.where(np.isinf(x)[:, None], np.inf, _spline(knots, degree)(x))


def natural_splines(x: Floats, knots: Floats) -> Floats:
    """Cubic splines that are straight lines beyond the boundary."""
    spline, inside = _spline(knots, 3), np.clip(x, knots[0], knots[-1])
    straight = np.linalg.qr(spline(knots[[0, -1]], 2)[:, 1:].T, mode="complete")[0][:, 2:]
    spline.c = np.ascontiguousarray(spline.c[:, 1:] @ straight)
    slopes = spline(knots[[0, -1]], 1)[(x > inside).astype(np.intp)]
    return np.where(np.isinf(x)[:, None], np.inf, spline(inside) + (x - inside)[:, None] * slopes)
