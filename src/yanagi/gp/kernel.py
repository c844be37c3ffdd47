"""What a covariance function is, and how two of them combine."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices

EACH = "each"
"""In place of a number: one value for each column."""

_STEP = 1e-5  # of a logarithm, in central differences
_DIAGONAL_BLOCK = 64


class Hyperparameter(NamedTuple):
    """One positive number of a kernel. Its unit is input ** `input_power` * outcome ** `outcome_power`."""

    owner: int
    """Which of the kernel's parts it belongs to, from the left."""
    name: str
    value: float
    column: int | None
    input_power: int
    outcome_power: int


class Kernel:
    """A covariance function. Kernels are values, and compose with `+` and `*`.

    To add one, subclass this, define `__call__` for two matrices of rows, and name in `learned` the positive attributes
    to fit. The other methods then work as they are, and are overridden only for speed.

    Attributes
    ----------
    learned : tuple of str
        The names of the attributes that a Gaussian process learns.

    Examples
    --------
    >>> import numpy as np
    >>> import yanagi as yg
    >>> class Cauchy(yg.kernels.Kernel):
    ...     length_scale = 1.0
    ...     learned = ("length_scale",)
    ...
    ...     def __call__(self, left, right):
    ...         squares = ((left[:, None] - right) ** 2).sum(axis=2)
    ...         return 1 / (1 + squares / self.length_scale**2)
    >>> (2 * Cauchy())(np.array([[0.0], [1.0]])).tolist()
    [[2.0, 1.0], [1.0, 2.0]]
    """

    learned: ClassVar[tuple[str, ...]] = ()
    units: ClassVar[dict[str, tuple[int, int]]] = {"length_scale": (1, 0), "variance": (0, 2)}
    """The powers of the input's and the outcome's unit in an attribute. Those not listed have no unit."""

    def __call__(self, left: Floats, right: Floats) -> Floats:
        """The covariance of each row of `left` with each row of `right`."""
        raise YanagiError(f"{type(self).__name__} must define __call__(self, left, right) to be a kernel.")

    def __add__(self, other: Any) -> "Kernel":
        return Sum(self, as_kernel(other))

    def __radd__(self, other: Any) -> "Kernel":
        return Sum(as_kernel(other), self)

    def __mul__(self, other: Any) -> "Kernel":
        return Product(self, as_kernel(other))

    def __rmul__(self, other: Any) -> "Kernel":
        return Product(as_kernel(other), self)

    def stacked(self, left: Floats, right: Floats | None = None) -> Floats:
        """A new (blocks, rows, rows) array of covariances, for points of shape (blocks, rows, columns).

        Without `right`, each block is taken with itself, and only upper triangles need be right.
        """
        right = left if right is None else right
        out = np.empty((len(left), left.shape[1], right.shape[1]))
        for block, first, second in zip(out, left, right, strict=True):
            matrix = np.asarray(self(first, second), np.float64)
            if matrix.shape != block.shape:
                raise YanagiError(
                    f"The kernel gave shape {matrix.shape} for matrices of {len(first)} and {len(second)} rows. "
                    f"It must give the covariance of every pair of rows, of shape {block.shape}.",
                    setting="kernel",
                )
            block[:] = matrix
        return out

    def matrix(self, left: Floats, right: Floats) -> Floats:
        """A new matrix of covariances, for one block."""
        return self.stacked(left[None], right[None])[0]

    def diagonal(self, points: Floats) -> Floats:
        """The variance at each row of a matrix."""
        starts = range(0, len(points), _DIAGONAL_BLOCK)
        return np.concatenate([self.stacked(points[None, i : i + _DIAGONAL_BLOCK])[0].diagonal() for i in starts])

    def gradient(self, points: Floats, weights: Floats) -> Floats:
        """The gradient of sum(weights * stacked(points)) in the log of each hyperparameter.

        `weights` is zero below each diagonal.
        """
        values = self.values()
        totals = [
            [weighted_sum(weights, self.with_values(values * np.exp(step)).stacked(points)) for step in (up, -up)]
            for up in np.eye(len(values)) * _STEP
        ]
        return np.array([(above - below) / (2 * _STEP) for above, below in totals])

    def places(self, points: Floats) -> Floats:
        """Coordinates for a matrix of rows in which near rows are the most correlated. Neighbours are sought there."""
        return points / np.asarray(getattr(self, "length_scale", 1.0))

    def parts(self) -> list["Kernel"]:
        """The simple kernels in this one, from the left."""
        return [self]

    def map_parts(self, change: Callable[["Kernel"], "Kernel"]) -> "Kernel":
        """The same sums and products of changed parts."""
        return change(self)

    def hyperparameters(self) -> list[Hyperparameter]:
        """Every number that is learned."""
        return [
            Hyperparameter(0, name, float(value), j if np.ndim(setting) else None, *self.units.get(name, (0, 0)))
            for name, setting in _learned_settings(self)
            for j, value in enumerate(np.ravel(setting))
        ]

    def values(self) -> Floats:
        """The hyperparameters as a vector."""
        return np.array([parameter.value for parameter in self.hyperparameters()])

    def with_values(self, values: Floats) -> "Kernel":
        """The same kernel with another vector of hyperparameters."""
        supply = iter(values.tolist())

        def refill(setting: Any) -> Any:
            return tuple(next(supply) for _ in setting) if np.ndim(setting) else next(supply)

        return self.map_parts(lambda part: part.replace(**{name: refill(old) for name, old in _learned_settings(part)}))

    def for_columns(self, sources: Indices) -> "Kernel":
        """Spell out per-column settings for encoded columns, each of which comes from one of the user's."""
        n_sources = len(np.unique(sources))

        def spell_out(name: str, setting: Any) -> Any:
            if isinstance(setting, str):
                return (1.0,) * len(sources)
            if np.ndim(setting) == 0 or len(setting) == len(sources):
                return setting
            if len(setting) != n_sources:
                raise YanagiError(
                    f"The kernel's {name} has {len(setting)} values, for {n_sources} columns. "
                    f"Give one number, one for each column, or {EACH!r}.",
                    setting="kernel",
                )
            return tuple(np.asarray(setting)[np.unique(sources, return_inverse=True)[1]].tolist())

        return self.map_parts(
            lambda part: part.replace(**{name: spell_out(name, old) for name, old in _learned_settings(part)})
        )

    def replace(self, **settings: Any) -> "Kernel":
        """A copy with other attributes."""
        changed = copy.copy(self)
        for name, setting in settings.items():
            object.__setattr__(changed, name, setting)
        return changed


def _learned_settings(kernel: Kernel) -> Iterator[tuple[str, Any]]:
    return ((name, getattr(kernel, name)) for name in kernel.learned)


class BuiltIn(Kernel):
    """A kernel that defines `stacked`, and is called through it."""

    per_column: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for name, setting in _learned_settings(self):
            many = name in self.per_column and np.ndim(setting) == 1 and len(setting) > 0
            for value in setting if many else [setting]:
                check_number(name, value, above=0, also=(EACH,) if name in self.per_column and not many else ())
            if not isinstance(setting, str):
                object.__setattr__(self, name, tuple(map(float, setting)) if many else float(setting))

    def __call__(self, left: ArrayLike, right: ArrayLike | None = None) -> Floats:
        """The covariance of each row of `left` with each row of `right`, which is `left` unless given."""
        first, second = (np.asarray(rows, np.float64) for rows in (left, left if right is None else right))
        if first.ndim != 2 or second.ndim != 2 or first.shape[1] != second.shape[1]:
            raise YanagiError(f"A kernel takes two matrices of the same columns; got {first.shape} and {second.shape}.")
        return self.for_columns(np.arange(first.shape[1])).matrix(first, second)


@dataclass(frozen=True)
class Constant(BuiltIn):
    """The same covariance for all pairs of rows, which is an unknown level. A number beside `+` or `*` means this.

    Parameters
    ----------
    variance : float, default=1.0
        The variance of that level.

    Examples
    --------
    >>> import yanagi as yg
    >>> yg.kernels.Linear() + 4
    Linear(variance=1.0) + Constant(variance=4.0)
    """

    variance: float = 1.0
    learned = ("variance",)

    def stacked(self, left: Floats, right: Floats | None = None) -> Floats:
        return np.full((*left.shape[:2], (left if right is None else right).shape[1]), self.variance)

    def gradient(self, points: Floats, weights: Floats) -> Floats:
        return np.array([self.variance * weights.sum()])


@dataclass(frozen=True)
class Function(Kernel):
    """A plain function of two matrices, with nothing to learn."""

    function: Callable[[Floats, Floats], Floats]

    def __call__(self, left: Floats, right: Floats) -> Floats:
        return self.function(left, right)


@dataclass(frozen=True, repr=False)
class _Pair(BuiltIn):
    left: Kernel
    right: Kernel
    combine: ClassVar[np.ufunc]

    def stacked(self, left: Floats, right: Floats | None = None) -> Floats:
        out = self.left.stacked(left, right)
        return self.combine(out, self.right.stacked(left, right), out=out)

    def diagonal(self, points: Floats) -> Floats:
        return self.combine(self.left.diagonal(points), self.right.diagonal(points))

    def places(self, points: Floats) -> Floats:
        """Parts with a length scale set the distance. The others, such as a plane, have no notion of near."""
        local = [part.places(points) for part in self.parts() if hasattr(part, "length_scale")]
        return np.hstack(local) if local else points

    def parts(self) -> list[Kernel]:
        return self.left.parts() + self.right.parts()

    def map_parts(self, change: Callable[[Kernel], Kernel]) -> Kernel:
        return type(self)(self.left.map_parts(change), self.right.map_parts(change))

    def hyperparameters(self) -> list[Hyperparameter]:
        first = self.left.hyperparameters()
        offset = len(self.left.parts())
        second = [parameter._replace(owner=parameter.owner + offset) for parameter in self.right.hyperparameters()]
        if self.combine is np.multiply and any(parameter.outcome_power for parameter in first):
            second = [parameter._replace(outcome_power=0) for parameter in second]  # one factor carries the unit
        return first + second


class Sum(_Pair):
    """Two effects that add."""

    combine = np.add

    def gradient(self, points: Floats, weights: Floats) -> Floats:
        return np.concatenate([self.left.gradient(points, weights), self.right.gradient(points, weights)])

    def __repr__(self) -> str:
        return f"{self.left!r} + {self.right!r}"


class Product(_Pair):
    """Two effects that interact."""

    combine = np.multiply

    def gradient(self, points: Floats, weights: Floats) -> Floats:
        orders = (self.left, self.right), (self.right, self.left)
        return np.concatenate([one.gradient(points, weights * other.stacked(points)) for one, other in orders])

    def __repr__(self) -> str:
        return " * ".join(f"({side!r})" if isinstance(side, Sum) else repr(side) for side in (self.left, self.right))


def as_kernel(value: Any) -> Kernel:
    """A kernel from a kernel, a number or a function of two matrices."""
    if isinstance(value, Kernel):
        return value
    if isinstance(value, Real):
        return Constant(float(value))
    if hasattr(value, "clone_with_theta"):  # as a plain function, it would learn nothing and lose its WhiteKernel
        raise YanagiError(
            f"{value!r} is one of scikit-learn's kernels. Build the same from yanagi.kernels, such as "
            "yanagi.kernels.RBF(1.0), and give a WhiteKernel's level as noise=.",
            setting="kernel",
        )
    if callable(value) and not isinstance(value, type):
        return Function(value)
    raise YanagiError(
        f"kernel must be a kernel such as yanagi.kernels.RBF(), or a function of two matrices; got {value!r}.",
        setting="kernel",
    )


def weighted_sum(weights: Floats, values: Floats) -> float:
    """sum(weights * values), without waking NumPy's BLAS threads, which would spin against SciPy's."""
    return float(np.einsum("bij,bij->", weights, values))
