"""Rows are paired by position. pandas users expect labels to pair them, so where the two differ it is an error."""

from collections.abc import Mapping
from typing import Any

from yanagi.core.errors import YanagiError
from yanagi.data.frames.values import is_pandas


def check_aligned(given: Mapping[str, Any]) -> None:
    """Refuse pandas objects whose indexes hold the same labels in different orders. The keys name them."""
    indexes = [(name, data.index) for name, data in given.items() if is_pandas(data, "DataFrame", "Series")]
    for position, (name, index) in enumerate(indexes):
        if position and _is_reordered(index, indexes[0][1]):
            raise misaligned(name, indexes[0][0])


def misaligned(name: str, other: str) -> YanagiError:
    return YanagiError(
        f"The index of {name} has the same labels as that of {other}, in another order, so the wrong rows would be "
        "paired. Put them in one order, as with y.loc[X.index], or pass .to_numpy() to pair them by position."
    )


def _is_reordered(index: Any, other: Any) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    # `equals` also tells types apart, such as one moment in two zones.
    return bool(index.isin(other).all() and other.isin(index).all()) and index.tolist() != other.tolist()
