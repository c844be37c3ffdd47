"""The `class_weight` setting."""

from collections.abc import Mapping

import numpy as np

from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import ClassWeightLike, Floats
from yanagi.core.wording import listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.matching import UNMATCHED, Matcher


def class_weights(setting: ClassWeightLike, outcome: Outcome, totals: Floats) -> Floats:
    """Each class's factor, from `"balanced"` or a dict by label in which an absent class has 1.

    `totals` are the summed weights of each class's rows.
    """
    classes = outcome.classes or ()
    if isinstance(setting, str) and setting == "balanced":
        return totals.mean() / totals
    if not isinstance(setting, Mapping):
        raise YanagiError(
            f"class_weight must be None, 'balanced' or a dict from class to weight; got {setting!r}.",
            setting="class_weight",
        )
    labels = [label.item() if isinstance(label, np.generic) else label for label in setting]
    codes, _ = Matcher(classes).match(labels)
    unknown = [label for label, code in zip(labels, codes, strict=True) if code == UNMATCHED]
    if unknown and len(labels) - len(unknown) < len(classes):  # or else a fold merely lacks a class
        raise YanagiError(
            f"class_weight names {listing(unknown)}, but the classes are {listing(classes)}.",
            setting="class_weight",
        )
    weights = np.ones(len(classes))
    for label, code, weight in zip(labels, codes, setting.values(), strict=True):
        check_number(f"The class_weight of {label!r}", weight, above=0)
        if code != UNMATCHED:
            weights[code] = weight
    return weights
