"""Running a recipe's steps: once to learn them from the training rows, and then on any rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_COLUMNS, check_limit
from yanagi.core.types import Floats
from yanagi.data.column import UNSEEN
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.training import Training
from yanagi.data.formula.expression import Expression
from yanagi.data.frames.origin import Origin
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import Values
from yanagi.data.names import no_such_column, unique_names
from yanagi.data.schema import Schema
from yanagi.data.text.texts import texts_of
from yanagi.recipes.steps import Context, Fact, Step
from yanagi.recipes.steps.base import Sources
from yanagi.recipes.steps.numbers import Log, Normalize, mean_and_deviation
from yanagi.recipes.steps.text import read_as_text
from yanagi.recipes.variables import Levels, Untouched, Variables, n_rows_of, to_frame


class Baked(Table):
    """The predictors after the steps, with what a Polars frame cannot hold: the order of levels, and new ones."""

    named = True
    is_sparse = False
    indexed = None

    def __init__(self, variables: Variables, context: Context, codes: Mapping[str, Floats]) -> None:
        """`codes` are those from before the steps, for the columns that held new levels."""
        check_limit(len(variables), MOST_COLUMNS, "columns", "Make fewer in the recipe.")
        self.variables = variables
        self.context = context
        self.codes = codes
        self.names = list(variables)
        self.n_rows = n_rows_of(variables)
        self.n_columns = len(variables)
        self._origin = Origin()

    @cached_property
    def data(self) -> pl.DataFrame:
        """A model reads `values`, so the frame is made only if it is asked for."""
        return to_frame(self.variables)

    def frame_from(self, table: Table, inputs: Schema) -> pl.DataFrame:
        """`data`, which shares with the table that was baked those columns that no step changed."""
        if inputs.array_width or not isinstance(table.data, pl.DataFrame):  # an array's columns go by position
            return self.data
        series = dict(zip(table.names, table.data.get_columns(), strict=True))
        return to_frame(self.variables, {name: series[name] for name in inputs.names if name in series})

    @property
    def origin(self) -> Origin:
        return self._origin

    def inherit(self, origin: Origin) -> None:
        """The columns that no step changed keep their spellings, which may call them free text."""
        untouched = [name for name, variable in self.variables.items() if isinstance(variable, Untouched)]
        self._origin = replace(origin.only(untouched), open_text={})

    def values(self, name: str) -> Values:
        if name not in self.variables:
            raise no_such_column([name], self.names)
        variable = self.variables[name]
        return self.context.levels_of(variable) if variable.dtype == pl.String else variable.values

    def several(self, names: Collection[str], n_jobs: int | None = None) -> list[Values]:
        return [self.values(name) for name in names]

    def encoded(self, schema: Schema) -> Columns:
        """As `schema.encode` would give it, had the new levels not become missing values on the way."""
        columns = schema.encode(self)
        marked = {}
        for j, column in enumerate(schema):
            if column.has_levels and column.name in self.context.unseen:
                new = self.context.unseen[column.name] & np.isnan(columns.column(j))
                # A new level's code tells its place among the old ones, which holds if no step changed those.
                same_levels = column.levels == self.context.level_orders[column.name]
                marked[j] = np.where(new, self.codes[column.name] if same_levels else UNSEEN, columns.column(j))
        return columns.replace(marked) if marked else columns


def steps_on_outcome(steps: Sequence[Step], name: str | None) -> list[Step]:
    """The steps that name the outcome."""
    named = [step for step in steps if name is not None and step.columns.holds(name, None)]
    for k, step in enumerate(named, 1):
        if not (isinstance(step, Log) or (isinstance(step, Normalize) and k == len(named))):
            raise YanagiError(
                f"{step.name} cannot take the outcome {name!r}. Only log can, and last of all normalize; "
                "write any other transform in the formula, as in 'sqrt(y) ~ .'."
            )
    return named


def logged(expression: Expression, steps: Sequence[Step]) -> Expression:
    """The outcome after the log steps, as a formula would write it. So it is labelled and undone in the same way."""
    for step in steps:
        if isinstance(step, Log):
            if step.offset:
                offset = Expression("<constant>", abs(np.asarray(step.offset).item()))
                expression = Expression("+" if step.offset > 0 else "-", None, (expression, offset))
            function = {None: "log", 2.0: "log2", 10.0: "log10"}.get(step.base)
            base = () if function else (Expression("<constant>", np.asarray(step.base).item()),)
            expression = Expression(function or "log", None, (expression, *base))
    return expression


@dataclass(frozen=True, eq=False)
class Baker:
    """Steps and what each learned, for columns that `schema` has encoded."""

    schema: Schema
    steps: tuple[Step, ...]
    learned: Sequence[Any] = ()
    outcome_scaling: tuple[float, float] | None = None
    """The outcome's mean and deviation, if a step normalises it."""

    def __post_init__(self) -> None:
        """A frame that is built from series cannot keep an empty name, which Polars gives to a CSV file's index."""
        names = self.schema.names
        if "" in names:
            columns = list(self.schema)
            j = names.index("")
            columns[j] = replace(columns[j], name=unique_names([f"column_{j}"], names)[0])
            object.__setattr__(self, "schema", replace(self.schema, columns=tuple(columns)))

    @classmethod
    def learn(
        cls,
        steps: tuple[Step, ...],
        schema: Schema,
        training: Training,
        outcome: Outcome | None,
        outcome_name: str | None,
    ) -> tuple["Baker", Baked]:
        """Learn each step from the rows as the earlier steps left them. Returns those rows too."""
        baker = cls(schema, steps)
        learned = []
        scaling = None
        variables, context = baker._before_steps(training.features)
        learning = replace(context, training=training, outcome=outcome, outcome_name=outcome_name)
        for step in steps:
            state, variables = step._learn(variables, learning)  # noqa: SLF001
            learned.append(state)
        if any(isinstance(step, Normalize) for step in steps_on_outcome(steps, outcome_name)):
            scaling = mean_and_deviation(training.outcome, training.weights)
        return cls(schema, steps, learned, scaling), Baked(variables, context, {})

    def bake(self, columns: Columns) -> Baked:
        """Replay the steps."""
        variables, context = self._before_steps(columns)
        for step, learned in zip(self.steps, self.learned, strict=True):
            variables = step._apply(variables, learned, context)  # noqa: SLF001
        codes = {name: columns.column(self.schema.index(name)) for name in context.unseen}
        return Baked(variables, context, codes)

    @cached_property
    def _level_orders(self) -> dict[str, tuple[str, ...]]:
        return {column.name: column.level_texts for column in self.schema if column.has_levels}

    @cached_property
    def _open_text(self) -> frozenset[str]:
        return frozenset(column.name for column in self.schema if column.is_open and read_as_text(self.steps, column))

    def _before_steps(self, columns: Columns) -> tuple[Variables, Context]:
        """Whatever type the user's table has, the steps see the same columns."""
        variables: Variables = {}
        unseen = {}
        texts = texts_of(columns)
        for j, column in enumerate(self.schema):
            if j in texts and column.name in self._open_text:
                variables[column.name] = Levels(column.name, texts[j].to_values())
                continue
            encoded = columns.column(j)
            variables[column.name] = Untouched(column, encoded)
            if column.has_levels and np.signbit(encoded).any():
                new = np.signbit(encoded) & np.isnan(encoded)
                if new.any():
                    unseen[column.name] = new
        return variables, Context(level_orders=self._level_orders, unseen=unseen, open_text=self._open_text)

    def scaled(self, outcome: Floats) -> Floats:
        """The outcome as the steps leave it, from its stated scale."""
        mean, deviation = self.outcome_scaling or (0, 1)
        return (outcome - mean) / deviation if self.outcome_scaling else outcome

    def unscaled(self, outcome: Floats) -> Floats:
        """The reverse of `scaled`."""
        mean, deviation = self.outcome_scaling or (0, 1)
        return outcome * deviation + mean if self.outcome_scaling else outcome

    def trace(self, sources: Sources) -> Sources:
        """The original columns behind each baked one, given those behind the steps' input."""
        for step, learned in zip(self.steps, self.learned, strict=True):
            sources = step._trace(learned, sources)  # noqa: SLF001
        return sources

    def facts(self, outcome_name: str | None) -> pl.DataFrame:
        """A row for each thing that a step learned."""
        rows = []
        on_outcome = steps_on_outcome(self.steps, outcome_name)
        for number, (step, learned) in enumerate(zip(self.steps, self.learned, strict=True), 1):
            facts = step._facts(learned)  # noqa: SLF001
            if outcome_name is not None and step in on_outcome:
                scaling = dict(zip(("mean", "sd"), self.outcome_scaling or (), strict=False))
                state = step.state if isinstance(step, Log) else scaling
                facts += [Fact(outcome_name, statistic, None, value) for statistic, value in state.items()]
            rows += [(number, step.name, *fact) for fact in facts]
        text = dict.fromkeys(("step", "column", "statistic", "level"), pl.String)
        return pl.DataFrame(rows, {"number": pl.Int64, **text, "value": pl.Float64}, orient="row")
