"""How one booster grows its trees."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Growth:
    """The textbook settings, by the estimators' names, and those that only automatic boosting uses."""

    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: float = 1
    min_child_weight: float = 1e-3
    l2_regularization: float = 1.0
    leaf_penalty: float = 0.0
    subsample: float = 1.0
    n_tried: int | None = None
    """Columns drawn for each node; None for all."""
    monotonic: tuple[int, ...] | None = None
    random_thresholds: bool = False
    """Try one random cut of each numeric column."""
    quickening: float = 0.0
    """Raise the learning rate by this share of itself each round."""
    level_penalty: float = 0.0
    """Charge a category split this much of a chance gain for each level past two, at the least."""
