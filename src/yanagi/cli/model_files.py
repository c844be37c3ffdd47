"""Telling whose model a path holds, without opening it."""

import re
from pathlib import Path

from yanagi.storage.archive import is_model_file

# LightGBM's text, CatBoost's and XGBoost's binary files, and the JSON of those two.
_START_OF_NO_TABLE = re.compile(rb'tree\s+version=|CBM1|{[LiU]\W|{\s*"(learner|ctr_data|features_info)"\s*:\s*{')


def is_own_model(path: Path) -> bool:
    """Whether a path is meant for a yanagi model, whole or damaged."""
    return path.suffix == ".yanagi" or (path / "model.yanagi").is_file() or (path.is_file() and is_model_file(path))


def is_of_another_library(path: Path) -> bool:
    if is_own_model(path) or not path.is_file():
        return False
    from yanagi.interop.reading import is_of_a_library

    return is_of_a_library(path)


def is_surely_of_another_library(path: Path) -> bool:
    """Where a table may stand in its place. JSON Lines begin with a brace too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_START_OF_NO_TABLE.match(file.read(64)))
