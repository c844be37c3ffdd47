"""The kernels that come with yanagi, each with its analytic gradient."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.gp.help_text import KERNELS
from yanagi.gp.kernel import BuiltIn, Constant, Kernel, Product, Sum
from yanagi.gp.stationary import covariances, weighted_sums

PerColumn = float | Sequence[float] | str


def _shaped_like(setting: PerColumn, by_column: Floats) -> Floats:
    return by_column if np.ndim(setting) else by_column.sum(keepdims=True)


class _Stationary(BuiltIn):
    """A Matérn function, of smoothness `nu`, of the distance between rows in some space."""

    length_scale: Any
    variance: float
    nu: float
    learned: ClassVar[tuple[str, ...]] = ("length_scale", "variance")
    per_column: ClassVar[tuple[str, ...]] = ("length_scale",)

    def _embed(self, points: Floats) -> Floats:
        """The rows in that space, before its axes are scaled."""
        return points

    def _scales(self, n_columns: int) -> Floats:
        return np.ones(n_columns) / self.length_scale

    def stacked(self, left: Floats, right: Floats | None = None) -> Floats:
        second = None if right is None else self._embed(right)
        return covariances(self._embed(left), second, self._scales(left.shape[2]), self.nu, self.variance)

    def places(self, points: Floats) -> Floats:
        return self._embed(points) * self._scales(points.shape[-1])

    def diagonal(self, points: Floats) -> Floats:
        return np.full(len(points), self.variance)

    def gradient(self, points: Floats, weights: Floats) -> Floats:
        total, by_column = weighted_sums(points, self._scales(points.shape[2]), self.nu, weights, None)
        return self.variance * np.append(_shaped_like(self.length_scale, by_column), total)


@documented(KERNELS)
@dataclass(frozen=True)
class RBF(_Stationary):
    """The kernel `variance * exp(-r² / 2)`, where r is the distance in length scales. Its functions are very smooth.

    Parameters
    ----------
    $length_scale
    $variance

    Examples
    --------
    >>> import yanagi as yg
    >>> yg.kernels.RBF(length_scale=2.0)([[0.0]], [[0.0], [2.0]]).round(3).tolist()
    [[1.0, 0.607]]
    """

    length_scale: PerColumn = 1.0
    variance: float = 1.0
    nu = np.inf


@documented(KERNELS)
@dataclass(frozen=True)
class Matern(_Stationary):
    """The Matérn kernel, whose functions are rougher than those of `RBF`.

    Parameters
    ----------
    $length_scale
    $variance
    nu : {0.5, 1.5, 2.5}, default=2.5
        The smoothness. Functions have two derivatives with 2.5, one with 1.5 and none with 0.5.

    Examples
    --------
    >>> import yanagi as yg
    >>> yg.kernels.Matern(nu=1.5)([[0.0]], [[0.0], [1.0]]).round(3).tolist()
    [[1.0, 0.483]]
    """

    length_scale: PerColumn = 1.0
    variance: float = 1.0
    nu: float = 2.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nu not in (0.5, 1.5, 2.5):
            raise YanagiError(f"nu must be 0.5, 1.5 or 2.5 (RBF is the limit as it grows); got {self.nu!r}.")
        object.__setattr__(self, "nu", float(self.nu))


@documented(KERNELS)
@dataclass(frozen=True)
class Exponential(_Stationary):
    """The kernel `variance * exp(-r)`, where r is the distance in length scales. Its functions are jagged.

    Parameters
    ----------
    $length_scale
    $variance

    Examples
    --------
    >>> import yanagi as yg
    >>> yg.kernels.Exponential()([[0.0]], [[0.0], [1.0]]).round(3).tolist()
    [[1.0, 0.368]]
    """

    length_scale: PerColumn = 1.0
    variance: float = 1.0
    nu = 0.5


@documented(KERNELS)
@dataclass(frozen=True)
class Periodic(_Stationary):
    """The kernel `variance * exp(-2 Σ sin²(π d / period) / length_scale²)`, over the columns' differences d.

    Parameters
    ----------
    length_scale : float, list of float or "each", default=1.0
        It has no unit. The smaller it is, the more detail a cycle has.
    $variance
    period : float, list of float or "each", default=1.0
        The length of a cycle, always in the column's own units. It is refined but not searched for, so give a close
        value.

    Examples
    --------
    >>> import yanagi as yg
    >>> yg.kernels.Periodic(period=7.0)([[0.0]], [[3.5], [7.0]]).round(3).tolist()
    [[0.135, 1.0]]
    """

    length_scale: PerColumn = 1.0
    variance: float = 1.0
    period: PerColumn = 1.0
    nu = np.inf
    learned = ("length_scale", "period", "variance")
    per_column = ("length_scale", "period")
    units: ClassVar = {"period": (1, 0), "variance": (0, 2)}

    def _angles(self, points: Floats) -> Floats:
        return points * (2 * np.pi / np.asarray(self.period))

    def _embed(self, points: Floats) -> Floats:
        angles = self._angles(points)  # each column is a circle
        return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)

    def _scales(self, n_columns: int) -> Floats:
        return np.tile(super()._scales(n_columns), 2)

    def gradient(self, points: Floats, weights: Floats) -> Floats:
        circles = self._embed(points)
        scales = self._scales(points.shape[2])
        cosines, sines = np.split(circles * scales, 2, axis=-1)
        turns = np.tile(self._angles(points), 2) * np.concatenate([-sines, cosines], axis=-1)
        # The period's gradient needs products of differences in places and in turns; squares give those.
        probes = np.concatenate([cosines, sines, circles * scales + turns, circles * scales - turns], axis=-1)
        total, sums = weighted_sums(circles, scales, self.nu, weights, probes)
        radial, above, below = sums.reshape(3, 2, -1).sum(axis=1)
        parts = _shaped_like(self.length_scale, radial), _shaped_like(self.period, (above - below) / 4), [total]
        return self.variance * np.concatenate(parts)


@dataclass(frozen=True)
class Linear(BuiltIn):
    """The kernel `Σ variance * x * x'`, whose functions are planes through the origin.

    Parameters
    ----------
    variance : float, list of float or "each", default=1.0
        The variance of the slopes. Give one number for all columns, one for each, or `"each"` to learn one for each.

    Examples
    --------
    >>> import yanagi as yg
    >>> yg.kernels.Linear()([[1.0, 2.0]], [[3.0, 4.0]]).tolist()
    [[11.0]]
    """

    variance: PerColumn = 1.0
    learned = per_column = ("variance",)
    units: ClassVar = {"variance": (-2, 2)}

    def stacked(self, left: Floats, right: Floats | None = None) -> Floats:
        return (left * np.asarray(self.variance)) @ (left if right is None else right).swapaxes(1, 2)

    def diagonal(self, points: Floats) -> Floats:
        return (points * points * np.asarray(self.variance)).sum(axis=1)

    def gradient(self, points: Floats, weights: Floats) -> Floats:
        by_column = np.einsum("bik,bik->k", points, weights @ points)
        return _shaped_like(self.variance, by_column * np.asarray(self.variance))


_SAVED = {family.__name__: family for family in (RBF, Matern, Exponential, Periodic, Linear, Constant, Sum, Product)}


def kernel_to_json(kernel: Kernel) -> dict[str, Any]:
    """A kernel as plain data. One that is the user's Python code is refused."""
    if type(kernel) not in _SAVED.values():
        raise YanagiError(
            f"The kernel {kernel!r} is Python code, which a model file never holds. "
            "Build it from yanagi.kernels, or keep this model with pickle."
        )
    settings = {name: kernel_to_json(it) if isinstance(it, Kernel) else it for name, it in vars(kernel).items()}
    return {"family": type(kernel).__name__, **settings}


def kernel_from_json(saved: dict[str, Any]) -> Kernel:
    """The inverse of `kernel_to_json`."""
    family = _SAVED[saved["family"]]
    settings = {name: setting for name, setting in saved.items() if name != "family"}
    if family in (Sum, Product):
        settings = {name: kernel_from_json(setting) for name, setting in settings.items()}
    return family(**settings)
