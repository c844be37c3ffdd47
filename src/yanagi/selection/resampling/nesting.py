"""Candidates that lie within one larger model, which a search fits once and cuts back, with the same predictions.

A model's family says which settings nest, and how to cut. Here that is carried through workflows.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from yanagi import storage
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.recipes.workflow import Workflow


def _inner(model: Model) -> Any:
    return getattr(model, "model_", model.model) if isinstance(model, Workflow) else model


def nest_of(model: Model) -> str | None:
    """Equal for models that differ only in nested settings, their recipes aside. None if it has to stand alone."""
    inner = _inner(model)
    if not isinstance(inner, Model) or not family_of(inner).is_built_in:
        return None
    nested = family_of(inner).nested_settings()
    if not nested:
        return None
    try:
        return repr([type(inner), _plain(inner.get_params(deep=False) | dict.fromkeys(nested))])
    except TypeError:
        return None


def _plain(value: Any) -> Any:
    """A setting in a form whose text tells it from any other, or else a TypeError."""
    if isinstance(value, Model):
        return type(value), _plain(value.get_params(deep=False))
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if not storage.can_save(value):
        raise TypeError
    return value.tolist() if isinstance(value, np.ndarray) else value


def covering(nest: Sequence[Model]) -> Model:
    """The smallest model that holds each of these."""
    inners = list(map(_inner, nest))
    largest: Model = family_of(inners[0]).covering(inners)
    return Workflow(nest[0].recipe, largest) if isinstance(nest[0], Workflow) else largest


def as_each(fitted: Model, nest: Sequence[Model]) -> Iterator[Model]:
    """Make a fitted `covering(nest)` predict as each of them in turn."""
    for _ in family_of(_inner(fitted)).as_each(list(map(_inner, nest))):
        yield fitted
