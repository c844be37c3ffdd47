"""Reading an outcome of two labels as 0 or 1, as R's `glm` does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Indices, Label
from yanagi.core.wording import listing
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.expression import Expression, parse_expression
from yanagi.data.frames.values import LEVELLED, Values
from yanagi.tasks.base import Task
from yanagi.tasks.regression.task import Regression


class Events(Regression):
    """It only reads. What it learns is a plain regression, of labels as `I(status == 'late')`."""

    @classmethod
    def accepts(cls, other: type[Task]) -> bool:
        return Regression.accepts(other)

    @classmethod
    def learn(
        cls, expression: Expression, values: Values, rows: Indices | None = None, positive: Label | None = None
    ) -> tuple[Outcome, NDArray[Any]]:
        if values.kind not in LEVELLED:
            return Regression.learn(expression, values, rows, positive)
        codes = values.take(rows).array
        present = np.unique(codes[codes >= 0]).tolist()
        if not values.declared:
            present.sort(key=values.levels.__getitem__)
        labels = [values.levels[code] for code in present]
        if len(labels) != 2:
            raise YanagiError(
                f"A binomial outcome has two labels, but {expression.label!r} has {listing(labels)}. Write "
                f"I({expression.text} == 'the event') as the formula's outcome, or use LogisticRegression."
            )
        event = parse_expression(f"I({expression.text} == {labels[-1]!r})")
        happened = np.where(values.missing, np.nan, values.array == present[-1])
        return Regression.learn(event, Values("number", happened), rows, positive)
