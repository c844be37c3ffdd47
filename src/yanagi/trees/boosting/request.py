"""From what a user asked for to fitted trees."""

from dataclasses import replace

import numpy as np

from yanagi.arrays.holdouts import Listed, one_holdout
from yanagi.arrays.row_set import RowSet, joined
from yanagi.core.errors import YanagiError
from yanagi.losses.base import Loss
from yanagi.parallel.shards import LocalShards, Shards
from yanagi.trees.binning import MOST_BINS
from yanagi.trees.boosting import auto
from yanagi.trees.boosting.callbacks import EarlyStopping
from yanagi.trees.boosting.fitting import Boosted, fit_all_rows, fit_held_out, refitted
from yanagi.trees.boosting.problem import BoostingProblem, continued, prepare
from yanagi.trees.boosting.settings import HOLDOUT_SHARE, PATIENCE, Growth, Request
from yanagi.trees.boosting.shards.shard import Shard
from yanagi.trees.boosting.summary import TrainingSummary
from yanagi.trees.ensemble import concatenate

_TEXTBOOK_ROUNDS = 100


def boost(shards: Shards, summary: TrainingSummary, loss: Loss, request: Request) -> Boosted:
    """Bin the table, and fit the default model or the textbook one."""
    problem = prepare(shards, summary, request.n_levels, loss, request.max_bins, request.earlier)
    _check_supported(problem, request)
    if request.widen is not None:
        problem, request = request.widen(problem, request)
    if request.validation is not None:
        problem = _with_validation(problem, request.validation)
    problem = replace(problem, monitor=request.monitor)
    if request.n_rounds is None and auto.can_choose(problem):
        boosted = auto.fit_default(problem, request)
    else:
        boosted = _fit_textbook(problem, request)
    if request.earlier is None:
        return boosted
    return replace(boosted, ensemble=concatenate([request.earlier, boosted.ensemble]))


def _fit_textbook(problem: BoostingProblem, request: Request) -> Boosted:
    """One booster, which stops early only if that was asked for."""
    seed = request.seed
    growth = replace(Growth(max_leaf_nodes=None if request.growth["max_depth"] else 31), **request.growth)
    growth = replace(growth, vector_leaves=problem.earlier is not None and problem.takes_vector_leaves)
    n_rounds = request.n_rounds or _TEXTBOOK_ROUNDS
    stopping = EarlyStopping(request.patience or PATIENCE) if request.stops_early else None
    if problem.validation is not None:
        return fit_held_out(problem, growth, seed, [problem.validation], n_rounds, stopping)
    if stopping is None or problem.summary.n_rows < 2:
        return fit_all_rows(problem, growth, seed, n_rounds)
    holdout = one_holdout(problem.summary.sample, request.holdout_share or HOLDOUT_SHARE, seed)
    trial = fit_held_out(problem, growth, seed, [holdout], n_rounds, stopping)
    return refitted(problem, growth, seed, trial)


def _check_supported(problem: BoostingProblem, request: Request) -> None:
    loss = problem.loss
    is_exact = problem.bins is None
    is_monotonic = any(request.growth.get("monotonic", ()))
    # With these losses, each round takes a step that looks at all rows at once.
    special_loss = None
    if not loss.has_values:
        special_loss = "given as a function"
    elif not loss.has_curvature:
        special_loss = "'absolute_error' or 'quantile'"
    if not problem.own_shard and (is_exact or special_loss or request.validation is not None):
        cause = "max_bins=None" if is_exact else f"The loss {special_loss}" if special_loss else "X_val"
        raise YanagiError(f"{cause} needs all rows on one machine. Leave it out, or fit a table that is in memory.")
    if is_monotonic and not loss.has_curvature:
        raise YanagiError(
            f"The loss {special_loss} cannot keep to monotonic_cst. Use 'squared_error' or 'huber'.",
            setting="monotonic_cst",
        )
    growth = Growth(**request.growth)
    needs_bins = {
        "monotonic_cst": is_monotonic,
        f"the loss {special_loss}": special_loss,
        "l1_regularization": growth.l1_regularization,
        "max_features_per_tree": growth.tree_share < 1,
        "interaction_cst": growth.interactions,
    }
    for cause, is_given in needs_bins.items():
        if is_exact and is_given:
            raise YanagiError(
                f"max_bins=None does not work with {cause}. Give a number of bins, up to {MOST_BINS:,}.",
                setting="max_bins",
            )


def _with_validation(problem: BoostingProblem, validation: RowSet) -> BoostingProblem:
    """The same problem with more rows, all held out. Bins and baseline stay those of the training rows."""
    parts = [replace(problem.own_shard.rows, groups=None, time=None), continued(validation, problem.earlier)]
    if any(part.weights is not None for part in parts):
        parts = [replace(part, weights=np.ones(part.n_rows)) if part.weights is None else part for part in parts]
    shard = Shard(joined(parts))
    if problem.bins is not None:
        shard.bin(problem.bins)
    is_validation = np.arange(len(shard.outcome)) >= problem.summary.n_rows
    return replace(problem, shards=LocalShards([shard]), validation=Listed(is_validation))
