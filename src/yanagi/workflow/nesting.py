"""Candidates that lie within one larger model, which a search fits once and cuts back, with the same predictions.

Boosting with fewer rounds is the start of boosting with more. A tree or forest with a larger `min_samples_split` or
a smaller `max_depth` is the top of a deeper one, because a node's random draws follow from its path alone.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from yanagi import storage
from yanagi.models.base import Model
from yanagi.models.boosting_base import Boosting
from yanagi.models.cart_model import CartModel
from yanagi.trees.cart.grower import limits_of
from yanagi.trees.cutting import cut_back, first_trees
from yanagi.workflow.workflow import Workflow


def _trees(model: Model) -> Any:
    return getattr(model, "model_", model.model) if isinstance(model, Workflow) else model


def _is_count(value: Any, at_least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= at_least


def _nested_settings(trees: Any) -> list[str]:
    """A model whose values for them are not valid has none, so that it fails alone."""
    if not type(trees).__module__.startswith("yanagi."):
        return []
    if isinstance(trees, Boosting):
        return ["n_estimators"] if _is_count(trees.n_estimators, 1) and trees.early_stopping is False else []
    if isinstance(trees, CartModel) and trees.max_leaf_nodes is None and trees.ccp_alpha == 0:
        valid = _is_count(trees.min_samples_split, 2) and (trees.max_depth is None or _is_count(trees.max_depth, 1))
        return ["min_samples_split", "max_depth"] if valid else []
    return []


def family_of(model: Model) -> str | None:
    """Equal for models that differ only in nested settings, their recipes aside. None if it has to stand alone."""
    trees = _trees(model)
    if not (nested := _nested_settings(trees)):
        return None
    others = {name: value for name, value in trees.get_params().items() if name not in nested}
    if not storage.can_save(others):  # only plain values are told apart by their text
        return None
    return repr(
        [type(trees), *(value.tolist() if isinstance(value, np.ndarray) else value for value in others.values())]
    )


@functools.cache
def _keeping_sizes(kind: Any) -> Any:
    """A subclass rather than an attribute, which a workflow's `clone` would lose."""
    return type(kind.__name__, (kind,), {"_keeps_sizes": True})


def covering(family: Sequence[Model]) -> Model:
    """The smallest model that holds every member."""
    members = list(map(_trees, family))
    kind: Any = type(members[0])
    settings = members[0].get_params()
    if isinstance(members[0], Boosting):
        settings["n_estimators"] = max(each.n_estimators for each in members)
    else:
        kind = _keeping_sizes(kind)
        settings["min_samples_split"] = min(each.min_samples_split for each in members)
        settings["max_depth"] = max((each.max_depth for each in members), key=lambda depth: depth or math.inf)
        if settings.get("oob_score") is True:
            settings["oob_score"] = False
    return Workflow(family[0].recipe, kind(**settings)) if isinstance(family[0], Workflow) else kind(**settings)


def as_each(fitted: Model, family: Sequence[Model]) -> Iterator[Model]:
    """Make a fitted `covering(family)` predict as each member in turn."""
    trees = _trees(fitted)
    whole = trees.ensemble_
    for member in map(_trees, family):
        if isinstance(trees, Boosting):
            trees.ensemble_ = first_trees(whole, whole.n_trees // trees.n_estimators_ * member.n_estimators)
        elif (member.min_samples_split, member.max_depth) == (trees.min_samples_split, trees.max_depth):
            trees.ensemble_ = whole
        else:
            least = limits_of(1, min_samples_split=member.min_samples_split).min_split_size
            may_split = member.min_samples_split == 2 or trees.node_size_ >= np.float64(least)
            trees.ensemble_ = cut_back(whole, may_split, member.max_depth)
        yield fitted
