"""Ranking several models on the same folds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import polars as pl

from yanagi.arrays.folds import Fold
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.terminal import fit_to_print
from yanagi.core.types import ClientLike, ColumnLike, FoldsLike, Label, ModelsLike, SeedLike, TableLike
from yanagi.core.wording import listing
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.frames.table import Table
from yanagi.data.names import unique_names
from yanagi.models.foreign.adapter import adapted, check_formula_serves
from yanagi.parallel.threads import limited_to
from yanagi.selection.evaluation import MetricsLike, stated_scale
from yanagi.selection.help_text import RESAMPLING
from yanagi.selection.naming import named_models
from yanagi.selection.resampling.failure import Failure
from yanagi.selection.resampling.fold_choice import check_seed_serves
from yanagi.selection.resampling.fold_jobs import FoldFit
from yanagi.selection.resampling.resampled import Difference, Resampled, Scoring, mean_and_error, paired_difference
from yanagi.selection.resampling.study import Candidate, Study
from yanagi.selection.saved_models import SavedComparison, compare_saved
from yanagi.tasks.base import per_exposure

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot


@documented()
@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Models scored on identical rows, as `compare` returns them.

    `comparison[name]` is one model's result, as from `cross_validate`.

    Attributes
    ----------
    best : str
        The name of the model with the best mean score.
    table : polars.DataFrame
        The ranking by the leading metric, as `differences()` gives it.
    per_fold : polars.DataFrame
        Every model's scores in every fold.
    results : dict of Resampled
        Each model's result, by its name.
    failures : dict of str
        The cause, for each model that could not be fitted.

    Examples
    --------
    $diamonds
    >>> models = {"size": yg.LinearRegression("price ~ carat"), "depth": yg.LinearRegression("price ~ depth")}
    >>> yg.compare(models, diamonds).best
    'size'
    """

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

    @documented(RESAMPLING)
    def differences(self, reference: str | None = None, metric: str | None = None, level: float = 0.95) -> pl.DataFrame:
        """Rank the models, and test each against a reference with Nadeau and Bengio's corrected t test on the folds.

        Parameters
        ----------
        $reference
        $ranking_metric
        level : float, default=0.95
            The level of the confidence intervals.

        Returns
        -------
        polars.DataFrame
            A row for each `model`, best first, with its `mean` score, `std_error` and `fit_seconds`. `difference` is
            its mean less that of the reference, with `difference_std_error`, `conf_low`, `conf_high` and `p_value`.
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

    def _stacked(self, table_of: Callable[[Resampled], pl.DataFrame]) -> pl.DataFrame:
        names = self._ranked(self.scoring.position())
        return pl.concat(table_of(self.results[name]).select(pl.lit(name).alias("model"), pl.all()) for name in names)

    def summary(self) -> pl.DataFrame:
        """Summarise every metric for every model.

        Returns
        -------
        polars.DataFrame
            A row for each `model` and `metric`, best model first, with the `mean` and `std_error` over `n` folds.
        """
        return self._stacked(Resampled.summary)

    @property
    def per_fold(self) -> pl.DataFrame:
        """Every model's scores in every fold."""
        return self._stacked(lambda result: result.per_fold)

    @documented(RESAMPLING)
    def plot(self, metric: str | None = None) -> "Plot":
        """Draw each model's mean score, with its standard error.

        Parameters
        ----------
        $ranking_metric

        Returns
        -------
        $plot
        """
        from yanagi.plots.performance import leaderboard

        table = self.differences(metric=metric)
        return leaderboard(table, f"{table['metric'][0]} of {self.scoring.outcome.label}")

    @documented(RESAMPLING)
    def plot_differences(self, reference: str | None = None, metric: str | None = None) -> "Plot":
        """Draw each model's paired difference from a reference, with its 95% interval.

        The baseline, whose distance would hide the others', is drawn only where there is nothing else.

        Parameters
        ----------
        $reference
        $ranking_metric

        Returns
        -------
        $plot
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


def _constant_fit(scoring: Scoring, fold: Fold, table: Table) -> FoldFit:
    """The mean outcome, or each class's share, of the analysis rows. With an exposure, it is their rate times that."""
    truth = scoring.truth[fold.analysis]
    weights = None if scoring.weights is None else scoring.weights[fold.analysis]
    if scoring.outcome.exposure is not None:
        exposures = table.values(scoring.outcome.exposure).array
        rate = scoring.outcome.task.baseline(*per_exposure(truth, weights, exposures[fold.analysis]))
        return FoldFit(rate * exposures[fold.assessment])
    prediction = scoring.outcome.task.baseline(truth, weights)
    return FoldFit(np.full((len(fold.assessment), *prediction.shape), prediction))


def _class_name(model: object) -> str:
    """A workflow goes by the model in it."""
    return type(getattr(model, "model", model)).__name__


@overload
def compare(
    models: ModelsLike, data: TableLike, y: ColumnLike | None = None, *, refit: Literal[True] = True, **options: Any
) -> Comparison: ...


@overload
def compare(
    models: ModelsLike, data: TableLike, y: ColumnLike | None = None, *, refit: Literal[False], **options: Any
) -> SavedComparison: ...


@documented(RESAMPLING)  # type: ignore[misc]  # the overloads leave the other options unnamed
def compare(
    models: ModelsLike,
    data: TableLike,
    y: ColumnLike | None = None,
    *,
    folds: FoldsLike = 5,
    metrics: MetricsLike | None = None,
    formula: str | None = None,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    time: ColumnLike | None = None,
    offset: ColumnLike | None = None,
    positive: Label | None = None,
    baseline: bool = True,
    keep_models: bool = False,
    refit: bool = True,
    random_state: SeedLike = 0,
    n_jobs: int | None = None,
    client: ClientLike | None = None,
    progress: bool = True,
) -> Comparison | SavedComparison:
    """Cross-validate several models on the same folds, and rank them. Or rank fitted ones as they are, on new rows.

    The models must share an outcome and its scale. One that fails is reported, and does not stop the others.

    Parameters
    ----------
    models : dict or list of models
        Our models or scikit-learn's. They are copied, not changed. A list names them by their classes.
    $data
    $y
    $folds
    $metrics
        The first one ranks, and by default `rmse` or `log_loss` does.
    $formula
    $roles
    $positive
    baseline : bool, default=True
        Whether a constant prediction is ranked too, under the name `baseline`.
    $keep_models
    refit : bool, default=True
        With False, fitted models of ours are scored on all of `data`, with no folds. Rows that share `groups` count as
        one piece of evidence. There is then no baseline, and what concerns a fit is refused. Rows that a model was
        fitted to are left out; if too few others remain, the comparison is refused.
    $random_state
    $n_jobs
    $client
    $progress

    Returns
    -------
    Comparison or SavedComparison
        The ranking, with each model's folds and its difference from the best.

    Examples
    --------
    $diamonds
    >>> models = {"linear": yg.LinearRegression(), "stump": yg.TreeRegressor(max_depth=1)}
    >>> yg.compare(models, diamonds, formula="log(price) ~ log(carat)").table["model"].to_list()
    ['linear', 'stump', 'baseline']
    """
    check_choice("baseline", baseline, (True, False))
    named = named_models(models, _class_name)
    if not named:
        raise YanagiError("There are no models to compare. Pass a dict of named models, or a list.")
    check_choice("refit", refit, (True, False))
    if not refit:
        of_a_fit: dict[str, object] = {
            "formula": formula,
            "time": time,
            "offset": offset,
            "client": client,
            "keep_models": keep_models or None,
        }
        of_a_fit["folds"] = None if isinstance(folds, int) and folds == 5 else folds
        idle = [name for name, value in of_a_fit.items() if value is not None]
        if idle:
            raise YanagiError(f"{listing(idle)} is for fitting, which refit=False does not do. Leave it out.")
        dataset = Dataset.of(data, y=y, sample_weight=sample_weight, groups=groups)
        with limited_to(n_jobs):
            return compare_saved(named, dataset, metrics=metrics, positive=positive, seed=seed_from(random_state))
    own = {name: adapted(model, formula, positive) for name, model in named.items()}
    check_formula_serves(formula, own.values())
    check_seed_serves(folds, random_state)
    candidates = [Candidate(name=name, model=model) for name, model in own.items()]
    study = Study(
        candidates,
        Dataset.of(data, y=y, sample_weight=sample_weight, groups=groups, time=time, offset=offset),
        folds=folds,
        metrics=metrics,
        positive=positive,
        random_state=random_state,
    )
    with study.running("Comparing models", len(candidates), client, n_jobs, progress):
        study.run(candidates, range(len(study.scoring.folds)), keep_models)
    results = {candidate.name: result for candidate, result in study.conclude().items()}
    if baseline:
        fits = {
            k: _constant_fit(study.scoring, fold, study.dataset.table) for k, fold in enumerate(study.scoring.folds)
        }
        scored = next(iter(results.values())).scored
        results[unique_names(["baseline"], named)[0]] = Resampled(study.scoring, fits, scored)
    return Comparison(results, study.failures, study.scoring)
