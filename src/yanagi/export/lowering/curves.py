"""Splines, as a polynomial for each piece between their knots."""

from collections.abc import Callable

import numpy as np

from yanagi.core.types import Floats
from yanagi.export.form import Node, lookup, polynomial, rank

HIGHEST_DEGREE = 10


def piecewise(x: Node, knots: Floats, degree: int, function: Callable[[Floats], Floats]) -> list[Node]:
    """The columns of a function that is a polynomial between these knots. The outer pieces carry on."""
    widths = np.diff(knots)
    shares = (1 - np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))) / 2  # Chebyshev's points
    points = knots[:-1] + shares[:, None] * widths
    values = function(points.ravel()).reshape(degree + 1, -1)
    coefficients = np.linalg.solve(np.vander(shares, increasing=True), values).reshape(degree + 1, len(widths), -1)
    piece = rank(x, knots[1:-1])
    along = (x - lookup(piece, knots[:-1])) / lookup(piece, widths)
    return [polynomial(along, [lookup(piece, row) for row in own]) for own in np.moveaxis(coefficients, 2, 0)]
