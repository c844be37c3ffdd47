"""The two ways to train: on all rows, or with rows held out to judge each round."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from yanagi.core import progress
from yanagi.core.types import Floats
from yanagi.parallel.threads import Threads
from yanagi.trees.boosting.booster import CustomLossBooster, HistogramBooster
from yanagi.trees.boosting.callbacks import EarlyStopping, ProgressBar, RoundLimit
from yanagi.trees.boosting.greedy import GreedyBooster
from yanagi.trees.boosting.loop import Booster, Callback, train
from yanagi.trees.boosting.problem import BoostingProblem, Holdout
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.ensemble import TreeEnsemble, concatenate


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosted:
    ensemble: TreeEnsemble
    n_rounds: int
    curve: Floats | None = None
    """The mean held-out loss after each round."""
    held_out_scores: Floats | None = None
    """(row, output) for the problem's sample, by trees that did not learn from the row. NaN where there are none."""


def new_booster(problem: BoostingProblem, growth: Growth, seed: int, holdout: Holdout | None = None) -> Booster:
    if problem.bins is None:
        return GreedyBooster(problem, growth, seed, holdout)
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

    def finish(self, n_rounds: int) -> TreeEnsemble:
        sample = self._sample

        def finish_member(index: int) -> TreeEnsemble:
            trees = self._members[index].finish(n_rounds)
            rows = np.flatnonzero(self._holdouts[index](sample))
            self.held_out_scores[rows] = trees.scores(self._problems[index].summary.sample.features.take(rows))
            return trees

        members = self._threads.map(finish_member, range(len(self._members)))
        if sample.offset is not None:
            self.held_out_scores += sample.offset.reshape(sample.n_rows, -1)
        return average(members, [1 / len(members)] * len(members))


def fit_all_rows(problem: BoostingProblem, growth: Growth, seed: int, n_rounds: int) -> Boosted:
    booster = new_booster(problem, growth, seed)
    with progress.steps("Boosting", n_rounds) as advance:
        train(booster, [RoundLimit(n_rounds), ProgressBar(advance)])
    return Boosted(ensemble=booster.finish(n_rounds), n_rounds=n_rounds)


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
        callbacks: list[Callback] = [RoundLimit(most_rounds), ProgressBar(advance)]
        if stopping:
            callbacks.append(stopping)
        curve = train(boosters, callbacks)
    n_rounds = min(stopping.rounds_to_keep(), len(curve)) if stopping else len(curve)
    ensemble = boosters.finish(n_rounds)
    return Boosted(ensemble=ensemble, n_rounds=n_rounds, curve=curve, held_out_scores=boosters.held_out_scores)


def refitted(problem: BoostingProblem, growth: Growth, seed: int, trial: Boosted) -> Boosted:
    """As many trees as a holdout chose, fitted to all rows."""
    return replace(trial, ensemble=fit_all_rows(problem, growth, seed, trial.n_rounds).ensemble)


def average(members: Sequence[TreeEnsemble], weights: Sequence[float]) -> TreeEnsemble:
    """Of ensembles with one baseline, which keeps its bits."""
    if len(members) == 1:
        return members[0]
    return replace(concatenate(members, weights), baseline=members[0].baseline)
