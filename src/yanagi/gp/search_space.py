"""The space that hyperparameters are sought in: its coordinates, bounds and starting points, all from the data."""

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats, Indices
from yanagi.gp.kernel import Kernel
from yanagi.gp.observations import Observations

_REACH = 1e5  # a hyperparameter stays within this factor of what is typical of the data
_LEAST_NOISE = 1e-8  # as a share of the outcome's mean square, like the next
_NOISE_SHARES = (0.1, 0.5)


def typical_noise(rows: Observations) -> float:
    """A noise variance to start from."""
    return _NOISE_SHARES[0] * _mean_square(rows)


def _mean_square(rows: Observations) -> float:
    return float(np.average(rows.targets**2, weights=rows.weights)) or 1.0


class SearchSpace:
    """Logs of the kernel's hyperparameters and, last, of the noise. Encoded columns of one source share a value."""

    def __init__(
        self,
        kernel: Kernel,
        *,
        noise: float,
        learn_noise: bool,
        rows: Observations,
        sources: Indices,
        pooling: float = 0.0,
    ) -> None:
        """`pooling` is the precision of a normal prior that draws the logs of the length scales to their mean."""
        self.pooling = pooling
        self._kernel = kernel
        self._n_sources = len(np.unique(sources))
        square = _mean_square(rows)
        self._fixed_noise = None if learn_noise else max(noise, _LEAST_NOISE * square)
        parameters = kernel.hyperparameters()
        keys = [(each.owner, each.name, None if each.column is None else sources[each.column]) for each in parameters]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        ties = [numbers[key] for key in keys]
        if learn_noise:
            ties.append(len(numbers))
        self._ties = np.array(ties, np.intp)

        spreads = np.sqrt(np.bincount(sources, rows.points[:10_000].var(axis=0)))[sources]
        spreads[spreads == 0] = 1
        overall = np.sqrt(np.mean(spreads**2))
        typical = [
            (overall if each.column is None else spreads[each.column]) ** each.input_power
            * square ** (each.outcome_power / 2)
            if each.input_power or each.outcome_power
            else each.value
            for each in parameters
        ]
        self.given = self._coordinates([*kernel.values(), max(noise, _LEAST_NOISE * square)])
        self._typical = self._coordinates([*typical, square * rows.weights.mean()])  # noise is for weight 1
        self.is_length = self._flags([each.name == "length_scale" and each.input_power == 1 for each in parameters])
        self._is_variance = self._flags([each.outcome_power > 0 for each in parameters])
        self._is_period = self._flags([each.name == "period" for each in parameters])
        self.low = np.minimum(self._typical - np.log(_REACH), self.given)
        self.high = np.maximum(self._typical + np.log(_REACH), self.given)
        if learn_noise:
            self.low[-1] = min(self._typical[-1] + np.log(_LEAST_NOISE), self.given[-1])

    def _coordinates(self, values: list[float]) -> Floats:
        return self.gather(np.log(values)) / np.bincount(self._ties)

    def _flags(self, by_parameter: list[bool]) -> NDArray[np.bool_]:
        return self.gather(np.array([*by_parameter, False])) > 0

    def gather(self, gradient: Floats) -> Floats:
        """A gradient in every hyperparameter and the noise, as one in this space's coordinates."""
        return np.asarray(np.bincount(self._ties, gradient[: len(self._ties)]), np.float64)

    def penalty(self, position: Floats) -> tuple[float, Floats]:
        """Minus the log of the prior, and its gradient."""
        apart = np.zeros(len(position))
        if self.pooling:
            apart[self.is_length] = position[self.is_length] - position[self.is_length].mean()
        return 0.5 * self.pooling * float(apart @ apart), self.pooling * apart

    def model(self, position: Floats) -> tuple[Kernel, float]:
        """The kernel and the noise at a position."""
        values = np.exp(np.clip(position, self.low, self.high))[self._ties]
        return self._kernel.with_values(values), float(values[-1]) if self._fixed_noise is None else self._fixed_noise

    def overall_axes(self) -> Floats:
        """As columns, the directions that change all length scales together, all variances, and the noise."""
        is_noise = (np.arange(len(self.given)) == len(self.given) - 1) & (self._fixed_noise is None)
        axes = np.column_stack([self.is_length, self._is_variance, is_noise])
        return axes[:, axes.any(axis=0)].astype(np.float64)

    def starts(self, n_rows: int, n_rows_before: int = 0) -> list[Floats]:
        """Length scales from the data's width down to the spacing of `n_rows`, less those that fewer rows gave."""

        def n_lengths(count: int) -> int:
            return 2 + int(np.log(count) / np.log(4) / self._n_sources) if count else 0

        found = []
        for rung in range(n_lengths(n_rows_before), n_lengths(n_rows)):
            shorter = self.is_length * np.log(2 * np.sqrt(self._n_sources) / 4**rung)
            for share in _NOISE_SHARES:
                start = np.where(self._is_period, self.given, self._typical + shorter)  # no search would find a period
                if self._fixed_noise is None:
                    start[-1] += np.log(share)
                found.append(np.clip(start, self.low, self.high))
        return found
