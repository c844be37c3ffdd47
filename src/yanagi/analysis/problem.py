"""What is to be predicted, from which columns and rows, and how those rows may be divided."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.analysis.screening import copies, identifies_rows, named_like_an_id
from yanagi.errors import YanagiError, counted, listing
from yanagi.explain.explore import Exploration, classifies, formula_for
from yanagi.models.base import Model
from yanagi.models.estimator import clone
from yanagi.table.conversion import like, to_polars
from yanagi.table.expression import disguise
from yanagi.table.factors import Factors
from yanagi.table.formula import parse_formula
from yanagi.table.frames import Table, to_series
from yanagi.table.names import match_names
from yanagi.table.outcome import Outcome
from yanagi.table.partition import Fold
from yanagi.table.schema import Schema
from yanagi.table.training import learn_target, read_groups, read_time
from yanagi.table.values import is_pandas
from yanagi.workflow.splits import split_rows, time_folds, vfold

Rows = NDArray[np.intp]
_FEWEST_ROWS = 10
_FEWEST_UNITS = 3


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows that have an outcome and a weight above 0, and all that goes with each."""

    data: pl.DataFrame
    formula: str
    predictors: list[str]
    outcome: Outcome
    truth: NDArray[Any]
    rows: Rows
    """Each row's position in the user's table."""
    weights: NDArray[np.float64] | None
    groups: NDArray[Any] | None
    units: NDArray[Any] | None
    """What no split divides: the groups, or else the copies of a row."""
    time: NDArray[np.float64] | None
    declared: Any
    """The user's pandas categories, if any have levels that are listed but not ranked, which Polars cannot hold."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def n_classes(self) -> int:
        return len(self.outcome.classes or ())

    def take(self, rows: Rows) -> "Problem":
        """Some of the rows."""
        by_row = {name: getattr(self, name) for name in ("data", "truth", "rows", "weights", "groups", "units", "time")}
        return replace(self, **{name: values[rows] for name, values in by_row.items() if values is not None})

    def split(self, prop: float, seed: int) -> tuple["Problem", "Problem"]:
        """Rows to learn from, and the others: the latest ones, or whole groups, in the outcome's proportions."""
        by = {"time": self.time} if self.time is not None else {"strata": self._strata, "groups": self.units}
        first, second = split_rows(len(self), prop, **by, random_state=seed)
        return self.take(first), self.take(second)

    def folds(self, most: int, seed: int) -> list[Fold]:
        """Folds that divide the rows as `split` does."""
        if self.time is not None:
            return time_folds(min(most, len(np.unique(self.time)) - 1), self.time).split(self.data)
        n_units = len(self) if self.units is None else len(np.unique(self.units))
        return vfold(min(most, n_units), strata=self._strata, groups=self.units, random_state=seed).split(self.data)

    @property
    def _strata(self) -> Any:
        return pl.Series(self.truth).cast(pl.String) if self.n_classes else self.truth

    @property
    def beside(self) -> dict[str, Any]:
        """What `fit`, `compare` and `tune` take beside the table."""
        return {"sample_weight": self.weights, "groups": self.groups, "time": self.time}

    def explored(self) -> Exploration:
        return Exploration(self.outcome, self.truth, *Schema.learn_and_encode(self.data, self.predictors))

    def infinities(self) -> str | None:
        """Where the first infinite predictor is, by the user's own row numbers. Only trees can take one."""
        formula = parse_formula(self.formula, self.data.columns)
        factors, features = Factors.learn(formula, *Schema.learn_and_encode(self.data, self.predictors))
        for j, name in enumerate(factors.features.names):
            if len(rows := self.rows[np.isinf(features.column(j))]):
                return f"{name!r} is infinite in {counted(len(rows), 'row')}, first in row {rows[0] + 1:,}"
        return None

    def fit(self, model: Model) -> Model:
        """A copy of `model`, fitted to these rows."""
        data = self.data
        if self.declared is not None:
            data = like(own := self.declared.iloc[self.rows], data)
            for name in own:
                data[name] = own[name].array
        return clone(model).fit(data, **self.beside)


def pose(
    data: Any,
    target: str | None,
    formula: str | None,
    *,
    drop: Sequence[str],
    keep: Sequence[str],
    weights: Any,
    group: Any,
    time: Any,
    task: str | None,
    positive: Any,
) -> tuple[Problem, list[str]]:
    """The problem that `analyze`'s arguments describe, and notes on what was left out or kept together."""
    if (asked := target if formula is None else formula) is None or (target is not None and formula is not None):
        raise YanagiError("Say what to predict with either a target (--target) or a formula (--formula), not both.")
    if group is not None and time is not None:
        raise YanagiError(
            "The rows can be divided by group or by time, not by both. To predict later rows, give the time (--time), "
            "and drop the group's column (--drop) if those rows are of new groups. To predict new groups in the same "
            "period, give the group (--group)."
        )
    frame = to_polars(data)
    formula = formula_for(asked, frame.columns)
    drop, keep = match_names(drop, frame.columns), match_names(keep, frame.columns)
    weights, group, time = (
        match_names([by], frame.columns)[0] if isinstance(by, str) else by for by in (weights, group, time)
    )
    reserved = [name for name in (weights, group) if isinstance(name, str)]
    if (outcome := parse_formula(formula, frame.columns, reserved).outcome) is None:
        raise YanagiError(f"The formula {formula!r} names no outcome. Put it on the left, as in 'price ~ .'.")
    formula = _without(formula, [*drop, *reserved], frame.columns)
    classify = classifies(task)
    if outcome.is_column and (labels := _labels_that_are_not_text(data, outcome.value)) is not None:
        frame, classify = frame.with_columns(labels), classify is not False
    found = learn_target(frame, None, formula, weights, classify=classify, positive=positive)
    groups, times = read_groups(frame, group, found.rows), read_time(frame, time, found.rows)
    rows = np.arange(len(frame)) if found.rows is None else found.rows
    notes = []
    if n_left_out := len(frame) - len(rows):
        cause = "no outcome" if weights is None else "no outcome or a weight of 0"
        notes.append(f"Left out {counted(n_left_out, 'row')} with {cause}.")
        frame = frame[rows]

    if ids := _ids(frame, found.predictors, {*_named_in(formula), *keep}):
        formula = _without(formula, ids, frame.columns)
        notes.append(
            f"Left out {listing(ids)}: a different value in nearly every row, like an id, says nothing of new rows. "
            "To keep such a column, name it in the formula."
        )
    if not (predictors := [name for name in found.predictors if name not in ids]):
        raise YanagiError(" ".join([f"No column is left to predict {found.outcome.label!r} from.", *notes]))
    units: Any = groups
    if groups is None and times is None:
        if (units := copies(Schema.learn_and_encode(frame, predictors)[1], found.values)) is not None:
            notes.append(
                f"Found {counted(len(units) - 1 - units.max(), 'exact repeat')} of other rows. Copies stayed on one "
                "side of every split, so that they do not flatter the score."
            )
        notes += _repeated_ids(frame, predictors)
    declared = _declared_levels(data, predictors)
    problem = Problem(
        frame, formula, predictors, found.outcome, found.values, rows, found.weights, groups, units, times, declared
    )
    _check(problem, positive)
    return problem, notes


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
    if parsed.outcome and (clash := [name for name in names if name in parsed.outcome.columns]):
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
        f"{name!r} looks like an id that several rows share, so the score holds for those already seen. "
        "To test on new ones, give it as the group (--group)."
        for name in predictors
        if named_like_an_id(name) and _FEWEST_ROWS <= frame[name].alias("").n_unique() < len(frame)
    ]


def _check(problem: Problem, positive: Any) -> None:
    label = problem.outcome.label
    if len(problem) < _FEWEST_ROWS:
        raise YanagiError(
            f"Comparing and testing models takes at least {_FEWEST_ROWS} rows with an outcome; "
            f"the table has {len(problem)}."
        )
    if problem.truth.min() == problem.truth.max():
        raise YanagiError(f"{label!r} is the same in every row, so there is nothing to predict.")
    if positive is not None and problem.n_classes != 2:
        raise YanagiError(f"A positive class (--positive) is for an outcome of two classes, which {label!r} is not.")
    if problem.n_classes > max(_FEWEST_ROWS, len(problem) / 2):
        raise YanagiError(
            f"{label!r} has {problem.n_classes:,} classes in {len(problem):,} rows, so it looks like an id or free "
            "text. Choose another target, or merge its rare classes."
        )
    for units, noun in ((problem.units, "groups or distinct rows"), (problem.time, "distinct times")):
        if units is not None and (count := len(np.unique(units))) <= _FEWEST_UNITS:
            raise YanagiError(
                f"Comparing and testing models takes more than {_FEWEST_UNITS} {noun}; there are {count}."
            )
