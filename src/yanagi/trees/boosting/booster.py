"""One run of histogram boosting: passes messages between a grower and its shards, round by round."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.row_set import RowSet
from yanagi.core.types import Floats
from yanagi.jit.numba_internals.calls import address_of
from yanagi.parallel.team import team
from yanagi.parallel.team_size import team_size
from yanagi.parallel.threads import checkpoint
from yanagi.trees.boosting.collect import collect, tree_starts
from yanagi.trees.boosting.exchange import exchange
from yanagi.trees.boosting.grower.growth import NEEDS_ROOM, ROUNDS_DONE, plan, receive
from yanagi.trees.boosting.grower.split_histograms import search
from yanagi.trees.boosting.grower.start import starting_state
from yanagi.trees.boosting.grower.state import GrowerState
from yanagi.trees.boosting.leaf_quantiles import set_leaf_quantiles
from yanagi.trees.boosting.problem import BoostingProblem, Holdout
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.shards.kernels import ShardArrays, answer
from yanagi.trees.boosting.shards.messages import Message, Reply
from yanagi.trees.boosting.shards.wire_format import combined, trimmed
from yanagi.trees.boosting.sparse.layout import SparseReply
from yanagi.trees.boosting.sparse.routing import answer_sparse
from yanagi.trees.boosting.sparse.search import search_sparse
from yanagi.trees.boosting.watching import joined_scores, joined_sides
from yanagi.trees.ensemble import TreeEnsemble

_names = itertools.count()
_addresses: dict[type, tuple[int, ...]] = {}


def _steps(grower: GrowerState, rows: ShardArrays, message: Message, reply: Reply | SparseReply) -> tuple[int, ...]:
    """Found once: each kernel has one signature, and working it out takes longer than a small fit."""
    if type(reply) not in _addresses:
        is_sparse = isinstance(reply, SparseReply)
        _addresses[type(reply)] = (
            address_of(plan, grower, message),
            address_of(answer_sparse if is_sparse else answer, rows, message, reply, 0),
            address_of(receive, grower, message, reply),
            address_of(search_sparse if is_sparse else search, grower, message, reply, 0),
        )
    return _addresses[type(reply)]


def _doubled(array: NDArray[Any], axis: int = 0) -> NDArray[Any]:
    return np.concatenate([array, np.empty_like(array)], axis=axis)


class HistogramBooster:
    """A `Booster` on binned rows, in any number of shards. It does not learn from the rows of a `holdout`."""

    def __init__(self, problem: BoostingProblem, growth: Growth, seed: int, holdout: Holdout | None = None) -> None:
        self.problem = problem
        self.name = next(_names)
        self.grower, self.message, terms = starting_state(problem, growth, seed, holdout)
        opening = self.name, problem.loss, problem.baseline, terms, self.message, holdout
        self.held_out_weight = float(sum(problem.shards.ask("open", *opening)))
        self.loss_scale = float(terms["loss_scale"][0])

    def grow(self, n_rounds: int) -> Floats:
        # The held-out loss is noted in the nodes of each round's last tree.
        nodes = self._grow_nodes(n_rounds)
        n_outputs = self.problem.loss.n_outputs
        return nodes["held_out_loss"][tree_starts(nodes)[n_outputs - 1 : -1 : n_outputs]] / self.loss_scale

    def _grow_nodes(self, n_rounds: int) -> NDArray[Any]:
        """Add rounds, and return their finished nodes."""
        n_earlier_nodes = len(self._finished_nodes())
        self.grower.progress["last_round"] = self.message.order["round"] + n_rounds
        pause = self._exchange()
        while pause != ROUNDS_DONE:
            if pause == NEEDS_ROOM:
                self._make_room()
            else:
                self._set_leaves()
            pause = self._exchange()
        return self._finished_nodes()[n_earlier_nodes:]

    def _exchange(self) -> int:
        """Pass messages until the grower pauses, and return why."""
        checkpoint()
        shards = self.problem.shards
        grower = self.grower
        message = self.message
        if self.problem.own_shard:
            rows, reply = self.problem.own_shard.boosters[self.name]
            most_tasks = max(len(reply.tallies), len(grower.candidates))
            n_threads = min(team_size(), most_tasks)
            work = grower, rows, message, reply, _steps(grower, rows, message, reply), n_threads
            with team(n_threads, most_tasks, lambda board, rank: exchange(*work, board, rank)) as board:
                exchange(*work, board, 0)
        else:
            plan(grower, message)
            while not grower.progress["pause"][0]:
                sent = trimmed(message)
                reply = combined(shards.ask("answer", self.name, sent), sent)
                receive(grower, message, reply)
                for task in range(len(grower.candidates) if grower.progress["n_searched"][0] else 0):
                    search(grower, message, reply, task)
                plan(grower, message)
        return int(grower.progress["pause"][0])

    def _set_leaves(self) -> None:
        rows = self.problem.own_shard.boosters[self.name][0]
        values = self.message.leaf_values
        n_nodes = self.grower.progress["n_nodes"][0]
        rate = self.grower.rules["learning_rate"][0]
        set_leaf_quantiles(rows, self.grower.nodes, values[:n_nodes], rate, np.empty((2, len(rows.outcome))))

    def _make_room(self) -> None:
        grower = self.grower
        progress = self.grower.progress[0]
        if progress["n_finished"] + 2 * grower.rules["most_leaves"][0] > len(grower.finished):
            self.grower = grower._replace(finished=_doubled(grower.finished))
        elif progress["n_free"] < len(self.message.splits):
            n_slots = len(grower.free_slots)
            free = _doubled(grower.free_slots)
            free[progress["n_free"] :][:n_slots] = np.arange(n_slots, 2 * n_slots)
            progress["n_free"] += n_slots
            self.grower = grower._replace(free_slots=free, store=_doubled(grower.store, axis=1))
        else:
            self.grower = grower._replace(levels=_doubled(grower.levels))

    def _finished_nodes(self) -> NDArray[Any]:
        return self.grower.finished[: self.grower.progress["n_finished"][0]]

    def watch(self, share: float) -> list[RowSet]:
        return joined_sides(self.problem.shards.ask("watch", self.name, share))

    def watched_scores(self) -> list[Floats]:
        return joined_scores(self.problem.shards.ask("watched_scores", self.name))

    def finish(self, n_rounds: int) -> TreeEnsemble:
        """The first rounds' trees. The shards forget this booster."""
        self.problem.shards.ask("close", self.name)
        return collect(self.problem, self._finished_nodes(), self.grower.levels, n_rounds)


class CustomLossBooster(HistogramBooster):
    """Calls the user's function between rounds. The held-out loss, from 0, is the integral of its gradients."""

    def __init__(self, problem: BoostingProblem, growth: Growth, seed: int, holdout: Holdout | None = None) -> None:
        super().__init__(problem, growth, seed, holdout)
        self._rows: ShardArrays = problem.own_shard.boosters[self.name][0]
        self._held_out_loss = 0.0
        self._cache_derivatives()

    def _cache_derivatives(self) -> None:
        rows = self._rows
        np.concatenate(self.problem.loss.gradient_hessian(rows.outcome, rows.scores), out=rows.cache)

    def grow(self, n_rounds: int) -> Floats:
        rows = self._rows
        gradients = rows.cache[: self.problem.loss.n_outputs]
        judged = np.flatnonzero(rows.held_out)
        weights = rows.weights[judged] if len(rows.weights) else 1.0
        losses = np.empty(n_rounds)
        for k in range(n_rounds):
            scores_before = rows.scores[:, judged]
            gradients_before = gradients[:, judged]
            super().grow(1)
            self._cache_derivatives()
            slopes = (gradients_before + gradients[:, judged]) / 2
            self._held_out_loss += float(np.sum(slopes * (rows.scores[:, judged] - scores_before) * weights))
            losses[k] = self._held_out_loss
        return losses
