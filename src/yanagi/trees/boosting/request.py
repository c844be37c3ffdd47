"""From what a user asked for to fitted trees."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.row_set import RowSet, joined
from yanagi.core.errors import YanagiError
from yanagi.parallel.shards import LocalShards, Shards
from yanagi.trees.binning import MOST_BINS
from yanagi.trees.boosting import auto
from yanagi.trees.boosting.fitting import Boosted, Stopping, fit_members, fit_plain, refitted
from yanagi.trees.boosting.holdouts import Listed, folds, follows_time, one_holdout
from yanagi.trees.boosting.losses import Loss
from yanagi.trees.boosting.problem import Problem, prepare
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.shards.shard import Shard
from yanagi.trees.boosting.summary import Summary

_FEWEST_TO_HOLD_OUT = 20
_TEXTBOOK_ROUNDS = 100
_PATIENCE = 40
_HOLDOUT_SHARE = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    n_rounds: int | None
    """None is automatic."""
    growth: dict[str, Any]
    """The fields of `Growth` that the user set."""
    max_bins: int | None
    n_levels: NDArray[np.int64]
    has_classes: bool
    seed: int
    stops_early: bool
    patience: int | None
    """None is automatic."""
    holdout_share: float | None
    """None is automatic, which may be folds."""
    validation: RowSet | None


def boost(shards: Shards, summary: Summary, loss: Loss, request: Request) -> Boosted:
    """Bin the table, settle what was left automatic, and grow the trees."""
    problem = prepare(shards, summary, request.n_levels, loss, request.max_bins)
    seed = request.seed
    _check_supported(problem, request)
    can_hold_out = summary.n_rows >= _FEWEST_TO_HOLD_OUT or request.validation is not None
    is_auto = request.n_rounds is None and can_hold_out
    # A tiny table is not stopped by default, but it is where the user asked.
    is_asked = request.n_rounds is not None or request.patience is not None or request.holdout_share is not None
    stops = is_auto or (request.stops_early and is_asked and (can_hold_out or summary.n_rows > 1))
    growth = replace(Growth(max_leaf_nodes=None if request.growth["max_depth"] else 31), **request.growth)
    stopping = Stopping(request.n_rounds or _TEXTBOOK_ROUNDS, (request.patience or _PATIENCE) if stops else None)

    holdouts: list[Any]
    if request.validation is not None:
        problem, *holdouts = _with_validation(problem, request.validation)
    elif not stops:
        return fit_plain(problem, growth, seed, stopping.most_rounds)
    elif is_auto and request.holdout_share is None and _suits_folds(summary):
        holdouts = folds(summary.sample, auto.n_folds(problem), seed, request.has_classes)
    else:
        holdouts = [one_holdout(summary.sample, request.holdout_share or _HOLDOUT_SHARE, seed)]
    refits = len(holdouts) == 1 and request.validation is None

    if is_auto:
        shapes = auto.shapes(problem, len(holdouts) > 1)[: 1 if request.validation is not None else None]
        growths = [replace(shape, **request.growth) for shape in shapes]
        stopping = replace(
            stopping, is_hasty=request.patience is None and len(holdouts) > 1
        )  # a pooled curve is smooth
        return auto.fit_mixture(problem, growths, seed, holdouts, stopping, refits)
    trial = fit_members(problem, growth, seed, holdouts, stopping)
    return refitted(problem, growth, seed, trial) if refits else trial


def _suits_folds(summary: Summary) -> bool:
    return not follows_time(summary.sample) and len(summary.sample.outcome) == summary.n_rows


def _check_supported(problem: Problem, request: Request) -> None:
    loss = problem.loss
    is_exact = problem.bins is None
    is_monotonic = any(request.growth.get("monotonic", ()))
    if not problem.own_shard and (is_exact or loss.needs_all_rows or request.validation is not None):
        cause = "max_bins=None" if is_exact else f"The loss {loss.name}" if loss.needs_all_rows else "X_val"
        raise YanagiError(f"{cause} needs all rows on one machine. Leave it out, or fit a table that is in memory.")
    if loss.sets_leaves and is_monotonic:
        raise YanagiError(f"The loss {loss.name} cannot keep to monotonic_cst. Use 'squared_error' or 'huber'.")
    if is_exact and (is_monotonic or loss.needs_all_rows):
        cause = "monotonic_cst" if is_monotonic else f"the loss {loss.name}"
        raise YanagiError(f"max_bins=None does not work with {cause}. Give a number of bins, up to {MOST_BINS:,}.")


def _with_validation(problem: Problem, validation: RowSet) -> tuple[Problem, Listed]:
    """The same problem with more rows, all held out. Bins and baseline stay those of the training rows."""
    parts = [replace(problem.own_shard.rows, groups=None, time=None), validation]
    if any(part.weights is not None for part in parts):
        parts = [replace(part, weights=np.ones(len(part.outcome))) if part.weights is None else part for part in parts]
    shard = Shard(joined(parts))
    if problem.bins is not None:
        shard.bin(problem.bins)
    is_validation = np.arange(len(shard.outcome)) >= problem.summary.n_rows
    return replace(problem, shards=LocalShards([shard])), Listed(is_validation)
