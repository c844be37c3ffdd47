"""The two ways to train: on all rows, or with rows held out to judge each round."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from yanagi.arrays.row_set import RowSet
from yanagi.core import progress
from yanagi.core.types import Floats
from yanagi.parallel.threads import Threads
from yanagi.trees.boosting.booster import CustomLossBooster, HistogramBooster
from yanagi.trees.boosting.callbacks import EarlyStopping, ProgressBar, RoundLimit
from yanagi.trees.boosting.greedy import GreedyBooster
from yanagi.trees.boosting.loop import Booster, Callback, train
from yanagi.trees.boosting.problem import BoostingProblem, Holdout
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.vector_leaves import VectorBooster
from yanagi.trees.boosting.watching import History, Watcher, joined_scores, joined_sides
from yanagi.trees.ensemble import TreeEnsemble, concatenate


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosted:
    ensemble: TreeEnsemble
    n_rounds: int
    curve: Floats | None = None
    """The mean held-out loss after each round."""
    held_out_scores: Floats | None = None
    """(row, output) for the problem's sample, by trees that did not learn from the row. NaN where there are none."""
    history: History | None = None
    """If the problem has a monitor."""


def new_booster(problem: BoostingProblem, growth: Growth, seed: int, holdout: Holdout | None = None) -> Booster:
    if problem.bins is None:
        return GreedyBooster(problem, growth, seed, holdout)
    if growth.vector_leaves:
        return VectorBooster(problem, growth, seed, holdout)
    if problem.loss.has_values:
        return HistogramBooster(problem, growth, seed, holdout)
    return CustomLossBooster(problem, growth, seed, holdout)


class AveragedBoosters:
    """A booster for each holdout. They grow in step, are judged by their pooled loss, and finish as their average."""

    def __init__(self, problem: BoostingProblem, growth: Growth, seed: int, holdouts: Sequence[Holdout]) -> None:
        self._sample = problem.summary.sample
        self._holdouts = holdouts
        self._problems = [problem.judged_by(holdout) for holdout in holdouts]
        self._members = [
            new_booster(self._problems[k], growth, seed + 2 * k, holdout) for k, holdout in enumerate(holdouts)
        ]
        self._threads = Threads()
        self.held_out_weight = sum(member.held_out_weight for member in self._members)
        self.held_out_scores = np.full((self._sample.n_rows, problem.loss.n_outputs), np.nan)
        """Filled in by `finish`."""

    def grow(self, n_rounds: int) -> Floats:
        losses = self._threads.map(lambda member: member.grow(n_rounds), self._members)
        return np.asarray(sum(losses))

    def watch(self, share: float) -> list[RowSet]:
        """Each held-out row is scored by its own member, and the members share the sample of training rows."""
        return joined_sides([member.watch(share / len(self._members)) for member in self._members])

    def watched_scores(self) -> list[Floats]:
        return joined_scores([member.watched_scores() for member in self._members])

    def finish(self, n_rounds: int) -> TreeEnsemble:
        sample = self._sample

        def finish_member(index: int) -> TreeEnsemble:
            trees = self._members[index].finish(n_rounds)
            rows = np.flatnonzero(self._holdouts[index](sample))
            self.held_out_scores[rows] = trees.scores(self._problems[index].summary.sample.features.take(rows))
            return replace(trees)  # without the layouts that scoring derived, which take half as much again

        members = [finish_member(index) for index in range(len(self._members))]  # threads would queue for the GIL
        if sample.offset is not None:
            self.held_out_scores += sample.offset.reshape(sample.n_rows, -1)
        return average(members, [1 / len(members)] * len(members))


def fit_all_rows(problem: BoostingProblem, growth: Growth, seed: int, n_rounds: int) -> Boosted:
    booster = new_booster(problem, growth, seed)
    with progress.steps("Boosting", n_rounds) as advance:
        curve, history = _trained(problem, booster, n_rounds, None, advance)
    return Boosted(ensemble=booster.finish(len(curve)), n_rounds=len(curve), history=history)


def fit_held_out(
    problem: BoostingProblem,
    growth: Growth,
    seed: int,
    holdouts: Sequence[Holdout],
    most_rounds: int,
    stopping: EarlyStopping | None,
) -> Boosted:
    """The average of a booster for each holdout. Without `stopping`, it keeps every round."""
    boosters = AveragedBoosters(problem, growth, seed, holdouts)
    with progress.steps("Choosing the number of trees", None) as advance:
        curve, history = _trained(problem, boosters, most_rounds, stopping, advance)
    n_rounds = min(stopping.rounds_to_keep(), len(curve)) if stopping else len(curve)
    ensemble = boosters.finish(n_rounds)
    scores = boosters.held_out_scores
    return Boosted(ensemble=ensemble, n_rounds=n_rounds, curve=curve, held_out_scores=scores, history=history)


def _trained(
    problem: BoostingProblem,
    booster: Booster,
    most_rounds: int,
    stopping: EarlyStopping | None,
    advance: Callable[[int], None],
) -> tuple[Floats, History | None]:
    """Grow the booster. Returns the held-out loss after each round, and what the monitor measured."""
    callbacks: list[Callback] = [RoundLimit(most_rounds), ProgressBar(advance)]
    if problem.monitor is None:
        return train(booster, callbacks if stopping is None else [*callbacks, stopping]), None
    watcher = Watcher(problem.monitor, booster, problem.summary.n_rows, most_rounds, stopping)
    curve = train(booster, [*callbacks, watcher])
    return curve, watcher.history()


def refitted(problem: BoostingProblem, growth: Growth, seed: int, trial: Boosted) -> Boosted:
    """As many trees as a holdout chose, fitted to all rows."""
    unwatched = replace(problem, monitor=None)
    return replace(trial, ensemble=fit_all_rows(unwatched, growth, seed, trial.n_rounds).ensemble)


def average(members: Sequence[TreeEnsemble], weights: Sequence[float]) -> TreeEnsemble:
    """Of ensembles with one baseline, which keeps its bits."""
    if len(members) == 1:
        return members[0]
    return replace(concatenate(members, weights), baseline=members[0].baseline)
