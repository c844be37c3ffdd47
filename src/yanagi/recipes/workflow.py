"""A recipe and a model, fitted and used as one."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.row_set import RowSet
from yanagi.core.checks import check_choice
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import ColumnLike, Estimator, Floats, Label, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.offsets import as_scores, offset_of_columns
from yanagi.data.fitting.training import Prepared, Training
from yanagi.models.base import Model
from yanagi.models.conformal import Residuals
from yanagi.models.estimator import available_if
from yanagi.models.foreign.adapter import adapted
from yanagi.models.help_text import MODELS
from yanagi.models.internals import (
    fit_prepared,
    formula_of,
    has_own_rule,
    has_probabilities,
    positive_of,
    prepare,
    residuals,
    set_threshold,
    state_of,
    task_of,
)
from yanagi.models.learner import has_values
from yanagi.recipes.baking import Baker
from yanagi.recipes.family import WorkflowFamily, baked_by, inner_encoded
from yanagi.recipes.learning import learn_recipe
from yanagi.recipes.model_formula import labels_in, right_side
from yanagi.recipes.prepared import PreparedRecipe
from yanagi.recipes.recipe import Recipe
from yanagi.tasks.base import Task


@dataclass(frozen=True, kw_only=True)
class _BakedTraining(Training):
    baker: Baker
    inner: Prepared
    """The baked rows, ready for the model."""

    def for_model(self) -> Prepared:
        """`inner`, with its rows' positions in the user's table, and with any validation rows baked."""
        validation = self.context.validation
        context = replace(self.context, validation=None if validation is None else self._baked(validation))
        training = replace(
            self.inner.training, rows=self.rows, n_table_rows=self.n_table_rows, source=self.source, context=context
        )
        return replace(self.inner, training=training)

    def _baked(self, rows: RowSet) -> RowSet:
        factors = self.inner.factors
        columns = self.baker.bake(rows.features).encoded(factors.inputs)
        offset = (
            offset_of_columns(columns, factors, self.inner.outcome, "offset_val")
            if rows.offset is None
            else rows.offset
        )
        return replace(rows, features=factors.evaluate(columns), outcome=self.baker.scaled(rows.outcome), offset=offset)


@documented(MODELS)
class Workflow(Model):
    """A recipe and a model that together are a model of the table's original columns.

    The recipe is learned anew in every `fit`, so nothing leaks in resampling.

    Parameters
    ----------
    recipe : Recipe
        The steps, not yet prepared. Its formula names the outcome and the predictors.
    model : model
        One of our models or scikit-learn's. It may have a formula of its own over the baked columns, such as
        `"~ carat * cut"`.

    Attributes
    ----------
    recipe_ : PreparedRecipe
        The recipe with what it learned.
    model_ : Model
        The model, fitted to the baked columns.
    $fitted

    Examples
    --------
    $diamonds
    >>> recipe = yg.Recipe("price ~ carat + cut").log("price", "carat").ordinal_score()
    >>> workflow = yg.Workflow(recipe, yg.LinearRegression()).fit(diamonds)
    >>> workflow.tidy()["term"].to_list()
    ['Intercept', 'carat', 'cut']
    """

    Family = WorkflowFamily

    model_: Model
    recipe_: PreparedRecipe

    def __init__(self, recipe: Recipe, model: Estimator) -> None:
        self.recipe = recipe
        self.model = model

    def _has_classes(self) -> bool:
        if self.__sklearn_is_fitted__():
            return super()._has_classes()
        return inner_task(self).estimator_type != "regressor"

    @property
    def positive(self) -> Label | None:
        """The setting `positive` of the model in it."""
        return positive_of(adapted(self.model))

    @property
    def threshold(self) -> float | None:
        """The setting `threshold` of the model in it. Setting it changes that model's, fitted or not."""
        model = getattr(self, "model_", self.model)
        return getattr(model, "threshold", None) if isinstance(model, Model) else None

    @threshold.setter
    def threshold(self, threshold: float | None) -> None:
        self.model = adapted(self.model)  # a copy, as the user may hold the model too
        set_threshold(self.model, threshold)
        if self.__sklearn_is_fitted__():
            set_threshold(self.model_, threshold)

    @property
    def _has_probabilities(self) -> bool:
        return has_probabilities(adapted(self.model))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """List the workflow's settings.

        Parameters
        ----------
        deep : bool, default=True
            Whether to list the model's too, as `model__alpha`, and the recipe's, as `recipe__lump__threshold`.

        Returns
        -------
        dict
            The settings, by name.
        """
        of_recipe = self.recipe.settings if deep and isinstance(self.recipe, Recipe) else {}
        return super().get_params(deep) | {f"recipe__{name}": value for name, value in of_recipe.items()}

    def set_params(self, **params: Any) -> Self:
        """Change some of the workflow's settings.

        Parameters
        ----------
        **params
            New values, under the names that `get_params` has.

        Returns
        -------
        Workflow
            The workflow itself.
        """
        of_recipe = {
            name.removeprefix("recipe__"): params.pop(name) for name in list(params) if name.startswith("recipe__")
        }
        super().set_params(**{name: value for name, value in params.items() if name != "threshold"})
        if "threshold" in params:
            self.threshold = params["threshold"]
        elif "model__threshold" in params and isinstance(self.model, Model):  # it takes effect without another fit
            self.threshold = params["model__threshold"]
        if of_recipe:
            self.recipe = self.recipe.with_settings(**of_recipe)
        return self

    @property
    def _takes_validation(self) -> bool:
        """They are handed on to the model, which refuses them under its own name."""
        return True

    @property
    def _takes_offset(self) -> bool:
        """As with validation rows."""
        return True

    @property
    def _takes_callbacks(self) -> bool:
        """As with validation rows."""
        return True

    @property
    def _reads_text(self) -> bool:
        return isinstance(self.recipe, Recipe) and any(step.name == "text" for step in self.recipe.steps)

    def _prepare(self, dataset: Dataset) -> Prepared:
        check_parts(self)
        labels = labels_in(formula_of(self.model))
        learned = learn_recipe(self.recipe, dataset, task=inner_task(self), positive=self.positive, labels=labels)
        outer = learned.prepared
        baker = learned.baker
        training = outer.training
        outcome = outer.outcome
        model = adapted(self.model)
        formula = formula_of(model)
        if isinstance(formula, str):
            model.set_params(formula=right_side(formula, outcome))
        values = baker.scaled(outcome.task.decode(training.outcome))
        for_model = Dataset(
            table=learned.baked,
            y=values,
            sample_weight=training.given_weights,
            groups=training.groups,
            time=training.time,
            offset=None if training.offset is None else as_scores(training.offset, outcome),
        )
        inner = prepare(model, for_model)
        if inner.factors.has_offset and baker.outcome_scaling:
            raise YanagiError("An offset is in the outcome's own units, so the recipe cannot normalize the outcome.")
        label = f"normalize({outcome.label})" if baker.outcome_scaling else outcome.label
        inner = replace(inner, outcome=outcome.renamed(label))
        return replace(outer, training=_BakedTraining(**vars(training), baker=baker, inner=inner))

    def _fit(self, training: Training) -> None:
        assert isinstance(training, _BakedTraining)
        self._join(training.baker, fit_prepared(adapted(self.model), training.for_model()))

    def _join(self, baker: Baker, model: Model) -> None:
        self.model_ = model
        self.recipe_ = PreparedRecipe(recipe=self.recipe, factors=self.factors_, outcome=self.outcome_, baker=baker)

    def _predict(self, features: Columns) -> Floats:
        return self._predict_with_offset(features, None)

    def _predict_with_offset(self, features: Columns, offset: Floats | None) -> Floats:
        baker = self.recipe_.baker
        return baker.unscaled(self.model_.predict_encoded(baker.bake(features).encoded(self.model_.schema_), offset))

    def _for_model(self, offset: Floats | None) -> dict[str, Any]:
        """The argument by which the model's own methods take an offset."""
        return {} if offset is None else {"offset": as_scores(offset, self.outcome_)}

    def _answers(self, columns: Columns, offset: Floats | None, scale: str | None) -> NDArray[Any]:
        """A classifier may have a rule of its own."""
        if self._has_classes():
            return self.model_.predict(inner_encoded(self, columns), **self._for_model(offset))
        return super()._answers(columns, offset, scale)

    @property
    def _has_own_rule(self) -> bool:
        return super()._has_own_rule or has_own_rule(self.model_)

    def _residuals(self, training: Training) -> Residuals | None:
        assert isinstance(training, _BakedTraining)
        inner = residuals(self.model_, training.inner.training)
        if inner is None:
            return None
        errors = inner.errors * (training.baker.outcome_scaling or (0, 1))[1]
        predictions = None if inner.predictions is None else training.baker.unscaled(inner.predictions)
        return replace(inner, errors=errors, predictions=predictions)

    @available_if(has_values)
    @documented(MODELS)
    def predict_interval(
        self,
        data: TableLike,
        level: float = 0.9,
        *,
        scale: str | None = None,
        offset: ColumnLike | float | None = None,
        **options: Any,
    ) -> Floats:
        """Predict an interval for each row, by the model's own method or from the errors that `calibrate` took.

        Parameters
        ----------
        $new_data
        $level
        $interval_scale
        $new_offset
        **options
            They are passed on to the model's `predict_interval`, as `kind="confidence"` is to a linear regression.

        Returns
        -------
        $interval
        """
        check_choice("scale", scale, (None, "original"))
        if self.calibration_ and not options:
            return np.asarray(super().predict_interval(data, level, scale=scale, offset=offset))
        columns, known = self._encode_with_offset(data, offset)
        bounds = self.model_.predict_interval(baked_by(self, columns), level, **options, **self._for_model(known))
        return np.sort(self.outcome_.rescale(self.recipe_.baker.unscaled(bounds), scale), axis=1)

    def tidy(self, **options: Any) -> pl.DataFrame:
        """List the model's parts, in terms of the baked columns. `recipe_.tidy()` gives what the recipe learned.

        Parameters
        ----------
        **options
            They are passed on to the model's `tidy`.

        Returns
        -------
        polars.DataFrame
            The model's `tidy` table.
        """
        self.check_fitted()
        return self.model_.tidy(**options)

    def glance(self) -> pl.DataFrame:
        """Summarise the whole model.

        Returns
        -------
        polars.DataFrame
            The model's `glance` table.
        """
        self.check_fitted()
        return self.model_.glance()

    def _saved_settings(self) -> dict[str, Any]:
        """The model's settings are saved with `model_`, and prediction needs the whole recipe."""
        if not self.__sklearn_is_fitted__():
            return {"recipe": self.recipe, "model": self.model}
        return {"recipe": self.recipe_.recipe, "model": None}

    def _state(self) -> dict[str, Any]:
        baker = self.recipe_.baker
        model = self.model_
        if not storage.can_save(adapted(model)):
            state_of(model)  # another library's estimator explains itself
        return {"learned": baker.learned, "outcome_scaling": baker.outcome_scaling, "model": model}

    def _restore(self, state: dict[str, Any]) -> None:
        model = state["model"]
        scaling = state["outcome_scaling"]
        storage.require(
            isinstance(self.recipe, Recipe) and isinstance(model, Model), "a part of the workflow is missing"
        )
        storage.require(
            (model.outcome_.task_type, model.outcome_.classes) == (self.outcome_.task_type, self.outcome_.classes),
            "its parts differ in their classes",
        )
        self.model = adapted(model)
        scaling = scaling and (float(scaling[0]), float(scaling[1]))
        self._join(Baker(self.factors_.features, self.recipe.steps, state["learned"], scaling), model)
        try:
            with collected():
                inner_encoded(self, Columns(np.full((1, len(self.schema_)), np.nan)))
        except pl.exceptions.PolarsError as problem:
            raise ValueError("the recipe's steps do not fit its columns") from problem

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"Workflow({self.recipe!r}, {self.model!r})"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.model, "__sklearn_tags__"):
            inner = self.model.__sklearn_tags__()
            tags.estimator_type = inner.estimator_type
            tags.target_tags = inner.target_tags
            tags.classifier_tags = inner.classifier_tags
            tags.regressor_tags = inner.regressor_tags
        return tags


def inner_task(model: Model) -> type[Task]:
    """The task of an unfitted model or, of a workflow, that of its model."""
    return inner_task(adapted(model.model)) if isinstance(model, Workflow) else task_of(model)


def check_parts(workflow: Workflow) -> None:
    """Refuse a workflow that is not a recipe and a model."""
    if not isinstance(workflow.recipe, Recipe):
        raise YanagiError(
            f"A workflow takes a Recipe that is not yet prepared, then a model; got a {type(workflow.recipe).__name__}."
        )
    formula = formula_of(workflow.model)
    if workflow.recipe.formula is None and isinstance(formula, str) and formula.partition("~")[0].strip():
        raise YanagiError(f"In a workflow the recipe names the outcome: write Recipe({formula!r}).")
