"""Chooses the default model's derived columns: a kind is kept if it lowers the held-out loss of a quick model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from yanagi.arrays.sparse import SparseColumns
from yanagi.core.types import Floats
from yanagi.data.schema import Schema
from yanagi.derive.base import Proposal
from yanagi.derive.derivation import KINDS, Derivation
from yanagi.derive.lesson import Lesson, Pilot, Residuals
from yanagi.derive.levels import LevelMeans
from yanagi.trees.boosting.auto import fit_pilot
from yanagi.trees.boosting.fitting import Boosted
from yanagi.trees.boosting.problem import BoostingProblem, initial_scores
from yanagi.trees.boosting.screening import merits
from yanagi.trees.boosting.settings import Request
from yanagi.trees.boosting.widening import widened

_FEWEST_ROWS = 100
_MOST_ROWS_SCREENED = 4000
_MOST_RIVALS = 24


class Deriver:
    """Serves one fit, as its `Request.widen`, and leaves what it chose in `derivation`."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.derivation = Derivation()

    def __call__(self, problem: BoostingProblem, request: Request) -> tuple[BoostingProblem, Request]:
        if problem.summary.n_rows < _FEWEST_ROWS or isinstance(problem.summary.sample.features, SparseColumns):
            return problem, request
        best = self._best_trial(problem, request)
        self.derivation = Derivation(tuple(proposal.derived for proposal in best.proposals))
        request = best.request
        if request.validation is not None:
            features = self.derivation.extend(request.validation.features)
            request = replace(request, validation=replace(request.validation, features=features))
        return best.problem, request

    def _best_trial(self, problem: BoostingProblem, request: Request) -> "_Trial":
        rows = problem.own_shard.numbered()
        best = _Trial(problem, request, [])
        lesson = Lesson(
            rows=rows,
            schema=self._schema,
            usable=_unconstrained(request),
            residuals=Residuals.of(rows, problem.loss, initial_scores(rows, problem.baseline)),
            seed=request.seed,
        )
        for kind in KINDS:
            proposals = kind.propose(replace(lesson, pilot=best.pilot))
            if proposals:
                trial = _Trial(problem, request, [*best.proposals, *proposals])
                if trial.is_better_than(best, kind.margin):
                    best = trial
        return best


class _Trial:
    """The table with some derived columns, and a quick model of it, which is fitted when it is first needed."""

    def __init__(self, problem: BoostingProblem, request: Request, proposals: Sequence[Proposal]) -> None:
        self.proposals = proposals
        self.problem, self.request = _with_proposals(problem, request, proposals) if proposals else (problem, request)

    @cached_property
    def boosted(self) -> Boosted:
        return fit_pilot(self.problem, self.request)

    @property
    def scores(self) -> Floats:
        """(row, output), which are NaN for the rows that were not held out."""
        return np.asarray(self.boosted.held_out_scores)

    def is_better_than(self, other: "_Trial", margin: float) -> bool:
        """Whether the held-out loss is lower by so many standard errors."""
        loss = self.problem.loss
        if not loss.has_values:
            return bool(np.asarray(self.boosted.curve).min() < np.asarray(other.boosted.curve).min())
        sample = self.problem.summary.sample
        is_judged = ~np.isnan(self.scores[:, 0])
        own, others = (loss.values(sample.outcome[is_judged], each.scores[is_judged].T) for each in (self, other))
        gains = (others - own) * (1.0 if sample.weights is None else sample.weights[is_judged])
        return bool(gains.mean() > margin * gains.std() / np.sqrt(len(gains)))

    def pilot(self) -> Pilot:
        unjudged = np.flatnonzero(np.isnan(self.scores[:, 0]))
        evenly = np.linspace(0, len(unjudged), min(len(unjudged), _MOST_ROWS_SCREENED), endpoint=False, dtype=np.intp)
        rows = self.problem.summary.sample.take(unjudged[evenly])
        importance = self.boosted.ensemble.importance()
        rivals = np.argsort(-importance, kind="stable")[:_MOST_RIVALS].tolist()
        return Pilot(
            importance=importance, rows=np.asarray(rows.numbers), merits=partial(merits, self.problem, rows, rivals)
        )


def _unconstrained(request: Request) -> tuple[int, ...]:
    """The features under no monotone or interaction constraint."""
    directions = request.growth.get("monotonic", [0] * len(request.n_levels))
    limits = request.growth.get("interactions")
    return tuple(j for j, direction in enumerate(directions) if not direction and not (limits and limits.constrains(j)))


def _with_proposals(
    problem: BoostingProblem, request: Request, proposals: Sequence[Proposal]
) -> tuple[BoostingProblem, Request]:
    problem = widened(problem, lambda hidden: [column for each in proposals for column in each.held_out(hidden)])
    problem = replace(problem, has_level_means=any(isinstance(each.derived, LevelMeans) for each in proposals))
    n_added = len(problem.n_levels) - len(request.n_levels)
    growth = dict(request.growth)
    if "monotonic" in growth:
        growth["monotonic"] += (0,) * n_added
    if growth.get("n_tried"):  # the same share of the columns
        growth["n_tried"] = round(growth["n_tried"] * len(problem.n_levels) / len(request.n_levels))
    return problem, replace(request, growth=growth, n_levels=problem.n_levels)
