"""What trees and forests say about themselves."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.models.family import Space
from yanagi.models.table_profile import TableProfile
from yanagi.models.tree.ensemble_family import EnsembleFamily, is_count, largest_leaf
from yanagi.models.tree.settings import columns_to_try
from yanagi.trees.cart.grower import limits_of
from yanagi.trees.cutting import cut_back

if TYPE_CHECKING:
    from yanagi.models.tree.cart_model import CartModel

FOREST_ROWS = 12_000
"""The most rows that `analyze` draws for each tree of a forest."""

_MOST_FOREST_WORK = 4e6  # rows drawn x columns tried
_FEWEST_IN_A_LEAF = 3  # a leaf of one row would keep that row's outcome, and the way to it the row's other values


def leaf_weight(table: TableProfile, n_rows: int) -> int:
    """A `min_samples_leaf` for this many rows. That setting counts weight, so it must be more than any one row has."""
    n_rows = max(n_rows, round(_FEWEST_IN_A_LEAF * table.n_copies))
    if table.weights is None:
        return n_rows
    weights = table.weights / min(table.weights.mean(), 1)  # as a model rescales them
    return max(round(n_rows * weights.mean()), math.floor(weights.max()) + 1)


class CartFamily(EnsembleFamily["CartModel"]):
    """A tree or forest with a larger `min_samples_split` or a smaller `max_depth` is the top of a deeper one,
    because a node's random draws follow from its path alone.
    """

    def analysis_space(self, table: TableProfile) -> Space | None:
        """No leaf may be so small that it gives a row away."""
        space = super().analysis_space(table)
        if space and isinstance(space.get("min_samples_leaf"), tuple):
            least = leaf_weight(table, 1)
            most = leaf_weight(table, space["min_samples_leaf"][1])
            space["min_samples_leaf"] = (least, max(most, 2 * least), "log")
        return space

    def nested_settings(self) -> list[str]:
        model = self.model
        if model.max_leaf_nodes is not None or model.ccp_alpha != 0:
            return []
        valid = is_count(model.min_samples_split, 2) and (model.max_depth is None or is_count(model.max_depth, 1))
        return ["min_samples_split", "max_depth"] if valid else []

    def covering(self, models: Sequence["CartModel"]) -> "CartModel":
        settings = self.model.get_params(deep=False)
        settings["min_samples_split"] = min(each.min_samples_split for each in models)
        settings["max_depth"] = max((each.max_depth for each in models), key=lambda depth: depth or math.inf)
        if settings.get("oob_score") is True:
            settings["oob_score"] = False
        kind: Any = type(self.model)
        return _keeping_sizes(kind)(**settings)

    def as_each(self, models: Sequence["CartModel"]) -> Iterator["CartModel"]:
        model = self.model
        whole = model.ensemble_
        for each in models:
            if (each.min_samples_split, each.max_depth) == (model.min_samples_split, model.max_depth):
                model.ensemble_ = whole
            else:
                least = limits_of(1, min_samples_split=each.min_samples_split).min_split_size
                may_split = each.min_samples_split == 2 or model.node_size_ >= np.float64(least)
                model.ensemble_ = cut_back(whole, may_split, each.max_depth)
            yield model


@functools.cache
def _keeping_sizes(kind: Any) -> Any:
    """A subclass rather than an attribute, which a workflow's `clone` would lose."""
    return type(kind.__name__, (kind,), {"_keeps_sizes": True})


class TreeFamily(CartFamily):
    name: str = Message("a decision tree")

    @property
    def is_readable(self) -> bool:
        return True

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        return {"max_depth": (2, 24, "log"), "min_samples_leaf": (1, largest_leaf(n_rows), "log")}


class ForestFamily(CartFamily):
    name: str = Message("a random forest")
    needs_whole_table = True

    def search_space(self, n_rows: int, weights: Floats | None) -> Space:
        return {"max_features": (0.1, 1.0), "min_samples_leaf": (1, min(largest_leaf(n_rows), 20), "log")}

    def too_costly(self, table: TableProfile) -> str | None:
        n_tried = columns_to_try(self.model.max_features, len(table.schema))
        work = min(table.n_rows, FOREST_ROWS) * (n_tried + table.n_classes)
        return table.out_of_proportion if work > _MOST_FOREST_WORK else None
