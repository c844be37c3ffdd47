"""What a step is, and the common kind that turns each of its columns into others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.data.names import unique_names
from yanagi.data.outcome import Outcome
from yanagi.data.training import Training
from yanagi.data.values import Values, level_text, values_of
from yanagi.recipes.selectors import Selector

Sources = dict[str, frozenset[str] | None]
Replacements = dict[str, list[pl.Series]]


class Fact(NamedTuple):
    """A row of a recipe's `tidy()`."""

    column: str
    statistic: str
    level: str | None = None
    value: float | None = None


@dataclass(frozen=True)
class Context:
    """What a step may know beside the frame. `training` and `outcome` are given only while it learns."""

    level_orders: Mapping[str, tuple[str, ...]]
    """The levels of the input's columns in their declared order, which a column of text cannot hold."""
    unseen: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """For the input's columns, the rows that are missing because their level is new."""
    training: Training | None = None
    outcome: Outcome | None = None
    outcome_name: str | None = None

    @property
    def weights(self) -> Floats | None:
        return None if self.training is None else self.training.weights

    def levels_of(self, series: pl.Series) -> Values:
        """A column as levels of text, in their declared order and otherwise sorted."""
        values = values_of(series, series.name).as_levels()
        text = [level_text(level) for level in values.levels]
        if values.declared:
            return values._replace(levels=tuple(text))
        known = {level: position for position, level in enumerate(self.level_orders.get(series.name, ()))}
        order = sorted(range(len(text)), key=lambda code: (known.get(text[code], len(known)), values.levels[code]))
        codes = np.append(np.argsort(np.array(order, np.intp)), -1)[values.array]
        return Values("category", codes, tuple(text[code] for code in order), declared=True)


@dataclass(frozen=True)
class Step:
    """A subclass's further fields are its settings, which a search can change."""

    name: ClassVar[str]
    columns: Selector

    @property
    def settings(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "columns"}

    def learn(self, frame: pl.DataFrame, context: Context) -> tuple[Any, pl.DataFrame]:
        """What is learned from the training rows, and those rows after the step."""
        raise NotImplementedError

    def apply(self, frame: pl.DataFrame, learned: Any, context: Context) -> pl.DataFrame:
        """New rows after the step."""
        raise NotImplementedError

    def facts(self, learned: Any) -> list[Fact]:
        """What was learned, for people."""
        raise NotImplementedError

    def trace(self, learned: Any, sources: Sources) -> Sources:
        """The original columns behind each column, after the step."""
        raise NotImplementedError

    def require_numbers(self, series: pl.Series) -> None:
        if not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
            raise YanagiError(
                f"{self.name} needs numbers, but column {series.name!r} holds {series.dtype.base_type()}. "
                "Pick columns with yanagi.numeric(), or convert it in an earlier step."
            )

    def __repr__(self) -> str:
        defaults = {each.name: each.default for each in fields(self)}
        changed = [f", {name}={value!r}" for name, value in self.settings.items() if value != defaults[name]]
        return f"{self.name}({self.columns!r}{''.join(changed)})"


@dataclass(frozen=True, repr=False)
class ColumnStep(Step):
    """Replaces each picked column, where it stands, by any number of columns.

    It learns `{column: [state, the names of its replacements]}`.
    """

    def learn_column(self, series: pl.Series, context: Context) -> Any:
        """The state for one column."""
        return None

    def convert(self, series: pl.Series, state: Any, context: Context) -> list[pl.Series]:
        """The column's replacements, under the names that they would like."""
        raise NotImplementedError

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        """The rows of `tidy()` for one column."""
        return [Fact(name, statistic, None, value) for statistic, value in state.items()]

    def learn_columns(self, frame: pl.DataFrame, names: list[str], context: Context) -> dict[str, Any]:
        """The state for each column that the step changes."""
        return {name: self.learn_column(frame.get_column(name), context) for name in names}

    def convert_columns(self, frame: pl.DataFrame, states: dict[str, Any], context: Context) -> Replacements:
        """The replacements of each column that has a state."""
        return {name: self.convert(frame.get_column(name), state, context) for name, state in states.items()}

    def learn_and_convert(
        self, frame: pl.DataFrame, names: list[str], context: Context
    ) -> tuple[dict[str, Any], Replacements]:
        """The states, and the replacements in the training rows."""
        states = self.learn_columns(frame, names, context)
        return states, self.convert_columns(frame, states, context)

    def learn(self, frame: pl.DataFrame, context: Context) -> tuple[Any, pl.DataFrame]:
        states, made = self.learn_and_convert(frame, self.columns.pick(frame.schema, context.outcome_name), context)
        wanted = (part.name for name, parts in made.items() for part in parts if part.name != name)
        fresh = iter(unique_names(wanted, [*frame.columns, context.outcome_name or ""]))
        learned = {
            name: [states[name], [name if part.name == name else next(fresh) for part in parts]]
            for name, parts in made.items()
        }
        return learned, _replaced(frame, made, learned)

    def apply(self, frame: pl.DataFrame, learned: Any, context: Context) -> pl.DataFrame:
        made = self.convert_columns(frame, {name: state for name, (state, _) in learned.items()}, context)
        return _replaced(frame, made, learned)

    def facts(self, learned: Any) -> list[Fact]:
        return [fact for name, (state, outputs) in learned.items() for fact in self.column_facts(name, state, outputs)]

    def trace(self, learned: Any, sources: Sources) -> Sources:
        return sources | {output: sources[name] for name, (_, outputs) in learned.items() for output in outputs}


def _replaced(frame: pl.DataFrame, made: Replacements, learned: dict[str, Any]) -> pl.DataFrame:
    columns = []
    for old in frame.columns:
        if old in made:
            named = zip(made[old], learned[old][1], strict=True)
            columns += [part if part.name == name else part.alias(name) for part, name in named]
        else:
            columns.append(frame.get_column(old))
    if not columns:
        raise YanagiError("The recipe leaves no predictor. Drop fewer columns.")
    return pl.DataFrame(columns)


def unnamed(series: pl.Series) -> pl.Series:
    """Most methods of a series look it up by name, and read a name such as `*` or `^a$` as a pattern."""
    return series.alias("")


def numbers_of(series: pl.Series) -> NDArray[Any]:
    """A column of numbers, booleans or dates as floats, with NaN for a gap. It may be the column's own memory.

    Steps compute in NumPy, since each call of a Polars series plans a query, which tells on a wide table.
    """
    return values_of(series, series.name).array


def computed(frame: pl.DataFrame, names: Iterable[str], expression: pl.Expr) -> list[pl.Series]:
    """An expression of `pl.all()` on these columns, in one query. The results are numbered, not named."""
    numbered = pl.DataFrame([frame.get_column(name).alias(str(j)) for j, name in enumerate(names)])
    return numbered.select(expression).get_columns()
