"""From what a user asked for to fitted trees."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.errors import YanagiError
from yanagi.native.shards import LocalShards, Shards
from yanagi.trees.boosting import auto
from yanagi.trees.boosting.fitting import Boosted, Stopping, fit_by_holdout, fit_members, fit_plain
from yanagi.trees.boosting.holdouts import Listed, folds, follows_time, one_holdout
from yanagi.trees.boosting.losses import Loss
from yanagi.trees.boosting.problem import Problem, prepare
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.shard import Shard
from yanagi.trees.boosting.summary import RowSet, Summary, joined

_FEWEST_TO_HOLD_OUT = 20
_TEXTBOOK_ROUNDS, _TEXTBOOK_BINS, _PATIENCE = 100, 255, 50


@dataclass(frozen=True, eq=False)
class Request:
    n_rounds: int | None
    """None is automatic."""
    growth: dict[str, Any]
    """The fields of `Growth` that the user set."""
    max_bins: Any
    n_levels: NDArray[np.int64]
    has_classes: bool
    seed: int
    stops_early: bool
    patience: int | None
    holdout_share: float
    validation: RowSet | None


def boost(shards: Shards, summary: Summary, loss: Loss, request: Request) -> Boosted:
    """Bin the table, settle what was left automatic, and grow the trees."""
    sample, seed = summary.sample, request.seed
    can_hold_out = summary.n_rows >= _FEWEST_TO_HOLD_OUT or request.validation is not None
    is_auto = request.n_rounds is None and can_hold_out
    max_bins = _TEXTBOOK_BINS if request.max_bins == "auto" else request.max_bins
    problem = prepare(shards, summary, request.n_levels, loss, max_bins)
    if loss.needs_all_rows and not problem.own_shard:
        raise YanagiError(f"The loss {loss.name} needs all rows on one machine. Use 'squared_error' or 'huber'.")
    if loss.sets_leaves and any(request.growth.get("monotonic", ())):
        raise YanagiError(f"The loss {loss.name} cannot keep to monotonic_cst. Use 'squared_error' or 'huber'.")
    usual = auto.growth(problem) if is_auto else Growth(max_leaf_nodes=None if request.growth["max_depth"] else 31)
    growth = replace(usual, **request.growth)
    n_rounds = request.n_rounds or (auto.MOST_ROUNDS if is_auto else _TEXTBOOK_ROUNDS)
    stops = is_auto or (request.stops_early and can_hold_out)
    stopping = Stopping(n_rounds, (request.patience or _PATIENCE) if stops else None)

    if request.validation is not None:
        problem, holdout = _with_validation(problem, request.validation)
        return fit_members(problem, [(growth, holdout)], seed, stopping)
    if not stops:
        return fit_plain(problem, growth, seed, n_rounds)
    if not is_auto or follows_time(sample) or len(sample.outcome) < summary.n_rows:
        return fit_by_holdout(problem, growth, seed, one_holdout(sample, request.holdout_share, seed), stopping)
    members = [(growth, fold) for fold in folds(sample, auto.N_FOLDS, seed, request.has_classes)]
    return fit_members(problem, members, seed, stopping)


def _with_validation(problem: Problem, validation: RowSet) -> tuple[Problem, Listed]:
    """The same problem with more rows, all held out. Bins and baseline stay those of the training rows."""
    if not problem.own_shard:
        raise YanagiError("X_val needs all rows on one machine.")
    parts = [problem.own_shard.rows._replace(groups=None, time=None), validation]
    if any(part.weights is not None for part in parts):
        parts = [part._replace(weights=np.ones(len(part.outcome))) if part.weights is None else part for part in parts]
    shard = Shard(joined(parts))
    shard.bin(problem.bins)
    return replace(problem, shards=LocalShards([shard])), Listed(
        np.arange(len(shard.outcome)) >= problem.summary.n_rows
    )
