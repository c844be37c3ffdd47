"""Comparing the candidates on the training rows, and choosing one of them or their blend."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from yanagi.analysis.blending import blend_weights, cross_blended
from yanagi.analysis.goals.best_constant import BestConstant
from yanagi.analysis.goals.goal import Goal
from yanagi.analysis.large import LargeTable
from yanagi.analysis.own_models import settings_holder
from yanagi.analysis.problem import Problem
from yanagi.core.errors import YanagiError
from yanagi.core.progress import steps
from yanagi.core.types import ClientLike, Floats, TableLike
from yanagi.core.wording import counted, listing
from yanagi.models.base import Classifier, Model, Regressor
from yanagi.models.blend import Blend, assembled
from yanagi.models.estimator import clone
from yanagi.models.family import Space, family_of
from yanagi.models.internals import has_plain_predict
from yanagi.models.table_profile import MOST_COMPARED
from yanagi.report.findings import shortfall
from yanagi.report.wording import capitalised
from yanagi.selection.comparison import Comparison, compare
from yanagi.selection.resampling.fold_jobs import FoldFit
from yanagi.selection.resampling.resampled import Resampled, mean_and_error
from yanagi.selection.tuning.tune import tune

_SAMPLED_ROWS = 80_000
_ROWS_FOR_FEWER_FOLDS = 20_000
_SMALL_ROWS = 5_000
_SMALL_CELLS = 500_000
_LEAST_GAIN = 0.002  # as a share of the loss
# Boosting's own held-out predictions come from single folds. A blend removes some of their noise, and so looks better
# than it will be beside the average of those folds, which has removed it already.
_LEAST_GAIN_OVER_OWN_FOLDS = 0.01


def _can_be_blended(model: Model) -> bool:
    """A blend hands its own features to its members, which rules out workflows and other libraries' estimators."""
    has_threshold = isinstance(model, Classifier) and getattr(model, "threshold", None) is not None
    return isinstance(model, Regressor | Classifier) and has_plain_predict(model) and not has_threshold


@dataclass(eq=False, kw_only=True)
class ModelSelection:
    """Models on the same folds of `problem`, which is the training rows or a sample of them."""

    problem: Problem
    models: dict[str, Model]
    """Unfitted."""
    goal: Goal
    seed: int
    notes: list[str]
    client: ClientLike | None = None
    fitted: dict[str, Model] = field(default_factory=dict)
    """Those that had to be fitted to all of `problem` along the way."""
    comparison: Comparison = field(init=False)

    def run(self, n_trials: int) -> str:
        """Compare, tune the best, try a blend, and name the winner."""
        if n_trials and not any(map(self._usual_space, self.models)):
            raise YanagiError(f"{listing(self.models)} has no settings to tune. Leave out tune, or use 'ridge'.")
        self._sample()
        self._compare(nested=n_trials > 0)
        self._drop_unscored()
        if n_trials:
            self._tune(n_trials)
            self._drop_unscored()
        best = self._ranked()[0]
        chosen = "blend" if self._blend() and self._clearly_better("blend", best) else best
        self._note_idle_settings(chosen)
        return chosen

    @property
    def _judging(self) -> dict[str, Any]:
        """What `compare` and `tune` take, to score as the goal says."""
        problem = self.problem
        positive = problem.outcome.task.positive
        return {
            "metrics": self.goal.metrics(problem.outcome.task.among(problem.truth)),
            "positive": positive,
            **problem.dataset.roles,
        }

    def _drop_unscored(self) -> None:
        """Take out a model whose score is undefined in folds where another's is not, as their means cannot be compared.

        A deviance is undefined where a prediction is negative.
        """
        scoring = self.comparison.scoring
        names = self._ranked()
        n_scored = [np.count_nonzero(~np.isnan(self.comparison[name].scores[:, scoring.position()])) for name in names]
        if not max(n_scored):
            raise YanagiError(
                f"{scoring.leading.name} is undefined in every fold for {listing(names)}. Choose another metric."
            )
        results = dict(self.comparison.results)
        for name, count in zip(names, n_scored, strict=True):
            if count < max(n_scored):
                del results[name]
                self.notes.append(
                    f"Left out {name}, for some of whose predictions {scoring.leading.name} is undefined."
                )
        self.comparison = replace(self.comparison, results=results)

    def _note_idle_settings(self, chosen: str) -> None:
        model = self.models[chosen]
        members = [settings_holder(model), *family_of(model).members]
        known = {name for member in members for name in member.get_params()}
        idle = [name for name in self.goal.settings if name not in known]
        if idle:
            self.notes.append(f"The chosen model has no setting {listing(idle)}, which only other candidates took.")

    @property
    def _is_small(self) -> bool:
        """Whether a fifth more rows make a clearly better model, and fitting each fold apart costs little."""
        problem = self.problem
        n_cells = len(problem) * len(problem.predictors) * max(1, problem.n_classes - 1)
        return len(problem) < _SMALL_ROWS and n_cells < _SMALL_CELLS

    def _sample(self) -> None:
        """Past some size more rows hardly change the ranking."""
        n_rows = len(self.problem)
        if n_rows > MOST_COMPARED:
            share = 1 - _SAMPLED_ROWS / n_rows
            self.problem = self.problem.split(share, self.seed)[1]
            self.notes.append(f"The models were compared on {len(self.problem):,} of the {n_rows:,} training rows.")

    def _compare(self, nested: bool) -> None:
        problem = self.problem
        folds = problem.folds(3 if len(problem) > _ROWS_FOR_FEWER_FOLDS else 5, self.seed)
        own_folds = {} if nested else self._own_predictions()
        models = {name: model for name, model in self.models.items() if name not in own_folds}
        models["baseline"] = BestConstant(problem.formula, problem.outcome.task_type, goal=self.goal)
        self.comparison = compare(
            models,
            problem.learnable,
            folds=folds,
            baseline=False,
            keep_models=self._measures_learning,
            client=self.client,
            progress=False,
            **self._judging,
        )
        for name, (predictions, seconds) in own_folds.items():
            self._enter(name, predictions, seconds / len(folds))
        for name, failure in self.comparison.failed.items():
            if not self._ranked() or failure.setting in self.goal.settings:
                raise YanagiError(failure.cause, setting=failure.setting)
            self.notes.append(f"Could not fit {name}: {failure}")

    def _own_predictions(self) -> dict[str, tuple[Floats, float]]:
        """Held-out predictions and seconds, of each model that is itself an average of fold models.

        Such a model need not be nested in more folds. Its folds' predictions are a little worse than their average's,
        which matters only on a small table.
        """
        if self.problem.time is not None or self._is_small:
            return {}
        found = {}
        for name, model in self.models.items():
            if not family_of(model).has_own_folds:
                continue
            start = time.perf_counter()
            with steps(f"Fitting {name}", None):
                self.fitted[name] = self.problem.fit(model)
            predictions = family_of(self.fitted[name]).out_of_fold()
            if predictions is not None:
                found[name] = (predictions, time.perf_counter() - start)
                self.notes.append(
                    f"{capitalised(name)} was scored on the same rows, by the held-out predictions of its own folds."
                )
        return found

    def _enter(self, name: str, predictions: Floats, seconds: float) -> None:
        """Add a model to the comparison by its out-of-fold predictions."""
        other = self.comparison["baseline"]
        fits = {k: FoldFit(predictions[fold.assessment], seconds) for k, fold in enumerate(other.folds)}
        results = {**self.comparison.results, name: Resampled(other.scoring, fits, other.scored)}
        self.comparison = replace(self.comparison, results=results)

    def _ranked(self) -> list[str]:
        return [name for name in self.comparison.table["model"] if name not in ("baseline", "blend")]

    def _usual_space(self, name: str) -> Space:
        return family_of(self.models[name]).analysis_space(self.problem.profile) or {}

    def _tune(self, n_trials: int) -> None:
        """Enter the best of some other settings of the best model that has any, leaving the user's own as they are."""
        for name in self._ranked():
            usual = self._usual_space(name)
            space = {key: span for key, span in usual.items() if key.rpartition("__")[2] not in self.goal.settings}
            if space:
                break
        else:
            self.notes.append(f"Nothing was tuned, as {self._ranked()[0]} has no settings left to search.")
            return
        search = tune(
            self.models[name],
            self.problem.learnable,
            space=space,
            method="optuna",
            n_trials=n_trials,
            race=True,
            folds=self.comparison.scoring.folds,
            random_state=self.seed,
            client=self.client,
            progress=False,
            **self._judging,
        )
        best = search[search.summary()["candidate"][0]]
        tuned = f"tuned {name}"
        self.models[tuned] = search.best_model
        self._enter(tuned, best.out_of_fold, best.fit_seconds)
        found = ", ".join(
            f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"
            for key, value in search.best_params.items()
        )
        self.notes.append(f"The best of {counted(n_trials, 'setting')} of {name} was {found}.")

    def _blend(self) -> bool:
        """Enter a blend, if more than one model earns a place in it."""
        scoring = self.comparison.scoring
        names = [name for name in self._ranked() if _can_be_blended(self.models[name])]
        if len(names) < 2 or len(scoring.folds) < 2 or any(self.comparison[name].has_unpredicted for name in names):
            return False
        predictions = {name: self.comparison[name].out_of_fold for name in names}
        assessed = [fold.assessment for fold in scoring.folds]
        metric = None if scoring.by_default else scoring.leading
        weights = blend_weights(predictions, scoring.truth, scoring.weights, np.concatenate(assessed), metric)
        if len(weights) < 2:
            return False
        members = {name: clone(self.models[name]).set_params(formula=None) for name in weights}
        positive = next(iter(members.values())).get_params().get("positive")
        self.models["blend"] = Blend(members, weights, formula=self.problem.formula, positive=positive)
        seconds = sum(self.comparison[name].fit_seconds for name in members)
        self._enter("blend", cross_blended(predictions, scoring.truth, scoring.weights, assessed, metric), seconds)
        return True

    def _clearly_better(self, name: str, other: str) -> bool:
        """Whether the gain is more than its own standard error, and more than too small to matter."""
        position = self.comparison.scoring.position()
        metric = self.comparison.scoring.leading
        scores = self.comparison[name].scores[:, position]
        others = self.comparison[other].scores[:, position]
        gain, error, _ = mean_and_error(metric.sign * (others - scores))
        least = _LEAST_GAIN_OVER_OWN_FOLDS if other in self.fitted else _LEAST_GAIN
        better = gain > max(error, least * shortfall(metric, mean_and_error(others)[0]))
        if not better and gain > 0:
            self.notes.append(f"The {name} gains too little over {other} to be told from noise, so {other} was kept.")
        return bool(better)

    @property
    def folds_text(self) -> str:
        kind = "fold" if self.problem.time is None else "successive period"
        return f"{counted(len(self.comparison.scoring.folds), kind)} of {len(self.problem):,} training rows"

    @property
    def _measures_learning(self) -> bool:
        return self._is_small and self.problem.outcome.task.has_intervals and self.problem.time is None

    def fold_predictions(self, name: str, data: TableLike) -> Floats | None:
        """What the folds' models predict for other rows, as (folds, rows), where those models were kept."""
        model = self.models[name]
        shares = model.weights if name == "blend" and isinstance(model, Blend) and model.weights else {name: 1.0}
        if not self._measures_learning or any(member.startswith("tuned ") for member in shares):
            return None
        by_member = [[fit.predict(data) for fit in self.comparison[member].models] for member in shares]
        return np.average(by_member, axis=0, weights=list(shares.values()))

    def fit(self, name: str, problem: Problem | LargeTable) -> Model:
        """A model fitted to these rows, with no member fitted to them twice."""
        model = self.models[name]
        if name == "blend" and isinstance(model, Blend):
            return assembled(model, {member: self.fit(member, problem) for member in model.models or ()})
        return self.fitted[name] if problem is self.problem and name in self.fitted else problem.fit(model)
