"""Each row's leading reasons."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.progress import showing, steps
from yanagi.core.types import Floats, Indices, PredictorLike, TableLike
from yanagi.core.wording import counted
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import Values
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.probes.probe import CELLS_IN_A_BATCH
from yanagi.explain.reasons.effects import Effects, Unit, effects_of
from yanagi.explain.reasons.phrases import cell_texts, effect_texts
from yanagi.explain.result import Explanation
from yanagi.explain.subject import Subject, dressed
from yanagi.models.base import Model
from yanagi.parallel.remote import is_partitioned
from yanagi.parallel.threads import spans

_NEGLIGIBLE = 1e-9  # of a row's largest effect, below which one is a rounding error
_MOST_GIVEN_ROWS = 100


@dataclass(frozen=True, kw_only=True)
class Leading:
    """The reasons as numbers, each array (rows, reasons). A row may have fewer reasons than there are places."""

    positions: Indices
    """Of the columns, or -1 for an empty place."""
    cells: Floats
    effects: Floats
    base: Floats
    """(rows,), NaN where there is no prediction."""
    classes: Indices | None
    unit: Unit
    method: str

    @classmethod
    def of(
        cls,
        model: Model,
        columns: Columns,
        n: int,
        *,
        background: Columns | None = None,
        mean: bool = False,
        chances: Floats | None = None,
    ) -> "Leading":
        """A stretch of rows at a time, so that memory follows the reasons and not the columns.

        `chances` are the rows' probabilities, which need not be predicted again if the caller has them.
        """
        n_cells = columns.n_rows * (columns.n_columns + model.outcome_.task.n_outputs)
        stretches = spans(columns.n_rows, 1 + n_cells // CELLS_IN_A_BATCH)
        parts = []
        with steps("Reasons", len(stretches)) as advance:
            for span in stretches:
                rows = columns.take(slice(*span))
                known = None if chances is None else chances[slice(*span)]
                effects = effects_of(model, rows, background=background, mean=mean, chances=known)
                parts.append(cls._of_effects(effects, rows, n))
                advance(1)
        first = parts[0]
        return cls(
            positions=np.concatenate([part.positions for part in parts]),
            cells=np.concatenate([part.cells for part in parts]),
            effects=np.concatenate([part.effects for part in parts]),
            base=np.concatenate([part.base for part in parts]),
            classes=None if first.classes is None else np.concatenate([np.asarray(part.classes) for part in parts]),
            unit=first.unit,
            method=first.method,
        )

    @classmethod
    def _of_effects(cls, effects: Effects, columns: Columns, n: int) -> "Leading":
        is_lost = np.isnan(effects.sizes.sum(axis=1))
        sizes = np.where(is_lost[:, None], 0, effects.sizes)
        positions = np.argsort(-np.abs(sizes), axis=1, kind="stable")[:, :n]
        sizes = np.take_along_axis(sizes, positions, axis=1)
        counts = np.abs(sizes) > _NEGLIGIBLE * np.abs(sizes[:, :1])
        return cls(
            positions=np.where(counts, positions, -1),
            cells=np.take_along_axis(columns.to_matrix(), positions, axis=1),
            effects=effects.shown(sizes),
            base=np.where(is_lost, np.nan, effects.base),
            classes=effects.classes,
            unit=effects.unit,
            method=effects.method,
        )

    def take(self, rows: slice) -> "Leading":
        return replace(
            self,
            positions=self.positions[rows],
            cells=self.cells[rows],
            effects=self.effects[rows],
            base=self.base[rows],
            classes=None if self.classes is None else self.classes[rows],
        )

    def table(self, model: Model, written: Callable[[int], Values]) -> pl.DataFrame:
        """A row for each reason. `written` gives one of the model's columns as the user's table has it."""
        schema = model.schema_
        row, place = np.nonzero(self.positions >= 0)
        position = self.positions[row, place]
        cells = self.cells[row, place]
        value = pl.repeat(None, len(row), dtype=pl.String, eager=True)
        for j in np.unique(position).tolist():
            own = np.flatnonzero(position == j)
            is_level = schema[j].has_levels or schema[j].is_nominal
            levels = written(j).take(row[own]) if is_level else None
            value.scatter(own, cell_texts(schema, j, cells[own], levels))
        effects = self.effects[row, place]
        feature = pl.Series(schema.names, dtype=pl.String).gather(position)
        table = pl.DataFrame({"row": row, "rank": place + 1, "feature": feature, "value": value, "effect": effects})
        if self.classes is not None and model.outcome_.n_classes > 2:
            table = table.with_columns(model.outcome_.task.truth_column(self.classes[row]).alias("class"))
        return table.with_columns(text=feature + " = " + value + ": " + effect_texts(effects, self.unit, model))

    def columns(self, model: Model, written: Callable[[int], Values], n: int) -> dict[str, pl.Series]:
        """The same in words, as `reason_1` to `reason_n`."""
        table = self.table(model, written)
        added = {}
        for rank in range(1, n + 1):
            own = table.filter(pl.col("rank") == rank)
            empty = pl.repeat(None, len(self.positions), dtype=pl.String, eager=True)
            added[f"reason_{rank}"] = empty.scatter(own["row"], own["text"])
        return added


@documented(EXPLAINING)
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Reasons(Explanation):
    """The columns that do most to each row's prediction, as `reasons` returns them.

    Attributes
    ----------
    table : polars.DataFrame
        It has `row`, `rank` from 1, `feature`, its `value` as text, `effect`, `class` for many classes, and all of
        that in words as `text`. A column with no effect is no reason.
    unit : str
        Of `effect`. With `"points"` it adds to a probability, and 0.18 is 18 points. With `"percent"` it multiplies
        the prediction, and 0.12 is 12% more. With `"amount"` it adds to the prediction, in the outcome's own units.
    base : ndarray
        For each row, the typical prediction from which its effects start.
    method : str
        How the SHAP values were found.

    Examples
    --------
    $fitted
    >>> yg.reasons(model, test[:5]).unit
    'percent'
    """

    table: pl.DataFrame
    _leading: Leading

    @property
    def unit(self) -> str:
        """`points`, `percent` or `amount`."""
        return self._leading.unit

    @property
    def base(self) -> Floats:
        """For each row, the typical prediction from which its effects start."""
        return self._leading.base

    @property
    def method(self) -> str:
        """How the SHAP values were found."""
        return self._leading.method

    @property
    def _heading(self) -> str:
        return f"The leading reasons for {counted(len(self.base), 'row')}"

    @cached_property
    def _shown(self) -> pl.DataFrame:
        return self.table.drop("text")


@documented(EXPLAINING)
def reasons(
    model: PredictorLike, data: TableLike, n: int = 3, *, background: TableLike | None = None, progress: bool = True
) -> Reasons:
    """Name the columns that do most to each row's prediction, and say by how much.

    The effects are SHAP values, rescaled so that all of a row's lead from the base to its prediction in the outcome's
    own units. They are on the probability of the positive class of two, and of the row's likeliest class of more. A
    row's reasons are the same whatever rows come with it. Where exact values would be slow they are estimated, and
    `method` says so.

    Parameters
    ----------
    $model
    data : table
        The rows to explain.
    n : int, default=3
        The most reasons for a row. The largest effects come first, whether they raise or lower the prediction.
    background : table, optional
        Rows to compare with, in place of what the model learned of its training rows. A model that yanagi did not fit
        may need them.
    $progress

    Returns
    -------
    Reasons
        The reasons, as a `table`.

    Examples
    --------
    $fitted
    >>> yg.reasons(model, test[:1], n=1).table["feature"].to_list()
    ['carat']
    """
    check_number("n", n, at_least=1, whole=True)
    if is_partitioned(data):
        raise YanagiError("reasons takes a table in memory. Pass data.compute(), or use yanagi predict --cluster.")
    table = Table.of(data)
    model = dressed(model, table, other=background)
    given = _given_rows(model, background)
    with showing(progress):
        leading = Leading.of(model, model.encode(table), n, background=given)
    n_lost = int(np.isnan(leading.base).sum())
    if n_lost:
        warn(Notice("rows_not_explained", count=n_lost))
    return Reasons(table=_written_out(leading, model, table), _leading=leading)


def reasons_of_rows(model: Model, rows: list[Table], n: int, background: TableLike | None) -> list[pl.DataFrame]:
    """`Reasons.table` for each table of one row. They share the set-up, which is most of the time that a row takes.

    The model must have been `dressed` with each table, whose columns may differ in type from the others'.
    """
    check_number("n", n, at_least=1, whole=True)
    model = dressed(model, rows[0], other=background)
    cells = np.vstack([model.encode(row).to_matrix() for row in rows])
    with showing(False):
        leading = Leading.of(model, Columns(cells), n, background=_given_rows(model, background))
    return [_written_out(leading.take(slice(k, k + 1)), model, row) for k, row in enumerate(rows)]


def _given_rows(model: Model, background: TableLike | None) -> Columns | None:
    return None if background is None else Subject.of(model, Table.of(background), max_rows=_MOST_GIVEN_ROWS).columns


def _written_out(leading: Leading, model: Model, table: Table) -> pl.DataFrame:
    names = model.schema_.names_in(table, "the model")
    return leading.table(model, lambda j: table.values(names[j]))
