"""From an outcome's values to its classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_CLASSES, check_limit
from yanagi.core.notices import Notice, warn
from yanagi.core.wording import listing
from yanagi.data.column import learn_levels
from yanagi.data.frames.values import DATED, Level, Values, level_text
from yanagi.data.matching import UNMATCHED, Matcher


def holds_classes(values: Values) -> bool:
    """Text does, and so do numbers with exactly two values."""
    if values.kind != "number":
        return values.kind not in DATED
    present = (values.array if values.exact is None else values.exact)[~values.missing]
    if not len(present):
        return False
    low = present.min()
    high = present.max()
    return bool(low < high and ((present == low) | (present == high)).all())


def learn_classes(values: Values, label: str) -> tuple[tuple[Level, ...], NDArray[np.int32]]:
    """The sorted classes and each row's code, from rows that have no missing value."""
    numeric = values.kind == "number"
    values = values.as_levels()
    if numeric and not values.levels[-1] - values.levels[0] < np.inf:  # type: ignore[operator]
        raise YanagiError(f"The outcome {label!r} has infinite values. Correct or remove those rows.")
    if numeric and len(values.levels) > 2 and any(float(level) % 1 for level in values.levels):
        raise YanagiError(
            f"Unknown label type: the outcome {label!r} is continuous. Use a regressor, or cut it into classes."
        )
    classes, positions = learn_levels(values, label, sort=True)
    check_limit(len(classes), MOST_CLASSES, f"classes in {label!r}", "Use a regressor, or merge the rare ones.")
    if len(classes) == 1:
        warn(Notice("one_class", column=label, only=classes[0]))
    return classes, np.array(positions, np.int32).take(values.array)


def position_of_positive(classes: tuple[Level, ...], positive: Any, label: str) -> int:
    """The position of the class that the user named, or of the last."""
    if positive is None:
        return len(classes) - 1
    (position,), _ = Matcher(classes).match([positive if isinstance(positive, str | Level) else level_text(positive)])
    if position == UNMATCHED:
        raise YanagiError(f"positive must be one of the classes of {label!r}: {listing(classes)}; got {positive!r}.")
    return position
