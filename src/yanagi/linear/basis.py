"""Which columns carry information of their own, and orthonormal coordinates for them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from yanagi.arrays import lapack
from yanagi.arrays.model_matrix import Matrix
from yanagi.arrays.rounding import is_rounding
from yanagi.core.types import Floats, Indices
from yanagi.linear.qr import QRFactor
from yanagi.parallel.threads import checkpoint

_ROUNDING_IN_SPREAD = 1e-13
_ROUNDING_IN_VALUES = 2 * np.finfo(float).eps


@dataclass(frozen=True, kw_only=True)
class Basis:
    """Maps a row of `[1, columns - shift]` to coordinates in which the weighted training rows are orthonormal."""

    kept: Indices
    """The columns that are not aliased, counting the ones as column 0."""
    shift: Floats
    inverse: Floats
    """The inverse of the kept columns' R factor."""

    def coordinates(self, matrix: Matrix, root: Floats | None = None) -> Callable[[slice], Floats]:
        """A function from a run of rows to their coordinates, or to those times `root`."""
        directions = np.zeros((matrix.width + 1, len(self.kept)))
        directions[self.kept] = self.inverse if root is None else self.inverse @ root
        return matrix.projection(directions, self.shift)

    def squared_lengths(self, matrix: Matrix, root: Floats | None = None) -> Floats:
        """x'(X'WX)⁻¹x for each row x, its leverage at a weight of 1; or the variance of its fitted value, where
        `root @ root.T` is the covariance of the coordinates."""
        lengths = np.empty(matrix.n_rows)
        coordinates_of = self.coordinates(matrix, root)

        def fill(span: tuple[int, int]) -> None:
            for rows in matrix.blocks(span):
                coordinates = coordinates_of(rows)
                lengths[rows] = np.einsum("rk,rk->r", coordinates, coordinates)

        matrix.in_pieces(fill)
        return lengths

    def to_coefficients(self, coordinates: Floats | None = None) -> Floats:
        """The coefficients of `[1, columns]`, unshifted, that have these coordinates; by default, those of each axis.
        An aliased one is 0."""
        of_kept = self.inverse if coordinates is None else self.inverse @ coordinates
        coefficients = np.zeros((len(self.shift) + 1, *of_kept.shape[1:]))
        coefficients[self.kept] = of_kept
        return unshifted(coefficients, self.shift)


def unshifted(coefficients: Floats, shift: Floats) -> Floats:
    """The coefficients of `[1, columns]`, from those of `[1, columns - shift]`."""
    return np.concatenate([coefficients[:1] - shift @ coefficients[1:], coefficients[1:]])


def find_basis(qr: QRFactor, width: int, intercept: bool) -> tuple[Basis, Floats]:
    """The basis of an R factor's first `width` columns, and any further columns rotated into it.

    As in R, columns are taken in order, and one that the earlier ones explain is aliased. It is explained where
    what is left of it is no more than the rounding in it and in them, so units and origins play no part.
    """
    spread = np.linalg.norm(qr.factor[1:], axis=0)
    size = np.hypot(spread, np.append(1, qr.means) * qr.factor[0, 0])
    if not intercept:
        qr = qr.shifted(np.zeros_like(qr.shift))
    noise = _ROUNDING_IN_SPREAD * (spread if intercept else size) + _ROUNDING_IN_VALUES * size
    if intercept:
        noise = np.where(is_rounding(spread, size), size, noise)  # a constant is the intercept again
    noise[0] = 0  # the ones are exact
    factor = qr.factor
    shift = qr.shift[:width]
    n = width + 1
    if intercept and len(factor) >= n:
        inverse, singular = (
            lapack.dtrtri(factor[:n, :n]) if qr.inverse is None else (np.asfortranarray(qr.inverse[:n, :n]), False)
        )
        if not singular and (noise[:n] @ np.abs(inverse) < 1).all():
            return Basis(kept=np.arange(n), shift=shift, inverse=inverse), factor[:, n:]
    factor = factor.copy()
    kept, inverse = _eliminate(factor, range(0 if intercept else 1, n), noise)
    return Basis(kept=kept, shift=shift, inverse=inverse), factor[:, n:]


def _eliminate(factor: Floats, candidates: range, noise: Floats) -> tuple[Indices, Floats]:
    """Make the columns that are not aliased triangular again, in place. Returns them and their inverse."""
    most = min(len(factor), len(candidates))
    kept = np.empty(most, np.intp)
    inverse = np.zeros((most, most))
    rank = 0
    for column in candidates:
        checkpoint()
        below = factor[rank : column + 1, column:]
        left = np.linalg.norm(below[:, 0])
        explained_by = inverse[:rank, :rank] @ factor[:rank, column]
        if left <= noise[column] + np.abs(explained_by) @ noise[kept[:rank]]:
            continue
        mirror = below[:, 0].copy()
        mirror[0] += np.copysign(left, mirror[0])
        mirror /= np.linalg.norm(mirror)
        below -= np.outer(2 * mirror, mirror @ below)
        inverse[: rank + 1, rank] = np.append(-explained_by, 1) / below[0, 0]
        kept[rank] = column
        rank += 1
    return kept[:rank], inverse[:rank, :rank]
