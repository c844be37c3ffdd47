"""The figures by which groups of rows are compared. Each is one weighted sum over another."""

from dataclasses import dataclass

from yanagi.core.types import Floats


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A value for each row, which is averaged over a group."""

    values: Floats
    among: Floats | None = None
    """What the sum of `values` is divided by the sum of, such as 1 for each event. By default every row counts 1."""
    is_share: bool = False
    """Whether each value is 0 or 1."""
    has_ratio: bool = True
    """False where it may be negative, so that a ratio between groups would mean nothing."""
