"""Friedman's H statistic: how far the joint effect of two columns is from the sum of their own effects."""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.progress import showing, steps
from yanagi.core.types import ColumnLike, FeaturesLike, Floats, Label, PredictorLike, SeedLike, TableLike
from yanagi.core.wording import counted
from yanagi.data.frames.table import Table
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.probes.structure import probe_for
from yanagi.explain.result import Explanation
from yanagi.explain.subject import Subject, dressed, positions_of
from yanagi.tasks.scale import Scale

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_ROUNDING = 1e-12  # of the predictions' size: an interaction below this is only the rounding of sums


@documented(EXPLAINING)
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Interactions(Explanation):
    """Pairs of columns ranked by their interaction, as `h_statistic` returns them.

    Attributes
    ----------
    table : polars.DataFrame
        It has `feature_1`, `feature_2`, `h` and `strength`, strongest first. `strength` is the root mean square of the
        interaction. `h` is its share of the pair's whole effect, which can be large for two columns that hardly matter.
    scale : str
        The units of `strength`.
    n_rows : int
        The number of rows that were used.

    Examples
    --------
    $fitted
    >>> yg.h_statistic(model, test).table.columns
    ['feature_1', 'feature_2', 'h', 'strength']
    """

    table: pl.DataFrame
    scale: str
    n_rows: int

    @property
    def _heading(self) -> str:
        return f"Interactions in {self.scale}"

    @documented()
    def plot(self, max_pairs: int = 15) -> "Plot":
        """Draw bars for the strongest pairs.

        Parameters
        ----------
        max_pairs : int, default=15
            The most pairs to draw.

        Returns
        -------
        $plot
        """
        from yanagi.plots.ranking import bars, pair_name

        check_number("max_pairs", max_pairs, at_least=1, whole=True)
        names = [pair_name(*pair) for pair in self.table.select("feature_1", "feature_2").rows()]
        table = pl.DataFrame({"name": names, "x": self.table["strength"]})
        note = f"What two columns do together and not apart, over {counted(self.n_rows, 'row')}"
        return bars(table, max_pairs, "Interactions", f"typical size in {self.scale}", note)


@documented(EXPLAINING)
def h_statistic(
    model: PredictorLike,
    data: TableLike,
    features: FeaturesLike | None = None,
    *,
    max_features: int | None = None,
    scale: str | None = None,
    class_: Label | None = None,
    sample_weight: ColumnLike | None = None,
    max_rows: int | Literal["auto"] | None = "auto",
    random_state: SeedLike = 0,
    progress: bool = True,
) -> Interactions:
    """Rank pairs of columns by Friedman's H statistic, to find the interactions that are worth a plot.

    Parameters
    ----------
    $model
    $data
    features : list of str or int, optional
        The columns whose pairs are tried. By default they are those whose effects vary most from row to row.
    max_features : int, optional
        How many columns are chosen where `features` is not given. By default 6 are.
    $scale
        By default it is the scale on which the model adds up its parts, so that a link is not taken for an interaction.
    class_ : label, optional
        The class to explain. By default it is the positive one of two, and more are pooled.
    $sample_weight
    max_rows : int, "auto" or None, default="auto"
        The most rows to use, drawn at random, or None for all. `"auto"` is 300 for our trees and linear models. For
        other models it is 100, because the cost then grows with its square.
    $random_state
    $progress

    Returns
    -------
    Interactions
        The pairs, strongest first, with a `table` and a `plot`.

    Examples
    --------
    $fitted
    >>> yg.h_statistic(model, test, ["carat", "clarity", "color"]).table.row(0)[:2]
    ('carat', 'clarity')
    """
    check_number("max_features", max_features, at_least=2, whole=True, also=(None,))
    if features is not None and max_features is not None:
        raise YanagiError("Pass either features, or max_features to have them chosen.")
    table = Table.of(data)
    seed = seed_from(random_state)
    model = dressed(model, table, reserved=(sample_weight,))
    if max_rows == "auto":
        max_rows = 300 if probe_for(model).has_shortcuts else 100
    subject = Subject.of(model, table, sample_weight=sample_weight, max_rows=max_rows, random_state=seed)
    chosen = model.outcome_.task.scale(scale, class_, subject.probe.link)
    predictions = subject.predict(subject.columns, chosen)
    if features is None:
        candidates = _most_interacting(subject, chosen, predictions, max_features or 6, seed)
    else:
        candidates = positions_of(subject.schema, features)
    if len(candidates) < 2:
        raise YanagiError("An interaction needs at least two columns.")

    def size(effect: Floats) -> float:
        found = float(np.sqrt(subject.shares @ (effect**2).sum(axis=1)))
        return 0.0 if found <= _ROUNDING * np.abs(predictions).max() else found

    alone = {j: _effect(subject, chosen, [j]) for j in candidates}
    names = subject.schema.names
    pairs = list(itertools.combinations(candidates, 2))
    rows = []
    with showing(progress), steps("Interactions", len(pairs)) as advance:
        for first, second in pairs:
            joint = _effect(subject, chosen, [first, second])
            strength = size(joint - alone[first] - alone[second])
            whole = size(joint)
            rows.append((names[first], names[second], whole and strength / whole, strength))
            advance(1)
    summary = pl.DataFrame(rows, ["feature_1", "feature_2", "h", "strength"], orient="row").fill_nan(None)
    summary = summary.sort("strength", descending=True, nulls_last=True, maintain_order=True)
    return Interactions(table=summary, scale=chosen.label(), n_rows=len(subject.rows))


def _effect(subject: Subject, scale: Scale, varied: list[int]) -> Floats:
    """The centred partial dependence at each row's own values."""
    values = [subject.columns.column(j).astype(np.float64) for j in varied]
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values])
    _, examples, point_of = np.unique(ranks, axis=0, return_index=True, return_inverse=True)
    grid = {j: column[examples] for j, column in zip(varied, values, strict=True)}
    effect = subject.mean_curve(grid, scale)[point_of.ravel()]
    return effect - subject.shares @ effect


def _most_interacting(subject: Subject, scale: Scale, predictions: Floats, count: int, seed: int) -> list[int]:
    """When two rows swap a column that interacts with nothing, one gains just what the other loses."""
    n_rows = len(subject.rows)
    n_columns = len(subject.schema)
    if n_columns <= count:
        return list(range(n_columns))
    order = np.random.default_rng(seed).permutation(n_rows)
    partner = np.empty(n_rows, np.intp)
    partner[order] = order[::-1]
    swapped = subject.probe.shuffled(subject.columns, [[j] for j in range(n_columns)], [partner])
    gains = (scale(scores, subject.probe.link) - predictions for scores in swapped)
    unevenness = np.array([np.nansum((gain + gain[partner]) ** 2) for gain in gains])
    return np.argsort(-unevenness, kind="stable")[:count].tolist()
