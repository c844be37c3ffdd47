"""The candidates on the same folds. A challenger gets one fold first, and the others only if it may help."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from yanagi.analysis.effort import Effort
from yanagi.analysis.goals.best_constant import BestConstant
from yanagi.analysis.goals.goal import Goal
from yanagi.analysis.problem import Problem
from yanagi.analysis.trial import Trial
from yanagi.core.errors import YanagiError
from yanagi.core.progress import steps
from yanagi.core.translation import Message
from yanagi.core.types import ClientLike, Floats
from yanagi.data.fitting.dataset import Dataset
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.models.foreign.adapter import adapted
from yanagi.report.model_wording import candidate_name
from yanagi.selection.comparison import Comparison
from yanagi.selection.resampling.failure import Failure
from yanagi.selection.resampling.fold_jobs import FoldFit
from yanagi.selection.resampling.resampled import Scoring
from yanagi.selection.resampling.study import Candidate, Study

_FEWEST_ROWS_TO_DROP_BY = 100  # in the fold


def fold_fits(scoring: Scoring, predictions: Floats, seconds: float) -> dict[int, FoldFit]:
    """Out-of-fold predictions that were made elsewhere, divided among the folds."""
    return {k: FoldFit(predictions[fold.assessment], seconds) for k, fold in enumerate(scoring.folds)}


@dataclass(eq=False, kw_only=True)
class Contest:
    """Serves one comparison, and leaves what it has to say in `notes`."""

    problem: Problem
    goal: Goal
    effort: Effort
    seed: int
    client: ClientLike | None
    keeps_models: bool
    allows_own_folds: bool
    notes: list[str] = field(default_factory=list)
    fitted: dict[str, Model] = field(default_factory=dict)
    """Those that were fitted to all of `problem`, and scored by their own folds."""
    _study: Study = field(init=False)

    def run(self, models: dict[str, Model], challengers: Collection[str]) -> Comparison:
        """The models that were not dropped, and the baseline."""
        problem = self.problem
        task = problem.outcome.task
        baseline = BestConstant(problem.formula, problem.outcome.task_type, goal=self.goal)
        entrants = [
            Candidate(name=name, model=adapted(model, None, task.positive))
            for name, model in {**models, "baseline": baseline}.items()
        ]
        self._study = Study(
            entrants,
            Dataset.of(problem.learnable, **problem.dataset.roles),
            folds=problem.folds(self.effort.n_folds(problem), self.seed),
            metrics=self.goal.metrics(task.among(problem.truth)),
            positive=task.positive,
            random_state=self.seed,
        )
        folds = self._study.scoring.folds
        may_drop = self.effort.drops_challengers and len(folds[-1].assessment) >= _FEWEST_ROWS_TO_DROP_BY
        on_trial = [each for each in entrants if may_drop and each.name in challengers]
        sure = [each for each in entrants if each not in on_trial]
        with self._study.running("Comparing models", len(entrants), self.client, None, False):
            self._complete(sure)
            kept = self._promising(on_trial, sure)
            self._complete(kept)
        self._study.require_survivor()
        if self.fitted:
            note = Message(
                "For {names:and}, the held-out predictions of the model's own folds were scored, on the same rows.",
                names=list(map(candidate_name, self.fitted)),
            )
            self.notes.append(note)
        standing = [each for each in entrants if each in sure + kept and each.failure is None]
        results = dict(zip([each.name for each in standing], self._study.results(standing), strict=True))
        return Comparison(results, self._study.failures, self._study.scoring)

    def _complete(self, entrants: list[Candidate]) -> None:
        """Give them predictions in every fold. Some have the last one already."""
        n_folds = len(self._study.scoring.folds)
        for each in entrants:
            if each.failure is None and self.allows_own_folds:
                self._score_by_own_folds(each)
        started = [each for each in entrants if 0 < len(each.fits) < n_folds]
        self._study.run([each for each in entrants if not each.fits], range(n_folds), self.keeps_models)
        self._study.run(started, range(n_folds - 1), self.keeps_models)
        for each in started:
            each.fits = dict(sorted(each.fits.items()))

    def _score_by_own_folds(self, entrant: Candidate) -> None:
        if entrant.model is None or not self.effort.takes_own_folds(entrant.model, self.problem):
            return
        start = time.perf_counter()
        try:
            with steps(f"Fitting {entrant.name}", None):
                model = self.problem.fit(entrant.model)
        except YanagiError as error:
            entrant.failure = Failure(error=error)
            return
        predictions = family_of(model).out_of_fold()
        if predictions is not None:
            scoring = self._study.scoring
            self.fitted[entrant.name] = model
            entrant.fits = fold_fits(scoring, predictions, (time.perf_counter() - start) / len(scoring.folds))
            self._study.advance(len(scoring.folds))

    def _promising(self, on_trial: list[Candidate], sure: list[Candidate]) -> list[Candidate]:
        """Those that do well on the last fold, which has the most to learn from where there is time."""
        study = self._study
        last = len(study.scoring.folds) - 1
        pilots = {each: self._pilot_of(each) for each in on_trial if each.failure is None}
        study.run(list(pilots.values()), [last], self.keeps_models)
        rivals = [each for each in sure if each.failure is None and each.name != "baseline"]
        trial = Trial(study.scoring, last, {each.name: each.fits[last] for each in rivals})
        for entrant, pilot in pilots.items():
            entrant.failure = pilot.failure
        fits = {each.name: each.fits[last] for each in pilots.values() if each.failure is None}
        dropped = trial.failed_by(fits, costly=[each.name for each, pilot in pilots.items() if pilot is not each])
        if dropped:
            self.notes.append(trial.note_on(dropped))
            study.advance(last * len(dropped))
        return [each for each in pilots if each.name not in dropped]

    def _pilot_of(self, entrant: Candidate) -> Candidate:
        """What stands for it in the trial: a cheaper model, or itself."""
        assert entrant.model is not None
        model = family_of(entrant.model).pilot(self.problem.profile)
        if model is None:
            return entrant
        pilot = Candidate(name=entrant.name, model=model)
        self._study.add([pilot])
        return pilot
