"""A step of the user's own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.wording import counted
from yanagi.data.conversion import to_polars
from yanagi.data.frames import Table
from yanagi.data.names import unique_names
from yanagi.models.estimator import clone
from yanagi.models.foreign.calls import limited_threads
from yanagi.recipes.steps.base import Context, Fact, Sources, Step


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

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UsersStep) and vars(self) == vars(other)

    def learn(self, frame: pl.DataFrame, context: Context) -> tuple[Any, pl.DataFrame]:
        names = self.columns.pick(frame.schema, context.outcome_name)
        given = frame[:, names]
        if hasattr(self.function, "transform"):
            state = clone(self.function)
            y = context.outcome and context.training and context.training.outcome
            with limited_threads(state):
                made = self._checked(state.fit_transform(given, y), len(frame), state)
        else:
            state = self.learner and self.learner(given)
            made = self._made(given, state)
        others = [name for name in frame.columns if name not in names]
        outputs = dict(
            zip(made.columns, unique_names(made.columns, [*others, context.outcome_name or ""]), strict=True)
        )
        learned = {"inputs": names, "state": state, "outputs": outputs}
        return learned, _joined(frame, made, learned)

    def apply(self, frame: pl.DataFrame, learned: Any, context: Context) -> pl.DataFrame:
        return _joined(frame, self._made(frame[:, learned["inputs"]], learned["state"]), learned)

    def _made(self, given: pl.DataFrame, state: Any) -> pl.DataFrame:
        if hasattr(self.function, "transform"):
            return self._checked(state.transform(given), len(given), state)
        return self._checked(self.function(given, state) if self.learner else self.function(given), len(given), None)

    def _checked(self, made: Any, n_rows: int, transformer: Any) -> pl.DataFrame:
        table = Table.of(made.toarray() if hasattr(made, "toarray") else made)
        if table.n_rows != n_rows:
            raise YanagiError(
                f"A step must keep every row, but {self!r} made {table.n_rows:,} of {counted(n_rows, 'row')}."
            )
        frame = to_polars(table).fill_nan(None)
        if not table.named and hasattr(transformer, "get_feature_names_out"):
            frame.columns = np.asarray(transformer.get_feature_names_out(), str).tolist()
        return frame

    def facts(self, learned: Any) -> list[Fact]:
        return [Fact(name, "added") for name in learned["outputs"].values() if name not in learned["inputs"]]

    def trace(self, learned: Any, sources: Sources) -> Sources:
        return sources | dict.fromkeys(learned["outputs"].values())

    def __repr__(self) -> str:
        return f"step({getattr(self.function, '__name__', self.function)}, {self.columns!r})"


def _joined(frame: pl.DataFrame, made: pl.DataFrame, learned: dict[str, Any]) -> pl.DataFrame:
    Table.of(made).require(learned["outputs"])
    others = [series for series in frame if series.name not in learned["inputs"]]
    return pl.DataFrame([*others, *(made[name].alias(output) for name, output in learned["outputs"].items())])
