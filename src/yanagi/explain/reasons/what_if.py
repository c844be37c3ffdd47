"""One row's prediction before and after a change to some of its cells."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, collected, warn
from yanagi.core.number_format import amount_text, percent
from yanagi.core.terminal import aligned, fit_to_print, printable
from yanagi.core.types import PredictorLike, TableLike
from yanagi.core.wording import counted, listing
from yanagi.data.frames.conversion import frame_of, to_polars
from yanagi.data.frames.table import Table, take_rows
from yanagi.data.frames.values import Level, level_text
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.reasons.changes import changed_cell
from yanagi.explain.reasons.effects import Unit
from yanagi.explain.reasons.leading import reasons_of_rows
from yanagi.explain.reasons.phrases import cell_texts, effect_texts
from yanagi.explain.reasons.unusual import unusual
from yanagi.explain.subject import dressed
from yanagi.models import internals
from yanagi.models.base import Model

_USUAL_LEVEL = 0.9


@documented(EXPLAINING)
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class WhatIf:
    """One row before and after a change, as `what_if` returns it.

    Attributes
    ----------
    table : polars.DataFrame
        A row `when` it is `before` and one for `after`, with the `prediction`. A number is in the outcome's own units,
        with the `low` and `high` of its interval if the model has intervals. A class comes with each probability.
    before, after : float
        The predictions. For classes, they are the probability of `class_`.
    difference : float
        `after` less `before`.
    class_ : label or None
        The positive class of two, or of more the likeliest one before the change.
    changes : polars.DataFrame
        Each changed `feature`, with its cell `before` and `after` as text.
    reasons : polars.DataFrame
        As `Reasons.table`, with `when` in place of `row`. Of many classes, each side's are for its own likeliest one.
    unusual : list of str
        How the changed row is unlike those of training. It is empty if it is like them.

    Examples
    --------
    $fitted
    >>> yg.what_if(model, test[:1], {"carat": "+10%"}).difference > 0
    True
    """

    table: pl.DataFrame
    changes: pl.DataFrame
    reasons: pl.DataFrame
    unusual: list[str]
    class_: Level | None
    _model: Model
    _level: float

    @property
    def before(self) -> float:
        """The prediction for the row as it is, or the probability of `class_`."""
        return self._figures[0]

    @property
    def after(self) -> float:
        """The same for the changed row."""
        return self._figures[-1]

    @property
    def difference(self) -> float:
        """`after` less `before`."""
        return self.after - self.before

    @property
    def _figures(self) -> list[float]:
        return self._figures_of(self.class_)

    def _figures_of(self, class_: Level | None) -> list[float]:
        classes = self._model.outcome_.classes
        column = self.table["prediction"] if classes is None else self.table[:, 2 + classes.index(class_)]
        return column.to_list()

    __str__ = fit_to_print

    def __repr__(self) -> str:
        is_changed = not self.changes.is_empty()
        lines = [printable(f"{name}: {before} -> {after}") for name, before, after in self.changes.rows()]
        table = self.table if is_changed else self.table.head(1)
        described = self._described(table)
        rows = [[label, *cells] for label, cells in described.items()]
        lines.append(aligned(["", *(table["when"] if is_changed else [""])], rows, ()).strip("\n"))
        if is_changed:
            unit: Unit = "amount" if self.class_ is None else "points"
            moved = effect_texts(np.array([self.difference]), unit, self._model)[0]
            what = "prediction" if self.class_ is None else f"probability of {level_text(self.class_)}"
            lines.append(printable(f"The {what} changes by {moved}."))
        if self.unusual:
            lines.append(f"The {'changed ' if is_changed else ''}row is unlike any in training:")
        return "\n".join([*lines, *(printable(f"  - {cause}") for cause in self.unusual)])

    def _described(self, table: pl.DataFrame) -> dict[str, list[str]]:
        """Each line's label, and its text before and after."""
        name = self._model.outcome_.name
        if self.class_ is None:
            lines = {name: [amount_text(value) for value in table["prediction"]]}
        else:
            lines = {name: [level_text(value) for value in table["prediction"]]}
            explained = table["prediction"].to_list() if self._model.outcome_.n_classes > 2 else [self.class_]
            for class_ in explained:
                lines[f"probability of {level_text(class_)}"] = list(
                    map(percent, self._figures_of(class_)[: len(table)])
                )
            if len(set(explained)) > 1:
                lines["reasons for"] = lines[name]
        if self._model.outcome_.exposure is not None:
            lines[self._model.outcome_.task.per_exposure.name] = list(map(amount_text, table["prediction_rate"]))
        if "low" in table.columns and self.class_ is None:
            ends = table.select("low", "high").rows()
            lines[f"{percent(self._level)} range"] = [
                f"{amount_text(low)} to {amount_text(high)}" for low, high in ends
            ]
        texts = {(when, rank): text for when, rank, text in self.reasons.select("when", "rank", "text").rows()}
        for rank in sorted({rank for _, rank in texts}):
            lines[f"reason {rank}"] = [texts.get((when, rank), "") for when in table["when"]]
        return lines


@documented(EXPLAINING)
def what_if(
    model: PredictorLike,
    data: TableLike | Mapping[str, Any],
    changes: Mapping[str, Any],
    *,
    row: int | None = None,
    n: int = 3,
    level: float | None = None,
    background: TableLike | None = None,
) -> WhatIf:
    """Predict one row before and after a change to some of its cells, with its range and its reasons.

    It warns if the changed row is unlike any in training. The answer is the model's, which shows what goes with such a
    change in the data, and need not be what the change would cause.

    Parameters
    ----------
    $model
    data : table or dict
        The row, as a table of one row or a dict of its cells; or a table and a `row`.
    changes : dict
        For each column to change, its new value, or None for a missing one. A column of numbers also takes a step as
        text: `"+300"`, `"-10%"` or `"*2"`. A date takes days, as in `"+30"`.
    row : int, optional
        The row's position in `data`, from 0.
    n : int, default=3
        The most reasons on each side.
    level : float, optional
        Of the range around a number. By default it is 0.9, if the model has intervals.
    background : table, optional
        As for `reasons`.

    Returns
    -------
    WhatIf
        The two predictions. It prints them side by side.

    Examples
    --------
    $fitted
    >>> result = yg.what_if(model, test, {"color": "D", "carat": "+0.1"}, row=0)
    >>> result.table["when"].to_list()
    ['before', 'after']
    """
    if not isinstance(changes, Mapping):
        raise YanagiError(
            f"changes must be a dict of columns and new values, as in {{'area': '+300'}}; got {changes!r}."
        )
    table = Table.of(_as_table(data))
    model = dressed(model, table, other=background, keeps_exposure=True)
    if level is not None and not model.outcome_.task.has_intervals:
        if not model.outcome_.n_classes:
            raise YanagiError(f"{model.outcome_.task.no_intervals} Leave out level.")
        raise YanagiError(f"level is for a numeric outcome, but {model.outcome_.label!r} has classes. Leave it out.")
    schema = model.schema_
    one = to_polars(take_rows(table.data, np.array([_position(row, table.n_rows)])))
    before = pl.DataFrame(dict(zip(schema.names, one.select(schema.names_in(table, "the model")), strict=True)))
    cells = model.encode(before).to_matrix()[0]
    changed = [schema.index(name) for name in changes]
    after = before.with_columns(changed_cell(schema, j, cells[j], changes[schema.names[j]]) for j in changed)
    model = dressed(model, Table(after), keeps_exposure=True)
    with collected():  # `unusual` speaks for the changed row
        sides = {"before": before, "after": after}
        notices = unusual(model, model.encode(after).to_matrix()[0], changed)
        predicted = pl.concat(_predicted(model, frame, when, level) for when, frame in sides.items())
        tables = reasons_of_rows(model, [Table(before), Table(after)], n, background)
        why = [own.with_columns(row=pl.lit(when)) for when, own in zip(sides, tables, strict=True)]
        texts = {when: [_cell_text(model, frame, j) for j in changed] for when, frame in sides.items()}
        class_ = _class_of_interest(model, before)
    if notices:
        warn(Notice("row_unlike_training", causes=" ".join(map(str, notices))))
    return WhatIf(
        table=predicted,
        changes=pl.DataFrame({"feature": list(changes), **texts}, dict.fromkeys(["feature", *sides], pl.String)),
        reasons=pl.concat(why).rename({"row": "when"}),
        unusual=list(map(str, notices)),
        class_=class_,
        _model=model,
        _level=level or _USUAL_LEVEL,
    )


def _as_table(data: Any) -> Any:
    is_one_row = isinstance(data, Mapping) and not any(np.ndim(cell) for cell in data.values())
    return {name: [cell] for name, cell in data.items()} if is_one_row else data


def _position(row: int | None, n_rows: int) -> int:
    if row is None and n_rows > 1:
        raise YanagiError(f"what_if takes one row, but the table has {counted(n_rows, 'row')}. Choose one with row=.")
    check_number("row", row, at_least=0, below=n_rows, whole=True, also=(None,))
    return row or 0


def _predicted(model: Model, frame: pl.DataFrame, when: str, level: float | None) -> pl.DataFrame:
    outcome = model.outcome_
    predictions = internals.predictions_of(model, frame)
    if np.isnan(predictions).any():
        unknown = [model.schema_.names[j] for j in np.flatnonzero(np.isnan(model.encode(frame).to_matrix()[0]))]
        raise YanagiError(
            f"The model has no prediction {when} the change, as it cannot take a missing value or a new level."
            + (f" The row has one in {listing(unknown)}." if unknown else "")
            + ("" if outcome.exposure is None else f" {outcome.exposure} must be above 0.")
        )
    decisions = internals.decisions_of(model, frame, predictions)
    scale = "original" if outcome.transformed and outcome.inverse else None
    columns = outcome.task.result_columns("prediction", outcome.rescale(predictions, scale), decisions)
    columns |= internals.rate_columns(model, "prediction", frame)
    if outcome.task.has_intervals:
        try:
            columns["low"], columns["high"] = model.predict_interval(frame, level or _USUAL_LEVEL, scale=scale).T
        except YanagiError:  # a model with no held-out errors has no range, which matters only if one was asked for
            if level is not None:
                raise
    return frame_of({"when": pl.Series([when]), **columns})


def _class_of_interest(model: Model, before: pl.DataFrame) -> Level | None:
    outcome = model.outcome_
    if outcome.classes is None or outcome.task.positive is not None:
        return outcome.task.positive
    return outcome.classes[int(internals.predictions_of(model, before).argmax())]


def _cell_text(model: Model, frame: pl.DataFrame, j: int) -> str:
    column = model.schema_[j]
    levels = Table(frame).values(column.name) if column.has_levels or column.is_nominal else None
    return cell_texts(model.schema_, j, model.encode(frame).column(j).astype(np.float64), levels)[0]
