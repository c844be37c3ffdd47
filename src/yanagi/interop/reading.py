"""Finds the reader for a model or a file. No library is imported to tell what a model is, and no pickle is opened."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_MODEL_BYTES, check_limit
from yanagi.core.paths import quoted
from yanagi.interop.example import Example
from yanagi.interop.readers import catboost, lightgbm, sklearn, xgboost
from yanagi.interop.source import Source

Reader = Callable[[Any, Example | None], Source]

_READERS: dict[tuple[str, str], Reader] = {
    ("xgboost", "Booster"): xgboost.read_model,
    ("xgboost", "XGBModel"): xgboost.read_model,
    ("lightgbm", "Booster"): lightgbm.read_model,
    ("lightgbm", "LGBMModel"): lightgbm.read_model,
    ("catboost", "CatBoost"): catboost.read_model,
    ("sklearn", "BaseDecisionTree"): sklearn.read_average,
    ("sklearn", "ForestRegressor"): sklearn.read_average,
    ("sklearn", "ForestClassifier"): sklearn.read_average,
    ("sklearn", "BaseGradientBoosting"): sklearn.read_boosting,
    ("sklearn", "BaseHistGradientBoosting"): sklearn.read_histogram_boosting,
}
_PICKLE = b"\x80"
_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav")


def reader_of(model: object) -> Reader | None:
    """The reader for a model, or None if it is no tree model of a known library."""
    keys = ((kind.__module__.partition(".")[0], kind.__name__) for kind in type(model).__mro__)
    return next((_READERS[key] for key in keys if key in _READERS), None)


def predicts_in_its_own_way(model: object) -> bool:
    """Whether a class from outside the libraries has rewritten how the model predicts."""
    libraries = {library for library, _ in _READERS}
    others = [kind for kind in type(model).__mro__ if kind.__module__.partition(".")[0] not in libraries]
    return any(method in vars(kind) for kind in others for method in ("predict", "predict_proba"))


def read_file(file: str | os.PathLike[str], example: Example | None) -> Source:
    """The content tells the format, whatever the file is called. A damaged one raises ValueError or its kin."""
    path = Path(file).expanduser()
    check_limit(path.stat().st_size, MOST_MODEL_BYTES, f"bytes in {path.name!r}", "Is it a model?")
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")  # an editor may have added a byte order mark
    if content.startswith((b"tree\n", b"tree\r\n")):
        return lightgbm.read_text(content.decode(), example)
    if content.startswith(b"CBM1"):
        return catboost.read_file(path, "cbm", example)
    if content.startswith((b"{L", b"{i", b"{U")):
        return xgboost.read_binary_file(path, example)
    if content.lstrip().startswith(b"{"):
        document = json.loads(content)
        if "learner" in document:
            return xgboost.read_document(document, example)
        if "features_info" in document and example is not None and catboost.needs_names_of_levels(document):
            return catboost.read_file(path, "json", example)
        if "features_info" in document:
            return catboost.read_document(document, example)
    if content.startswith(_PICKLE) or path.suffix in _PICKLE_SUFFIXES:
        raise YanagiError(
            f"{quoted(file)} is a pickle, which can run any code, so yanagi never opens one. If you trust it, "
            "load it in Python and pass the model to yanagi.from_model."
        )
    raise YanagiError(
        f"{quoted(file)} is not a file that the save_model of XGBoost (JSON or UBJSON), LightGBM or CatBoost "
        "wrote. Save the model again with save_model; a dump does not hold all of it."
    )
