"""Permutation importance: how much worse a model predicts when a column's values are shuffled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.progress import showing, steps
from yanagi.core.types import ColumnLike, FeaturesLike, Floats, PredictorLike, SeedLike, TableLike
from yanagi.core.wording import counted, listing
from yanagi.data.frames.table import Table
from yanagi.data.names import unique_names
from yanagi.data.schema import Schema
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.probes.probe import CELLS_IN_A_BATCH, Probe, Route
from yanagi.explain.result import Explanation
from yanagi.explain.subject import Subject, dressed, positions_of
from yanagi.metrics.lookup import MetricLike
from yanagi.models.internals import decisions_of, has_own_rule, has_probabilities
from yanagi.models.rates import RateModel
from yanagi.parallel.threads import spans

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_MOST_ORDERS_AT_ONCE = 5


@documented(EXPLAINING)
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Importance(Explanation):
    """How much a model relies on each column, as `permutation_importance` returns it.

    Attributes
    ----------
    table : polars.DataFrame
        It has `feature`, `importance` and its `std` over the repeats, largest first.
    repeats : ndarray of shape (features, repeats)
        The importance in each shuffle, in the table's order.
    metric : str
        The metric's name.
    baseline : float
        The metric with nothing shuffled.
    scale : str
        What an importance is, such as `rise in rmse of log(price)`.
    n_rows : int
        The number of rows that were scored.

    Examples
    --------
    $fitted
    >>> importance = yg.permutation_importance(model, test)
    >>> importance.scale
    'rise in rmse of log(price)'
    """

    table: pl.DataFrame
    repeats: Floats
    metric: str
    baseline: float
    scale: str
    n_rows: int

    @property
    def _heading(self) -> str:
        return f"Permutation importance: {self.scale}, from {self.baseline:.4g}"

    @documented()
    def plot(self, max_features: int = 15) -> "Plot":
        """Draw bars for the leading columns, with the range of the repeats.

        Parameters
        ----------
        max_features : int, default=15
            The most columns to draw.

        Returns
        -------
        $plot
        """
        from yanagi.plots.ranking import bars

        check_number("max_features", max_features, at_least=1, whole=True)
        table = self.table.select(name="feature", x="importance")
        table = table.with_columns(low=self.repeats.min(axis=1), high=self.repeats.max(axis=1))
        note = f"Each column shuffled {counted(self.repeats.shape[1], 'time')} in {counted(self.n_rows, 'row')}"
        return bars(table, max_features, "Permutation importance", self.scale, note)


class _DecisionProbe(Probe):
    """Asks the model's own `predict`, for a metric of labels."""

    def scores(self, columns: Columns) -> Floats:
        return decisions_of(self.model, columns, super().scores(columns))


@documented(EXPLAINING)
def permutation_importance(
    model: PredictorLike,
    data: TableLike,
    y: ColumnLike | None = None,
    *,
    metric: MetricLike | None = None,
    n_repeats: int = 5,
    features: FeaturesLike | None = None,
    groups: Mapping[str, FeaturesLike] | Sequence[FeaturesLike] | None = None,
    sample_weight: ColumnLike | None = None,
    max_rows: int | None = None,
    random_state: SeedLike = 0,
    progress: bool = True,
) -> Importance:
    """Measure how much worse a metric gets when each column is shuffled.

    Parameters
    ----------
    $model
    $data
    $known_y
    metric : str or function, optional
        A metric's name, or a function of `(truth, prediction)`. By default it is `rmse` or `log_loss`, or `accuracy`
        for a classifier without probabilities.
    n_repeats : int, default=5
        How many times each column is shuffled.
    features : str, int or list, optional
        The columns to shuffle, by name or by position. By default all are.
    groups : dict of lists or list of lists, optional
        Columns that are shuffled as one, which suits those that can stand in for each other. A dict names the groups.
    $sample_weight
    $max_rows
    $random_state
    $progress

    Returns
    -------
    Importance
        The columns, most important first, with a `table` and a `plot`.

    Examples
    --------
    $fitted
    >>> yg.permutation_importance(model, test).table["feature"].to_list()
    ['carat', 'clarity', 'color']
    """
    check_number("n_repeats", n_repeats, at_least=1, whole=True)
    table = Table.of(data)
    seed = seed_from(random_state)
    table.check_aligned(y=y, sample_weight=sample_weight)
    model = dressed(model, table, y, reserved=(sample_weight,))
    # The columns of a rate are shuffled, and the counts are scored, each with its own exposure.
    scored = model.counts if isinstance(model, RateModel) else model
    outcome = scored.outcome_
    truth = scored.truth(table, y)
    exposures = scored.exposures(table)
    if exposures is not None:
        truth = np.where(np.isnan(exposures), np.nan, truth)
    if metric is None:
        metric = outcome.task.default_metric(has_probabilities(model))
    (measure,) = outcome.task.metrics([metric], has_probabilities(model))
    known = outcome.task.is_known(truth)
    if not known.any():
        raise YanagiError(f"No row has a known outcome {outcome.label!r}, so there is nothing to score.")
    if not known.all():
        warn(Notice("unknown_outcome", count=int((~known).sum())))
    subject = Subject.of(model, table, sample_weight=sample_weight, max_rows=max_rows, random_state=seed, among=known)
    truth = truth[subject.rows].astype(outcome.task.dtype)
    probe = subject.probe
    names, members = _groups(subject.schema, features, groups)
    if has_own_rule(model) and not measure.needs_probabilities:
        probe = _DecisionProbe(model, Route(None, {}))

    def score(scores: Floats) -> float:
        predictions = outcome.task.from_scores(scores, probe.link)
        if exposures is not None:
            predictions = predictions * exposures[subject.rows]
        return measure(truth, predictions, subject.weights)

    baseline = score(probe.scores(subject.columns))
    rng = np.random.default_rng(seed)
    found = np.empty((len(names), n_repeats))
    at_once = min(1 + CELLS_IN_A_BATCH // len(truth), _MOST_ORDERS_AT_ONCE)
    with showing(progress), steps("Permutation importance", found.size) as advance:
        for first, last in spans(n_repeats, -(-n_repeats // at_once)):
            orders = [rng.permutation(len(truth)) for _ in range(first, last)]
            for k, scores in enumerate(probe.shuffled(subject.columns, members, orders)):
                found[k // len(orders), first + k % len(orders)] = score(scores)
                advance(1)
    losses = measure.sign * (found - baseline) + 0.0  # adding zero clears the sign of -0.0
    order = np.argsort(-losses.mean(axis=1), kind="stable")
    summary = pl.DataFrame({"feature": names, "importance": losses.mean(axis=1), "std": losses.std(axis=1)})
    direction = "fall" if measure.greater_is_better else "rise"
    name = measure.name.replace("log_loss", "log loss")
    scale = f"{direction} in {name} of {outcome.label}"
    return Importance(
        table=summary[order],
        repeats=losses[order],
        metric=measure.name,
        baseline=baseline,
        scale=scale,
        n_rows=len(truth),
    )


def _groups(schema: Schema, features: FeaturesLike | None, groups: Any) -> tuple[list[str], list[list[int]]]:
    """The user's groups, then each other column alone."""
    groups = [] if groups is None else groups
    if not isinstance(groups, Mapping) and not all(isinstance(group, list | tuple) for group in groups):
        raise YanagiError("groups must be lists of columns to shuffle together, as in {'size': ['x', 'y', 'z']}.")
    members = [positions_of(schema, group) for group in (groups.values() if isinstance(groups, Mapping) else groups)]
    grouped = [j for group in members for j in group]
    repeated = {schema.names[j] for j in grouped if grouped.count(j) > 1}
    if repeated:
        raise YanagiError(f"A column can be in one group only, but {listing(sorted(repeated))} is in several.")
    joined = [" + ".join(schema.names[j] for j in group) for group in members]
    chosen = range(len(schema)) if features is None else positions_of(schema, features)
    alone = [j for j in chosen if j not in grouped]
    own_names = [schema.names[j] for j in alone]
    names = unique_names(map(str, groups) if isinstance(groups, Mapping) else joined, own_names)
    return names + own_names, members + [[j] for j in alone]
