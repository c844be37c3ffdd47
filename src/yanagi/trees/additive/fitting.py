"""The course of additive boosting: the curves, the choice of pairs, and then curves and surfaces afresh.

A term takes large steps only while its gain is above a threshold, which falls every round. So strong effects are
learned first, and the held-out rows say when only noise is left.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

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
_DECAY = 0.8  # of the threshold, in a round
_MOST_ROUNDS = 300
_PATIENCE = 4  # rounds
_LEAST_PROGRESS = 1e-4  # as a share of the loss
_SURFACE_FACTOR = 3.0  # on the threshold, as a cut into quarters gains more by chance than a cut in two
_MOST_PAIRED = 40  # columns
_WEAK = 0.1  # a term whose gain is under this share of the threshold has a turn only in some rounds
_WEAK_EVERY = 4
_NO_GAIN = 1e-9


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to fit."""

    loss: Loss
    axes: Sequence[Axis]
    directions: Sequence[int]
    pairs: int | Sequence[tuple[int, int]]
    """The most to find, or those to use."""
    surface_bins: int
    """The most on each axis."""
    by_class: bool
    seed: int
    n_jobs: int | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Boosted:
    booster: FoldBooster
    n_folds: int
    """The first this many of the booster's models differ."""
    fold: NDArray[np.intp]
    """The one that left each row out, or -1."""
    is_by_folds: bool
    """Whether the folds judged the fit. Otherwise the latest rows did, or none."""
    held_out_scores: Floats
    """(rows, outputs), by a model that did not learn from the row. NaN where there was none."""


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
        self.last_threshold = np.inf
        self._lanes = self.judged * N_FOLDS + judge[self.judged]
        self._outcome = booster.outcome[self.judged]
        self._weights = booster.weights[self.judged]
        self._start = booster.start[:, self.judged]

    def held_out_scores(self) -> Floats:
        return self._start + np.float64(self.booster.unit) * self.booster.scores.take(self._lanes, axis=1)

    def loss(self) -> float:
        losses = self.booster.loss.values(self._outcome, self.held_out_scores())
        return float(np.average(losses, weights=self._weights))

    def _rounds(self, floor: float) -> Iterator[float]:
        """Yields the threshold after each round."""
        booster = self.booster
        if not booster.terms:
            return
        factors = np.array([_SURFACE_FACTOR if len(term.axes) > 1 else 1.0 for term in booster.terms])
        gains = booster.gains() / factors
        threshold = float(gains.max())
        for turn in range(_MOST_ROUNDS):
            if not threshold > floor:
                return
            checkpoint()
            has_turn = np.arange(len(gains)) % _WEAK_EVERY == turn % _WEAK_EVERY
            visited = np.flatnonzero((gains >= _WEAK * threshold) | has_turn)
            gains[visited] = booster.boost(visited, threshold * factors) / factors[visited]
            yield threshold
            threshold = _DECAY * min(threshold, float(gains.max()))

    def run_down_to(self, threshold: float) -> Self:
        for _ in self._rounds(max(threshold * _DECAY**0.5, _NO_GAIN)):
            pass
        return self

    def run(self) -> Self:
        """With no rows to judge by, it stops where gains are those of chance."""
        booster = self.booster
        if not len(self.judged):
            return self.run_down_to(dispersion(booster, booster.start))
        best = booster.snapshot()
        best_loss = self.loss()
        n_idle = 0
        for threshold in self._rounds(_NO_GAIN):
            loss = self.loss()
            n_idle = 0 if loss < best_loss * (1 - _LEAST_PROGRESS) else n_idle + 1
            if loss < best_loss:
                best = booster.snapshot()
                best_loss = loss
                self.last_threshold = threshold
            if n_idle >= _PATIENCE:
                break
        booster.go_back(best)
        return self


def boost(rows: RowSet, request: Request) -> Boosted:
    """The folds stop by the rows that they left out. With time, the latest rows first say how far to go."""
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

    def course_of(terms: Sequence[Term], learning: NDArray[np.bool_]) -> Course:
        return Course(FoldBooster(rows, request.loss, terms, learning, request.n_jobs), judge)

    curves = [Term((axis,), request.directions[axis.column]) for axis in request.axes]
    judged_learns = learns & ~is_latest[:, None]
    if isinstance(request.pairs, int):
        course = course_of(curves, judged_learns).run()
        surfaces = _best_pairs(course.booster, request, request.pairs, rows.weights)
        if surfaces:  # afresh, since the curves have bent to make up for them
            with_surfaces = course_of(curves + surfaces, judged_learns).run()
            if not len(course.judged) or with_surfaces.loss() < course.loss():
                course = with_surfaces
    else:
        surfaces = [
            Term(tuple(request.axes[j].coarser(request.surface_bins, rows.weights) for j in pair))
            for pair in request.pairs
        ]
        course = course_of(curves + surfaces, judged_learns).run()

    held_out_scores = np.full((rows.n_rows, request.loss.n_outputs), np.nan)
    held_out_scores[course.judged] = course.held_out_scores().T
    if has_time:
        course = course_of(course.booster.terms, learns).run_down_to(course.last_threshold)
    return Boosted(
        booster=course.booster,
        n_folds=n_folds,
        fold=fold,
        is_by_folds=n_folds > 1 and not has_time,
        held_out_scores=held_out_scores,
    )


def _best_pairs(booster: FoldBooster, request: Request, most: int, weights: Floats | None) -> list[Term]:
    """Those whose best cut gains most after the curves.

    All rows choose them, so the held-out ones cannot tell which are noise. Each must gain more than chance would give.
    """
    free = [j for j, axis in enumerate(request.axes) if not request.directions[j] and np.ptp(axis.codes)]
    if not most or len(free) < 2:
        return []
    if len(free) > _MOST_PAIRED:
        tables = booster.tables()
        free.sort(key=lambda j: -tables[j].mean(axis=2)[request.axes[j].codes].var(axis=0).sum())
    axes = [request.axes[j].coarser(request.surface_bins, weights) for j in sorted(free[:_MOST_PAIRED])]
    pairs = [Term(pair) for pair in itertools.combinations(axes, 2)]
    batches = [pairs[start : start + _MOST_PAIRED] for start in range(0, len(pairs), _MOST_PAIRED)]
    gains = np.concatenate([booster.gains(batch) for batch in batches])
    # Neighbouring cuts gain nearly the same, so they count as fewer than they are.
    n_cuts = np.array([pair.n_cells for pair in pairs]) ** 0.7 * len(pairs) * request.loss.n_outputs
    chance = dispersion(booster, booster.whole(booster.mean_scores())) * 2 * np.log(n_cuts)
    ranked = np.argsort(chance - gains, kind="stable")[:most]
    return [pairs[k] for k in ranked if gains[k] > chance[k]]
