"""The `class_weight` setting."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from yanagi.arrays.row_set import RowSet
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import ClassWeightLike, Floats
from yanagi.core.wording import listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.matching import UNMATCHED, Matcher

Rows = TypeVar("Rows", bound=RowSet)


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


def class_weights_of(setting: ClassWeightLike, outcome: Outcome, training: RowSet) -> Floats:
    """`class_weights` for these rows."""
    totals = np.bincount(training.outcome, training.weights, outcome.n_classes).astype(np.float64)
    usual = totals[totals > 0].mean()  # for a class whose rows were all left out as incomplete
    return class_weights(setting, outcome, np.where(totals > 0, totals, usual))


def with_class_weights(rows: Rows, class_weight: ClassWeightLike | None, outcome: Outcome, training: RowSet) -> Rows:
    """Training or validation rows, with any `class_weight` in their weights."""
    if class_weight is None:
        return rows
    factors = class_weights_of(class_weight, outcome, training)[rows.outcome.astype(np.intp)]
    return replace(rows, weights=factors if rows.weights is None else factors * rows.weights)
