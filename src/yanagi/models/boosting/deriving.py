"""Chooses the default model's derived columns: a kind is kept if it lowers the held-out loss of a quick model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from yanagi.data.schema import Schema
from yanagi.derive.base import Proposal
from yanagi.derive.derivation import KINDS, Derivation
from yanagi.derive.lesson import Lesson, Pilot, Residuals
from yanagi.trees.boosting.auto import fit_pilot
from yanagi.trees.boosting.fitting import Boosted
from yanagi.trees.boosting.problem import BoostingProblem, initial_scores
from yanagi.trees.boosting.settings import Request
from yanagi.trees.boosting.widening import widened

_FEWEST_ROWS = 100


class Deriver:
    """Serves one fit, as its `Request.widen`, and leaves what it chose in `derivation`."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.derivation = Derivation()

    def __call__(self, problem: BoostingProblem, request: Request) -> tuple[BoostingProblem, Request]:
        if problem.summary.n_rows < _FEWEST_ROWS:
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
                if trial.loss < best.loss:
                    best = trial
        return best


class _Trial:
    """The table with some derived columns, and a quick model of it, which is fitted when it is first needed."""

    def __init__(self, problem: BoostingProblem, request: Request, proposals: Sequence[Proposal]) -> None:
        self.proposals = proposals
        self.problem, self.request = _with_proposals(problem, request, proposals) if proposals else (problem, request)

    @cached_property
    def _boosted(self) -> Boosted:
        return fit_pilot(self.problem, self.request)

    @property
    def loss(self) -> float:
        assert self._boosted.curve is not None
        return float(self._boosted.curve.min())

    def pilot(self) -> Pilot:
        scores = self._boosted.held_out_scores
        assert scores is not None
        judged = np.flatnonzero(~np.isnan(scores[:, 0]))
        rows = self.problem.summary.sample.take(judged)
        return Pilot(
            importance=self._boosted.ensemble.importance(),
            rows=np.asarray(rows.numbers),
            residuals=Residuals.of(rows, self.problem.loss, scores[judged].T),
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
    n_added = len(problem.n_levels) - len(request.n_levels)
    growth = dict(request.growth)
    if "monotonic" in growth:
        growth["monotonic"] += (0,) * n_added
    if growth.get("n_tried"):  # the same share of the columns
        growth["n_tried"] = round(growth["n_tried"] * len(problem.n_levels) / len(request.n_levels))
    return problem, replace(request, growth=growth, n_levels=problem.n_levels)
