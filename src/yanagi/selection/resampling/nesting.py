"""Candidates that lie within one larger model, which a search fits once and cuts back, with the same predictions.

Boosting with fewer rounds is the start of boosting with more. A tree or forest with a larger `min_samples_split` or
a smaller `max_depth` is the top of a deeper one, because a node's random draws follow from its path alone.
A blend with other weights has the same members.
"""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from yanagi import storage
from yanagi.models.base import Model
from yanagi.models.blend import Blend
from yanagi.models.boosting.base import Boosting
from yanagi.models.tree.cart_model import CartModel
from yanagi.recipes.workflow import Workflow
from yanagi.trees.cart.grower import limits_of
from yanagi.trees.cutting import cut_back, first_trees


def _inner(model: Model) -> Any:
    return getattr(model, "model_", model.model) if isinstance(model, Workflow) else model


def _is_count(value: Any, at_least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= at_least


def _are_weights(weights: Any, names: Iterable[str]) -> bool:
    complete = isinstance(weights, dict) and set(weights) == set(names)
    return complete and all(isinstance(each, Real) and 0 < float(each) < math.inf for each in weights.values())


def _nested_settings(inner: Any) -> list[str]:
    """A model whose values for them are not valid has none, so that it fails alone."""
    if not type(inner).__module__.startswith("yanagi."):
        return []
    if isinstance(inner, Blend) and isinstance(inner.models, dict):
        return ["weights"] if inner.weights is None or _are_weights(inner.weights, inner.models) else []
    if isinstance(inner, Boosting):
        return ["n_estimators"] if _is_count(inner.n_estimators, 1) and not inner.stops_early else []
    if isinstance(inner, CartModel) and inner.max_leaf_nodes is None and inner.ccp_alpha == 0:
        valid = _is_count(inner.min_samples_split, 2) and (inner.max_depth is None or _is_count(inner.max_depth, 1))
        return ["min_samples_split", "max_depth"] if valid else []
    return []


def family_of(model: Model) -> str | None:
    """Equal for models that differ only in nested settings, their recipes aside. None if it has to stand alone."""
    inner = _inner(model)
    nested = _nested_settings(inner)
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


@functools.cache
def _keeping_sizes(kind: Any) -> Any:
    """A subclass rather than an attribute, which a workflow's `clone` would lose."""
    return type(kind.__name__, (kind,), {"_keeps_sizes": True})


def covering(family: Sequence[Model]) -> Model:
    """The smallest model that holds every member."""
    members = list(map(_inner, family))
    kind: Any = type(members[0])
    settings = members[0].get_params(deep=False)
    if isinstance(members[0], Boosting):
        settings["n_estimators"] = max(each.n_estimators for each in members)
    elif isinstance(members[0], CartModel):
        kind = _keeping_sizes(kind)
        settings["min_samples_split"] = min(each.min_samples_split for each in members)
        settings["max_depth"] = max((each.max_depth for each in members), key=lambda depth: depth or math.inf)
        if settings.get("oob_score") is True:
            settings["oob_score"] = False
    return Workflow(family[0].recipe, kind(**settings)) if isinstance(family[0], Workflow) else kind(**settings)


def as_each(fitted: Model, family: Sequence[Model]) -> Iterator[Model]:
    """Make a fitted `covering(family)` predict as each member in turn."""
    inner = _inner(fitted)
    whole: Any = getattr(inner, "ensemble_", None)
    for member in map(_inner, family):
        if isinstance(inner, Blend):
            weights = member.weights or dict.fromkeys(member.models, 1)
            inner.weights_ = {name: weights[name] / sum(weights.values()) for name in inner.models_}
        elif isinstance(inner, Boosting):
            inner.ensemble_ = first_trees(whole, whole.n_trees // inner.n_estimators_ * member.n_estimators)
        elif (member.min_samples_split, member.max_depth) == (inner.min_samples_split, inner.max_depth):
            inner.ensemble_ = whole
        else:
            least = limits_of(1, min_samples_split=member.min_samples_split).min_split_size
            may_split = member.min_samples_split == 2 or inner.node_size_ >= np.float64(least)
            inner.ensemble_ = cut_back(whole, may_split, member.max_depth)
        yield fitted
