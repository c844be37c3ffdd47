"""The ways to choose the number of trees: as given, by one holdout, or by inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np

from yanagi.core import progress
from yanagi.core.types import Floats
from yanagi.parallel.threads import Threads
from yanagi.trees.boosting.booster import Booster
from yanagi.trees.boosting.greedy import GreedyBooster
from yanagi.trees.boosting.own_loss import OwnLossBooster
from yanagi.trees.boosting.problem import Holdout, Problem
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.ensemble import TreeEnsemble, concatenate


@dataclass(frozen=True)
class Stopping:
    most_rounds: int
    patience: int | None
    """Stop once this many rounds have not improved on the best. None keeps every round."""
    overshoot: float = 1.0
    """Keep this many times the best number of rounds."""
    is_hasty: bool = False
    """Wait less after an early best."""

    def last_round(self, best: int) -> int:
        patience = self.patience or self.most_rounds
        return min(self.most_rounds, best + (min(patience, 12 + best // 4) if self.is_hasty else patience))


@dataclass(frozen=True, eq=False)
class Boosted:
    ensemble: TreeEnsemble
    n_rounds: int
    curve: Floats | None = None
    """The mean held-out loss after each round."""
    held_out_scores: Floats | None = None
    """For the rows of the problem's sample, by trees that did not learn from them. NaN where there are none."""


def _start(problem: Problem, growth: Growth, seed: int, holdout: Holdout | None = None) -> Booster | GreedyBooster:
    if problem.bins is None:
        return GreedyBooster(problem, growth, seed, holdout)
    return (Booster if problem.loss.has_values else OwnLossBooster)(problem, growth, seed, holdout)


def fit_plain(problem: Problem, growth: Growth, seed: int, n_rounds: int) -> Boosted:
    """The textbook model."""
    booster = _start(problem, growth, seed)
    with progress.steps("Boosting", n_rounds) as advance:
        booster.grow(n_rounds, advance)
    return Boosted(booster.finish(n_rounds), n_rounds)


def fit_members(
    problem: Problem, growth: Growth, seed: int, holdouts: Sequence[Holdout], stopping: Stopping
) -> Boosted:
    """Grow a booster for each holdout, stop them together on their pooled curve, and average them."""
    sample = problem.summary.sample
    threads = Threads()
    indices = range(len(holdouts))
    boosters = [_start(problem, growth, seed + 2 * index, holdouts[index]) for index in indices]
    curve = np.empty(0)
    weight = sum(booster.held_out_weight for booster in boosters)
    with progress.steps("Choosing the number of trees", None) as advance:
        while (needed := stopping.last_round(_best(curve)) - len(curve)) > 0:
            threads.map(methodcaller("grow", needed, advance), boosters)
            curve = np.sum([booster.held_out_losses() for booster in boosters], axis=0) / weight
    n_rounds = min(round(_best(curve) * stopping.overshoot), len(curve)) if stopping.patience else len(curve)
    scores = np.full((len(sample.outcome), problem.loss.n_outputs), np.nan)

    def finish(index: int) -> TreeEnsemble:
        member = boosters[index].finish(n_rounds)
        rows = np.flatnonzero(holdouts[index](sample))
        scores[rows] = member.scores(sample.features.take(rows))
        return member

    return Boosted(average(threads.map(finish, indices), [1 / len(indices)] * len(indices)), n_rounds, curve, scores)


def _best(curve: Floats) -> int:
    return int(curve.argmin()) + 1 if len(curve) else 0


def average(members: Sequence[TreeEnsemble], weights: Sequence[float]) -> TreeEnsemble:
    """Of ensembles with one baseline, which keeps its bits."""
    return members[0] if len(members) == 1 else replace(concatenate(members, weights), baseline=members[0].baseline)


def refitted(problem: Problem, growth: Growth, seed: int, trial: Boosted) -> Boosted:
    """As many trees as a holdout chose, fitted to all rows."""
    return replace(trial, ensemble=fit_plain(problem, growth, seed, trial.n_rounds).ensemble)
