"""The step that replaces free text by scores of its words and letters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from yanagi.arrays.copies import find_copies
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.data.column import Column, learn_coding
from yanagi.data.frames.series import values_of
from yanagi.data.frames.values import Values, level_text
from yanagi.data.schema import Schema
from yanagi.data.text.texts import Strings, Texts
from yanagi.derive.lesson import Lesson
from yanagi.derive.text_learning import ALPHA, N_TOPICS, LearnedText, Teachers
from yanagi.derive.text_reading import TextReader
from yanagi.losses.classification import log_loss_for
from yanagi.losses.regression import HalfSquaredError
from yanagi.recipes.selectors import DETECTED_TEXT
from yanagi.recipes.steps.base import ColumnStep, Context, Fact, Replacements, Step
from yanagi.recipes.variables import Numbers, Variable, Variables

_MOST_TOPICS = 300


@dataclass(frozen=True, repr=False)
class Text(ColumnStep):
    name = "text"
    alpha: float = ALPHA
    topics: int = N_TOPICS
    random_state: int = 0

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, at_least=1e-6, at_most=1e12)
        check_number("topics", self.topics, at_least=0, at_most=_MOST_TOPICS, whole=True)
        check_number("random_state", self.random_state, at_least=0, whole=True)

    def reads(self, column: Column) -> bool:
        """Whether it picks this column of the recipe's input, whose new strings must then reach it."""
        if self.columns == DETECTED_TEXT:
            return column.kind == "text"
        return column.is_nominal and self.columns.holds(column.name, pl.String)

    def learn_and_convert(
        self, variables: Variables, names: list[str], context: Context
    ) -> tuple[dict[str, Any], Replacements]:
        """No training row's own outcome goes into its scores."""
        if self.columns == DETECTED_TEXT:
            names = [name for name in names if name in context.open_text]
        if not names:
            return {}, {}
        if context.outcome is None:
            raise YanagiError("text needs the outcome. Give the recipe a formula such as 'y ~ .', or pass y.")
        teachers = Teachers(self._lesson(context))
        classes = context.outcome.classes or ()
        endings = [f"_{level_text(classes[k])}" for k in teachers.outputs] if len(classes) > 2 else [""]
        states = {}
        made: Replacements = {}
        for name in names:
            texts = _in_fixed_order(_strings_of(variables[name]), name)
            learned = LearnedText(texts, teachers, self.alpha, self.topics, numbers=False)
            states[name] = learned.reader.to_state()
            made[name] = list(map(Numbers, _names(name, learned.reader, endings), np.array(learned.values, float)))
        return states, made

    def _lesson(self, context: Context) -> Lesson:
        rows = context.training
        assert rows is not None and context.outcome is not None
        is_flipped = rows.n_classes == 2 and context.outcome.positive == 0
        rows = replace(rows, outcome=1 - rows.outcome if is_flipped else rows.outcome, offset=None)
        if rows.groups is None:
            rows = replace(rows, groups=find_copies(rows.features, rows.outcome))
        loss = log_loss_for(rows.n_classes) if rows.n_classes else HalfSquaredError()
        return Lesson.of(rows, Schema(()), loss, self.random_state)

    def convert(self, variable: Variable, state: Any, context: Context) -> list[Variable]:
        scores = TextReader.from_state(state).read(Texts.of(_strings_of(variable))).astype(np.float64)
        return [Numbers("", own) for own in scores]

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        sizes = [Fact(name, f"grams of {each['unit']}", None, len(each["hashes"])) for each in state["projections"]]
        return sizes + [Fact(output, "added") for output in outputs]


def read_as_text(steps: Sequence[Step], column: Column) -> bool:
    """Whether any of the steps reads a column's words."""
    return any(isinstance(step, Text) and step.reads(column) for step in steps)


def _strings_of(variable: Variable) -> Values:
    series = variable.to_series()  # it leaves out the strings that no row holds, which need no scores
    if variable.dtype not in (pl.String, pl.Categorical, pl.Enum) and series.null_count() < len(series):
        raise YanagiError(f"text needs strings, but column {variable.name!r} holds {variable.dtype}.")
    return values_of(series, variable.name).as_levels()


def _in_fixed_order(strings: Values, name: str) -> Texts:
    """Polars lists distinct strings in a new order each time, which would change how the sums of a fit are rounded."""
    _, levels, codes = learn_coding(strings, name)
    return Texts.coded(codes, Strings(list(map(level_text, levels))))


def _names(name: str, reader: TextReader, endings: list[str]) -> list[str]:
    names = []
    for projection in reader.projections:
        n_topics = projection.coefficients.shape[1] - len(endings)
        names += [f"{name}_{projection.vocabulary.unit}{ending}" for ending in endings]
        names += [f"{name}_topic_{k + 1}" for k in range(n_topics)]
    return [*names, f"{name}_length"]
