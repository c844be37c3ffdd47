"""Ranking fitted models as they are, on the same new rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import special

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, collected, warn
from yanagi.core.number_format import number_text, percent
from yanagi.core.terminal import aligned, fit_to_print, printable
from yanagi.core.types import Floats, Indices, Label
from yanagi.core.wording import counted, listing
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.training import read_weights
from yanagi.data.formula.expression import Expression
from yanagi.data.frames.table import Table
from yanagi.metrics import Metric
from yanagi.metrics.labels import metric_label
from yanagi.models import internals
from yanagi.models.base import Model
from yanagi.selection.evaluation import MetricsLike, rows_to_score, stated_scale
from yanagi.tasks.base import Scored, unpredicted

_N_PARTS = 100
_MOST_ROWS_RESCORED = 100_000
_LEVEL = 0.95
_FEWEST_UNSEEN_ROWS = 50
_LEAST_UNSEEN_SHARE = 0.1  # a smaller rest may be training rows that were corrected or rounded since


@documented()
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SavedComparison:
    """Fitted models scored on the same rows, as `compare(refit=False)` returns them.

    Attributes
    ----------
    best : str
        The name of the model with the best score.
    table : polars.DataFrame
        A row for each `model`, best first, with its score by the leading `metric` as `mean`, and its `std_error`.
        `difference` is that less the best one's, with `difference_std_error`, `conf_low`, `conf_high` and `p_value`.
    scores : polars.DataFrame
        Each `model`'s `estimate` of every `metric`.
    beyond_chance : bool
        Whether the best model beats every other at the 5% level.
    sentence : str
        That, in words.
    n_rows : int
        The rows that were scored. Each has an outcome, and a prediction from every model.
    n_left_out : int
        Where the table holds a model's training rows: the rows that may be such, and so were not scored.

    Examples
    --------
    $diamonds
    >>> train, test = yg.initial_split(diamonds)
    >>> models = {name: yg.LinearRegression(f"price ~ {name}").fit(train) for name in ("depth", "carat")}
    >>> result = yg.compare(models, test, refit=False)
    >>> result.best, result.beyond_chance
    ('carat', True)
    """

    table: pl.DataFrame
    scores: pl.DataFrame
    n_rows: int
    n_left_out: int

    @property
    def best(self) -> str:
        """The name of the model with the best score."""
        return self.table["model"][0]

    @property
    def beyond_chance(self) -> bool:
        """Whether the best model beats every other at the 5% level."""
        return len(self.table) > 1 and not self._rivals

    @property
    def _rivals(self) -> list[str]:
        """The models that may be as good as the best."""
        is_beaten = (pl.col("p_value") < 1 - _LEVEL).fill_null(False)
        return self.table[1:].filter(~is_beaten)["model"].to_list()

    @property
    def sentence(self) -> str:
        """Which model is best, and whether that is beyond chance."""
        on_rows = f"On {counted(self.n_rows, 'row')}"
        if self.n_left_out:
            on_rows += f" (of {self.n_rows + self.n_left_out:,}) that no model was fitted to"
        if len(self.table) == 1:
            return f"{on_rows}, there is no other model to hold {self.best!r} against."
        if self.beyond_chance:
            return f"{on_rows}, {self.best!r} is better than {listing(self.table['model'][1:])}, beyond chance."
        if not self.table["difference"].abs().max():
            return f"{on_rows}, the models score the same."
        return f"{on_rows}, {self.best!r} scores best, but its lead over {listing(self._rivals)} may be chance."

    __str__ = fit_to_print

    def __repr__(self) -> str:
        wide = self.scores.pivot("metric", index="model", values="estimate")
        rows = []
        for (name, *scores), (low, high) in zip(
            wide.rows(), self.table.select("conf_low", "conf_high").rows(), strict=True
        ):
            interval = "" if low is None else f"{number_text(low, 3)} to {number_text(high, 3)}"
            rows.append([name, *map(number_text, scores), interval])
        labels = map(metric_label, wide.columns[1:])
        headers = ["model", *labels, f"{metric_label(self.table['metric'][0])} less the best's, {_LEVEL:.0%} interval"]
        heading = f"{self.sentence}\nScores for {self.table['outcome'][0]}:"
        return "\n".join([*map(printable, heading.split("\n")), aligned(headers, rows, range(1, len(headers)))])


def compare_saved(
    models: Mapping[str, Any], dataset: Dataset, *, metrics: MetricsLike | None, positive: Label | None, seed: int
) -> SavedComparison:
    """Score each model on the rows that all of them predict, and that none of them was fitted to."""
    table = dataset.table
    for name, model in models.items():
        if not (isinstance(model, Model) and model.__sklearn_is_fitted__()):
            raise YanagiError(f"refit=False takes fitted yanagi models, which {name!r} is not. Fit it, or load one.")
    outcome = _shared_outcome(models).task.with_positive(positive)
    truth = outcome.truth(table, dataset.y)
    weights = read_weights(table, dataset.sample_weight)
    every = _all_scored(models, table, outcome, truth)
    shared = _shared_rows(every, truth, weights, outcome)
    rows = _unseen_rows(models, table, shared)
    has_probabilities = all(map(internals.has_probabilities, models.values()))
    wanted = _usual(models, outcome, has_probabilities) if metrics is None else metrics
    for name, scored in every.items():
        every[name], found = outcome.task.scored(scored, rows, wanted, has_probabilities)

    def score(name: str, metric: Metric, chosen: Indices) -> float:
        scored = every[name]
        made = scored.input_of(metric)
        return metric(scored.truth[chosen], made[chosen], None if weights is None else weights[chosen])

    leading = found[0]
    totals = {name: score(name, leading, rows) for name in models}
    names = sorted(models, key=lambda name: np.nan_to_num(leading.sign * totals[name], nan=np.inf))
    groups = None if dataset.groups is None else table.beside(dataset.groups, "groups").as_labels().as_levels().array
    sample, parts = _parts(rows, groups, seed)
    if len(np.unique(parts)) < 2:
        raise YanagiError("A comparison needs at least two rows, or two groups, that every model predicts.")
    without_each = {
        name: np.array([score(name, leading, sample[parts != k]) for k in np.unique(parts)]) for name in names
    }
    shrinkage = np.sqrt(len(sample) / len(rows))
    ranking = []
    for name in names:
        difference = totals[name] - totals[names[0]]
        test = _t_test(difference, (without_each[name] - without_each[names[0]]) * shrinkage)
        error = _jackknife_error(without_each[name] * shrinkage)
        ranking.append(
            (name, leading.name, totals[name], error, difference, *([np.nan] * 4 if name == names[0] else test))
        )
    columns = [
        "model",
        "metric",
        "mean",
        "std_error",
        "difference",
        "difference_std_error",
        "conf_low",
        "conf_high",
        "p_value",
    ]
    scores = [(name, metric.name, score(name, metric, rows)) for name in names for metric in found]
    return SavedComparison(
        table=pl.DataFrame(ranking, columns, orient="row").fill_nan(None).with_columns(**stated_scale(outcome)),
        scores=pl.DataFrame(scores, ["model", "metric", "estimate"], orient="row").fill_nan(None),
        n_rows=len(rows),
        n_left_out=len(shared) - len(rows),
    )


def _shared_outcome(models: Mapping[str, Model]) -> Outcome:
    """The models' own scale if they have the same, and otherwise the column's units. Their classes are pooled."""
    outcomes = [model.outcome_ for model in models.values()]
    first = outcomes[0]
    if len({(each.name, each.classes is None) for each in outcomes}) > 1:
        described = ", ".join(f"{name!r} {model.outcome_.label}" for name, model in models.items())
        raise YanagiError(f"The models must predict the same thing, but they do not: {described}.")
    if first.classes is None:
        is_shared = len({each.label for each in outcomes}) == 1
        return first if is_shared else replace(first, expression=Expression.column(first.name))
    widest = max(outcomes, key=lambda each: each.n_classes)
    if not all(set(each.classes or ()) <= set(widest.classes or ()) for each in outcomes):
        raise YanagiError(f"The models know different classes of {first.label!r}, so their scores cannot be compared.")
    return widest


def _all_scored(models: Mapping[str, Model], table: Table, outcome: Outcome, truth: Floats) -> dict[str, Scored]:
    """A warning that not all of the models give names its model."""
    every = {}
    givers: dict[Notice, set[str]] = {}
    for name, model in models.items():
        with collected() as notices:
            every[name] = _scored(model, table, outcome, truth)
        for notice in notices:
            givers.setdefault(notice, set()).add(name)
    for notice, names in givers.items():
        if len(names) == len(models):
            warn(notice)
            continue
        for name in sorted(names):
            warn(Notice("for_model", model=name, notice=notice))
    return every


def _scored(model: Model, table: Table, outcome: Outcome, truth: Floats) -> Scored:
    own = model.outcome_
    predictions = internals.predictions_of(model, table)
    decisions = internals.decisions_of(model, table, predictions)
    if own.label != outcome.label:
        predictions = own.rescale(predictions, "original")
        decisions = predictions
    aligned_to = outcome.task.aligned
    return Scored(truth=truth, predictions=aligned_to(predictions, own), decisions=aligned_to(decisions, own))


def _shared_rows(every: Mapping[str, Scored], truth: Floats, weights: Floats | None, outcome: Outcome) -> Indices:
    """A row that one model cannot predict is missing for all."""
    lost = np.any([unpredicted(scored.predictions) for scored in every.values()], axis=0)
    return rows_to_score(truth, np.where(lost, np.nan, 0), weights, outcome)


def _unseen_rows(models: Mapping[str, Model], table: Table, rows: Indices) -> Indices:
    """Without any that may be a model's training rows, where the table clearly holds some. They would flatter it."""
    unseen = rows
    notices = []
    for name, model in models.items():
        summary = model.factors_.summary
        if summary is None:
            continue
        fingerprints = summary.fingerprints
        with collected():  # the predictions have given these warnings
            columns = model.encode(table)
        share = fingerprints.training_share(fingerprints.matches(columns.take(rows)), model.n_rows_, least=0)
        if not share:
            continue
        rough_share = percent(float(f"{share:.1g}"))
        unseen = unseen[~summary.may_be_training_rows(columns.take(unseen), model.n_rows_)]
        if len(unseen) < max(_FEWEST_UNSEEN_ROWS, _LEAST_UNSEEN_SHARE * len(rows)):
            raise YanagiError(
                f"The models cannot be ranked on this table: about {rough_share} of its rows are ones that {name!r} "
                "was fitted to, which flatter it, and too few can be told to be new. Compare on rows that no model "
                "has seen, such as later ones, or keep some rows out when you fit it again."
            )
        notices.append(Notice("training_rows_of", model=name, share=rough_share))
    for notice in notices:
        warn(notice)
    return unseen


def _usual(models: Mapping[str, Model], outcome: Outcome, has_probabilities: bool) -> list[str] | None:
    """The usual metrics, led by the one that chose all of the models, if there is one."""
    if not has_probabilities:
        return None
    records = [provenance and provenance.test for provenance in map(internals.provenance_of, models.values())]
    # The record of a model with an exposure is of its rate.
    records = [
        None if model.outcome_.exposure else record for model, record in zip(models.values(), records, strict=True)
    ]
    chosen_by = {record.metric if record else outcome.task.leading_metric for record in records}
    leading = chosen_by.pop() if len(chosen_by) == 1 else outcome.task.leading_metric
    return list(dict.fromkeys([leading, *outcome.task.usual_metrics]))


def _parts(rows: Indices, groups: Indices | None, seed: int) -> tuple[Indices, Indices]:
    """Rows to score again, and a part for each, which the jackknife leaves out in turn. A group stays together."""
    rng = np.random.default_rng(seed)
    if groups is not None:
        codes = np.unique_inverse(groups[rows]).inverse_indices
        return rows, rng.permutation(codes.max() + 1)[codes] % _N_PARTS
    sample = rng.permutation(rows)[:_MOST_ROWS_RESCORED]
    return sample, np.arange(len(sample)) % _N_PARTS


def _jackknife_error(without_each: Floats) -> float:
    return float(np.sqrt(len(without_each) - 1) * without_each.std())


def _t_test(difference: float, without_each: Floats) -> tuple[float, float, float, float]:
    """The standard error of a difference, the ends of its interval, and its p-value."""
    error = _jackknife_error(without_each)
    degrees = len(without_each) - 1
    margin = float(special.stdtrit(degrees, (1 + _LEVEL) / 2)) * error
    p_value = 2 * special.stdtr(degrees, -abs(difference) / error) if error else float(difference == 0)
    return error, difference - margin, difference + margin, float(p_value)
