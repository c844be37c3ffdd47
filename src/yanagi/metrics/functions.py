"""What a user's metric function is given for classes, so that scikit-learn's score what our named metrics do."""

from collections.abc import Callable, Mapping
from inspect import Parameter, signature
from typing import Any, NamedTuple

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.core.wording import listing
from yanagi.metrics.regression import Array

Parameters = Mapping[str, Parameter]

_MAY_BE_UNDEFINED = {"precision_score", "recall_score", "f1_score", "fbeta_score"}


class Call(NamedTuple):
    truth: Array
    prediction: Array
    options: dict[str, Any]


def parameters_of(function: Callable[..., float]) -> Parameters:
    """A function's parameters, by name."""
    try:
        return signature(function).parameters
    except ValueError:  # a compiled function may not tell
        return {}


def function_name(function: Callable[..., float]) -> str:
    """Its own name, or that of the function inside a `functools.partial`. Empty if it has none."""
    return getattr(getattr(function, "func", function), "__name__", "")


def _preset(function: Callable[..., float]) -> dict[str, Any]:
    """What the user has set with `functools.partial`."""
    return getattr(function, "keywords", {})


def _defaults(function: Callable[..., float], parameters: Parameters) -> dict[str, Any]:
    """Of the parameters that are not `_preset`."""
    chosen = _preset(function)
    return {name: each.default for name, each in parameters.items() if name not in chosen}


def with_labels(
    function: Callable[..., float],
    truth: Array,
    decisions: Array,
    *,
    parameters: Parameters,
    classes: Array,
    positive: int | None,
) -> Call:
    """The true and the predicted labels. A function of one class against the rest is told which that is."""
    called = decisions.argmax(axis=1)
    defaults = _defaults(function, parameters)
    average = parameters["average"].default if "average" in parameters else None
    takes_class = "pos_label" in defaults and defaults["pos_label"] in (1, None, Parameter.empty)
    options: dict[str, Any] = {}
    if takes_class and average == "binary" and "labels" in defaults:
        if positive is None:
            return Call(truth, called, {"average": "macro", "labels": np.unique(truth)})
        if "zero_division" in defaults and function_name(function) in _MAY_BE_UNDEFINED:
            options["zero_division"] = np.nan
        return Call((truth == positive).astype(int), (called == positive).astype(int), options)
    if takes_class and average in (None, "binary") and positive is not None:
        options["pos_label"] = classes[positive]
    return Call(classes[truth], classes[called], options)


def with_probabilities(
    function: Callable[..., float],
    truth: Array,
    probabilities: Array,
    *,
    parameters: Parameters,
    classes: Array,
    positive: int | None,
) -> Call:
    """0/1 and the positive class's probability or, for many classes, codes and the whole matrix."""
    defaults = _defaults(function, parameters)
    options: dict[str, Any] = {}
    if "labels" in defaults and defaults["labels"] is None:  # the rows may lack a class
        options["labels"] = np.arange(len(classes) if positive is None else 2)
    named = _preset(function).get("pos_label")
    if named in classes.tolist():
        positive = classes.tolist().index(named)
        options = {"pos_label": 1}
    elif named not in (None, 1):
        raise YanagiError(f"pos_label must be one of the classes, {listing(classes)}; got {named!r}.")
    if positive is not None:
        return Call((truth == positive).astype(int), probabilities[:, positive], options)
    if defaults.get("multi_class") == "raise":
        options["multi_class"] = "ovr"
    return Call(truth, probabilities, options)
