"""What the commands that take a saved model share."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from yanagi.cli.model_files import is_of_another_library
from yanagi.core.atomic import check_replaceable
from yanagi.core.errors import YanagiError
from yanagi.core.paths import quoted
from yanagi.data.names import match_names, names_found
from yanagi.loading import load
from yanagi.models import internals
from yanagi.models.base import Model
from yanagi.storage.archive import model_file


def open_model(path: Path) -> Model:
    """A fitted model, from its file or from the folder that `yanagi fit` wrote."""
    if is_of_another_library(path):
        raise YanagiError(
            f"{quoted(path)} looks like another library's model, which only predict, export and explain take. To "
            "score it on a table, run yanagi explain with --target."
        )
    return checked_model(load(model_file(path)), path)


def open_any_model(path: Path) -> Model:
    """The same, or that in a file of XGBoost, LightGBM or CatBoost, which must then hold all that predictions need."""
    if not is_of_another_library(path):
        return open_model(path)
    from yanagi.interop.convert import from_model
    from yanagi.interop.example import ASK_FOR_ROWS

    in_python = "Convert it in Python, with yanagi.from_model(path, data=training_rows).save('model.yanagi')."
    try:
        model = from_model(path)
    except YanagiError as problem:
        raise YanagiError(str(problem).replace(ASK_FOR_ROWS, in_python)) from problem
    if model.schema_.array_width is not None:
        raise YanagiError(f"{quoted(path)} does not keep the names of its columns. {in_python}")
    return model


def checked_model(model: object, path: Path) -> Model:
    """What a file holds, if that is a fitted model that predicts rows."""
    if is_forecaster(model):
        raise YanagiError(
            f"{quoted(path)} is a forecaster, which this command does not take. To forecast from a newer history, run: "
            f"yanagi forecast DATA --model {shlex.quote(str(path))}"
        )
    if not isinstance(model, Model):
        raise YanagiError(f"{quoted(path)} holds a {type(model).__name__}, not a model. Save a fitted model.")
    model.check_fitted()
    internals.check_one_prediction(model)
    return model


def is_forecaster(saved: object) -> bool:
    """A model of rows is told apart first, so that its commands need not import the forecasts."""
    if isinstance(saved, Model):
        return False
    from yanagi.forecasting.model import Forecaster

    return isinstance(saved, Forecaster)


def check_folder(out: Path, names: Iterable[str]) -> None:
    """Refuse a folder in which the files of these names cannot be written."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):  # better now than after a long fit
        raise YanagiError(f"Cannot write to {quoted(out)}: {quoted(nearest)} is not a writable folder. Change --out.")
    for name in names:
        check_replaceable(out / name)


def protect(out: Path | None, *inputs: Path) -> None:
    """Refuse to write over an input, or over a file that is in use. The table comes last among the inputs."""
    if out:
        check_replaceable(out)
    if out and out.is_file() and any(path.exists() and out.samefile(path) for path in inputs):
        raise YanagiError(f"--out would overwrite {quoted(out)}, which is an input. Choose another name.")
    if out and inputs[-1].is_dir() and out.resolve().is_relative_to(inputs[-1].resolve()):
        raise YanagiError(
            f"--out is inside {quoted(inputs[-1])}, all of whose files are the table. Choose another place."
        )


def id_column(model: Model, asked: str | None, names: list[str]) -> str | None:
    """The table's column that names its rows: the one asked for, or else the one that `fit` was told of."""
    if asked is not None:
        (name,) = match_names([asked], names)
        if name in match_names(model.schema_.names, names):
            raise YanagiError(
                f"--id names rows, but the model predicts from {asked!r}. Name another column, or fit again with --id."
            )
        return name
    provenance = internals.provenance_of(model)
    if provenance is None or provenance.id is None:
        return None
    return names_found([provenance.id], names).get(provenance.id)
