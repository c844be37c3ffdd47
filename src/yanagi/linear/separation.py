"""Finds the terms whose coefficients grow without bound: those that separate classes, or that mark only zeros."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.linear.likelihood import Likelihood
from yanagi.linear.newton import Newton

Gains = Callable[[NDArray[Any], Floats], Floats]
"""From outcomes and a change in their scores, how far it helps each row if it goes on for ever. Harm is negative."""


def gains_of_classes(classes: NDArray[Any], moved: Floats) -> Floats:
    """A row gains as its own class rises above another."""
    if len(moved) == 1:
        return np.where(classes, moved, -moved)
    return np.take_along_axis(moved, classes[None], 0) - moved


def gains_at_bounds(highest: float, outcome: Floats, moved: Floats) -> Floats:
    """Only an outcome of 0, or of the `highest` mean, gains from a score that runs off."""
    return np.where(outcome == 0, -moved, np.where(outcome == highest, moved, -np.abs(moved)))


def separating(solver: Newton, spread: Floats, gains: Gains) -> NDArray[np.bool_]:
    """Under separation some direction helps some rows and hurts none. Newton's last step is one, where at a finite
    optimum it would have vanished; under complete separation the coefficients themselves are another."""
    coefficients = solver.point.coefficients
    for direction, slack in (solver.last_step, 0.05), (coefficients, 0.0):
        moves = np.abs(direction[1:]).max(axis=1)
        grows = moves > 1e-4 * np.abs(coefficients[1:]).max(axis=1)  # a far row gains from a step too small to matter
        found = grows & (moves * spread >= 0.02 * (moves * spread).max(initial=0))
        if found.any() and _separates(solver.likelihood, direction, slack, gains):
            return np.asarray(found)
    return np.zeros(len(spread), bool)


def _separates(likelihood: Likelihood, direction: Floats, slack: float, gains: Gains) -> bool:
    """Whether it helps some row, and hurts none by over `slack` times as much."""
    least = 0.0
    most = 0.0
    for outcome, moved in likelihood.moves(direction):
        by_row = gains(outcome, moved)
        least = min(least, by_row.min())
        most = max(most, by_row.max())
        if least < 0 and not slack:
            return False
    return most > 0.1 and least >= -slack * most


def has_far_rows(columns: Columns) -> bool:
    """Whether some value, such as a code for "missing", is a million times as far from the middle as a usual one."""
    distances = (np.abs(values - np.median(values)) for values in map(columns.column, range(columns.n_columns)))
    return any(each.max() > 1e6 * np.median(each[each > 0]) for each in distances if each.any())
