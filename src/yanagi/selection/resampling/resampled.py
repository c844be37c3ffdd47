"""One model's held-out predictions and scores, and the paired difference between two models."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.folds import Fold
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.terminal import fit_to_print
from yanagi.core.types import Floats
from yanagi.core.wording import listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.metrics import Metric
from yanagi.models.base import Model
from yanagi.selection.evaluation import stated_scale
from yanagi.selection.resampling.fold_jobs import FoldFit
from yanagi.tasks.base import unpredicted

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot


@dataclass(frozen=True, eq=False, kw_only=True)
class Scoring:
    """What predictions are scored against. `truth` and `weights` have an entry for every row of the table."""

    outcome: Outcome
    truth: NDArray[Any]
    weights: Floats | None
    folds: list[Fold]
    metrics: list[Metric]
    by_default: bool
    """Whether the user left the metrics to us."""

    def position(self, metric: str | None = None) -> int:
        """Of a metric by name. For None, of the one that ranks: the first asked for, or the task's leading one."""
        names = [each.name for each in self.metrics]
        if metric is None:
            leading = self.outcome.task.leading_metric
            return names.index(leading) if self.by_default and leading in names else 0
        name = metric if metric in names else self.outcome.task.metrics(metric)[0].name
        if name not in names:
            raise YanagiError(f"{metric!r} was not measured, only {listing(names)}. Add it to metrics=.")
        return names.index(name)

    @property
    def leading(self) -> Metric:
        """The metric that ranks."""
        return self.metrics[self.position()]

    def table(self, rows: list[Any], columns: list[str]) -> pl.DataFrame:
        """Scores with a null where one is undefined, and with their scale stated."""
        return pl.DataFrame(rows, columns, orient="row").fill_nan(None).with_columns(**stated_scale(self.outcome))

    @cached_property
    def held_out_ratio(self) -> float:
        """The rows assessed for each distinct row fitted on, in the average fold."""
        return float(np.mean([len(held) / np.count_nonzero(np.bincount(fit)) for fit, held in self.folds]))


def mean_and_error(values: Floats) -> tuple[float, float, int]:
    """The mean of the defined values, its standard error, and their number."""
    values = values[~np.isnan(values)]
    n = len(values)
    with np.errstate(invalid="ignore"):
        mean = float(values.mean()) if n else np.nan
        error = float(values.std(ddof=1) / n**0.5) if n > 1 else np.nan
    return mean, error, n


class Difference(NamedTuple):
    difference: float
    difference_std_error: float
    conf_low: float
    conf_high: float
    p_value: float


def paired_difference(differences: Floats, held_out_ratio: float, level: float = 0.95) -> Difference:
    """A t test on per-fold differences. Folds share training rows, which Nadeau and Bengio's factor allows for."""
    from scipy.special import stdtr, stdtrit

    mean, error, n = mean_and_error(differences)
    error *= (1 + n * held_out_ratio) ** 0.5
    if not error > 0:
        return Difference(
            difference=mean,
            difference_std_error=error,
            conf_low=mean - error,
            conf_high=mean + error,
            p_value=np.nan if np.isnan(error) else float(mean == 0),
        )
    margin = float(stdtrit(n - 1, (1 + level) / 2)) * error
    return Difference(
        difference=mean,
        difference_std_error=error,
        conf_low=mean - margin,
        conf_high=mean + margin,
        p_value=float(2 * stdtr(n - 1, -abs(mean) / error)),
    )


@documented()
@dataclass(frozen=True, eq=False, repr=False)
class Resampled:
    """How one model did on rows that it was not fitted to, as `cross_validate` returns it.

    Attributes
    ----------
    per_fold : polars.DataFrame
        It has `fold` (from 1), `metric`, `estimate`, and the `rows` scored.
    scores : ndarray of shape (folds, metrics)
        The same estimates, with NaN where one is undefined.
    predictions : polars.DataFrame
        A row for each held-out prediction, with `row` (from 0), `fold`, `truth`, `fitted`, and any `prob_<class>`.
    out_of_fold : ndarray
        A value, or a row of class probabilities, for each row of the table. It is the mean over repeats, or NaN for a
        row that no fold assessed.
    folds : list of Fold
        Each fold's `analysis` and `assessment` row numbers.
    models : list of Model
        The fitted model of each fold, with `keep_models=True`.
    fit_seconds : float
        The mean time to prepare and fit one fold, on that job's share of the threads.

    Examples
    --------
    $diamonds
    >>> result = yg.cross_validate(yg.LinearRegression("price ~ carat"), diamonds)
    >>> result.out_of_fold.shape
    (540,)
    """

    scoring: Scoring
    fits: dict[int, FoldFit]
    scored: dict[int, NDArray[np.bool_]]
    """In each fold, the assessment rows that count: those that every model in a comparison predicts."""

    @property
    def folds(self) -> list[Fold]:
        return self.scoring.folds

    @property
    def outcome(self) -> Outcome:
        return self.scoring.outcome

    @property
    def fit_seconds(self) -> float:
        """The mean time to prepare and fit one fold, on that job's share of the threads."""
        return float(np.mean([fit.seconds for fit in self.fits.values()]))

    @property
    def models(self) -> list[Model]:
        """The fitted model of each fold, with `keep_models=True`."""
        models = [fit.model for fit in self.fits.values() if fit.model is not None]
        if not models:
            raise YanagiError("The folds' models were not kept. Pass keep_models=True.")
        return models

    @property
    def _predicted(self) -> dict[int, Floats]:
        return {fold: fit.predictions for fold, fit in self.fits.items() if fit.predictions is not None}

    @property
    def _decided(self) -> dict[int, Floats]:
        """What metrics of labels take."""
        return self._predicted | {fold: fit.decisions for fold, fit in self.fits.items() if fit.decisions is not None}

    @property
    def has_unpredicted(self) -> bool:
        return any(unpredicted(predictions).any() for predictions in self._predicted.values())

    def scores_of(self, metric: Metric) -> Floats:
        """A score for each fold, NaN where it is undefined or the fold was not fitted."""
        scoring = self.scoring
        scores = np.full(len(self.folds), np.nan)
        for fold, predictions in (self._predicted if metric.needs_probabilities else self._decided).items():
            scored = self.scored[fold]
            rows = self.folds[fold].assessment[scored]
            if len(rows):
                weights = None if scoring.weights is None else scoring.weights[rows]
                scores[fold] = metric(scoring.truth[rows], predictions[scored], weights)
        return scores

    @cached_property
    def scores(self) -> Floats:
        """A row for each fold and a column for each metric."""
        return np.column_stack([self.scores_of(metric) for metric in self.scoring.metrics])

    def loss(self, position: int) -> tuple[int, float]:
        """What ranks: the folds in which a metric is undefined, since a mean over fewer flatters; then the mean."""
        mean, _, n_defined = mean_and_error(self.scores[:, position])
        return len(self.folds) - n_defined, self.scoring.metrics[position].sign * mean if n_defined else np.inf

    @property
    def per_fold(self) -> pl.DataFrame:
        """`fold` (from 1), `metric`, `estimate`, and the `rows` scored."""
        rows = [
            (fold + 1, metric.name, float(self.scores[fold, k]), int(self.scored[fold].sum()))
            for fold in self.fits
            for k, metric in enumerate(self.scoring.metrics)
        ]
        return self.scoring.table(rows, ["fold", "metric", "estimate", "rows"])

    def summary(self) -> pl.DataFrame:
        """Summarise the scores over the folds.

        Returns
        -------
        polars.DataFrame
            For each `metric`, its `mean` and `std_error` over the `n` folds in which it is defined.
        """
        rows = [(metric.name, *mean_and_error(self.scores[:, k])) for k, metric in enumerate(self.scoring.metrics)]
        return self.scoring.table(rows, ["metric", "mean", "std_error", "n"])

    @cached_property
    def out_of_fold(self) -> Floats:
        """A value, or a row of class probabilities, for each row of the table: the mean over repeats, or NaN."""
        n_rows = len(self.scoring.truth)
        shape = self.outcome.task.prediction_shape
        sums = np.zeros((n_rows, math.prod(shape)))
        counts = np.zeros((n_rows, 1))
        for fold, predictions in self._predicted.items():
            made = ~unpredicted(predictions)
            rows = self.folds[fold].assessment[made]
            sums[rows] += predictions.reshape(len(made), -1)[made]
            counts[rows] += 1
        means = sums / np.where(counts > 0, counts, np.nan)
        return means.reshape(n_rows, *shape)

    @property
    def predictions(self) -> pl.DataFrame:
        """A row for each held-out prediction: `row` (from 0), `fold`, `truth`, `fitted`, and any `prob_<class>`."""
        predicted = self._predicted
        rows = np.concatenate([self.folds[fold].assessment for fold in predicted])
        made = np.concatenate(list(predicted.values()))
        truth = self.scoring.truth[rows]
        columns = {"row": rows, "fold": np.repeat([k + 1 for k in predicted], [len(p) for p in predicted.values()])}
        decided = np.concatenate(list(self._decided.values()))
        task = self.outcome.task
        table = pl.DataFrame(
            {**columns, "truth": task.truth_column(truth), **task.result_columns("fitted", made, decided)}
        )
        return table.fill_nan(None).sort("row", "fold")

    @documented()
    def plot(self) -> "Plot":
        """Draw each fold's scores, with their mean and its standard error.

        Returns
        -------
        $plot
        """
        from yanagi.plots.resampling import fold_scores

        return fold_scores(self.per_fold, self.summary(), self.outcome.label)

    __str__ = fit_to_print

    def __repr__(self) -> str:
        return f"Scores over {len(self.fits)} folds\n{self.summary()}"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
