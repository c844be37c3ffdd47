"""The scale that an explanation is on, and the classes that it speaks of."""

from dataclasses import dataclass

import numpy as np

from yanagi.core.types import Floats, Label
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.frames.values import Level
from yanagi.losses.links import Link


@dataclass(frozen=True)
class Scale:
    """Turns a model's scores into the numbers that are explained: one output, or one for each of many classes."""

    outcome: Outcome
    name: str
    """`response`, `original` or `log` for a number; `probability` or `log-odds` for classes."""
    codes: tuple[int, ...] = (0,)
    """The classes that are explained; (0,) for a number."""

    def __call__(self, scores: Floats, link: Link) -> Floats:
        """The last axis of `scores` is the model's outputs, and that of the result is `codes`."""
        raise NotImplementedError

    def is_linear_in(self, link: Link) -> bool:
        """Whether sums and averages of scores carry over to this scale."""
        raise NotImplementedError

    def of_parts(self, parts: Floats, link: Link) -> Floats:
        """Terms of a sum of scores as terms on this scale, which must be linear in them."""
        n_scores = parts.shape[-1]
        slopes = self(np.eye(n_scores), link) - self(np.zeros(n_scores), link)
        return parts if np.array_equal(slopes, np.eye(n_scores)) else np.tensordot(parts, slopes, 1)

    @property
    def classes(self) -> list[Level]:
        """The classes that are explained, if the outcome has any."""
        return []

    def output_of(self, class_: Label | None) -> int:
        """The position of a class among the outputs. For None, the only output or the positive class."""
        raise NotImplementedError

    def label(self, output: int | None = None) -> str:
        """`log(price)`, `probability of churn = yes`, or for all of many classes, `probability of each species`."""
        raise NotImplementedError
