"""The course of additive boosting: the curves, the choice of pairs, and then curves and surfaces together.

A term takes large steps only while its gain is above a threshold, which falls every round. So strong effects are
learned first, and the held-out rows say when only noise is left.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.folds import follows_time
from yanagi.arrays.holdouts import folds, one_holdout
from yanagi.arrays.row_set import RowSet
from yanagi.core.types import Floats
from yanagi.losses.base import Loss
from yanagi.parallel.threads import checkpoint
from yanagi.trees.additive.booster import FoldBooster
from yanagi.trees.additive.kernels import N_FOLDS
from yanagi.trees.additive.terms import Axis, Term

_FEWEST_TO_HOLD_OUT = 20
_LATEST_SHARE = 0.2
_DECAY = 0.8
_MOST_ROUNDS = 300
_PATIENCE = 4
_LEAST_PROGRESS = 1e-4  # as a share of the loss
_SURFACE_FACTOR = 3.0  # a cut into quarters has three times the chance gain of a cut in two
_MOST_PAIRED = 40
_CHANCE_MARGIN = 0.0
_SKIPPED = 0.1
_UNJUDGED_FLOOR = 4.0


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to fit."""

    loss: Loss
    axes: Sequence[Axis]
    directions: Sequence[int]
    pairs: int | Sequence[tuple[int, int]]
    """The most to find, or those to use."""
    by_class: bool
    seed: int
    n_jobs: int | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosted:
    booster: FoldBooster
    n_rounds: int
    held_out_scores: Floats
    """(rows, outputs), by a model that did not learn from the row. NaN where there was none."""
    validation_loss: float | None


def dispersion(booster: FoldBooster, scores: Floats) -> float:
    """What one cut that is chosen beforehand gains by chance, at these whole scores."""
    gradients, hessians = booster.derivatives(scores)
    chance = np.sum((gradients * booster.weights) ** 2) / max(np.sum(hessians * booster.weights), 1e-300)
    return float(chance)


class Course:
    """Boosts until the held-out rows gain no more. `judge` has the fold that holds out each row, or -1."""

    def __init__(self, booster: FoldBooster, judge: NDArray[np.intp]) -> None:
        self.booster = booster
        self.judged = np.flatnonzero(judge >= 0)
        self._lanes = self.judged * N_FOLDS + judge[self.judged]
        self._outcome = booster.outcome[self.judged]
        self._weights = booster.weights[self.judged]
        self._start = booster.start[:, self.judged]
        self.n_rounds = 0

    def held_out_scores(self) -> Floats:
        return self._start + np.float64(self.booster.unit) * self.booster.scores.take(self._lanes, axis=1)

    def loss(self) -> float:
        losses = self.booster.loss.values(self._outcome, self.held_out_scores())
        return float(np.average(losses, weights=self._weights))

    def run(self, terms: Sequence[Term], floor: float | None = None) -> float:
        """Add terms, and boost all. Returns the last threshold that helped. With a `floor`, that says when to stop."""
        booster = self.booster
        best = booster.snapshot()
        booster.add(terms)
        factors = np.array([_SURFACE_FACTOR if len(term.axes) > 1 else 1.0 for term in booster.terms])
        gains = booster.gains(booster.terms).max(axis=1) / factors
        threshold = float(gains.max())
        best_threshold = np.inf
        best_loss = np.inf if floor is not None else self.loss()
        n_before = self.n_rounds
        waited = 0
        for turn in range(_MOST_ROUNDS):
            checkpoint()
            if not threshold > (floor or 0.0) * (1 - 1e-9) + 1e-12 or waited >= _PATIENCE:
                break
            visited = np.flatnonzero((gains >= _SKIPPED * threshold) | (np.arange(len(gains)) % 4 == turn % 4))
            gains[visited] = booster.boost(visited, threshold * factors).max(axis=1) / factors[visited]
            if floor is None:
                loss = self.loss()
                waited = 0 if loss < best_loss * (1 - _LEAST_PROGRESS) else waited + 1
                if loss < best_loss:
                    best = booster.snapshot()
                    best_loss = loss
                    best_threshold = threshold
                    self.n_rounds = n_before + turn + 1
            else:
                self.n_rounds += 1
            threshold = _DECAY * min(threshold, float(gains.max()))
        if floor is None:
            booster.go_back(best)
        return best_threshold


def boost(rows: RowSet, request: Request) -> Boosted:
    """Each fold's model stops by the rows that it left out. With time, the latest rows first say how far to go."""
    rows = replace(rows, numbers=np.arange(rows.n_rows))
    fold = np.full(rows.n_rows, -1)
    dealt = folds(rows, N_FOLDS, request.seed, request.by_class) if rows.n_rows >= _FEWEST_TO_HOLD_OUT else []
    for k, holdout in enumerate(dealt if len(dealt) > 1 else []):
        fold[holdout(rows)] = k
    n_folds = max(len(dealt), 1)  # there may be fewer groups than lanes
    learns = fold[:, None] != np.arange(N_FOLDS) % n_folds
    has_time = bool(dealt) and follows_time(rows)
    is_latest = one_holdout(rows, _LATEST_SHARE, request.seed)(rows) if has_time else np.zeros(rows.n_rows, np.bool_)
    judge = np.where(is_latest, np.maximum(fold, 0), -1) if has_time else fold

    booster = FoldBooster(rows, request.loss, learns & ~is_latest[:, None], request.n_jobs)
    course = Course(booster, judge)
    floor = None if len(course.judged) else _UNJUDGED_FLOOR * dispersion(booster, booster.start) / rows.n_rows
    curves = [Term((axis,), request.directions[axis.column]) for axis in request.axes]
    stages = [(curves, course.run(curves, floor))] if curves else []
    surfaces = _surfaces(booster, request, rows.weights)
    if surfaces:
        stages.append((surfaces, course.run(surfaces, floor)))

    held_out_scores = np.full((rows.n_rows, request.loss.n_outputs), np.nan)
    held_out_scores[course.judged] = course.held_out_scores().T
    validation_loss = course.loss() if floor is None else None
    if has_time:
        course = Course(FoldBooster(rows, request.loss, learns, request.n_jobs), judge)
        for terms, threshold in stages:
            course.run(terms, threshold)
    return Boosted(
        booster=course.booster,
        n_rounds=course.n_rounds,
        held_out_scores=held_out_scores,
        validation_loss=validation_loss,
    )


def _surfaces(booster: FoldBooster, request: Request, weights: Floats | None) -> list[Term]:
    """Those that were asked for, or else the pairs whose best cut gains most, and more than chance would give."""
    if not isinstance(request.pairs, int):
        return [Term(tuple(request.axes[j].coarser(weights) for j in pair)) for pair in request.pairs]
    free = [j for j, axis in enumerate(request.axes) if not request.directions[j] and np.ptp(axis.codes)]
    if not request.pairs or len(free) < 2:
        return []
    if len(free) > _MOST_PAIRED and booster.terms:
        tables = booster.tables()
        free.sort(key=lambda j: -tables[j].mean(axis=2)[request.axes[j].codes].var(axis=0).sum())
    axes = [request.axes[j].coarser(weights) for j in sorted(free[:_MOST_PAIRED])]
    pairs = [Term(pair) for pair in itertools.combinations(axes, 2)]
    batches = [pairs[start : start + _MOST_PAIRED] for start in range(0, len(pairs), _MOST_PAIRED)]
    gains = np.concatenate([booster.gains(batch) for batch in batches]).max(axis=1)
    n_cuts = np.array([pair.n_cells for pair in pairs]) * len(pairs) * request.loss.n_outputs
    chance = dispersion(booster, booster.whole(booster.mean_scores())) * (2 * np.log(n_cuts) + _CHANCE_MARGIN)
    ranked = np.argsort(chance - gains, kind="stable")[: request.pairs]
    return [pairs[k] for k in ranked if gains[k] > chance[k]]
