"""Telling whose model a path holds, without opening it."""

from pathlib import Path

from yanagi.interop.recognising import is_of_a_library
from yanagi.storage.archive import is_model_file


def is_own_model(path: Path) -> bool:
    """Whether a path is meant for a yanagi model, whole or damaged."""
    return path.suffix == ".yanagi" or (path / "model.yanagi").is_file() or (path.is_file() and is_model_file(path))


def is_of_another_library(path: Path) -> bool:
    return not is_own_model(path) and is_of_a_library(path)
