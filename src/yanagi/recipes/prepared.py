"""A recipe once it has learned."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from yanagi.core.errors import YanagiError
from yanagi.core.types import TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome, read_outcome
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import Factors
from yanagi.data.frames.conversion import like
from yanagi.data.frames.table import Table, take_rows, to_series
from yanagi.data.names import unique_names
from yanagi.recipes.baking import Baker
from yanagi.recipes.learning import learn_recipe, outcome_name

if TYPE_CHECKING:
    from yanagi.recipes.recipe import Recipe


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PreparedRecipe:
    """A recipe with what it learned from the training rows."""

    recipe: "Recipe"
    factors: Factors
    outcome: Outcome | None
    """None unless the outcome is among the table's columns."""
    baker: Baker
    training: tuple[Table, pl.DataFrame] | None = None
    """The training rows as they were given, and after the steps."""

    def bake(self, data: TableLike | None = None) -> Any:
        """Replay the steps on a table.

        Parameters
        ----------
        data : table, optional
            New rows. By default they are the training rows as a model would be fitted on them, with target encodings
            cross-fitted.

        Returns
        -------
        table
            The predictors, then the outcome if `data` has it, in a frame of the same type.
        """
        if data is not None:
            table = Table.of(data)
            inputs = self.factors.inputs
            features = self.factors.evaluate(inputs.encode(table, owner="the recipe"))
            baked = self.baker.bake(features).frame_from(table, inputs)
        elif self.training is not None:
            table, baked = self.training
        else:
            raise YanagiError("A workflow does not keep its training rows. Pass the table to bake.")
        outcome = self.outcome
        if outcome is None or not table.has(outcome.expression.columns):
            return like(table, baked)
        (name,) = unique_names([(self.factors.formula.outcome or Expression.column(outcome.name)).label], baked.columns)
        if outcome.task.has_scale and (outcome.transformed or self.baker.outcome_scaling):
            column = pl.Series(name, self.baker.scaled(outcome.truth(table)), nan_to_null=True)
        else:
            column = to_series(read_outcome(outcome.expression, table, None), name)
        return like(table, baked.hstack([column]))

    def tidy(self) -> pl.DataFrame:
        """List what the steps learned.

        Returns
        -------
        polars.DataFrame
            It has each step's `number` and name, then `column`, `statistic`, `level` and `value`.
        """
        return self.baker.facts(outcome_name(self.outcome, self.factors.inputs.names) if self.outcome else None)

    def __repr__(self) -> str:
        return f"{self.recipe!r}.prep(...)"


def prepare_recipe(recipe: "Recipe", dataset: Dataset) -> PreparedRecipe:
    """Learn a recipe for its own sake, and keep its training rows."""
    learned = learn_recipe(recipe, dataset)
    factors = learned.prepared.factors
    rows = learned.prepared.training.rows
    table = dataset.table if rows is None else Table(take_rows(dataset.table.data, rows))
    is_outcome_in_table = isinstance(dataset.y, str) or factors.formula.outcome is not None
    return PreparedRecipe(
        recipe=recipe,
        factors=factors,
        outcome=learned.prepared.outcome if is_outcome_in_table else None,
        baker=learned.baker,
        training=(table, learned.baked.frame_from(table, factors.inputs)),
    )
