"""Settings that trees, forests and boosting read in the same way."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.errors import YanagiError, check_number, listing
from yanagi.table.training import Training


def columns_to_try(max_features: Any, n_columns: int) -> int:
    """How many columns a node draws, from a count, a share, "sqrt", "log2" or None for all."""
    if isinstance(max_features, Integral):
        check_number("max_features", max_features, at_least=1, whole=True)
        return min(int(max_features), n_columns)
    check_number("max_features", max_features, above=0, at_most=1, also=("sqrt", "log2", None))
    if max_features is None or n_columns == 0:
        return n_columns
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)))
    return max(1, int(max_features * n_columns))


def class_weights(class_weight: Any, classes: NDArray[Any], training: Training) -> NDArray[np.float64] | None:
    """A weight for each class, from None, "balanced" or a dict by label."""
    if class_weight is None:
        return None
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(training.outcome, training.weights, len(classes))
        return np.asarray(totals.sum() / (len(classes) * totals))
    if not isinstance(class_weight, Mapping):
        raise YanagiError(f"class_weight must be None, 'balanced' or a dict by class; got {class_weight!r}.")
    labels = classes.tolist()
    if (unknown := [label for label in class_weight if label not in labels]) and set(labels) - set(class_weight):
        raise YanagiError(f"class_weight names {listing(unknown)}, but the classes are {listing(labels)}.")
    for label, weight in class_weight.items():
        check_number(f"class_weight[{label!r}]", weight, above=0)
    return np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
