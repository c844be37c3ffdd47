"""Comparing the candidates on the training rows, and choosing one of them or their blend."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from yanagi.analysis.blending import blend_weights, blending_metric, cross_blended
from yanagi.analysis.contest import Contest, fold_fits
from yanagi.analysis.effort import Effort, is_smaller_than
from yanagi.analysis.goals.goal import Goal
from yanagi.analysis.large import LargeTable
from yanagi.analysis.own_models import settings_holder
from yanagi.analysis.problem import Problem
from yanagi.core.errors import YanagiError
from yanagi.core.translation import Message
from yanagi.core.types import ClientLike, Floats, TableLike
from yanagi.core.wording import listing
from yanagi.metrics.labels import in_a_sentence
from yanagi.models.base import Classifier, Model, Regressor
from yanagi.models.blend import Blend, assembled
from yanagi.models.estimator import clone
from yanagi.models.family import Space, family_of
from yanagi.models.internals import has_plain_predict
from yanagi.models.table_profile import MOST_COMPARED
from yanagi.report.findings import Readable, shortfall
from yanagi.report.model_wording import candidate_name
from yanagi.selection.comparison import Comparison
from yanagi.selection.resampling.resampled import Resampled, mean_and_error
from yanagi.selection.tuning.tune import tune

_SAMPLED_ROWS = 80_000
_SMALL_ROWS = 5_000  # below this, a fifth more rows make a clearly better model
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
    challengers: Collection[str]
    """The names of those that may be dropped after one fold."""
    goal: Goal
    effort: Effort
    seed: int
    notes: list[str]
    client: ClientLike | None = None
    fitted: dict[str, Model] = field(default_factory=dict)
    """Those that had to be fitted to all of `problem` along the way."""
    comparison: Comparison = field(init=False)

    def run(self, n_trials: int) -> str:
        """Compare, tune the best, try a blend, and name the winner."""
        self.compare(n_trials)
        if n_trials:
            self.tune(n_trials)
        return self.choose()

    def compare(self, n_trials: int) -> None:
        """Score the candidates. `n_trials` is the size of the search that will follow."""
        if n_trials and not any(map(self._usual_space, self.models)):
            raise YanagiError(f"{listing(self.models)} has no settings to tune. Leave out tune, or use 'ridge'.")
        self._sample()
        self._compare(nested=n_trials > 0)
        self._drop_unscored()

    def tune(self, n_trials: int) -> None:
        """Enter a tuned version of the best."""
        self._tune(n_trials)
        self._drop_unscored()

    def choose(self, blends: bool = True) -> str:
        """The winner among those in the comparison, or their blend."""
        if blends and self.effort.blends:
            self._blend()
        plain = self._best_single()
        top = next(name for name in self.comparison.table["model"] if name != "baseline")
        chosen = top if top != plain and self._clearly_better(top, plain) else plain
        self._note_idle_settings(chosen)
        return chosen

    @property
    def _judging(self) -> dict[str, Any]:
        """What `tune` takes, to score as the goal says."""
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
                    Message(
                        "Left out {name}, for some of whose predictions {metric} is undefined.",
                        name=candidate_name(name),
                        metric=in_a_sentence(scoring.leading.name),
                    )
                )
        self.comparison = replace(self.comparison, results=results)

    def _note_idle_settings(self, chosen: str) -> None:
        model = self.models[chosen]
        members = [settings_holder(model), *family_of(model).members]
        known = {name for member in members for name in member.get_params()}
        idle = [name for name in self.goal.settings if name not in known]
        if idle:
            self.notes.append(
                Message("The chosen model has no setting {names:quoted}, which only other candidates took.", names=idle)
            )

    def _sample(self) -> None:
        """Past some size more rows hardly change the ranking."""
        n_rows = len(self.problem)
        if n_rows > MOST_COMPARED:
            share = 1 - _SAMPLED_ROWS / n_rows
            self.problem = self.problem.split(share, self.seed)[1]
            self.notes.append(
                Message(
                    "The models were compared on {n_compared:,} of the {n_rows:,} training rows.",
                    n_compared=len(self.problem),
                    n_rows=n_rows,
                )
            )

    def _compare(self, nested: bool) -> None:
        contest = Contest(
            problem=self.problem,
            goal=self.goal,
            effort=self.effort,
            seed=self.seed,
            client=self.client,
            keeps_models=self._measures_learning,
            allows_own_folds=not nested,
        )
        self.comparison = contest.run(self.models, self.challengers)
        self.fitted = contest.fitted
        self.notes += contest.notes
        for name, failure in self.comparison.failed.items():
            if not self._ranked() or self._is_the_users_mistake(name, failure.setting):
                raise YanagiError(failure.cause, setting=failure.setting)
            self.notes.append(Message("Could not fit {name}: {cause}", name=candidate_name(name), cause=str(failure)))

    def _is_the_users_mistake(self, name: str, setting: str | None) -> bool:
        """A value that a challenger refuses and another model takes, or that the mainstay takes, was not meant for it.

        A network may refuse boosting's learning rate, and an additive model its loss function.
        """
        if setting not in self.goal.settings:
            return False
        holders = [settings_holder(self.models[other]) for other in self._ranked()]
        takers = [holder for holder in holders if setting in holder.get_params()]
        return not any(name in self.challengers or family_of(taker).is_mainstay for taker in takers)

    def _enter(self, name: str, predictions: Floats, seconds: float) -> None:
        """Add a model to the comparison by its out-of-fold predictions."""
        other = self.comparison["baseline"]
        entered = Resampled(other.scoring, fold_fits(other.scoring, predictions, seconds), other.scored)
        self.comparison = replace(self.comparison, results={**self.comparison.results, name: entered})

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
            self.notes.append(
                Message(
                    "Nothing was tuned, as {name} has no settings left to search.",
                    name=candidate_name(self._ranked()[0]),
                )
            )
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
        self.notes.append(
            Message(
                "The best of {n_trials:counted setting} of {name} was {found}.",
                n_trials=n_trials,
                name=candidate_name(name),
                found=found,
            )
        )

    def _blend(self) -> None:
        """Enter a blend, if more than one model earns a place in it."""
        scoring = self.comparison.scoring
        names = [name for name in self._ranked() if _can_be_blended(self.models[name])]
        if len(names) < 2 or len(scoring.folds) < 2 or any(self.comparison[name].has_unpredicted for name in names):
            return
        predictions = {name: self.comparison[name].out_of_fold for name in names}
        assessed = [fold.assessment for fold in scoring.folds]
        metric = blending_metric(scoring)
        weights = blend_weights(predictions, scoring.truth, scoring.weights, np.concatenate(assessed), metric)
        if len(weights) < 2:
            return
        members = {name: clone(self.models[name]).set_params(formula=None) for name in weights}
        positive = next(iter(members.values())).get_params().get("positive")
        self.models["blend"] = Blend(members, weights, formula=self.problem.formula, positive=positive)
        seconds = sum(self.comparison[name].fit_seconds for name in members)
        self._enter("blend", cross_blended(predictions, scoring.truth, scoring.weights, assessed, metric), seconds)

    def _best_single(self) -> str:
        """A challenger's own folds chose where it stopped, which flatters it, so its lead must be clear."""
        leader, *others = self._ranked()
        if not others or leader not in self.challengers or leader not in self.fitted:
            return leader
        gain, needed = self._gain_and_needed(leader, others[0])
        return leader if gain > needed else others[0]

    def _gain_and_needed(self, name: str, other: str) -> tuple[float, float]:
        """A clear gain is more than its own standard error, and more than too small to matter."""
        metric = self.comparison.scoring.leading
        others = self.comparison[other].scores[:, self.comparison.scoring.position()]
        gain, error = self._gain(name, other)
        least = _LEAST_GAIN_OVER_OWN_FOLDS if {name, other} & self.fitted.keys() else _LEAST_GAIN
        return gain, max(error, least * shortfall(metric, mean_and_error(others)[0]))

    def _clearly_better(self, name: str, other: str) -> bool:
        gain, needed = self._gain_and_needed(name, other)
        better = gain > (0 if name == "blend" and self.effort.takes_any_gain else needed)
        if not better and gain > 0:
            self.notes.append(
                Message(
                    "The {name} gains too little over {other} to be told from noise, so {other} was kept.",
                    name=candidate_name(name),
                    other=candidate_name(other),
                )
            )
        return bool(better)

    def best_readable(self, chosen: str) -> Readable | None:
        """The best model that a person can read, where there was a choice."""
        ranked = self._ranked()
        names = [name for name in ranked if family_of(family_of(self.models[name]).inner).is_readable]
        if not names or len(ranked) < 2:
            return None
        name = chosen if chosen in names else names[0]
        gap, error = self._gain(chosen, name)
        return Readable(name=name, description=family_of(self.models[name]).name, gap=gap, gap_error=error)

    def _gain(self, name: str, other: str) -> tuple[float, float]:
        """By how much a model scores better than another on the same folds, and the standard error of that."""
        scoring = self.comparison.scoring
        scores, others = (self.comparison[each].scores[:, scoring.position()] for each in (name, other))
        gain, error, _ = mean_and_error(scoring.leading.sign * (others - scores))
        return float(gain), float(error)

    @property
    def folds_text(self) -> str:
        counts = {"n_folds": len(self.comparison.scoring.folds), "n_rows": len(self.problem)}
        if self.problem.time is None:
            return Message("{n_folds:counted fold} of {n_rows:,} training rows", **counts)
        return Message("{n_folds:counted successive period} of {n_rows:,} training rows", **counts)

    @property
    def _measures_learning(self) -> bool:
        problem = self.problem
        return is_smaller_than(problem, _SMALL_ROWS) and problem.outcome.task.has_intervals and problem.time is None

    def fold_predictions(self, name: str, data: TableLike) -> Floats | None:
        """What the folds' models predict for other rows, as (folds, rows), where those models were kept.

        A model with folds of its own stands in for them, as if it had gained nothing from their rows.
        """
        model = self.models[name]
        shares = model.weights if name == "blend" and isinstance(model, Blend) and model.weights else {name: 1.0}
        if not self._measures_learning or any(member.startswith("tuned ") for member in shares):
            return None
        n_folds = len(self.comparison.scoring.folds)
        by_member = []
        for member in shares:
            if member in self.fitted:
                by_member.append([self.fitted[member].predict(data)] * n_folds)
            else:
                by_member.append([fit.predict(data) for fit in self.comparison[member].models])
        return np.average(by_member, axis=0, weights=list(shares.values()))

    def fit(self, name: str, problem: Problem | LargeTable) -> Model:
        """A model fitted to these rows, with no member fitted to them twice."""
        model = self.models[name]
        if name == "blend" and isinstance(model, Blend):
            return assembled(model, {member: self.fit(member, problem) for member in model.models or ()})
        return self.fitted[name] if problem is self.problem and name in self.fitted else problem.fit(model)
