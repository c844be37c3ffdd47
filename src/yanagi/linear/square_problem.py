"""Under an L2 penalty the slopes lie in the span of the rows, so a wide problem is a square one."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats
from yanagi.linear.basis import unshifted
from yanagi.linear.likelihood import LinearProblem
from yanagi.linear.spectrum import decompose

Rows = TypeVar("Rows", bound=LinearProblem)


def in_row_space(rows: Rows, intercept: bool, standardize: bool) -> tuple[Rows, Callable[[Floats], Floats]]:
    """The same problem in at most as many columns as rows, which need no standardising, and the way back."""
    matrix = rows.matrix
    augmented = matrix.with_column(np.zeros(matrix.n_rows))
    spectrum = decompose(augmented, rows.weights, intercept, standardize, None)
    means = spectrum.means[:-1]
    scores = spectrum.projection(augmented)(slice(0, matrix.n_rows))

    def to_columns(coefficients: Floats) -> Floats:
        return unshifted(np.vstack([coefficients[0], spectrum.directions @ coefficients[1:]]), means)

    return replace(rows, matrix=Matrix.of(Columns(scores))), to_columns
