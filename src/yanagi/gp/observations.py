"""The rows that a process is conditioned on."""

from typing import Any, NamedTuple

from yanagi.core.types import Floats


class Observations(NamedTuple):
    """Noise belongs to rows: a row's is the model's noise divided by its weight, whatever rows share its inputs."""

    points: Floats
    targets: Floats
    weights: Floats

    def take(self, rows: Any) -> "Observations":
        """Some rows."""
        return Observations(*(part[rows] if isinstance(rows, slice) else part.take(rows, axis=0) for part in self))
