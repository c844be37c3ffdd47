"""Candidates on the same folds: what `cross_validate`, `compare` and `tune` have in common."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, collected, warn
from yanagi.core.progress import showing, steps
from yanagi.core.types import ClientLike, FoldsLike, Label, SeedLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.preparation import learn_target
from yanagi.data.fitting.training import Target, read_groups, read_time, read_weights
from yanagi.models.base import Model
from yanagi.models.foreign.adapter import adapted, with_positive
from yanagi.models.internals import formula_of, has_probabilities, positive_of, way_of_preparing
from yanagi.parallel.job_progress import jobs_reporting_to
from yanagi.parallel.remote import executor_for
from yanagi.parallel.threads import thread_count
from yanagi.recipes.learning import learn_recipe_target
from yanagi.recipes.recipe import Recipe
from yanagi.recipes.workflow import Workflow, check_parts, inner_task
from yanagi.selection.evaluation import MetricsLike
from yanagi.selection.resampling.failure import Failure
from yanagi.selection.resampling.fold_choice import make_folds
from yanagi.selection.resampling.fold_jobs import FoldFit, FoldJob, FoldStore, fit_fold
from yanagi.selection.resampling.fold_notices import fold_notices
from yanagi.selection.resampling.resampled import Resampled, Scoring
from yanagi.selection.splits import Folds
from yanagi.tasks.base import Task, unpredicted

_CELLS_KEPT_READY = 2**25


@dataclass(eq=False, kw_only=True)
class Candidate:
    """A model under study, and its fits so far by fold."""

    name: str
    model: Model | None
    """None for one that could not be made."""
    nest: str | None = None
    """Candidates of one nest, as `nest_of` names it, and one preparation share their fits."""
    preparation: int = 0
    fits: dict[int, FoldFit] = field(default_factory=dict)
    failure: Failure | None = None


class _OutcomeSettings(NamedTuple):
    """All that decides a model's outcome, and how it reads a table."""

    source: Recipe | str | None
    """A workflow's recipe, or another model's formula."""
    task: type[Task]
    positive: Label | None


def _outcome_settings(model: Model) -> _OutcomeSettings:
    if isinstance(model, Workflow):
        check_parts(model)
    source = model.recipe if isinstance(model, Workflow) else formula_of(model)
    return _OutcomeSettings(source=source, task=inner_task(model), positive=positive_of(model))


def _preparation(model: Model) -> object:
    """Equal for models that prepare a fold in the same way."""
    if isinstance(model, Workflow):
        return _outcome_settings(model), _preparation(adapted(model.model))
    return _outcome_settings(model), way_of_preparing(model)


class Study:
    """A table, its outcome and its folds. The first candidates settle the outcome, and later ones must agree."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        dataset: Dataset,
        *,
        folds: FoldsLike,
        metrics: MetricsLike | None,
        positive: Label | None,
        random_state: SeedLike,
        revisits_folds: bool = False,
    ) -> None:
        table = dataset.table
        groups = dataset.groups
        time = dataset.time
        if isinstance(folds, Folds):  # a model's own inner folds must follow them too
            groups = folds.groups if groups is None else groups
            time = folds.time if time is None else time
        self.candidates: list[Candidate] = []
        self.dataset = replace(dataset, groups=groups, time=time)
        table.check_aligned(**self.dataset.roles)
        self._targets: list[tuple[_OutcomeSettings, Target]] = []
        self._preparations: list[object] = []
        self._warnings: dict[Notice, None] = {}
        self.add(candidates)
        self.require_survivor()
        target = self._targets[0][1]
        weights = read_weights(table, dataset.sample_weight)
        chosen = next((settings.positive for settings, _ in self._targets if settings.positive is not None), None)
        if positive is None and target.outcome.task.positive is not None:
            positive = chosen
        outcome = target.outcome.task.with_positive(positive)
        truth = np.zeros(table.n_rows, target.values.dtype)
        truth[slice(None) if target.rows is None else target.rows] = target.values
        with collected() as warnings:
            read_groups(table, groups, target.rows)  # checked once, up front
            read_time(table, time, target.rows)
            used = {name for _, each in self._targets for name in each.predictors}
            predictors = [name for name in table.names if name in used]
            made = make_folds(
                folds,
                self.dataset,
                task=outcome.task,
                truth=truth,
                rows=target.rows,
                predictors=predictors,
                random_state=random_state,
            )
        self._warnings |= dict.fromkeys(warnings)
        probable = all(has_probabilities(each.model) for each in self.standing if each.model is not None)
        self.scoring = Scoring(
            outcome=outcome,
            truth=truth,
            weights=weights,
            folds=made,
            metrics=outcome.task.metrics(metrics, probable),
            by_default=metrics is None,
        )
        kept = thread_count() + 1
        if revisits_folds:
            kept = max(kept, _CELLS_KEPT_READY // (table.n_rows * len(table.names) + 1))
        self._store = FoldStore(dataset=self.dataset, folds=made, outcome=outcome, folds_kept=kept)
        self._folds_lacking_a_class = self._note_absent_classes(target)

    @property
    def standing(self) -> list[Candidate]:
        """The candidates that have not failed."""
        return [each for each in self.candidates if each.failure is None]

    @property
    def failures(self) -> dict[str, Failure]:
        """By the candidate's name."""
        return {each.name: each.failure for each in self.candidates if each.failure is not None}

    def add(self, candidates: Sequence[Candidate]) -> None:
        """Take candidates in. One whose outcome cannot be read has failed; one with another outcome is an error."""
        for candidate in candidates:
            self.candidates.append(candidate)
            if candidate.model is None:
                continue
            try:
                outcome = self._target_of(candidate.model).outcome
                preparation = _preparation(candidate.model)
            except YanagiError as failure:
                candidate.failure = Failure(error=failure)
                continue
            first = self._targets[0][1].outcome
            if (outcome.label, outcome.task.name, outcome.classes) != (first.label, first.task.name, first.classes):
                kinds = [f"{each.label} as {each.task.noun}" for each in (first, outcome)]
                raise YanagiError(
                    f"Scores on different scales cannot be compared: {self.standing[0].name} predicts {kinds[0]}, and "
                    f"{candidate.name} predicts {kinds[1]}. Give them the same outcome."
                )
            if preparation not in self._preparations:
                self._preparations.append(preparation)
            candidate.preparation = self._preparations.index(preparation)

    def _target_of(self, model: Model) -> Target:
        settings = _outcome_settings(model)
        found = [target for known, target in self._targets if known == settings]
        if found:
            return found[0]
        with collected() as warnings:
            if isinstance(model, Workflow):
                target = learn_recipe_target(model.recipe, self.dataset, settings.task, settings.positive)
            else:
                target = learn_target(self.dataset, formula_of(model), task=settings.task, positive=settings.positive)
        self._warnings |= dict.fromkeys(warnings)
        self._targets.append((settings, target))
        return target

    def _note_absent_classes(self, target: Target) -> list[int]:
        """Returns the folds that must fit without some class."""
        scoring = self.scoring
        n_classes = len(target.outcome.labels)
        if not n_classes:
            return []
        absent = np.array(
            [np.bincount(scoring.truth[fold.analysis], minlength=n_classes) == 0 for fold in scoring.folds]
        )
        if absent.any():
            rare = absent.sum(axis=0) > 0
            notice = Notice(
                "class_absent_from_folds",
                column=target.outcome.label,
                count=int(rare[target.values].sum()),
                classes=Examples.of(target.outcome.labels[rare]),
                n_lacking=int(absent.any(axis=1).sum()),
                n_folds=len(absent),
            )
            self._warnings[notice] = None
        return np.flatnonzero(absent.any(axis=1)).tolist()

    def _for_fold(self, model: Model, fold: int) -> Model:
        """A fold may lack the positive class, which the probabilities do not depend on."""
        return with_positive(model, None) if fold in self._folds_lacking_a_class else model

    @contextmanager
    def running(
        self, description: str, n_candidates: int, client: ClientLike | None, n_jobs: int | None, progress: bool
    ) -> Iterator[None]:
        """Within this block `run` uses a cluster, or threads if there is no client, and moves a progress bar."""
        if client is not None and n_jobs is not None:
            raise YanagiError("With client=, the cluster's workers set the number of threads. Leave out n_jobs.")
        total = n_candidates * len(self.scoring.folds)
        with (
            executor_for(client, n_jobs) as self._executor,
            showing(progress),
            steps(description, total) as self.advance,
        ):
            yield

    def run(self, candidates: Sequence[Candidate], folds: Sequence[int], keep_models: bool = False) -> None:
        """Fit candidates on some folds. Jobs that share a prepared fold are neighbours, so few are held at once."""
        check_choice("keep_models", keep_models, (False, True))
        wanted = set(candidates)
        nests = dict[tuple[int, str | int], dict[int, Model]]()
        for number, each in enumerate(self.candidates):
            if each in wanted and each.model is not None and each.failure is None:
                nests.setdefault((each.preparation, each.nest or number), {})[number] = each.model
        jobs = [
            FoldJob(
                candidates=tuple(members),
                models=tuple(self._for_fold(each, fold) for each in members.values()),
                preparation=preparation,
                fold=fold,
                keep_model=keep_models,
            )
            for fold in folds
            for (preparation, _), members in sorted(nests.items(), key=lambda item: item[0][0])
        ]
        self.advance(len(candidates) * len(folds) - sum(len(job.candidates) for job in jobs))
        with jobs_reporting_to(self.advance):
            results = self._executor.map(functools.partial(fit_fold, self._store), jobs)
        for job, fits in zip(jobs, results, strict=True):
            for number, fit in zip(job.candidates, fits, strict=True):
                candidate = self.candidates[number]
                if fit.predictions is not None:
                    candidate.fits[job.fold] = fit
                elif fit.failure is not None and candidate.failure is None:
                    candidate.failure = Failure(error=fit.failure, fold=job.fold)

    def require_survivor(self) -> None:
        """Raise the first failure if there is nothing else."""
        if self.standing:
            return
        name, failure = next(iter(self.failures.items()))
        lead = "" if len(self.candidates) == 1 else f"All {len(self.candidates)} candidates failed. {name}: "
        raise YanagiError(f"{lead}{failure}", setting=failure.setting) from failure.error

    def results(self, candidates: Sequence[Candidate]) -> list[Resampled]:
        """Their scores, each fold's on the rows that all of them predict there."""
        scored = {}
        for fold in {fold for each in candidates for fold in each.fits}:
            made = [each.fits[fold].predictions for each in candidates if fold in each.fits]
            scored[fold] = ~np.any(
                [unpredicted(predictions) for predictions in made if predictions is not None], axis=0
            )
        return [Resampled(self.scoring, each.fits, scored) for each in candidates]

    def conclude(self) -> dict[Candidate, Resampled]:
        """The results of those that stand. Each warning is given once, however many fits had it."""
        self.require_survivor()
        standing = self.standing
        results = self.results(standing)
        fits = [(each.name, each.fits) for each in standing]
        of_folds = fold_notices(fits, self._warnings, names_model=len(self.candidates) > 1)
        for notice in (*self._warnings, *of_folds):
            warn(notice)
        folds = self.scoring.folds
        scored = results[0].scored
        left_out = {row for k, kept in scored.items() for row in folds[k].assessment[~kept].tolist()}
        if left_out and len(self.candidates) == 1:
            warn(Notice("held_out_unpredicted", count=len(left_out)))
        elif left_out:
            culprits = [each.name for each, result in zip(standing, results, strict=True) if result.has_unpredicted]
            named = ", ".join(culprits[:3]) + (" and more" if len(culprits) > 3 else "")
            warn(Notice("held_out_unpredicted_by", count=len(left_out), models=named))
        if self.failures:
            name, failure = next(iter(self.failures.items()))
            n_failed = len(self.candidates) - len(standing)
            warn(
                Notice(
                    "candidates_failed",
                    n_failed=n_failed,
                    n_candidates=len(self.candidates),
                    first=name,
                    cause=str(failure),
                )
            )
        return dict(zip(standing, results, strict=True))
