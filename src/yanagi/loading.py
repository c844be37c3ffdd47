"""Opening a saved model of any kind."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from yanagi import storage
from yanagi.core.errors import YanagiError
from yanagi.storage.kinds import KINDS

if TYPE_CHECKING:
    from yanagi.models.base import Model


def load(path: str | os.PathLike[str]) -> "Model":
    """Open a file that `model.save(path)` wrote. The file holds data only, and is checked before it is used."""
    model = storage.read(path, lambda kind: getattr(import_module(KINDS[kind]), kind))
    if type(model).__name__ not in KINDS:
        raise YanagiError(f"{os.fspath(path)!r} is damaged: it holds no model. Copy it again, or refit.")
    return model
