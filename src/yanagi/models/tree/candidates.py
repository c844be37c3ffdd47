"""The tree and the forest that `analyze` tries, with settings that follow from the table."""

import math
from typing import Any

from yanagi.models.base import Model
from yanagi.models.table_profile import MOST_COMPARED, TableProfile
from yanagi.models.tree.decision_tree import TreeClassifier, TreeRegressor
from yanagi.models.tree.family import FOREST_ROWS, leaf_weight
from yanagi.models.tree.forest import ForestClassifier, ForestRegressor


def tree(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """A tree whose leaves grow with the square root of the number of rows."""
    root = math.sqrt(min(table.n_rows, MOST_COMPARED))
    rows = round(max(root / 2, 10 * _rarity(table)) if table.n_classes else root / 6)
    leaf = leaf_weight(table, rows) if table.n_rows <= MOST_COMPARED else _leaf_share(table, rows)
    if not table.n_classes:
        return {"tree": TreeRegressor(min_samples_leaf=leaf)}
    return {"tree": TreeClassifier(min_samples_leaf=leaf, max_leaf_nodes=table.n_classes + int(root / 6), smoothing=2)}


def forest(table: TableProfile, by_name: bool) -> dict[str, Model]:
    """A forest of fewer trees, each on a smaller share of the rows, the longer the table is."""
    n_rows = table.n_rows
    n_columns = len(table.schema)
    drawn = FOREST_ROWS if n_rows > MOST_COMPARED else round(FOREST_ROWS / n_rows, 3)  # a fold may have fewer
    settings: dict[str, Any] = {
        "n_estimators": _n_trees(n_rows),
        "max_samples": None if n_rows <= FOREST_ROWS else drawn,
        "oob_score": False,
    }
    if not table.n_classes:
        settings["max_features"] = math.ceil(0.4 * n_columns)
        return {"forest": ForestRegressor(min_samples_leaf=leaf_weight(table, 1), **settings)}
    settings["max_features"] = math.ceil(math.sqrt(n_columns))
    leaf = leaf_weight(table, round(_rarity(table) / 2))
    return {"forest": ForestClassifier(min_samples_leaf=leaf, smoothing=0.1, **settings)}


def _n_trees(n_rows: int) -> int:
    if n_rows < 2_000:
        return 200
    return 100 if n_rows < 5_000 else 50


def _rarity(table: TableProfile) -> float:
    """The rows that it takes to meet one outside the commonest class, within what the table affords.

    Smaller leaves would mostly be of one class, and log loss makes such certainty pay dearly.
    """
    n_others = table.n_rows - table.class_counts.max()
    return float(min(table.n_rows / n_others, table.n_rows / 100, 40))


def _leaf_share(table: TableProfile, n_rows: int) -> float:
    """`leaf_weight` as a share of the weight, which means as much on the compared sample as on the whole table."""
    heaviest = 0.0 if table.weights is None else table.weights.max() / table.weights.sum()
    return float(min(max(n_rows / MOST_COMPARED, 2 * heaviest), 0.5))
