"""Names for the models that a user passes together."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from yanagi.data.names import unique_names


def named_models(models: object, name_of: Callable[[object], str]) -> dict[str, Any]:
    """A dict keeps its names. One model, or each of a list, gets one from `name_of`."""
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    listed = [models]
    if isinstance(models, Iterable) and not isinstance(models, str) and not hasattr(models, "fit"):
        listed = list(models)
    return dict(zip(unique_names(map(name_of, listed)), listed, strict=True))
