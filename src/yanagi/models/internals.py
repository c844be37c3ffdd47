"""The one door through which other code reaches a model's private hooks. None of this is for users."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.data.dataset import Dataset
from yanagi.data.formula.factors import Factors
from yanagi.data.frames import Table
from yanagi.data.outcome import Outcome
from yanagi.data.partitioned import PartitionedTraining
from yanagi.data.training import Prepared, Training
from yanagi.models.conformal import ROWS_FOR_ERRORS, Residuals
from yanagi.tasks.base import Task

if TYPE_CHECKING:
    from yanagi.models.base import Model

AnyModel = TypeVar("AnyModel", bound="Model")


def fit_dataset(model: AnyModel, dataset: Dataset) -> AnyModel:
    """Fit through `fit` itself, which a subclass may have made its own."""
    roles = dataset.roles
    return model.fit(dataset.table.data, roles.pop("y", None), **roles)


def prepare(model: "Model", dataset: Dataset) -> Prepared:
    """The first half of `fit`, which models with the same formula and task can share."""
    return model._prepare(dataset)


def way_of_preparing(model: "Model") -> object:
    """Equal for models whose `prepare` runs the same code."""
    return type(model)._prepare


def fit_prepared(model: AnyModel, prepared: Prepared) -> AnyModel:
    """The second half of `fit`. If it fails or is interrupted, the model stays as it was."""
    training = prepared.training
    if training.context.validation is not None and not takes_validation(model):
        raise YanagiError(
            f"{model._name_in_messages} has no use for X_val, which is for models that stop early, as boosting does. "
            "Leave it out."
        )
    with refitting(model, prepared.factors, prepared.outcome, training.n_rows), model._fitting():
        model._fit(training)
        if model.outcome_.transformed:
            keep_errors(model, training)
    return model


def fits_partitions(model: "Model") -> bool:
    """Whether the model can do without all rows in memory, and so fits a Dask DataFrame."""
    return model._fits_partitions


def check_fits_partitions(model: "Model") -> None:
    if not fits_partitions(model):
        raise YanagiError(
            f"{type(model).__name__} cannot fit a Dask DataFrame; boosting, forests, LinearRegression and Ridge can. "
            "Use one of those, or pass data.compute() or a sample of it."
        )


def fit_partitions(model: "Model", factors: Factors, outcome: Outcome, rows: PartitionedTraining) -> None:
    """As `fit_prepared`, for rows that lie elsewhere. The errors for `scale="mean"` come from a sample."""
    sample = rows.sample(ROWS_FOR_ERRORS) if outcome.transformed else None  # the fit may let the parts go
    with refitting(model, factors, outcome, rows.n_rows), model._fitting():
        model._fit_partitions(rows)
        if sample is not None:
            keep_errors(model, sample)


def takes_validation(model: "Model") -> bool:
    """Whether the model can use validation rows."""
    return model._takes_validation


@contextmanager
def refitting(model: "Model", factors: Factors, outcome: Outcome, n_rows: int) -> Iterator[None]:
    """Forget an earlier fit and take on these columns, unless the block fails."""
    before = dict(vars(model))
    try:
        for name in before:
            if name.endswith("_"):
                delattr(model, name)
        adopt(model, factors, outcome, n_rows)
        yield
    except BaseException:
        model.__dict__ = before
        raise


def adopt(model: "Model", factors: Factors, outcome: Outcome, n_rows: int) -> None:
    """Set the fitted attributes that every model has."""
    model._adopt(factors, outcome, n_rows)


def restore(model: "Model", state: dict[str, Any]) -> None:
    """Set the fitted attributes that are the model's own, after `adopt`."""
    model._restore(state)


def residuals(model: "Model", training: Training) -> Residuals | None:
    """Errors that stand for those on new rows, if the model has any."""
    return model._residuals(training)


def keep_errors(model: "Model", training: Training) -> None:
    """Have a model of a transformed outcome keep its `residuals`, for `scale="mean"`."""
    model._keep_errors(residuals(model, training))


def predict_features(model: "Model", features: Columns) -> Floats:
    """A value or a row of class probabilities for each row of what `features(data)` gives."""
    return model._predict(features)


def augmented(model: "Model", table: Table, y: Any, *options: Any) -> dict[str, Any]:
    """The columns that `augment` adds."""
    return model._augmented(table, y, *options)


def task_of(model: "Model") -> type[Task]:
    """The task as which the model will read its outcome."""
    return model._task


def assign_task(model: "Model", task: type[Task]) -> None:
    """Have the model and its clones read their outcome as a task that is built on its own, as counts are on numbers."""
    if task is not model._task and model._task.accepts(task):
        model._task = task


def has_values(model: "Model") -> bool:
    """Whether the model predicts a number, or may once it is fitted."""
    return model._has_values()


def has_classes(model: "Model") -> bool:
    """Whether the model predicts classes, or may once it is fitted."""
    return model._has_classes()
