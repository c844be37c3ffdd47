"""Ranking several models on the same folds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi.arrays.folds import Fold
from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.terminal import fit_to_print
from yanagi.core.wording import listing
from yanagi.data.dataset import Dataset
from yanagi.data.names import unique_names
from yanagi.models.baseline import constant
from yanagi.models.foreign.adapter import adapted, check_formula_serves
from yanagi.selection.evaluation import stated_scale
from yanagi.selection.resampling.failure import Failure
from yanagi.selection.resampling.fold_choice import check_seed_serves
from yanagi.selection.resampling.fold_jobs import FoldFit
from yanagi.selection.resampling.resampled import Difference, Resampled, Scoring, mean_and_error, paired_difference
from yanagi.selection.resampling.study import Candidate, Study

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Models scored on identical rows. `comparison[name]` is one model's result, as from `cross_validate`."""

    results: dict[str, Resampled]
    failed: dict[str, Failure]
    scoring: Scoring

    @property
    def failures(self) -> dict[str, str]:
        """The cause, for each model that could not be fitted."""
        return {name: str(failure) for name, failure in self.failed.items()}

    def __getitem__(self, name: str) -> Resampled:
        if name not in self.results:
            failure = self.failures.get(name)
            cause = f"It failed: {failure}" if failure else f"There are {listing(self.results)}."
            raise YanagiError(f"There is no result for {name!r}. {cause}")
        return self.results[name]

    def _ranked(self, position: int) -> list[str]:
        return sorted(self.results, key=lambda name: self.results[name].loss(position))

    @property
    def best(self) -> str:
        """The name of the model with the best mean score."""
        return self._ranked(self.scoring.position())[0]

    @property
    def table(self) -> pl.DataFrame:
        """The ranking by the leading metric, with each model's paired difference from the best."""
        return self.differences()

    def differences(self, reference: str | None = None, metric: str | None = None, level: float = 0.95) -> pl.DataFrame:
        """The models, best first, each with its mean score less that of `reference`, by default the best.

        `conf_low`, `conf_high` and `p_value` come from Nadeau and Bengio's corrected t test on the folds.
        """
        check_number("level", level, above=0, below=1)
        position = self.scoring.position(metric)
        ratio = self.scoring.held_out_ratio
        names = self._ranked(position)
        measure = self.scoring.metrics[position]
        rows = []
        against = self[names[0] if reference is None else reference]
        for name in names:
            result = self.results[name]
            scores = result.scores[:, position]
            if result is against:
                difference = Difference(
                    difference=0.0, difference_std_error=np.nan, conf_low=np.nan, conf_high=np.nan, p_value=np.nan
                )
            else:
                difference = paired_difference(scores - against.scores[:, position], ratio, level)
            rows.append((name, measure.name, *mean_and_error(scores)[:2], *difference, result.fit_seconds))
        columns = ["model", "metric", "mean", "std_error", *Difference._fields, "fit_seconds"]
        return self.scoring.table(rows, columns)

    def _stacked(self, table_of: Any) -> pl.DataFrame:
        names = self._ranked(self.scoring.position())
        return pl.concat(table_of(self.results[name]).select(pl.lit(name).alias("model"), pl.all()) for name in names)

    def summary(self) -> pl.DataFrame:
        """Every metric's `mean` and `std_error` for every model, best first."""
        return self._stacked(Resampled.summary)

    @property
    def per_fold(self) -> pl.DataFrame:
        """Every model's scores in every fold."""
        return self._stacked(lambda result: result.per_fold)

    def plot(self, metric: str | None = None) -> "Plot":
        """Each model's mean score, with its standard error."""
        from yanagi.plots.performance import leaderboard

        table = self.differences(metric=metric)
        return leaderboard(table, f"{table['metric'][0]} of {self.scoring.outcome.label}")

    def plot_differences(self, reference: str | None = None, metric: str | None = None) -> "Plot":
        """Each model's paired difference from `reference`, by default the best, with its 95% interval.

        The baseline, whose distance would hide the others', is drawn only where there is nothing else.
        """
        from yanagi.plots.resampling import paired_differences

        table = self.differences(reference, metric)
        reference = table["model"][0] if reference is None else reference
        others = table.filter(pl.col("model") != reference)
        rivals = others.filter(pl.col("model") != "baseline")
        return paired_differences(next(each for each in (rivals, others, table) if len(each)), reference)

    __str__ = fit_to_print

    def __repr__(self) -> str:
        with pl.Config(tbl_cols=-1, tbl_rows=50, tbl_width_chars=140, float_precision=4):
            shown = self.table.drop("metric", "difference_std_error", *stated_scale(self.scoring.outcome))
            lines = [f"Models by {self.scoring.leading.name} of {self.scoring.outcome.label}", str(shown)]
        return "\n".join(lines + [f"{name} failed: {cause}" for name, cause in self.failures.items()])

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def _constant_fit(scoring: Scoring, fold: Fold) -> FoldFit:
    """The mean outcome, or each class's share, of the analysis rows."""
    truth = scoring.truth[fold.analysis]
    weights = None if scoring.weights is None else scoring.weights[fold.analysis]
    prediction = constant(truth, weights, len(scoring.outcome.labels))
    return FoldFit(np.full((len(fold.assessment), *prediction.shape), prediction))


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        listed = list(models) if isinstance(models, Iterable) and not hasattr(models, "fit") else [models]
        names = unique_names(type(getattr(each, "model", each)).__name__ for each in listed)
        named = dict(zip(names, listed, strict=True))
    if not named:
        raise YanagiError("There are no models to compare. Pass a dict of named models, or a list.")
    return named


def compare(
    models: Any,
    data: Any,
    y: Any = None,
    *,
    folds: Any = 5,
    metrics: Any = None,
    formula: str | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    positive: Any = None,
    baseline: bool = True,
    keep_models: bool = False,
    random_state: Any = 0,
    n_jobs: int | None = None,
    client: Any = None,
    progress: bool = True,
) -> Comparison:
    """Cross-validate a dict or list of models on the same folds, beside a constant `baseline`, and rank them.

    The arguments are those of `cross_validate`. The first of `metrics` ranks; by default, `rmse` or `log_loss`.
    The models must share an outcome and its scale. One that fails is reported, and does not stop the others.
    """
    check_choice("baseline", baseline, (True, False))
    named = _named(models)
    own = {name: adapted(model, formula, positive) for name, model in named.items()}
    check_formula_serves(formula, own.values())
    check_seed_serves(folds, random_state)
    candidates = [Candidate(name=name, model=model) for name, model in own.items()]
    study = Study(
        candidates,
        Dataset.of(data, y=y, sample_weight=sample_weight, groups=groups, time=time),
        folds=folds,
        metrics=metrics,
        positive=positive,
        random_state=random_state,
    )
    with study.running("Comparing models", len(candidates), client, n_jobs, progress):
        study.run(candidates, range(len(study.scoring.folds)), keep_models)
    results = {candidate.name: result for candidate, result in study.conclude().items()}
    if baseline:
        fits = {k: _constant_fit(study.scoring, fold) for k, fold in enumerate(study.scoring.folds)}
        scored = next(iter(results.values())).scored
        results[unique_names(["baseline"], named)[0]] = Resampled(study.scoring, fits, scored)
    return Comparison(results, study.failures, study.scoring)
