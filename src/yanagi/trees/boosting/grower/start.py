"""A booster's settings, as the records and arrays that its kernels work in."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import starts_of
from yanagi.core.limits import MOST_COLUMNS
from yanagi.jit.simd import aligned_zeros
from yanagi.losses.links import IDENTITY, LOG
from yanagi.parallel.threads import thread_count
from yanagi.trees.boosting.grower.cuts import CUTS_AT_ONCE
from yanagi.trees.boosting.grower.state import CANDIDATE, END_OF_GROUP, FINISHED, NODE, PROGRESS, RULES, GrowerState
from yanagi.trees.boosting.problem import BoostingProblem, Holdout
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.shards.kernels import TERMS
from yanagi.trees.boosting.shards.messages import ORDER, Message, describe_columns, in_whole_vectors, new_message
from yanagi.trees.sparse_binning import SparseBins

_LOSS_STEPS = 2.0**42
_DISTANT_BATCH = 8
_RARE_WEIGHT = 2.5
"""Levels of one or two rows fit a number's noise, and hide the columns that would place a new level. For classes,
pooling them did as much harm as good."""


def _one(dtype: np.dtype[Any], **values: Any) -> NDArray[Any]:
    return np.array([tuple(values.get(name, 0) for name in dtype.names or ())], dtype)


def starting_state(
    problem: BoostingProblem, growth: Growth, seed: int, holdout: Holdout | None
) -> tuple[GrowerState, Message, NDArray[Any]]:
    """The grower and its message, then the terms for the shards."""
    summary = problem.summary
    loss = problem.loss
    assert problem.bins is not None
    columns = problem.own_shard.columns.copy() if problem.own_shard else describe_columns(problem.bins, summary.n_rows)
    columns["direction"] = growth.monotonic or 0
    if problem.own_shard and problem.own_shard.sparse:
        columns["in_store"] = problem.own_shard.sparse.in_store
    by_depth = min(2 ** min(growth.max_depth or 62, 62), summary.n_rows)
    most_leaves = min(growth.max_leaf_nodes or by_depth, by_depth)
    counts_rows = loss.unit_hessian and summary.weights_repeat
    weight_scale = 1.0 if summary.weights_repeat else 2.0 ** (50 - math.frexp(summary.total_weight)[1])
    tallies_loss = holdout is not None and loss.has_values
    loss_scale = _LOSS_STEPS / (problem.initial_loss or 1.0) if tallies_loss else 1.0
    both = {"tallies_weight": not loss.unit_hessian, "weight_scale": weight_scale}
    terms = _one(
        TERMS,
        **both,
        parameter=loss.parameter,
        seed=seed,
        subsample=growth.subsample,
        weights_repeat=summary.weights_repeat,
        light_weight=0.0 if counts_rows else summary.total_weight / 2**26,
        loss_scale=loss_scale,
    )
    n_tried = growth.n_tried or len(columns)
    draws_by_chance = isinstance(problem.bins, SparseBins) and len(columns) > MOST_COLUMNS
    rules = _one(
        RULES,
        **both,
        most_leaves=most_leaves,
        best_first=most_leaves < by_depth,
        most_depth=growth.max_depth or most_leaves,
        least_leaf_weight=growth.min_samples_leaf - 0.5 if growth.min_samples_leaf > 1 else 0.0,
        least_leaf_hessian=growth.min_child_weight,
        l1=growth.l1_regularization,
        l2=growth.l2_regularization,
        leaf_penalty=growth.leaf_penalty,
        first_rate=growth.learning_rate,
        quickening=growth.quickening,
        n_tried=len(columns) if draws_by_chance else n_tried,
        chance_tried=n_tried / len(columns) if draws_by_chance else 1.0,
        n_tree_columns=max(int(growth.tree_share * len(columns) + 1e-9), min(len(columns), 1)),
        most_interacting=growth.interactions.most_columns or len(columns) if growth.interactions else 0,
        random_thresholds=growth.random_thresholds,
        level_penalty=growth.level_penalty,
        seed=seed + 1,
        is_monotonic=columns["direction"].any(),
        largest_value=loss.largest_step,
        counts_rows=counts_rows,
        bounded_gradients=loss.bounded_gradients,
        pauses_at_leaves=not loss.has_curvature,
    )
    batch = 1 if problem.own_shard else _DISTANT_BATCH
    grower = _new_grower(rules, columns, _listed_groups(growth, len(columns)), loss.n_outputs, batch)
    if not problem.own_shard:
        grower.columns["in_reply"] = starts_of(columns["n_bins"])  # as `Outbox` lays them out
    message = new_message(columns, len(grower.nodes), batch)
    h_bits = int(summary.total_weight).bit_length() if counts_rows else 32
    message.order[:] = _one(
        ORDER, round=problem.first_round, words=1, h_bits=h_bits, g_room=2.0 ** min(63 - h_bits, 51), h_room=2.0**h_bits
    )
    message.order["rare_weight"] = _RARE_WEIGHT if loss.link in (IDENTITY, LOG) else 0.0
    return grower, message, terms


def _listed_groups(growth: Growth, n_columns: int) -> NDArray[np.int64]:
    groups = growth.interactions.all_groups(n_columns) if growth.interactions else []
    return np.array([column for group in groups for column in (*group, END_OF_GROUP)], np.int64)


def _new_grower(
    rules: NDArray[Any], columns: NDArray[Any], groups: NDArray[np.int64], n_outputs: int, batch: int
) -> GrowerState:
    most_leaves = int(rules["most_leaves"][0])
    most_bins = max(256, columns["n_bins"].max(initial=0))
    n_slots = min(most_leaves, 256) + batch
    slot_size = (columns["in_store"] + in_whole_vectors(columns["n_bins"])).max(initial=0) + CUTS_AT_ONCE
    n_tasks = max(1, min(thread_count(), len(columns)))
    return GrowerState(
        rules,
        np.zeros(1, PROGRESS),
        columns,
        scales=np.ones((n_outputs, 2)),
        nodes=np.empty(4 * most_leaves, NODE),
        finished=np.empty(2 * most_leaves + 16_384, FINISHED),
        levels=np.empty(4 * batch * most_bins, np.int32),
        open_leaves=np.empty(most_leaves + 1, np.int64),
        free_slots=np.empty(n_slots, np.int64),
        store=aligned_zeros((2, n_slots, slot_size), np.int64),
        searched=np.zeros(2 * batch, np.int64),
        tried=np.ones((2 * batch, len(columns)), bool),
        in_tree=np.ones(len(columns), bool),
        groups=groups,
        on_path=np.zeros(len(columns), bool),
        candidates=aligned_zeros((n_tasks, 2 * batch), CANDIDATE),
        sums=np.empty((n_tasks, 4, most_bins)),
        ranks=np.empty((n_tasks, 3, most_bins), np.int64),
    )
