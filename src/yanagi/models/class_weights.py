"""The `class_weight` setting."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.core.wording import listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.training import Training
from yanagi.data.matching import UNMATCHED, Matcher


def class_weights(setting: Any, outcome: Outcome, training: Training) -> Floats | None:
    """Each class's weight, from None, `"balanced"` or a dict by label in which an absent class weighs 1."""
    if setting is None or outcome.classes is None:
        return None
    if isinstance(setting, str) and setting == "balanced":
        totals = np.bincount(training.outcome, training.weights, training.n_classes)
        return totals.mean() / totals
    if not isinstance(setting, Mapping):
        raise YanagiError(
            f"class_weight must be None, 'balanced' or a dict from class to weight; got {setting!r}.",
            setting="class_weight",
        )
    labels = [label.item() if isinstance(label, np.generic) else label for label in setting]
    codes, _ = Matcher(outcome.classes).match(labels)
    unknown = [label for label, code in zip(labels, codes, strict=True) if code == UNMATCHED]
    if unknown and len(labels) - len(unknown) < training.n_classes:  # or else a fold merely lacks a class
        raise YanagiError(
            f"class_weight names {listing(unknown)}, but the classes are {listing(outcome.classes)}.",
            setting="class_weight",
        )
    weights = np.ones(training.n_classes)
    for label, code, weight in zip(labels, codes, setting.values(), strict=True):
        check_number(f"The class_weight of {label!r}", weight, above=0)
        if code != UNMATCHED:
            weights[code] = weight
    return weights
