"""A recipe: the steps that prepare a table for a model, written down before anything is learned."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Protocol

import polars as pl

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import ColumnLike, Label, TableLike
from yanagi.core.wording import listing
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.names import unique_names
from yanagi.recipes.help_text import RECIPES
from yanagi.recipes.prepared import PreparedRecipe, prepare_recipe
from yanagi.recipes.selectors import DETECTED_TEXT, Choice, Selector, dates, everything, nominal, numeric, ordered
from yanagi.recipes.steps import STEPS, Step


class Transformer(Protocol):
    """One of scikit-learn's transformers."""

    def transform(self, X: Any, /) -> Any: ...


@documented()
@dataclass(frozen=True)
class Recipe:
    """An immutable chain of steps that prepare a table for a model.

    Each step's method returns a new recipe. `prep` learns the steps, as a `Workflow` does in `fit`. A step picks
    columns by name or with selectors such as `yanagi.numeric()`.

    Parameters
    ----------
    formula : str, optional
        The outcome and the predictors, such as `"price ~ . - id"`. Without one, all columns are predictors.
    steps : tuple of Step, default=()
        The steps so far. The methods add to them.

    Attributes
    ----------
    settings : dict
        What a search can change, such as `lump__threshold`, and for a second such step `lump_2__threshold`.

    Examples
    --------
    $diamonds
    >>> recipe = yg.Recipe("price ~ carat + cut").log("price").ordinal_score().normalize()
    >>> recipe.prep(diamonds).bake(diamonds[:3]).columns
    ['carat', 'cut', 'price']
    """

    formula: str | None = None
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.formula, str | None) or not isinstance(self.steps, tuple):
            raise YanagiError(
                "A recipe starts from a formula alone, as in Recipe('y ~ .'). The table goes to prep or fit."
            )

    def _then(self, kind: str, columns: Sequence[Choice], usual: Selector | None, **settings: Any) -> "Recipe":
        chosen = Selector.of(*columns) if columns else usual
        if chosen is None:
            raise YanagiError(f"{kind} needs columns: give their names, or a selector such as yanagi.numeric().")
        return replace(self, steps=(*self.steps, STEPS[kind](columns=chosen, **settings)))

    @documented(RECIPES)
    def log(self, *columns: Choice, base: float | None = None, offset: float = 0) -> "Recipe":
        """Take `log(x + offset)`. On the outcome, this sets the scale of predictions.

        Parameters
        ----------
        *columns : str, selector or list
            The columns, of which there must be at least one.
        base : float, optional
            The logarithm's base. By default it is the natural one.
        offset : float, default=0
            It is added first, so that a column may hold zeros.

        Returns
        -------
        $recipe
        """
        return self._then("log", columns, None, base=base, offset=offset)

    @documented(RECIPES)
    def normalize(self, *columns: Choice) -> "Recipe":
        """Subtract the mean and divide by the standard deviation. On the outcome, a workflow undoes it to predict.

        Parameters
        ----------
        *columns : str, selector or list
            The columns. By default they are the numeric predictors.

        Returns
        -------
        $recipe
        """
        return self._then("normalize", columns, numeric())

    @documented(RECIPES)
    def impute(
        self, *columns: Choice, strategy: str = "median", value: Label | None = None, indicator: bool = False
    ) -> "Recipe":
        """Fill in missing values.

        Parameters
        ----------
        *columns : str, selector or list
            The columns. By default they are all the predictors.
        strategy : {"median", "mean", "most_frequent"}, default="median"
            What is learned from the training rows to fill a number. Levels take the most frequent.
        value : number or str, optional
            A value to fill with, in place of a strategy.
        indicator : bool, default=False
            Whether to add a 0/1 column `x_missing` for each column that had missing values in training.

        Returns
        -------
        $recipe
        """
        if value is not None and strategy != "median":
            raise YanagiError("impute fills with either a value or a strategy. Leave one out.")
        return self._then("impute", columns, everything(), strategy=strategy, value=value, indicator=indicator)

    @documented(RECIPES)
    def ordinal_score(self, *columns: Choice, order: Sequence[Any] | None = None) -> "Recipe":
        """Replace levels by 1, 2, ... in their order.

        Parameters
        ----------
        *columns : str, selector or list
            The columns. Without `order`, they are the ordered predictors by default.
        order : list, optional
            The levels, lowest first. By default each column's declared order is used.

        Returns
        -------
        $recipe
        """
        return self._then("ordinal_score", columns, ordered() if order is None else None, order=order)

    @documented(RECIPES)
    def dummy(self, *columns: Choice, one_hot: bool = False) -> "Recipe":
        """Make a 0/1 column `x_level` for each level but the first. A missing or new level is missing in each.

        Parameters
        ----------
        *columns : str, selector or list
            The columns. By default they are the nominal predictors.
        one_hot : bool, default=False
            Whether the first level gets a column too.

        Returns
        -------
        $recipe
        """
        return self._then("dummy", columns, nominal(), one_hot=one_hot)

    @documented(RECIPES)
    def lump(self, *columns: Choice, threshold: float = 0.05, other: str = "other") -> "Recipe":
        """Merge rare levels into one. New levels join them.

        Parameters
        ----------
        *columns : str, selector or list
            The columns. By default they are the nominal predictors.
        threshold : float, default=0.05
            A level is rare under this share of the rows, or from 1 up, under this count.
        other : str, default="other"
            The name of the merged level.

        Returns
        -------
        $recipe
        """
        return self._then("lump", columns, nominal(), threshold=threshold, other=other)

    @documented(RECIPES)
    def target_encode(self, *columns: Choice, smoothing: float = 10, folds: int = 5, random_state: int = 0) -> "Recipe":
        """Replace each level by its mean outcome, shrunk to the overall mean.

        Two classes give the positive one's share, and more give a column each.

        Parameters
        ----------
        *columns : str, selector or list
            The columns. By default they are the nominal predictors.
        smoothing : float, default=10
            Each level is shrunk as if it had this many more rows, at the overall mean.
        folds : int, default=5
            A training row gets its value from the other folds, so that none sees its own outcome.
        random_state : int, default=0
            The seed of those folds.

        Returns
        -------
        $recipe
        """
        return self._then(
            "target_encode", columns, nominal(), smoothing=smoothing, folds=folds, random_state=random_state
        )

    @documented(RECIPES)
    def text(self, *columns: Choice, alpha: float = 2.0, topics: int = 6, random_state: int = 0) -> "Recipe":
        """Replace free text, in any language, by scores of its words and letters, its topics and its length.

        `x_words` and `x_letters` are ridge regressions' predictions of the standardised outcome, with a column for
        each class of more than two. A training row gets them from other folds, so that none sees its own outcome.
        Only what five rows share is learned. Long text with spaces is read by its words alone, and a missing value
        is an empty string.

        Parameters
        ----------
        *columns : str, selector or list
            The columns. By default they are the predictors of the kind `text`.
        alpha : float, default=2.0
            The regressions' penalty. More gives smoother scores.
        topics : int, default=6
            The number of columns `x_topic_1`, ...: the leading components of the words, which ignore the outcome.
        random_state : int, default=0
            The seed of the folds.

        Returns
        -------
        $recipe
        """
        return self._then("text", columns, DETECTED_TEXT, alpha=alpha, topics=topics, random_state=random_state)

    @documented(RECIPES)
    def date_parts(
        self, *columns: Choice, parts: Sequence[str] = ("year", "month", "weekday"), keep: bool = False
    ) -> "Recipe":
        """Replace dates by numbers such as `x_month`. Times are read in their own zone.

        Parameters
        ----------
        *columns : str, selector or list
            The columns. By default they are the predictors that hold dates.
        parts : list of str, default=("year", "month", "weekday")
            Any of `year`, `quarter`, `month`, `week`, `day`, `weekday` (Monday is 1), `ordinal_day`, `hour` and
            `minute`.
        keep : bool, default=False
            Whether the dates stay beside their parts.

        Returns
        -------
        $recipe
        """
        return self._then("date_parts", columns, dates(), parts=parts, keep=keep)

    @documented(RECIPES)
    def interact(self, columns: Choice, others: Choice | None = None) -> "Recipe":
        """Add products of columns, named `a_x_b`.

        Parameters
        ----------
        columns : str, selector or list
            The first factors.
        others : str, selector or list, optional
            The second factors. By default each pair among `columns` is multiplied.

        Returns
        -------
        $recipe
        """
        return self._then("interact", [columns], None, others=None if others is None else Selector.of(others))

    @documented(RECIPES)
    def drop(self, *columns: Choice) -> "Recipe":
        """Leave columns out.

        Parameters
        ----------
        *columns : str, selector or list
            The columns, of which there must be at least one.

        Returns
        -------
        $recipe
        """
        return self._then("drop", columns, None)

    @documented(RECIPES)
    def drop_constant(self, *columns: Choice) -> "Recipe":
        """Leave out the columns that hold one value in every training row.

        Parameters
        ----------
        *columns : str, selector or list
            The columns to look at. By default they are all the predictors.

        Returns
        -------
        $recipe
        """
        return self._then("drop_constant", columns, everything())

    @documented(RECIPES)
    def drop_correlated(self, *columns: Choice, threshold: float = 0.9) -> "Recipe":
        """Leave out columns until no two are closely correlated.

        Parameters
        ----------
        *columns : str, selector or list
            The columns to look at. By default they are the numeric predictors.
        threshold : float, default=0.9
            No two columns that stay have an absolute correlation of this or more.

        Returns
        -------
        $recipe
        """
        return self._then("drop_correlated", columns, numeric(), threshold=threshold)

    @documented(RECIPES)
    def step(
        self,
        function: Callable[..., Any] | Transformer,
        *columns: Choice,
        learn: Callable[[pl.DataFrame], Any] | None = None,
    ) -> "Recipe":
        """Add a step of your own. Such a recipe can be pickled, but cannot go in a model file.

        Parameters
        ----------
        function : function, transformer or Step
            A function from a Polars frame of the picked columns to the frame that replaces them, a scikit-learn
            transformer, or an instance of your subclass of `Step`. It must treat each row alone.
        *columns : str, selector or list
            The columns. By default they are all the predictors.
        learn : function, optional
            A function of the training rows' frame, for whatever depends on other rows. Its result is then the second
            argument of `function`.

        Returns
        -------
        $recipe
        """
        if isinstance(function, type) and issubclass(function, Step):
            raise YanagiError(f"Pass a step and not its class: {function.__name__}().")
        if not isinstance(function, Step):
            return self._then("step", columns, everything(), function=function, learner=learn)
        if learn is not None:
            raise YanagiError("A Step learns in its own fit. Leave out learn=.")
        step = copy.copy(function)  # `replace` would fail on a subclass that has an `__init__` of its own
        object.__setattr__(step, "columns", Selector.of(*columns) if columns else Selector.of(step.columns))
        return replace(self, steps=(*self.steps, step))

    @property
    def _step_ids(self) -> list[str]:
        return unique_names(step.name for step in self.steps)

    @property
    def settings(self) -> dict[str, Any]:
        """What a search can change: `lump__threshold`, and for a second such step `lump_2__threshold`."""
        named = zip(self._step_ids, self.steps, strict=True)
        return {"formula": self.formula} | {f"{id_}__{k}": v for id_, step in named for k, v in step.settings.items()}

    def with_settings(self, **settings: Any) -> "Recipe":
        """Copy the recipe with other settings.

        Parameters
        ----------
        **settings
            New values, under the names that `settings` has.

        Returns
        -------
        Recipe
            The changed copy.
        """
        unknown = [name for name in settings if name not in self.settings]
        if unknown:
            raise YanagiError(
                f"The recipe has no setting {listing(unknown)}. It has {listing(self.settings, most=20)}."
            )
        steps = []
        for id_, step in zip(self._step_ids, self.steps, strict=True):
            changes = {name: settings[f"{id_}__{name}"] for name in step.settings if f"{id_}__{name}" in settings}
            steps.append(replace(step, **changes) if changes else step)
        return Recipe(settings.get("formula", self.formula), tuple(steps))

    @documented()
    def prep(
        self,
        data: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
    ) -> PreparedRecipe:
        """Learn the steps from training rows. The recipe itself does not change.

        Parameters
        ----------
        $data
        $y
        $sample_weight
        groups : str or array, optional
            Each row's group. Target encoding keeps a group in one fold, and its column is not a predictor.

        Returns
        -------
        PreparedRecipe
            Its `bake(data)` replays the steps on a table, and its `tidy()` shows what they learned.
        """
        return prepare_recipe(self, Dataset.of(data, y=y, sample_weight=sample_weight, groups=groups))

    def bake(self, data: TableLike | None = None) -> NoReturn:
        """Refuse to bake, since nothing is learned yet. Write `recipe.prep(train).bake(data)`.

        Parameters
        ----------
        data : table, optional
            The rows that a prepared recipe would take.
        """
        raise YanagiError("This recipe has learned nothing yet. Call recipe.prep(train).bake(data).")

    def tidy(self) -> pl.DataFrame:
        """List the steps.

        Returns
        -------
        polars.DataFrame
            A row for each step, with its `number`, its name as `step`, and its `columns`.
        """
        rows = [(k, step.name, repr(step.columns)) for k, step in enumerate(self.steps, 1)]
        return pl.DataFrame(rows, {"number": pl.Int64, "step": pl.String, "columns": pl.String}, orient="row")

    def __repr__(self) -> str:
        return ".".join([f"Recipe({'' if self.formula is None else repr(self.formula)})", *map(repr, self.steps)])

    def __sklearn_clone__(self) -> "Recipe":
        return self

    def _to_state(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            return {"selector": value.to_json()} if isinstance(value, Selector) else value

        for step in self.steps:
            if STEPS.get(step.name) is not type(step):
                raise YanagiError(
                    f"Cannot save the step {type(step).__name__}: a model file holds only yanagi's own parts, and "
                    "never code. Use a built-in step in its place, or pickle the model."
                )
        steps = [[step.name, {name: plain(value) for name, value in vars(step).items()}] for step in self.steps]
        return {"formula": self.formula, "steps": steps}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "Recipe":
        def rich(value: Any) -> Any:
            return Selector.from_json(value["selector"]) if isinstance(value, dict) else value

        steps = (STEPS[kind](**{name: rich(value) for name, value in saved.items()}) for kind, saved in state["steps"])
        return cls(state["formula"], tuple(steps))
