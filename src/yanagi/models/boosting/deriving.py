"""Chooses the default model's derived columns: a kind is kept if it lowers the held-out loss of a quick model."""

from collections.abc import Sequence
from dataclasses import replace

from yanagi.data.schema import Schema
from yanagi.derive.base import Proposal
from yanagi.derive.derivation import KINDS, Derivation
from yanagi.derive.lesson import Lesson, Residuals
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
        if not problem.own_shard or problem.summary.n_rows < _FEWEST_ROWS:
            return problem, request
        kept = _chosen(problem, request, self._lesson(problem, request))
        if not kept:
            return problem, request
        self.derivation = Derivation(tuple(proposal.derived for proposal in kept))
        problem, request = _with_proposals(problem, request, kept)
        if request.validation is not None:
            features = self.derivation.extend(request.validation.features)
            request = replace(request, validation=replace(request.validation, features=features))
        return problem, request

    def _lesson(self, problem: BoostingProblem, request: Request) -> Lesson:
        rows = problem.own_shard.numbered()
        directions = request.growth.get("monotonic", [0] * len(self._schema))
        return Lesson(
            rows=rows,
            schema=self._schema,
            usable=tuple(j for j, direction in enumerate(directions) if not direction),
            residuals=Residuals.of(rows, problem.loss, initial_scores(rows, problem.baseline)),
            seed=request.seed,
        )


def _chosen(problem: BoostingProblem, request: Request, lesson: Lesson) -> list[Proposal]:
    kept: list[Proposal] = []
    best = None
    for kind in KINDS:
        proposals = kind.propose(lesson)
        if not proposals:
            continue
        best = best or fit_pilot(problem, request)
        trial = fit_pilot(*_with_proposals(problem, request, kept + proposals))
        if _loss_of(trial) < _loss_of(best):
            kept += proposals
            best = trial
    return kept


def _loss_of(trial: Boosted) -> float:
    assert trial.curve is not None
    return float(trial.curve.min())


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
