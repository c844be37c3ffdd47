"""For `_from_state`: a file's content is checked before anything relies on it."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def require(condition: object, what: str) -> None:
    """Call the file damaged, for the reason `what`, unless `condition` holds."""
    if not condition:
        raise ValueError(what)


def checked_array(value: Any, dtype: DTypeLike, *shape: int | None, finite: bool = False) -> NDArray[Any]:
    """`value`, if it is an array of this type and shape. None is any length."""
    require(isinstance(value, np.ndarray) and value.dtype == dtype, "an array has the wrong type")
    require(
        value.ndim == len(shape) and all(wanted in (None, n) for wanted, n in zip(shape, value.shape, strict=True)),
        "an array has the wrong shape",
    )
    require(not finite or np.isfinite(value).all(), "an array holds a value that is not finite")
    return value


def checked_number(value: Any, at_least: float = -np.inf, at_most: float = np.inf, whole: bool = False) -> Any:
    """`value`, if it is a number in this range."""
    require(
        type(value) in ((int,) if whole else (int, float)) and at_least <= value <= at_most, "a number is not valid"
    )
    return value
