"""The ways to choose the number of trees: as given, by one holdout, or by inner folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray

from yanagi import progress
from yanagi.native.threads import Threads
from yanagi.trees.boosting.booster import Booster, new_booster
from yanagi.trees.boosting.problem import Holdout, Problem
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.ensemble import TreeEnsemble, concatenate


@dataclass(frozen=True)
class Stopping:
    most_rounds: int
    patience: int | None
    """Stop once this many rounds have not improved on the best. None keeps every round."""


@dataclass(frozen=True, eq=False)
class Boosted:
    ensemble: TreeEnsemble
    n_rounds: int
    curve: NDArray[np.float64] | None = None
    """The mean held-out loss after each round."""
    held_out_scores: NDArray[np.float64] | None = None
    """For the rows of the problem's sample, by trees that did not learn from them. NaN where there are none."""


def fit_plain(problem: Problem, growth: Growth, seed: int, n_rounds: int) -> Boosted:
    """The textbook model."""
    booster = new_booster(problem, growth, seed)
    with progress.steps("Boosting", n_rounds) as advance:
        booster.grow(n_rounds, advance)
    return Boosted(booster.finish(n_rounds), n_rounds)


def fit_members(problem: Problem, members: Sequence[tuple[Growth, Holdout]], seed: int, stopping: Stopping) -> Boosted:
    """Grow a booster for each holdout, stop them together on their pooled curve, and average them."""
    sample, threads = problem.summary.sample, Threads()

    def start(index: int) -> Booster:
        growth, holdout = members[index]
        return new_booster(problem, growth, seed + 2 * index, holdout)

    boosters = threads.map(start, range(len(members)))
    with progress.steps("Choosing the number of trees", None) as advance:
        curve = _grow_together(boosters, stopping, advance)
    n_rounds = _best(curve) if stopping.patience else len(curve)
    ensembles = threads.map(lambda booster: booster.finish(n_rounds), boosters)
    scores = np.full((len(sample.outcome), problem.loss.n_outputs), np.nan)

    def score(index: int) -> None:
        rows = np.flatnonzero(members[index][1](sample))
        scores[rows] = ensembles[index].scores(sample.features.take(rows))

    threads.map(score, range(len(members)))
    average = replace(concatenate(ensembles, [1 / len(members)] * len(members)), baseline=problem.baseline)
    return Boosted(average, n_rounds, curve, scores)


def _grow_together(boosters: list[Booster], stopping: Stopping, advance: Callable[[int], None]) -> NDArray[np.float64]:
    curve, weight = np.empty(0), sum(booster.held_out_weight for booster in boosters)
    patience = stopping.patience or stopping.most_rounds
    while (needed := min(stopping.most_rounds, _best(curve) + patience) - len(curve)) > 0:
        Threads().map(methodcaller("grow", needed, advance), boosters)
        curve = np.sum([booster.held_out_losses() for booster in boosters], axis=0) / weight
    return curve


def _best(curve: NDArray[np.float64]) -> int:
    return int(curve.argmin()) + 1 if len(curve) else 0


def fit_by_holdout(problem: Problem, growth: Growth, seed: int, holdout: Holdout, stopping: Stopping) -> Boosted:
    """Let the holdout choose the number of trees, then fit that many to all rows."""
    trial = fit_members(problem, [(growth, holdout)], seed, stopping)
    return Boosted(
        fit_plain(problem, growth, seed, trial.n_rounds).ensemble, trial.n_rounds, trial.curve, trial.held_out_scores
    )
