"""What was asked for, and how one booster grows its trees."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.row_set import RowSet
from yanagi.trees.ensemble import TreeEnsemble

if TYPE_CHECKING:
    from yanagi.trees.boosting.problem import BoostingProblem
    from yanagi.trees.boosting.watching import Monitor

PATIENCE = 40
HOLDOUT_SHARE = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    n_rounds: int | None
    """None asks for the default model, which chooses."""
    growth: dict[str, Any]
    """The fields of `Growth` that the user set."""
    max_bins: int | None
    n_levels: NDArray[np.int64]
    has_classes: bool
    seed: int
    stops_early: bool
    """Whether the textbook model does. The default model always does."""
    patience: int | None
    """None is automatic."""
    holdout_share: float | None
    """None is automatic, which may be folds."""
    validation: RowSet | None
    earlier: TreeEnsemble | None = None
    """Trees to go on from. The rounds are added to theirs."""
    monitor: "Monitor | None" = None
    widen: "Callable[[BoostingProblem, Request], tuple[BoostingProblem, Request]] | None" = None
    """Adds derived columns to the binned table, and to the settings that speak of each column."""


@dataclass(frozen=True, kw_only=True)
class Interactions:
    """Which columns may meet on the way to a leaf."""

    groups: tuple[tuple[int, ...], ...] = ()
    """All must be of one group. The columns that are in none, derived ones among them, make one more."""
    most_columns: int | None = None

    def constrains(self, column: int) -> bool:
        """Whether the column must stay out of derived columns."""
        return self.most_columns is not None or any(column in group for group in self.groups)

    def all_groups(self, n_columns: int) -> list[tuple[int, ...]]:
        return [*self.groups, tuple(sorted(set(range(n_columns)).difference(*self.groups)))]


@dataclass(frozen=True, kw_only=True)
class Growth:
    """The textbook settings, by the estimators' names, and those that only automatic boosting uses."""

    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: float = 1
    min_child_weight: float = 1e-3
    l1_regularization: float = 0.0
    l2_regularization: float = 1.0
    leaf_penalty: float = 0.0
    subsample: float = 1.0
    n_tried: int | None = None
    """Columns drawn for each node; None for all. Where not all are allowed, the same share of those is drawn."""
    tree_share: float = 1.0
    """Of the columns, drawn for each tree."""
    interactions: Interactions | None = None
    monotonic: tuple[int, ...] | None = None
    vector_leaves: bool = False
    """For many classes: one tree a round, in place of one for each class."""
    random_thresholds: bool = False
    """Try one random cut of each numeric column."""
    quickening: float = 0.0
    """Raise the learning rate by this share of itself each round."""
    level_penalty: float = 0.0
    """Charge a category split this much of a chance gain for each level past two, at the least."""
