"""The one door through which other code reaches a model's private hooks. None of this is for users."""

from typing import Any, TypeVar

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Label, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Prepared, Training
from yanagi.data.formula.factors import Factors
from yanagi.data.frames.table import Table
from yanagi.models.base import Model
from yanagi.models.conformal import ROWS_FOR_ERRORS, Residuals
from yanagi.models.provenance import Provenance
from yanagi.models.rare_levels import LevelMask
from yanagi.tasks.base import Task

AnyModel = TypeVar("AnyModel", bound=Model)


def fit_dataset(model: AnyModel, dataset: Dataset) -> AnyModel:
    """Fit through `fit` itself, which a subclass may have made its own."""
    model._check_offset(dataset.offset)
    roles = dataset.roles
    return model.fit(dataset.table.data, roles.pop("y", None), **roles)


def prepare(model: Model, dataset: Dataset) -> Prepared:
    """The first half of `fit`, which models with the same formula and task can share."""
    return model._prepare(dataset)


def way_of_preparing(model: Model) -> object:
    """Equal for models whose `prepare` runs the same code."""
    return type(model)._prepare, model._reads_text


def reads_text(model: Model) -> bool:
    """Whether the model reads the words of text columns."""
    return model._reads_text


def fit_prepared(model: AnyModel, prepared: Prepared) -> AnyModel:
    """The second half of `fit`. If it fails or is interrupted, the model stays as it was."""
    return model._fit_prepared(prepared)


def fits_partitions(model: Model) -> bool:
    """Whether the model can do without all rows in memory, and so fits a Dask DataFrame."""
    return model._fits_partitions


def check_fits_partitions(model: Model) -> None:
    if not fits_partitions(model):
        raise YanagiError(
            f"{type(model).__name__} cannot fit a Dask DataFrame; boosting, forests, LinearRegression and Ridge can. "
            "Use one of those, or pass data.compute() or a sample of it."
        )


def fit_partitions(model: Model, factors: Factors, outcome: Outcome, rows: PartitionedTraining) -> None:
    """As `fit_prepared`, for rows that lie elsewhere. The errors for `scale="mean"` come from a sample."""
    model._check_offset(rows.header.offset)
    sample = rows.sample(ROWS_FOR_ERRORS) if outcome.transformed else None  # the fit may let the parts go
    with model._refitting(factors, outcome, rows.n_rows), model._fitting():
        model._fit_partitions(rows)
        if sample is not None:
            model._keep_errors(model._residuals(sample))


def takes_validation(model: Model) -> bool:
    """Whether the model can use validation rows."""
    return model._takes_validation


def adopt(model: Model, factors: Factors, outcome: Outcome, n_rows: int) -> None:
    """Set the fitted attributes that every model has."""
    model._adopt(factors, outcome, n_rows)


def state_of(model: Model) -> dict[str, Any]:
    """Everything that a model file keeps. A model that no file can hold says why."""
    return model._to_state()


def restore(model: Model, state: dict[str, Any]) -> None:
    """Set the fitted attributes that are the model's own, after `adopt`."""
    model._restore(state)


def unneeded_levels(model: Model, feature: int) -> LevelMask:
    """The levels of a category for which the model predicts just what it does for a new one."""
    return model._unneeded_levels(feature)


def with_factors(model: AnyModel, factors: Factors) -> AnyModel:
    """A copy to save, whose levels have other names."""
    return model._with_factors(factors)


def residuals(model: Model, training: Training) -> Residuals | None:
    """Errors that stand for those on new rows, if the model has any."""
    return model._residuals(training)


def predict_features(model: Model, features: Columns, offset: Floats | None = None) -> Floats:
    """A value or a row of class probabilities for each row of what `features(data)` gives."""
    return model._predict_rows(features, offset)


def check_one_prediction(model: Model) -> None:
    """Refuse a model whose `predict` gives several numbers for each row."""
    model._check_one_prediction()


def takes_offset(model: Model) -> bool:
    """Whether the model can be fitted with an offset."""
    return model._takes_offset


def encoded_with_offset(model: Model, data: TableLike, offset: Any) -> tuple[Columns, Floats | None]:
    """The arguments of `predict_encoded`, from those of `predict`."""
    return model._encode_with_offset(data, offset)


def predict_cells(model: Model, features: list[float]) -> Floats:
    """`predict_features` for a single row."""
    return model._predict_cells(features)


def augmented(model: Model, table: Table, y: Any, *options: Any) -> dict[str, Any]:
    """The columns that `augment` adds."""
    return model._augmented(table, y, *options)


def task_of(model: Model) -> type[Task]:
    """The task as which the model will read its outcome."""
    return model._reading_task


def assign_task(model: Model, task: type[Task]) -> None:
    """Have the model and its clones read their outcome as a task that is built on its own, as counts are on numbers."""
    if task is not model._task and model._task.accepts(task):
        model._task = task


def predictions_of(model: Model, data: TableLike, offset: Any = None) -> Floats:
    """What metrics take: values on the outcome's scale, or class probabilities. A row with no exposure has none."""
    predictions = model._predictions(data, offset)
    return predictions if model.outcome_.exposure is None else np.where(predictions > 0, predictions, np.nan)


def rate_columns(model: Model, name: str, data: TableLike) -> dict[str, Floats]:
    """The predictions at an exposure of 1, to stand beside the column of this name. Nothing without an exposure."""
    return model._rate_columns(name, data)


def decisions_of(model: Model, data: TableLike, predictions: Floats, offset: Any = None) -> Floats:
    """What metrics of labels take: `predictions` of this table, each row largest at the class of `predict`."""
    return model._decisions(data, predictions, offset)


def cut(model: Model, predictions: Floats) -> Floats:
    """The same from the predictions alone, for a model whose only rule is its threshold."""
    return model._cut(predictions)


def set_threshold(model: Model, threshold: float | None) -> None:
    """Give a threshold to a model of two classes, whether or not that is one of its settings."""
    model.threshold = threshold


def threshold_of(model: Model) -> float | None:
    """A fitted model's threshold, or None where it predicts the likeliest class."""
    return model._threshold


def provenance_of(model: Model) -> Provenance | None:
    """What the model knows of the analysis that made it, if one did."""
    return model._provenance_


def set_provenance(model: Model, provenance: Provenance) -> None:
    model._provenance_ = provenance


def has_plain_predict(model: Model) -> bool:
    """Whether `predict` and `predict_proba` are `Model`'s own, and not a subclass's."""
    return model._has_plain_predict


def has_own_rule(model: Model) -> bool:
    """Whether `predict` may name another class than the likeliest, as a model with a tuned threshold does."""
    return model._has_own_rule


def has_probabilities(model: Model) -> bool:
    """False for a classifier that only names a class, as some of other libraries' do."""
    return model._has_probabilities


def formula_of(model: object) -> Any:
    """The setting `formula`, which a model need not have."""
    return getattr(model, "formula", None)


def positive_of(model: object) -> Label | None:
    """The setting `positive`, which a model need not have."""
    return getattr(model, "positive", None)
