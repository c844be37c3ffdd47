"""One run of histogram boosting: sets up a grower and its shards, runs rounds, and collects the trees."""

import itertools
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.calls import address_of
from yanagi.native.team import team
from yanagi.native.threads import checkpoint, thread_count
from yanagi.trees.boosting.collect import collect, tree_starts
from yanagi.trees.boosting.grower import NEEDS_ROOM, ROUNDS_DONE, plan, receive
from yanagi.trees.boosting.leaf_quantiles import set_leaf_quantiles
from yanagi.trees.boosting.loop import exchange
from yanagi.trees.boosting.mail import combined, trimmed
from yanagi.trees.boosting.messages import describe_columns, new_message
from yanagi.trees.boosting.problem import Holdout, Problem
from yanagi.trees.boosting.search import search
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.shard_kernels import TERMS, answer
from yanagi.trees.boosting.state import CANDIDATE, FINISHED, NODE, PROGRESS, RULES, Grower
from yanagi.trees.ensemble import TreeEnsemble

_LOSS_STEPS = 2.0**42
_DISTANT_BATCH = 8
_names = itertools.count()


def _one(dtype: np.dtype[Any], **values: Any) -> NDArray[Any]:
    return np.array([tuple(values.get(name, 0) for name in dtype.names or ())], dtype)


def _doubled(array: NDArray[Any], axis: int = 0) -> NDArray[Any]:
    return np.concatenate([array, np.empty_like(array)], axis=axis)


class Booster:
    """Adds rounds of trees. With a `holdout`, it also keeps the loss on those rows after each round."""

    def __init__(self, problem: Problem, growth: Growth, seed: int, holdout: Holdout | None = None) -> None:
        self.problem, self.name, self.n_rounds = problem, next(_names), 0
        summary, loss = problem.summary, problem.loss
        assert problem.bins is not None
        columns = describe_columns(problem.bins, growth.monotonic)
        by_depth = min(2 ** min(growth.max_depth or 62, 62), summary.n_rows)
        most_leaves = min(growth.max_leaf_nodes or by_depth, by_depth)
        counts_rows = loss.unit_hessian and summary.weights_repeat
        weight_scale = 1.0 if summary.weights_repeat else 2.0 ** (50 - math.frexp(summary.total_weight)[1])
        tallies_loss = holdout is not None and loss.has_values
        self.loss_scale = _LOSS_STEPS / (problem.baseline_loss or 1.0) if tallies_loss else 1.0
        both = {"tallies_weight": not loss.unit_hessian, "weight_scale": weight_scale}
        terms = _one(
            TERMS,
            **both,
            parameter=loss.parameter,
            seed=seed,
            subsample=growth.subsample,
            weights_repeat=summary.weights_repeat,
            light_weight=0.0 if counts_rows else summary.total_weight / 2**26,
            loss_scale=self.loss_scale,
        )
        rules = _one(
            RULES,
            **both,
            most_leaves=most_leaves,
            best_first=most_leaves < by_depth,
            most_depth=growth.max_depth or most_leaves,
            least_leaf_weight=growth.min_samples_leaf - 0.5 if growth.min_samples_leaf > 1 else 0.0,
            least_leaf_hessian=growth.min_child_weight,
            l2=growth.l2_regularization,
            leaf_penalty=growth.leaf_penalty,
            learning_rate=growth.learning_rate,
            n_tried=growth.n_tried or len(columns),
            random_thresholds=growth.random_thresholds,
            level_penalty=growth.level_penalty,
            seed=seed + 1,
            is_monotonic=columns["direction"].any(),
            largest_value=loss.largest_step,
            counts_rows=counts_rows,
            bounded_gradients=loss.bounded_gradients,
            pauses_at_leaves=loss.sets_leaves,
        )
        batch = 1 if problem.own_shard else _DISTANT_BATCH
        self.grower = _new_grower(rules, columns.copy(), loss.n_outputs, batch)
        if not problem.own_shard:
            self.grower.columns["in_reply"] = columns["in_store"]  # as `condensed` lays them out
        self.message = new_message(columns, len(self.grower.nodes), batch)
        h_bits = int(summary.total_weight).bit_length() if counts_rows else 32
        for field, value in {
            "words": 1,
            "h_bits": h_bits,
            "g_room": 2.0 ** min(63 - h_bits, 51),
            "h_room": 2.0**h_bits,
        }.items():
            self.message.order[field] = value
        opened = problem.shards.ask("open", self.name, loss, problem.baseline, terms, columns, self.message, holdout)
        self.held_out_weight = float(sum(opened))
        self._steps: tuple[int, ...] = ()
        self._rounds_a_call = 1

    def grow(self, n_rounds: int, advance: Callable[[int], None] = lambda done: None) -> None:
        """Add rounds, in calls short enough for Ctrl-C and a progress bar."""
        goal = self.n_rounds + n_rounds
        while self.n_rounds < goal:
            started, rounds = time.perf_counter(), min(self._rounds_a_call, goal - self.n_rounds)
            self.grower.progress["last_round"] = self.n_rounds + rounds
            while (pause := self._exchange()) != ROUNDS_DONE:
                if pause == NEEDS_ROOM:
                    self._make_room()
                else:
                    self._set_leaves()
            self.n_rounds += rounds
            self._rounds_a_call = max(1, min(8 * rounds, int(0.1 * rounds / (time.perf_counter() - started + 1e-9))))
            advance(rounds)

    def _exchange(self) -> int:
        """Pass messages until the grower pauses, and return why."""
        checkpoint()
        shards, grower, message = self.problem.shards, self.grower, self.message
        if self.problem.own_shard:
            rows, reply = self.problem.own_shard.boosters[self.name]
            self._steps = self._steps or (
                address_of(plan, grower, message),
                address_of(answer, rows, message, reply, 0),
                address_of(receive, grower, message, reply),
                address_of(search, grower, message, reply, 0),
            )
            most_tasks = max(len(reply.tallies), len(grower.candidates))
            work = grower, rows, message, reply, self._steps, (n_threads := min(thread_count(), most_tasks))
            with team(n_threads, most_tasks, lambda board, rank: exchange(*work, board, rank)) as board:
                exchange(*work, board, 0)
        else:
            while plan(grower, message) or not grower.progress["pause"][0]:
                sent = trimmed(message)
                reply = combined(shards.ask("answer", self.name, sent), sent)
                receive(grower, message, reply)
                for task in range(len(grower.candidates) if grower.progress["n_searched"][0] else 0):
                    search(grower, message, reply, task)
        return int(grower.progress["pause"][0])

    def _set_leaves(self) -> None:
        rows, values = self.problem.own_shard.boosters[self.name][0], self.message.leaf_values
        n_nodes, rate = self.grower.progress["n_nodes"][0], self.grower.rules["learning_rate"][0]
        set_leaf_quantiles(rows, self.grower.nodes, values[:n_nodes], rate, np.empty((2, len(rows.outcome))))

    def _make_room(self) -> None:
        grower, progress = self.grower, self.grower.progress[0]
        if progress["n_finished"] + 2 * grower.rules["most_leaves"][0] > len(grower.finished):
            self.grower = grower._replace(finished=_doubled(grower.finished))
        elif progress["n_free"] < len(self.message.splits):
            n_slots, free = len(grower.free_slots), _doubled(grower.free_slots)
            free[progress["n_free"] :][:n_slots] = np.arange(n_slots, 2 * n_slots)
            progress["n_free"] += n_slots
            self.grower = grower._replace(free_slots=free, store=_doubled(grower.store, axis=1))
        else:
            self.grower = grower._replace(levels=_doubled(grower.levels))

    def _finished_nodes(self) -> NDArray[Any]:
        return self.grower.finished[: self.grower.progress["n_finished"][0]]

    def held_out_losses(self) -> NDArray[np.float64]:
        """The held-out rows' weighted sum of losses after each round."""
        nodes, n_outputs = self._finished_nodes(), self.problem.loss.n_outputs
        return nodes["held_out_loss"][tree_starts(nodes)[n_outputs - 1 : -1 : n_outputs]] / self.loss_scale

    def finish(self, n_rounds: int) -> TreeEnsemble:
        """The first rounds' trees. The shards forget this booster."""
        self.problem.shards.ask("close", self.name)
        return collect(self.problem, self._finished_nodes(), self.grower.levels, n_rounds)


def _new_grower(rules: NDArray[Any], columns: NDArray[Any], n_outputs: int, batch: int) -> Grower:
    most_leaves, most_bins = int(rules["most_leaves"][0]), max(256, columns["n_bins"].max(initial=0))
    n_slots, n_tasks = min(most_leaves, 256) + batch, max(1, min(thread_count(), len(columns)))
    return Grower(
        rules,
        np.zeros(1, PROGRESS),
        columns,
        scales=np.ones((n_outputs, 2)),
        nodes=np.empty(4 * most_leaves, NODE),
        finished=np.empty(2 * most_leaves + 16_384, FINISHED),
        levels=np.empty(4 * batch * most_bins, np.int32),
        open_leaves=np.empty(most_leaves + 1, np.int64),
        free_slots=np.empty(n_slots, np.int64),
        store=np.empty((2, n_slots, columns["n_bins"].sum()), np.int64),
        searched=np.zeros(2 * batch, np.int64),
        tried=np.ones((2 * batch, len(columns)), bool),
        candidates=np.zeros((n_tasks, 2 * batch), CANDIDATE),
        sums=np.empty((n_tasks, 4, most_bins)),
        ranks=np.empty((n_tasks, 3, most_bins), np.int64),
    )
