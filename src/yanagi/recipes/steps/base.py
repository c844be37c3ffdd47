"""What a step is, and the common kind that turns each of its columns into others."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.core.wording import counted
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.training import Training
from yanagi.data.frames.conversion import to_polars
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import Values, level_text
from yanagi.data.names import unique_names
from yanagi.recipes.selectors import Selector, everything
from yanagi.recipes.variables import InPolars, Variable, Variables, dtypes_of, n_rows_of, to_frame

Sources = dict[str, frozenset[str] | None]
Replacements = dict[str, list[Variable]]


class Fact(NamedTuple):
    """A row of a recipe's `tidy()`."""

    column: str
    statistic: str
    level: str | None = None
    value: float | None = None


@dataclass(frozen=True)
class Context:
    """What a step may know beside its columns. `training` and `outcome` are given only while it learns."""

    level_orders: Mapping[str, tuple[str, ...]]
    """The levels of the input's columns in their declared order, which a column of text cannot hold."""
    unseen: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """For the input's columns, the rows that are missing because their level is new."""
    open_text: frozenset[str] = frozenset()
    """The input's columns that a text step reads, in which a new string stays as it is."""
    training: Training | None = None
    outcome: Outcome | None = None
    outcome_name: str | None = None

    @property
    def weights(self) -> Floats | None:
        return None if self.training is None else self.training.weights

    def levels_of(self, variable: Variable) -> Values:
        """A column as levels of text, in their declared order and otherwise sorted."""
        values = variable.values.as_levels()
        if values.declared:
            return values
        text = [level_text(level) for level in values.levels]
        known = {level: position for position, level in enumerate(self.level_orders.get(variable.name, ()))}
        order = sorted(range(len(text)), key=lambda code: (known.get(text[code], len(known)), values.levels[code]))
        codes = np.append(np.argsort(np.array(order, np.intp)), -1)[values.array]
        return Values("category", codes, tuple(text[code] for code in order), declared=True)


@dataclass(frozen=True, eq=False)
class Step:
    """The base class for a recipe's step of your own. Add one to a recipe with `Recipe.step`.

    Write `transform` and, if the step learns from the training rows, `fit`. Make the subclass a frozen dataclass:
    its fields are then settings that a search can change, as `clip__share` below. A model file cannot hold it.

    Parameters
    ----------
    columns : selector, default=everything()
        The columns that the step takes. `Recipe.step` sets them.

    Attributes
    ----------
    name : str
        In a recipe's settings and `tidy()`. By default, the name of the class in snake case.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import polars as pl
    >>> import yanagi as yg
    >>> @dataclass(frozen=True)
    ... class Clip(yg.Step):
    ...     share: float = 0.01
    ...
    ...     def fit(self, frame, context):
    ...         return {column.name: column.quantile(1 - self.share) for column in frame}
    ...
    ...     def transform(self, frame, state):
    ...         return frame.select(pl.col(name).clip(upper_bound=top) for name, top in state.items())
    >>> yg.Recipe("price ~ .").step(Clip(0.05), yg.numeric()).settings["clip__share"]
    0.05
    """

    name: ClassVar[str]
    columns: Selector = field(default=everything(), kw_only=True)

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower()

    def __eq__(self, other: object) -> bool:
        """Resampling lets equal recipes share their work, so attributes that are not fields count too."""
        return type(other) is type(self) and vars(other) == vars(self)

    @property
    def settings(self) -> dict[str, Any]:
        """What a search can change."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name != "columns"}

    def fit(self, frame: pl.DataFrame, context: Context) -> Any:
        """Learn from the training rows. The step itself must not change.

        Parameters
        ----------
        frame : polars.DataFrame
            The picked columns.
        context : Context
            `context.weights` has the rows' weights or None, and `context.training.outcome` their outcome.

        Returns
        -------
        object
            Whatever `transform` needs. By default, None.
        """
        return None

    def transform(self, frame: pl.DataFrame, state: Any) -> Any:
        """Make the columns that take the place of the picked ones.

        Parameters
        ----------
        frame : polars.DataFrame
            The picked columns, of training rows or of new ones.
        state : object
            What `fit` returned.

        Returns
        -------
        table
            A row for each of `frame`, made from that row alone.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method transform(self, frame, state).")

    def fit_transform(self, frame: pl.DataFrame, context: Context) -> tuple[Any, Any]:
        """The state, and what becomes of the training rows. Override it to treat those apart, as in cross-fitting."""
        state = self.fit(frame, context)
        return state, self.transform(frame, state)

    # A recipe calls the four methods below, with all of its columns. Our own steps override these.

    def _learn(self, variables: Variables, context: Context) -> tuple[Any, Variables]:
        """What is learned from the training rows, and those rows after the step."""
        names = self.columns.pick(dtypes_of(variables), context.outcome_name)
        state, made = self.fit_transform(_frame_of(variables, names), context)
        made = self._checked(made, n_rows_of(variables))
        others = variables.keys() - names
        fresh = unique_names(made.columns, [*others, context.outcome_name or ""])
        learned = {"inputs": names, "state": state, "outputs": dict(zip(made.columns, fresh, strict=True))}
        return learned, _with_outputs(variables, made, learned)

    def _apply(self, variables: Variables, learned: Any, context: Context) -> Variables:
        """New rows after the step."""
        made = self.transform(_frame_of(variables, learned["inputs"]), learned["state"])
        return _with_outputs(variables, self._checked(made, n_rows_of(variables)), learned)

    def _facts(self, learned: Any) -> list[Fact]:
        """What was learned, for people."""
        return [Fact(name, "added") for name in learned["outputs"].values() if name not in learned["inputs"]]

    def _trace(self, learned: Any, sources: Sources) -> Sources:
        """The original columns behind each column, after the step. None where that is unknown."""
        return sources | dict.fromkeys(learned["outputs"].values())

    def _checked(self, made: Any, n_rows: int) -> pl.DataFrame:
        table = table_of(made)
        if table.n_rows != n_rows:
            raise YanagiError(
                f"A step must keep every row, but {self!r} made {table.n_rows:,} of {counted(n_rows, 'row')}."
            )
        return to_polars(table).fill_nan(None)

    def _require_numbers(self, variable: Variable) -> None:
        if not (variable.dtype.is_numeric() or variable.dtype == pl.Boolean):
            raise YanagiError(
                f"{self.name} needs numbers, but column {variable.name!r} holds {variable.dtype}. "
                "Pick columns with yanagi.numeric(), or convert it in an earlier step."
            )

    def __repr__(self) -> str:
        defaults = {each.name: each.default for each in fields(self)}
        changed = [f", {name}={value!r}" for name, value in self.settings.items() if value != defaults[name]]
        return f"{self.name}({self.columns!r}{''.join(changed)})"


def table_of(made: Any) -> Table:
    """What a user's step returns: any table, or a sparse matrix."""
    return Table.of(made.toarray() if hasattr(made, "toarray") else made)


def _frame_of(variables: Variables, names: list[str]) -> pl.DataFrame:
    return to_frame({name: variables[name] for name in names}) if names else pl.DataFrame()


def _with_outputs(variables: Variables, made: pl.DataFrame, learned: dict[str, Any]) -> Variables:
    Table.of(made).require(learned["outputs"])
    inputs = set(learned["inputs"])
    others = {name: variable for name, variable in variables.items() if name not in inputs}
    outputs = {output: InPolars(made[name]).renamed(output) for name, output in learned["outputs"].items()}
    return _not_empty(others | outputs)


def _not_empty(variables: Variables) -> Variables:
    if not variables:
        raise YanagiError("The recipe leaves no predictor. Drop fewer columns.")
    return variables


@dataclass(frozen=True, repr=False)
class ColumnStep(Step):
    """Replaces each picked column, where it stands, by any number of columns.

    It learns `{column: [state, the names of its replacements]}`.
    """

    def learn_column(self, variable: Variable, context: Context) -> Any:
        """The state for one column."""
        return None

    def convert(self, variable: Variable, state: Any, context: Context) -> list[Variable]:
        """The column's replacements, under the names that they would like."""
        raise NotImplementedError

    def column_facts(self, name: str, state: Any, outputs: list[str]) -> list[Fact]:
        """The rows of `tidy()` for one column."""
        return [Fact(name, statistic, None, value) for statistic, value in state.items()]

    def learn_columns(self, variables: Variables, names: list[str], context: Context) -> dict[str, Any]:
        """The state for each column that the step changes."""
        return {name: self.learn_column(variables[name], context) for name in names}

    def convert_columns(self, variables: Variables, states: dict[str, Any], context: Context) -> Replacements:
        """The replacements of each column that has a state."""
        return {name: self.convert(variables[name], state, context) for name, state in states.items()}

    def learn_and_convert(
        self, variables: Variables, names: list[str], context: Context
    ) -> tuple[dict[str, Any], Replacements]:
        """The states, and the replacements in the training rows."""
        states = self.learn_columns(variables, names, context)
        return states, self.convert_columns(variables, states, context)

    def _learn(self, variables: Variables, context: Context) -> tuple[Any, Variables]:
        names = self.columns.pick(dtypes_of(variables), context.outcome_name)
        states, made = self.learn_and_convert(variables, names, context)
        wanted = (part.name for name, parts in made.items() for part in parts if part.name != name)
        fresh = iter(unique_names(wanted, [*variables, context.outcome_name or ""]))
        learned = {
            name: [states[name], [name if part.name == name else next(fresh) for part in parts]]
            for name, parts in made.items()
        }
        return learned, _replaced(variables, made, learned)

    def _apply(self, variables: Variables, learned: Any, context: Context) -> Variables:
        made = self.convert_columns(variables, {name: state for name, (state, _) in learned.items()}, context)
        return _replaced(variables, made, learned)

    def _facts(self, learned: Any) -> list[Fact]:
        return [fact for name, (state, outputs) in learned.items() for fact in self.column_facts(name, state, outputs)]

    def _trace(self, learned: Any, sources: Sources) -> Sources:
        return sources | {output: sources[name] for name, (_, outputs) in learned.items() for output in outputs}


def _replaced(variables: Variables, made: Replacements, learned: dict[str, Any]) -> Variables:
    result = {}
    for old, variable in variables.items():
        if old in made:
            for part, name in zip(made[old], learned[old][1], strict=True):
                result[name] = part.renamed(name)
        else:
            result[old] = variable
    return _not_empty(result)
