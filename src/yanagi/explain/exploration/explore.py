"""A look at the table before any model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.preparation import learn_target
from yanagi.data.formula.expression import quoted
from yanagi.data.frames.table import Table
from yanagi.data.matching import UNMATCHED, Matcher
from yanagi.data.names import match_names
from yanagi.data.schema import Schema
from yanagi.data.zones import clock_series
from yanagi.explain.exploration.association import association, ranks, slices
from yanagi.explain.result import Explanation
from yanagi.parallel.threads import Threads
from yanagi.tasks.registry import task_named

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_ROWS_FOR_ASSOCIATION = 20_000
_FEW_VALUES = 6


@documented()
@dataclass(frozen=True, eq=False, repr=False)
class Exploration(Explanation):
    """How closely each column follows the outcome, as `explore` returns it.

    Attributes
    ----------
    table : polars.DataFrame
        It has `column`, `kind`, `gaps` (the number of missing values), `distinct` and `association`, the closest first.
        The association is the share of the outcome's variation that the column accounts for alone, from 0 to 1.
    skewed : bool
        Whether the outcome is positive with a long right tail, which a log would even out.

    Examples
    --------
    $diamonds
    >>> yg.explore(diamonds, "price").skewed
    True
    """

    outcome: Outcome
    truth: NDArray[Any]
    """The encoded outcome."""
    schema: Schema
    columns: Columns
    exposures: NDArray[Any] | None = None
    """Where `truth` is a rate, what each row's is the rate over."""

    def _compared(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The outcome whose variation the columns account for."""
        truth = self.truth[rows]
        if self.exposures is None:
            return truth if self.outcome.n_classes else ranks(truth)
        # Ranks would follow whatever goes with the exposure, since a short one is more often 0. Residuals do not.
        exposures = self.exposures[rows]
        return np.asarray((truth - np.average(truth, weights=exposures)) * np.sqrt(exposures))

    @cached_property
    def table(self) -> pl.DataFrame:
        """`column, kind, gaps, distinct, association`, the closest association first.

        The association is the share of the outcome's variation that the column accounts for alone, from 0 to 1.
        """
        n_rows = len(self.truth)
        n_classes = self.outcome.n_classes
        rows = np.random.default_rng(0).choice(n_rows, min(n_rows, _ROWS_FOR_ASSOCIATION), replace=False)
        outcome = self._compared(rows)

        def describe(j: int) -> tuple[str, str, int, int, float]:
            column = self.schema[j]
            values = self.columns.column(j)
            in_order = np.sort(values)  # far quicker than hashing, and missing values come last
            present = in_order[: np.count_nonzero(in_order == in_order)]
            n_distinct = int(np.count_nonzero(present[1:] != present[:-1])) + bool(len(present))
            strength = association(slices(values[rows], column.has_levels), outcome, n_classes)
            return column.name, column.kind, n_rows - len(present), n_distinct, strength

        types = {"column": pl.String, "kind": pl.String, "gaps": pl.Int64, "distinct": pl.Int64}
        described = Threads().map(describe, range(len(self.schema)))
        table = pl.DataFrame(described, {**types, "association": pl.Float64}, orient="row")
        return table.sort("association", descending=True, maintain_order=True)

    @cached_property
    def skewed(self) -> bool:
        """Whether the outcome is positive with a long right tail, which a log would even out."""
        if not self.outcome.task.has_scale or self.outcome.transformed or self.truth.min() <= 0:
            return False
        skewness = _skewness(self.truth)
        return skewness > 1 and abs(_skewness(np.log(self.truth))) < skewness / 2

    @documented()
    def plot(self, column: str | None = None, *, n_columns: int = 4) -> "Plot":
        """Draw the outcome's distribution and its relation to the leading columns.

        Parameters
        ----------
        column : str, optional
            One column, whose relation to the outcome is then drawn alone.
        n_columns : int, default=4
            How many leading columns are drawn otherwise.

        Returns
        -------
        $plot
        """
        from yanagi.plots import exploring

        if column is None:
            leading = [self.plot(name) for name in self.table["column"][:n_columns]]
            return exploring.side_by_side([*self.outcome_plots(), *leading])
        table = pl.DataFrame({"x": self._for_plot(column), "y": self.outcome.task.shown(self.truth)})
        return exploring.relation(table, column, self.outcome.label)

    def outcome_plots(self) -> list["Plot"]:
        """The outcome's distribution, and beside it its log where it is skewed, or its own units if transformed."""
        from yanagi.plots.exploring import distribution

        shown = {self.outcome.label: self.outcome.task.shown(self.truth)}
        if self.skewed:
            shown[f"log({self.outcome.label})"] = pl.Series(np.log(self.truth))
        elif self.outcome.transformed and self.outcome.inverse:
            shown = {self.outcome.name: pl.Series(self.outcome.inverse(self.truth)), **shown}
        return [distribution(values, name) for name, values in shown.items()]

    def _for_plot(self, name: str) -> pl.Series:
        """A column as the plots take it. A number with few values is drawn as levels."""
        column = self.schema[name]
        values = self.columns.column(self.schema.index(name))
        if column.has_levels or pl.Series(values).n_unique() <= _FEW_VALUES:
            distinct, codes = np.unique(values, return_inverse=True)
            return _as_enum(["(missing)" if value != value else column.text(value, None) for value in distinct], codes)
        return pl.Series(values, dtype=pl.Float64) if column.kind == "number" else clock_series(column.decode(values))

    @property
    def _heading(self) -> str:
        return f"{self.outcome.label} against each column, in {len(self.truth):,} rows"


@documented()
def explore(data: TableLike, target: str, *, task: str | None = None) -> Exploration:
    """Rank a table's columns by how closely each follows the outcome, before any model.

    Parameters
    ----------
    $data
    target : str
        A column's name, an expression such as `"log(price)"`, or a whole formula.
    task : {"regression", "classification"}, optional
        The kind of outcome. By default a number is regression unless it has two values.

    Returns
    -------
    Exploration
        The ranking, with a `table` and a `plot`.

    Examples
    --------
    $diamonds
    >>> yg.explore(diamonds, "price ~ carat + depth").table["column"].to_list()
    ['carat', 'depth']
    """
    table = Table.of(data)
    found = learn_target(Dataset(table=table), formula=formula_for(target, table.names), task=task_named(task))
    return Exploration(found.outcome, found.values, *Schema.learn_and_encode(table, found.predictors, found.rows))


def formula_for(target: str, names: list[str]) -> str:
    """The formula that predicts `target` from everything else."""
    if not isinstance(target, str):
        raise YanagiError(f"The target must be the name of one of the table's columns; got a {type(target).__name__}.")
    if not {"~", "("} & set(target) or Matcher(names).match([target])[0] != [UNMATCHED]:
        return f"{quoted(*match_names([target], names))} ~ ."
    return target if "~" in target else f"{target} ~ ."


def _as_enum(names: list[str], codes: NDArray[Any]) -> pl.Series:
    return pl.Series(names, dtype=pl.Enum(list(dict.fromkeys(names)))).gather(codes)


def _skewness(values: Floats) -> float:
    spread = values.std()
    return float((((values - values.mean()) / spread) ** 3).mean()) if spread > 0 else 0.0
