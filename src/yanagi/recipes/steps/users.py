"""A user's function or scikit-learn transformer, as a step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.data.frames.conversion import to_polars
from yanagi.models.estimator import clone
from yanagi.models.foreign.calls import limited_threads
from yanagi.recipes.steps.base import Context, Step, table_of


@dataclass(frozen=True, repr=False, eq=False)
class UsersStep(Step):
    """The picked columns go in, and what comes out takes their place."""

    name = "step"
    function: Any = None
    learner: Any = None

    def __post_init__(self) -> None:
        if not (callable(self.function) or hasattr(self.function, "transform")):
            raise YanagiError(f"A step is a function of a frame, or a scikit-learn transformer; got {self.function!r}.")
        if self.learner is not None and hasattr(self.function, "transform"):
            raise YanagiError("A transformer learns in its own fit. Leave out learn=.")

    def fit_transform(self, frame: pl.DataFrame, context: Context) -> tuple[Any, Any]:
        if not hasattr(self.function, "transform"):
            return super().fit_transform(frame, context)
        transformer = clone(self.function)
        y = context.outcome and context.training and context.training.outcome
        with limited_threads(transformer):
            return transformer, _named(transformer.fit_transform(frame, y), transformer)

    def fit(self, frame: pl.DataFrame, context: Context) -> Any:
        return self.learner(frame) if self.learner else None

    def transform(self, frame: pl.DataFrame, state: Any) -> Any:
        if hasattr(self.function, "transform"):
            return _named(state.transform(frame), state)
        return self.function(frame, state) if self.learner else self.function(frame)

    def __repr__(self) -> str:
        return f"step({getattr(self.function, '__name__', self.function)}, {self.columns!r})"


def _named(made: Any, transformer: Any) -> pl.DataFrame:
    """A transformer's matrix, under the names that it has for its columns."""
    table = table_of(made)
    frame = to_polars(table)
    if not table.named and hasattr(transformer, "get_feature_names_out"):
        frame.columns = np.asarray(transformer.get_feature_names_out(), str).tolist()
    return frame
