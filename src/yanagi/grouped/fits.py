"""One model fitted to each group: in a batch where that can be, and otherwise one group at a time."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, collected, warn
from yanagi.core.progress import steps
from yanagi.core.types import Indices
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.training import read_new_weights
from yanagi.data.formula.parsing import parse_formula
from yanagi.data.frames.conversion import frame_of
from yanagi.data.frames.values import missing_value_for
from yanagi.grouped.groups import Groups, rows_by_group
from yanagi.models.base import Model
from yanagi.models.estimator import clone
from yanagi.models.family import family_of
from yanagi.models.internals import augmented, fit_dataset, formula_of
from yanagi.parallel.job_progress import jobs_reporting_to, report_done
from yanagi.parallel.threads import Executor, checkpoint

if TYPE_CHECKING:
    from yanagi.models.linear.batch import Batch

Keyed = tuple[Indices, pl.DataFrame]
"""A number for each row of a table, such as that of its group, and the table."""

_MOST_WARNINGS = 5


@dataclass(kw_only=True)
class GroupedFits:
    """A group is in the batch, or in `models`, or in `failures`."""

    model: Model
    rows: Dataset
    groups: Groups
    batch: "Batch | None" = None
    models: dict[int, Model] = field(default_factory=dict)
    failures: dict[int, Exception] = field(default_factory=dict)

    def fit(self, name: str, executor: Executor) -> "GroupedFits":
        formula = formula_of(self.model)
        if isinstance(formula, str):  # a mistake in it is no group's fault
            by = self.groups.keys.columns
            parse_formula(formula, list(dict.fromkeys(self.rows.table.names + by)), by)
        rows = self.rows
        with collected() as said:
            try:
                if rows.groups is None and len(self.groups) > 1:
                    self.batch = family_of(self.model).fit_groups(rows, self.groups.codes, len(self.groups))
            except YanagiError:  # the groups' own fits will show whose rows are at fault
                self.batch = None
        for notice in said if self.batch else ():
            warn(notice)
        left = np.flatnonzero(~self.batch.covers).tolist() if self.batch else list(range(len(self.groups)))
        with steps(f"Fitting {name}", len(left)) as advance, jobs_reporting_to(advance):
            results = executor.map(functools.partial(_try_group, rows, self.groups, self.model), left)
        for group, (result, _) in zip(left, results, strict=True):
            (self.failures if isinstance(result, Exception) else self.models)[group] = result
        self._warn((group, notice) for group, (_, notices) in zip(left, results, strict=True) for notice in notices)
        return self

    def _warn(self, said: Iterable[tuple[int, Notice]]) -> None:
        """Thousands of groups must not give thousands of warnings."""
        groups: dict[Notice, list[int]] = {}
        for group, notice in said:
            groups.setdefault(notice, []).append(group)
        for notice in sorted(groups, key=lambda notice: -len(groups[notice]))[:_MOST_WARNINGS]:
            found = groups.pop(notice)
            if self.groups.keys.width:
                labels = Examples.of(map(self.groups.label, found), most=3)
                warn(Notice("in_groups", column=notice.column, n_groups=len(found), groups=labels, notice=notice))
            else:
                warn(notice)
        if groups:
            warn(Notice("other_warnings", n_others=len(groups), notice=next(iter(groups))))

    @property
    def outcome(self) -> str:
        """What the models predict; empty if none could be fitted."""
        return self.batch.outcome.label if self.batch else next((m.outcome_.label for m in self.models.values()), "")

    def own(self, group: int) -> Model:
        """A group's fitted model. One in the batch is fitted again, alone."""
        if group in self.failures:
            raise YanagiError(f"The group {self.groups.label(group)!r} has no model: {self.failures[group]}")
        if group in self.models:
            return self.models[group]
        with collected():
            return fit_dataset(clone(self.model), self.rows.take(self.groups.rows[group]))

    def stacked(self, verb: Callable[[Any], Any]) -> Keyed:
        """The tables that `verb` makes of the batch and of each model, in order, with each row's group."""
        parts = [verb(self.batch)] if self.batch else []
        for group, model in self.models.items():
            table = verb(model)
            parts.append((np.full(len(table), group), table))
        return _in_order(parts)

    def _by_model(self, rows: Dataset, codes: Indices, ask: Callable[[Model, Dataset], Any]) -> list[Any]:
        """(row numbers, answer) for the rows of each group that has a model of its own."""
        answers = []
        said = list[tuple[int, Notice]]()
        for group, found in enumerate(rows_by_group(codes, len(self.groups)) if self.models else ()):
            if len(found) and group in self.models:
                checkpoint()
                with collected() as notices:
                    answers.append((found, ask(self.models[group], rows.take(found))))
                said += [(group, notice) for notice in notices]
        self._warn(said)
        return answers

    def _batched(self, codes: Indices) -> Indices:
        return np.flatnonzero(np.append(self.batch.covers, False)[codes]) if self.batch else np.arange(0)

    def predict(self, rows: Dataset, codes: Indices, scale: str | None) -> NDArray[Any]:
        """A prediction for each row, which is missing where its group has no model."""
        if self.batch and scale == "mean":  # that takes each group's own residuals
            needed = np.unique(codes[self._batched(codes)]).tolist()
            models = self.models | {group: self.own(group) for group in needed}
            return replace(self, batch=None, models=models).predict(rows, codes, scale)
        answers = self._by_model(rows, codes, lambda model, part: model.predict(part.table, scale=scale))
        found = self._batched(codes)
        if self.batch and len(found):
            batched = self.batch.predict(rows.take(found).table, codes[found])
            answers.append((found, self.batch.outcome.rescale(batched, scale)))
        kind = np.result_type(*{answer.dtype for _, answer in answers} or {float})
        if sum(len(found) for found, _ in answers) == len(codes):
            predictions = np.empty(len(codes), kind)
        else:
            answered = np.concatenate([np.empty(0, kind), *(answer for _, answer in answers)])
            predictions = np.full(len(codes), missing_value_for(answered))
        for found, answer in answers:
            predictions[found] = answer
        return predictions

    def augmented(self, rows: Dataset, codes: Indices) -> pl.DataFrame:
        """The columns that `augment` adds, with a row for each of the table's."""

        def columns_of(model: Model, part: Dataset) -> dict[str, Any]:
            if family_of(model).augments_with_weights:
                return augmented(model, part.table, part.y, part.sample_weight)
            return augmented(model, part.table, part.y)

        answers = self._by_model(rows, codes, columns_of)
        found = self._batched(codes)
        if self.batch and len(found):
            part = rows.take(found)
            if part.y is None and not part.table.has(self.batch.outcome.expression.columns):
                answers.append((found, {"fitted": self.batch.predict(part.table, codes[found])}))
            else:
                weights = read_new_weights(part.table, part.sample_weight)
                answers.append((found, self.batch.augmented(part.table, codes[found], part.y, weights)))
        parts = [(found, frame_of(added)) for found, added in answers]
        rest = np.setdiff1d(np.arange(len(codes)), np.concatenate([np.arange(0), *(found for found, _ in parts)]), True)
        return _in_order([*parts, (rest, pl.DataFrame({"fitted": pl.repeat(None, len(rest), eager=True)}))])[1]


def _try_group(rows: Dataset, groups: Groups, model: Model, group: int) -> tuple[Any, list[Notice]]:
    with collected() as said:
        try:
            return fit_dataset(clone(model), rows.take(groups.rows[group])), said
        except Exception as failure:
            return failure.with_traceback(None), []
        finally:
            report_done(1)


def _in_order(parts: list[Keyed]) -> Keyed:
    if len(parts) < 2:
        return parts[0] if parts else (np.arange(0), pl.DataFrame())
    numbers = np.concatenate([numbers for numbers, _ in parts])
    order = np.argsort(numbers, kind="stable")
    return numbers[order], pl.concat([table for _, table in parts], how="diagonal_relaxed")[order]
