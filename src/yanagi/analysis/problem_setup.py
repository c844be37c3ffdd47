"""From `analyze`'s arguments to a problem that can be tested honestly."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from yanagi.analysis.exposure import among_the_exposed, implies_an_exposure, with_exposure
from yanagi.analysis.problem import Problem
from yanagi.analysis.screening import copies, identifies_rows, named_like_an_id, shared_levels
from yanagi.analysis.text_columns import find_text, note_on_text, with_text_settled
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.translation import Message
from yanagi.core.types import ColumnLike, Label, TableLike
from yanagi.core.wording import listing
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.preparation import learn_target
from yanagi.data.fitting.training import read_groups, read_time
from yanagi.data.formula.expression import disguise
from yanagi.data.formula.parsing import parse_formula
from yanagi.data.frames.conversion import to_polars
from yanagi.data.frames.table import Table, take_rows, to_series
from yanagi.data.frames.values import is_pandas
from yanagi.data.names import match_names
from yanagi.explain.exploration.explore import formula_for
from yanagi.report.cautions import Caution
from yanagi.tasks.classification.task import Classification
from yanagi.tasks.registry import suggestion_for, task_named

_FEWEST_ROWS = 10
_FEWEST_UNITS = 3
_TO_KEEP = Message(
    "A level of fewer than {fewest} rows may name a person, and would stand in the model's file. To keep such levels, "
    "name the column in the formula.",
    fewest=FEWEST_ROWS_TO_NAME,
)


def set_up_problem(
    data: TableLike,
    target: str | None,
    formula: str | None,
    *,
    drop: Sequence[str],
    keep: Sequence[str],
    text: Sequence[str] = (),
    detects_text: bool = True,
    weights: ColumnLike | None,
    group: ColumnLike | None,
    time: ColumnLike | None,
    task: str | None,
    positive: Label | None,
    exposure: str | None = None,
) -> tuple[Problem, list[str]]:
    """The problem that `analyze`'s arguments describe, and notes on what was left out or kept together."""
    asked = target if formula is None else formula
    if asked is None or (target is not None and formula is not None):
        raise YanagiError("Say what to predict with either a target (--target) or a formula (--formula), not both.")
    if group is not None and time is not None:
        raise YanagiError(
            "The rows can be divided by group or by time, not by both. To predict later rows, give the time (--time), "
            "and drop the group's column (--drop) if those rows are of new groups. To predict new groups in the same "
            "period, give the group (--group)."
        )
    table = Table.of(data)
    table.check_aligned(weights=weights, group=group, time=time)
    frame = to_polars(table)
    formula = formula_for(asked, frame.columns)
    drop = match_names(drop, frame.columns)
    keep = match_names(keep, frame.columns)
    weights = _as_in_table(weights, frame)
    group = _as_in_table(group, frame)
    time = _as_in_table(time, frame)
    reserved = [name for name in (weights, group) if isinstance(name, str)]
    outcome = parse_formula(formula, frame.columns, reserved).outcome
    if outcome is None:
        raise YanagiError(f"The formula {formula!r} names no outcome. Put it on the left, as in 'price ~ .'.")
    if exposure is not None:
        formula = with_exposure(formula, exposure, frame.columns, [*drop, *reserved])
    formula = _without(formula, [*drop, *reserved], frame.columns)
    _check_kept(keep, drop, parse_formula(formula, frame.columns).predictors)
    task_type = task_named(task, exposure is not None)
    labels = _labels_that_are_not_text(data, outcome.value) if outcome.is_column else None
    if labels is not None:
        frame = frame.with_columns(labels)
        task_type = Classification if task is None and exposure is None else task_type
    weighted = Dataset.of(frame, sample_weight=weights)
    found = learn_target(weighted, formula, task=task_type, positive=positive)
    if task is None and implies_an_exposure(found):
        with collected():  # the first reading has given these warnings
            found = learn_target(weighted, formula, task=task_named(None, has_exposure=True), positive=positive)
    n_left_out = len(frame) - len(found.values)
    found, unexposed = among_the_exposed(found, frame)
    groups = read_groups(frame, group, found.rows)
    times = read_time(frame, time, found.rows)
    rows = np.arange(len(frame)) if found.rows is None else found.rows
    notes = [notice.as_message() for notice in unexposed]
    if n_left_out:
        cause = Message("no outcome") if weights is None else Message("no outcome or a weight of 0")
        notes.append(Message("Left out {n_rows:counted row} with {cause}.", n_rows=n_left_out, cause=cause))
    if len(rows) < len(frame):
        frame = take_rows(frame, rows)
    suggestion = suggestion_for(found.outcome, found.values, found.predictors) if task is None else None
    if suggestion is not None:
        notes.append(Caution(analyst=suggestion.as_message()))

    plain = [name for name in found.predictors if name not in found.formula.columns_in_functions]
    text = find_text(table, frame, plain, asked=match_names(text, frame.columns), kept=keep, detects=detects_text)
    frame = with_text_settled(frame, text)
    if text:
        notes.append(Caution(analyst=note_on_text(text)))
    named = {*_named_in(formula), *keep, *text}
    ids = _ids(frame, found.predictors, named)
    if ids:
        formula = _without(formula, ids, frame.columns)
        note = Message(
            "Left out {names:quoted}: a different value in nearly every row, like an id, says nothing of new rows. "
            "To keep such a column, name it in the formula.",
            names=ids,
        )
        notes.append(Caution(analyst=note))
    screened = {name: shared_levels(frame[name]) for name in found.predictors if name not in {*named, *ids}}
    shared = {name: levels for name, levels in screened.items() if levels}
    all_rare = [name for name, levels in screened.items() if levels == []]
    if all_rare:
        formula = _without(formula, all_rare, frame.columns)
        note = Message("Left out {names:quoted}: every level is rare. {why}", names=all_rare, why=_TO_KEEP)
        notes.append(Caution(analyst=note))
    if shared:
        note = Message(
            "In {names:quoted}, the model takes as missing each rare level. {why}", names=list(shared), why=_TO_KEEP
        )
        notes.append(Caution(analyst=note))
    predictors = [name for name in found.predictors if name not in {*ids, *all_rare}]
    if not predictors:
        raise YanagiError(" ".join([f"No column is left to predict {found.outcome.label!r} from.", *notes]))
    declared = _declared_levels(data, [name for name in predictors if name not in {*shared, *text}])
    problem = Problem(
        dataset=Dataset(table=Table(frame), sample_weight=found.weights, groups=groups, time=times, positions=rows),
        formula=formula,
        predictors=predictors,
        outcome=found.outcome,
        truth=found.values,
        units=groups,
        declared=declared,
    )
    if groups is None and times is None:
        units = copies(problem.compared_cells, found.values)
        if units is not None:
            problem = replace(problem, units=units)
            note = Message(
                "Found {count:counted exact repeat} of other rows. Copies stayed on one side of every split, so that "
                "they do not flatter the score.",
                count=int(len(units) - 1 - units.max()),
            )
            notes.append(Caution(analyst=note))
        notes += _repeated_ids(frame, predictors)
    _check(problem, positive)
    if shared:
        problem = replace(problem, shared_levels=shared)
    return problem, notes


def _as_in_table(role: ColumnLike | None, frame: pl.DataFrame) -> ColumnLike | None:
    """A column's name as the table spells it. Anything else stays as it is."""
    return match_names([role], frame.columns)[0] if isinstance(role, str) else role


def _check_kept(keep: Sequence[str], drop: Sequence[str], used: Collection[str]) -> None:
    both = [name for name in keep if name in drop]
    if both:
        raise YanagiError(f"{listing(both)} is to be both dropped and kept. Choose one.")
    unused = [name for name in keep if name not in used]
    if unused:
        raise YanagiError(f"{listing(unused)} is to be kept, but the formula leaves it out, or it is no predictor.")


def _labels_that_are_not_text(data: Any, name: str) -> pl.Series | None:
    """A pandas category of numbers or booleans in its own type, since a category in Polars is always text."""
    if not is_pandas(data, "DataFrame"):
        return None
    values = Table(data).values(name)
    if not values.levels or isinstance(values.levels[0], str):
        return None
    return to_series(values._replace(kind="category"), name)


def _declared_levels(data: Any, predictors: list[str]) -> Any:
    """The unordered pandas categories of text that list their levels in an order of their own, or None."""

    def has_own_order(dtype: Any) -> bool:
        if not is_pandas(dtype, "CategoricalDtype") or dtype.ordered:
            return False
        return bool(dtype.categories.inferred_type == "string" and not dtype.categories.is_monotonic_increasing)

    dtypes = data.dtypes if is_pandas(data, "DataFrame") else {}
    names = [name for name in predictors if has_own_order(dtypes.get(name))]
    return data[names] if names else None


def _without(formula: str, names: Sequence[str], columns: list[str]) -> str:
    """The formula less these columns."""
    parsed = parse_formula(formula, columns)
    clash = [name for name in names if parsed.outcome and name in parsed.outcome.columns]
    if clash:
        raise YanagiError(f"{listing(clash)} is the outcome, so it cannot be dropped, or give the weights or groups.")
    terms = [term for term in parsed.terms if any(name in factor.columns for factor in term for name in names)]
    return " - ".join([formula, *(":".join(factor.text for factor in term) for term in terms)])


def _ids(frame: pl.DataFrame, predictors: list[str], kept: set[str]) -> list[str]:
    ids = [name for name in predictors if name not in kept and identifies_rows(frame[name])]
    if len(ids) == len(predictors):  # a running number that stands alone is meant as a trend
        return [name for name in ids if not frame[name].dtype.is_integer()]
    return ids


def _named_in(formula: str) -> set[str]:
    """The columns that a formula spells out, rather than takes in by its dot."""
    aliases: dict[str, str] = {}
    disguise(formula, aliases)
    return {key[1:] for key in aliases if key.startswith("v")}


def _repeated_ids(frame: pl.DataFrame, predictors: list[str]) -> list[str]:
    return [
        Caution(
            reader=Message(
                "{name!r} looks like an id that several rows share, so the score holds for those already seen.",
                name=name,
            ),
            analyst=Message("To test on new ones, give it as the group (--group)."),
        )
        for name in predictors
        if named_like_an_id(name) and _FEWEST_ROWS <= frame[name].alias("").n_unique() < len(frame)
    ]


def _check(problem: Problem, positive: Label | None) -> None:
    label = problem.outcome.label
    if len(problem) < _FEWEST_ROWS:
        raise YanagiError(
            f"Comparing and testing models takes at least {_FEWEST_ROWS} rows with an outcome; "
            f"the table has {len(problem)}."
        )
    if problem.truth.min() == problem.truth.max():
        raise YanagiError(f"{label!r} is the same in every row, so there is nothing to predict.")
    if positive is not None and problem.outcome.task.positive is None:
        raise YanagiError(f"A positive class (--positive) is for an outcome of two classes, which {label!r} is not.")
    if problem.n_classes > max(_FEWEST_ROWS, len(problem) / 2):
        raise YanagiError(
            f"{label!r} has {problem.n_classes:,} classes in {len(problem):,} rows, so it looks like an id or free "
            "text. Choose another target, or merge its rare classes."
        )
    for units, noun in ((problem.units, "groups or distinct rows"), (problem.time, "distinct times")):
        if units is None:
            continue
        count = len(np.unique(units))
        if count <= _FEWEST_UNITS:
            raise YanagiError(
                f"Comparing and testing models takes more than {_FEWEST_UNITS} {noun}; there are {count}."
            )
